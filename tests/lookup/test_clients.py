"""Memento, the front page, and the clients that researchers use, all on loopback."""

import gzip
import os
import re
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests

from cdxtally.apps.lookup.listing import read_token, write_token
from cdxtally.apps.lookup.server import create_app
from tests.lookup.archive import Warc, build, index_of, line, read_warc, served
from tests.servers import file_server, process, serve
from tests.support import chromium, free_port, missing

PAGE = "http://example.com/page?b=2&a=%20"
DATES = ["20190101000000", "20200101000000", "20210101000000"]
BODIES = [b"<p>first", b"<p>second", b"<p>first"]  # the third is a revisit
SCRIPT = b"<title>safe</title><script>document.title = 'ran'</script>"
RANGE = "Content-Range: bytes 2-3/4"
ODD = 'http://example.com/"><b>odd'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, visits = tmp_path_factory.mktemp("clients"), []
    warc = Warc(folder / "a.warc.gz")
    with serve(lambda request: visits.append(request.route) or request.reply()) as live:
        for url in (PAGE, f"{live}/page"):
            warc.response(url, BODIES[0], DATES[0])
            warc.response(url, BODIES[1], DATES[1])
            warc.revisit(url, BODIES[2], DATES[2])
        warc.response(PAGE, b"form sent", "20220101000000")
        warc.request(PAGE, "POST", "20220101000000")
        warc.response("http://example.com/old", b"", status=301, http=f"Location: {PAGE}\r\n")
        warc.response(
            "http://example.com/tls", b"", status=301, http="Location: https://example.com/tls\r\n"
        )
        warc.response("https://example.com/tls", b"secure", "20200101000005")
        warc.response(
            "http://example.com/gz", gzip.compress(b"plain"), http="Content-Encoding: gzip\r\n"
        )
        hostile = "Set-Cookie: a=b\r\nContent-Security-Policy: default-src *\r\nRefresh: 0\r\n"
        warc.response(
            "http://example.com/script", SCRIPT + f"<img src={live}/leak>".encode(), http=hostile
        )
        warc.response("http://example.com/part.html", b"ge", status=206, http=f"{RANGE}\r\n")
        warc.response(ODD, b"odd")
        warc.response("http://example.com/lost", b"", file="lost.warc.gz")
        build(folder / "store", warc.index, prefix=folder)
        # Pages with no PDF lie between these two.
        pdfs = [line(f"http://big.org/{name}", mime="application/pdf") for name in ("0", "z")]
        many = index_of(f"http://big.org/{number}x" for number in range(5000))
        build(folder / "store", many + "".join(pdfs), crawl="big")
        with served(folder / "store") as api:
            yield SimpleNamespace(api=api, url=api.url, live=live, visits=visits, folder=folder)


def test_cdx_toolkit(site, monkeypatch):
    monkeypatch.setenv("CDXT_DEFAULT_MIN_RETRY_INTERVAL", "0")
    from cdx_toolkit import CDXFetcher

    for route in ("/cdx", "/cdx/search/cdx"):
        client = CDXFetcher(source=site.url + route, wb=site.url)
        captures = list(client.iter(PAGE, to="2021"))
        assert [capture["timestamp"] for capture in captures] == DATES
        assert [capture.content for capture in captures] == BODIES
        assert len(list(client.iter("*.big.org", pageSize=1))) == 5002
        pdfs = client.iter("big.org/*", filter="=mime:application/pdf", pageSize=1)
        assert len(list(pdfs)) == 2
        assert client.get("none.org/*") == list(client.iter("none.org/*")) == []
        assert client.get_size_estimate("big.org/*") > 0
        [moved] = client.get("example.com/old")
        assert moved.fetch_warc_record().http_headers["Location"] == PAGE
    with file_server(site.folder) as files:
        client = CDXFetcher(source=f"{site.url}/cdx", warc_download_prefix=files.url)
        assert client.get(PAGE, closest="2020", limit=1)[0].content == BODIES[1]


