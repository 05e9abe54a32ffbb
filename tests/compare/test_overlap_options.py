"""Labels, filters, pairs and the formats beyond the classic two."""

import csv
import random
from itertools import combinations

import pytest

from cdxtally.compare.labels import parse_archive
from tests.compare.making import line, overlap, summary, write
from tests.support import run

BOTH = ("ours=a", "theirs=b")


@pytest.fixture
def folder(tmp_path):
    ours = {"a.lu": {2019: 1, 2020: 2}, "b.lu": {2020: 4}, "x.honolulu": {2021: 1}}
    theirs = "a.lu 2020 8 80\nbbc.co.uk 2021 32 320\nc.lu 2020 16 160\nd.lu 2020 1000 5000\n"
    write(tmp_path, a=summary(ours), b=theirs)
    return tmp_path


def test_a_summary_beside_totals(folder):
    assert overlap(folder, *BOTH) == {
        "ours": {"2019": [1, 1, 10], "2020": [1, 4, 40], "2021": [1, 1, 10]},
        "ours AND theirs": {"2020": [1, 2, 20, 8, 80]},
        "theirs": {"2020": [2, 1016, 5160], "2021": [1, 32, 320]},
    }


def test_an_existing_path_wins_over_a_label(folder):
    write(folder, **{"x=a": "q.lu 2020 1 1\n"})
    assert list(overlap(folder, "x=a", "y=x=a")) == ["x=a AND y"]


def test_a_url_is_labelled_without_its_secrets():
    url = "https://me:secret@archive.test/a.summary?signature=1"
    assert parse_archive(url) == ("https://archive.test/a.summary", url)
    assert parse_archive(f"cc={url}") == ("cc", url)


@pytest.mark.parametrize(
    ("flags", "hosts"),
    [
        ("--tld lu", {"ours": 1, "ours AND theirs": 1, "theirs": 2}),
        ("--tld .CO.UK", {"theirs": 1}),
        ("--tld uk,honolulu", {"ours": 1, "theirs": 1}),
        ("--tld uk --tld honolulu", {"ours": 1, "theirs": 1}),
        ("--to 2019", {"ours": 1}),
        ("--from 2021", {"ours": 1, "theirs": 1}),
        ("--from 2020 --to 2020 --tld lu", {"ours": 1, "ours AND theirs": 1, "theirs": 2}),
        ("--from 2030", {}),
    ],
)
def test_filters_apply_before_the_years_are_added(folder, flags, hosts):
    found = overlap(folder, "-noyear", *flags.split(), *BOTH)
    assert {name: value[0] for name, value in found.items()} == hosts


def test_months_are_filtered_before_they_become_years(tmp_path):
    write(tmp_path, a=summary({"a.lu": {202001: 1, 202003: 2, 202004: 4}}), b="a.lu 2020 1 1\n")
    done = run("overlap", "--yearly", "--from", "2020-02", "a", "b", cwd=tmp_path)
    assert done.out == '{"a AND b": {"2020": [1, 6, 60, 1, 1]}}\n'
    assert "all of that period counts" in done.err
    done = run("overlap", "--from", "2020-03-01", "--to", "2020-03-31", "a", cwd=tmp_path)
    assert (done.out, done.err) == ('{"a": {"202003": [1, 2, 20]}}\n', "")


def test_dates_need_years(tmp_path):
    write(tmp_path, a="a.lu 5 50\n")
    assert "no year" in run("overlap", "-noyear", "--to", "2020", "a", cwd=tmp_path, status=1).err


def test_one_host_rule_for_all(tmp_path):
    write(tmp_path, a="x.a.lu 2020 1 1\ny.a.lu 2020 2 2\n", b="a.lu 2020 4 4\n")
    found = overlap(tmp_path, "--aggregatehosts", "lvl2", "a", "b")
    assert found == {"a AND b": {"2020": [1, 3, 3, 4, 4]}}


def test_tidy(folder):
    assert run("overlap", "--format", "tidy", "--to", "2020", *BOTH, cwd=folder).out == (
        "year,region,holders,archive,hosts,captures,bytes\n"
        "2019,ours,1,ours,1,1,10\n"
        "2020,ours,1,ours,1,4,40\n"
        "2020,ours AND theirs,2,ours,1,2,20\n"
        "2020,ours AND theirs,2,theirs,1,8,80\n"
        "2020,theirs,1,theirs,2,1016,5160\n"
    )


