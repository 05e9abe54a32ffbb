"""pywb's CDX server, which also serves the Common Crawl index."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote, urlsplit

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.names import shown
from cdxtally.net.http import Client
from cdxtally.net.remote import Received
from cdxtally.net.retries import HttpError, PassingError, Retries
from cdxtally.sources import rows
from cdxtally.sources.pages import Pages
from cdxtally.sources.rows import Params, Sieve

# Lifts the silent limit of 100,000 rows. Some versions take `limit=0` literally.
NO_LIMIT = 2**31 - 1


class Pywb:
    def __init__(self, client: Client, url: str, sieve: Sieve = bytes) -> None:
        self.client, self.url, self.sieve = client, url, sieve
        self._trusted = False  # its replies need no more checks

    def numbered(self, query: Params, total: int, pages: Pages) -> Iterator[bytes]:
        """A ZipNum index."""
        for number in range(total):
            yield from pages.page(number, partial(self._page, {**query, "page": number}))

    def unpaged(self, query: Params, pages: Pages) -> Iterator[bytes]:
        """A flat index, which answers every page with all of its rows.

        The page size is for any ZipNum index beside it, which would send its first page only.
        """
        yield from pages.page(0, partial(self._page, {**query, "pageSize": NO_LIMIT}))

    def check_collection(self) -> None:
        """A misspelt collection looks like one with no captures."""
        parts = urlsplit(self.url)
        if not parts.path.endswith("/cdx"):
            return
        root, _, name = parts.path.removesuffix("/cdx").rpartition("/")
        listing = parts._replace(path=f"{root}/collinfo.json", query="").geturl()
        try:
            found = self.client.send("GET", listing).json()
            names = [*found["fixed"], *found["dynamic"]]
        except (HttpError, ValueError, LookupError, TypeError):
            return  # not every server lists its collections
        if name and unquote(name) not in names:
            raise InputError(
                f"{shown(self.url)}: there is no collection '{name}'; "
                f"the server has: {', '.join(map(str, names[:20])) or 'none'}"
            )

    def _page(self, query: Params) -> Iterator[bytes]:
        """A reply that breaks off is asked for again, since pywb cannot start in the middle."""
        query = {**query, "allowFuzzy": "false"}  # or no match brings another URL's captures
        received, retries = Received(self.url), Retries(self.client.retries)
        count, last = 0, b""
        while True:
            try:
                for block in received.beyond(self._blocks({**query, "limit": NO_LIMIT})):
                    received.add(block)
                    retries.progressed()
                    count, last = count + block.count(b"\n"), rows.last_line(block)
                    yield self.sieve(block)
                break
            except PassingError as error:
                self.client.back_off(retries, error)
        if count and self._is_cut(query, count, last):
            raise InputError(
                f"{shown(self.url)}: the server cuts its replies at {count:,} rows; narrow the "
                "pattern or the dates, lower --page-size, or have its query_limit raised"
            )

    def _is_cut(self, query: Params, count: int, last: bytes) -> bool:
        """An operator's `query_limit` replaces ours. Then ask for the true last row."""
        if self._trusted:
            return False
        one = {**query, "limit": 1}
        forwards = self._first_rows(one)
        if count > 1 and len(forwards) <= 1:
            self._trusted = True
            return False
        backwards = self._first_rows({**one, "sort": "reverse"})
        if count > 1 and backwards == forwards and "page" in query:
            messages.warn(
                f"{shown(self.url)}: it ignores limit and sort; taking its pages as whole"
            )
            self._trusted = True
            return False
        return backwards[:1] not in ([last], [])

    def _first_rows(self, query: Params) -> list[bytes]:
        return self.client.persist(lambda: rows.head(self._blocks(query), 2))

    def _blocks(self, query: Params) -> Iterator[bytes]:
        if (response := rows.ask(self.client, self.url, query)) is None:
            return
        with response:
            for block in rows.whole_lines(response):
                if block.strip():
                    rows.check_no_error(self.url, block)
                    rows.check_rows(self.url, block.strip() + b"\n")
                    yield block
