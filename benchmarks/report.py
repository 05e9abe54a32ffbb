"""cdx-report on two made-up summaries, beside combine-summary on the same files.

    python benchmarks/report.py [--hosts 800000] [--rounds 1] [--search]

--search also times --out-dir, and gives the most that a search for a domain can load.
--hosts 1500000 makes for 2 million domains in all.
"""

import argparse
import csv
import json
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

from measure import Command, installed, race
from summaries import make_summaries


def check(page: Path, expected: int) -> int:
    """Our captures must be right. Returns the number of domains."""

    def column(chart: str, title: str) -> int:
        [text] = re.findall(rf'download="{chart}.csv" href="[^,]*,([^"]*)"', page.read_text())
        rows = csv.DictReader(unquote(text, "utf-8-sig").splitlines())
        return sum(int(row[title]) for row in rows)

    if (found := column("captures-per-year", "captures")) != expected:
        sys.exit(f"{page}: {found:,} captures, not {expected:,}")
    return column("upset", "domains")


def search_load(site: Path) -> str:
    """A search loads its page, the script, and one file of each level."""
    [script] = site.glob("domains-*/search.js")
    page = site / "search.html"
    [settings] = re.findall(r"data-settings='(.*?)'", page.read_text())
    sizes = sorted(path.stat().st_size for path in script.parent.glob("[0-9]*.js"))
    largest = sizes[-1 - json.loads(settings)["levels"] :]
    most = page.stat().st_size + script.stat().st_size + sum(largest)
    return (
        f"The search has {len(sizes):,} files with {sum(sizes) / 1e6:,.0f} MB, "
        f"and one search loads at most {most / 1e3:,.0f} kB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=800_000, help="in each summary")
    parser.add_argument("--rounds", type=int, default=1, help="of which the fastest counts")
    parser.add_argument("--search", action="store_true", help="also run --out-dir")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        both = [folder / "ours", folder / "theirs"]
        truth = make_summaries(*both, args.hosts)
        report = [installed("cdx-report"), "-q", *both]
        commands: dict[str, Command] = {
            "combine-summary": [installed("combine-summary"), "-q", *both, "-o", folder / "sum"],
            "cdx-report -o": [*report, "-o", folder / "page.html"],
        }
        if args.search:
            commands["cdx-report --out-dir"] = [*report, "--out-dir", folder / "site"]
        costs = race(list(commands.values()), args.rounds)
        print(f"{check(folder / 'page.html', truth.ours):,} domains in all.")
        if args.search:
            print(search_load(folder / "site"))
    print("\n| Command | Wall (s) | CPU (s) | Peak (MB) | Speed over combine-summary |")
    print("|---|--:|--:|--:|--:|")
    for title, cost in zip(commands, costs, strict=True):
        ratio = costs[0].wall / cost.wall
        print(f"| {title} | {cost.wall:.1f} | {cost.cpu:.1f} | {cost.peak:.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
