"""What rows note beyond an index's fields: the request's method, and their source."""

import json
import zipfile

import pytest

from cdxtally.apps.lookup.server import create_app
from cdxtally.apps.lookup.storage.catalog import read_catalog
from tests.lookup.archive import DATE, LEGEND, Warc, build, get, index_of, line, query, read_warc
from tests.servers import file_server
from tests.support import ROOT

URL = "http://example.com/"
YEARS = ["2020", "2021", "2022"]


def crawl_of(folder, year, name="data.warc.gz"):
    """Each year's file has the same name, and the same URL at the same offset."""
    warc = Warc(folder / year / name)
    warc.response(URL, year.encode(), f"{year}0101000000")
    return warc


def package_of(folder, year, index=None):
    warc = crawl_of(folder, year)
    with zipfile.ZipFile(path := folder / year / "crawl.wacz", "w") as package:
        package.write(warc.path, "archive/data.warc.gz")
        package.writestr("indexes/index.cdx", index or warc.index)
    warc.path.unlink()
    return path


def years_in(store, *flags):
    batch = "".join(f"{URL} {year}\n" for year in YEARS)
    return [payload.decode() for *_, payload in read_warc(get(store, *flags, stdin=batch).stdout)]


def cdx(store, question):
    reply = create_app(str(store)).test_client().get(f"/cdx?{question}")
    return reply.text.splitlines()


def test_many_packages_in_one_crawl_and_after_they_move(tmp_path):
    store, packages = tmp_path / "store", [package_of(tmp_path / "in", year) for year in YEARS]
    build(store, packages[0], *packages[1:])
    assert years_in(store) == YEARS
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    assert "--warc-prefix" in get(store, URL, status=1).err
    build(store, "", prefix=moved)
    assert years_in(store) == YEARS
    names = [place["filename"] for _, place in query(store, URL, "--full")["data"][URL]]
    assert names == [f"{moved}/{year}/crawl.wacz!archive/data.warc.gz" for year in YEARS]


def test_warc_files_need_no_index_and_no_prefix(tmp_path):
    warcs = [crawl_of(tmp_path / "in", year) for year in YEARS]
    warcs[0].response(URL, b"form sent", "20230101000000")
    warcs[0].request(URL, "POST", "20230101000000")
    store = tmp_path / "store"
    assert "4 captures added" in build(store, tmp_path / "in").err
    assert years_in(store) == YEARS and get(store, URL).out == "2022"
    assert "skipped" in build(store, tmp_path / "in").err
    mirror = (tmp_path / "in").rename(tmp_path / "mirror")
    assert years_in(store, "--warc-prefix", mirror) == YEARS
    wrong = get(store, URL, "--at", "2020", "--warc-prefix", mirror / "2021", status=1)
    assert wrong.stdout == b""


def test_a_package_of_packages(tmp_path):
    with zipfile.ZipFile(outer := tmp_path / "all.wacz", "w") as package:
        for year in YEARS:
            package.write(package_of(tmp_path, year), f"{year}.wacz")
    build(tmp_path / "store", outer)
    assert years_in(tmp_path / "store") == YEARS


def test_packages_that_come_one_by_one_as_the_prefix(tmp_path):
    with file_server(tmp_path) as files:
        for year in YEARS:
            package = package_of(tmp_path, year)
            prefix = f"{files.url}/{year}/crawl.wacz" if year == "2021" else package
            assert "warning" not in build(tmp_path / "store", package, prefix=prefix).err
        assert years_in(tmp_path / "store") == YEARS


def test_a_package_whose_index_is_an_error_page(tmp_path):
    bad = package_of(tmp_path, "2020", "<html><body>502 Bad Gateway</body></html>\n")
    done = build(tmp_path / "store", bad, package_of(tmp_path, "2021"), status=1)
    assert "crawl.wacz!indexes/index.cdx" in done.err and not (tmp_path / "store").exists()


def test_a_capture_is_held_once_whatever_its_source(tmp_path):
    index, package = crawl_of(tmp_path, "2020").index, package_of(tmp_path, "2020")
    assert " 1 captures added" in build(tmp_path / "one", index, package, "-").err
    assert get(tmp_path / "one", URL).out == "2020"
    build(tmp_path / "two", index)
    assert " 0 captures added" in build(tmp_path / "two", package).err


@pytest.mark.parametrize(
    ("key", "members"),
    [("com,example)/?__wb_method=post&q=1", {}), ("com,example)/", {"method": "POST"})],
)
def test_a_post_that_only_the_index_marks(tmp_path, key, members):
    warc = Warc(tmp_path / "a.warc.gz")
    warc.response(URL, b"the page")
    index, offset = warc.index, warc.path.stat().st_size
    warc.response(URL, b"form sent", "20210101000000")
    members |= {"url": URL, "status": "200", "offset": offset, "filename": "a.warc.gz"}
    build(
        store := tmp_path / "store",
        f"{index}{key} 20210101000000 {json.dumps(members)}\n",
        prefix=tmp_path,
    )
    assert get(store, URL).out == "the page"
    assert cdx(store, f"url={URL}&output=text&fl=timestamp") == [DATE]
    assert "?__wb_method=post" in cdx(store, f"url={URL}*")[1].split()[0]


def test_the_stored_sample_of_version_2():
    store = ROOT / "tests/stored/lookup-store-2"
    assert cdx(store, "url=*.example.com&output=text&fl=urlkey,url") == [
        "com,example)/ http://www.example.com/",
        "com,example)/?__wb_method=post&q=1 http://www.example.com/",
        "com,example,news)/caf%c3%a9 https://news.example.com/café",
    ]
    [(_, place)] = query(store, "example/caf", "--full")["data"]["https://news.example.com/café"]
    assert place["filename"] == "https://warcs.example/2020.wacz!archive/a.gz"


def test_hosts_stay_filed_as_the_first_release_filed_them(tmp_path):
    build(tmp_path, index_of(["http://www.localhost/", "http://faß.de/"]))
    assert query(tmp_path, "localhost")["unique_urls"] == ["http://www.localhost/"]
    for name in ("fass.de", "faß.de"):
        assert query(tmp_path, name)["unique_urls"] == ["http://faß.de/"]


def test_an_error_with_no_host_is_rejected_too(tmp_path):
    index = LEGEND + line(URL) + line("http:///", status=404)
    assert "1 counted, 0 left out, 1 rejected" in build(tmp_path / "a", index).err
    assert ":3: no_host" in build(tmp_path / "b", index, "--strict", status=1).err


def test_a_host_too_odd_to_be_filed_under_is_not_lost(tmp_path):
    index = "b,#)/ 20200101000000 - text/html 404 D 1\n"
    assert "1 counted" in build(tmp_path, index).err
    assert [crawl.captures for crawl in read_catalog(str(tmp_path)).values()] == [1]


def test_input_format(tmp_path):
    assert (
        "not a capture index" in build(tmp_path, line(URL), "--input-format", "cdxj", status=1).err
    )


def test_python_alone_builds_the_same_store(tmp_path):
    for pure in "01":
        build(tmp_path / pure, ROOT / "examples/indexes", env={"CDXTALLY_PURE": pure})
    for ending in ("sqlite", "keys"):
        [first], [second] = ((tmp_path / pure).glob(f"*.{ending}") for pure in "01")
        assert first.read_bytes() == second.read_bytes()
