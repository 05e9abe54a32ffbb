"""Small WARC files and indexes, and the commands that tests run on them."""

import base64
import gzip
import hashlib
import io
import json
import uuid
from contextlib import contextmanager
from pathlib import Path

import requests
from warcio.archiveiterator import ArchiveIterator

from tests.servers import process
from tests.support import free_port, run

LEGEND = " CDX N b a m s k r M S V g\n"
DATE = "20200101000000"


def digest(payload):
    return base64.b32encode(hashlib.sha1(payload).digest()).decode()


def line(url, date=DATE, *, mime="text/html", status=200, sha="-", length=9, offset=0, file="a.gz"):
    return f"- {date} {url} {mime} {status} {sha} - - {length} {offset} {file}\n"


def index_of(urls):
    return LEGEND + "".join(map(line, urls))


class Warc:
    """Writes records byte by byte, and keeps the index lines that locate them."""

    def __init__(self, path, compress=gzip.compress):
        self.path, self.compress = Path(path), compress
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"")
        self.index, self.records = LEGEND, []

    def response(self, url, payload, date=DATE, status=200, http="", body=None, **listed):
        head = f"HTTP/1.1 {status} Fine\r\nContent-Type: text/html\r\n{http}\r\n".encode()
        block = head + (payload if body is None else body)
        self.add("response", url, date, block, digest(payload), status=status, **listed)

    def revisit(self, url, payload, date, **headers):
        block = b"HTTP/1.1 200 OK\r\n\r\n"
        sha = "-" if payload is None else digest(payload)
        self.add("revisit", url, date, block, sha, headers, mime="warc/revisit", status="-")

    def request(self, url, method, date=DATE):
        """It follows its response, and no index lists it."""
        index = self.index
        self.add("request", url, date, f"{method} / HTTP/1.1\r\n\r\n".encode(), "-")
        self.index = index

    def add(self, kind, url, date, block, sha, headers=None, **listed):
        fields = {
            "WARC-Type": kind,
            "WARC-Record-ID": uuid.uuid5(uuid.NAMESPACE_URL, f"{url} {date} {kind}").urn.join("<>"),
            "WARC-Date": "{}{}{}{}-{}{}-{}{}T{}{}:{}{}:{}{}Z".format(*date),
            "WARC-Target-URI": url,
            **({} if sha == "-" else {"WARC-Payload-Digest": f"sha1:{sha}"}),
            "WARC-Block-Digest": f"sha1:{digest(block)}",
            **{f"WARC-{name.replace('_', '-')}": text for name, text in (headers or {}).items()},
            "Content-Length": len(block),
        }
        head = "WARC/1.0\r\n" + "".join(f"{name}: {text}\r\n" for name, text in fields.items())
        self.records.append(f"{head}\r\n".encode() + block + b"\r\n\r\n")
        stored = self.compress(self.records[-1])
        place = {"length": len(stored), "offset": self.path.stat().st_size, "file": self.path.name}
        self.index += line(url, date, sha=sha, **place | listed)
        with self.path.open("ab") as file:
            file.write(stored)


def build(store, index, *flags, crawl="a", prefix=None, **options):
    """`index` is a path, or text for standard input."""
    words = ["--crawl", crawl, *(["--warc-prefix", prefix] if prefix else []), *flags]
    if isinstance(index, Path):
        return run("cdx-lookup", "build", store, *words, index, **options)
    return run("cdx-lookup", "build", store, *words, stdin=index, **options)


def query(store, *words):
    return json.loads(run("cdx-lookup", "query", store, *words).out)


def get(store, *words, **options):
    return run("cdx-lookup", "get", store, *words, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def read_warc(data):
    """Type, URL and payload of each record, with its digests checked."""
    return [
        (record.rec_type, record.rec_headers["WARC-Target-URI"], record.raw_stream.read())
        for record in ArchiveIterator(io.BytesIO(data), check_digests="raise")
    ]


class Api:
    def __init__(self, port, child):
        self.url, self.child = f"http://127.0.0.1:{port}", child

    def __call__(self, route, status=200, **parameters):
        reply = requests.get(self.url + route, parameters, timeout=120)
        assert reply.status_code == status, reply.text
        assert reply.headers["Content-Type"] == "application/json"
        return reply.json()

    def get(self, route, status=200, headers=None, **parameters):
        reply = requests.get(
            self.url + route, parameters, headers=headers, allow_redirects=False, timeout=120
        )
        assert reply.status_code == status, reply.text
        return reply


@contextmanager
def served(store, *flags):
    port = free_port()
    with process("cdx-lookup", "serve", store, "--port", port, *flags, port=port) as child:
        yield Api(port, child)
