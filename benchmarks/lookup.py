#!/usr/bin/env python3
"""cdx-lookup on a store of --rows captures, and on one a tenth of that size.

A quarter of the captures are of one domain, half of them on its many subdomains. The peer for
a build is a plain SQLite table with one index, filled by a Python loop.
"""

import argparse
import http.client
import json
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

from measure import Cost, installed, measure

from cdxtally.io.inputs import read_chunks
from cdxtally.io.outputs import open_output

LOOKUP = installed("cdx-lookup")
GROUP = 100  # captures of one small domain, or of one folder of the huge domain
SUFFIXES = ("com", "org", "de", "co.uk")
FILES = 4
BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567" * 8  # a letter for each random byte
QUERIES, CLIENTS = 500, 32


def group_urls(group: int) -> list[tuple[str, str]]:
    """Host and path of each capture."""
    if group % 4:
        host = f"www.site{group}.{SUFFIXES[group // 4 % 4]}"
        return [(host, f"/articles/{page}/index.html") for page in range(GROUP)]
    return [
        (f"user{group + page}.huge.com" if page % 2 else "www.huge.com", f"/d{group}/{page}.html")
        for page in range(GROUP)
    ]


def write_index(path: Path, groups: range, cdxj: bool) -> None:
    chance = random.Random(groups.start)
    order = list(groups)
    chance.shuffle(order)
    with open_output(str(path)) as file:
        for group in order:
            lines = []
            digests = chance.randbytes(32 * GROUP).translate(BASE32).decode()
            for page, (host, rest) in enumerate(group_urls(group)):
                key = f"{','.join(host.removeprefix('www.').split('.')[::-1])}){rest}"
                start = f"{key} 202403{1 + page % 28:02}12{group % 60:02}{page % 60:02}"
                url, digest = f"https://{host}{rest}", digests[32 * page : 32 * page + 32]
                length, offset = 500 + chance.getrandbits(15), chance.getrandbits(30)
                name = f"crawl-{chance.getrandbits(11):05}.warc.gz"
                lines.append(
                    f'{start} {{"url": "{url}", "mime": "text/html", "status": "200", '
                    f'"digest": "{digest}", "length": "{length}", "offset": "{offset}", '
                    f'"filename": "{name}"}}\n'
                    if cdxj
                    else f"{start} {url} text/html 200 {digest} - - {length} {offset} {name}\n"
                )
            file.write("".join(lines).encode())


