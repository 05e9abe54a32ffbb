"""Finds the rows that a query selects, and reads no others."""

import base64
import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from cdxtally.apps.lookup.storage import urls
from cdxtally.apps.lookup.storage.rows import APEX, LAST, POOLED, TAB, scope_of
from cdxtally.apps.lookup.storage.segments import Reader, Segment
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.apps.lookup.storage.urls import Domain, Domains, Origin
from cdxtally.errors import CdxtallyError
from cdxtally.messages import excerpt


class BadQuery(CdxtallyError):
    """The question is at fault, and not the store."""


class Target(NamedTuple):
    """A domain, URL or URL prefix that somebody typed."""

    origin: Origin
    domain: Domain
    path: str  # as typed, with the query


class RowPrefixes(NamedTuple):
    """What the leading fields of a row must start with. A closing tab makes one exact."""

    label: str
    suffix: str
    scopes: list[str]  # no two may overlap
    path: str
    takes_origin: Callable[[str], bool] | None = None


class Position(NamedTuple):
    """A place in the order of results."""

    row: bytes
    crawl: str


START = Position(b"", "")


def crawls_asked(snapshot: Snapshot, name: str) -> list[str]:
    """All crawls if no name is given. One that is misspelt must not pass for an empty one."""
    if not (crawls := snapshot.crawls_named(name)) and name:
        raise BadQuery(snapshot.no_such_crawl(name))
    return crawls


def as_token(data: bytes) -> str:
    """For a URL's query, where it needs no escapes."""
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_token(token: str) -> bytes:
    """Raises ValueError for any other text."""
    return base64.b64decode(token + "=" * (-len(token) % 4), b"-_", validate=True)


def parse_target(text: str, domains: Domains) -> Target:
    text = text.strip()
    start, path = urls.split_url(text[1:].removesuffix(">") if text[:1] == "<" else text)
    origin = urls.parse_origin(start) if start.isprintable() and " " not in start else None
    # A colon at the end is half of `http://`.
    if not origin or (start.endswith(":") and not origin.scheme):
        raise BadQuery(f"{excerpt(text)} names no domain; write example.com or example.com/path")
    return Target(origin, domains.split(origin.host), path)


def find_target(snapshot: Snapshot, text: str) -> Target:
    """Also knows `blog.mysite` for a subdomain and a label, if the store has only that reading."""
    target = parse_target(text, snapshot.domains)
    subdomain, label, suffix = target.domain
    if not suffix or snapshot.domains.is_ending(suffix.rpartition(".")[2]):
        return target

    def is_held(domain: Domain) -> bool:
        selection = by_domain(Target(target.origin, domain, ""))
        return any(search(snapshot, snapshot.crawls, selection))

    shifted = Domain(f"{subdomain}.{label}".removeprefix("."), suffix, "")
    if is_held(shifted) and not is_held(target.domain):
        return target._replace(domain=shifted)
    return target


def by_domain(target: Target) -> RowPrefixes:
    """Any scheme and subdomain, and any suffix unless one is given."""
    _, label, suffix = target.domain
    scopes = [_exact(APEX), _exact(POOLED)]
    return RowPrefixes(label, suffix and _exact(suffix), scopes, urls.path_key(target.path))


def by_prefix(target: Target, exact: bool) -> RowPrefixes:
    """URLs that start with the text, or that are it. With no scheme, any scheme will do."""
    subdomain, label, suffix = target.domain
    scheme, _, authority = str(target.origin).partition("://")
    whole_host = exact or bool(target.path)

    def takes_origin(origin: str) -> bool:
        its_scheme, _, its_authority = origin.partition("://")
        if target.origin.scheme and its_scheme != scheme:
            return False
        return its_authority == authority if whole_host else its_authority.startswith(authority)

    path = urls.path_key(target.path)
    return RowPrefixes(
        label, suffix, [_exact(scope_of(subdomain))], _exact(path) if exact else path, takes_origin
    )


def by_host_text(target: Target) -> RowPrefixes:
    """The hosts under a label that contain the text."""
    subdomain, label, suffix = target.domain
    if not subdomain:
        return by_domain(target)._replace(suffix=suffix)
    return RowPrefixes(
        label,
        suffix,
        [_exact(APEX), subdomain[::-1]],
        urls.path_key(target.path),
        lambda origin: target.origin.host in origin.partition("://")[2],
    )


def by_page(target: Target, path_start: str) -> RowPrefixes:
    """One host and port, under any scheme, with or without `www`."""
    subdomain, label, suffix = target.domain
    bare = urls.without_www(f"{subdomain}.").removesuffix(".")
    spellings = (subdomain, bare, f"www.{bare}".removesuffix("."))
    scopes = {_exact(scope_of(spelling)) for spelling in spellings}

    def takes_origin(origin: str) -> bool:
        parsed = urls.parse_origin(origin)
        return parsed is not None and parsed.port == target.origin.port

    return RowPrefixes(label, _exact(suffix), list(scopes), path_start, takes_origin)


def _exact(field: str) -> str:
    return f"{field}\t"


def search(
    snapshot: Snapshot, crawls: Iterable[str], selection: RowPrefixes, start: Position = START
) -> Iterator[Position]:
    """The selected rows in order, from `start` on."""
    streams = []
    for crawl in crawls:
        first = start.row + b"\0" if crawl < start.crawl else start.row
        for name in snapshot.crawls[crawl].segments:
            rows = _selected_rows(snapshot.segments[name], selection, first)
            streams.append(map(Position, rows, repeat(crawl)))
    return iter(heapq.merge(*streams))


def _selected_rows(segment: Segment, selection: RowPrefixes, first: bytes) -> Iterator[bytes]:
    reader = Reader(segment)

    def groups(parent: bytes, field_start: str) -> Iterator[bytes]:
        """`parent` with each value of the next field. It jumps from one value to the next."""
        wanted = parent + field_start.encode()
        position = max(wanted, first)
        while (row := reader.first_from(position)).startswith(wanted):
            group = row[: row.index(TAB, len(parent)) + 1]
            yield group
            position = group + LAST

    scopes = (
        scope
        for suffix in groups(_exact(selection.label).encode(), selection.suffix)
        for scope_start in sorted(selection.scopes)
        for scope in groups(suffix, scope_start)
    )
    for scope in scopes:
        for site in groups(scope, ""):
            origin = site[len(scope) : -1].decode()
            if selection.takes_origin is None or selection.takes_origin(origin):
                wanted = site + selection.path.encode()
                yield from reader.between(max(wanted, first), wanted + LAST)
