"""A real pywb replays a crawl from the index that cdx-select writes."""

import pytest
import requests

from tests.sources.test_pywb import start_pywb
from tests.support import run
from tests.warc.making import OK, exchange, gzipped, record

FORM = "application/x-www-form-urlencoded"
SITE = "https://www.shop.lu"
PAGES = {f"{SITE}/": b"home", f"{SITE}/Caf%C3%A9?b=2&a=1": b"menu", "http://a.lu:8080/x/": b"port"}


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    root = tmp_path_factory.mktemp("pywb")
    archive, indexes = (root / "collections/crawl" / name for name in ("archive", "indexes"))
    archive.mkdir(parents=True)
    indexes.mkdir()
    digest = "sha1:" + "A" * 32
    records = [record(OK + page, url=url) for url, page in PAGES.items()]
    records.append(record(OK + b"unchanged", url=f"{SITE}/terms", Payload_Digest=digest))
    records += exchange(url=f"{SITE}/search", page=b"the form")
    for word in (b"tea", b"jam"):
        records += exchange("POST", b"q=" + word, FORM, f"{SITE}/search", page=b"found " + word)
    records += exchange("POST", b'{"id": 7}', "application/json", f"{SITE}/api", True, b"seven")
    (archive / "a.warc.gz").write_bytes(gzipped(records))
    revisit = record(
        OK.replace(b"OK\r\n", b"OK\r\nContent-Language: lb\r\n"),
        "revisit",
        f"{SITE}/terms",
        "2025-01-01T00:00:00Z",
        Payload_Digest=digest,
        Refers_To_Target_URI=f"{SITE}/terms",
        Refers_To_Date="2024-05-01T10:00:00Z",
    )
    (archive / "b.warc").write_bytes(revisit)
    run("cdx-select", "--sort", archive, "-o", indexes / "index.cdxj")
    with start_pywb(root) as server:
        yield lambda url, date="2024", method="GET", **body: requests.request(
            method, f"{server}/crawl/{date}id_/{url}", timeout=120, **body
        )


def test_pages(replay):
    assert {url: replay(url).content for url in PAGES} == PAGES


def test_a_revisit(replay):
    reply = replay(f"{SITE}/terms", "20250101000000")
    assert (reply.content, reply.headers["Content-Language"]) == (b"unchanged", "lb")
    assert "2025" in reply.headers["Memento-Datetime"]


def test_posts(replay):
    assert replay(f"{SITE}/search").content == b"the form"
    assert replay(f"{SITE}/search", method="POST", data={"q": "jam"}).content == b"found jam"
    assert replay(f"{SITE}/search", method="POST", data={"q": "tea"}).content == b"found tea"
    assert replay(f"{SITE}/api", method="POST", json={"id": 7}).content == b"seven"
