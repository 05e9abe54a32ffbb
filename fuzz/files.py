"""Our own stored files, and the lists that people keep: of hosts, of DNS records and of DOIs."""

import zlib
from contextlib import suppress

from cdxtally.apps.visitor.doi_lists import SampleReader
from cdxtally.captures.contents import SKETCH_MAGIC
from cdxtally.compare.sketch_file import parse_sketch
from cdxtally.errors import CdxtallyError, InputError
from cdxtally.summary import description
from cdxtally.summary.parsing import AS_WRITTEN, YEARLY
from cdxtally.summary.updates import ledger, opening
from cdxtally.urls.host_lists import listed_hosts
from fuzz.feeding import as_file
from tests import twins
from tests.support import ROOT


def summary(data):
    twins.assert_twins_agree(twins.stage_outcome, data, AS_WRITTEN, False)


def yearly_summary(data):
    twins.assert_twins_agree(twins.stage_outcome, data, YEARLY, False)


def totals(data):
    twins.assert_twins_agree(twins.stage_outcome, data, AS_WRITTEN, True)


def host_list(data):
    with suppress(InputError):
        assert all(host.isascii() and " " not in host for host in listed_hosts("x", [data]))


def doi_list(data):
    with suppress(InputError):
        assert all(sample["doi"][:3] == "10." for sample in SampleReader().read([as_file(data)]))


def sketch(data):
    """Under the right checksum. The samples themselves are the library's to read."""
    data = SKETCH_MAGIC + data
    with suppress(InputError):
        parse_sketch("x", [data + zlib.crc32(data).to_bytes(4)], keep=lambda *_: False)


def summary_description(data):
    with suppress(InputError):
        description.load(as_file(data))


def summary_ledger(data):
    """One that opens can be shown and written again."""
    try:
        opened = ledger.load(as_file(data))
    except CdxtallyError:
        return
    assert opening.as_flags(opened.options)
    assert ledger.as_json(ledger.load(as_file(ledger.as_json(opened).encode())))


def _stored(*names):
    return [(ROOT / "tests/stored" / name).read_bytes() for name in names]


_SUMMARIES = [
    'a.lu {"202001": {"n_html": 1, "s_total": 2}, "2021": {"n_css": 3}}\n' * 2,
    'a.lu {"2020": {"n_html": 1, "s_total": 2}}\n' * 3,
    *_stored("v1.summary"),
]

CHECKS = {
    summary: _SUMMARIES,
    yearly_summary: _SUMMARIES,
    totals: [
        "a.lu 2020 1 2\n" * 3,
        'host;year\n"a.lu";2020\nb.lu;2021\n',
        'Title\nbytes,host,year,captures\n"1,000,000",a.lu,2020.0,1\'000\n',
    ],
    host_list: [
        '$ORIGIN lu.\n@ 1 IN SOA a. b. ( 1 ; c\n 2 )\nx NS n.x\n TXT "(;"\nw A 1.2.3.4\n',
        'holder;domain\n"A\nS.A.";a.lu\nb;http://www.b.lu/\n',
        "#host_rev\tn\nlu.a\t1\nlu.b\t2\n",
        "a.lu, b.lu +http://(lu,c, bücher.lu\n",
    ],
    doi_list: [
        "10.1000/a\nDOI: https://doi.org/10.1000%2Fb?x\nSee (doi:10.1000/c(1)).\n",
        'title,doi\n"A\nB",10.1000/a\n',
        '{"doi": "10.1000/a", "version": 1, "id": "x", "source": "file"}\n',
    ],
    sketch: ['{"version": 1, "tlds": ["lu"], "include": [], "samples": [["2020", "url", 1]]}\nx'],
    summary_description: _stored("v1.summary.about.json"),
    summary_ledger: _stored("v1.summary.ledger", "ledger-2/total.ledger"),
}
