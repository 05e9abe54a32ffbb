"""cdx-gaps and cdx-export on made-up summaries, beside DuckDB on the same files.

    python benchmarks/summaries.py [--hosts 800000] [--rounds 1]

The two summaries take about 1.6 kB of disk for each of --hosts. Both sides' results are checked.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import Command, installed, measure

from mime_counter import KEYS, MimeCounter

WORDS = ["bank", "blog", "city", "garden", "museum", "news", "photo", "radio", "shop"]
TYPES = ["text/html", "text/html", "image/png", "text/css", "application/pdf", "text/javascript"]
HELD = 0.75  # each archive's share of all hosts

# The peer trusts every line, and holds what it likes in memory.
DUCKDB = "import sys, duckdb; duckdb.execute('SET enable_progress_bar = false; ' + sys.argv[1])"
ROWS = """
    CREATE MACRO summary(path) AS TABLE
    SELECT text[:space - 1] AS host, text[space:] AS periods
    FROM (SELECT text, instr(text, ' ') AS space
          FROM read_csv(path, sep = chr(1), header = false, quote = '', auto_detect = false,
                        columns = {text: VARCHAR}));"""
GAPS = """
    COPY (SELECT host, list_sum((periods -> '$.*.n_total')::BIGINT[]) AS captures,
                 list_max(json_keys(periods)) AS last_year
          FROM summary('{theirs}') ANTI JOIN summary('{ours}') USING (host)
          ORDER BY captures DESC, host) TO '{out}' (FORMAT csv)"""
EXPORT = """
    COPY (SELECT host, entry.key AS period, unnest(entry.value)
          FROM (SELECT host, unnest(map_entries(periods::JSON::MAP(VARCHAR, {counters}))) AS entry
                FROM summary('{ours}'))) TO '{out}' (FORMAT parquet, COMPRESSION zstd)"""
SUM = "COPY (SELECT sum({column}) FROM {table}) TO '{out}' (FORMAT csv, HEADER false)"


class Truth(NamedTuple):
    ours: int  # captures
    missed: int  # their captures of the hosts that we lack


class Contest(NamedTuple):
    title: str
    command: Command
    query: str
    table: str  # how DuckDB reads either result
    columns: tuple[str, str]  # to add up in ours and in the peer's
    expected: int


def histories(chance: random.Random) -> list[tuple[str, int]]:
    """Some hosts' JSON, each with its captures."""
    made = []
    for _ in range(30_000):
        periods = {}
        for year in sorted(chance.sample(range(2015, 2025), chance.choice([1, 1, 2, 2, 3, 4]))):
            counter = MimeCounter()
            for media_type in chance.choices(TYPES, k=chance.randint(1, 3)):
                count, scheme = int(chance.paretovariate(1.2)), chance.choice(["http", "https"])
                counter.add(media_type, scheme, count * chance.randint(300, 40_000), count)
            periods[year] = counter.as_dict()
        made.append((json.dumps(periods), sum(each["n_total"] for each in periods.values())))
    return made


def make_summaries(ours: Path, theirs: Path, hosts: int) -> Truth:
    chance = random.Random(1)
    rows, held, missed = histories(chance), 0, 0
    with ours.open("w") as our_file, theirs.open("w") as their_file:
        for word in WORDS:
            for number in range(round(hosts / HELD / len(WORDS))):
                host = f"{word}-{number:06x}.{chance.choice(['com', 'de', 'lu', 'org'])}"
                odds = chance.random()
                if odds < HELD:
                    text, captures = chance.choice(rows)
                    our_file.write(f"{host} {text}\n")
                    held += captures
                if odds > 1 - HELD:
                    text, captures = chance.choice(rows)
                    their_file.write(f"{host} {text}\n")
                    missed += captures * (odds >= HELD)
    return Truth(held, missed)


def duckdb(query: str) -> Command:
    return [sys.executable, "-c", DUCKDB, query]


def contests(folder: Path, hosts: int) -> list[Contest]:
    ours, theirs, out = folder / "ours", folder / "theirs", folder / "out"
    truth = make_summaries(ours, theirs, hosts)
    counters = f"STRUCT({', '.join(f'{key} BIGINT' for key in KEYS)})"
    return [
        Contest(
            "cdx-gaps",
            [installed("cdx-gaps"), ours, f"theirs={theirs}", "-o", out],
            ROWS + GAPS.format(ours=ours, theirs=theirs, out=out),
            f"read_csv('{out}')",
            ("theirs_captures", "captures"),
            truth.missed,
        ),
        Contest(
            "cdx-export --format parquet",
            [installed("cdx-export"), "-q", "--format", "parquet", ours, "-o", out],
            ROWS + EXPORT.format(ours=ours, counters=counters, out=out),
            f"read_parquet('{out}')",
            ("n_total", "n_total"),
            truth.ours,
        ),
    ]


def check(contest: Contest, column: str, folder: Path) -> None:
    measure(duckdb(SUM.format(column=column, table=contest.table, out=folder / "sum")))
    if (found := int((folder / "sum").read_text())) != contest.expected:
        sys.exit(f"{contest.title}: {column} adds up to {found:,}, not {contest.expected:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=800_000, help="in each summary")
    parser.add_argument("--rounds", type=int, default=1, help="of which the fastest counts")
    args = parser.parse_args()
    print(
        "| Command | Wall (s) | CPU (s) | Peak (MB) | DuckDB: wall | CPU | Peak | Speed over it |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for contest in contests(folder, args.hosts):
            costs = []
            for command, column in zip(
                [contest.command, duckdb(contest.query)], contest.columns, strict=True
            ):
                costs.append(min(measure(command) for _ in range(args.rounds)))
                check(contest, column, folder)
            figures = " | ".join(f"{c.wall:.1f} | {c.cpu:.1f} | {c.peak:.0f}" for c in costs)
            print(f"| {contest.title} | {figures} | {costs[1].wall / costs[0].wall:.2f} |")


if __name__ == "__main__":
    main()
