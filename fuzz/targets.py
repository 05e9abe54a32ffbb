"""Coverage-guided fuzzing of our parsers. fuzz/run builds the C with sanitizers and starts this.

Any exception but a one-line error, any difference between C and Python, and any hang is a finding.
"""

import gzip
import json
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cdxtally", "mime_counter"]):
    import cdxtally

    cdxtally.__path__.insert(0, sys.argv.pop(1))  # the instrumented extension
    from cdxtally import messages, native
    from cdxtally.captures import derived
    from cdxtally.captures.formats import (  # noqa: F401 (otherwise loaded late, unwatched)
        arrays,
        post_keys,
        repair,
        tables,
    )
    from cdxtally.errors import InputError
    from cdxtally.native import spelling
    from cdxtally.urls.host_lists import listed_hosts
    from tests import twins
    from tests.captures.test_native import ODD_LINES
    from tests.samples import Sample
    from tests.warc import fuzzing


def lines(data):
    """Index lines in every dialect, JSON arrays and tables. `~` stands for a gzip member's end."""
    chunks = [chunk for piece in data.split(b"~") for chunk in (piece, b"")][:-1]
    twins.assert_twins_agree(twins.every_field, chunks)


def line_seeds():
    sample = Sample()
    row = [sample.key, sample.date, "200"]
    rows = [["urlkey", "timestamp", "statuscode"], row, row, row, [], ["key"]]
    texts = [sample.cdx7(), sample.cdx11(), sample.cdxj(), sample.reply(), *ODD_LINES]
    table = 'key,timestamp,status\n"lu,a)/",20200101000000,200.0\n'
    texts += ["".join(texts[:8]), json.dumps(rows), table, sample.cdx7()[:-1] + "~" + sample.cdx7()]
    return [*map(str.encode, texts), gzip.compress(sample.cdx7().encode()) * 2]


def summaries(data):
    """Summaries and totals, and lists of hosts: plain, as tables, and as zone files."""
    kind, data = (data or b"\0")[0] % 4, data[1:]
    if kind < 3:
        twins.assert_twins_agree(twins.stage_outcome, data, 6 if kind else 4, kind == 2)
        return
    with suppress(InputError):
        assert all(host.isascii() and " " not in host for host in listed_hosts("x", [data]))


def summary_seeds():
    return [
        b"\0" + b'a.lu {"202001": {"n_html": 1, "s_total": 2}, "2021": {"n_css": 3}}\n' * 2,
        b"\1" + b'a.lu {"2020": {"n_html": 1, "s_total": 2}}\n' * 3,
        b"\2" + b"a.lu 2020 1 2\n" * 3,
        b"\2" + b'host;year\n"a.lu";2020\nb.lu;2021\n',
        b"\3" + b'$ORIGIN lu.\n@ 1 IN SOA a. b. ( 1 ; c\n 2 )\nx NS n.x\n TXT "(;"\nw A 1.2.3.4\n',
        b"\3" + b'holder;domain\n"A S.A.";a.lu\nb;http://www.b.lu/\n',
        b"\3" + b"#host_rev\tn\nlu.a\t1\nlu.b\t2\n",
    ]


def urls(data):
    """What is derived from a key and a URL, and how a field is spelt for output."""
    key, _, url = data.partition(b"\n")

    def derive():
        made = derived.url_keys([key], [url]), derived.hosts([key], [url])[0], derived.surts([url])
        spelt = derived.digest_keys([key]), spelling.as_json([url]), spelling.as_utf8([url])
        return list(map(list, (*made, *spelt)))

    twins.assert_twins_agree(derive)


def url_seeds():
    return [
        b"lu,a)/x?a=1&b=2\nhttps://www.A.lu:8080/X/%C3%A9/../y/?b=2&a=1#z",
        b"(lu,a,)/\nhttp://a.lu/(abcdefghijklmnopqrstuvwx)/a;jsessionid=1?sid=1&cfid=2",
        b"sha1:" + b"A2" * 16 + b"\nhttp://0x7f.1/b\xc3\xbccher",
    ]


TARGETS = {
    "lines": (lines, line_seeds),
    "summaries": (summaries, summary_seeds),
    "urls": (urls, url_seeds),
    "warc": (fuzzing.check, fuzzing.seeds),
}

if __name__ == "__main__":
    assert native.load(), "the extension did not load"
    messages.say = lambda text: None
    check, seeds = TARGETS[sys.argv.pop(1)]
    for number, seed in enumerate(seeds()):
        Path(sys.argv[1], f"seed{number}").write_bytes(seed)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
