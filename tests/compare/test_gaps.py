"""cdx-gaps: which domains it lists, in which order, and from which kinds of input."""

import csv
import gzip
import random
from fractions import Fraction

import pytest

from cdxtally.compare import gap_inputs
from cdxtally.compare.gap_inputs import GapOptions, GapQuestion
from cdxtally.compare.gaps import find_gaps
from tests.compare.making import line, summary, write
from tests.support import run, shell


def gaps(folder, *words, **options):
    return run("cdx-gaps", "--format", "hosts", *words, cwd=folder, **options).out.split()


@pytest.fixture
def folder(tmp_path):
    write(
        tmp_path,
        us=summary({"a.lu": {2021: 3}, "old.lu": {2010: 90, 2015: 9}, "only.lu": {2001: 1}}),
        x=summary({"a.lu": {2020: 30}, "b.lu": {2018: 1, 2020: 1}, "old.lu": {2020: 5}}),
        y="b.lu 2019 1 1\nc.lu 2020 100 1\nd.lu 2020 9 1\ne.be 2020 9 1\nnone.lu 2020 0 0\n",
        registry="a.lu\nnew.lu\n",
    )
    return tmp_path


def test_csv(folder):
    assert run("cdx-gaps", "--stale", 2016, "us", "x", "y", "dns=registry", cwd=folder).out == (
        "domain,reason,holders,held_by,us_captures,us_last_year,x_captures,x_last_year,"
        "y_captures,y_last_year,dns_captures,dns_last_year\n"
        "b.lu,missing,2,x AND y,0,,2,2020,1,2019,0,\n"
        "c.lu,missing,1,y,0,,0,,100,2020,0,\n"
        "d.lu,missing,1,y,0,,0,,9,2020,0,\n"
        "e.be,missing,1,y,0,,0,,9,2020,0,\n"
        "old.lu,stale,1,x,99,2015,5,2020,0,,0,\n"
        "new.lu,missing,1,dns,0,,0,,0,,,\n"
    )


@pytest.mark.parametrize(
    ("flags", "listed"),
    [
        ("--stale 2015", ["b.lu"]),
        ("--stale 2016", ["old.lu", "b.lu"]),
        ("--thin 0.1", ["b.lu"]),  # 3 is not under a tenth of 30
        ("--thin 0.11", ["a.lu", "b.lu"]),
        ("--thin 0.11 --stale 2016", ["a.lu", "old.lu", "b.lu"]),
    ],
)
def test_stale_and_thin(folder, flags, listed):
    assert gaps(folder, *flags.split(), "us", "x") == listed


def test_tld_and_standard_input(folder):
    assert gaps(folder, "--tld", "be", "us", "-", stdin=(folder / "y").read_bytes()) == ["e.be"]


def test_seeds(folder):
    write(folder, odd="Bücher.lu\n192.0.2.7\nhttp://[2001:db8::1]:81/\n")
    out = run("cdx-gaps", "--format", "seeds", "us", "odd", cwd=folder).out
    assert out == "http://192.0.2.7/\nhttp://[2001:db8::1]/\nhttp://xn--bcher-kva.lu/\n"


LISTS = {
    "spellings": "\ufeff# a comment\r\nWWW.B.LU.\r\n\r\n https://u:p@shop.bücher.lu:8443/x?a=1,2",
    "UTF-16": "b.lu\nbücher.lu\n".encode("utf-16"),
    "Windows-1252": "b.lu\nbücher.lu\n".encode("cp1252"),
    "gzip": gzip.compress(b"b.lu\nxn--bcher-kva.lu\n"),
    "registry": 'Registrar;Domain name;Since;Until\nreg.com;b.lu;1;2\n"r.com; Inc";bücher.lu;3;4\n',
    "registry with numbers": "domain,created,expires\nb.lu,20150301,20250301\nbücher.lu,1,2\n",
    "ranking": "1,b.lu\n2,bücher.lu\n",
    "contacts": "me@mail.test b.lu\nyou@mail.test\tbücher.lu\n",
    "zone": "$TTL 60\n; zone\nb.lu. 60 IN NS ns.a.test.\nxn--bcher-kva.lu. IN NS ns.a.test.\n",
    "SURT": "lu,b)/\n+http://(lu,xn--bcher-kva,\n",
    "wildcards": '"*.b.lu"\n//b%C3%BCcher.lu/\n',
}