def test_the_wayback_package(site, monkeypatch):
    import wayback

    monkeypatch.setattr("wayback._client.CDX_SEARCH_URL", f"{site.url}/cdx/search/cdx")
    pattern = re.compile(re.escape(site.url) + r"/(\d+)(\w\w_)?/(.+)$")
    monkeypatch.setattr("wayback._utils.MEMENTO_URL_PATTERN", pattern)
    monkeypatch.setattr(
        "wayback._utils.MEMENTO_URL_TEMPLATE", site.url + "/{timestamp}{mode}/{url}"
    )
    session = wayback.WaybackSession(0, search_calls_per_second=0, memento_calls_per_second=0)
    with wayback.WaybackClient(session) as client:
        records = list(client.search(PAGE, to_date=datetime(2021, 6, 1), limit=2))
        assert [client.get_memento(record).content for record in records] == BODIES
        assert sum(1 for _ in client.search("big.org", match_type="domain")) == 5002
        assert list(client.search("none.org")) == []
        assert client.get_memento("http://example.com/old", DATES[1]).content == BODIES[1]
        assert client.get_memento("http://example.com/tls", DATES[1]).content == b"secure"
        memento = client.get_memento("http://example.com/script", DATES[1])
        assert memento.headers["Set-Cookie"] == "a=b"


def test_a_memento_client(site):
    from memento_client import MementoClient

    client = MementoClient(f"{site.url}/timegate/")
    found = client.get_memento_info(f"{site.live}/page", datetime(2020, 3, 1))["mementos"]
    assert found["closest"]["datetime"] == datetime(2020, 1, 1)
    assert requests.get(found["closest"]["uri"][0], timeout=120).content == BODIES[1]
    assert "mementos" not in client.get_memento_info(f"{site.live}/none")
    timemap = site.api.get(f"/timemap/link/{site.live}/page")
    assert timemap.headers["Content-Type"] == "application/link-format"
    links = client.parse_link_header(timemap.text.replace("\n", " "))
    assert [link["rel"][0] for link in links.values()] == [
        *("original", "self", "timegate"),
        *["memento"] * 3,
    ]
    assert [requests.get(url, timeout=120).content for url in list(links)[3:]] == BODIES


def test_pywb_in_front(site, tmp_path):
    program = Path(os.environ.get("CDXTALLY_PYWB", "")) / "bin/wayback"
    if not program.is_file():
        missing("CDXTALLY_PYWB does not name a virtual environment with pywb")
    (tmp_path / "config.yaml").write_text(f"collections:\n  archive: cdx+{site.url}/cdx\n")
    port, offline = free_port(), {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}
    root = f"http://127.0.0.1:{port}/archive"
    with process(program, "-b", "127.0.0.1", "-p", port, port=port, env=offline, cwd=tmp_path):
        rows = requests.get(f"{root}/cdx", {"url": PAGE, "to": "2021"}, timeout=120).text
        assert [row.split()[1] for row in rows.splitlines()] == DATES
        for date, body in zip(DATES, BODIES, strict=True):
            assert requests.get(f"{root}/{date}id_/{PAGE}", timeout=120).content == body
        rewritten = requests.get(f"{root}/{DATES[1]}mp_/http://example.com/old", timeout=120)
    assert rewritten.url.startswith(root) and BODIES[1] in rewritten.content
    assert "sandbox" not in rewritten.headers.get("Content-Security-Policy", "")


def test_the_timegate(site):
    reply = site.api.get(f"/timegate/{PAGE}", 302)  # the latest is a POST
    assert reply.headers["Location"] == f"{site.url}/{DATES[2]}id_/{PAGE}"
    assert reply.headers["Vary"] == "accept-datetime" and "Memento-Datetime" not in reply.headers
    assert reply.links["original"]["url"] == PAGE
    site.api.get(f"/timegate/{PAGE}", 400, {"Accept-Datetime": "soon"})
    for route in ("timegate", "timemap/link", "2020id_"):
        site.api.get(f"/{route}/http://none.org/", 404)


