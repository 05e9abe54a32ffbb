"""Following a resource URL with plain HTTP requests."""

import asyncio
import codecs
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urldefrag

from requests import Response
from requests.cookies import RequestsCookieJar

from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.apps.visitor.pacing import HostTurns
from cdxtally.apps.visitor.pages import Page, parse_refresh
from cdxtally.apps.visitor.settings import MOST_REDIRECTS, VisitSettings, user_agent
from cdxtally.apps.visitor.traces import REDIRECT_STATUSES, Step, Trace, file_outcome, page_outcome
from cdxtally.apps.visitor.urls import header_text, is_web_url, join
from cdxtally.io.lines import wide_encoding
from cdxtally.net import replies, threads
from cdxtally.net.addresses import RefusedAddress
from cdxtally.net.http import UntrustedClient
from cdxtally.net.retries import HttpError

_ACCEPT = "text/html,application/xhtml+xml;q=0.9,*/*;q=0.8"
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_MOST_RETURNS = 2  # to one URL with the same cookies
_FAILURES = {
    replies.TIMED_OUT: Outcome.TIMEOUT,
    replies.UNKNOWN_HOST: Outcome.DNS_ERROR,
    replies.BAD_TLS: Outcome.TLS_ERROR,
    replies.BAD_URL: Outcome.BAD_URL,
}


class Hop(NamedTuple):
    """Where one request leads: on to `target`, or to the end of the trace."""

    outcome: Outcome | None = None
    body: str | None = None
    target: str | None = None


class HttpTracer:
    def __init__(self, settings: VisitSettings, turns: HostTurns) -> None:
        self._settings, self._turns = settings, turns
        headers = {"User-Agent": user_agent(settings.mailto), "Accept": _ACCEPT}
        self._client = UntrustedClient(
            settings.allow_private, timeout=settings.timeout, headers=headers
        )

    def close(self) -> None:
        self._client.close()

    async def trace(self, url: str) -> Trace:
        steps: list[Step] = []
        cookies = RequestsCookieJar()
        # Coming back with a new cookie is no loop: it is how sites test for cookies.
        visits: Counter[tuple[str, str]] = Counter()
        while len(steps) <= MOST_REDIRECTS:
            state = (url, repr(cookies.items()))
            visits[state] += 1
            if visits[state] > _MOST_RETURNS:
                break
            steps.append(Step(url))
            hop = await self._hop(steps[-1], cookies)
            if hop.target is None:
                return Trace(steps, hop.body, hop.outcome)
            url = hop.target
        return Trace(steps, None, Outcome.REDIRECT_LOOP)

    async def _hop(self, step: Step, cookies: RequestsCookieJar) -> Hop:
        if not is_web_url(step.url):
            return Hop(Outcome.BAD_URL)
        try:
            async with self._turns.turn(step.url), asyncio.timeout(self._settings.timeout):
                return await threads.call(self._request, step, cookies)
        except TimeoutError:
            return Hop(Outcome.TIMEOUT)
        except RefusedAddress:
            return Hop(Outcome.PRIVATE_ADDRESS)
        except HttpError as error:
            return Hop(_FAILURES.get(error.cause, Outcome.CONNECTION_ERROR))

    def _request(self, step: Step, cookies: RequestsCookieJar) -> Hop:
        with self._client.hop(step.url, cookies) as response:
            step.status = status = response.status_code
            headers = {name.lower(): value for name, value in response.headers.items()}
            if status in REDIRECT_STATUSES and (location := _location(response)):
                return Hop(target=join(step.url, location))
            if outcome := file_outcome(status, headers):
                target = _refresh_target(step.url, headers, Page(""))
                return Hop(target=target) if target else Hop(outcome)
            data, whole = replies.read_body(
                response, self._settings.max_body, self._settings.timeout
            )
        if data[:1024].lstrip().startswith(b"%PDF-"):
            return Hop(Outcome.PDF)
        body = decode_html(data, headers.get("content-type", ""))
        page = Page(body)
        outcome = page_outcome(status, headers, page)
        target = _refresh_target(step.url, headers, page)
        if target and outcome != Outcome.BOT_CHALLENGE:
            return Hop(target=target)
        return Hop(outcome if whole else Outcome.TOO_LARGE, body)


def _location(response: Response) -> str | None:
    """The first Location. Read from `headers`, repeated ones would be joined with commas."""
    given = response.raw.headers.getlist("Location")
    return header_text(given[0]) if given else None


def _refresh_target(url: str, headers: dict[str, str], page: Page) -> str | None:
    if refresh := parse_refresh(header_text(headers.get("refresh", ""))):
        target = join(url, refresh.target)
    elif page.refresh:
        target = join(join(url, page.base), page.refresh.target)
    else:
        return None
    if not is_web_url(target):
        return None
    reloads = urldefrag(target).url == urldefrag(url).url
    return None if reloads and "set-cookie" not in headers else target


def decode_html(data: bytes, content_type: str) -> str:
    """By the byte-order mark, the header, the page's own declaration, or else as UTF-8."""
    encodings = [wide_encoding(data), "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else None]
    encodings += _CHARSET.findall(content_type)
    declared = _CHARSET.findall(data[:4096].decode("latin-1"))
    for encoding in filter(None, encodings + declared):
        # What could be read as ASCII is not UTF-16, whatever it says.
        if encoding in declared and encoding.lower().startswith(("utf-16", "utf-32")):
            continue
        with suppress(LookupError, ValueError):
            return data.decode(encoding, errors="replace")
    return data.decode(errors="replace")
