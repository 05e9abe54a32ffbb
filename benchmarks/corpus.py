#!/usr/bin/env python3
"""Speed and memory of cdx-corpus terms and domains, on inputs that this script makes.

Needs the `dev` extra, for DuckDB and NumPy, and Linux, for the memory of a whole process tree.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from measure import Command, installed, race

VOCABULARY, DOMAINS, WORDS_PER_URL = 1_000_000, 200_000, 5
BUDGET_MB = 256
ROWS_PER_FILE, ROWS_PER_HOST = 10_000_000, 60  # as in a crawl
SUFFIXES = ("com", "org", "de", "co.uk", "com.au")
_BATCH = 100_000

# The same counts in SQL, less the decoding, the stemming, the stop lists and the suffix list.
DUCKDB_TERMS = """
COPY (
  SELECT term, sum(n) AS frequency,
         array_to_string(list(domain ORDER BY n DESC, domain)[:1000], ',') AS domains
  FROM (
    SELECT term, domain, count(*) AS n
    FROM (SELECT split_part(url, '/', 3) AS domain,
                 unnest(regexp_extract_all(lower(url), '[a-z]{{6,}}')) AS term
          FROM read_csv('{input}', header=false, columns={{'url': 'VARCHAR'}}, delim='\t'))
    GROUP BY ALL)
  GROUP BY term ORDER BY frequency DESC, term
) TO '{output}'
"""
DUCKDB_DOMAINS = """
COPY (SELECT DISTINCT url_host_name FROM read_parquet('{input}')) TO '{output}' (HEADER false)
"""


def word(number: int, ending: str) -> str:
    """Six letters or more, with an ending that no stemmer touches and no stop word has."""
    number = number * 7919 % 1_000_003 + 1000  # so that rank and spelling are unrelated
    syllables = []
    while number:
        number, digit = divmod(number, 80)
        syllables.append("bcdfghjklmnprstv"[digit // 5] + "aeiou"[digit % 5])
    return "".join(syllables) + ending


def make_urls(path: Path, count: int) -> tuple[str, int]:
    """Distinct URLs in no order, with Zipf's law for words and domains. Returns the top term."""
    import numpy

    random = numpy.random.default_rng(1)

    def zipf(size: int, draws: int) -> numpy.ndarray:
        weights = numpy.cumsum(1 / numpy.arange(1, size + 1))
        return numpy.searchsorted(weights, random.random(draws) * weights[-1])

    words = [word(rank, "ok") for rank in range(VOCABULARY)]
    hosts = [f"www.{word(rank, 'ak')}.{SUFFIXES[rank % 5]}" for rank in range(DOMAINS)]
    top = 0
    with path.open("w") as file:
        for start in range(0, count, _BATCH):
            size = min(_BATCH, count - start)
            ranks = zipf(VOCABULARY, size * WORDS_PER_URL)
            top += int((ranks == 0).sum())
            rows = zip(zipf(DOMAINS, size).tolist(), ranks.reshape(size, -1).tolist(), strict=True)
            for number, (host, (a, b, c, d, e)) in enumerate(rows, start):
                file.write(
                    f"https://{hosts[host]}/{words[a]}/{words[b]}-{words[c]}-{words[d]}.html"
                    f"?q={words[e]}&id={number}\n"
                )
    return words[0], top


