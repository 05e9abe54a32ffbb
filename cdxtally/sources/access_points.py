"""OutbackCDX's access points, which hide rows after the scan cap has counted them.

A short or empty reply from one is therefore not the end.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from urllib.parse import parse_qs, urlsplit

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.net.http import Client
from cdxtally.sources.outbackcdx import RANGE_END, Collection, QueryResult
from cdxtally.sources.rows import Params

Answering = Generator[bytes, None, QueryResult]

_FIX = "use an address where the collection itself answers too, or a server without -r"


def open_collection(client: Client, url: str) -> Collection:
    """The reader that suits `http://host/NAME` or `http://host/NAME/ap/POINT`."""
    parts = urlsplit(url)
    if "filter" in parse_qs(parts.query):
        return _Unguided(client, url)
    if not (found := re.fullmatch(r"(.*/[^/]+)/ap/[^/]+", parts.path)):
        return Collection(client, url)
    guided = _Guided(client, parts._replace(path=found[1]).geturl(), url)
    return guided if guided.answers() else _Unguided(client, url)


class _Guided(Collection):
    """Walks the collection itself, and hands on only what the access point says to each query.

    The same query scans the same rows at both addresses, so the walk covers the access point too.
    """

    def __init__(self, client: Client, url: str, point_url: str) -> None:
        super().__init__(client, url)
        self._point = _Point(client, point_url)

    def answers(self) -> bool:
        try:
            return bool(self._first_rows(1))
        except InputError:  # public servers often let only the access point through
            return False

    def blocks(self, prefixes: Iterable[bytes]) -> Iterator[bytes]:
        self._point.choose_format()
        return super().blocks(sorted(prefixes))

    def _read(
        self, match: str, key: bytes, wanted: bytes, params: Params | None = None
    ) -> Answering:
        # The access point first: a row that is added in between then shortens the step.
        yield from self._point.whole_reply(match, key, wanted, params)
        unfiltered = super()._read(match, key, wanted, params)
        while True:
            try:
                next(unfiltered)
            except StopIteration as end:
                outcome: QueryResult = end.value
                return outcome


class _Point(Collection):
    def whole_reply(
        self, match: str, key: bytes, wanted: bytes, params: Params | None
    ) -> Iterator[bytes]:
        """A query's new rows, up to where its scan ends or further."""
        while (yield from self._read(match, key, wanted, params)).broken:
            if match != "exact" and key < self._cursor.key < RANGE_END:
                match, key = "range", self._cursor.key


class _Unguided(Collection):
    """Filtered rows alone. Only an unbroken way to a row beyond the wanted ones proves the end."""

    def __init__(self, client: Client, url: str) -> None:
        super().__init__(client, url)
        self._stalled = self._capped = self._ended_well = False

    def blocks(self, prefixes: Iterable[bytes]) -> Iterator[bytes]:
        yield from super().blocks(prefixes)
        if self._stalled and self._capped:
            raise self._unsure("the server has a scan cap, and filters rows after it", _FIX)
        if self._stalled:
            reason = "a filtered reply that a scan cap has cut looks like a whole one"
            messages.warn(str(self._unsure(reason, f"to be sure, {_FIX}")))

    def _read(
        self, match: str, key: bytes, wanted: bytes, params: Params | None = None
    ) -> Answering:
        outcome = yield from super()._read(match, key, wanted, params)
        if match != "prefix":  # which starts afresh, where the others carry on
            self._capped |= outcome.advanced and self._ended_well
            self._stalled |= not (outcome.advanced or outcome.passed)
        self._ended_well = not outcome.broken
        return outcome
