"""The classic overlap of hosts: its sums, its JSON and its CSV."""

import json
import random
import sys

import pytest

from cdxtally.summary.regions import find_overlap
from tests.compare.making import overlap, write
from tests.support import run, shell

# Common Crawl and the Internet Archive on .frl, as published with ymaurer/cdx-summarize.
FRISIAN = {
    "ccfrl": {
        "2015": [6, 30, 140584],
        "2016": [45, 154, 582951],
        "2017": [157, 3233, 33266613],
        "2018": [89, 6006, 138654487],
        "2019": [469, 27020, 346900378],
        "2020": [742, 66883, 1338230691],
    },
    "ccfrl AND iafrl": {
        "2014": [9, 31, 162584, 447, 2293390],
        "2015": [40, 739, 5095146, 27836, 744771087],
        "2016": [237, 2447, 12540308, 73238, 2448480091],
        "2017": [366, 44025, 799626968, 40128, 2033906308],
        "2018": [710, 153881, 2401927475, 73348, 2680314344],
        "2019": [620, 216463, 3596017472, 122342, 16451820932],
        "2020": [284, 115036, 1941213230, 34837, 3551740101],
    },
    "iafrl": {
        "2013": [3, 9, 64115],
        "2014": [10, 470, 20817319],
        "2015": [201, 9529, 414622814],
        "2016": [305, 14103, 952210137],
        "2017": [231, 10954, 625164467],
        "2018": [9914, 91825, 4977350765],
        "2019": [1180, 7556, 390007842],
        "2020": [89, 993, 25683591],
    },
}


@pytest.fixture
def frisian(tmp_path):
    """Totals that add up to FRISIAN: a region's first host gets all that the others leave."""
    files = {"ccfrl": [], "iafrl": []}
    for number, (region, years) in enumerate(FRISIAN.items()):
        for year, (hosts, *totals) in years.items():
            for name, captures, size in zip(
                region.split(" AND "), totals[::2], totals[1::2], strict=True
            ):
                shares = [(captures - hosts + 1, size - hosts + 1)] + [(1, 1)] * (hosts - 1)
                for host, (n, s) in enumerate(shares):
                    files[name].append(f"h{host}-{number}.frl {year} {n} {s}\n")
    write(tmp_path, **{name: sorted(lines) for name, lines in files.items()})
    return tmp_path


def test_the_frisian_example_as_json(frisian):
    done = run("overlap", "ccfrl", "iafrl", cwd=frisian)
    assert json.loads(done.out) == FRISIAN
    assert done.out.count("\n") == 1
    assert done.err == ""


def test_the_frisian_example_as_csv(frisian):
    def table(title, names, columns):
        rows = [["Year", *names]]
        for year in map(str, range(2013, 2021)):
            rows.append([year, *(FRISIAN[name].get(year, [0] * 5)[at] for name, at in columns)])
        return title + "".join("\n" + ",".join(f'"{cell}"' for cell in row) for row in rows) + "\n"

    cc, both, ia = FRISIAN
    wide = [cc, f"{cc} from ({both})", f"{ia} from ({both})", ia]
    assert run("overlap", "-csv", "ccfrl", "iafrl", cwd=frisian).out == (
        table("Hosts:", [cc, both, ia], [(cc, 0), (both, 0), (ia, 0)])
        + table("Count of URLs:", wide, [(cc, 1), (both, 1), (both, 3), (ia, 1)])
        + table("Size of compressed records:", wide, [(cc, 2), (both, 2), (both, 4), (ia, 2)])
    )


def random_archives(rng, count):
    """With repeated keys, hosts that are prefixes of others, and now and then sums past 64 bits."""
    hosts = [f"{name}{end}" for name in ("a", "a-b", "é", "z9") for end in (".co", ".co.uk", ".lu")]
    hosts += [f"s{number}.lu" for number in range(rng.choice([0, 30, 3000]))]
    most = rng.choice([9, 10**9, 2**64])
    return {
        name: [
            (rng.choice(hosts), rng.choice("789"), rng.randint(1, most), rng.randint(0, most))
            for _ in range(rng.choice([0, 3, len(hosts), 3 * len(hosts)]))
        ]
        for name in rng.sample("ABCDE", count)
    }


