"""The report's numbers, against plain sums and against the other commands."""

import csv
import json
import re
from collections import Counter
from dataclasses import replace
from itertools import chain

import pytest

from cdxtally import native
from cdxtally.captures.filters import NO_FILTERS, Filters
from cdxtally.execution import sorting
from cdxtally.report import comparison as comparing
from cdxtally.report import findings, limits, profiles
from cdxtally.report.findings import ReportOptions
from cdxtally.report.inputs import Summary, sort_inputs
from cdxtally.report.sections.urls import url_section
from cdxtally.report.sizes import COUNTERS
from mime_counter import MimeCounter
from tests.report.making import made_up, save, summary
from tests.support import run


@pytest.fixture
def gather(tmp_path):
    def gathered(archives, sketches=(), host_rule=None, scope=NO_FILTERS, **options):
        chosen = ReportOptions(host_rule, scope, **options)
        return findings.gather(archives, sketches, chosen, str(tmp_path / "scratch"))

    return gathered


def saved(path, rows):
    return Summary(path.name, str(save(path, rows)))


def archive(path, text):
    path.write_text(summary(text))
    return Summary(path.name, str(path))


@pytest.mark.parametrize("engine", ["native", "python"])
def test_a_profile_equals_plain_sums(tmp_path, monkeypatch, gather, engine):
    if engine == "python":
        monkeypatch.setattr(native, "load", lambda: None)
    rows = made_up(1, domains=2000)
    [profile] = gather([saved(tmp_path / "a", rows)], memory=100_000).profiles

    assert profile.years == list(range(2010, 2016))
    assert profile.domains == len(rows)
    seen, before = set(), set()
    for year in profile.years:
        held = {host for host in rows if year in rows[host]}
        total = sum((rows[host][year] for host in held), MimeCounter())
        assert all(profile.counters[year][key] == total[key] for key in COUNTERS)
        kinds = held - seen, held & seen - before, held & before, before - held
        assert profile.turnover[year] == tuple(map(len, kinds))
        seen, before = seen | held, held

    totals = {host: sum(rows[host].values(), MimeCounter()) for host in rows}
    top = sorted(rows, key=lambda host: (-totals[host]["n_total"], host))[: profiles.TOP]
    assert list(profile.top_domains.items()) == [
        (host, (totals[host]["n_total"], totals[host]["s_total"], 0)) for host in top
    ]
    assert len(profile.top_tlds) == 3
    for tld in profile.top_tlds:
        under = [total for host, total in totals.items() if host.endswith(tld.name)]
        total = sum(under, MimeCounter())
        assert tld[1:] == (len(under), (total["n_total"], total["s_total"], 0))


@pytest.mark.parametrize(("count", "jobs", "memory"), [(2, 1, 1), (3, 2, 1), (12, 1, 1 << 28)])
def test_a_comparison_equals_overlap_and_cdx_gaps(
    tmp_path, monkeypatch, gather, count, jobs, memory
):
    monkeypatch.setattr(comparing, "MOST_GAPS", 40)
    monkeypatch.setattr(findings, "_PARALLEL_FROM", 0)
    held = [made_up(seed) for seed in range(count)]
    names = [str(position) for position in range(count)]
    archives = [saved(tmp_path / name, rows) for name, rows in zip(names, held, strict=True)]
    comparison = gather(archives, jobs=jobs, memory=memory).comparison

    regions = {" AND ".join(map(str, each.archives)): [each.members] for each in comparison.regions}
    assert regions == json.loads(run("overlap", "-noyear", "-nototal", *names, cwd=tmp_path).out)

    gaps = list(csv.DictReader(run("cdx-gaps", *names, cwd=tmp_path).out.splitlines()))
    assert comparison.missing == len(gaps)
    assert [(gap.domain, gap.holdings.get(1)) for gap in comparison.top_gaps] == [
        (
            gap["domain"],
            (int(gap["1_captures"]), int(year)) if (year := gap["1_last_year"]) else None,
        )
        for gap in gaps[:40]
    ]

    assert list(comparison.years) == list(range(2010, 2016))
    for year, overlap in comparison.years.items():
        ours, *others = ({host for host in rows if year in rows[host]} for rows in held)
        theirs = set().union(*others)
        assert overlap[:3] == (len(ours - theirs), len(ours & theirs), len(theirs - ours))
        holders = Counter(Counter(host for hosts in (ours, *others) for host in hosts).values())
        assert overlap.by_holders == [holders[number + 1] for number in range(count)]


