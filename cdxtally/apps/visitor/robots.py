"""Each site's robots.txt: fetched as RFC 9309 says, read by Protego, and kept for a day."""

import time
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from protego import Protego
from requests import Response
from requests.cookies import RequestsCookieJar

from cdxtally.apps.visitor.fetching import Fetcher, redirect_target
from cdxtally.apps.visitor.outcomes import Outcome, Stopped, is_rate_limit
from cdxtally.apps.visitor.pacing import HostQueues
from cdxtally.apps.visitor.settings import VisitSettings, user_agent
from cdxtally.apps.visitor.urls import is_web_url
from cdxtally.io.lines import wide_encoding
from cdxtally.net import replies

_AGENT = user_agent(None)  # a group may name `cdxtally` or `doi-visit`
_LIFETIME = 24 * 3600
_MOST_REDIRECTS = 5
_LONGEST_FILE = 500 << 10
_MOST_KEPT = 4 << 20  # characters, of all files together
_LEAST_COST = 200  # of keeping a file, even an empty one


class SiteRules(NamedTuple):
    parsed: Protego
    cost: int
    expires: float


class Robots:
    def __init__(self, settings: VisitSettings, fetcher: Fetcher) -> None:
        self._settings, self._fetcher = settings, fetcher
        self._askers = HostQueues()  # visits that come together share one request
        self._kept: dict[str, SiteRules] = {}  # by URL, the least recently used first
        self._cost = 0

    async def admit(self, url: str) -> float:
        """The Crawl-delay for a URL that may be fetched. Raises Stopped for any other."""
        if not self._settings.robots or not is_web_url(url):
            return 0.0
        try:
            parts = urlsplit(url.replace("\\", "/"))
            rules = await self._rules(f"{parts.scheme}://{parts.netloc.lower()}/robots.txt")
            allowed = rules.can_fetch(url, _AGENT)
        except ValueError:
            raise Stopped(Outcome.BAD_URL) from None
        delay = rules.crawl_delay(_AGENT) or 0.0
        if not allowed or delay > self._settings.max_wait:
            raise Stopped(Outcome.ROBOTS_DISALLOWED)
        return delay

    async def _rules(self, url: str) -> Protego:
        """A failure is not kept: one bad moment would decide all the DOIs of a site."""
        async with self._askers.first_at(url):
            if rules := self._kept.pop(url, None):
                self._cost -= rules.cost
            if not rules or rules.expires < time.monotonic():
                rules = await self._fetch(url)
            self._kept[url] = rules
            self._cost += rules.cost
            while self._cost > _MOST_KEPT:
                self._cost -= self._kept.pop(next(iter(self._kept))).cost
            return rules.parsed

    async def _fetch(self, url: str) -> SiteRules:
        cookies = RequestsCookieJar()
        for _ in range(_MOST_REDIRECTS + 1):
            found = await self._fetcher.get(url, partial(self._read, url), cookies)
            if isinstance(found, SiteRules):
                return found
            if not is_web_url(url := found):
                break
        return _parsed("")

    def _read(self, url: str, response: Response) -> SiteRules | str:
        """The rules, or the URL where they are."""
        status = response.status_code
        if target := redirect_target(url, response):
            return target
        if is_rate_limit(status, response.headers):
            raise Stopped(Outcome.RATE_LIMITED)
        if status >= 500:
            raise Stopped(Outcome.ROBOTS_ERROR)
        if status >= 300:
            return _parsed("")
        data, whole = replies.read_body(response, _LONGEST_FILE, self._settings.timeout)
        text = data.decode(wide_encoding(data) or "utf-8-sig", errors="replace")
        return _parsed(text if whole else text.rpartition("\n")[0])  # half a rule says too much


def _parsed(text: str) -> SiteRules:
    return SiteRules(Protego.parse(text), _LEAST_COST + len(text), time.monotonic() + _LIFETIME)
