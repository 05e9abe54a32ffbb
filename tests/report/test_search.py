"""cdx-report --out-dir, and its search in real browsers, from disk and over HTTP."""

import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from cdxtally.commands.report import main
from cdxtally.report.search import records, tree
from mime_counter import MimeCounter
from tests.compare.making import line
from tests.report.browsers import Chromium, firefox
from tests.report.making import made_up, save, write
from tests.report.test_page import FAULTS
from tests.servers import wait_until
from tests.support import run

TABLES = """Object.fromEntries([...document.querySelectorAll("#result figure")].map(figure => [
    figure.id,
    [...figure.querySelectorAll("tr")].map(row => [...row.cells].map(
        cell => cell.innerText.replace(/[\\u2068\\u2069]/g, "").trim().replace(/\\s+/g, " "))),
]))"""
SUMMARIES = {
    "full": "a.test 2019 2 3000, a.test 2020 1 500 image/png, news.a.test 2020 4 0, "
    "x.y.a.test 2020 1, a-b.test 2020 1, shop.co.uk 2020 1, xn--mller-kva.test 2020 6, "
    "strasse.test 2020 1, 192.0.2.1 2020 1, 2001:db8::1 2020 1, <b>.a.test 2020 1",
    "two": "a.test 202103 7, co.uk 202001 9",
    "registrable": "a.test 2020 1, bbc.co.uk 2020 5, co.uk 2020 1",
}


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("chromium_browser"))
    else:
        with firefox(tmp_path_factory.mktemp("firefox")) as driven:
            yield driven


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    write(folder, **SUMMARIES)
    run("cdx-report", *SUMMARIES, "--out-dir", "a site", cwd=folder)
    run("cdx-report", "full", "--tld", "a.test", "--from", "2019", "--out-dir", "part", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    """Its address, and the bytes of each file that it has sent."""
    sent = []

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, out):
            sent.append(os.fstat(source.fileno()).st_size)
            super().copyfile(source, out)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as serving:
        threading.Thread(target=serving.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}", sent
        serving.shutdown()


@pytest.fixture(params=["disk", "http"])
def site(request, folder, server):
    return (folder.as_uri() if request.param == "disk" else server[0]) + "/a%20site"


def result(browser):
    wait_until(lambda: browser.evaluate("!!document.querySelector('#result[data-done]')"))
    return browser.evaluate("document.querySelector('#result').innerText"), browser.evaluate(TABLES)


def search(browser, site, text):
    browser.go(f"{site}/search.html?q={quote(text)}")
    return result(browser)


def answers(tables):
    return [row[1].partition(".")[0] for row in tables["holders"][1:]]


def test_a_pasted_url_gives_years_types_and_subdomains(browser, site):
    browser.go(f"{site}/index.html")
    browser.submit(" HTTPS://www.A.test:8080/some/page?x=1#top ")
    text, tables = result(browser)
    assert "Held by 3 of 3 archives" in text
    assert "cannot tell whether one page is held" in text
    assert tables["holders"][1:3] == [
        ["full", "Yes", "9", "at least 3.52 kB", "2019-2020"],
        ["two", "Yes", "7", "70 B", "2021"],
    ]
    assert tables["archive-1"] == [
        ["Year", "All types", "Web pages", "Images"],
        ["2019", "2 3 kB", "2 3 kB", "–"],
        ["2020", "7 at least 520 B", "6 at least 20 B", "1 500 B"],
        ["All years", "9 at least 3.52 kB", "8 at least 3.02 kB", "1 500 B"],
    ]
    assert tables["subdomains"][1:] == [
        ["a.test", "11", "full, two, registrable"],
        ["news.a.test", "4", "full"],
        ["<b>.a.test", "1", "full"],
        ["x.y.a.test", "1", "full"],
    ]
    browser.go(browser.evaluate("document.querySelector('.finding a').href"))
    assert browser.evaluate("location.href") == f"{site}/search.html?q=a.test"
    assert result(browser)[1] == tables


def test_none_is_told_from_cannot_tell(browser, site):
    for typed, expected in {
        "nowhere.test": ["None", "None", "None"],
        "news.nowhere.test": ["None", "None", "None"],
        "news.a.test": ["Yes", "Cannot tell", "None"],
        "other.a.test": ["None", "Cannot tell", "None"],
        "shop.co.uk": ["Yes", "Cannot tell", "None"],
        "news.bbc.co.uk": ["None", "Cannot tell", "Cannot tell"],
    }.items():
        assert answers(search(browser, site, typed)[1]) == expected, typed
    part = site.replace("a%20site", "part")
    assert "These summaries cannot tell" in search(browser, part, "a-b.test")[0]
    assert "have no capture of it from 2019." in search(browser, part, "b.a.test")[0]


