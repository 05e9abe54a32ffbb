"""The observation stage: many visits at once, each host at its own pace.

Every visit is a coroutine on one event loop, which has a thread of its own. A visit that waits
for its host costs almost nothing, so a long run of DOIs from one publisher holds up no other.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager
from queue import Queue
from threading import Lock, Semaphore, Thread
from typing import TYPE_CHECKING, Any

from cdxtally import messages
from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.fetching import Fetcher
from cdxtally.apps.visitor.handles import Resolver
from cdxtally.apps.visitor.http_trace import HttpTracer
from cdxtally.apps.visitor.outcomes import (
    BY_ROBOTS,
    Outcome,
    is_provisional,
    outcomes_of,
    version_for,
)
from cdxtally.apps.visitor.pacing import HostQueues, HostTurns
from cdxtally.apps.visitor.records import METHODS, JsonRecord, encode, timestamp
from cdxtally.apps.visitor.robots import Robots
from cdxtally.apps.visitor.settings import VisitSettings
from cdxtally.apps.visitor.traces import Trace
from cdxtally.io.lines import LINE_LIMIT
from cdxtally.net import threads

if TYPE_CHECKING:
    from cdxtally.apps.visitor.browser import BrowserTracer

LOOK_AHEAD = 5000  # samples that may wait for their hosts
_LOOKUPS = 16  # requests to the resolver at once
NEEDLESS = "http-roundtrip"  # the `skip` of a visit that needed no browser
# What a browser could add nothing to, or must not ask for either.
_NO_PAGE = (
    Outcome.PDF,
    Outcome.NOT_HTML,
    Outcome.TOO_LARGE,
    Outcome.BAD_URL,
    Outcome.PRIVATE_ADDRESS,
    Outcome.RATE_LIMITED,
    *BY_ROBOTS,
)


class Observer:
    """Made by `open_observer`. Any thread may call `observe`."""

    def __init__(self, settings: VisitSettings, loop: asyncio.AbstractEventLoop) -> None:
        self._settings, self._loop = settings, loop
        self._turns = HostTurns(settings)
        self._fetcher = Fetcher(settings, self._turns)
        robots = Robots(settings, self._fetcher)
        self._browser: BrowserTracer | None = None
        if settings.browser:
            from cdxtally.apps.visitor import browser

            self._browser = browser.BrowserTracer(settings, self._turns, robots)
        self._resolver = Resolver(settings)
        self._http = HttpTracer(settings, self._fetcher, robots)
        self._lookups = asyncio.Semaphore(_LOOKUPS)
        self._arrivals = HostQueues()
        self._places = asyncio.Semaphore(settings.jobs)
        self._under_way: set[Future[Any]] = set()
        self._closing = Lock()  # held for good once `close` has begun
        self._counting = Lock()
        self._outcomes: Counter[str] = Counter()

    def observe(self, sample: JsonRecord, may_wait: bool = False) -> JsonRecord | None:
        """None if the caller `may_wait`, and the visit came at a bad moment."""
        observation = self._submit(self._visit, sample).result()
        return None if may_wait and is_provisional(observation) else self._counted(observation)

    def observe_all(self, samples: Iterable[JsonRecord]) -> Iterator[JsonRecord]:
        """Observations as they are finished. Those of the samples before a bad one all come."""
        finished: Queue[JsonRecord | BaseException | None] = Queue(maxsize=1)
        room = Semaphore(LOOK_AHEAD)

        async def visit(sample: JsonRecord) -> None:
            try:
                await self._visit(sample, finished.put)
            except Exception as error:
                await threads.call(finished.put, error)
            else:
                room.release()

        def feed() -> None:  # in a thread, since the next sample may be long in coming
            ending = None
            try:
                for sample in samples:
                    room.acquire()
                    self._submit(visit, sample)
            except Exception as error:
                ending = error
            for _ in range(LOOK_AHEAD):
                room.acquire()
            finished.put(ending)

        threads.start(feed)
        while (item := finished.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield self._counted(item)

    def tally(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self._outcomes.most_common())
        return f"visited {self._outcomes.total()} DOIs" + (f": {counts}" if counts else "")

    def start(self) -> None:
        # Now, so that a broken one stops the run before it has begun.
        if self._browser and not self._settings.browser_fallback:
            self._submit(self._browser.start).result()

    def close(self) -> None:
        self._closing.acquire()
        for future in self._under_way.copy():
            future.cancel()
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()

    def _submit(self, work: Callable[..., Coroutine[Any, Any, Any]], *args: Any) -> Future[Any]:
        with self._closing:
            future = asyncio.run_coroutine_threadsafe(work(*args), self._loop)
            self._under_way.add(future)
        future.add_done_callback(self._under_way.discard)
        return future

    async def _visit(
        self, sample: JsonRecord, deliver: Callable[[JsonRecord], None] | None = None
    ) -> JsonRecord:
        """A visit keeps its place until it is delivered, which bounds the pages in memory."""
        async with self._lookups:
            outcome, url = await threads.call(self._resolver.resolve, sample["doi"])
        http, browser = Trace(), Trace()
        skip: str | None = None if url else "nil-resource"
        async with AsyncExitStack() as place:
            if url:
                async with self._arrivals.first_at(url):  # one host's queue takes up one place
                    http = await self._trace(self._http.trace, url, place)
                if not (skip := await self._reason_to_skip(sample, http)) and self._browser:
                    browser = await self._trace(self._browser.trace, url)
            else:
                await place.enter_async_context(self._places)
            observation = {
                "version": version_for(http.outcome, browser.outcome),
                "id": sample["id"],
                "sample-input": sample,
                "timestamp": timestamp(),
                "resource-outcome": outcome,
                "resource-url": url,
                "skip": skip,
                **http.fields("http"),
                **browser.fields("browser"),
            }
            if deliver:
                await threads.call(deliver, observation)
        return observation

    async def _trace(
        self,
        follow: Callable[[str], Awaitable[Trace]],
        url: str,
        place: AsyncExitStack | None = None,
    ) -> Trace:
        """Tries again after a busy host's pause. `place` is taken, but not held while waiting."""
        trace, awaited = Trace(), url
        for _ in range(self._settings.retries + 1):
            if place:
                trace.body = None
                await place.aclose()
            is_open = await self._turns.rested(awaited)
            if place:
                await place.enter_async_context(self._places)
            if trace.steps and not is_open:
                break
            trace = await follow(url)
            if not trace.met_busy_host:
                break
            awaited = trace.steps[-1].url
        return trace

    async def _reason_to_skip(self, sample: JsonRecord, http: Trace) -> str | None:
        if http.outcome in _NO_PAGE:
            return http.outcome
        if self._settings.browser_fallback:
            so_far = {"sample-input": sample, **http.fields("http")}
            return NEEDLESS if await threads.call(http_suffices, so_far) else None
        return None

    def _counted(self, observation: JsonRecord) -> JsonRecord:
        outcome = outcomes_of(observation)[-1]
        with self._counting:
            self._outcomes[outcome] += 1
        if outcome == Outcome.PRIVATE_ADDRESS:
            text = "a DOI leads to a private address, which is visited only with --allow-private"
            messages.warn(text, once="private")
        return observation

    async def _close(self) -> None:
        if self._browser:
            await self._browser.close()
        self._fetcher.close()
        self._resolver.close()


@contextmanager
def open_observer(settings: VisitSettings) -> Iterator[Observer]:
    loop = asyncio.new_event_loop()
    # Visits report their errors themselves. What is left is noise from those that were cut short.
    loop.set_exception_handler(lambda *_: None)
    observer = Observer(settings, loop)
    Thread(target=loop.run_forever, daemon=True).start()
    try:
        observer.start()
        yield observer
    finally:
        observer.close()
        loop.call_soon_threadsafe(loop.stop)


def http_suffices(observation: JsonRecord) -> bool:
    return bool(extract(observation)["http"]["doi-roundtrip"])


def observation_line(observation: JsonRecord) -> bytes:
    """An observation as JSON, with its pages cut if the line would be too long to read back."""
    while len(line := encode(observation)) > LINE_LIMIT:
        traces = {method: observation[f"{method}-trace"] for method in METHODS}
        sizes = {name: len(steps[-1]["body"] or "") for name, steps in traces.items() if steps}
        if not any(sizes.values()):
            break
        longest = max(sizes, key=sizes.__getitem__)
        last = traces[longest][-1]
        last["body"] = last["body"][: sizes[longest] // 2]
        observation[f"{longest}-outcome"] = Outcome.TOO_LARGE
    return line
