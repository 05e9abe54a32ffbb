"""WARC and ARC files, the HTTP messages in them, and chunked replies from servers."""

import gzip
import io
import json
import zlib
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from types import SimpleNamespace

from cdxtally.errors import InputError
from cdxtally.net.chunked import JoiningResponse
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.payloads import Payload
from cdxtally.warc.walking import walk
from fuzz.feeding import in_pieces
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
    chunked_reply: [b"3\r\nabc\r\n" * 12 + b"1;x=y\r\nd\r\n0\r\nTrailer: 1\r\n\r\n"],
}
