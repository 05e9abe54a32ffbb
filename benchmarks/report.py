"""cdx-report and cdx-export on made-up summaries, beside a plain Python reader of the same files.

    python benchmarks/report.py [--domains 2000000]

The summaries take about 1.5 kB of disk for each domain.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from measure import Cost, installed, measure

from mime_counter import MimeCounter

# The least that any script must do: parse each line, and add up the counters by year.
PEER = """
import collections, json, sys
years = collections.defaultdict(collections.Counter)
for line in open(sys.argv[1], encoding="utf-8"):
    for year, counters in json.loads(line.partition(" ")[2]).items():
        years[year].update(counters)
print(sum(counters["n_total"] for counters in years.values()))
"""
COUNT_PARQUET = """
import sys, pyarrow.compute, pyarrow.parquet
table = pyarrow.parquet.read_table(sys.argv[1], columns=["n_total"])
print(pyarrow.compute.sum(table["n_total"]))
"""
SHARES = {"ours": 0.9, "second": 0.5, "third": 0.4}  # of all domains


def histories(chance: random.Random) -> list[tuple[str, int]]:
    """Some domains' JSON, each with its captures. A domain has one to three years."""
    made = []
    for _ in range(5000):
        periods = {}
        for year in sorted(chance.sample(range(2005, 2025), chance.randint(1, 3))):
            counter = MimeCounter()
            for media_type in ("text/html", "image/png", "text/css", "application/pdf"):
                count = int(chance.paretovariate(0.9))
                counter.add(media_type, chance.choice(["http", "https"]), count * 9000, count)
            periods[year] = counter.as_dict()
        made.append((json.dumps(periods), sum(each["n_total"] for each in periods.values())))
    return made


def make_summaries(folder: Path, domains: int) -> Counter[str]:
    """Each archive's captures, and the domains that ours lacks."""
    chance = random.Random(1)
    rows, truth = histories(chance), Counter[str]()
    files = {name: (folder / f"{name}.summary").open("w") for name in SHARES}
    for number in range(domains):
        host = f"site-{number:09}.{chance.choice(['example', 'test', 'invalid'])}"
        holders = [name for name, share in SHARES.items() if chance.random() < share] or ["ours"]
        truth["missing"] += "ours" not in holders
        for name in holders:
            text, captures = chance.choice(rows)
            files[name].write(f"{host} {text}\n")
            truth[name] += captures
    for file in files.values():
        file.close()
    return truth


def column(page: Path, chart: str, position: int) -> list[str]:
    link = re.search(rf'download="{chart}.csv" href="[^,]*,([^"]*)"', page.read_text())
    assert link, f"the page has no {chart}"
    return [row.split(",")[position] for row in unquote(link[1]).splitlines()[1:]]


def check(what: str, found: int, expected: int) -> None:
    if found != expected:
        sys.exit(f"{what}: {found:,}, but it should be {expected:,}")


def run_all(folder: Path, domains: int) -> dict[str, Cost]:
    truth = make_summaries(folder, domains)
    ours, *others = (folder / f"{name}.summary" for name in SHARES)
    page, table, out = folder / "report.html", folder / "rows.parquet", folder / "out"
    report, export = installed("cdx-report"), installed("cdx-export")
    costs = {"json.loads loop, one archive": measure([sys.executable, "-c", PEER, ours], out)}
    check("the peer's captures", int(out.read_text()), truth["ours"])

    costs["cdx-report, one archive"] = measure([report, "-q", ours, "-o", page])
    check("captures", sum(map(int, column(page, "captures-per-year", 1))), truth["ours"])

    costs["cdx-report, three archives"] = measure([report, "-q", ours, *others, "-o", page])
    regions = zip(column(page, "upset", 0), column(page, "upset", 1), strict=True)
    check("gaps", sum(int(count) for count, held in regions if held == "0"), truth["missing"])
    check("domains", sum(map(int, column(page, "upset", 0))), domains)
    print(f"{domains:,} domains, {ours.stat().st_size / 1e6:,.0f} MB in the first summary")
    print(f"the page for three archives takes {page.stat().st_size / 1e3:,.0f} kB\n")

    costs["cdx-export, parquet"] = measure([export, "-q", ours, "-o", table])
    measure([sys.executable, "-c", COUNT_PARQUET, table], out)
    check("captures in Parquet", int(out.read_text()), truth["ours"])
    costs["cdx-export, jsonl"] = measure([export, "-q", ours])
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--domains", type=int, default=2_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        costs = run_all(Path(folder), args.domains)
    peer = next(iter(costs.values()))
    print("| Command | Wall (s) | CPU (s) | Peak (MB) | CPU against the loop |")
    print("|---|--:|--:|--:|--:|")
    for name, cost in costs.items():
        ratio = cost.cpu / peer.cpu
        print(f"| {name} | {cost.wall:.1f} | {cost.cpu:.1f} | {cost.peak:.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
