"""One HTTP request to a stranger's host, in its turn."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from requests import Response
from requests.cookies import RequestsCookieJar

from cdxtally.apps.visitor.outcomes import Outcome, Stopped
from cdxtally.apps.visitor.pacing import HostTurns
from cdxtally.apps.visitor.settings import VisitSettings, user_agent
from cdxtally.apps.visitor.traces import REDIRECT_STATUSES
from cdxtally.apps.visitor.urls import header_text, is_web_url, join
from cdxtally.net import replies, threads
from cdxtally.net.addresses import RefusedAddress
from cdxtally.net.http import UntrustedClient
from cdxtally.net.retries import HttpError

Value = TypeVar("Value")

_ACCEPT = "text/html,application/xhtml+xml;q=0.9,*/*;q=0.8"
_FAILURES = {
    replies.TIMED_OUT: Outcome.TIMEOUT,
    replies.UNKNOWN_HOST: Outcome.DNS_ERROR,
    replies.BAD_TLS: Outcome.TLS_ERROR,
    replies.BAD_URL: Outcome.BAD_URL,
}


class Fetcher:
    def __init__(self, settings: VisitSettings, turns: HostTurns) -> None:
        self._timeout, self._turns = settings.timeout, turns
        headers = {"User-Agent": user_agent(settings.mailto), "Accept": _ACCEPT}
        self._client = UntrustedClient(
            settings.allow_private, timeout=settings.timeout, headers=headers
        )

    def close(self) -> None:
        self._client.close()

    async def get(
        self,
        url: str,
        read: Callable[[Response], Value],
        cookies: RequestsCookieJar | None = None,
        crawl_delay: float = 0.0,
    ) -> Value:
        """What `read`, in a thread, makes of the reply. Raises Stopped if none comes whole."""
        answers: list[tuple[int, str]] = []

        def request() -> Value:
            with self._client.hop(url, cookies) as response:
                answers.append((response.status_code, response.headers.get("Retry-After", "")))
                return read(response)

        if not is_web_url(url):
            raise Stopped(Outcome.BAD_URL)
        async with self._turns.turn(url, crawl_delay):
            try:
                return await asyncio.wait_for(threads.call(request), self._timeout)
            except TimeoutError:
                raise Stopped(Outcome.TIMEOUT) from None
            except RefusedAddress:
                raise Stopped(Outcome.PRIVATE_ADDRESS) from None
            except HttpError as error:
                raise Stopped(_FAILURES.get(error.cause, Outcome.CONNECTION_ERROR)) from None
            finally:
                if answers:  # a refusal counts even if its body breaks off
                    self._turns.replied(url, *answers[0])


def redirect_target(url: str, response: Response) -> str | None:
    """By the first Location. Read from `headers`, repeated ones would be joined with commas."""
    given = response.raw.headers.getlist("Location")
    if response.status_code in REDIRECT_STATUSES and given and given[0]:
        return join(url, header_text(given[0]))
    return None
