#!/usr/bin/env python3
"""cdx-select on one CDX file: filtering and Parquet against DuckDB, and --sort against sort."""

import argparse
import filecmp
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Command, installed, measure, race

COLUMNS = ["key", "time", "url", "mime", "status", "digest", "r", "m", "length", "start", "file"]
DUCKDB = "import duckdb, sys; duckdb.execute('SET enable_progress_bar = false;' + sys.argv[1])"
PDFS = ["--mime", "application/pdf", "--from", "2023", "--to", "2023"]


def duckdb(index: Path, condition: str, form: str) -> Command:
    """It takes every field as text, and trusts every line."""
    columns = dict.fromkeys(COLUMNS, "VARCHAR")
    how = "delim=' ', skip=1, header=false, quote='', escape='', auto_detect=false"
    query = f"FROM read_csv('{index}', {how}, columns={columns}) WHERE {condition}"
    return [sys.executable, "-c", DUCKDB, f"COPY ({query}) TO '/dev/stdout' ({form})"]


def same_lines(ours: Command, theirs: Command, folder: Path) -> bool:
    """But for the legend, which the peer may leave out."""
    outputs = folder / "ours", folder / "theirs"
    for command, output in zip((ours, theirs), outputs, strict=True):
        measure(["sh", "-c", '"$@" | grep -v "^ CDX"', "sh", *command], output)
    return filecmp.cmp(*outputs, shallow=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_500_000)
    parser.add_argument("--index", type=Path, help="time this 11-field CDX file, and make none")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        index, shuffled = args.index or folder / "index.cdx", folder / "shuffled.cdx"
        if not args.index:
            writer = Path(__file__).with_name("indexes.py")
            measure([sys.executable, writer, "cdx", str(args.lines), "100"], index)
        script = '{ head -1 "$0"; tail -n +2 "$0" | shuf --random-source="$0"; } > "$1"'
        subprocess.run(["sh", "-c", script, index, shuffled], check=True)
        select = [installed("cdx-select"), "--quiet", "--format"]
        pdfs, direct = "mime = 'application/pdf' AND time ^@ '2023'", "USE_TMP_FILE false"
        jobs: dict[str, tuple[Command, Command]] = {
            "PDFs of a year / DuckDB": (
                [*select, "cdx", *PDFS, index],
                duckdb(index, pdfs, f"DELIMITER ' ', HEADER false, QUOTE '', {direct}"),
            ),
            "Parquet / DuckDB": (
                [*select, "parquet", index],
                duckdb(index, "true", f"FORMAT parquet, COMPRESSION zstd, {direct}"),
            ),
            "--sort / sort": (
                [*select, "cdx", "--sort", shuffled],
                ["env", "LC_ALL=C", "sort", "-S", "256M", "--parallel", "2", shuffled],
            ),
        }
        print(f"{index.stat().st_size / 1e6:,.0f} MB")
        for job, commands in jobs.items():
            if "parquet" not in commands[0] and not same_lines(*commands, folder):
                sys.exit(f"{job}: the outputs differ")
            ours, peer = race(commands)
            print(
                f"{job:25}{ours.wall:6.2f} /{peer.wall:6.2f} s"
                f"{ours.cpu:7.2f} /{peer.cpu:6.2f} s of CPU{ours.peak:6.0f} /{peer.peak:4.0f} MB"
                f"{peer.wall / ours.wall:6.2f} times as fast"
            )


if __name__ == "__main__":
    main()
