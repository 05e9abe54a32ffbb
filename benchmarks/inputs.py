"""The benchmarks' inputs, each written by a shell script when it is first needed."""

import os
import re
import subprocess

_EDIT = "$PYTHON $HERE/untidy.py"
_SORTED = "| LC_ALL=C sort"
# A script's own words may name other inputs. $COUNT is 3 million unless --lines says otherwise.
SCRIPTS = {
    "clean.cdx": "$PYTHON $HERE/indexes.py cdx $COUNT 100",
    "clean.cdxj": "$PYTHON $HERE/indexes.py cdxj $((COUNT * 2 / 3)) 100",
    "clean.cdx.gz": "gzip -6 < clean.cdx",
    "clean.cdxj.gz": "gzip -6 < clean.cdxj",
    "shuffled.cdx": "head -1 clean.cdx; tail -n +2 clean.cdx | shuf --random-source clean.cdx",
    "small-domains.cdx": "$PYTHON $HERE/indexes.py cdx $COUNT 3",
    **{
        f"parts/{number}.gz": f"split -n l/{number}/16 clean.cdx | gzip -6"
        for number in range(1, 17)
    },
    "ours.cdx": f"$PYTHON $HERE/indexes.py ours $((COUNT / 2)) 50 {_SORTED}",
    "theirs.cdx": f"$PYTHON $HERE/indexes.py theirs $((COUNT / 2)) 50 {_SORTED}",
    "unsorted.cdx": "head -1 ours.cdx; tail -n +2 ours.cdx | shuf --random-source ours.cdx",
    "one-host.cdx": "$PYTHON $HERE/indexes.py one-host $((COUNT * 2 / 3)) 1",
    "many-hosts.cdx": "$PYTHON $HERE/indexes.py many-hosts $((COUNT * 2 / 3)) 1",
    "ours.summary": "$PYTHON $HERE/summaries.py $((COUNT * 4 / 15)) /dev/stdout /dev/null",
    "theirs.summary": "$PYTHON $HERE/summaries.py $((COUNT * 4 / 15)) /dev/null /dev/stdout",
    "crawl.warc.gz": "$PYTHON $HERE/crawls.py $((COUNT / 100)) /dev/stdout",
    "tiny.cdx": "head -1001 clean.cdx",
    "third.cdx": "head -$((COUNT / 3 + 1)) clean.cdx",
    "third.cdxj": "head -$((COUNT / 3)) clean.cdxj",
    "trailing-space.cdx": "sed 's/$/ /' third.cdx",
    "spaced-name.cdx": "sed 's/ HARVEST-/ HARVEST /' third.cdx",
    "spaced-urls.cdx": r"sed -E '2~100s| (http[^ ]*)| \1 a copy|' third.cdx",
    "unicode.cdxj": r"""sed 's|", "mime":|\\u00e9", "mime":|' third.cdxj""",
    "slashes.cdxj": r"""awk '{ at = index($0, "{"); json = substr($0, at); gsub("/", "\\/", json);
        print substr($0, 1, at - 1) json }' third.cdxj""",
    "nested.cdxj": """sed 's/}$/, "note": null, "tags": [1, {"a": true}]}/' third.cdxj""",
    "openwayback.cdxj": f"{_EDIT} openwayback < third.cdxj",
    "array.json": f"{_EDIT} array < third.cdx",
    "third.parquet": "cdx-select -q --format parquet third.cdx",
    "third.csv": "cdx-select -q --format csv third.cdx",
}


def make(command: str) -> None:
    """Write the inputs that a command names, unless an earlier run has left them."""
    words = set(re.findall(r"[\w./-]+", command))
    for name, script in SCRIPTS.items():
        if (name in words or name.partition("/")[0] in words) and not os.path.exists(name):
            make(script)
            subprocess.run(["bash", "-ec", f"({script}) > draft"], check=True)
            os.renames("draft", name)
