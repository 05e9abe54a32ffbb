"""Folders of pages as input, the text of PDFs, and what a page's history teaches."""

import io
import textwrap
import zipfile

import pytest

from tests.changes.archives import (
    article,
    as_bytes,
    crawl,
    events,
    pdf,
    scan,
    write,
    write_folder,
)
from tests.changes.pages import verdict

OLD = {"index.html": article("home"), "a/año 1.html": article("a", "Ten wells."), "b": article("b")}
NEW = {"index.html": article("home"), "a/año 1.html": article("a", "Two wells."), "c": article("c")}


def folder(path, pages, prefix=""):
    return write_folder(path, {prefix + name: as_bytes(body) for name, body in pages.items()})


def expected(base):
    return {f"{base}/a/a%C3%B1o%201.html": "changed", f"{base}/b": "removed", f"{base}/c": "added"}


def test_two_checkouts_in_the_order_given(tmp_path):
    with zipfile.ZipFile(download := io.BytesIO(), "w") as package:
        package.writestr("wells.csv", "1")
    extras = [{".git/HEAD": name, "data.zip": download.getvalue()} for name in "ab"]
    new, old = folder(tmp_path / "a", NEW | extras[0]), folder(tmp_path / "z", OLD | extras[1])
    (new / "secret.html").symlink_to(write(tmp_path / "outside.html", b"<p>hush"))
    rows = scan(tmp_path, old, new)
    assert events(rows) == expected("")
    assert {(row["old_date"], row["new_date"]) for row in rows} == {("", "")}
    assert f"Before: <bdi>{old}" in (tmp_path / "out" / rows[0]["diff"]).read_text()
    base = "https://x.example/docs"
    assert events(scan(tmp_path, old, new, "--url", base + "/")) == expected(base)


@pytest.mark.parametrize("inner", ["", "x.example"])
def test_mirrors_that_wget_made(tmp_path, inner):
    old = folder(tmp_path / "2024-05-01", OLD, "x.example/")
    new = folder(tmp_path / "2024-06-01", NEW, "x.example/")
    rows = scan(tmp_path, new / inner, old / inner)
    assert events(rows) == expected("http://x.example")
    assert rows[0]["new_date"] == "2024-06-01T00:00:00"


def test_a_folder_meets_an_archive_only_with_a_date(tmp_path, capsys):
    warc = write(tmp_path / "a.warc.gz", crawl("2020-01-01", {"/b": article("b", "Ten wells.")}))
    pages = {"www.agency.example/b": article("b", "Two wells.")}
    assert events(scan(tmp_path, warc, folder(tmp_path / "20200201", pages))) == {"/b": "changed"}
    scan(tmp_path, warc, folder(tmp_path / "new", pages), status=1)
    assert "need a date" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "names", "significant"),
    [
        ("{} May 2024", ("2024-03-01", "2024-04-01"), "true"),
        ("<b>{} mai 2024</b> Hôtel de ville", ("2024-03-01", "2024-04-01"), "true"),
        ("{} May 2024", ("2024-05-04", "2024-05-18"), "false"),
        ("{} May 2024", ("2024-05-04", "2024-05-16"), "false"),  # another time zone
        ("{} May 2024", ("old", "new"), "false"),
        ("Next review due: {} May 2024", ("2024-03-01", "2024-04-01"), "false"),
        ("{} May 2024 10:47", ("2024-03-01", "2024-04-01"), "false"),  # a wrong clock
    ],
)
def test_a_bare_date_that_lay_ahead_of_the_capture_is_no_stamp(tmp_path, line, names, significant):
    sites = (
        folder(tmp_path / name, {"a.html": article("concert", line.format(day))})
        for name, day in zip(names, (3, 17), strict=True)
    )
    assert [row["significant"] for row in scan(tmp_path, *sites)] == [significant]


def test_a_site_that_offers_warcs(tmp_path):
    sites = [folder(tmp_path / n, pages | {"a.warc": "x"}) for n, pages in (("1", OLD), ("2", NEW))]
    assert events(scan(tmp_path, *sites, "--input-format", "pages")) == expected("")