@pytest.mark.parametrize("kind", LISTS)
def test_lists_in_any_spelling(folder, kind):
    write(folder, listed=LISTS[kind])
    rows = run("cdx-gaps", "us", "listed", cwd=folder).out.splitlines()[1:]
    assert rows == [f"{host},missing,1,listed,0,,," for host in ("b.lu", "xn--bcher-kva.lu")]


def test_a_line_with_no_domain_is_named(folder):
    write(folder, listed="b.lu\nnot known\n")
    done = run("cdx-gaps", "--format", "hosts", "us", "listed", cwd=folder)
    assert done.out == "b.lu\n"
    assert "listed:2: no domain in 'not known'" in done.err


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("b.lu 2019\nb.lu 2020\n", ",2020"),
        ("b.lu 7 70\n", "7,"),
        ("host;year;n_total;s_total\nB.lu;202003;7;70\n", "7,2020"),
    ],
)
def test_totals_with_and_without_their_columns(folder, text, held):
    write(folder, t=text)
    assert run("cdx-gaps", "us", "t", cwd=folder).out.endswith(f"\nb.lu,missing,1,t,0,,{held}\n")


@pytest.mark.parametrize("rule", ["lvl2", "publicsuffixlist", "none"])
def test_a_domain_under_our_suffix_row_is_never_missing(tmp_path, rule):
    write(tmp_path, us=summary({"co.uk": {2020: 5}}), x="bbc.co.uk\nb.lu\n")
    done = run("cdx-gaps", "--format", "hosts", "--aggregatehosts", rule, "us", "x", cwd=tmp_path)
    assert done.out == "b.lu\n"
    assert "us: a row that is a bare public suffix (co.uk)" in done.err


@pytest.mark.parametrize(
    ("rule", "listed"),
    [
        ("lvl2", []),
        ("publicsuffixlist", ["hmrc.gov.uk"]),
        ("none", ["hmrc.gov.uk", "news.bbc.co.uk"]),
    ],
)
def test_full_hosts_under_each_rule(tmp_path, rule, listed):
    ours = summary({"gov.uk": {2020: 1}, "bbc.co.uk": {2020: 1}})
    write(tmp_path, us=ours, x="www.bbc.co.uk\nnews.bbc.co.uk\nhmrc.gov.uk\n")
    assert gaps(tmp_path, "--aggregatehosts", rule, "us", "x") == listed


def test_outside_text_is_no_formula(folder):
    write(folder, x=summary({"=1+1.lu": {2020: 1}}))
    header, row = csv.reader(run("cdx-gaps", "us", "@x=x", cwd=folder).out.splitlines())
    assert (header[6], row[0], row[3]) == ("'@x_captures", "'=1+1.lu", "'@x")


