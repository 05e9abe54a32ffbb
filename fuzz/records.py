"""WARC and ARC files, the HTTP messages and pages in them, and replies from servers."""

import gzip
import io
import json
import zlib
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from types import SimpleNamespace

from cdxtally.apps.changes.archives import pagefreezer
from cdxtally.apps.visitor.pages import LandingPage
from cdxtally.errors import InputError
from cdxtally.io.charsets import decode_html
from cdxtally.net.chunked import JoiningResponse
from cdxtally.sources import rows
from cdxtally.sources.zipnum import BlockList
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.payloads import Payload
from cdxtally.warc.walking import walk
from fuzz.feeding import in_pieces
from tests.changes.pages import verdict
from tests.warc.making import OK, arc, exchange, gzipped, indexed, record, segments, zstd_packed


def archive(data):
    """Lines are well formed, and the size of reads changes nothing."""
    lines = _lines([data])
    assert lines == _lines(in_pieces(data, 61))
    for line in (lines or b"").splitlines():
        assert "url" in json.loads(line.split(b" ", 2)[2])
    _read_payloads(data)


def _lines(chunks):
    try:
        return indexed(chunks)
    except InputError:
        return None


def _read_payloads(data):
    with suppress(InputError):
        for found in exchanges(walk("x", [data])):
            payload = Payload(found)
            payload.http.headers()
            if not payload.cut_short:
                assert all(payload.decoded_chunks())


def response(data):
    """In a sound record, since few changes to a whole file keep its lengths right."""
    stored = record(data, Payload_Digest="")
    assert indexed([stored]).count(b"\n") == 1
    _read_payloads(stored)


def request(data):
    media_type, _, body = data.partition(b"\n")
    assert indexed(exchange("POST", body, media_type.decode("latin-1"))).count(b"\n") == 1


def chunked_reply(data):
    """A body that we take is the one that the standard library takes."""

    def reply(kind):
        wire = io.BufferedReader(io.BytesIO(_CHUNKED + b"\r\n" + data), 64)
        opened = kind(SimpleNamespace(makefile=lambda *_: wire))
        opened.begin()
        return opened

    try:
        body = b"".join(iter(reply(JoiningResponse).read1, b""))
    except HTTPException:
        return
    assert body == reply(HTTPResponse).read()


def server_rows(data):
    """As a CDX server's reply, and as Common Crawl's list of blocks."""
    with suppress(InputError):
        rows.check_rows("x", data + b"\n")
    with suppress(InputError):
        blocks = BlockList("x", len(data), lambda at, length: data[at : at + length])
        assert all(span.length > 0 for span in blocks.spans([b"lu,a", b"lu,c"], 100))


def landing_page(data):
    page = LandingPage(decode_html(data))
    for fact in ("claims", "json_ld_dois", "text", "refresh", "base", "heading", "passages"):
        getattr(page, fact)


def changed_page(data):
    verdict(_HTML, data)


def pagefreezer_index(data):
    with suppress(InputError):
        found = pagefreezer.read_index("01_20_2017.xml", [data], lambda path: None)
        assert all(len(capture.time) == 14 for capture in found)


_HTML = (
    '<meta charset="latin1"><meta name="citation_doi" content="10.1/a"><title>A</title>'
    '<meta http-equiv="refresh" content="1; url=/b"><nav><a href="//a.lu:80/?a=1">Home</a></nav>'
    '<h1>B</h1><p>Updated 6 March 2017, 10:05.<table><td colspan=2>1,200</table><img src="a.png">'
    '<script type="application/ld+json">{"@id": "doi:10.1/a", "@graph": []}</script>'
)
_CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
_PAGE = gzip.compress(b"the page", mtime=0)
_CODED = _CHUNKED + b"Content-Encoding: gzip\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(_PAGE), _PAGE)
_FORM = b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n'
_FILES = [
    [record(_CODED), record(OK, "revisit")],
    exchange("POST", b"a=1", "application/x-www-form-urlencoded"),
    exchange("PUT", _FORM, "multipart/form-data; boundary=b", request_first=True),
    segments(),
    arc("19980616061332 text/html 200 0f9a - 115 a.arc"),
]

CHECKS = {
    archive: [*map(b"".join, _FILES), gzipped(_FILES[0]), zstd_packed(_FILES[1])],
    response: [
        _CODED,
        b"HTTP/1.1 100 Continue\r\n\r\nICY 200 OK\nContent-Type: text/html;\n a=b\n\npage",
        b"HTTP/1.0 200\r\nContent-Length: 9\r\nContent-Encoding: deflate\r\n\r\n"
        + zlib.compress(b"page"),
        b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n\x8b\x01\x80page\x03",
    ],
    request: [
        b'application/json\n{"a": [1, {"a": null}]}',
        b"multipart/form-data; boundary=b\n" + _FORM,
        b"application/x-www-form-urlencoded\na=%C3%A9+b",
    ],
    server_rows: ['lu,a)/ 2020 {"a": 1}\n', "lu,a)/ 2020\tf\t0\t9\t1\nlu,c)/ 2020\tf\t9\t5\t2\n"],
    landing_page: [_HTML],
    changed_page: [_HTML, _HTML.replace("6 March", "May 7,").replace("1,200", "900")],
    pagefreezer_index: [
        '<site url="http://a.lu/"><snapshot timestamp="20-01-2017 06:22 PM">'
        '<document url="http://a.lu/" filename="a.html" hash="AB"/></snapshot></site>'
    ],
    chunked_reply: [b"3\r\nabc\r\n" * 12 + b"1;x=y\r\nd\r\n0\r\nTrailer: 1\r\n\r\n"],
}
