"""`cdx-changes diff`, encodings, addresses and the rules file."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.cli import main
from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.diffpage import render_diff
from cdxtally.apps.changes.pages.decoding import decode
from cdxtally.apps.changes.rules import load_rules
from tests.changes.pages import URL, compared, edited, page, verdict
from tests.support import ROOT, run


@pytest.fixture
def diff(tmp_path, capfd):
    def call(old, new, *words, status=0):
        paths = [tmp_path / "old", tmp_path / "new"]
        for path, body in zip(paths, (old, new), strict=True):
            path.write_bytes(body.encode() if isinstance(body, str) else body)
        assert main(["diff", *map(str, (*paths, *words))]) == status
        output = capfd.readouterr()
        return output.err if status else output.out

    return call


def test_the_json(diff):
    found = json.loads(diff(page(), edited(page(), "/maps", "../charts"), "--url", URL))
    assert found["significant"] is True and 0.5 <= found["priority"] <= 1
    (change,) = found["changes"]
    assert found["reasons"] == [change["summary"]]
    assert (change["kind"], change["region"], change["filter"]) == ("link", "main", None)
    assert change["new"] == "https://www.agency.example/charts"


def test_identical_pages_have_no_changes(diff):
    found = json.loads(diff(page(), gzip.compress(page().encode())))
    assert (found["priority"], found["significant"], found["changes"]) == (0, False, [])


def test_a_page_that_was_emptied(diff):
    found = json.loads(diff(page(), ""))
    assert found["priority"] > 0.8 and "removed" in found["reasons"][0]


def test_standard_input_and_a_page_as_output(tmp_path):
    (old := tmp_path / "old.html").write_text(page())
    new = edited(page(), "412", "12")
    done = run("cdx-changes", "diff", old, "-", "--format", "html", stdin=new)
    assert "<del>412 </del>" in done.out and "<ins>12 </ins>" in done.out


def test_the_compare_calls_options(diff):
    found = json.loads(diff("<p>a b</p>", "<div>a c</div>", "--diffmode", 3, "--snippet", 0))
    assert [(d["old"], d["new"]) for d in found["result"]["output"]["diffs"]] == [("b ", "c ")]
    html = diff("<p>a b</p>", "<p>a</p>", "--html", 2, "--diffmode", 1, "--format", "html")
    assert html.endswith('<body><p>a<del class="diff">b</del></p></body></html>')


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("El Niño costs €5 — a year", "cp1252", ""),
        ("El Niño costs €5 — a year", "cp1252", "iso-8859-1"),
        ("El Niño costs €5 — a year", "cp1252", "utf-8"),
        ("El Niño costs €5 — a year", "utf-8", "iso-8859-1"),
        ("El Niño costs €5 — a year", "utf-8-sig", "nonsense"),
        ("El Niño costs €5 — a year", "utf-16", ""),
        ("El Niño costs €5 — a year", "utf-16-be", ""),
        ("Агентство каждый год проверяет качество воды в реках и озёрах страны.", "cp1251", ""),
        ("Агентство проверяет", "koi8-r", "KOI8-R"),
        ("環境省は毎年、全国の河川と湖の水質を調べて、その結果を公表しています。", "shift_jis", ""),
    ],
)
def test_an_encoding_is_no_change(text, encoding, declared):
    html = page(head=f'<meta charset="{declared}">' if declared else "", side=text)
    assert verdict(html, html.encode(encoding)).priority <= 0.01


def test_the_versions_themselves_as_arguments(capfd):
    assert main(["diff", "--source", "text", "<p>Ten wells", "<p>Two wells"]) == 0
    assert json.loads(capfd.readouterr().out)["reasons"] == ["“Ten wells” became “Two wells”"]


def test_the_compare_calls_result_has_the_same_limits(diff):
    error = diff("<p>a", "<p>" + "word " * 3_000_000, "--html", 1, status=1)
    assert "cannot compare: a page is larger than 10 MB" in error


def test_a_text_too_long_to_align_is_replaced_as_a_whole(monkeypatch):
    monkeypatch.setattr("cdxtally.apps.changes.text.words._WORK_LIMIT", 100)
    old = "<p>" + "The wells are dry. " * 300
    (change,) = compared(old + "Ten", old + "Two").changes
    assert change.edits == ((change.old, change.new),) and not change.filter


def test_letters_that_only_look_encoded_twice_stay():
    assert decode("EspaÃ±ol à€€".encode()) == "Español à€€"


def test_text_that_was_encoded_twice_is_repaired():
    assert decode("Español “ok” – SÃO".encode().decode("latin-1").encode()) == "Español “ok” – SÃO"
    assert decode("SÃO PAULO, château".encode()) == "SÃO PAULO, château"


def test_what_an_archive_injects_is_demoted():
    replay = "https://web.archive.org/web/20170306091500/https://www.agency.example/"
    toolbar = '<body><!-- BEGIN WAYBACK TOOLBAR INSERT --><div id="wm-ipp">31 captures</div>'
    archived = page("no names").replace('="/', f'="{replay}').replace("<body>", toolbar)
    assert verdict(page("no names"), archived).filters == ["archive-markup"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("http://www.a.gov/x/", "https://A.gov:443/x/index.html", True),
        ("http://a.gov/x?b=1&a=2", "http://a.gov/x;jsessionid=F0?a=2&b=1&utm_medium=m#top", True),
        ("http://bücher.example/", "http://xn--bcher-kva.example", True),
        ("http://a.gov/x?sid=12", "http://a.gov/x?sid=13", False),
        ("http://a.gov/x?v=1489000000", "http://a.gov/x?v=1489000001", False),
        ("http://a.gov/X", "http://a.gov/x", False),
        ("http://a.gov:81/", "http://a.gov/", False),
    ],
)
def test_which_addresses_are_one_page(one, other, same):
    assert (urls.page_key(one) == urls.page_key(other)) is same


def test_links_compare_without_the_pages_address():
    absolute = edited(page(), '"/maps"', '"https://www.agency.example/maps"')
    assert verdict(page(), absolute, url="").filters == ["invisible"]
    assert verdict('<a href="a.csv">A</a>', '<a href="2019/a.csv">A</a>', url="").filters != [
        "invisible"
    ]


def book(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "rules.toml").write_text(text, encoding)
    return load_rules(str(path))


@pytest.mark.parametrize(
    ("rules", "old", "new", "name"),
    [
        ('[sites."agency.example"]\nselectors = ["main table"]', "120", "99", "selector"),
        ('selectors = ["td:last-child"]', "<td>7", "<td>8", "selector"),
        ('selectors = ["a[href$=pdf]"]', "plan.pdf", "other.pdf", "selector"),
        ('main = "main > dl"', "412", "12", "header"),
        (r"patterns = ['\d+ rivers']", "412", "12", "pattern"),
        (r"patterns = ['id=\d+']", "id=17", "id=18", "pattern"),
        ('[[known]]\nold = "towns"\nnew = "cities"', "towns", "cities", "known-change"),
        ('[[known]]\nold = "Benzene"', "<li>Benzene</li>", "", "known-change"),
        ('[[known]]\nnew = "big"', "412 rivers", "412 big rivers", "known-change"),
        ('[[known]]\nold = "/maps"\nnew = "/atlas"', "/maps", "/atlas", "known-change"),
    ],
)
def test_a_rule_demotes(tmp_path, rules, old, new, name):
    pair = page(), edited(page(), old, new)
    assert verdict(*pair).significant
    assert verdict(*pair, book=book(tmp_path, rules)).filters == [name]


def test_a_rule_covers_no_more_than_it_says(tmp_path):
    rules = book(
        tmp_path, '[[known]]\nold="towns"\nnew="cities"\n[sites."b.example"]\nselectors="p"'
    )
    new = edited(edited(page(), "towns", "cities"), "412", "12")
    assert verdict(page(), new, book=rules).significant


def test_key_terms_raise_priority(tmp_path):
    pair = page(), edited(page(), "algal blooms", "events")
    raised = verdict(*pair, book=book(tmp_path, 'key_terms = ["Algal bloom"]\r\n', "utf-16"))
    assert raised.priority > verdict(*pair).priority + 0.05
    assert "key terms: Algal bloom" in raised.reasons


def test_stored_rules_of_version_1_load():
    rules = load_rules(str(ROOT / "tests/stored/changes-rules-1.toml")).for_url(URL)
    assert (rules.selectors, rules.main, rules.key_terms) == ((".box",), ("#text",), ("otter",))
    assert (rules.known, rules.patterns[0].pattern) == ((("a", "b"),), r"\d+ ms")


def test_the_example_rules_load():
    rules = load_rules(str(ROOT / "examples/changes/rules.toml"))
    assert "aside.list_view_module" in rules.for_url("https://climate.nasa.gov/news").selectors


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("\nselectors = [", "rules.toml: not valid TOML"),
        ("\nselectors = a\n", "rules.toml:2: not valid TOML"),
        ("selector = []", "unknown key 'selector'"),
        ("[sites.a.gov]\nselectors = []", "name in quotes"),
        ('selectors = ["a["]', "not a CSS selector"),
        ('patterns = ["("]', "not a regular expression"),
        ("key_terms = [1]", "list of texts"),
        ('known = ["a"]', "known change"),
        ('default_key_terms = "no"', "remove its quotes"),
        ('sites = ["a.gov"]', "sites must be tables"),
        ("version = 2", "upgrade cdxtally"),
    ],
)
def test_wrong_rules_fail_with_one_line(tmp_path, diff, rules, message):
    (path := tmp_path / "rules.toml").write_text(rules)
    assert message in diff("a", "b", "--rules", path, status=1)


PIECES = [
    *("<main>", "</main>", "<nav>", "<aside>", "<header>", "<h1>", "</h1>", "<p>", "<ul><li>"),
    *("<table><tr><td>", "<td>", "<br>", "<title>", "</title>", "<span id=views-count>"),
    *("<div class=news>", "<div class=slider>", "<div hidden>", "</div>", "<div id=content>"),
    *("<a href='//['>", "<a href=/x>", "</a>", "<img src=a.png>", "<select><option>", "<frameset>"),
    *("Latest news", "May 1, 2017", "3 views", "wells ", "²", "\0", "<base href='http://[x'>"),
]


@given(*[st.lists(st.sampled_from(PIECES), max_size=25).map("".join)] * 2)
def test_any_markup_gets_a_consistent_verdict(old, new):
    comparison = compared(f"<html>{old}", f"<html>{new}")
    found = judge(comparison.changes)
    assert bool(comparison.changes) == (old != new) == (found.priority > 0)
    assert found.significant == any(not change.filter for change in comparison.changes)
    assert found.priority <= 1 and "</html>" in render_diff(comparison, found, ("a", "b"))
