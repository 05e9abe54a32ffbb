#!/usr/bin/env python3
"""cdx-lookup serve against its peer, on one made-up index.

The CDX server races pywb, from the virtual environment in CDXTALLY_PYWB, on queries for one URL.
Every answer is checked.
"""

import argparse
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from measure import Command, installed, measure

LOOKUP = installed("cdx-lookup")
QUERIES, CLIENTS, ROUNDS = 500, 32, 3


class Case(NamedTuple):
    url: str
    timestamps: list[str]


class Server(NamedTuple):
    port: int
    route: str
    pid: int

    def connect(self) -> "closing[HTTPConnection]":
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))


def pick_cases(index: Path) -> list[Case]:
    """The URL after each of some random places in the index, with the times of its captures."""
    chance, cases = random.Random(1), []
    with index.open("rb") as file:
        for _ in range(QUERIES):
            file.seek(chance.randrange(int(0.99 * index.stat().st_size)))
            file.readline()
            runs = groupby((line.decode().split(" ") for line in file), lambda fields: fields[0])
            next(runs)  # it may have begun before
            captures = list(next(runs)[1])
            cases.append(Case(captures[0][2], sorted({fields[1] for fields in captures})))
    return cases


@contextmanager
def serving(command: Command, route: str, folder: Path) -> Iterator[Server]:
    """`command` ends with the flag for the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    offline = os.environ | {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, str(port)], cwd=folder, env=offline, **quiet) as child:
        try:
            while child.poll() is None and not listens(port):
                time.sleep(0.1)
            yield Server(port, route, child.pid)
        finally:
            child.terminate()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def ask(server: Server, connection: HTTPConnection, case: Case) -> float:
    start = time.perf_counter()
    connection.request("GET", f"{server.route}?{urlencode({'url': case.url, 'output': 'json'})}")
    body = connection.getresponse().read()
    seconds = time.perf_counter() - start
    if sorted({json.loads(line).get("timestamp") for line in body.splitlines()}) != case.timestamps:
        sys.exit(f"wrong answer for {case.url} from {server.route}: {body[:200]!r}")
    return seconds


def race_queries(ours: Server, pywb: Server, cases: list[Case]) -> None:
    """They take turns, so that noise hits them alike.

    Each query has a new connection. On a kept one, pywb's replies wait 40 ms for a delayed ACK.
    """
    times: dict[Server, list[float]] = {ours: [], pywb: []}
    for case in cases:
        for server, seconds in times.items():
            with server.connect() as connection:
                seconds.append(ask(server, connection, case))
    mine, theirs = (1000 * statistics.median(seconds) for seconds in times.values())
    print(f"one URL, median: {mine:.2f} ms, and pywb {theirs:.2f} ms")
    print(f"one URL, speed over pywb: {theirs / mine:.2f}")


def crowd(server: Server, cases: list[Case], each: int = 100) -> None:
    def client(seed: int) -> None:
        with server.connect() as connection:
            for case in random.Random(seed).choices(cases, k=each):
                ask(server, connection, case)

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    rate = CLIENTS * each / (time.perf_counter() - start)
    print(f"{CLIENTS} clients: no error, {rate:,.0f} queries a second")


def long_replies(server: Server, captures: int) -> None:
    def client(_: int) -> None:
        with server.connect() as connection:
            connection.request("GET", f"{server.route}?url=*&limit={captures}")
            if sum(1 for _ in connection.getresponse()) != captures:
                sys.exit("a long reply was cut short")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
    peak = Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    print(f"8 replies of {captures:,} captures at once: the server's peak is {int(peak) >> 10} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_500_000, help="default: %(default)s")
    parser.add_argument("--index", type=Path, help="a sorted CDX file of 11 fields to use instead")
    parser.add_argument("--tmp-dir", help="needs 500 bytes a row")
    args = parser.parse_args()
    pywb = Path(os.environ.get("CDXTALLY_PYWB", "")).absolute() / "bin/wayback"
    if not pywb.is_file():
        sys.exit("CDXTALLY_PYWB must name a virtual environment with pywb")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=args.tmp_dir)))
        index, store = folder / "collections/a/indexes/index.cdx", folder / "store"
        index.parent.mkdir(parents=True)
        if args.index:
            index.symlink_to(args.index.absolute())
        else:
            generator = Path(__file__).with_name("indexes.py")
            measure([sys.executable, generator, "cdx", str(args.rows), "50"], index)
        measure([LOOKUP, "build", store, "--crawl", "a", "--quiet", index])
        cases = pick_cases(index)
        ours = stack.enter_context(serving([LOOKUP, "serve", store, "--port"], "/cdx", folder))
        with serving([pywb, "-b", "127.0.0.1", "-p"], "/a/cdx", folder) as peer:
            race_queries(ours, peer, cases)
        crowd(ours, cases)
        long_replies(ours, min(args.rows, 100_000))


if __name__ == "__main__":
    main()
