"""Chooses among a store's captures: the one that is asked for, and a revisit's original."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from cdxtally.apps.lookup import search
from cdxtally.apps.lookup.dates import distance
from cdxtally.apps.lookup.pages.payloads import bare_digest
from cdxtally.apps.lookup.storage import urls
from cdxtally.apps.lookup.storage.rows import Hit, parse_row
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.captures.capture import whole_number
from cdxtally.captures.rules import REVISIT
from cdxtally.errors import InputError
from cdxtally.urls.keys import url_key

_NEIGHBOURS = 10_000  # captures to compare with a URL whose query is not found as typed
_ORIGINALS = 10


def choose(snapshot: Snapshot, crawls: Sequence[str], url: str, at: str | None) -> Hit:
    """The capture nearest to `at`, or the latest. Other spellings count if the URL has none."""
    target = search.parse_target(url, snapshot.domains)

    def rank(hit: Hit) -> tuple[float, ...]:
        revisit = hit.mime == REVISIT
        return (
            not _is_located(hit),
            not hit.timestamp.startswith(at or ""),  # for `2020`, any day of it beats the eve
            distance(hit.timestamp, at),
            hit.url != url,
            not (revisit or hit.status.startswith("2")),
            revisit,
            not snapshot.crawls[hit.crawl].warc_prefix,
        )

    for hits in _spellings(snapshot, crawls, target):
        if best := min(hits, key=rank, default=None):
            return best
    raise InputError("the store has no capture of it; cdx-lookup query lists what a domain has")


def originals(snapshot: Snapshot, url: str, digest: str, date: str) -> list[Hit]:
    """The captures, in any crawl, that a revisit may refer to: the likeliest first.

    With no digest to go by, these are the URL's successes up to `date`.
    """
    target = search.parse_target(url, snapshot.domains)
    wanted = bare_digest(digest)

    def could_be(hit: Hit) -> bool:
        if hit.mime == REVISIT or not _is_located(hit):
            return False
        if wanted:  # an index may have no digests, or other ones: then the record must tell
            given = bare_digest(hit.digest)
            return given == wanted or len(given) != len(wanted)
        return hit.timestamp[:14] <= date and hit.status[0] in "2-"

    def rank(hit: Hit) -> tuple[bool, float]:
        return bare_digest(hit.digest) != wanted, distance(hit.timestamp, date)

    for hits in _spellings(snapshot, list(snapshot.crawls), target):
        if best := heapq.nsmallest(_ORIGINALS, filter(could_be, hits), key=rank):
            return best
    return []


def _is_located(hit: Hit) -> bool:
    return hit.filename != "-" and whole_number(hit.offset) is not None


def same_page(first: str, second: str) -> bool:
    """Whether two URLs differ only in what crawlers and indexers spell in their own ways."""
    return url_key("-", first) == url_key("-", second)


def _spellings(
    snapshot: Snapshot, crawls: Sequence[str], target: search.Target
) -> Iterator[Iterator[Hit]]:
    """The captures of a URL as typed, and then of ever looser spellings of it."""

    def hits(selection: search.Selection) -> Iterator[Hit]:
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
