#!/usr/bin/env python3
"""An OutbackCDX dump against curl, the cost of a Common Crawl slice, and one core's rate."""

import argparse
import base64
import gzip
import mmap
import random
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from measure import installed, measure, race

CRAWL = "CC-MAIN-2024-30"
INDEXES = f"cc-index/collections/{CRAWL}/indexes"
BLOCK_LINES = 3000
HTTP_CHUNK = 4096  # as small as the chunks of Java's own web server
SHARES = {"com": 0.5, "de": 0.2, "lu": 0.05, "org": 0.25}
LINE = (
    '{tld},site{site:07})/{path} 202407{day:02}120000 {{"url": "https://www.site{site:07}.{tld}/'
    '{path}", "mime": "{mime}", "mime-detected": "{mime}", "status": "{status}", "digest": '
    '"{digest}", "length": "{length}", "offset": "{offset}", "filename": "crawl-data/' + CRAWL + "/"
    'segments/17207635{segment:05}.30/warc/CC-MAIN-20240712161324-20240712191324-{file:05}.warc.gz"'
    ', "charset": "UTF-8", "languages": "eng"}}\n'
)


def make_lines(count: int) -> Iterator[bytes]:
    """Sorted lines in the form of Common Crawl's, about 75 for each domain."""
    chance, site = random.Random(1), 0
    for tld, share in SHARES.items():
        for number in range(int(count * share)):
            site += chance.random() < 1 / 75
            yield LINE.format(
                tld=tld,
                site=site,
                path=f"news/{number:08}/{chance.getrandbits(48):x}.html",
                day=chance.randint(12, 25),
                mime=chance.choice(["text/html"] * 18 + ["application/pdf", "text/plain"]),
                status=chance.choice([200] * 8 + [301, 404]),
                digest=base64.b32encode(chance.randbytes(20)).decode(),
                length=chance.randint(500, 90_000),
                offset=chance.getrandbits(30),
                segment=chance.randrange(100),
                file=chance.randrange(900),
            ).encode()


def write_inputs(folder: Path, count: int) -> None:
    """The same lines as a plain file, as a chunked HTTP body, and as a ZipNum index."""
    (folder / INDEXES).mkdir(parents=True)
    lines = make_lines(count)
    with (
        open(folder / "plain.cdxj", "wb") as plain,
        open(folder / "chunked", "wb") as chunked,
        open(folder / INDEXES / "cdx-00000.gz", "wb") as shard,
        open(folder / INDEXES / "cluster.idx", "wb") as summary,
    ):
        while block := b"".join(islice(lines, BLOCK_LINES)):
            plain.write(block)
            for start in range(0, len(block), HTTP_CHUNK):
                chunk = block[start : start + HTTP_CHUNK]
                chunked.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            packed = gzip.compress(block, 6)
            first = block[: block.index(b" {")]
            summary.write(b"%b\tcdx-00000.gz\t%d\t%d\t0\n" % (first, shard.tell(), len(packed)))
            shard.write(packed)
        chunked.write(b"0\r\n\r\n")


