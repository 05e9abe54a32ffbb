"""Holds each navigation of a tab until robots.txt allows it and the host's turn has come.

Playwright's routes do not see redirects, so this pauses requests through the DevTools protocol.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any, Self

from playwright.async_api import CDPSession
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page as Tab

from cdxtally.apps.visitor.outcomes import Outcome, Stopped
from cdxtally.apps.visitor.pacing import HostTurns
from cdxtally.apps.visitor.robots import Robots

Paused = dict[str, Any]  # the event Fetch.requestPaused

_DOCUMENTS = [
    {"resourceType": "Document", "requestStage": stage} for stage in ("Request", "Response")
]


class Gate:
    def __init__(self, session: CDPSession, frame: str, turns: HostTurns, robots: Robots) -> None:
        self._session, self._frame, self._turns, self._robots = session, frame, turns, robots
        # The URL that was not let through, and why.
        self.refusal: asyncio.Future[tuple[str, Outcome]] = asyncio.Future()
        self._navigation: asyncio.Task[None] | None = None
        self._is_closed = False
        self._waited = 0.0
        self._waiting_since: float | None = None

    @classmethod
    async def before(cls, tab: Tab, turns: HostTurns, robots: Robots) -> Self:
        session = await tab.context.new_cdp_session(tab)
        frames = await session.send("Page.getFrameTree")
        gate = cls(session, frames["frameTree"]["frame"]["id"], turns, robots)
        session.on("Fetch.requestPaused", gate._on_pause)
        await session.send("Fetch.enable", {"patterns": _DOCUMENTS})
        return gate

    def clock(self) -> float:
        """Stands still while we wait for a turn, since that time is not the server's."""
        return (self._waiting_since or time.monotonic()) - self._waited

    def close(self) -> None:
        self._is_closed = True
        self._end_turn()

    async def _on_pause(self, paused: Paused) -> None:
        if self._is_closed:
            return
        if paused["frameId"] != self._frame:
            await self._let_through(paused)
        elif "responseStatusCode" in paused or "responseErrorReason" in paused:
            if status := paused.get("responseStatusCode"):
                self._turns.replied(paused["request"]["url"], status, _retry_after(paused))
            self._end_turn()
            await self._let_through(paused)
        else:
            self._end_turn()  # a script may leave before the server has answered
            self._waiting_since = time.monotonic()
            self._navigation = asyncio.create_task(self._navigate(paused))

    async def _navigate(self, paused: Paused) -> None:
        """Holds the turn until it is cancelled."""
        url = paused["request"]["url"]
        try:
            async with self._turns.turn(url, await self._robots.admit(url)):
                self._start_clock()
                await self._let_through(paused)
                await asyncio.Future()
        except Stopped as stop:
            if not self.refusal.done():
                self.refusal.set_result((url, stop.outcome))

    async def _let_through(self, paused: Paused) -> None:
        with suppress(PlaywrightError):  # the request or the tab is gone
            await self._session.send("Fetch.continueRequest", {"requestId": paused["requestId"]})

    def _end_turn(self) -> None:
        if self._navigation:
            self._navigation.cancel()
        self._start_clock()

    def _start_clock(self) -> None:
        if self._waiting_since is not None:
            self._waited += time.monotonic() - self._waiting_since
            self._waiting_since = None


def _retry_after(paused: Paused) -> str:
    headers = paused.get("responseHeaders", [])
    return next((one["value"] for one in headers if one["name"].lower() == "retry-after"), "")
