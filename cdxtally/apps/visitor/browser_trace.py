"""Following a resource URL in a browser tab, until its page has settled."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as Tab
from playwright.async_api import Request, Response

from cdxtally.apps.visitor.gate import Gate
from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.apps.visitor.pages import LandingPage, parse_refresh
from cdxtally.apps.visitor.settings import MOST_REDIRECTS, VisitSettings
from cdxtally.apps.visitor.traces import (
    REDIRECT_STATUSES,
    Step,
    Trace,
    cite_as_links,
    file_outcome,
    page_outcome,
)
from cdxtally.apps.visitor.urls import host_in, is_web_url
from cdxtally.net import threads

_POLL = 0.1
_LOOK_INTERVAL = 1.0  # also the time that a page gets after naming its DOI
_LAST_LOOK = 3.0  # for reading a page that has used up its time
_READ_PAGE = "length => (document.documentElement?.outerHTML ?? '').slice(0, length)"
_NETWORK_ERRORS = {
    "TOO_MANY_REDIRECTS": Outcome.REDIRECT_LOOP,
    "TIMED_OUT": Outcome.TIMEOUT,
    "ERR_CERT": Outcome.TLS_ERROR,
    "ERR_SSL": Outcome.TLS_ERROR,
    "ERR_UNSAFE": Outcome.BAD_URL,
    "INVALID_REDIRECT": Outcome.BAD_URL,
    "UNKNOWN_URL_SCHEME": Outcome.BAD_URL,
    "RESPONSE_CODE_FAILURE": Outcome.HTTP_ERROR,
}


async def follow(
    tab: Tab, url: str, settings: VisitSettings, failures: Mapping[str, Outcome], gate: Gate
) -> Trace:
    """`failures` says why the tunnel could not connect to a host."""
    journey = _Journey(tab, settings, failures)
    loading = asyncio.create_task(journey.load(url))
    endings: list[asyncio.Future[Any]] = [loading, journey.ended, gate.refusal]
    deadline = gate.clock() + settings.timeout + settings.settle
    done: set[asyncio.Future[Any]] = set()
    try:
        while not done and (left := deadline - gate.clock()) > 0:
            done, _ = await asyncio.wait(
                endings, timeout=max(left, _POLL), return_when=asyncio.FIRST_COMPLETED
            )
    finally:
        loading.cancel()
    steps = journey.steps[: MOST_REDIRECTS + 1] or [Step(url)]
    if gate.refusal.done():
        refused, outcome = gate.refusal.result()
        return Trace([*(step for step in steps if step.status), Step(refused)], None, outcome)
    if journey.ended.done():
        return Trace(steps, None, journey.ended.result())
    if done:
        return Trace(steps, *loading.result())
    body = None
    if not journey.travelling:
        with suppress(TimeoutError, PlaywrightError):
            body = await asyncio.wait_for(journey.read(), _LAST_LOOK)
    return Trace(steps, *journey.within_limit(body, Outcome.TIMEOUT))


class _Journey:
    """Records the navigations of a tab's main frame."""

    def __init__(self, tab: Tab, settings: VisitSettings, failures: Mapping[str, Outcome]) -> None:
        self._tab, self._settings, self._failures = tab, settings, failures
        self.steps: list[Step] = []
        # Set when the journey ends without a page to read.
        self.ended: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._requests: dict[Request, Step] = {}
        self._headers: dict[str, str] = {}
        tab.on("request", self._on_request)
        tab.on("response", self._on_response)
        tab.on("requestfailed", self._on_failure)
        tab.on("crash", lambda _: self._end(Outcome.BROWSER_CRASH))
        tab.on("close", lambda _: self._end(Outcome.BROWSER_CRASH))

    @property
    def travelling(self) -> bool:
        return not self.steps or self.steps[-1].status is None

    async def load(self, url: str) -> tuple[str | None, Outcome]:
        try:
            await self._tab.goto(url, wait_until="commit", timeout=0)
        except PlaywrightError as error:
            if "invalid URL" in error.message:
                return None, Outcome.BAD_URL
            # Any other cause also comes as an event, with more detail.
        while True:
            with suppress(PlaywrightError):  # the document was replaced while we looked
                if settled := await self._settle():
                    return settled
            await asyncio.sleep(_POLL)

    async def read(self) -> str:
        return str(await self._tab.evaluate(_READ_PAGE, self._settings.max_body + 1))

    def within_limit(self, body: str | None, outcome: Outcome) -> tuple[str | None, Outcome]:
        if body and len(body) > self._settings.max_body:
            return body[: self._settings.max_body], Outcome.TOO_LARGE
        return body, outcome

    async def _settle(self) -> tuple[str | None, Outcome] | None:
        """The present page once its scripts have had their time, or None if it is left first."""
        if self.travelling or await self._tab.evaluate("document.readyState") == "loading":
            return None
        step, since, patience = self.steps[-1], time.monotonic(), self._settings.settle
        while True:
            await asyncio.sleep(max(_POLL, min(_LOOK_INTERVAL, patience)))
            waited = time.monotonic() - since
            state = await self._tab.evaluate("document.readyState")
            body = await self.read()
            page = await threads.call(LandingPage, body, step.cite_as)
            if self.travelling or self.steps[-1] is not step or state == "loading":
                return None
            if refresh := parse_refresh(self._headers.get("refresh", "")) or page.refresh:
                done = waited >= max(patience, refresh.seconds + _LOOK_INTERVAL)
            else:
                done = waited >= patience or (state == "complete" and bool(page.claims))
            if done:
                return self.within_limit(body, page_outcome(step, self._headers, page))

    def _end(self, outcome: Outcome) -> None:
        if not self.ended.done():
            self.ended.set_result(outcome)

    def _on_request(self, request: Request) -> None:
        with suppress(PlaywrightError):  # a request of a worker or a pop-up has no frame yet
            if not request.is_navigation_request() or request.frame != self._tab.main_frame:
                return
            if not is_web_url(request.url) and not request.redirected_from:
                return  # a script's `mailto:` link, or the like, leaves the page in place
            self.steps.append(Step(request.url))
            self._requests[request] = self.steps[-1]
            if len(self.steps) > MOST_REDIRECTS + 1:
                self._end(Outcome.REDIRECT_LOOP)

    def _on_response(self, response: Response) -> None:
        if not (step := self._requests.get(response.request)):
            return
        step.status, headers = response.status, response.headers
        if response.status in REDIRECT_STATUSES and "location" in headers:
            return
        self._headers, step.cite_as = headers, cite_as_links(headers)
        outcome = file_outcome(response.status, headers)
        if outcome and not parse_refresh(headers.get("refresh", "")):
            self._end(outcome)

    def _on_failure(self, request: Request) -> None:
        step = self._requests.get(request)
        if step is None or step is not self.steps[-1]:
            return
        error = request.failure or ""
        if "ERR_ABORTED" in error:
            self._on_abort(step)
            return
        named = (outcome for mark, outcome in _NETWORK_ERRORS.items() if mark in error)
        outcome = self._failures.get(host_in(step.url)) or next(named, None)
        if outcome or step.status is None:  # a page that breaks off can still be read
            self._end(outcome or Outcome.CONNECTION_ERROR)

    def _on_abort(self, step: Step) -> None:
        if step.status is None and len(self.steps) > 1:
            self.steps.pop()  # a script changed its mind before the server answered
        elif step.status is None:  # with no script to do that, the browser is being shut down
            self._end(Outcome.BROWSER_CRASH)
        elif self._headers.get("content-disposition", "").lower().startswith("attachment"):
            self._end(Outcome.NOT_HTML)