def make_parquet(path: Path, part: int, rows: int) -> None:
    """Hosts and little else, since neither side reads more, in SURT order."""
    import numpy
    import pyarrow
    import pyarrow.parquet

    random = numpy.random.default_rng(part)
    sites = sorted(f"{word(rank, 'ak')}{part}" for rank in range(rows // ROWS_PER_HOST))
    names = [f"{('www.', '', 'blog.')[rank % 3]}{site}.com" for rank, site in enumerate(sites)]
    owners = numpy.sort(random.integers(len(sites), size=rows, dtype=numpy.int32))
    table = pyarrow.table(
        {
            "url_host_name": pyarrow.array(names).take(owners),
            "fetch_status": numpy.full(rows, 200, numpy.int16),
        }
    )
    pyarrow.parquet.write_table(table, path, compression="gzip")


def elsewhere(function, *arguments):
    """A child starts with its parent's peak memory, so inputs are made in another process."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def duckdb_command(query: str, source: Path, output: Path) -> Command:
    sql = query.format(input=source, output=output)
    return [sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", sql]


def tree_memory(pid: int) -> float:
    """MB of a process and its children, with the pages that they share counted once."""
    total = 0.0
    with suppress(OSError, IndexError):  # it has just ended
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        total += int(rollup.split("Pss:")[1].split()[0]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(tree_memory, map(int, children.read_text().split())))
    return total


def peak_memory(command: Command) -> float:
    peak = 0.0
    with subprocess.Popen(command) as child:
        while child.poll() is None:
            peak = max(peak, tree_memory(child.pid))
            time.sleep(0.1)
    check(child.returncode == 0, "cdx-corpus failed")
    return peak


def check(condition: bool, problem: str) -> None:
    if not condition:
        sys.exit(f"wrong result: {problem}")


def check_terms(folder: Path, count: int, top: tuple[str, int]) -> None:
    with (folder / "terms.csv").open() as file:
        rows = csv.reader(file)
        next(rows)
        term, frequency, _ = next(rows)
        total = int(frequency) + sum(int(row[1]) for row in rows)
    occurrences = count * (WORDS_PER_URL + 1)  # the domain gives one
    check((term, int(frequency)) == top, f"the top term is {term} {frequency}, not {top}")
    check(0 <= total - 0.8 * occurrences < top[1], f"{total} is not 80% of {occurrences}")
    check(json.loads((folder / "stats.json").read_text())["counted"] == count, "lines are missing")


def bench_terms(folder: Path, count: int) -> None:
    urls = folder / "urls.txt"
    ours = [installed("cdx-corpus"), "terms", "-q", urls, folder / "terms.csv"]
    ours += ["--memory", f"{BUDGET_MB}M", "--tmp-dir", folder, "--stats", folder / "stats.json"]
    top = elsewhere(make_urls, urls, count)
    cost, peer = race([ours, duckdb_command(DUCKDB_TERMS, urls, folder / "peer.csv")], rounds=2)
    check_terms(folder, count, top)
    print(f"terms, {count:,} URLs: {count / cost.cpu:,.0f} a CPU second")
    print(
        f"  {cost.wall:.1f} s, {cost.wall / peer.wall:.2f} times DuckDB's {peer.wall:.1f} s "
        f"without stemming; largest process {cost.peak:.0f} MB, DuckDB {peer.peak:.0f} MB"
    )
    top = elsewhere(make_urls, urls, 10 * count)
    peak = peak_memory(ours)
    check_terms(folder, 10 * count, top)
    print(f"terms, {10 * count:,} URLs: {peak:.0f} MB in all processes (budget: {BUDGET_MB} MB)")


def same_hosts(ours: Path, theirs: Path) -> bool:
    return ours.read_text().split() == sorted(theirs.read_text().split())


def bench_domains(folder: Path, rows: int) -> None:
    table = folder / "subset=warc"
    table.mkdir()
    files = max(2, rows // ROWS_PER_FILE)
    for part in range(files):
        elsewhere(make_parquet, table / f"part-{part}.parquet", part, rows // files)
    ours, theirs = folder / "ours.txt", folder / "theirs.txt"
    cost, peer = race(
        [
            [installed("cdx-corpus"), "domains", "-q", "--unique", table, "-o", ours],
            duckdb_command(DUCKDB_DOMAINS, table / "*.parquet", theirs),
        ],
        rounds=3,
    )
    check(elsewhere(same_hosts, ours, theirs), "the hosts differ")
    print(
        f"domains --unique, {rows:,} rows: {cost.wall:.2f} s, {cost.wall / peer.wall:.2f} times "
        f"DuckDB's {peer.wall:.2f} s; CPU {cost.cpu:.2f} s and {peer.cpu:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=100_000, help="for terms; 0 skips it")
    parser.add_argument("--rows", type=int, default=40_000_000, help="for domains; 0 skips it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.urls:
            bench_terms(Path(folder), args.urls)
        if args.rows:
            bench_domains(Path(folder), args.rows)


if __name__ == "__main__":
    main()
