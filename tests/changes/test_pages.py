"""The result pages say only what is true, and lead through all the changes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.diffpage import render_diff
from cdxtally.apps.changes.web.server import create_app
from tests.changes.archives import article, exports, scan
from tests.changes.pages import compared


def diff(old, new):
    comparison = compared(f"<main>{old}</main>", f"<main>{new}</main>")
    return LexborHTMLParser(render_diff(comparison, judge(comparison.changes), ("a", "b")))


def texts(page, selector):
    return [text for node in page.css(selector) if (text := " ".join(node.text().split()))]


def opened(tmp_path, path):
    return LexborHTMLParser((tmp_path / "out" / path.partition("#")[0]).read_text())


def site(*versions):
    """Each version is a list of texts, one for each page."""
    return [{f"/{n}": article(f"p{n}", text) for n, text in enumerate(v)} for v in versions]


def test_a_moved_item_stands_under_its_own_heading_in_each_column():
    lists = "<h2>Banned</h2><ul><li>DDT{}</ul><h2>Allowed</h2><ul>{}<li>Neem</ul>".format
    page = diff(lists("<li>Aldrin", ""), lists("", "<li>Aldrin"))
    assert texts(page, ".old") == ["Banned", "DDT", "Aldrin", "Allowed", "Neem"]
    assert texts(page, ".new") == ["Banned", "DDT", "Allowed", "Aldrin", "Neem"]
    assert texts(page, ".live .old, .live .new") == ["Aldrin", "Aldrin"]


LINES = ["Otter", "Heron", "Banned", "Allowed", *(f"The weir at the mill is {n} m" for n in (1, 2))]


@given(*[st.lists(st.sampled_from(LINES), max_size=8)] * 2)
def test_each_column_reads_as_its_version_did(old, new):
    def html(lines):
        return "".join(f"<h2>{s}</h2>" if s.endswith("ed") else f"<p>{s}</p>" for s in lines)

    page = diff(html(old), html(new))
    assert (texts(page, ".old"), texts(page, ".new")) == (old, new)


def test_noise_is_folded_and_never_crowds_out_the_edit():
    def rows(year, count):
        stamps = "".join(f"<p>Set {n}, last updated {year}</p>" for n in range(3200))
        return f"{stamps}<p>We test {count} wells.</p>"

    page = diff(rows(2020, 10), rows(2021, 50))
    assert texts(page, "body > .live ins") == ["50"]
    assert len(page.css("body > .line")) < 5
    assert texts(page, "summary") == ["2,998 lines of noise (date)"]
    assert "201 lines of noise" in page.css_first(".warning").text()


def test_a_changed_row_has_its_header():
    rows = "".join(f"<tr><td>River {n}<td>1<td>2" for n in range(9))
    table = f"<table><tr><th>River<th>Samples<th>Failed{rows}<tr><td>Alder<td>120<td>{{}}".format
    assert texts(diff(table(7), table(9)), ".live .new .cell") == [
        "RiverAlder",
        "Samples120",
        "Failed9",
    ]


def test_one_number_in_unrelated_sentences_is_no_group(tmp_path):
    sentences = ["The fee is {} euros.", "Wait {} days.", "We have {} boats.", "Drive at {} km/h."]
    versions = ([sentence.format(n) for sentence in sentences] for n in (10, 50))
    assert [row["group"] for row in scan(tmp_path, *exports(tmp_path, *site(*versions)))] == [
        ""
    ] * 4


def test_a_site_wide_edit_is_one_row_that_quotes_only_what_all_share(tmp_path):
    versions = ([f"Region {n} plans for {word}." for n in range(9)] for word in ("floods", "rain"))
    scan(tmp_path, *exports(tmp_path, *site(*versions)))
    index = opened(tmp_path, "index.html")
    assert texts(index, ".list .name") == ["9 pages of agency.example"]
    assert texts(index, ".list .what") == ["“floods” became “rain”"]


def test_a_pages_own_demoted_edit_is_in_no_group(tmp_path):
    old, new = ([f"Last updated May {day}, 2020"] * 6 for day in (1, 2))
    old[0], new[0] = f"{old[0]}<p>Wells, and rivers", f"{new[0]}<p>Wells and rivers"
    rows = scan(tmp_path, *exports(tmp_path, *site(old, new)))
    assert [row["title"] for row in rows if not row["group"]] == ["p0"]


def test_pages_and_changes_are_counted_apart(tmp_path):
    versions = ([f"Last updated May {day}, 2020"] * 4 for day in (1, 2, 3))
    scan(tmp_path, *exports(tmp_path, *site(*versions)))
    index = opened(tmp_path, "index.html")
    assert texts(index, ".list .name") == ["4 pages of agency.example"]
    assert "8 changes on 4 pages" in index.body.text()


@pytest.mark.parametrize(
    ("crawls", "words", "message"),
    [
        (2, ["--domain", "other.example"], "Nothing was compared: no capture was found"),
        (1, [], "Nothing was compared: no page was captured twice"),
        (2, [], "The versions that were compared are the same"),
    ],
)
def test_nothing_compared_is_not_nothing_changed(tmp_path, crawls, words, message):
    scan(tmp_path, *exports(tmp_path, *site(["Ten"]) * crawls), *words)
    assert message in opened(tmp_path, "index.html").body.text()


def test_next_and_previous_pass_every_change_and_lead_back_to_its_row(tmp_path, monkeypatch):
    monkeypatch.setattr("cdxtally.apps.changes.scanning.listing._PAGE_LENGTH", 2)
    rows = scan(tmp_path, *exports(tmp_path, *site(range(5), range(10, 15))))
    paths = [None, *(row["diff"] for row in rows), None]
    for previous, path, following in zip(paths, paths[1:], paths[2:], strict=False):
        page = opened(tmp_path, path)
        links = {a.attributes["rel"]: a.attributes["href"][3:] for a in page.css("nav a[rel]")}
        assert (links.get("prev"), links.get("next")) == (previous, following)
        back = page.css_first(".up").attributes["href"][3:]
        row = opened(tmp_path, back).css_first("#" + back.partition("#")[2])
        assert row.css_first(".name").attributes["href"].endswith(path)


def test_pages_that_came_went_and_moved_are_listed(tmp_path):
    gone = article("birch", "See <a href='/files/b.pdf'>the plan</a>.")
    old, new = {"/b": gone, "/c": article("cedar")}, {"/d": article("dune"), "/e": article("cedar")}
    rows = scan(tmp_path, *exports(tmp_path, old, new))
    assert texts(opened(tmp_path, "index.html"), ".counts a")[2:] == [
        "1 added",
        "1 removed",
        "1 renamed",
    ]
    for event, title in {"added": "dune", "removed": "birch", "renamed": "cedar"}.items():
        assert texts(opened(tmp_path, f"lists/{event}-1.html"), ".name") == [title]
    assert "agency.example/files/b.pdf" in opened(tmp_path, rows[0]["diff"]).body.text()


def test_titles_can_be_seen_and_keep_their_direction_to_themselves(tmp_path):
    def pages(word):
        body = "<title>{}</title><p>{}</p>".format
        return {"/a.html": body("\u200b\u3164", len(word)), "/b": body("\u202eמים", word)}

    scan(tmp_path, *exports(tmp_path, pages("שלום"), pages("מלחמה")))
    index = opened(tmp_path, "index.html")
    assert sorted(texts(index, ".name bdi")) == ["a.html", "מים"]
    assert {"שלום", "מלחמה"} < set(texts(index, ".what bdi"))


def test_a_missing_page_is_a_page_and_the_api_keeps_its_json(tmp_path):
    client = create_app(str(tmp_path), allow_private=False).test_client()
    for path in ("/diffs/gone.html", "/nothing"):
        reply = client.get(path)
        assert (reply.status_code, reply.mimetype) == (
            404,
            "text/html",
        ) and 'href="/"' in reply.text
    assert client.get("/v1/api/nothing").json["status"] == "error"


@pytest.mark.parametrize(
    ("old", "new", "summary"),
    [
        ("<p>Well {n} is dry.", "<p>Well {n} is unusually dry.", "added “unusually”"),
        ("<ol><li>Shut<li>Drain {n}<li>Go", "<ol><li>Drain {n}<li>Go<li>Shut", "“Shut” moved"),
    ],
)
def test_a_group_says_what_its_pages_share(tmp_path, old, new, summary):
    sites = (
        {f"/{n}": article(f"p{n}", extra=piece.format(n=n)) for n in range(3)}
        for piece in (old, new)
    )
    assert len({row["group"] for row in scan(tmp_path, *exports(tmp_path, *sites))} - {""}) == 1
    assert summary in LexborHTMLParser((tmp_path / "out/index.html").read_text()).text()


def test_a_loss_outside_the_content_says_where_it_was():
    old = "<nav><a href=/>Home</a><p><a href=/water/rivers>Us</a></nav><main><p>Wells</main>"
    comparison = compared(old, old.replace("<p><a href=/water/rivers>Us</a>", ""))
    verdict = judge(comparison.changes)
    assert verdict.reasons == ["removed link “Us”, the menus' link to this page (navigation)"]
    html = render_diff(comparison, verdict._replace(reasons=[]), ("old", "new"))
    assert "navigation" in LexborHTMLParser(html).body.text()
