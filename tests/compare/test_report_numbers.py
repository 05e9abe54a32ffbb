"""The report's numbers, against plain sums and against the other commands."""

import csv
import json
import random
import re
from collections import Counter

import pytest

from cdxtally import native
from cdxtally.compare.labels import Archive
from cdxtally.compare.scope import Scope
from cdxtally.report import charts, findings, profiles, units
from cdxtally.report.findings import gather, sort_inputs
from cdxtally.report.url_panels import url_section
from mime_counter import MimeCounter
from tests.support import run


def made_up(seed, domains=300):
    """Counters by host and year. Few distinct counts make for many ties."""
    chance, rows = random.Random(seed), {}
    for number in chance.sample(range(2 * domains), domains):
        years = rows[f"d{number}.{['test', 'example', 'invalid'][number % 3]}"] = {}
        for year in chance.sample([2010, 2011, 2012, 2014, 2015], chance.randint(1, 4)):
            years[year] = MimeCounter()
            for media_type in chance.sample(["text/html", "image/gif", "font/ttf", None], 2):
                years[year].add(media_type, chance.choice(["http", "https"]), chance.randrange(99))
    return rows


def saved(path, rows):
    lines = (
        f"{host} {json.dumps({year: each.as_dict() for year, each in years.items()})}\n"
        for host, years in rows.items()
    )
    path.write_text("".join(lines))
    return Archive(path.name, str(path))


def archive(path, text):
    """From lines of `host period captures`."""
    rows = map(str.split, text.split(","))
    path.write_text("".join(f'{host} {{"{at}": {{"n_total": {n}}}}}\n' for host, at, n in rows))
    return Archive(path.name, str(path))


@pytest.mark.parametrize("engine", ["native", "python"])
def test_a_profile_equals_plain_sums(tmp_path, monkeypatch, engine):
    monkeypatch.setattr(profiles, "_PENDING_CELLS", 50)
    if engine == "python":
        monkeypatch.setattr(native, "load", lambda: None)
    rows = made_up(1, domains=2000)
    [profile] = gather([saved(tmp_path / "a", rows)], memory=100_000).profiles

    assert profile.years == list(range(2010, 2016))
    assert profile.domains == len(rows)
    seen, before = set(), set()
    for year in profile.years:
        held = {host for host in rows if year in rows[host]}
        assert profile.counters[year] == sum((rows[host][year] for host in held), MimeCounter())
        kinds = held - seen, held & seen - before, held & before, before - held
        assert profile.turnover[year] == tuple(map(len, kinds))
        seen, before = seen | held, held

    totals = {host: sum(rows[host].values(), MimeCounter()) for host in rows}
    top = sorted(rows, key=lambda host: (-totals[host]["n_total"], host))[: profiles.TOP]
    assert profile.top_domains == [(h, totals[h]["n_total"], totals[h]["s_total"]) for h in top]
    assert len(profile.top_tlds) == 3
    for tld in profile.top_tlds:
        under = [total for host, total in totals.items() if host.endswith(tld.name)]
        total = sum(under, MimeCounter())
        assert tld[1:] == (len(under), total["n_total"], total["s_total"])


@pytest.mark.parametrize(("count", "jobs"), [(2, 1), (3, 2), (12, 1)])
def test_a_comparison_equals_overlap_and_cdx_gaps(tmp_path, monkeypatch, count, jobs):
    monkeypatch.setattr(findings, "_PARALLEL_FROM", 0)
    held = [made_up(seed) for seed in range(count)]
    names = [str(position) for position in range(count)]
    archives = [saved(tmp_path / name, rows) for name, rows in zip(names, held, strict=True)]
    comparison = gather(archives, jobs=jobs).comparison

    regions = {" AND ".join(map(str, each.archives)): [each.members] for each in comparison.regions}
    assert regions == json.loads(run("overlap", "-noyear", "-nototal", *names, cwd=tmp_path).out)

    gaps = list(csv.DictReader(run("cdx-gaps", *names, cwd=tmp_path).out.splitlines()))
    assert comparison.missing == len(gaps)
    assert [(gap.domain, *gap.holdings[1]) for gap in comparison.top_gaps if gap.holdings[1]] == [
        (gap["domain"], int(gap["1_captures"]), int(gap["1_last_year"]))
        for gap in gaps[: profiles.TOP]
        if gap["1_last_year"]
    ]
    assert [gap.domain for gap in comparison.top_gaps] == [
        gap["domain"] for gap in gaps[: profiles.TOP]
    ]

    assert list(comparison.years) == list(range(2010, 2016))
    for year, overlap in comparison.years.items():
        ours, *others = ({host for host in rows if year in rows[host]} for rows in held)
        theirs = set().union(*others)
        assert overlap[:3] == (len(ours - theirs), len(ours & theirs), len(theirs - ours))
        holders = Counter(Counter(host for hosts in (ours, *others) for host in hosts).values())
        assert overlap.by_holders == [holders[number + 1] for number in range(count)]


