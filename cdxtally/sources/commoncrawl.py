"""Common Crawl's index files: the list of crawls, and a slice of a crawl read by range."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import quote

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.execution.workers import open_pool
from cdxtally.io import compression
from cdxtally.io.inputs import unpack
from cdxtally.io.lines import TOO_LONG, LineTooLong, line_blocks
from cdxtally.names import shown
from cdxtally.net import remote
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError
from cdxtally.sources import rows
from cdxtally.sources.pages import Pages
from cdxtally.sources.services import Blocked, Patience, api_json
from cdxtally.sources.zipnum import BlockList

PAGE_BYTES = 2 << 20  # compressed: about ten blocks


class Slice(NamedTuple):
    prefixes: tuple[bytes, ...]
    start: str | None = None
    end: str | None = None


class _Range(NamedTuple):
    url: str
    offset: int
    length: int


def list_crawls(api: str, patience: Patience) -> list[str]:
    """The crawls' ids, newest first."""
    with patience.client(api) as client:
        listing = api_json(client, api, "/collinfo.json")
    try:
        ids = [crawl["id"] for crawl in listing]
        ids.sort(key=lambda crawl: list(map(int, re.findall(r"\d+", crawl))), reverse=True)
    except (LookupError, TypeError):
        ids = []
    if not ids:
        raise InputError(f"{shown(api)}: the reply is not a list of crawls; check --api")
    return ids


def resolve(names: Sequence[str], api: str, patience: Patience) -> list[str]:
    """Ids for the names, with `latest` looked up. A crawl that is named twice counts once."""
    if "latest" in names:
        latest = list_crawls(api, patience)[0]
        messages.note(f"the latest crawl is {latest}")
        names = [latest if name == "latest" else name for name in names]
    return list(dict.fromkeys(names))


def shard_urls(base: str, crawl: str, patience: Patience) -> list[str]:
    """The files of a crawl's whole index. The listing also names files that hold no captures."""
    url = f"{base}/crawl-data/{crawl}/cc-index.paths.gz"
    with _explained(url, crawl), patience.client(base) as client:
        listing = b"".join(unpack(shown(url), remote.download(url, client)))
    paths = re.findall(rb"^(\S+/cdx-\d+\.gz)\r?$", listing, re.MULTILINE)
    if not paths:
        raise InputError(f"{shown(url)}: it names no index files; check --base-url")
    return [f"{base}/{quote(path)}" for path in paths]


def fetch(
    base: str, crawls: Sequence[str], wanted: Slice, pages: Pages, patience: Patience, jobs: int
) -> Iterator[bytes]:
    """Blocks of the slice's lines, crawl by crawl and in the index's order."""
    with patience.client(base) as client:
        ranges = [part for crawl in crawls for part in _ranges(client, base, crawl, wanted)]
    pages.agree(hashlib.sha256(repr([part[1:] for part in ranges]).encode()).hexdigest())
    missing = [part for number, part in enumerate(ranges) if not pages.has(number)]
    size = sum(part.length for part in missing)
    if missing:
        messages.note(f"fetching {size / 1e6:,.1f} MB of index blocks")
    jobs = min(jobs, len(missing))
    with open_pool(jobs) as pool:
        bodies = pool.map(partial(_download, patience.shared_by(jobs)), missing)
        for number, part in enumerate(ranges):
            yield from pages.page(number, partial(_lines, part, bodies, wanted))


def _ranges(client: Client, base: str, crawl: str, wanted: Slice) -> list[_Range]:
    folder = f"{base}/cc-index/collections/{crawl}/indexes"
    url = f"{folder}/cluster.idx"
    with _explained(url, crawl):
        spans = BlockList(shown(url), *remote.range_reader(url, client)).spans(
            wanted.prefixes, PAGE_BYTES
        )
    return [_Range(f"{folder}/{quote(span.shard)}", span.offset, span.length) for span in spans]


def _download(patience: Patience, part: _Range) -> bytes:
    with _explained(part.url):
        return remote.read_range(*part, _client(patience, part.url.rpartition("/")[0]))


@cache
def _client(patience: Patience, folder: str) -> Client:
    """A worker keeps its connection from one range to the next."""
    return patience.client(folder)


def _lines(part: _Range, bodies: Iterator[bytes], wanted: Slice) -> Iterator[bytes]:
    place = f"{shown(part.url)} from byte {part.offset}"
    chunks = compression.decompress(place, "gzip", [next(bodies)])
    try:
        for view in line_blocks(chunks, seam=lambda before, after: True):  # blocks end at lines
            block = bytes(view) if view[-1] == ord("\n") else bytes(view) + b"\n"
            yield rows.between(rows.starting_with(block, wanted.prefixes), wanted.start, wanted.end)
    except LineTooLong:
        raise InputError(f"{place}: {TOO_LONG}") from None


@contextmanager
def _explained(url: str, crawl: str | None = None) -> Iterator[None]:
    try:
        yield
    except HttpError as error:
        if error.status == 403:
            raise Blocked(
                f"{shown(url)}: blocked, as the server refuses us (403), which is how Common Crawl "
                "limits a client; wait some hours, then use fewer --jobs"
            ) from error
        if error.status == 404 and crawl:
            raise InputError(
                f"{shown(url)}: there is no crawl {crawl} here; see --list, or check --base-url"
            ) from error
        raise
