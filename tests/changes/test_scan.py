"""Pairing, ranking, grouping and the results folder."""

import os
import signal
import subprocess

import pytest

from tests.changes.archives import (
    SITE,
    article,
    crawl,
    events,
    export_files,
    exports,
    read_rows,
    response,
    scan,
    write,
    write_zip,
)
from tests.servers import wait_until
from tests.support import environment, real_files, run

HOME = {"/": article("home")}


def test_pages_that_changed_came_went_and_moved(tmp_path):
    old = {"/a": article("a", "Ten wells."), "/b": article("birch"), "/c": article("cedar")}
    new = {"/a": article("a", "Two wells."), "/d": article("dune"), "/e": article("cedar", "More.")}
    rows = scan(tmp_path, *exports(tmp_path, HOME | old, HOME | new))
    assert events(rows) == {"/a": "changed", "/b": "removed", "/d": "added", "/e": "renamed"}
    assert [row["priority"] for row in rows] == sorted(
        (row["priority"] for row in rows), reverse=True
    )
    changed = next(row for row in rows if row["event"] == "changed")
    assert (changed["title"], changed["reasons"]) == ("a", "“Ten wells.” became “Two wells.”")
    assert (changed["old_date"], changed["new_date"]) == (
        "2017-01-02T18:22:00",
        "2017-01-09T18:22:00",
    )
    assert "<del>Ten </del>" in (tmp_path / "out" / changed["diff"]).read_text()
    assert f"renamed from {SITE}/c" in next(r["reasons"] for r in rows if r["event"] == "renamed")


def test_a_shared_template_is_no_rename(tmp_path):
    notice = "This text stands on every page of the site, whatever the page is about, " * 2
    notice += " ".join(f"clause {letter} applies" for letter in "abcdefghijklmnopqrstuvwxyz")
    stays = {"/": article("home", notice)}
    old, new = {"/b": article("birch", notice)}, {"/d": article("dune", notice)}
    rows = scan(tmp_path, *exports(tmp_path, stays | old, stays | new))
    assert events(rows) == {"/b": "removed", "/d": "added"}


def test_a_real_page_that_was_renamed_and_rewritten(tmp_path):
    old, new = (
        (real_files() / f"changes/truepos-major-changes-{s}.html").read_bytes() for s in "ab"
    )
    rows = scan(tmp_path, *exports(tmp_path, HOME | {"/old": old}, HOME | {"/new": new}))
    assert events(rows) == {"/new": "renamed"}
    assert float(rows[0]["priority"]) > 0.9


def test_errors_and_redirects(tmp_path):
    names = ("gone", "down", "home", "moved", "healed", "secure")
    pages = {f"/{name}": article(name) for name in names if name != "healed"}
    old = crawl("2020-01-01", pages) + response("/healed", "2020-01-01", "No", "404 Not Found")
    day = "2020-02-01"
    new = [
        response("/gone", day, "Gone", "404 Not Found"),
        response("/down", day, "Later", "503 Unavailable"),
        response("/home", day, "", "302 Found", Location="/"),
        response("/moved", day, "", "301 Moved", Location="/there"),
        response("/there", day, article("moved")),
        response("/healed", day, article("healed")),
        response("/secure", day, "", "301 Moved", Location="https://agency.example/secure/"),
        response("https://agency.example/secure/", day, article("secure")),
    ]
    rows = scan(tmp_path, write(tmp_path / "all.warc.gz", old, *new))
    assert list(events(rows).items()) == [
        ("/gone", "error"),
        ("/home", "redirect"),
        ("/down", "error"),
        ("/healed", "recovered"),
        ("/there", "renamed"),
    ]
    assert rows[0]["title"] == "gone"


def test_each_step_of_a_history_is_a_row_whatever_the_order_given(tmp_path):
    zips = exports(tmp_path, *({"/": article("a", f"{n} wells")} for n in (1, 2, 2, 3)))
    rows = scan(tmp_path, *reversed(zips), zips[0])
    steps = sorted((row["old_date"][8:10], row["new_date"][8:10]) for row in rows)
    assert steps == [("02", "09"), ("16", "23")]
    assert len(scan(tmp_path, *zips, "--from", "2017-01-09")) == 1
    assert len(scan(tmp_path, *zips, "--to", "2017-01-09")) == 1
    assert len(os.listdir(tmp_path / "out/diffs")) == 1


