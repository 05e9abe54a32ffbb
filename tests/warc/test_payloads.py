"""Bodies as servers sent them, and as crawlers mangled them."""

import gzip
import hashlib
import random
import zlib

import brotli
import pytest

from cdxtally.io.compression import zstd_module
from cdxtally.warc.errors import PayloadError
from cdxtally.warc.payloads import Payload
from cdxtally.warc.walking import walk
from tests.warc.making import record

PAGE = b"<p>" + random.Random(1).randbytes(100_000).hex().encode()
ENCODED = {
    "gzip": gzip.compress(PAGE),
    "deflate": zlib.compress(PAGE),
    "br": brotli.compress(PAGE, quality=1),
    "zstd": zstd_module().compress(PAGE),
}
BARE = zlib.compress(PAGE, wbits=-15)
CHUNKED = "Transfer-Encoding: chunked"


def payload(body, *headers, status=200, **fields):
    head = "".join(f"{line}\r\n" for line in (f"HTTP/1.1 {status} X", *headers, ""))
    return Payload(next(walk("a.warc", [record(head.encode() + body, **fields)])))


def decoded(found):
    return b"".join(found.decoded_chunks())


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        *ENCODED.items(),
        *((coding, PAGE) for coding in (*ENCODED, "UTF-8", "identity")),
        ("deflate", BARE),
        ("gzip", BARE),
        ("gzip", ENCODED["deflate"]),
        ("deflate", ENCODED["gzip"]),
        ("br", ENCODED["gzip"]),
        ("X-GZIP", ENCODED["gzip"] + b"\n<!-- 0.2 s -->"),
        ("gzip", gzip.compress(PAGE[:9]) + gzip.compress(PAGE[9:])),
        ("br, gzip", gzip.compress(ENCODED["br"])),
        ("gzip, gzip", ENCODED["gzip"]),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_the_bytes_decide_the_encoding(coding, body):
    found = payload(body, f"Content-Encoding: {coding}")
    assert (decoded(found), found.cut_short) == (PAGE, "")
    assert b"".join(found.chunks()) == body
    assert bool(found.encoding) == (body != PAGE)


def test_a_gzip_download_stays_packed():
    assert decoded(payload(ENCODED["gzip"])) == ENCODED["gzip"]


@pytest.mark.parametrize("coding", ENCODED)
def test_a_cut_off_encoding_fails(coding):
    found = payload(ENCODED[coding][:-3000], f"Content-Encoding: {coding}")
    assert found.cut_short == f"its {coding} data is cut off"
    with pytest.raises(PayloadError, match=r"a\.warc at offset 0: .* cut off"):
        decoded(found)


@pytest.mark.parametrize(
    ("coding", "body", "cause"),
    [("gzip", ENCODED["gzip"][:-8] + bytes(8), "corrupt"), ("compress", b"\x1f\x9d\1", "unknown")],
    ids=["corrupt", "unknown"],
)
def test_what_cannot_be_decoded_fails(coding, body, cause):
    with pytest.raises(PayloadError, match=cause):
        decoded(payload(body, f"Content-Encoding: {coding}"))


@pytest.mark.parametrize(
    ("body", "content", "is_cut"),
    [
        (b"4\r\nthe \r\n4;x=y\r\npage\r\n0\r\nExpires: 0\r\n\r\n", b"the page", False),
        (b"0\r\n\r\n", b"", False),
        (b"the page", b"the page", False),
        (b"2024\nwas a year", b"2024\nwas a year", False),
        (b"4\r\nthe \r\n4\r\npa", b"the pa", True),
        (b"4\r\nthe \r\n4", b"the ", True),
        (b"4\r\nthe \r\n", b"the ", True),
    ],
)
def test_chunked_transfers(body, content, is_cut):
    found = payload(body, CHUNKED)
    assert (decoded(found), bool(found.cut_short)) == (content, is_cut)


def test_a_payload_of_any_type_says_whether_it_is_cut_short():
    assert "only its start (time)" in payload(b"%PDF", Truncated="time").cut_short
    assert payload(b"%PDF", "Content-Length: 1000").cut_short == "it has 4 of its 1,000 bytes"
    assert not payload(b"%PDF", "Content-Length: 4").cut_short
    assert not payload(b"", "Content-Length: 4", status=304).cut_short
    assert not payload(b"", "Content-Length: 4", kind="revisit", Truncated="length").cut_short
    assert not payload(b"hi", "Content-Length: 22", "Content-Encoding: gzip").cut_short


def test_a_digest_may_cover_the_framing_or_not():
    framed = b"2\r\nhi\r\n0\r\n\r\n"
    found = payload(framed, CHUNKED)
    for data, expected in ((framed, True), (b"hi", True), (b"ho", False)):
        assert found.has_digest(f"sha256:{hashlib.sha256(data).hexdigest()}") is expected
    assert found.has_digest("md5:" + "0" * 32) is None
