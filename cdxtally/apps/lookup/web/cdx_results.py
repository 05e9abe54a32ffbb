"""The captures that a CDX query asks for: filtered, collapsed, sorted and limited."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice

from cdxtally.apps.lookup import dates
from cdxtally.apps.lookup.listing import KeyEntry
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.apps.lookup.web.cdx_fields import Values, values_of
from cdxtally.apps.lookup.web.cdx_query import CdxQuery
from cdxtally.captures.dates import within
from cdxtally.execution.sorting import Sorter
from cdxtally.io.scratch import scratch_folder

_SECONDS_A_CAPTURE = 0.0002  # many times what it takes to send one
_SORT_MEMORY = 4 << 20
_HIGHEST_RANK = 10**15 - 1


class Allowance:
    """The processor time that a query may use: some seconds, and a little for each capture sent.

    So a reply of any size goes through, while a search that finds next to nothing is stopped.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._earned = seconds, 0.0
        self._started: float | None = None

    def spent_on(self, entries: Iterable[KeyEntry]) -> Iterator[KeyEntry]:
        for number, entry in enumerate(entries):
            if number % 8 == 0:
                self._check()
            yield entry

    def earned_by(self, entries: Iterable[KeyEntry]) -> Iterator[KeyEntry]:
        for entry in entries:
            self._earned += _SECONDS_A_CAPTURE
            yield entry

    def _check(self) -> None:
        now = time.thread_time()
        if self._started is None:  # the first capture may have waited for an old store's keys
            self._started = now
        if now - self._started > self._seconds + self._earned:
            raise BadQuery(
                f"the query has searched for over {self._seconds:g} s with little to show; "
                "narrow the url, or ask page by page"
            )


def select(entries: Iterable[KeyEntry], query: CdxQuery, seconds: float) -> Iterator[KeyEntry]:
    """All but a positive `limit`, which is left to the caller, as it may want the next capture."""
    allowance = Allowance(seconds)
    found = allowance.spent_on(entries)
    if query.start or query.end:
        found = (entry for entry in found if within(entry.hit.timestamp, query.start, query.end))
    if query.filters:
        found = (entry for entry in found if _passes(values_of(entry), query))
    for collapse in query.collapses:
        found = _collapsed(found, collapse)
    if query.closest:
        found = _ranked(found, lambda _, hit: dates.distance(hit.timestamp, query.closest))
    elif query.reverse:
        found = _reversed(found)
    found = islice(found, query.offset, None)
    if query.limit < 0:
        found = _reversed(islice(_reversed(found), -query.limit))
    return allowance.earned_by(found)


def _passes(values: Values, query: CdxQuery) -> bool:
    return all(test(values) for test in query.filters)


def _collapsed(
    entries: Iterable[KeyEntry], collapse: Callable[[Values], str]
) -> Iterator[KeyEntry]:
    return (next(run) for _, run in groupby(entries, lambda entry: collapse(values_of(entry))))


def _reversed(entries: Iterable[KeyEntry]) -> Iterator[KeyEntry]:
    return _ranked(entries, lambda number, _: _HIGHEST_RANK - number)


def _ranked(entries: Iterable[KeyEntry], rank: Callable[[int, Hit], float]) -> Iterator[KeyEntry]:
    """Lowest first, and equals as they came. A long list is sorted on disk."""
    with scratch_folder() as folder:
        sorter = Sorter(folder, _SORT_MEMORY)
        for number, (key, hit) in enumerate(entries):
            place = f"{min(rank(number, hit), _HIGHEST_RANK):015.0f}{number:015}"
            sorter.add(["\t".join([place, key, *hit]).encode()])
        for batch in sorter.sorted():
            for line in batch:
                _, key, *fields = line.decode().split("\t")
                yield KeyEntry(key, Hit(*fields))
