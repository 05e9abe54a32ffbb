"""What races what. Commands are for bash, in the folder of the inputs."""

from typing import NamedTuple


class Race(NamedTuple):
    title: str
    ours: str
    peer_name: str
    peer: str
    goal: float | None = None  # the peer's time over ours, at least
    # Two scripts that must print the same. The outputs are in the files `ours` and `theirs`.
    check: tuple[str, str] | None = None
    by_cpu: bool = False


DUCKDB = "$PYTHON $HERE/peers.py"
SUMMARIZE = "cdx-summarize -q"
_SAME = ("cat ours", "cat theirs")
_SAME_LINES = ("grep -v '^ CDX' ours", "grep -v '^ CDX' theirs")
_TOTALS = ("host-year-total ours", "cut -d' ' -f1,2,15,28 theirs")
_PAIR, _SUMMARIES = "ours.cdx theirs.cdx", "ours.summary theirs.summary"


def _duckdb(title: str, ours: str, job: str, goal: float | None, *check: str) -> Race:
    return Race(title, ours, "DuckDB", f"{DUCKDB} {job}", goal, (*check,) or None)


def _summary(title: str, name: str, goal: float | None) -> Race:
    job = "summary-cdxj" if ".cdxj" in name else "summary"
    return _duckdb(title, f"{SUMMARIZE} {name}", f"{job} {name}", goal, *_TOTALS)


def _inflating(title: str, name: str) -> Race:
    return Race(title, f"{SUMMARIZE} {name}", "`igzip -t`", f"igzip -t {name}", 0.8)


def _cliff(title: str, name: str, clean: str, most: float | None) -> Race:
    commands = f"{SUMMARIZE} {name}", "the clean file", f"{SUMMARIZE} {clean}"
    return Race(title, *commands, most and 1 / most, _SAME, by_cpu=True)


def _stats(title: str, name: str, goal: float | None) -> Race:
    figures = f"cdx-stats -q --columns records,bytes,urls --format csv {name} | sed '1d; s/,/ /g'"
    return _duckdb(title, f"cdx-stats -q {name}", f"stats {name}", goal, figures, "cat theirs")


def _qa(title: str, new: str, old: str, goal: float | None) -> Race:
    peer = f"overlap -q --by url a={new} b={old}"
    return Race(title, f"cdx-qa -q {new} --against {old}", "`overlap --by url`", peer, goal)


def _both(script: str) -> tuple[str, str]:
    return script.format("ours"), script.format("theirs")


GROUPS = {
    "summarize": [
        _summary("CDX", "clean.cdx", 7),
        _summary("CDXJ", "clean.cdxj", 7),
        _summary("CDX, shuffled", "shuffled.cdx", 3),
        _summary("CDX, 3 captures a domain", "small-domains.cdx", 4),
        _inflating("CDX, one gzip file", "clean.cdx.gz"),
        _inflating("CDXJ, one gzip file", "clean.cdxj.gz"),
        Race(
            "CDX, 16 gzip files",
            f"{SUMMARIZE} parts",
            "one core",
            f"taskset -c $CORE {SUMMARIZE} parts",
            1.7,
            _SAME,
        ),
        Race("1,000 lines", f"{SUMMARIZE} tiny.cdx", "an empty Python", "$PYTHON -c ''"),
    ],
    "untidy": [
        _cliff("A space after each line", "trailing-space.cdx", "third.cdx", 3),
        _cliff("A space in each WARC's name", "spaced-name.cdx", "third.cdx", 3),
        _cliff("Spaces in 1% of the URLs", "spaced-urls.cdx", "third.cdx", 1.5),
        _cliff("`\\u00e9` in each URL", "unicode.cdxj", "third.cdxj", 3),
        _cliff("`\\/` for each slash", "slashes.cdxj", "third.cdxj", 3),
        _cliff("Null and nested values", "nested.cdxj", "third.cdxj", 3),
        _cliff("OpenWayback's CDXJ", "openwayback.cdxj", "third.cdxj", 3),
        _cliff("Wayback's JSON array", "array.json", "third.cdx", 10),
        _cliff("Parquet", "third.parquet", "third.cdx", 10),
        _cliff("CSV", "third.csv", "third.cdx", None),
    ],
    "captures": [
        _duckdb(
            "`cdx-select`, a year's PDFs",
            "cdx-select -q --format cdx --mime pdf --from 2023 --to 2023 ours.cdx",
            "pdfs ours.cdx",
            2,
            *_SAME_LINES,
        ),
        _duckdb(
            "`cdx-select`, to Parquet",
            "cdx-select -q --format parquet ours.cdx",
            "parquet ours.cdx",
            1.5,
            *_both(DUCKDB + " rows {}"),
        ),
        Race(
            "`cdx-select --sort`",
            "cdx-select -q --sort --format cdx unsorted.cdx",
            "`sort`",
            "env LC_ALL=C sort -S 256M --parallel 2 unsorted.cdx",
            1,
            _SAME,
        ),
        Race(
            "`cdx-select`, indexing a WARC",
            "cdx-select -q crawl.warc.gz",
            "`fastwarc index`",
            "fastwarc index crawl.warc.gz",
            2.5,
            ("cat ours", "cdxj-indexer crawl.warc.gz"),
        ),
        _stats("`cdx-stats`", "ours.cdx", 1.5),
        _qa("`cdx-qa`", "ours.cdx", "theirs.cdx", 0.5),
        _duckdb("`cdx-sketch`", "cdx-sketch -q ours.cdx", "sketch ours.cdx", 1.5),
        _duckdb(
            "`overlap --by url`",
            f"overlap -q --by url {_PAIR}",
            f"overlap {_PAIR}",
            1.5,
            "grep -oP 'estimate\": \\K[0-9]+' ours | sort",
            "sort theirs",
        ),
        _duckdb(
            "`cdx-gaps --by url`",
            f"cdx-gaps -q --by url --format seeds {_PAIR}",
            f"missing {_PAIR}",
            1,
            *_both("wc -l < {}"),
        ),
        _duckdb("`cdx-corpus urls`", "cdx-corpus urls -q ours.cdx", "urls ours.cdx", 1.5, *_SAME),
        _duckdb(
            "`cdx-lookup build`",
            "cdx-lookup build -q scratch/store --crawl a ours.cdx",
            "parquet ours.cdx",
            1,
        ),
    ],
    "summaries": [
        _duckdb(
            "`cdx-gaps`",
            f"cdx-gaps {_SUMMARIES}",
            f"gaps {_SUMMARIES}",
            1.5,
            "sed 1d ours | cut -d, -f1",
            "cut -d' ' -f1 theirs",
        ),
        _duckdb(
            "`cdx-export`, to Parquet",
            "cdx-export -q --format parquet ours.summary",
            "export ours.summary",
            1.5,
            *_both(DUCKDB + " captures {}"),
        ),
        Race(
            "`cdx-report`",
            f"cdx-report -q {_SUMMARIES} -o scratch/report.html",
            "`combine-summary`",
            f"combine-summary -q {_SUMMARIES}",
            0.8,
        ),
    ],
    "extremes": [
        _stats("`cdx-stats`, one host", "one-host.cdx", None),
        _stats("`cdx-stats`, one URL a host", "many-hosts.cdx", None),
        _qa("`cdx-qa`, one host", "one-host.cdx", "one-host.cdx", None),
        _qa("`cdx-qa`, one URL a host", "many-hosts.cdx", "many-hosts.cdx", None),
    ],
}