@pytest.mark.parametrize(
    ("domain", "count"),
    [("agency.example", 2), ("AIR.agency.example", 1), ("gency.example", 0), (f"{SITE}/a", 1)],
)
def test_domain_takes_subdomains_and_paths(tmp_path, domain, count):
    places = (f"{SITE}/a/b", "http://air.agency.example/ab", "http://other.example/a")
    crawls = [crawl(f"202{n}-01-01", dict.fromkeys(places, article("a", n))) for n in (1, 2)]
    assert len(scan(tmp_path, write(tmp_path / "a.warc.gz", *crawls), "--domain", domain)) == count


def test_a_crawl_in_several_files_is_one_crawl(tmp_path):
    first, second = ({f"/{name}": article(name) for name in part} for part in ("abc", "def"))
    files = [
        write(tmp_path / "1.warc.gz", crawl("2020-01-01T08:00:00Z", first)),
        write(tmp_path / "2.warc.gz", crawl("2020-01-02T09:00:00Z", second)),
        write(tmp_path / "3.warc.gz", crawl("2020-02-01T08:00:00Z", second)),
        write(tmp_path / "4.warc.gz", crawl("2020-02-01T08:30:00Z", {"/a": first["/a"]})),
    ]
    assert events(scan(tmp_path, *files)) == {"/b": "removed", "/c": "removed"}


def test_a_much_smaller_crawl_demotes_what_it_lacks(tmp_path):
    pages = {f"/{n}": article(f"p{n}") for n in range(20)}
    warc = write(
        tmp_path / "a.warc.gz", crawl("2020-01-01", HOME | pages), crawl("2020-02-01", HOME)
    )
    rows = scan(tmp_path, warc)
    assert [(row["event"], row["filters"]) for row in rows] == [("removed", "partial-crawl")] * 20


def test_other_files_are_compared_by_hash(tmp_path):
    old = {"/r.pdf": b"%PDF-1 a", "/s.css": b"a{}", "/same.pdf": b"%PDF-1 b", "/x.pdf": b"%PDF-1 c"}
    new = {"/r.pdf": b"%PDF-1 z", "/s.css": b"b{}", "/same.pdf": b"%PDF-1 b", "/y.pdf": b"%PDF-1 c"}
    rows = scan(tmp_path, *exports(tmp_path, old, new))
    found = [(row["title"], row["event"], row["filters"]) for row in rows]
    assert found == [
        ("y.pdf", "renamed", ""),
        ("r.pdf", "changed", ""),
        ("s.css", "changed", "asset"),
    ]


def site(week, box, count=60):
    """Each page has a date and a box, and after a week the first three have a real edit."""
    return {
        f"/{n}": article(
            f"p{n}",
            f"Page {n} lists {'no' if week and n < 3 else 'many'} wells.",
            f"<p>Updated: May {1 + week + n % 9}, 2017</p>{box(week, n)}",
        )
        for n in range(count)
    }


@pytest.mark.parametrize(
    ("box", "filter_name"),
    [
        (lambda week, n: f"<aside>{['Otters', 'Herons'][week]} are back</aside>", "side-box"),
        (lambda week, n: f"<div>{['Otters', 'Herons'][week]} are back</div>", "repeated"),
        (lambda week, n: f"<h3>Tales</h3><a href='/{week}-{n}'>Tale {week} {n}</a>", "repeated"),
    ],
)
def test_a_box_on_every_page_becomes_one_group_below_the_real_edits(tmp_path, box, filter_name):
    rows = scan(tmp_path, *exports(tmp_path, site(0, box), site(1, box)))
    assert list(events(rows[:3])) == ["/0", "/1", "/2"]
    assert [row["significant"] for row in rows] == ["true"] * 3 + ["false"] * 57
    (group,) = {row["group"] for row in rows[3:]}
    assert group and group != rows[0]["group"]
    assert all(f"demoted by {filter_name}" in row["reasons"] for row in rows[3:])
    assert (tmp_path / f"out/lists/group-{group}-1.html").read_text().count('class="name"') == 57


