"""Following a resource URL with plain HTTP requests."""

from collections import Counter
from functools import partial
from typing import NamedTuple
from urllib.parse import urldefrag

from requests import Response
from requests.cookies import RequestsCookieJar

from cdxtally.apps.visitor.fetching import Fetcher, redirect_target
from cdxtally.apps.visitor.outcomes import Outcome, Stopped
from cdxtally.apps.visitor.pages import LandingPage, parse_refresh
from cdxtally.apps.visitor.robots import Robots
from cdxtally.apps.visitor.settings import MOST_REDIRECTS, VisitSettings
from cdxtally.apps.visitor.traces import Step, Trace, cite_as_links, file_outcome, page_outcome
from cdxtally.apps.visitor.urls import header_text, is_web_url, join
from cdxtally.io.charsets import decode_html
from cdxtally.net import replies

_MOST_RETURNS = 2  # to one URL with the same cookies
_FINAL = (Outcome.BOT_CHALLENGE, Outcome.RATE_LIMITED)  # whatever refresh comes with them


class TraceStep(NamedTuple):
    """Where one request leads: on to `target`, or to the end of the trace."""

    outcome: Outcome | None = None
    body: str | None = None
    target: str | None = None


class HttpTracer:
    def __init__(self, settings: VisitSettings, fetcher: Fetcher, robots: Robots) -> None:
        self._settings, self._fetcher, self._robots = settings, fetcher, robots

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

    async def _hop(self, step: Step, cookies: RequestsCookieJar) -> TraceStep:
        try:
            delay = await self._robots.admit(step.url)
            return await self._fetcher.get(step.url, partial(self._read, step), cookies, delay)
        except Stopped as stop:
            return TraceStep(stop.outcome)

    def _read(self, step: Step, response: Response) -> TraceStep:
        step.status = response.status_code
        if target := redirect_target(step.url, response):
            return TraceStep(target=target)
        headers = {name.lower(): value for name, value in response.headers.items()}
        step.cite_as = list(map(header_text, cite_as_links(headers)))
        if outcome := file_outcome(step.status, headers):
            target = _refresh_target(step.url, headers, LandingPage(""))
            return (
                TraceStep(target=target) if target and outcome not in _FINAL else TraceStep(outcome)
            )
        data, whole = replies.read_body(response, self._settings.max_body, self._settings.timeout)
        if data[:1024].lstrip().startswith(b"%PDF-"):
            return TraceStep(Outcome.PDF)
        body = decode_html(data, headers.get("content-type", ""))
        page = LandingPage(body, step.cite_as)
        outcome = page_outcome(step, headers, page)
        target = _refresh_target(step.url, headers, page)
        if target and outcome not in _FINAL:
            return TraceStep(target=target)
        return TraceStep(outcome if whole else Outcome.TOO_LARGE, body)


def _refresh_target(url: str, headers: dict[str, str], page: LandingPage) -> str | None:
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
