"""The summary pipeline beside its peers: DuckDB, igzip, a bare json.loads loop, an empty Python.

Needs igzip, taskset, the extra `dev` and about 7 GB in --work-dir, where inputs are kept for the
next run. Run it on an otherwise idle machine.
"""

import argparse
import filecmp
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from measure import installed, measure, race

HERE = Path(__file__).resolve().parent
SUMMARIZE = [installed("cdx-summarize"), "--quiet"]
PEER = [sys.executable, HERE / "duckdb_summary.py"]
LOADS = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line.partition(' ')[2])"


def made(name: str, script: str) -> str:
    """An input, written by a shell script unless an earlier run left it."""
    if not os.path.exists(name):
        subprocess.run(f"({script}) > draft && mv draft {name}", shell=True, check=True)
    return name


def index(name: str, form: str, lines: int, per_domain: int = 100) -> str:
    generator = shlex.join([sys.executable, str(HERE / "indexes.py")])
    return made(name, f"{generator} {form} {lines} {per_domain}")


def cells(summary: str) -> Iterator[str]:
    with open(summary) as file:
        for line in file:
            host, _, periods = line.partition(" ")
            for period, counters in json.loads(periods).items():
                yield " ".join([host, period, *map(str, counters.values())]) + "\n"


def check(condition: bool, what: str) -> None:
    if not condition:
        sys.exit(f"wrong result: {what}")


def beside_duckdb(lines: int) -> None:
    cdx, cdxj = index("a.cdx", "cdx", lines), index("a.cdxj", "cdxj", lines * 2 // 3)
    names = [
        cdx,
        cdxj,
        *(made(f"{name}.gz", f"gzip -6 < {name}") for name in (cdx, cdxj)),
        index("shuffled.cdx", "shuffled", lines),
        index("tiny-domains.cdx", "cdx", lines, per_domain=3),
    ]
    for name in names:
        measure([*SUMMARIZE, name], "ours")
        measure([*PEER, name], "theirs")
        with open("theirs") as theirs:
            check(all(a == b for a, b in zip_longest(cells("ours"), theirs)), name)
        inflate = [["igzip", "-t", name]] if name.endswith(".gz") else []
        ours, peer, *floor = race([[*SUMMARIZE, name], [*PEER, name], *inflate])
        print(
            f"{name}: {ours.wall:.2f} s, {ours.peak:.0f} MB, {peer.wall / ours.wall:.1f}x as fast "
            f"as DuckDB ({peer.wall:.2f} s)",
            *(f"{ours.wall / cost.wall:.2f}x the time of igzip -t" for cost in floor),
            sep=", ",
        )


def on_two_cores(lines: int) -> None:
    whole = index("a.cdx", "cdx", lines)
    parts = [made(f"part{n}.gz", f"split -n l/{n}/16 {whole} | gzip -6") for n in range(1, 17)]
    measure([*SUMMARIZE, whole], "ours")
    measure([*SUMMARIZE, *parts], "theirs")
    check(filecmp.cmp("ours", "theirs", shallow=False), "16 parts")
    first, second = map(str, sorted(os.sched_getaffinity(0))[:2])
    pinned = [
        ["taskset", "-c", cores, *SUMMARIZE, *parts] for cores in (first, f"{first},{second}")
    ]
    one, two = race(pinned)
    print(f"16 gzip files: {one.wall / two.wall:.2f}x as fast on two cores as on one")


def without_c(lines: int) -> None:
    for form in ("cdx", "cdxj"):
        name = index(f"tenth.{form}", form, lines // 10)
        pure = ["env", "CDXTALLY_PURE=1", *SUMMARIZE, "-j1", name]
        measure(pure, "ours")
        measure([*SUMMARIZE, name], "theirs")
        check(filecmp.cmp("ours", "theirs", shallow=False), f"{name} without C")
        [cost] = race([pure])
        print(f"{form} without C: {lines // 10 / cost.wall:,.0f} lines a second on one core")


def growth(lines: int) -> None:
    names = index("tenth.cdx", "cdx", lines // 10), index("a.cdx", "cdx", lines)
    small, large = race([[*SUMMARIZE, name] for name in names])
    print(
        f"ten times the lines: {large.wall / small.wall:.1f}x the time, "
        f"{large.peak / small.peak:.1f}x the memory"
    )


def many_hosts(lines: int) -> None:
    for hosts in (lines // 15, lines * 2 // 3):
        name = made(
            f"{hosts}.cdx",
            f"seq {hosts} | awk '{{h = $1 * 7919 % {hosts}; printf \"lu,h%d)/ 20200101000000 "
            "http://h%d.lu/ text/html 200 D %d\\n\", h, h, $1}'",
        )
        stages = {
            "cdx-summarize": ([*SUMMARIZE, name], "summary"),
            "combine-summary": (
                [installed("combine-summary"), "--assume_unique", "summary"],
                "ours",
            ),
            "host-year-total": ([installed("host-year-total"), "summary"], "totals"),
        }
        costs = {stage: measure(*stages[stage]) for stage in stages}
        check(filecmp.cmp("ours", "summary", shallow=False), "combine-summary")
        with open("totals") as totals:
            check(
                sum(int(line.split()[3]) for line in totals) == hosts * (hosts + 1) // 2, "totals"
            )
        subprocess.run("tac summary > reversed && tac totals > theirs", shell=True, check=True)
        costs["combine-summary, unsorted"] = measure([installed("combine-summary"), "reversed"])
        costs["overlap, unsorted"] = measure([installed("overlap"), "totals", "theirs"])
        commands = [[sys.executable, "-c", LOADS, "summary"], *(c for c, _ in stages.values())]
        loop, *fastest = race(commands, rounds=2)
        costs |= zip(stages, fastest, strict=True)
        for stage, cost in costs.items():
            print(
                f"{hosts:,} hosts, {stage}: {cost.wall:.2f} s, {cost.peak:.0f} MB, "
                f"{loop.wall / cost.wall:.1f}x as fast as the json.loads loop"
            )


def start_up(_: int) -> None:
    small = index("small.cdx", "cdx", 1000, per_domain=1)
    measure([*SUMMARIZE, small], "summary")
    measure([installed("host-year-total"), "summary"], "totals")
    commands = {
        "cdx-summarize": [*SUMMARIZE, small],
        **{name: [installed(name), "summary"] for name in ("combine-summary", "host-year-total")},
        "summary2csv": [installed("summary2csv"), "summary"],
        "overlap": [installed("overlap"), "totals", "summary"],
    }
    empty, *costs = race([[sys.executable, "-c", ""], *commands.values()], rounds=10)
    for name, cost in zip(commands, costs, strict=True):
        print(f"{name} on 1,000 lines: {1000 * (cost.wall - empty.wall):.0f} ms over empty Python")


def main() -> None:
    runs = (beside_duckdb, on_two_cores, without_c, growth, many_hosts, start_up)
    parts = {run.__name__: run for run in runs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=3_000_000)
    parser.add_argument("--work-dir", default=os.path.join(tempfile.gettempdir(), "cdxtally-bench"))
    parser.add_argument("--only", choices=parts, action="append")
    args = parser.parse_args()
    os.makedirs(folder := os.path.join(args.work_dir, str(args.lines)), exist_ok=True)
    os.chdir(folder)
    for name in args.only or parts:
        parts[name](args.lines)


if __name__ == "__main__":
    main()
