"""Limits that few reports have to state."""

import time

import pytest

from tests.compare import making
from tests.compare.making import line
from tests.report.making import Page, write
from tests.stats.crawls import as_index, pages


@pytest.fixture
def archives(command, tmp_path):
    """Makes a summary and a sketch of each index, and returns their names."""

    def make(flags="", **indexes):
        making.write(tmp_path, **indexes)
        for name in indexes:
            command(f"summarize {name} -o {name}.summary")
            command(f"sketch {flags} {name} -o {name}.sketch")
        return [f"{name}.{kind}" for kind in ("summary", "sketch") for name in indexes]

    return make


def test_the_text_has_the_urls(command, archives):
    text = " ".join(command("report", *archives(a=line(1) + line(2), b=line(2))).out.split())
    assert "1 exact a alone 1 exact both" in text


def test_urls_keep_a_scope_that_the_summaries_cannot(command, archives):
    names = archives("--tld x.a.lu", a=line(1, host="x.a.lu"), b=line(1, host="x.a.lu"))
    assert "URL figures are for .x.a.lu alone" in command("report --tld x.a.lu", *names).err


@pytest.mark.parametrize(
    ("ours", "theirs", "said"),
    [
        (line(1) + line(1, 2021), line(1) + line(1, 2021, digest="-"), "No digests of 2021 can"),
        (line(1, 2019), line(1), "No other archive has URLs from the years of a"),
        (line(1, status=404), line(1), "a has none."),
    ],
    ids=range(3),
)
def test_years_that_cannot_be_compared(tmp_path, archives, ours, theirs, said):
    assert said in Page(tmp_path, *archives(a=ours, b=theirs)).text("urls")


def test_one_described_summary_among_others(command, tmp_path):
    making.write(tmp_path, index=line(1, time.gmtime().tm_year).replace("text/html", "a/b"))
    command("summarize index -o a --describe A")
    write(tmp_path, b="b.lu 2020 1")
    page = Page(tmp_path, "a", "b")
    assert "came with 1 of the 2 summaries" in page.text("summaries")
    assert "100% of captures have a rarer type, or none in the index" in page.text("media-mix")
    assert "includes revisits" not in page.text("media-mix")
    assert "was not over when this report was made" in page.text("captures-per-year")


def test_a_domain_that_may_be_in_a_shared_row_is_no_top_gap(tmp_path):
    write(tmp_path, a="co.uk 2020 1", b="bbc.co.uk 2020 1, c.lu 2020 1")
    page = Page(tmp_path, "a", "b", "--aggregatehosts", "none")
    assert "Counted as missing but not listed: 1 domain" in page.text("top-gaps")
    assert [row[0] for row in page.downloads["top-gaps"][1:]] == ["c.lu"]


def test_an_impossible_counter_is_refused(command, tmp_path):
    write(tmp_path, a=f"a.lu 2020 {10**31}")
    assert "a: a counter is too large to be true" in command("report a", status=1).err


def test_a_search_with_nothing_under_its_ending(command, tmp_path):
    write(tmp_path, a="x.a.lu 2020 1")
    command("report a --tld y.a.lu --out-dir site")
    assert "No captures under .y.a.lu" in (tmp_path / "site/search.html").read_text()


@pytest.mark.parametrize("verb", ["stats", "qa"])
def test_a_page_of_figures_repeats_what_it_lacks(command, tmp_path, verb):
    (tmp_path / "crawl").mkdir()
    index = line(1) + line(1, host="b.be") + "junk\n"
    making.write(tmp_path / "crawl", **{"a.cdx": index, "b.cdx": "<html>"})
    page = command(f"{verb} crawl --keep-going --tld lu --format html", status=3).out
    for said in ("out 1 input that failed", "Filters left out 1 record", "1 line could not"):
        assert said in page


def test_a_page_of_very_many_rows(command, tmp_path):
    making.write(
        tmp_path, a=[line(1, host=f"h{n}.lu").replace(" 9\n", " -\n") for n in range(5001)]
    )
    page = command("stats a --by host --format html").out
    assert "The first row has the totals" in page
    assert "5,000 rows with most records" in page
    assert "unknown" in page


def test_no_growth_is_given_from_unknown_sizes(command, tmp_path):
    making.write(tmp_path, a=[line(1), line(1, 2021), line(2, 2021).replace(" 9\n", " -\n")])
    assert "+" not in command("stats a --columns bytes").out
    making.write(tmp_path, a=[line(1), line(1, 2021), line(2, 2021)])
    assert "+100.0%" in command("stats a --columns bytes").out


def test_a_traps_pattern_has_a_line_of_its_own(command, tmp_path):
    making.write(tmp_path, a=as_index(pages("a.example", 1200, "/list?offset={}")))
    assert "/list" in command("qa a").out.partition("Patterns to exclude the traps:\n")[2]