def test_table(folder):
    flags = ("--format", "table", "--from", "2020", "--tld", "lu")
    assert run("overlap", *flags, *BOTH, cwd=folder).out == (
        "year  region           hosts  share  archive  captures  bytes\n"
        "----  ---------------  -----  -----  -------  --------  -----\n"
        "2020  theirs               2  50.0%  theirs      1,016  5,160\n"
        "2020  ours                 1  25.0%  ours            4     40\n"
        "2020  ours AND theirs      1  25.0%  ours            2     20\n"
        "                                     theirs          8     80\n"
    )


@pytest.mark.parametrize("form", ["json", "csv", "table", "tidy"])
@pytest.mark.parametrize("flags", ["", "-noyear -nototal", "--pairs", "--pairs -noyear"])
def test_an_empty_result_has_no_numbers(folder, form, flags):
    done = run("overlap", "--format", form, "--tld", "fr", *flags.split(), *BOTH, cwd=folder)
    assert done.out.strip()
    assert not any(map(str.isdigit, done.out))


@pytest.mark.parametrize("flags", ["-csv", "--format tidy", "--pairs -csv"])
def test_labels_are_not_formulas(folder, flags):
    out = run("overlap", *flags.split(), '@SUM("1,2")=a', "+x=b", cwd=folder).out
    cells = [cell for row in csv.reader(out.splitlines()) for cell in row]
    assert '\'@SUM("1,2")' in cells
    assert not any(cell.startswith(("@", "+")) for cell in cells)


def test_labels_do_not_drive_the_terminal(folder):
    out = run("overlap", "--format", "table", "\x1b[2J=a", cwd=folder).out
    assert "\\x1b[2J" in out
    assert "\x1b" not in out


def test_pairs(folder):
    pair = overlap(folder, "--pairs", *BOTH)["ours AND theirs"]
    assert pair["2020"] == {
        "counts": [2, 3],
        "shared": 1,
        "jaccard": 0.25,
        "containment": [0.5, 0.333333],
    }
    assert pair["2019"]["containment"] == [0, None]
    assert run("overlap", "--pairs", "-noyear", "--format", "table", *BOTH, cwd=folder).out == (
        "a     b       a count  b count  shared  jaccard  a in b  b in a\n"
        "----  ------  -------  -------  ------  -------  ------  ------\n"
        "ours  theirs        3        4       1    16.7%   33.3%   25.0%\n"
    )


def test_pairs_of_ten_archives_equal_a_calculation_with_sets(tmp_path):
    rng = random.Random(3)
    sets = {f"f{at}": set(rng.sample(range(300), rng.randint(1, 200))) for at in range(10)}
    write(tmp_path, **{name: [f"h{n}.lu 2020\n" for n in held] for name, held in sets.items()})
    out = run("overlap", "--pairs", "--format", "tidy", *sets, cwd=tmp_path).out
    rows = list(csv.DictReader(out.splitlines()))
    assert [(row["a"], row["b"]) for row in rows] == list(combinations(sets, 2))
    for row in rows:
        a, b = sets[row["a"]], sets[row["b"]]
        shares = [len(a & b) / len(whole) for whole in (a | b, a, b)]
        found = [float(row[name]) for name in ("jaccard", "a_in_b", "b_in_a")]
        assert found == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["a", "a"], 2, "named twice"),
        (["x=a", "x=b"], 2, "named twice"),
        (["x=-", "y=-"], 2, "standard input"),
        (["a", "b", "a AND b=a"], 2, "name of a region"),
        (["--pairs", "a"], 2, "two archives"),
        (["--from", "2021", "--to", "2020", "a"], 2, "later than"),
        (["--tld", "", "a"], 2, "not an ending"),
        (["-csv", "--format", "tidy", "a"], 2, "not allowed"),
        (["a", "b", "-o", "b"], 2, "both an input and an output"),
        (["--include", "revisit", "a"], 2, "--by url"),
        (["x=nowhere"], 1, "nowhere: No such file"),
        (["a", "index"], 1, "a capture index"),
        (["--by", "url", "a", "index"], 1, "a summary holds no URLs"),
        (["--by", "url", "b", "index"], 1, "a totals file"),
    ],
)
def test_mistakes_get_one_line(folder, words, status, said):
    write(folder, index=line(1))
    done = run("overlap", *words, cwd=folder, status=status)
    assert said in done.err
    assert (done.out, done.err.count("\n")) == ("", 1)