def test_names_as_people_type_them(browser, folder):
    site = (folder / "a site").as_uri()
    for typed, heading in {
        "MÜLLER。test": "müller",
        "xn--mller-kva.test.": "müller",
        "<http://user@a-b.test>,": "a-b.test",
        "*.a-b.test": "a-b.test",
        "https://archive.example/web/2020id_/http://a-b.test/": "a-b.test",
        "http://192.0.2.1/": "192.0.2.1",
        "2001:DB8:0::1": "2001:db8::1",
    }.items():
        text, tables = search(browser, site, typed)
        assert text.lstrip("\u2068").startswith(heading), typed
        assert answers(tables) == ["Yes", "None", "None"], typed
    assert "See also strasse.test" in search(browser, site, "straße.test")[0]
    assert "See also a-b.test" in search(browser, site, "a-b")[0]
    assert "not a domain" in search(browser, site, "<img src=x> and so on")[0]


@pytest.fixture(scope="module")
def deep_site(folder):
    """Tiny files make for as many levels as millions of domains would."""
    rows = made_up(1, 120, most=9)
    rows |= {f"s{n}.big.test": years for n, years in enumerate(made_up(2, 40).values())}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree, "_FILE_SIZE", 300)
        patch.setattr(records, "MOST_ROWS", 20)
        patch.setattr(records, "_PENDING_CELLS", 30)
        words = [
            save(folder / "deep.summary", rows),
            "--out-dir",
            folder / "deep",
            "--memory",
            "99K",
        ]
        assert main(list(map(str, words))) == 0
    return rows


def test_every_level_of_the_tree_leads_to_the_right_record(chromium_browser, server, deep_site):
    browser, (address, sent) = Chromium(chromium_browser), server
    sent.clear()
    text, _ = search(browser, f"{address}/deep", "big.test")
    levels = browser.evaluate("settings.levels")
    assert levels >= 2
    assert len(sent) == 2 + levels + 1  # the page and its script, then one file of each level
    assert "the largest 20 of 40" in text

    def captures(ending):
        under = (years for host, years in deep_site.items() if f".{host}".endswith(f".{ending}"))
        return sum((each for years in under for each in years.values()), MimeCounter())["n_total"]

    names = [*deep_site, "big.test", "test", "example", "a.aaa", "d1.zzz", "d.test"]
    found = browser.evaluate(
        "names => Promise.all(names.map(async name => "
        "amount((await findRecord(name))?.cells ?? [], 0).captures))",
        names,
    )
    assert found == list(map(captures, names))


@pytest.mark.parametrize("width", [390, 1200])
def test_a_result_fits_the_screen(chromium_browser, folder, width):
    page = chromium_browser.new_page(viewport={"width": width, "height": 800})
    for typed in ("a.test", "news.a.test"):
        page.goto(f"{(folder / 'a site').as_uri()}/search.html?q={typed}")
        page.wait_for_selector("#result[data-done]")
        assert page.evaluate(FAULTS) == []


def test_a_missing_file_is_not_taken_for_none(browser, tmp_path):
    write(tmp_path, a="a.test 2020 1")
    run("cdx-report", "a", "--out-dir", ".", cwd=tmp_path)
    [data] = tmp_path.glob("domains-*/1.js")
    data.unlink()
    assert "The search failed" in search(browser, tmp_path.as_uri(), "a.test")[0]


def test_a_filtered_summary_cannot_tell_what_it_left_out(chromium_browser, tmp_path):
    run("cdx-summarize", "--describe", "ours", "-o", "a", stdin=line(1), cwd=tmp_path)
    about = json.loads((tmp_path / "a.about.json").read_text())
    about["account"]["left_out"]["filter"] = 1
    (tmp_path / "a.about.json").write_text(json.dumps(about))
    run("cdx-report", "a", "--out-dir", "site", cwd=tmp_path)
    text, _ = search(Chromium(chromium_browser), (tmp_path / "site").as_uri(), "a.be")
    assert "These summaries cannot tell" in text
    assert "a filter kept 1 record out" in (tmp_path / "site/index.html").read_text()


def test_a_new_report_replaces_the_old_one_and_nothing_else(tmp_path):
    def files():
        return {path: path.read_bytes() for path in site.rglob("*") if path.is_file()}

    write(tmp_path, a="a.test 2020 1", b="b.test 2020 1")
    site = tmp_path / "site"
    run("cdx-report", "--out-dir", site, stdin="junk\n", status=1)
    assert not site.exists()
    run("cdx-report", "a", "--out-dir", site, cwd=tmp_path)
    (site / "notes.txt").write_text("mine")
    before = files()
    run("cdx-report", "--out-dir", site, stdin="junk\n", status=1)
    run("cdx-report", "a", "--out-dir", site, cwd=tmp_path)
    assert files() == before

    run("cdx-report", "b", "--out-dir", site, cwd=tmp_path)
    assert {path.name for path in files().keys() & before} == {
        *("index.html", "search.html", "notes.txt")
    }
    assert len(files()) == len(before)
    (site / "index.html").write_text("<h1>Our home page</h1>")
    assert (
        "not an earlier report"
        in run("cdx-report", tmp_path / "a", "--out-dir", site, status=2).err
    )