class Server(ThreadingHTTPServer):
    """An OutbackCDX with the collection `demo`, and Common Crawl's files. It costs little CPU."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.range_bytes = folder, []
        with open(folder / "plain.cdxj", "rb") as file:
            self.text = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def line_from(self, key: bytes) -> int:
        """The offset of the first line that does not sort below `key`."""
        low, high = 0, len(self.text)
        while low < high:
            start = self.text.rfind(b"\n", 0, (low + high) // 2) + 1
            end = self.text.find(b"\n", start) + 1
            low, high = (end, high) if self.text[start:end] < key else (low, start)
        return low


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        parts = urlsplit(self.path)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        if parts.path == "/api/collections":
            self.send_body(b'["demo"]')
        elif parts.path != "/demo":
            self.send_range(self.server.folder / parts.path[1:])
        elif query["urlkey"] or "limit" in query:
            self.send_rows(query)
        else:
            self.start(200, {"Transfer-Encoding": "chunked"})
            with open(self.server.folder / "chunked", "rb") as file:
                self.connection.sendfile(file)

    def send_rows(self, query: dict[str, str]) -> None:
        """The short replies with which a client makes sure that it has everything."""
        key = query["urlkey"].encode()
        end = {"range": b"~", "prefix": key + b"\xff", "exact": key + b"!"}[query["matchType"]]
        start, stop = self.server.line_from(key), self.server.line_from(end)
        lines = self.server.text[start : min(stop, start + 65536)].splitlines(keepends=True)
        self.send_body(b"".join(lines[: int(query.get("limit", len(lines)))]))

    def send_range(self, path: Path) -> None:
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        length, given = last - first + 1, f"bytes {first}-{last}/{path.stat().st_size}"
        self.server.range_bytes.append(length)
        self.start(206, {"Content-Range": given, "Content-Length": str(length)})
        with open(path, "rb") as file:
            self.connection.sendfile(file, first, length)

    def send_body(self, body: bytes) -> None:
        self.start(200, {"Content-Length": str(len(body))})
        self.wfile.write(body)

    def start(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


def report_dump(folder: Path, url: str) -> None:
    curl, local, served = race(
        [
            ["curl", "-sSf", f"{url}/demo?urlkey=&matchType=prefix&output=cdxj"],
            [installed("cdx-summarize"), "-q", folder / "plain.cdxj", "-o", folder / "local"],
            [installed("cdx-summarize-outbackcdx"), "-q", url, "-o", folder / "served"],
        ]
    )
    check_same(folder / "local", folder / "served")
    print(f"curl, the dump             {curl.wall:6.2f} s")
    print(f"cdx-summarize, the file    {local.wall:6.2f} s")
    print(f"cdx-summarize-outbackcdx   {served.wall:6.2f} s, {served.peak:.0f} MB")
    print(f"  against the sum of both  {served.wall / (curl.wall + local.wall):6.2f} x (aim: 2)")


def report_slice(folder: Path, url: str, server: Server) -> None:
    words = ["commoncrawl", CRAWL, "--match", "*.lu", "--base-url", url, "-q"]
    cost = measure([installed("cdx-fetch"), *words], folder / "fetched")
    measure(["grep", "^lu,", folder / "plain.cdxj"], folder / "grepped")
    check_same(folder / "fetched", folder / "grepped")
    share = (folder / "grepped").stat().st_size / (folder / "plain.cdxj").stat().st_size
    own = share * (folder / INDEXES / "cdx-00000.gz").stat().st_size
    ratio = sum(server.range_bytes) / own
    print(f"cdx-fetch commoncrawl      {cost.wall:6.2f} s, {cost.peak:.0f} MB")
    print(f"  bytes against the slice  {ratio:6.2f} x, in {len(server.range_bytes)} requests")


def report_rate(folder: Path, count: int) -> None:
    shard = folder / INDEXES / "cdx-00000.gz"
    command = [installed("cdx-summarize"), "-q", "-j", "1", shard, "-o", folder / "packed"]
    cpu = min(measure(command).cpu for _ in range(3))
    check_same(folder / "local", folder / "packed")
    rate = f"{shard.stat().st_size / 1e6 / cpu:.0f} MB of gzip and {count / 1e6 / cpu:.2f}M lines"
    print(f"one core, gzipped CDXJ     {cpu:6.2f} s of CPU: {rate} a second")


def check_same(one: Path, other: Path) -> None:
    if not one.stat().st_size or subprocess.run(["cmp", one, other]).returncode:
        sys.exit(f"wrong result: {one.name} and {other.name} differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000)
    count = parser.parse_args().lines
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, count)
        print(f"{count:,} lines, {(folder / 'plain.cdxj').stat().st_size / 1e6:.0f} MB of CDXJ")
        with Server(folder) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            report_dump(folder, url)
            report_slice(folder, url, server)
            server.shutdown()
        report_rate(folder, count)


if __name__ == "__main__":
    main()
