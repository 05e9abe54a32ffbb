"""Every row of an OutbackCDX collection, once.

The server sends rows in order of key, then time. It has no pages, and a reply that hits its scan
cap ends like any other. So after each reply we ask again from the last key, until nothing is new.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote_from_bytes

from requests import Response

from cdxtally.errors import InputError
from cdxtally.messages import excerpt
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError, PassingError, Retries
from cdxtally.sources import rows
from cdxtally.sources.cursor import Cursor
from cdxtally.sources.rows import Params

ECHO_HEADER = "outbackcdx-urlkey"  # the key that the server really used
# The older names, which every version knows.
_TEXT_FIELDS = (
    "urlkey,timestamp,original,mimetype,statuscode,digest,redirecturl,robotflags,"
    "length,offset,filename"
)
_LOWEST = b"!"  # no key holds a space or a control character
RANGE_END = b"~"  # a range query stops below this
_SEEKS = 8  # past the last key, by raising each of its first letters in turn
_NO_CAP = "use a server that has a higher -r, or none"


def collections(client: Client, server: str) -> list[str]:
    try:
        names = client.get_json(f"{server}/api/collections")
    except HttpError as error:
        if error.status != 404:
            raise
        names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(
            f"{shown(server)}: no list of collections is here; "
            "give the root of an OutbackCDX server, and any collection with --collection"
        )
    return names


@dataclass
class QueryResult:
    """What came of one query."""

    known: int = 0  # rows that had been handed on before
    advanced: bool = False  # there were new rows
    passed: bool = False  # a row beyond the wanted ones came, so none of those is left
    broken: bool = False  # the reply failed after some new rows


class Collection:
    """The collection at `url`. It serves one `blocks` at a time."""

    def __init__(self, client: Client, url: str) -> None:
        self.client, self.url = client, url
        self._cursor = Cursor()
        self._format: Params = {"output": "cdxj"}  # text has no quoting for spaces in a URL
        self._longest = 0  # the scan cap is known to be at least this

    def blocks(self, prefixes: Iterable[bytes]) -> Iterator[bytes]:
        """Blocks of the rows whose keys have these prefixes: all of them, or an InputError."""
        self.choose_format()
        for prefix in prefixes:
            self._cursor = Cursor()
            yield from self._span(prefix)

    def choose_format(self) -> None:
        if (first := self._first_rows(1)) and not first[0].split(b" ", 2)[2].startswith(b"{"):
            self._format = {"fl": _TEXT_FIELDS}  # a server before 0.10 ignores `output`

    def _span(self, prefix: bytes) -> Iterator[bytes]:
        """A prefix query cannot be resumed, so ranges take over from its last key."""
        first = prefix.removesuffix(b" ")  # the space that ends a whole key is not part of it
        yield from self._read("prefix", first, prefix)
        start, more = first or _LOWEST, None
        while (start := max(start, self._cursor.key)) < RANGE_END:
            outcome = yield from self._read("range", start, prefix)
            if outcome.passed:
                return
            if outcome.advanced:
                continue
            if start == self._cursor.key:  # finish this key, then start just above it
                yield from self._rest_of_key(outcome.known)
                start, more = start + _LOWEST, self._has_rows_far_beyond(start)
            elif more is None:
                if not (more := self._has_rows_far_beyond(start)):
                    break
            elif more:
                reason = f"the server cannot read on after {excerpt(self._cursor.key or start)}"
                raise self._unsure(reason, "check its disk, and any filter that acts after -r")
            else:
                break
        if not prefix:
            yield from self._beyond_ranges()

    def _rest_of_key(self, known: int) -> Iterator[bytes]:
        """A range brought only `known` rows of its first key, which may have more than the cap.

        An exact query can start at a time, so it can step through them.
        """
        key = self._cursor.key

        def read_on(seconds: int) -> Generator[bytes, None, QueryResult]:
            since = f"{int(self._cursor.timestamp) + seconds:014}"
            return self._read("exact", key, key + b" ", {"from": since})

        while True:
            try:
                outcome = yield from read_on(0)
            except HttpError as error:
                if error.status == 400 and self._below_cap(known):
                    return  # the server takes no `from`, but the range had the whole key
                raise
            if outcome.advanced:
                continue
            # An alias sends an exact query to another key. Then only the range can tell.
            if self._below_cap(outcome.known or known):
                return
            if outcome.known == 1 and self._one_row_a_second:  # the cap is 1, or this is all
                outcome = yield from read_on(1)
                if outcome.advanced:
                    continue
                if not outcome.known:
                    return
            raise self._unsure(f"the key {excerpt(key)} fills the server's scan cap", _NO_CAP)

    def _has_rows_far_beyond(self, key: bytes) -> bool:
        """A damaged block or a filter plugin can end a scan as if at the last row. Seek past it."""
        for length, letter in enumerate(key[:_SEEKS]):
            if _LOWEST[0] <= letter < RANGE_END[0] - 1:
                later = key[:length] + bytes([letter + 1])
                if self._first_rows(1, "range", later):
                    return True
        return False

    def _beyond_ranges(self) -> Iterator[bytes]:
        """Only a prefix query reaches keys that start with `~`, and it cannot be resumed."""
        while (outcome := (yield from self._read("prefix", RANGE_END, RANGE_END))).advanced:
            pass
        if not self._below_cap(outcome.known):
            raise self._unsure("the keys that start with '~' fill the server's scan cap", _NO_CAP)

    def _read(
        self, match: str, key: bytes, wanted: bytes, params: Params | None = None
    ) -> Generator[bytes, None, QueryResult]:
        """One reply's new rows that start with `wanted`. A failure after some is progress."""
        retries = Retries(self.client.retries)
        while True:
            outcome = QueryResult()
            self._cursor.rewind()
            try:
                for block in self._reply(match, key, params or {}):
                    inside = rows.starting_with(block, (wanted,))
                    new, known = self._cursor.take(inside)
                    outcome.known += known
                    if new:
                        outcome.advanced = True
                        yield new
                    if len(inside) < len(block):
                        outcome.passed = True
                        break
                return outcome
            except PassingError as error:
                if outcome.advanced:
                    outcome.broken = True
                    return outcome
                self.client.back_off(retries, error)

    def _reply(self, match: str, key: bytes, params: Params) -> Iterator[bytes]:
        fragile = bool(re.search(rb"[%+&=]", key))
        sent = quote_from_bytes(key, "") if fragile and self._decodes_twice else key
        with self._ask({"urlkey": sent, "matchType": match, **self._format, **params}) as response:
            echo = response.headers.get(ECHO_HEADER)
            if echo is not None and key.isascii() and echo != key.decode():
                raise self._unsure(f"the server took the key {excerpt(key)} for {excerpt(echo)}")
            # Without the echo, only the first row shows that the key arrived intact.
            expected = key if echo is None and fragile and key == self._cursor.key else b""
            for block in rows.whole_lines(response):
                rows.check_rows(self.url, block)
                if not block.startswith(expected):
                    break
                expected = b""
                yield block
            if expected:
                raise self._unsure(f"the server did not resume at {excerpt(key)}")

    def _ask(self, params: Params) -> Response:
        # The server may drop self-redirects after its cap, so that an empty reply proves nothing.
        params = {**params, "omitSelfRedirects": "false"}
        if (response := rows.ask(self.client, self.url, params)) is None:
            raise HttpError(f"{shown(self.url)}: the server answered 404; check the address", 404)
        return response

    def _first_rows(self, count: int, match: str = "prefix", key: bytes = b"") -> list[bytes]:
        return self.client.persist(
            lambda: rows.head(self._reply(match, key, {"limit": count}), count)
        )

    def _below_cap(self, count: int) -> bool:
        """Whether a reply of `count` rows was whole: a longer one can be had, or there is none."""
        if count and count >= self._longest:
            self._longest = len(self._first_rows(count + 1))
        return not count or count < self._longest or self._holds_only(count)

    def _holds_only(self, count: int) -> bool:
        """The cube counts past the cap. Its fifth column is a number of rows."""
        with suppress(HttpError, ValueError, IndexError):
            with self.client.get(f"{self.url}/cube", stream=True) as response:
                cube, whole = replies.read_body(response, 64 << 10)
            return whole and sum(int(line.split()[4]) for line in cube.splitlines()) == count
        return False

    @cached_property
    def _one_row_a_second(self) -> bool:
        """Index versions up to 3 hold one row for a key and second."""
        try:
            response = self.client.get(f"{self.url.rpartition('/')[0]}/config.json", [404])
        except HttpError:
            return False
        version = re.search(rb'"indexVersion"\s*:\s*(\d+)', response.content)
        return not version or int(version[1]) <= 3

    @cached_property
    def _decodes_twice(self) -> bool:
        """Versions 1.1.0 to 1.2.0 percent-decode a query twice."""
        probe: Params = {"urlkey": "%41", "matchType": "prefix", "limit": 1}
        with self.client.persist(lambda: self._ask(probe)) as response:
            return response.headers.get(ECHO_HEADER) == "A"

    def _unsure(self, reason: str, fix: str = "check any proxy before the server") -> InputError:
        return InputError(f"{shown(self.url)}: rows may be missing, as {reason}; {fix}")