def report(limit=15, width=90, per_sheet=9, **options):
    sentences = [f"Wells in district {n} are tested by the state each spring." for n in range(40)]
    sentences[20] = f"The limit for lead in drinking water is {limit} parts in a billion."
    lines = textwrap.wrap(" ".join(sentences), width)
    starts = enumerate(range(0, len(lines), per_sheet), 1)
    sheets = (["Water Report", *lines[at : at + per_sheet], f"Page {n}"] for n, at in starts)
    return pdf(*sheets, **options)


def test_the_text_of_a_pdf_is_compared(tmp_path):
    old, new = ({"r.pdf": body} for body in (report(), report(50, width=70)))
    (row,) = scan(tmp_path, folder(tmp_path / "1", old), folder(tmp_path / "2", new))
    assert (row["reasons"], row["significant"]) == (
        "“water is 15 parts in” became “water is 50 parts in”",
        "true",
    )


@pytest.mark.parametrize("options", [{"producer": "two"}, {"width": 60, "per_sheet": 7}])
def test_a_pdf_that_was_only_made_again_is_noise(options):
    assert verdict(report(), report(**options)).filters == ["invisible"]


def test_a_pdf_with_no_text_is_compared_by_hash():
    assert verdict(pdf([]), pdf([], producer="two")).reasons == ["the file's hash changed"]


def test_a_pdf_over_the_limit_is_compared_by_hash(monkeypatch):
    monkeypatch.setattr("cdxtally.apps.changes.pages.pdf.PDF_LIMIT", 100)
    assert verdict(pdf(["Ten wells."]), pdf(["Two wells."])).reasons == ["the file's hash changed"]


@pytest.mark.parametrize(("side", "significant"), [(100, True), (10, False)])
def test_a_pdfs_pictures_are_compared_but_not_its_icons(side, significant):
    old, new = (pdf(["Ten wells."], picture=(side, shade)) for shade in "az")
    assert verdict(old, new).significant is significant


def history(tmp_path, boxes, texts=None):
    """Whether each step is significant, in order."""
    texts = texts or ["Ten wells."] * len(boxes)
    crawls = [
        crawl(f"2020-{month:02}-01", {"/": article("a", text, f"<hr><h2>Also</h2>{box}")})
        for month, (box, text) in enumerate(zip(boxes, texts, strict=True), 1)
    ]
    rows = scan(tmp_path, write(tmp_path / "a.warc.gz", *crawls))
    return [row["significant"] == "true" for row in sorted(rows, key=lambda row: row["new_date"])]


SAYINGS = ["<p>Still waters run deep.</p>", "<p>Make hay in June.</p>", "<p>Look, then leap!</p>"]


@pytest.mark.parametrize(
    ("boxes", "significant"),
    [
        (SAYINGS, [False, False]),
        (SAYINGS[:2], [True]),
        ([f"<p>Today we suggest <a href=/{c}>this</a>.</p>" for c in "abc"], [False, False]),
        ([word * 400 for word in ("Ebb ", "Flood ", "Slack ")], [True] * 2),
        ([*SAYINGS, SAYINGS[2]], [True, True]),
        ([f"<p>Queue: {n}</p>" for n in (4, 9, 2)], [False, False]),
        ([f"<p>The queue has {n} people.</p>" for n in (4, 9, 2, 7)], [False] * 3),
        ([f"<p>The limit is {n} parts.</p>" for n in (4, 9, 2)], [True, True]),
        ([f"<p>You {word} pay.</p>" for word in ("must", "may", "should", "cannot")], [True] * 3),
        (["".join(SAYINGS[:n]) for n in range(4)], [True] * 3),
        (
            ["".join(f"<li><a href=/{c}>{c * 9}</a>" for c in s) for s in ("cba", "dcb", "edc")],
            [False, False],
        ),
    ],
)
def test_a_place_that_always_changes_is_learnt(tmp_path, boxes, significant):
    assert history(tmp_path, boxes) == significant


def test_a_real_edit_beside_such_a_place_stays(tmp_path):
    texts = ["Ten wells.", "Ten wells.", "Two wells."]
    assert history(tmp_path, SAYINGS, texts) == [False, True]
