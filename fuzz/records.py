"""What must hold for any bytes at all. fuzz/run tries many, and a test tries a few."""

import gzip
import json
from contextlib import suppress

from cdxtally.captures.formats import crawl_log, warc
from cdxtally.errors import InputError
from cdxtally.urls.surt import surt
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.payloads import Payload
from cdxtally.warc.walking import walk
from tests.warc.making import LOG, OK, arc, exchange, gzipped, record, segments, zstd_packed


def seeds():
    coded = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    page = gzip.compress(b"the page", mtime=0)
    form = b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n'
    files = [
        [record(coded + b"%x\r\n%s\r\n0\r\n\r\n" % (len(page), page)), record(OK, "revisit")],
        exchange("POST", b'{"a": [1, {"a": null}]}', "application/json"),
        exchange("PUT", form, "multipart/form-data; boundary=b", request_first=True),
        segments(),
        arc("19980616061332 text/html 200 0f9a - 115 a.arc"),
    ]
    return [*map(b"".join, files), gzipped(files[0]), zstd_packed(files[1]), LOG.encode()]


def check(data):
    """An error is one of ours, lines are well formed, and the size of reads changes nothing."""
    lines = index([data])
    assert lines == index(data[at : at + 7] for at in range(0, len(data), 7))
    for line in (lines or b"").splitlines():
        assert "url" in json.loads(line.split(b" ", 2)[2])
    with suppress(InputError):
        for found in exchanges(walk("x", [data])):
            payload = Payload(found)
            if not payload.cut_short:
                assert all(payload.decoded_chunks())
    assert b"".join(crawl_log.as_lines([data])).count(b"\n") == data.count(b"\n")
    assert surt(data[:200].decode(errors="surrogateescape"))


def index(chunks):
    try:
        return b"".join(warc.as_lines(warc.read_records("x", chunks, None), "x"))
    except InputError:
        return None