def test_several_archives_come_under_one_host_rule(tmp_path):
    ours = archive(tmp_path / "a", "x.site.test 2020 1, y.site.test 2020 2, Other.test 2020 1")
    other = archive(tmp_path / "b", "site.test 202003 1, other.test 202004 1")
    assert gather([ours]).profiles[0].domains == 3
    together = gather([ours, other])
    assert (together.comparison.domains, together.comparison.missing) == (2, 0)
    assert together.profiles[0].top_domains[0] == ("site.test", 3, 0)


@pytest.mark.parametrize("rule", [None, "publicsuffixlist"])
def test_a_domain_that_a_bare_suffix_may_hold_is_no_top_gap(tmp_path, rule):
    ours = archive(tmp_path / "a", "co.uk 2020 5")
    other = archive(tmp_path / "b", "site.co.uk 2020 9, b.test 2020 1")
    found = gather([ours, other], host_rule=rule)
    assert [gap.domain for gap in found.comparison.top_gaps] == ["b.test"]
    assert found.lumped_suffix == "co.uk"


def test_scope(tmp_path):
    text = "a.test 202002 1, a.test 202003 2, a.test 202101 4, a.test 202201 8, b.example 202005 16"
    found = gather([archive(tmp_path / "a", text)], scope=Scope(("test",), "202003", "2021"))
    assert found.profiles[0].total["n_total"] == 6
    assert found.coverage == "Captures under .test from 2020 to 2021"
    assert any("starts with 2020-03" in caveat for caveat in found.caveats)


def test_junk_years_are_left_out_and_owned_up_to(tmp_path):
    text = "a.test 1970 2, a.test 2020 1, b.test 9999 3, c.test 2019 0"
    found = gather([archive(tmp_path / "a", text)])
    assert (found.years, found.profiles[0].domains) == ([2020], 1)
    assert any("left out: 5 captures" in caveat for caveat in found.caveats)


def test_addresses_and_bare_names_have_no_tld(tmp_path):
    text = "192.0.2.1 2020 1, 2001:db8::1 2020 1, localhost 2020 1, a.test 2020 9"
    [profile] = gather([archive(tmp_path / "a", text)]).profiles
    assert profile.top_tlds == [("(none)", 3, 3, 0), ("test", 1, 9, 0)]


def test_estimated_url_overlap_brackets_the_truth(tmp_path):
    for name, numbers in (("a", range(150_000)), ("b", range(100_000, 160_000))):
        index = "".join(
            f"test,a)/{n} 20200101000000 http://a.test/{n} text/html 200 - 1\n" for n in numbers
        )
        run("cdx-sketch", "--tld", "test", "-o", tmp_path / f"{name}.sketch", stdin=index)
    ours = archive(tmp_path / "b.summary", "a.test 2020 1")
    summaries, sketches = sort_inputs(
        [*map(str, sorted(tmp_path.glob("*.sketch"))), f"ours={ours.name}"]
    )
    found = gather(summaries, sketches)
    assert "a: its sketch covers only .test" in found.caveats
    urls = found.urls
    assert urls.labels == ["ours", "a"]
    for side, truth in zip(urls.urls[2020], (10_000, 50_000, 100_000), strict=True):
        assert side.low < side.high
        assert side.estimate == pytest.approx(truth, rel=0.02)
    with charts.house_style():
        upset, by_year = url_section(urls).panels  # there are no digests to compare
    assert re.search(r"about [0-9]+,[0-9]00 URLs, is held by a alone", upset.finding)
    assert upset.numbers.titles == ["urls", "low", "high", "in_ours", "in_a"]
    assert "95% bounds" in by_year.reading


def test_labels_are_short_unless_that_makes_them_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["x/a.summary", "y/a.summary", "x/b.summary.gz", "k=v.summary"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("a.lu {}\n")
    summaries, _ = sort_inputs([*names, "c.summary=x/a.summary"])
    assert [each.label for each in summaries] == [*names[:2], "b", "k=v", "c.summary"]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (units.size, 999, "999 B"),
        (units.size, 999_600, "1 MB"),
        (units.size, 1_234_000_000_000, "1.23 TB"),
        (units.count, 999_999, "999,999"),
        (units.count, 999_999_999, "1 billion"),
        (units.short_count, 12_345, "12.3k"),
        (units.percent, 0.0001, "<1%"),
        (units.percent, 0.9999, ">99%"),
        (units.percent, 1, "100%"),
    ],
)
def test_units(show, value, text):
    assert show(value) == text