def by_sets(archives, years, totals):
    held = {name: {} for name in archives}
    for name, rows in archives.items():
        for host, year, captures, size in rows:
            held[name].setdefault((host, years and f"201{year}"), []).append((captures, size))
    result = {}
    for key in set().union(*held.values()):
        names = [name for name in archives if key in held[name]]
        sums = [sum(column) for name in names for column in zip(*held[name][key], strict=True)]
        value = [1, *sums] if totals else [1]
        region = result.setdefault(" AND ".join(names), {})
        before = region.get(key[1], [0] * len(value))
        region[key[1]] = [old + new for old, new in zip(before, value, strict=True)]
    return result if years else {name: region[False] for name, region in result.items()}


@pytest.mark.parametrize("pure", ["0", "1"])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_overlap_equals_a_calculation_with_sets(tmp_path, count, pure):
    for seed in range(4):
        rng = random.Random(10 * count + seed)
        archives = random_archives(rng, count)
        for name, rows in archives.items():
            lines = [f"{host} 201{year} {n} {s}\n" for host, year, n, s in rows]
            write(tmp_path, **{name: sorted(lines) if rng.random() < 0.6 else lines})
        years, totals = seed % 2 == 0, seed < 2
        flags = ["-noyear"] * (not years) + ["-nototal"] * (not totals)
        flags += ["--memory", rng.choice(["64K", "256M"])]
        found = overlap(tmp_path, *flags, *archives, env={"CDXTALLY_PURE": pure})
        assert found == by_sets(archives, years, totals), seed


@pytest.fixture
def small(tmp_path):
    write(tmp_path, A="a.lu 2019 1 10\nb.lu 2020 2 20\n", B="b.lu 2020 4 40\nc.lu 2020 8 80\n")
    return tmp_path


def test_csv_without_years(small):
    assert run("overlap", "-csv", "-noyear", "-outsep", ";", "A", "B", cwd=small).out == (
        'Count of hosts:\n"A";"A AND B";"B"\n"1";"1";"1"\n'
        'Count of URLs:\n"A";"A from (A AND B)";"B from (A AND B)";"B"\n"1";"2";"4";"8"\n'
        'Size of compressed records:\n"A";"A from (A AND B)";"B from (A AND B)";"B"\n'
        '"10";"20";"40";"80"\n'
    )


def test_csv_orders_regions_by_position(tmp_path):
    bits = {"Z": 1, "Y": 2, "X": 4}
    hosts = {name: [f"h{n}.lu 2020\n" for n in range(8) if n & bits[name]] for name in bits}
    write(tmp_path, **hosts)
    header = run("overlap", "--csv", "--nototal", *hosts, cwd=tmp_path).out.split("\n")[1]
    assert header == '"Year","Z","Z AND Y","Z AND Y AND X","Z AND X","Y","Y AND X","X"'


def test_pipes_and_standard_input(small):
    done = shell("tac A | overlap -noyear -nototal - theirs=<(gzip < B)", cwd=small)
    assert json.loads(done.out) == {"-": [1], "- AND theirs": [1], "theirs": [1]}


def test_more_archives_than_bits_in_a_word(tmp_path):
    files = {f"f{number}": "a.lu 2020 1 1\n" for number in range(70)}
    write(tmp_path, **files)
    assert overlap(tmp_path, "-nototal", *files) == {" AND ".join(files): {"2020": [1]}}


def test_a_damaged_line_leaves_the_output_as_it_was(small):
    write(small, B="b.lu 2020 4 40\nc.lu 2020 8\n", result="old")
    done = run("overlap", "A", "B", "-o", "result", cwd=small, status=1)
    assert "B:2: damaged" in done.err
    assert (small / "result").read_text() == "old"


def test_from_python(small):
    regions = find_overlap([str(small / "A"), str(small / "B")])
    assert regions[1] == ((0, 1), "2020", 1, (2, 4), (20, 40))


def test_the_classic_run_loads_no_heavy_library(small):
    script = "import overlap, sys; overlap.main(['A', 'B']); print(*sys.modules, file=sys.stderr)"
    loaded = set(run(sys.executable, "-c", script, cwd=small).err.split())
    assert "cdxtally.summary.regions" in loaded
    assert not loaded & {"datasketches", "numpy", "requests", "tqdm", "multiprocessing"}
