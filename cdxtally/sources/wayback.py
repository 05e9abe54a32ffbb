"""The Wayback CDX server: numbered pages, or resume keys. An unpaged query may be cut silently."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from cdxtally.errors import InputError
from cdxtally.io.lines import join_lines, split_lines
from cdxtally.names import shown
from cdxtally.net.http import Client
from cdxtally.net.retries import PassingError
from cdxtally.sources import rows
from cdxtally.sources.pages import Pages
from cdxtally.sources.rows import Params, Sieve

STEP_ROWS = 20_000
_FEWEST_STEP_ROWS = 500


class Reply(NamedTuple):
    lines: list[bytes]
    resume_key: bytes | None


class Wayback:
    def __init__(self, client: Client, url: str, sieve: Sieve) -> None:
        self.client, self.url, self.sieve = client, url, sieve
        self.step_rows = STEP_ROWS

    def numbered(self, query: Params, total: int, pages: Pages) -> Iterator[bytes]:
        """Every page: dates are filtered after paging, so an empty one is not the end."""
        for number in range(total):
            yield from pages.page(number, partial(self._page, {**query, "page": number}))

    def resumed(self, query: Params, pages: Pages) -> Iterator[bytes]:
        """One page for each resume key. The query must not filter, or a cap could hide the end."""
        starts: list[str | None] = pages.recall("starts") or [""]
        for number in count():
            if (start := starts[number]) is None:
                return
            if pages.has(number) and number + 1 < len(starts):
                yield from pages.read(number)
                continue
            block, following = self._step(query, start.encode("latin-1"))
            pages.forget(number)
            starts[number + 1 :] = [following.decode("latin-1") if following else None]
            pages.remember("starts", starts)
            yield from pages.page(number, partial(list, [block]))

    def _page(self, query: Params) -> Iterator[bytes]:
        reply = self.client.persist(lambda: self._ask(query))
        if not reply.resume_key:  # the cap is for unpaged queries only
            yield self.sieve(join_lines(reply.lines))
            return
        start: bytes | None = b""  # the page is too large for one reply
        while start is not None:
            block, start = self._step(query, start)
            yield block

    def _step(self, query: Params, start: bytes) -> tuple[bytes, bytes | None]:
        """The rows from one resume key on, and the next key unless they are the last.

        The server's own key would skip further rows of the last URL and second, and a reply that
        hits a cap may have none. So a second request gets the key from before that second.
        """
        query = {**query, "resumeKey": start} if start else query
        reply, limit = self._some_rows(query)
        whole = len(reply.lines) - _last_second(reply.lines)
        if whole:
            again = self.client.persist(lambda: self._ask({**query, "limit": whole}))
            if not again.resume_key or len(again.lines) != whole:
                raise self._unsure("the server gives neither pages nor resume keys")
            if _last_second([*again.lines, reply.lines[whole]]) > 1:
                raise self._unsure("the index changed while it was read")
            reply = again
        elif len(reply.lines) >= limit or (reply.resume_key and len(reply.lines) > 1):
            raise self._unsure("one URL has more captures in one second than a reply holds")
        if reply.resume_key == start:
            raise self._unsure("the server ignores its resume key")
        return self.sieve(join_lines(reply.lines)), reply.resume_key

    def _some_rows(self, query: Params) -> tuple[Reply, int]:
        def attempt() -> tuple[Reply, int]:
            try:
                return self._ask({**query, "limit": self.step_rows}), self.step_rows
            except PassingError as error:
                if error.status == 504:  # the server gave up on so many rows
                    self.step_rows = max(self.step_rows // 4, _FEWEST_STEP_ROWS)
                raise

        return self.client.persist(attempt)

    def _ask(self, query: Params) -> Reply:
        response = rows.ask(self.client, self.url, {**query, "showResumeKey": "true"})
        if response is None:
            return Reply([], None)
        with response:
            body = b"".join(rows.whole_lines(response))
        rows.check_no_error(self.url, body)
        lines, key = split_lines(body), None
        if len(lines) >= 2 and not lines[-2].strip() and not rows.is_row(lines[-1]):
            key = lines.pop().strip() or None
        if lines := [line for line in lines if line.strip()]:
            rows.check_rows(self.url, join_lines([lines[0], lines[-1]]))
        return Reply(lines, key)

    def _unsure(self, reason: str) -> InputError:
        return InputError(
            f"{shown(self.url)}: rows may be missing, as {reason}; "
            "run again, or try another --paging or --page-size"
        )


def _last_second(lines: list[bytes]) -> int:
    """How many lines at the end share their key and timestamp."""
    for length, line in enumerate(reversed(lines)):
        if line.split(b" ", 2)[:2] != lines[-1].split(b" ", 2)[:2]:
            return length
    return len(lines)
