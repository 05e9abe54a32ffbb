"""WARCs and crawl logs as index lines, held against cdxj-indexer's."""

import gzip
import io
import json

import pytest
from cdxj_indexer.main import write_cdx_index

from cdxtally.captures.formats import crawl_log
from tests.support import real_files
from tests.warc.making import LOG, OK, URL, exchange, gzipped, indexed, record, segments

FORM = "application/x-www-form-urlencoded"
MULTIPART = (
    b'--b\r\nContent-Disposition: form-data; name="a b"\r\n\r\n\xc3\xa9 1\r\n'
    b'--b\r\nContent-Disposition: form-data; name="f"; filename="x"\r\n\r\n\xff\r\n\r\n--b--\r\n'
)


def ours(data):
    return indexed([data]).decode().splitlines()


def theirs(data, tmp_path, **options):
    (tmp_path / "x").write_bytes(data)
    options["records"] = "response,revisit,resource"
    write_cdx_index(index := io.StringIO(), str(tmp_path / "x"), options)
    return index.getvalue().splitlines()


def members(line):
    return json.loads(line.split(" ", 2)[2])


def test_real_files_give_the_same_lines(tmp_path):
    for path in sorted((real_files() / "warc").iterdir()):
        # With --post-append, cdxj-indexer computes a missing digest of no bytes at all.
        expected = theirs(path.read_bytes(), tmp_path, post_append="post" in path.name)
        lines = ours(path.read_bytes())
        assert len(lines) == len(expected)
        for line, other in zip(lines, expected, strict=True):
            if members(other)["digest"].startswith("sha1:"):  # one file has stray bytes there
                assert line == other


@pytest.mark.parametrize("request_first", [False, True])
@pytest.mark.parametrize(
    ("method", "media_type", "body"),
    [
        ("POST", FORM, b"b=x+y%26z&A=%C3%A9"),
        ("POST", FORM + "; charset=utf-8", b""),
        ("POST", FORM, b"a=\xff"),
        ("POST", FORM, b"a=" + b"x" * 200_000),
        ("PUT", "application/json", b'{"a": [1, 2.0, {"a": null, "b": true}], "c": "d e"}'),
        ("POST", "application/json", b'{"a": 1}\n{"a": 2}'),
        ("POST", "application/json", b"{broken"),
        ("POST", "text/plain", b'{"a": 1}'),
        ("POST", "text/plain", b"some words"),
        ("POST", "multipart/form-data; boundary=b", MULTIPART),
        ("POST", "multipart/form-data", MULTIPART),
        ("POST", "application/octet-stream", bytes(range(256)) * 20),
        ("POST", None, b""),
    ],
    ids=range(13),
)
def test_keys_of_posts_are_the_same(method, media_type, body, request_first, tmp_path):
    urls = URL, URL + "?z=1"
    pairs = (exchange(method, body, media_type, url, request_first) for url in urls)
    data = gzipped(part for pair in pairs for part in pair)
    lines = ours(data)
    assert lines == theirs(data, tmp_path, post_append=True)
    assert all(f"__wb_method={method.lower()}" in line for line in lines)


def test_other_methods_are_named_and_keep_the_key():
    (line,) = ours(b"".join(exchange("HEAD")))
    assert (line.split()[0], members(line)["method"]) == ("lu,shop)/p", "HEAD")


def test_a_post_is_never_taken_for_its_neighbours_request():
    post = record(b"POST / HTTP/1.1\r\n\r\n", "request")
    lines = ours(b"".join([*exchange(request_first=True), post, *exchange("PUT"), record()]))
    assert [members(line).get("method") for line in lines] == [None, "PUT", None]


@pytest.mark.parametrize(
    "status", ["HTTP/1.1 200", "HTTP 302 Moved", "ICY 200 OK", "RTSP/1.0 404 x"]
)
def test_odd_heads_give_the_same_lines(status, tmp_path):
    data = record(f"{status}\r\ncontent-type: a/b\r\nContent-Type: c/d\r\n\r\n".encode())
    assert ours(data) == theirs(data, tmp_path)


def test_only_answers_are_captures():
    interim = record(b"HTTP/1.1 100 Continue\r\n\r\n" + OK)
    others = [record(b"a: b", kind) for kind in ("warcinfo", "metadata", "conversion")]
    lines = ours(b"".join([*others, interim, record(b"x", "resource"), *segments()]))
    assert [members(line).get("status") for line in lines] == ["200", None, "200"]


def test_a_missing_digest_is_computed_for_a_long_block(tmp_path):
    data = record(OK + bytes(2 << 20), Payload_Digest="")
    assert ours(data) == theirs(data, tmp_path)


def test_a_file_gzipped_as_a_whole_has_no_sizes():
    lines = ours(gzip.compress(record() + record()))
    assert [set(members(line)) & {"length", "offset"} for line in lines] == [set(), set()]


def test_a_log_line_for_line():
    lines = b"".join(crawl_log.as_lines([LOG.encode()])).decode().splitlines()
    assert lines[1] == (
        'lu,a)/ 20231231235959 {"url": "http://a.lu/", "mime": "text/html", "status": "200", '
        '"digest": "sha1:B"}'
    )
    assert (
        lines[3] == 'lu,a)/private 20240101000004 {"url": "http://a.lu/private", "status": "-9998"}'
    )
    types = [members(line).get("mime") for line in lines[2:]]
    assert types == ["warc/revisit", None, "warc/unwritten", "application/pdf", None]
    assert lines[5].endswith('"length": "333", "offset": "10", "filename": "w.warc.gz"}')