@pytest.mark.parametrize("seed", range(6))
def test_gaps_equal_a_calculation_with_dicts(tmp_path, seed):
    rng = random.Random(seed)
    held = [{} for _ in range(rng.choice([2, 4, 12]))]
    for at, archive in enumerate(held):
        lines = []
        for _ in range(600):
            domain = f"s{rng.randrange(500)}{rng.choice(['', '-x'])}.lu"
            year, captures = rng.randint(2015, 2020), rng.randint(1, 10 ** rng.choice([1, 2, 25]))
            lines.append(summary({rng.choice(["", "m."]) + domain: {year: captures}}))
            before = archive.get(domain, (0, 0))
            archive[domain] = (before[0] + captures, max(before[1], year))
        write(tmp_path, **{str(at): lines})
    ranked = []
    for domain in set().union(*held[1:]):
        theirs = [archive[domain][0] for archive in held[1:] if domain in archive]
        captures, year = held[0].get(domain, (0, 0))
        if year < 2017 or 4 * captures < max(theirs):
            ranked.append((-len(theirs), -sum(theirs), domain))
    names = [str(tmp_path / str(at)) for at in range(len(held))]
    question = GapQuestion(stale=2017, thin=Fraction(1, 4))
    found = [
        (domain.decode(), list(zip(map(int, captures), map(int, years), strict=True)))
        for batch in find_gaps(names, question, GapOptions(memory=1 << 16))
        for domain, captures, years in zip(
            batch.domains,
            zip(*batch.captures, strict=True),
            zip(*batch.last_years, strict=True),
            strict=True,
        )
    ]
    assert found == [
        (domain, [archive.get(domain, (0, 0)) for archive in held]) for *_, domain in sorted(ranked)
    ]


def test_no_seed_that_cannot_be_crawled(folder):
    bad = ["*.lu", "lu", "localhost", "co.uk", "a%20b.lu", "-x.lu", "a.l", "999.1.1.1", "0.0.0.0"]
    write(folder, x=summary({host: {2020: 1} for host in [*bad, "good.lu"]}))
    done = run("cdx-gaps", "--format", "seeds", "us", "x", cwd=folder)
    assert done.out == "http://good.lu/\n"
    assert "no seed for 9 rows" in done.err
    assert len(gaps(folder, "us", "x")) == 10


def test_big_inputs_are_read_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setattr(gap_inputs, "_PARALLEL_FROM", 0)
    for name, step in (("a", 2), ("b", 3)):
        held = {f"m.s{n:05}.lu": {2020: 1} for n in range(0, 9000, step)}
        write(tmp_path, **{name: summary(held)})
    names = [str(tmp_path / name) for name in "ab"]
    found = find_gaps(names, GapQuestion("lvl2"), GapOptions(jobs=2, memory=1 << 20))
    domains = [domain for batch in found for domain in batch.domains]
    assert domains == [b"s%05d.lu" % n for n in range(3, 9000, 6)]


def test_a_closed_pipe_leaves_no_file(folder):
    write(folder, many=[f"s{number}.lu\n" for number in range(30_000)])
    (folder / "tmp").mkdir()
    script = "cdx-gaps -q --memory 1M --tmp-dir tmp --format hosts us many | head -1"
    done = shell(script, cwd=folder, status=141)
    assert (done.out, done.err) == ("s0.lu\n", "")
    assert not list((folder / "tmp").iterdir())


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("us", 2, "required"),
        ("--thin 0 us x", 2, "above 0"),
        ("--thin nan us x", 2, "above 0"),
        ("--stale 20 us x", 2, "not a year"),
        ("us x -o us", 2, "both an input and an output"),
        ("--stale 2020 registry x", 1, "no years for --stale"),
        ("--thin 1 registry x", 1, "no counts for --thin"),
        ("us nowhere", 1, "nowhere: No such file"),
        ("us index", 1, "run cdx-summarize"),
        ("us prose", 1, "not a summary, totals or a list"),
        ("us cut", 1, "cut:2: damaged summary"),
    ],
)
def test_mistakes_write_nothing(folder, words, status, said):
    write(folder, index=line(1), prose="no such page\n", cut=summary({"b.lu": {2020: 1}}) + "c.l")
    done = run("cdx-gaps", *words.split(), cwd=folder, status=status)
    assert said in done.err
    assert done.out == ""


@pytest.mark.parametrize("columns", [" 2020 5 9", " 5 9", " 2020", ""])
def test_our_bare_suffix_holds_its_domains_in_every_form_of_totals(tmp_path, columns):
    write(tmp_path, us=f"a.lu{columns}\nco.uk{columns}\n", them="bbc.co.uk\nb.lu\n")
    assert gaps(tmp_path, "--aggregatehosts", "publicsuffixlist", "us", "them") == ["b.lu"]
