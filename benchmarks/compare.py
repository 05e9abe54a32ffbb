"""Times overlap, cdx-gaps and cdx-sketch beside a peer, on input whose results are known.

python benchmarks/compare.py [--hosts N] [--lines N]
"""

import argparse
import base64
import hashlib
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import Command, Cost, installed, measure, race

LABELS = ("A", "B", "C")
YEARS = (2022, 2023)


def holders(number: int) -> list[str]:
    """Each of the seven regions takes every seventh host or URL."""
    bits = number % 7 + 1
    return [label for at, label in enumerate(LABELS) if bits >> at & 1]


def region_sizes(count: int) -> Counter[str]:
    return Counter({" AND ".join(holders(at)): len(range(at, count, 7)) for at in range(7)})


def write_totals(folder: Path, hosts: int) -> int:
    lines = 0
    for label in LABELS:
        with open(folder / label, "w") as file:
            for number in range(hosts):
                if label in holders(number):
                    for year in YEARS:
                        captures = number % 997 + 1
                        file.write(f"site-{number:09}.lu {year} {captures} {captures * 7919}\n")
                        lines += 1
    return lines


def write_indexes(folder: Path, urls: int) -> int:
    lines = 0
    for label in LABELS:
        with open(folder / f"{label}.cdx", "w") as file:
            for number in range(urls):
                if label in holders(number):
                    host, path = f"site-{number // 50:07}", f"/news/2023/page-{number:09}.html"
                    digest = base64.b32encode(hashlib.sha1(path.encode()).digest()).decode()
                    file.write(
                        f"lu,{host}){path} 20230601120000 https://www.{host}.lu{path} text/html "
                        f"200 {digest} - - 5120 {number * 5120} crawl-00001.warc.gz\n"
                    )
                    lines += 1
    return lines


def check(what: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"wrong result: {what}")


def show(what: str, lines: int, cost: Cost, peer: str, peer_cost: Cost) -> None:
    rate = f"{lines / cost.wall:,.0f}" if lines else ""
    ratio = f"{cost.wall / peer_cost.wall:.1f} × {peer}"
    print(f"| {what} | {cost.wall:.2f} | {cost.cpu:.2f} | {rate} | {cost.peak:.0f} | {ratio} |")


def time_hosts(folder: Path, hosts: int) -> None:
    lines, output = write_totals(folder, hosts), folder / "output"
    expected = region_sizes(hosts)
    overlap: Command = [installed("overlap"), *LABELS, "-o", output]
    ours, merging = race([overlap, ["sort", "-m", *LABELS]], rounds=2)
    found = json.loads(output.read_text())
    for year in map(str, YEARS):
        check("overlap", {name: years[year][0] for name, years in found.items()} == expected)
    show(f"`overlap`, {hosts:,} hosts", lines, ours, "`sort -m`", merging)

    gaps = measure([installed("cdx-gaps"), "--format", "hosts", *LABELS], output)
    with open(output) as file:
        check("cdx-gaps", sum(1 for _ in file) == sum(expected[n] for n in ("B", "C", "B AND C")))
    show(f"`cdx-gaps`, {hosts:,} hosts", lines, gaps, "`sort -m`", merging)


def time_start(folder: Path) -> None:
    (folder / "tiny").write_text("a.lu 2023 1 1\n")
    ours, empty = race([[installed("overlap"), "tiny"], [sys.executable, "-c", ""]], rounds=20)
    show("`overlap`, one line", 0, ours, f"an empty Python ({empty.wall:.2f} s)", empty)


def time_urls(folder: Path, urls: int) -> None:
    lines, output = write_indexes(folder, urls), folder / "output"
    expected = region_sizes(urls)
    indexes = [f"{label}.cdx" for label in LABELS]
    # The peer takes the keys as they stand, and applies no counting rule.
    peer = measure(["sh", "-c", f"cut -d' ' -f1 {' '.join(indexes)} | sort -u"])

    everything = measure([installed("cdx-sketch"), "-q", "-o", "all.sketch", *indexes])
    show("`cdx-sketch`", lines, everything, "`cut` and `sort -u`", peer)

    labelled = [f"{label}={label}.cdx" for label in LABELS]
    exact = measure([installed("overlap"), "-q", "--by", "url", "-noyear", *labelled], output)
    found = json.loads(output.read_text())
    check("exact URLs", {name: value["estimate"] for name, value in found.items()} == expected)
    show("`overlap --by url`, indexes", lines, exact, "`cut` and `sort -u`", peer)

    for label in LABELS:
        measure([installed("cdx-sketch"), "-q", "-o", f"{label}.sketch", f"{label}.cdx"])
    labelled = [f"{label}={label}.sketch" for label in LABELS]
    rough = measure([installed("overlap"), "--by", "url", "-noyear", *labelled], output)
    found = json.loads(output.read_text())
    check("estimates", all(abs(found[n]["estimate"] / expected[n] - 1) < 0.04 for n in expected))
    show("`overlap --by url`, sketches", 0, rough, "`cut` and `sort -u`", peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=2_000_000, help="in the three totals files")
    parser.add_argument("--lines", type=int, default=1_200_000, help="in the three indexes")
    args = parser.parse_args()
    os.environ["LC_ALL"] = "C"
    print("| Run | Seconds | CPU seconds | Lines a second | Peak MB | Time beside a peer |")
    print("|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        time_start(Path(name))
        time_hosts(Path(name), args.hosts)
        time_urls(Path(name), args.lines * 7 // 12)


if __name__ == "__main__":
    main()
