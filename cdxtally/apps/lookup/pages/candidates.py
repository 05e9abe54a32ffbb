"""The captures that may be the one asked for, as far as the index can tell: the likeliest first."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from cdxtally.apps.lookup import search
from cdxtally.apps.lookup.dates import distance
from cdxtally.apps.lookup.storage import urls
from cdxtally.apps.lookup.storage.rows import Hit, parse_row
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.captures.capture import whole_number
from cdxtally.captures.rules import REVISIT
from cdxtally.urls.keys import url_key
from cdxtally.warc.payloads import bare_digest

_NEIGHBOURS = 10_000  # captures to compare with a URL whose query is not found as typed
_CANDIDATES = 50
_ORIGINALS = 10


class Wish(NamedTuple):
    url: str
    at: str | None  # None for the latest
    names_capture: bool = True  # a capture of that very second is wanted, even if it is no page

    def names(self, hit: Hit) -> bool:
        return self.names_capture and hit.timestamp[:14] == self.at


def of_url(snapshot: Snapshot, crawls: Sequence[str], wish: Wish) -> Iterator[list[Hit]]:
    """Those of the URL as typed, and then, at more cost, those of its other spellings."""
    seen: set[Hit] = set()
    for hits in _spellings(snapshot, crawls, search.parse_target(wish.url, snapshot.domains)):
        best = [hit for hit in likeliest(snapshot, hits, wish) if hit not in seen]
        yield best
        if best and wish.names(best[0]):
            return
        seen.update(best)


def likeliest(snapshot: Snapshot, hits: Iterable[Hit], wish: Wish) -> list[Hit]:
    spelling = _spelling(wish.url)

    def rank(hit: Hit) -> tuple[float, ...]:
        revisit = hit.mime == REVISIT
        return (
            not is_located(hit),
            not wish.names(hit),
            bool(hit.request_key) or (hit.status == "304" and not revisit),
            hit.status == "206",
            not hit.timestamp.startswith(wish.at or ""),  # for `2020`, any day of it beats the eve
            distance(hit.timestamp, wish.at),
            hit.url != wish.url and _spelling(hit.url) != spelling,
            hit.url != wish.url,
            not (revisit or hit.status.startswith("2")),
            revisit,
            not (hit.source or snapshot.crawls[hit.crawl].warc_prefix),
        )

    best = heapq.nsmallest(_CANDIDATES, hits, key=rank)
    return list(filter(wish.names, best)) if best and wish.names(best[0]) else best


def _spelling(url: str) -> tuple[str, str]:
    start, path = urls.split_url(url)
    return start.lower(), urls.path_key(path)


def has_path(hit: Hit, path: str) -> bool:
    """Whether it has this path and query, with or without a closing slash."""
    return _spelling(hit.url)[1].rstrip("/") == urls.path_key(path).rstrip("/")


def identity(hit: Hit) -> tuple[str, ...]:
    """The same for one capture in several crawls."""
    return hit.url, hit.timestamp, hit.status, hit.digest


def is_located(hit: Hit) -> bool:
    return hit.filename != "-" and whole_number(hit.offset) is not None


def originals(snapshot: Snapshot, url: str, digest: str, date: str) -> list[Hit]:
    """The captures, in any crawl, that a revisit may refer to: the likeliest first.

    With no digest to go by, these are the URL's successes up to `date`.
    """
    target = search.parse_target(url, snapshot.domains)
    wanted = bare_digest(digest)

    def could_be(hit: Hit) -> bool:
        if hit.mime == REVISIT or not is_located(hit):
            return False
        if wanted:  # an index may have no digests, or other ones: then the record must tell
            given = bare_digest(hit.digest)
            return given == wanted or len(given) != len(wanted)
        is_page = hit.status[0] in "2-" and hit.status != "206" and not hit.request_key
        return is_page and hit.timestamp[:14] <= date

    def rank(hit: Hit) -> tuple[bool, float]:
        return bare_digest(hit.digest) != wanted, distance(hit.timestamp, date)

    for hits in _spellings(snapshot, list(snapshot.crawls), target):
        if best := heapq.nsmallest(_ORIGINALS, filter(could_be, hits), key=rank):
            return best
    return []


def _spellings(
    snapshot: Snapshot, crawls: Sequence[str], target: search.Target
) -> Iterator[Iterator[Hit]]:
    """The captures of a URL as typed, and then of ever looser spellings of it."""

    def hits(selection: search.RowPrefixes) -> Iterator[Hit]:
        return (parse_row(*position) for position in search.search(snapshot, crawls, selection))

    yield hits(search.by_prefix(target, exact=True))
    path = urls.path_key(target.path.partition("#")[0])
    yield hits(search.by_page(target, f"{path}\t"))
    stem, mark, _ = path.partition("?")
    bare = stem.rstrip("/")
    # The same path with any query, or with none, and with or without a closing slash.
    starts = [variant + (mark or "\t") for variant in (bare, f"{bare}/") if variant]
    near = chain(*(islice(hits(search.by_page(target, start)), _NEIGHBOURS) for start in starts))
    wanted = url_key("-", f"{target.origin}{path}")
    yield (hit for hit in near if url_key("-", hit.url) == wanted)
