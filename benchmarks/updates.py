#!/usr/bin/env python3
"""What it costs to know which captures were counted, in CPU time against a scan that does not.

A plain run samples its inputs if it has several, and an update reads each new batch three times.
"""

import argparse
import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path

from indexes import index_lines
from measure import installed, measure

from cdxtally import Options, Tally


def write_files(folder: Path, lines: int, count: int) -> list[Path]:
    folder.mkdir()
    made, paths = index_lines(lines, 300, False), [folder / f"{n}.cdx" for n in range(count)]
    for path in paths:
        with path.open("w") as file:
            file.writelines(islice(made, lines // count))
    return paths


def scan_time(paths: list[Path], sampled: bool) -> float:
    with Tally(Options(jobs=1), warn_of_doubles=sampled) as tally:
        start = time.process_time()
        tally.add_indexes(paths)
        return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=600_000)
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()
    for count in (2, 1000):
        with tempfile.TemporaryDirectory() as scratch:
            folder, summary = Path(scratch, "indexes"), Path(scratch, "summary")
            paths = write_files(folder, args.lines, count)
            ratios = [scan_time(paths, True) / scan_time(paths, False) for _ in range(args.rounds)]
            command = [installed("cdx-summarize"), "--quiet", folder]
            plain, update = measure(command), measure([*command, "--update", summary])
            ledger = Path(f"{summary}.ledger").stat().st_size
        print(
            f"{count:5} files: sampling adds {statistics.median(ratios) - 1:.1%} to the scan; "
            f"an update takes {update.cpu / plain.cpu:.1f} times a plain run, "
            f"and writes a ledger of {ledger / 1000:,.0f} KB"
        )


if __name__ == "__main__":
    main()
