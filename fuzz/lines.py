"""Captures as text: index lines in every dialect, JSON arrays, CSV tables and crawl logs."""

import gzip
import json

from cdxtally.captures import contents, refusals
from cdxtally.captures.formats import arrays, crawl_log, tables
from cdxtally.captures.formats.parser import starts_as_index
from cdxtally.errors import InputError
from fuzz.feeding import in_pieces
from tests import twins
from tests.captures.test_native import ODD_LINES
from tests.samples import Sample
from tests.warc.making import LOG


def index(data):
    """`~` stands for a gzip member's end."""
    chunks = [chunk for piece in data.split(b"~") for chunk in (piece, b"")][:-1]
    twins.assert_twins_agree(twins.every_field, chunks)


def array(data):
    """Small reads take the rows one by one, and a large one takes them in bulk."""

    def rows(chunks):
        try:
            text = b"".join(arrays.as_lines("x", chunks))
        except InputError:
            return None
        lines = filter(None, text.split(b"\n"))
        return [[cell or b"-" for cell in line.split(b"\t")] for line in lines]

    assert rows([data]) == rows(in_pieces(data))


def table(data):
    if header := tables.find_header(data):
        text = b"".join(tables.as_lines([data], header))
        assert text.count(b"\n") == data.count(b"\n")
        assert text == b"".join(tables.as_lines(in_pieces(data, 20), header))


def log(data):
    converted = b"".join(crawl_log.as_lines([data])).split(b"\n")
    for before, after in zip(data.split(b"\n"), converted, strict=True):
        if before != after:
            assert "url" in json.loads(after.split(b" ", 2)[2].decode(errors="replace"))


def sniffing(data):
    for ask in contents.is_index, contents.is_summary, starts_as_index:
        assert ask(data) in (True, False)
    assert refusals.refusal("x", refusals.certainly_other(data) or refusals.likely_other(data))


_SAMPLE = Sample()
_ROW = [_SAMPLE.key, _SAMPLE.date, "200"]
_ROWS = [["urlkey", "timestamp", "statuscode"], _ROW, _ROW, _ROW, [], ["key"]]
_ARRAYS = [
    json.dumps(_ROWS),
    json.dumps(_ROWS, separators=(",", ":")).replace("],", "],\n"),
    f"[{_SAMPLE.reply()}, {{}}]",
]
_TABLES = [
    'key,timestamp,status\n"lu,a)/",20200101000000,200.0\n',
    'A title\nurl;fetch_time;length\r\n\'-;="2020";5.000\n"a""b";2020-01-01 00:00;5\n',
]
_LINES = [_SAMPLE.cdx7(), _SAMPLE.cdx11(), _SAMPLE.cdxj(), _SAMPLE.reply(), *ODD_LINES]
_JOINED = ["".join(_LINES[3:6]), _SAMPLE.cdx7()[:-1] + "~" + _SAMPLE.cdx7()]
_LOGS = LOG.splitlines(keepends=True)

CHECKS = {
    index: [*_LINES, *_JOINED, *_ARRAYS, *_TABLES, _LOGS[5], gzip.compress(_LINES[0].encode())],
    array: _ARRAYS,
    table: _TABLES,
    log: _LOGS,
    sniffing: [*_LINES[:5], *_ARRAYS, *_TABLES, 'a.lu {"2020": {}}\n', "a 1\tf\t2\t3\n"],
}
