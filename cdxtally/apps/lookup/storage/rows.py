"""A capture as a row: one line of bytes, whose order makes every query a few ranges.

The fields, between tabs:

    label  suffix  scope  origin  path  url  timestamp  mime  status  digest  length  offset  file

The scope is APEX for a domain's own pages and those of its `www`, and otherwise the subdomain
backwards, so that subdomains with the same ending sit together. A subdomain's capture has a
second row, with the scope POOLED and no origin. There the paths of all subdomains are in one
order, so a path prefix is one range, however many subdomains there are.

`url` is empty where origin and path spell it.

Two notes may follow, each after a NOTE: the key of a capture that answered a POST or the like, and
the id of the WARC or WACZ file that the capture was loaded from. Rows that differ only in their
notes are one capture.
"""

from functools import lru_cache
from typing import NamedTuple

from cdxtally import native
from cdxtally.apps.lookup.storage import urls
from cdxtally.apps.lookup.storage.urls import Domains
from cdxtally.captures.batch import Batch
from cdxtally.captures.capture import MISSING, Capture
from cdxtally.native.columns import Column, Mask, chained, negated
from cdxtally.native.texts import equals, fields
from cdxtally.urls.hosts import UNKNOWN_HOST, capture_host
from cdxtally.urls.surt import surt

APEX, POOLED = "", " "  # no host has a space
TAB = b"\t"
NOTE = b"\x1f"  # no field has a control character
LAST = b"\xff"  # sorts after any UTF-8
KEY_FIELDS = 6  # up to and including the URL


class Hit(NamedTuple):
    """A stored capture. A field that its index lacked is `-`."""

    crawl: str
    url: str
    timestamp: str
    mime: str
    status: str
    digest: str
    length: str
    offset: str
    filename: str
    request_key: str = ""  # only if the request was no GET
    source: str = ""


class _Site(NamedTuple):
    """What the rows of all captures under one origin start with."""

    origin: str
    own: str
    pooled: str | None


class RowMaker:
    def __init__(self, domains: Domains) -> None:
        self._domains = domains
        self._depths = domains.suffix_depths()
        self._site = lru_cache(maxsize=4096)(self._find_site)
        # For junk that passes for a host in a key, and for none in a URL.
        self._no_site = self._site_of(urls.Origin("http", UNKNOWN_HOST, ""))

    def rows_of(self, batch: Batch, source: str) -> Column:
        """The rows of some GETs, in any order. C takes plain URLs."""
        plain: Column = []
        if extension := native.load():
            place = batch.length, batch.offset, batch.filename
            facts = batch.timestamp, batch.mime, batch.status, batch.digest, *place
            notes = _notes("", source).encode()
            plain, left = extension.plain_store_rows(batch.url, facts, notes, self._depths)
            batch = batch.take(left)
        rows: list[bytes] = []
        for capture in batch.captures() if batch else ():
            self.add(capture, rows, "", source)
        return chained([plain, rows]) if rows else plain

    def add(self, capture: Capture, rows: list[bytes], request_key: str, source: str) -> None:
        """Append a capture's rows."""
        key, timestamp, url, mime, status, digest, length, offset, filename = capture
        if not f"{url}{timestamp}{mime}{status}{digest}{length}{offset}{filename}".isprintable():
            timestamp, url, mime, status, digest, length, offset, filename = (
                urls.printable(field or "") for field in capture[1:]
            )
        if url[:1] == "<":
            url = url[1:].removesuffix(">")
        start, rest = urls.split_url(url)
        if url in MISSING or not self._site(start) or _is_no_url(url, start, key):
            start, rest = urls.split_url(url := _url_of_key(urls.printable(key)) or url)
        site = self._site(start) or self._no_site
        path = urls.path_key(rest)
        facts = (
            f"{timestamp or '-'}\t{mime or '-'}\t{status or '-'}\t{digest or '-'}\t"
            f"{length or '-'}\t{offset or '-'}\t{filename or '-'}{_notes(request_key, source)}"
        )
        spelling = "" if start == site.origin and rest == path else url
        rows.append(f"{site.own}{path}\t{spelling}\t{facts}".encode())
        if site.pooled:
            rows.append(f"{site.pooled}{path}\t{url}\t{facts}".encode())

    def _find_site(self, start: str) -> _Site | None:
        origin = urls.parse_origin(start)
        return self._site_of(origin) if origin else None

    def _site_of(self, origin: urls.Origin) -> _Site:
        subdomain, label, suffix = self._domains.split(origin.host)
        scope = scope_of(subdomain)
        pooled = None if scope == APEX else f"{label}\t{suffix}\t{POOLED}\t\t"
        return _Site(str(origin), f"{label}\t{suffix}\t{scope}\t{origin}\t", pooled)


@lru_cache(maxsize=1)
def row_maker(suffix_rules: str) -> RowMaker:
    """Workers that are forked later find it made."""
    return RowMaker(Domains(suffix_rules))


def _notes(request_key: str, source: str) -> str:
    return f"\x1f{request_key}\x1f{source}" if request_key or source else ""


def _is_no_url(url: str, start: str, key: str) -> bool:
    """With no scheme, its first word is a host only if the key agrees."""
    return "//" not in start and capture_host(key, url) != capture_host("-", url)


def _url_of_key(key: str) -> str:
    """Where the URL is missing or junk. The key has lost scheme, `www` and letter case."""
    if key.startswith(("http://", "https://", "ftp://")) and "://(" not in key:
        return key
    host = capture_host(key, "-")
    return f"{urls.Origin('http', host, '')}{urls.split_url(key)[1]}" if host else ""


def scope_of(subdomain: str) -> str:
    return APEX if subdomain in ("", "www") else subdomain[::-1]


def is_own(rows: Column) -> Mask:
    """The rows that are not a capture's second."""
    return negated(equals(fields(rows, TAB, 2, 1), [POOLED.encode()]))


def without_notes(rows: Column) -> Column:
    return fields(rows, NOTE, 0, 1)


def parse_row(row: bytes, crawl: str) -> Hit:
    _, _, _, origin, path, url, *facts = row.replace(NOTE, TAB).decode().split("\t")
    return Hit(crawl, url or origin + path, *facts)


def surt_key(url: str) -> str:
    """The key that a URL is listed under. It needs no scheme."""
    start, rest = urls.split_url(url)
    return surt(f"{urls.parse_origin(start)}{urls.path_key(rest)}")


def past_url(row: bytes) -> bytes:
    """A position after all the rows of this row's URL, and before any other that follows."""
    return TAB.join([*row.split(TAB)[:KEY_FIELDS], LAST])