def test_one_word_scrubbed_from_many_texts_is_a_group_that_stays_significant(tmp_path):
    old, new = (
        {f"/{n}": article(f"p{n}", f"Region {n} plans for {word}.") for n in range(12)}
        for word in ("climate change", "weather")
    )
    rows = scan(tmp_path, *exports(tmp_path, old, new))
    assert {(row["significant"], bool(row["group"])) for row in rows} == {("true", True)}
    assert len({row["group"] for row in rows}) == 1


def test_long_lists_get_more_pages(tmp_path, monkeypatch):
    monkeypatch.setattr("cdxtally.apps.changes.scanning.listing._PAGE_LENGTH", 2)
    old, new = ({f"/{n}": article("a", n + step) for n in range(5)} for step in (0, 10))
    rows = scan(tmp_path, *exports(tmp_path, old, new))
    pages = [tmp_path / "out/index.html", *sorted(tmp_path.glob("out/lists/*"))]
    assert [page.name for page in pages] == [
        "index.html",
        "significant-2.html",
        "significant-3.html",
    ]
    assert all(row["diff"] in "".join(page.read_text() for page in pages) for row in rows)


def test_workers_give_the_same_bytes_and_leave_nothing_behind(tmp_path):
    zips = exports(tmp_path, *(site(week, lambda week, n: "", 20) for week in (0, 1)))
    scan(tmp_path, *zips)
    (temporary := tmp_path / "tmp").mkdir()
    run("cdx-changes", "scan", *zips, "-j", 3, "--out-dir", tmp_path / "3", "--tmp-dir", temporary)
    for name in ("changes.csv", "index.html"):
        assert (tmp_path / "3" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()
    assert sorted(os.listdir(tmp_path / "3")) == ["changes.csv", "diffs", "index.html", "lists"]
    assert not os.listdir(temporary)


def test_a_failed_scan_keeps_the_earlier_results_and_a_new_one_the_users_files(tmp_path, capsys):
    zips = exports(tmp_path, {"/": article("a", 1)}, {"/": article("a", 2)})
    rows = scan(tmp_path, *zips)
    notes = write(tmp_path / "out/diffs/notes.html", b"mine")
    cut = write(
        tmp_path / "cut.zip", write_zip(tmp_path / "z", export_files(30, HOME)).read_bytes()[:99]
    )
    scan(tmp_path, *zips, cut, status=1)
    assert "cut.zip: the zip is damaged or cut off" in capsys.readouterr().err
    assert read_rows(tmp_path / "out") == rows
    assert scan(tmp_path, *zips, cut, tmp_path / "absent", "--keep-going", status=3) == rows
    assert "cut.zip" in (tmp_path / "out/index.html").read_text()
    assert notes.exists()


def test_sigterm_leaves_no_temporary_file(tmp_path):
    command = ["cdx-changes", "scan", "-", "--out-dir", tmp_path, "--tmp-dir", tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), **pipes) as child:
        wait_until(lambda: any(tmp_path.glob("*/*.sqlite")))
        child.send_signal(signal.SIGTERM)
        assert (child.wait(), child.stderr.read()) == (128 + signal.SIGTERM, b"")
    assert not os.listdir(tmp_path)


def test_spellings_in_one_crawl_are_not_versions_of_each_other(tmp_path):
    def site(text):
        home = article("otter", text)
        return {"/": home, "/index.html": home, "/index.php": article("heron")}

    weeks = exports(tmp_path, site("Ten wells."), site("Ten wells."), site("Two wells."))
    [row] = scan(tmp_path, *weeks)
    assert (row["title"], row["old_date"][:10]) == ("otter", "2017-01-09")


def test_endless_spellings_of_an_address_do_not_fill_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("cdxtally.apps.changes.scanning.pairing._MOST_SPELLINGS", 2)
    old = {f"/a?utm_source={n}": article("a", f"{n} wells.") for n in range(3)}
    new = {"/a?utm_source=0": article("a", "9 wells.")}
    path = write(tmp_path / "a.warc.gz", crawl("2020-01-01", old), crawl("2020-02-01", new))
    # The first spelling was forgotten, so the last one stands for it.
    assert [row["reasons"] for row in scan(tmp_path, path)] == ["“2 wells.” became “9 wells.”"]
