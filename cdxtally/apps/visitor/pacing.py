"""Taking turns at each host, and leaving it alone when it asks for that."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from cdxtally import messages
from cdxtally.apps.visitor.outcomes import BUSY_STATUSES, Outcome, Stopped
from cdxtally.apps.visitor.settings import VisitSettings
from cdxtally.apps.visitor.urls import domain_of
from cdxtally.net import replies

FIRST_BACKOFF = 2.0  # seconds; doubled with each refusal in a row


class HostQueues:
    """One holder at a time for each host, in the order of their coming."""

    def __init__(self) -> None:
        self._queues: dict[str | None, tuple[asyncio.Lock, int]] = {}  # of the hosts in use only

    @asynccontextmanager
    async def first_at(self, url: str) -> AsyncIterator[None]:
        host = domain_of(url)
        lock, members = self._queues.get(host) or (asyncio.Lock(), 0)
        self._queues[host] = lock, members + 1
        try:
            async with lock:
                yield
        finally:
            if members := self._queues.pop(host)[1] - 1:
                self._queues[host] = lock, members


@dataclass
class _Pace:
    delay: float  # after each request
    last_reply: float = -math.inf
    closed_until: float = -math.inf  # after a refusal
    given_up: bool = False  # until then, nobody waits for it
    refusals: int = 0  # in a row

    @property
    def wait(self) -> float:
        return max(self.last_reply + self.delay, self.closed_until) - time.monotonic()

    @property
    def is_abandoned(self) -> bool:
        return self.given_up and self.closed_until > time.monotonic()


class HostTurns:
    """One request at a time for each host, with a pause after each."""

    def __init__(self, settings: VisitSettings) -> None:
        self._settings = settings
        self._queues = HostQueues()
        self._paces: dict[str | None, _Pace] = {}  # of the hosts that were asked lately

    @asynccontextmanager
    async def turn(self, url: str, crawl_delay: float = 0.0) -> AsyncIterator[None]:
        """Raises Stopped if the host has been given up on."""
        async with self._queues.first_at(url):
            self._pace(url).delay = max(self._settings.delay, crawl_delay)
            if not await self.rested(url):
                raise Stopped(Outcome.RATE_LIMITED)
            try:
                yield
            finally:
                self._pace(url).last_reply = time.monotonic()

    async def rested(self, url: str) -> bool:
        """Wait until a host may be asked again. False, at once, if it has been given up on."""
        while not (pace := self._pace(url)).is_abandoned:
            if (wait := pace.wait) <= 0:
                return True
            await asyncio.sleep(wait)
        return False

    def replied(self, url: str, status: int, retry_after: str) -> None:
        """Call this before the turn ends, so that the next in the queue knows of a refusal."""
        pace, settings = self._pace(url), self._settings
        if status not in BUSY_STATUSES:
            if not 300 <= status < 400:  # a host may redirect each time to a page that it refuses
                pace.refusals = 0
            return
        backoff = min(FIRST_BACKOFF * 2 ** min(pace.refusals, 20), settings.max_wait)
        wait = max(replies.retry_after(retry_after) or 0.0, backoff)
        pace.refusals += 1
        # One page may always be refused, so it takes all the tries of two visits to give up.
        pace.given_up = wait > settings.max_wait or pace.refusals >= 2 * (settings.retries + 1)
        if pace.given_up:
            wait = max(wait, settings.max_wait)
            messages.warn(
                f"{domain_of(url)} answers {status}, and is left alone for {wait:,.0f} s; "
                f"until then its DOIs are passed over as {Outcome.RATE_LIMITED}",
                once=f"busy {domain_of(url)}",
            )
        pace.closed_until = time.monotonic() + wait

    def _pace(self, url: str) -> _Pace:
        host = domain_of(url)
        if host not in self._paces:
            self._paces[host] = _Pace(self._settings.delay)
            self._forget_later(host, self._settings.max_wait)
        return self._paces[host]

    def _forget_later(self, host: str | None, seconds: float) -> None:
        def check() -> None:
            # A Crawl-delay that is still to be learnt may be as long as max_wait.
            if (left := self._paces[host].wait + self._settings.max_wait) > 0:
                self._forget_later(host, left)
            else:
                del self._paces[host]

        asyncio.get_running_loop().call_later(seconds, check)
