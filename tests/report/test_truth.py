"""The report says only what its inputs show, and says what limits it."""

import pytest

from tests.compare.making import line
from tests.report.making import Page, summary, write
from tests.support import run


def test_unknown_sizes_are_not_zero(tmp_path):
    write(tmp_path, a="a.test 2013 50 0, a.test 2014 2 2000, b.test 2014 6 0, c.test 2015 1 500")
    page = Page(tmp_path, "a")
    assert page.downloads["bytes-per-year"] == [
        ["year", "bytes", "size_unknown"],
        *(["2013", "", "50"], ["2014", "2000", "6"], ["2015", "500", "0"]),
    ]
    text = page.text("bytes-per-year")
    assert "2013 unknown 50 2014 at least 2 kB 6 2015 500 B" in text
    assert "cannot tell which year is the largest" in text
    assert "no size for at least 56 captures (95%), in 2013-2014" in text
    assert "of known size takes 833 B" in page.text("mean-sizes")
    assert [row[1] for row in page.downloads["mean-size-per-year"][1:]] == ["", "1000.0", "500.0"]
    assert "a.test 52 at least 2 kB b.test 6 unknown" in page.text("top-domains")
    for form in (page.text(), run("cdx-report", "a", cwd=tmp_path).out):
        assert " 0 B" not in form
        assert "gave no size" in form


@pytest.mark.parametrize(
    "unsized",
    ["a.test 202002 9 0", "a.test 202001 9 0 image/png", "sub.a.test 202001 9 0"],
    ids=["a month", "a type", "a subdomain"],
)
def test_unknown_sizes_show_before_rows_are_added_up(tmp_path, unsized):
    write(tmp_path, parts=f"a.test 202001 1 700, {unsized}")
    run("combine-summary", "parts", "-o", "a", cwd=tmp_path)
    assert "takes 700 B" in Page(tmp_path, "a", "--aggregatehosts", "lvl2").text("mean-sizes")


def test_a_description_names_the_archive_and_tells_what_rows_cannot(tmp_path):
    revisit = line(1).replace("text/html", "warc/revisit")
    index = [line(1), line(2).replace(" 9\n", " -\n"), line(3, status=404), revisit * 7]
    options = ["--include", "revisit", "--describe", "Nationalbibliothéik"]
    run("cdx-summarize", *options, "-o", "a.summary", stdin="".join(index), cwd=tmp_path)
    page = Page(tmp_path, *sorted(path.name for path in tmp_path.iterdir()))
    assert "What Nationalbibliothéik holds" in page.text()
    assert "Two labels Successful captures and revisits 2020 10 9 1 0 1" in page.text("summaries")
    assert "Revisits and other: 78% of captures" in page.text("media-mix")
    assert "counts revisits, which an index gives no type" in page.text("media-per-year")
    assert "no size for 1 capture" in page.text("bytes-per-year")
    assert "may be too low" in page.text("mean-sizes")

    (tmp_path / "a.summary.about.json").unlink()
    assert "If the summary includes revisits" in Page(tmp_path, "a.summary").text("media-mix")


@pytest.mark.parametrize(
    "ending", ["www.iana.test", "https://www.iana.test/a,b?c", "IANA.test.", "data.iana.test"]
)
def test_an_ending_as_people_type_it(ending):
    text = run("cdx-report", "--tld", ending, stdin=summary("iana.test 2020 3, b.test 2020 1")).out
    assert "Captures under .iana.test in 2020" in text
    assert "3 captures" in text
    assert ("cannot tell data.iana.test from the rest" in text) == ending.startswith("data")


def test_a_subdomain_is_cut_out_only_where_every_summary_can(tmp_path):
    write(
        tmp_path, full="a.test 2020 1, x.a.test 2020 2", two="a.test 2020 8", none="b.test 2020 1"
    )

    def captures(*names):
        page = Page(tmp_path, "--tld", "x.a.test", *names)
        return [row[3] for row in page.downloads["archives"][1:]], "cannot tell x.a" in page.text()

    assert captures("full", "two") == (["3", "8"], True)
    assert captures("full", "none") == (["2", "0"], False)