def test_a_memento(site):
    reply = site.api.get(f"/{DATES[2]}id_/https:/www.example.com/page?a=%20&b=2")
    assert reply.content == BODIES[2] and reply.links["original"]["url"] == PAGE
    assert reply.headers["Memento-Datetime"] == "Fri, 01 Jan 2021 00:00:00 GMT"
    nearest = site.api.get(f"/2019id_/{PAGE}", 302)
    assert nearest.headers["Location"] == f"{site.url}/{DATES[0]}id_/{PAGE}"
    packed = site.api.get(f"/{DATES[1]}id_/example.com/gz")
    assert (packed.headers["Content-Encoding"], packed.content) == ("gzip", b"plain")
    assert "no such file" in site.api.get(f"/{DATES[1]}id_/example.com/lost", 424).text
    site.api.get(f"/20201399id_/{PAGE}", 400)


def test_a_range_is_marked_as_one(site):
    reply = site.api.get(f"/{DATES[1]}id_/example.com/part.html", 206)
    assert f"Content-Range: {reply.headers['Content-Range']}" == RANGE
    assert "only a range" in reply.headers["X-Archive-Warning"]
    saved = site.api.get("/download", capture=tokens(site, "example.com/part.html")[0])
    assert saved.headers["Content-Disposition"].endswith(
        f"partial-{DATES[1]}-example.com-part.html"
    )


def test_a_capture_that_cannot_be_read_is_still_listed(site):
    reply = site.api.get("/timegate/example.com/lost", 302)
    assert reply.headers["Location"] == f"{site.url}/{DATES[1]}id_/http://example.com/lost"
    site.api("/download", 424, capture=tokens(site, "example.com/lost")[0])


def test_under_a_wsgi_server_that_keeps_no_request_line(site):
    client = create_app(str(site.folder / "store")).test_client()
    bare = {"REQUEST_URI": "", "RAW_URI": ""}
    assert client.get(f"/{DATES[0]}id_/{PAGE}", environ_overrides=bare).data == BODIES[0]


def tokens(site, url):
    """What names each capture in the links of the search page."""
    page = site.api.get("/", headers={"Accept": "text/html"}, url=url).text
    return list(dict.fromkeys(re.findall(r"capture=([\w-]+)", page)))


def test_a_revisit_is_downloaded_with_its_original(site):
    saved = site.api.get("/download", capture=tokens(site, PAGE)[2], record="").content
    assert read_warc(saved) == [("response", PAGE, BODIES[0]), ("revisit", PAGE, b"")]


def test_a_bad_search_is_explained_on_the_page(site):
    page = site.api.get("/", 400, {"Accept": "text/html"}, url="/path").text
    assert "<form" in page and "names no domain" in page


def test_the_root_is_a_page_only_for_browsers(site):
    assert site.api("/") == site.api("/openapi.json")
    page = site.api.get("/", headers={"Accept": "text/html,*/*;q=0.8"})
    assert "<form" in page.text and page.headers["Vary"] == "Accept"


def test_a_download_must_be_of_a_stored_capture(site):
    entry = read_token(tokens(site, PAGE)[0], "capture")
    assert site.api.get("/download", capture=write_token(entry)).content == BODIES[0]
    for change in ({"offset": "1"}, {"crawl": "none"}, {"filename": "b.gz"}):
        site.api(
            "/download", 404, capture=write_token(entry._replace(hit=entry.hit._replace(**change)))
        )


def test_in_a_browser(site):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()

        def search(text):
            page.get_by_role("searchbox").fill(text)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            return page.locator("h2").inner_text()

        def go(link):
            with page.expect_navigation():
                page.get_by_role("link", name=link).click()

        page.goto(site.url)
        assert search(PAGE) == f"4 captures of {PAGE}"
        go("2021")
        with page.expect_download() as download:
            page.get_by_role("link", name="File").click()
        assert Path(download.value.path()).read_bytes() == BODIES[2]
        assert download.value.suggested_filename == f"{DATES[2]}-example.com-page.html"
        assert search("big.org") == "5,002 captures of big.org*"
        first = page.locator(".url").all_inner_texts()
        go("More captures")
        assert len({*first, *page.locator(".url").all_inner_texts()}) == 200
        assert search(ODD) == f"1 capture of {ODD}" and page.locator("b").count() == 0
        assert search("none.org") == "No captures of none.org"

        page.goto(f"{site.url}/{DATES[1]}id_/http://example.com/script")
        assert (page.title(), page.evaluate("origin")) == ("safe", "null")
        assert page.context.cookies() == [] and "/leak" not in site.visits