def make_indexes(folder: Path, rows: int, cdxj: bool = False) -> Path:
    folder.mkdir()
    with ProcessPoolExecutor() as pool:
        paths = [folder / f"{number}.cdx{'j' * cdxj}.zst" for number in range(FILES)]
        groups = rows // GROUP
        shares = [range(groups * n // FILES, groups * (n + 1) // FILES) for n in range(FILES)]
        list(pool.map(write_index, paths, shares, [cdxj] * FILES))
    return folder


def build(store: Path, indexes: Path, rows: int, *flags: str) -> Cost:
    cost = measure([LOOKUP, "build", store, "--crawl", "a", "--quiet", *flags, indexes])
    crawl = json.loads((store / "catalog.json").read_text())["crawls"]["a"]
    if sum(crawl["segments"].values()) != rows:
        sys.exit(f"{store} does not hold {rows} captures")
    return cost


def plain_table(database: str, indexes: str) -> None:
    def records() -> Iterator[list[str]]:
        for path in sorted(Path(indexes).iterdir()):
            rest = b""
            for chunk in read_chunks(str(path)):
                whole, _, rest = (rest + chunk).rpartition(b"\n")
                yield from (line.split(" ") for line in whole.decode().splitlines())

    with closing(sqlite3.connect(database)) as table:
        table.executescript("PRAGMA journal_mode = OFF; CREATE TABLE cdx (N,b,a,m,s,k,r,f,l,V,g)")
        table.executemany("INSERT INTO cdx VALUES (?,?,?,?,?,?,?,?,?,?,?)", records())
        table.execute("CREATE INDEX by_key ON cdx (N)")
        table.commit()


@contextmanager
def serving(store: Path) -> Iterator[int]:
    command = [LOOKUP, "serve", str(store), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.findall(r":(\d+)/", server.stderr.readline())[0])
        finally:
            server.terminate()


def ask(connection: http.client.HTTPConnection, group: int) -> float:
    """The seconds that a query for one group takes, with all metadata. Its answer is checked."""
    captures = group_urls(group)
    domain = captures[0][0] if group % 4 else f"huge.com/d{group}/"
    start = time.perf_counter()
    connection.request("GET", "/query_domain?" + urlencode({"domain": domain, "full": ""}))
    body = connection.getresponse().read()
    seconds = time.perf_counter() - start
    if set(json.loads(body)["data"]) != {f"https://{host}{rest}" for host, rest in captures}:
        sys.exit(f"wrong answer for {domain}")
    return seconds


def pick(chance: random.Random, rows: int, huge: bool) -> int:
    return 4 * chance.randrange(rows // GROUP // 4) + (0 if huge else chance.randint(1, 3))


def latencies(ports: dict[int, int], huge: bool) -> list[float]:
    """The 95th percentile in ms for each store. They take turns, so noise hits them alike."""
    chance = random.Random(1)
    times: dict[int, list[float]] = {rows: [] for rows in ports}
    with ExitStack() as stack:
        connections = {
            rows: stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
            for rows, port in ports.items()
        }
        for _ in range(QUERIES):
            for rows, connection in connections.items():
                times[rows].append(ask(connection, pick(chance, rows, huge)))
    return [1000 * statistics.quantiles(seconds, n=20)[-1] for seconds in times.values()]


def crowd(port: int, rows: int, each: int = 50) -> float:
    """Queries a second. Any error or wrong answer ends the benchmark."""

    def client(seed: int) -> None:
        chance = random.Random(seed)
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            for number in range(each):
                ask(connection, pick(chance, rows, huge=number % 2 == 0))

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    return CLIENTS * each / (time.perf_counter() - start)


def show_build(title: str, rows: int, cost: Cost, result: Path) -> None:
    size = sum(path.stat().st_size for path in [result, *result.glob("*")] if path.is_file())
    print(
        f"{title:<26}{rows:>12,}{rows / cost.wall:>10,.0f}{rows / cost.cpu:>14,.0f}"
        f"{cost.peak:>9.0f}{size / rows:>11.0f}",
        flush=True,
    )


def time_builds(folder: Path, small: int, large: int) -> dict[int, Path]:
    print(f"{'build':<26}{'rows':>12}{'rows/s':>10}{'rows/CPU s':>14}{'peak MB':>9}  bytes/row")
    indexes = make_indexes(folder / "cdx", small)
    table = folder / "peer.sqlite"
    peer = measure([sys.executable, __file__, "--peer", table, indexes])
    show_build("CDX, plain SQLite table", small, peer, table)
    table.unlink()
    cases = [
        ("CDX, one job", small, indexes, ["-j", "1"]),
        ("CDXJ", small, make_indexes(folder / "cdxj", small, cdxj=True), []),
        ("CDX", small, indexes, []),
        ("CDX", large, make_indexes(folder / "large", large), []),
    ]
    stores, costs = {}, []
    for number, (title, rows, source, flags) in enumerate(cases):
        stores[rows] = folder / f"store{number}"
        costs.append(build(stores[rows], source, rows, "--tmp-dir", str(folder), *flags))
        show_build(title, rows, costs[-1], stores[rows])
    print(f"speed against the plain table: {peer.wall / costs[2].wall:.2f}x\n")
    return stores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument("--tmp-dir", help="needs 400 bytes a row")
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        plain_table(*args.peer)
        return
    small = max(4, args.rows // 10 // GROUP) * GROUP
    large = 10 * small
    with tempfile.TemporaryDirectory(dir=args.tmp_dir) as folder, ExitStack() as stack:
        stores = time_builds(Path(folder), small, large)
        ports = {rows: stack.enter_context(serving(store)) for rows, store in stores.items()}
        print(f"{'100 results, p95 in ms':<30}{small:>12,}{large:>12,}   ratio")
        for title, huge in (("a whole domain", False), ("a path in the huge domain", True)):
            few, many = latencies(ports, huge)
            print(f"{title:<30}{few:>12.2f}{many:>12.2f}{many / few:>8.2f}")
        print(f"{CLIENTS} clients: no error, {crowd(ports[large], large):,.0f} queries/s")


if __name__ == "__main__":
    main()