def test_registrable_domains_stay_apart(tmp_path):
    write(
        tmp_path,
        ours="a.co.uk 2020 1, c.lu 2020 1",
        other="a.co.uk 2020 1, b.co.uk 2020 1",
        full="x.a.co.uk 2020 1, y.b.co.uk 2020 1",
        two="co.uk 2020 1",
    )
    for name in ("other", "full"):
        page = Page(tmp_path, "ours", name)
        assert [row[0] for row in page.downloads["top-gaps"][1:]] == ["b.co.uk"]
        assert "share an ending" not in page.text()
    page = Page(tmp_path, "ours", "two")
    for form in (page.text(), page.err):
        assert "different host rules" in form
        assert "every row is cut to two labels" in form
        assert "such as co.uk" in form
    page = Page(tmp_path, "full", "two", "--aggregatehosts", "none")
    assert "one site may count as several" in page.text()
    assert str(tmp_path) not in Page(None, tmp_path / "full", tmp_path / "two").html


def test_a_short_list_says_that_it_is_one(tmp_path):
    write(tmp_path, a="a.test 2020 1", b=",".join(f"d{n}.test 2020 {n + 1}" for n in range(20)))
    page = Page(tmp_path, "a", "b")
    assert "lacks 20 domains that others hold. The first 15 of them" in page.text("top-gaps")
    assert len(page.downloads["top-gaps"]) == 1 + 20
    assert "These 15 of 20 domains" in Page(tmp_path, "b").text("top-domains")
    assert "(and 12 more domains)" in run("cdx-report", "a", "b", cwd=tmp_path).out


def test_a_tie_is_no_win(tmp_path):
    for name in "abc":
        write(tmp_path, **{name: f"{name}.test 2019 1, all.example 2020 1 10 image/png"})
    page = Page(tmp_path, "a", "b", "c")
    for panel, sentence in {
        "upset": "4 groups tie for the largest, with 1 domain each",
        "pairs": "3 pairs tie",
        "archives": "a, b and c tie for the widest coverage, with 2 domains each",
        "captures-by-archive": "The most in 2020: a, b and c, with 1 capture each",
        "captures-per-year": "The busiest years were 2019 and 2020",
        "bytes-per-year": "2019 and 2020 take the most space, 10 B each",
        "media-mix": "Web pages and Images: 50% of captures each",
        "top-tlds": "under each of .example and .test",
    }.items():
        assert sentence in page.text(panel)


def test_an_archive_that_stopped_is_not_praised(tmp_path):
    write(tmp_path, a="a.test 2019 1, a.test 2020 1", b="a.test 2019 1, a.test 2024 1")
    text = Page(tmp_path, "a", "b").text("overlap-per-year")
    assert "a had 100% in 2019 and 0% in 2024" in text
    assert "the captures end sooner in a (2020)" in text
    # Nor is the other, for the years in which it has no rival.
    assert "b had 100% in 2019 and 0% in 2020" in Page(tmp_path, "b", "a").text("overlap-per-year")


def test_no_other_sketch_takes_the_place_of_ours(tmp_path):
    for name in "abc":
        write(tmp_path, **{f"{name}.summary": "a.lu 2020 1"})
        run("cdx-sketch", "-o", f"{name}.sketch", stdin=line(name) + line(0), cwd=tmp_path)
    summaries = ["a.summary", "b.summary", "c.summary"]
    page = Page(tmp_path, *summaries, "b.sketch", "c.sketch")
    assert "a has no sketch" in page.text("urls")
    assert "a has no sketch" in page.err
    assert "Only b" not in page.text()
    assert "url-overlap-per-year" not in page.downloads
    assert "leave out b" in Page(tmp_path, *summaries, "a.sketch", "c.sketch").text("urls")


def test_a_warning_about_sketches_is_on_the_page(tmp_path):
    for name, options in (("a", []), ("b", ["--include", "revisit"])):
        write(tmp_path, **{f"{name}.summary": "a.lu 2020 1"})
        run("cdx-sketch", *options, "-o", f"{name}.sketch", stdin=line(0), cwd=tmp_path)
    assert "different --include" in Page(None, *sorted(tmp_path.iterdir())).text("urls")


def test_a_text_file_gets_the_text(tmp_path):
    write(tmp_path, a="a.test 2020 1")
    run("cdx-report", "a", "-o", "r.txt", cwd=tmp_path)
    assert (tmp_path / "r.txt").read_text() == run("cdx-report", "a", cwd=tmp_path).out
