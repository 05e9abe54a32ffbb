"""cdx-stats beside DuckDB, and cdx-qa beside overlap --by url, on two made-up indexes.

    python benchmarks/stats.py [--lines 1500000] [--rounds 2] [--extremes] [--indexes NEW OLD]

--extremes adds one host with that many URLs, and that many hosts with one URL each.
--indexes takes two files of your own, in CDX with 11 columns under a legend.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from indexes import index_lines
from measure import Command, installed, measure, race

LEGEND = " CDX N b a m s k r M S V g\n"
# It trusts every line and takes each key as it stands, so it does less than cdx-stats.
DUCKDB = """
import sys, duckdb
names = "key time url mime status digest redirect flags size start file".split()
lines = duckdb.read_csv(
    sys.argv[1], delimiter=" ", skiprows=1, header=False, quotechar="", escapechar="",
    auto_detect=False, columns=dict.fromkeys(names, "VARCHAR"),
)
duckdb.execute("SET enable_progress_bar = false")
for row in duckdb.sql('''
    SELECT time[:4], count(*), sum(size::BIGINT),
        count(DISTINCT key) FILTER (status LIKE '2%' OR mime = 'warc/revisit' AND status = '-')
    FROM lines GROUP BY ALL ORDER BY ALL
''').fetchall():
    print(*row, sep=",")
"""


def write_pair(new: Path, old: Path, lines: Iterator[str]) -> None:
    """Each crawl misses some of the URLs, and the new one has some as revisits."""
    rng = random.Random(3)
    with open(new, "w") as first, open(old, "w") as second:
        first.write(LEGEND)
        second.write(LEGEND)
        for line in lines:
            luck = rng.random()
            if luck > 0.02:
                first.write(line.replace(" text/html 200 ", " warc/revisit - ", luck > 0.7))
            if not 0.02 < luck < 0.04:
                second.write(line)


def extreme_lines(count: int, is_one_host: bool) -> Iterator[str]:
    for number in range(count):
        host, path = ("large", f"/item/{number:09}") if is_one_host else (f"h{number:09}", "/")
        digest = f"{number:032}".translate(str.maketrans("0189", "ABCD"))
        yield (
            f"lu,{host}){path} {2020 + number % 4}0601120000 https://www.{host}.lu{path} "
            f"text/html 200 {digest} - - 5120 {number} crawl-00001.warc.gz\n"
        )


def check(index: Path, folder: Path) -> None:
    columns = "--columns=records,bytes,urls"
    measure([installed("cdx-stats"), "-q", columns, "--format=csv", index], folder / "ours")
    with open(folder / "ours") as file:
        ours = list(csv.reader(file))[1:]
    theirs = subprocess.check_output([sys.executable, "-c", DUCKDB, index], text=True)
    if ours != list(csv.reader(theirs.splitlines())):
        sys.exit(f"{index}: the figures differ from DuckDB's")


def compare(title: str, new: Path, old: Path, rounds: int) -> None:
    pairs: dict[tuple[str, str], list[Command]] = {
        ("cdx-stats", "DuckDB"): [
            [installed("cdx-stats"), "-q", new],
            [sys.executable, "-c", DUCKDB, new],
        ],
        ("cdx-qa", "overlap --by url"): [
            [installed("cdx-qa"), "-q", new, "--against", old],
            [installed("overlap"), "-q", "--by", "url", new, old],
        ],
    }
    for names, commands in pairs.items():
        costs = race(commands, rounds)
        for name, cost in zip(names, costs, strict=True):
            ratio = cost.wall / costs[1].wall
            figures = f"{cost.wall:.2f} | {cost.cpu:.2f} | {cost.peak:.0f} | {ratio:.2f}"
            print(f"| {title} | {name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_500_000, help="in each index")
    parser.add_argument("--rounds", type=int, default=2, help="of which the fastest counts")
    parser.add_argument("--extremes", action="store_true")
    parser.add_argument("--indexes", nargs=2, type=Path, metavar=("NEW", "OLD"))
    args = parser.parse_args()
    print("| Input | Command | Wall (s) | CPU (s) | Peak (MB) | Time over the peer's |")
    print("|---|---|--:|--:|--:|--:|")
    if args.indexes:
        compare("given", *args.indexes, args.rounds)
        return
    inputs = {"a crawl": index_lines(args.lines, 50, cdxj=False)}
    if args.extremes:
        inputs["one host"] = extreme_lines(args.lines, is_one_host=True)
        inputs["one URL a host"] = extreme_lines(args.lines, is_one_host=False)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, lines in inputs.items():
            write_pair(folder / "new", folder / "old", lines)
            check(folder / "new", folder)
            compare(title, folder / "new", folder / "old", args.rounds)


if __name__ == "__main__":
    main()