def test_several_archives_come_under_one_host_rule(tmp_path, gather):
    ours = archive(tmp_path / "a", "x.site.test 2020 1, y.site.test 2020 2, Other.test 2020 1")
    other = archive(tmp_path / "b", "site.test 202003 1, other.test 202004 1")
    assert gather([ours]).profiles[0].domains == 3
    together = gather([ours, other])
    assert (together.comparison.domains, together.comparison.missing) == (2, 0)
    assert together.profiles[0].top_domains["site.test"] == (3, 30, 0)


@pytest.mark.parametrize("rule", [None, "publicsuffixlist"])
def test_a_domain_that_a_bare_suffix_may_hold_is_no_top_gap(tmp_path, gather, rule):
    ours = archive(tmp_path / "a", "co.uk 2020 5")
    other = archive(tmp_path / "b", "site.co.uk 2020 9, b.test 2020 1")
    found = gather([ours, other], host_rule=rule)
    assert [gap.domain for gap in found.comparison.top_gaps] == ["b.test"]
    assert found.profiles[0].lumped == {"co.uk"}
    assert found.comparison.doubtful == (rule is not None)


def test_scope(tmp_path, gather):
    text = "a.test 202002 1, a.test 202003 2, a.test 202101 4, a.test 202201 8, b.example 202005 16"
    found = gather([archive(tmp_path / "a", text)], scope=Filters(("test",), "202003", "2021"))
    assert found.profiles[0].total["n_total"] == 6
    assert found.coverage == "Captures under .test from 2020 to 2021"
    assert any("starts with 2020-03" in caveat for caveat in limits.in_brief(found))


def test_junk_years_are_left_out_and_owned_up_to(tmp_path, gather):
    text = "a.test 1970 2, a.test 2020 1, b.test 9999 3, c.test 2019 0"
    found = gather([archive(tmp_path / "a", text)])
    assert (found.years, found.profiles[0].domains) == ([2020], 1)
    assert any("left out: 5 captures" in caveat for caveat in limits.in_brief(found))


def test_addresses_and_bare_names_have_no_tld(tmp_path, gather):
    text = "192.0.2.1 2020 1, 2001:db8::1 2020 1, localhost 2020 1, a.test 2020 9"
    [profile] = gather([archive(tmp_path / "a", text)]).profiles
    assert profile.top_tlds == [("(none)", 3, (3, 30, 0)), ("test", 1, (9, 90, 0))]


def test_estimated_url_overlap_brackets_the_truth(tmp_path, gather):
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
    assert "a: its sketch covers only .test" in limits.in_brief(found)
    urls = found.urls
    assert urls.labels == ["ours", "a"]
    for side, truth in zip(urls.urls[2020], (10_000, 50_000, 100_000), strict=True):
        assert side.low < side.high
        assert side.estimate == pytest.approx(truth, rel=0.02)
    upset, by_year = url_section(urls).panels  # there are no digests to compare
    assert re.search(r"about [0-9]+,[0-9]00 URLs, is held by a alone", upset.finding)
    assert upset.numbers.as_csv().startswith("urls,low,high,in_ours,in_a\n")
    assert "95% bounds" in by_year.limits[0]


def test_labels_are_short_unless_that_makes_them_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["x/a.summary", "y/a.summary", "x/b.summary.gz", "k=v.summary"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("a.lu {}\n")
    summaries, _ = sort_inputs([*names, "c.summary=x/a.summary"])
    assert [each.label for each in summaries] == [*names[:2], "b", "k=v", "c.summary"]


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_a_host_may_go_on_in_the_next_batch(tmp_path, monkeypatch, gather, size):
    rows = {f"h{n % 7}.{host}": years for n, (host, years) in enumerate(made_up(1, 60).items())}
    rows |= {f"other.{host}": years for host, years in made_up(2, 60, most=9).items()}
    ours = saved(tmp_path / "a", rows)

    def figures():
        [profile] = gather([ours], host_rule="lvl2").profiles
        return replace(profile, survey=None)  # a survey is equal only to itself

    whole = figures()

    def in_pieces(sorter):
        lines = list(chain.from_iterable(at_once(sorter)))
        return (lines[at : at + size] for at in range(0, len(lines), size))

    at_once = sorting.Sorter.columns
    monkeypatch.setattr(sorting.Sorter, "columns", in_pieces)
    assert figures() == whole


def test_sums_beyond_64_bits_are_exact(tmp_path, gather):
    ours = archive(tmp_path / "a", f"a.test 2020 {2**64} 0, a.test 2021 {2**63}, b.test 2021 1")
    found = gather([ours, ours._replace(label="b")])
    assert found.profiles[1].amount() == (2**64 + 2**63 + 1, 10 * (2**63 + 1), 2**64)
