"""Indexes and WARC files that other tools wrote."""

import pytest

from cdxtally.apps.lookup.cli import main
from cdxtally.captures.iterating import read_captures
from tests.lookup.archive import build, digest, get, read_warc
from tests.servers import file_server
from tests.support import real_files


def web_captures(index):
    return [capture for capture in read_captures(str(index)) if capture.url.startswith("http")]


@pytest.mark.parametrize("over_http", [False, True])
def test_every_capture_of_iana_comes_back_with_its_digest(tmp_path, over_http):
    index, warcs = real_files() / "indexes/cdx/pywb-iana.cdx", real_files() / "warc"
    store, output, captures = str(tmp_path / "store"), tmp_path / "payload", web_captures(index)
    assert len(captures) == 171  # 48 responses, and revisits of them
    with file_server(warcs) as files:
        build(store, index, prefix=files.url if over_http else warcs)
        for capture in captures:
            words = ["get", store, capture.url, "--at", capture.timestamp, "-o", str(output)]
            assert main(words) == 0
            assert digest(output.read_bytes()) == capture.digest, capture
    assert bool(files.log) == over_http


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("cdx/pywb-iana.cdx", 171),
        ("cdxj/pywb-iana.cdxj", 171),
        ("cdx/pywb-post-test.cdx", 3),
        ("cdx/pywb-example-arc.cdx", 1),
        ("cdx/sopa-cdx11.cdx", 74),
        ("cdx/sopa-cdx9-unsurt.cdx", 74),
        ("cdx/netarkivet-cdx9-noheader.cdx", 39),
        ("wacz/scoop-example-com.wacz", 1),
        ("wacz/pywacz-valid1.wacz", 1),
    ],
)
def test_a_whole_index_comes_back_as_a_valid_warc(tmp_path, name, records):
    index = real_files() / "indexes" / name
    build(tmp_path, index, prefix=index if index.suffix == ".wacz" else real_files() / "warc")
    batch = "".join(f"{capture.url} {capture.timestamp[:14]}\n" for capture in web_captures(index))
    done = get(tmp_path, stdin=batch)
    assert len(read_warc(done.stdout)) == records and "warning" not in done.err


def test_a_revisit_finds_its_original_in_an_earlier_crawl(tmp_path):
    indexes, warcs = real_files() / "indexes/cdx", real_files() / "warc"
    build(tmp_path, indexes / "pywb-dupes.cdx", crawl="later", prefix=warcs)
    assert "lacks its original" in get(tmp_path, "http://www.iana.org/", status=1).err
    build(tmp_path, indexes / "pywb-iana.cdx", crawl="earlier", prefix=warcs)
    payload = get(tmp_path, "http://www.iana.org/", "--crawl", "later").stdout
    assert digest(payload) == "OSSAPWJ23L56IYVRW3GFEAR4MCJMGPTB"


def test_a_warc_file_gives_what_its_index_gives(tmp_path):
    index = real_files() / "indexes/cdx/pywb-iana.cdx"
    build(tmp_path, real_files() / "warc/iana.warc.gz")
    batch = "".join(f"{capture.url} {capture.timestamp}\n" for capture in web_captures(index))
    assert len(read_warc(get(tmp_path, stdin=batch).stdout)) == 171
