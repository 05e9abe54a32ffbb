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

from cdxtally.apps.lookup.storage import urls
from cdxtally.apps.lookup.storage.urls import Domains
from cdxtally.captures.capture import MISSING, Capture
from cdxtally.urls.hosts import capture_host
from cdxtally.urls.surt import surt

APEX, POOLED = "", " "  # no host has a space
TAB = b"\t"
NOTE = b"\x1f"  # no field has a control character
LAST = b"\xff"  # sorts after any UTF-8
_POOLED_MARK = f"\t{POOLED}\t\t".encode()
_KEY_FIELDS = 6  # up to and including the URL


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
        self._site = lru_cache(maxsize=4096)(self._find_site)

    def add(self, capture: Capture, rows: list[bytes]) -> bool:
        """Append a capture's rows, or return False if it has no host."""
        key, timestamp, url, mime, status, digest, length, offset, filename = capture
        if not f"{url}{timestamp}{mime}{status}{digest}{length}{offset}{filename}".isprintable():
            timestamp, url, mime, status, digest, length, offset, filename = (
                urls.printable(field or "") for field in capture[1:]
            )
        if url in MISSING:
            url = _url_of_key(urls.printable(key))
        elif url[0] == "<":
            url = url[1:].removesuffix(">")
        start, rest = urls.split_url(url)
        if not (site := self._site(start)):
            return False
        path = urls.path_key(rest)
        facts = (
            f"{timestamp or '-'}\t{mime or '-'}\t{status or '-'}\t{digest or '-'}\t"
            f"{length or '-'}\t{offset or '-'}\t{filename or '-'}"
        )
        spelling = "" if start == site.origin and rest == path else url
        rows.append(f"{site.own}{path}\t{spelling}\t{facts}".encode())
        if site.pooled:
            rows.append(f"{site.pooled}{path}\t{url}\t{facts}".encode())
        return True

    def start_of(self, url: str) -> bytes:
        """What all the rows of a stored URL start with, its pooled ones aside."""
        start, rest = urls.split_url(url)
        site, path = self._site(start), urls.path_key(rest)
        assert site  # or it would not be stored
        spelling = "" if start == site.origin and rest == path else url
        return f"{site.own}{path}\t{spelling}\t".encode()

    def _find_site(self, start: str) -> _Site | None:
        if not (origin := urls.parse_origin(start)):
            return None
        subdomain, label, suffix = self._domains.split(origin.host)
        scope = scope_of(subdomain)
        pooled = None if scope == APEX else f"{label}\t{suffix}\t{POOLED}\t\t"
        return _Site(str(origin), f"{label}\t{suffix}\t{scope}\t{origin}\t", pooled)


def _url_of_key(key: str) -> str:
    """For an index with no URL column. The key has lost scheme, `www` and letter case."""
    if key.startswith(("http://", "https://", "ftp://")) and "://(" not in key:
        return key
    host = capture_host(key, "-")
    return f"{urls.Origin('http', host, '')}{urls.split_url(key)[1]}" if host else ""


def scope_of(subdomain: str) -> str:
    return APEX if subdomain in ("", "www") else subdomain[::-1]


def count_pooled(text: bytes) -> int:
    """How many of some rows, joined by newlines, are a capture's second row."""
    return text.count(_POOLED_MARK)


def parse_row(row: bytes, crawl: str) -> Hit:
    _, _, _, origin, path, url, *facts = row.replace(NOTE, TAB).decode().split("\t")
    return Hit(crawl, url or origin + path, *facts)


def surt_key(url: str) -> str:
    """The key that a URL is listed under. It needs no scheme."""
    start, rest = urls.split_url(url)
    return surt(f"{urls.parse_origin(start)}{urls.path_key(rest)}")


def key_rows(rows: list[bytes]) -> list[bytes]:
    """`key  url` for the URLs of some rows."""
    places = {tuple(row.decode().split("\t", _KEY_FIELDS)[3:_KEY_FIELDS]) for row in rows}
    return [
        f"{surt(origin + path)}\t{url or origin + path}".encode()
        for origin, path, url in places
        if origin
    ]


def past_url(row: bytes) -> bytes:
    """A position after all the rows of this row's URL, and before any other that follows."""
    return TAB.join([*row.split(TAB)[:_KEY_FIELDS], LAST])
