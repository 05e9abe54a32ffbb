"""Captures in the order of a CDX file: by SURT key, and then by time."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import dropwhile, groupby, islice, repeat
from typing import NamedTuple

from cdxtally.apps.lookup import search
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.rows import LAST, TAB, Hit, parse_row, surt_key
from cdxtally.apps.lookup.storage.segments import Reader
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.messages import excerpt

MATCH_TYPES = ("exact", "prefix", "host", "domain")


class KeySpan(NamedTuple):
    """The key rows from `low` up to, and without, `high`."""

    low: bytes
    high: bytes


class Match(NamedTuple):
    """What a URL or pattern selects."""

    spans: list[KeySpan]  # in order
    exact: bool = False


class KeyEntry(NamedTuple):
    key: str
    hit: Hit


def parse_match(snapshot: Snapshot, pattern: str, match_type: str = "") -> Match:
    """`*.example.com` is a domain, `example.com/a*` a prefix, and `*` everything."""
    if match_type not in ("", *MATCH_TYPES):
        raise BadQuery(f"matchType is {excerpt(match_type)}; give one of {', '.join(MATCH_TYPES)}")
    text = pattern.strip()
    if text == "*":
        return Match([_starting("")])
    scheme, mark, rest = text.partition("*.")
    if mark and scheme in ("", "http://", "https://"):
        text, match_type = rest.removesuffix("*"), match_type or "domain"
        if match_type != "domain" or text.rstrip("/").count("/"):
            raise BadQuery("*. stands for a whole domain; leave out the path and the matchType")
    # MediaWiki ends the URLs of its scripts and styles with `&*`.
    elif text.endswith("*") and match_type != "exact" and not text.endswith("&*"):
        text, match_type = text[:-1], match_type or "prefix"
    target = search.parse_target(text, snapshot.domains)
    key = surt_key(f"{target.origin}{target.path}")
    host = key.partition(")")[0]
    if match_type == "domain":
        return Match([_starting(host + mark) for mark in "),:"])
    if match_type == "host":
        return Match([_starting(f"{host})")])
    if match_type == "prefix":  # a key drops the closing slash or question mark that narrows it
        ending = text[-1] if text[-1] in "/?" and text[-1] != key[-1] else ""
        return Match([_starting(key + ending)])
    return Match([_starting(f"{key}\t")], exact=True)


def _starting(text: str) -> KeySpan:
    start = text.encode(errors="replace")
    return KeySpan(start, start + LAST)


def entries(
    snapshot: Snapshot, crawls: Sequence[str], match: Match, start: KeyEntry | None = None
) -> Iterator[KeyEntry]:
    """The captures that match, from `start` on.

    A POST is no capture of the page that it was sent to, so an exact match leaves it out.
    """
    found = _entries(snapshot, crawls, _clipped(match, start.key.encode() if start else b"", LAST))
    if start:
        found = dropwhile(lambda entry: _order(entry) < _order(start), found)
    return (entry for entry in found if not entry.hit.request_key) if match.exact else found


def holds(snapshot: Snapshot, wanted: KeyEntry) -> bool:
    crawls = [wanted.hit.crawl] if wanted.hit.crawl in snapshot.crawls else []
    return wanted in islice(entries(snapshot, crawls, Match([_starting("")]), wanted), 1)


def _entries(snapshot: Snapshot, crawls: Sequence[str], spans: list[KeySpan]) -> Iterator[KeyEntry]:
    def urls(crawl: str, name: str) -> Iterator[tuple[bytes, bytes, str, str, Reader]]:
        keys, captures = Reader(snapshot.keys[name].open()), Reader(snapshot.segments[name])
        for span in spans:
            for row in keys.between(*span):
                key, _, start = row.partition(TAB)
                yield key, start + TAB, crawl, name, captures

    def of_url(key: str, start: bytes, crawl: str, captures: Reader) -> Iterator[KeyEntry]:
        hits = map(parse_row, captures.between(start, start + LAST), repeat(crawl))
        return map(partial(KeyEntry, key), hits)

    merged = heapq.merge(*(urls(*segment) for segment in _segments(snapshot, crawls)))
    for key, group in groupby(merged, lambda found: found[0].decode()):
        streams = [of_url(key, start, crawl, captures) for _, start, crawl, _, captures in group]
        yield from heapq.merge(*streams, key=_order) if len(streams) > 1 else streams[0]


def _order(entry: KeyEntry) -> tuple[object, ...]:
    key, hit = entry
    return key, hit.timestamp, hit[1:], hit.crawl


def _segments(snapshot: Snapshot, crawls: Iterable[str]) -> list[tuple[str, str]]:
    return [(crawl, name) for crawl in crawls for name in snapshot.crawls[crawl].segments]


def _clipped(match: Match, low: bytes, high: bytes) -> list[KeySpan]:
    return [KeySpan(max(span.low, low), min(span.high, high)) for span in match.spans]


def page_count(snapshot: Snapshot, crawls: Sequence[str], match: Match, blocks: int) -> int:
    """How many pages of about so many blocks of URLs a match makes."""
    if not any(entries(snapshot, crawls, match)):
        return 0
    return 1 + sum(1 for _ in _page_starts(snapshot, crawls, match, blocks))


def page(
    snapshot: Snapshot, crawls: Sequence[str], match: Match, blocks: int, number: int
) -> Match | None:
    """One page of a match, counted from 0, or None past the last. No page splits a key."""
    low = b""
    starts = _page_starts(snapshot, crawls, match, blocks)
    if number and not (low := next(islice(starts, number - 1, None), b"")):
        return None
    return match._replace(spans=_clipped(match, low, next(starts, LAST)))


def _page_starts(
    snapshot: Snapshot, crawls: Sequence[str], match: Match, blocks: int
) -> Iterator[bytes]:
    """Where each page but the first starts. This reads no block."""
    files = [snapshot.keys[name].open() for _, name in _segments(snapshot, crawls)]
    for span in [] if match.exact else match.spans:
        for row in heapq.merge(*(file.milestones(*span, blocks) for file in files)):
            yield row.partition(TAB)[0]


def write_token(entry: KeyEntry) -> str:
    """A name for a capture. It outlasts builds and restarts."""
    return search.as_token("\t".join([entry.key, *entry.hit]).encode())


def read_token(token: str, parameter: str) -> KeyEntry:
    try:
        key, *fields = search.from_token(token).decode().split("\t")
        return KeyEntry(key, Hit(*fields))
    except (ValueError, TypeError):
        raise BadQuery(f"this {parameter} is not one of ours; copy it whole") from None
