"""Memento (RFC 7089): a TimeGate, a TimeMap, and each capture as it was stored."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC
from email.utils import format_datetime
from functools import partial
from itertools import groupby
from string import punctuation
from urllib.parse import quote, unquote

from flask import Response, request
from werkzeug.http import parse_date

from cdxtally.apps.lookup import dates, listing, search
from cdxtally.apps.lookup.pages import candidates, choosing
from cdxtally.apps.lookup.pages.candidates import Wish
from cdxtally.apps.lookup.pages.choosing import Choice
from cdxtally.apps.lookup.pages.fetching import Fetched, RecordFetcher
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.apps.lookup.storage.store import Snapshot, Store
from cdxtally.apps.lookup.web import playback, replies
from cdxtally.errors import InputError
from cdxtally.messages import excerpt
from cdxtally.net.http import Client

_LINK_FORMAT = "application/link-format"
_IN_A_LINK = re.sub('[<>"#]', "", punctuation)


def routes(store: Store, client: Client) -> dict[str, Callable[..., Response]]:
    return {
        "/timegate/<path:url>": partial(_timegate, store, client),
        "/timemap/link/<path:url>": partial(_timemap, store),
        "/<timestamp>id_/<path:url>": partial(_memento, store, client),
    }


def memento_url(url: str, timestamp: str) -> str:
    return f"{request.url_root}{timestamp[:14]}id_/{_quoted(url)}"


def _timegate(store: Store, client: Client, url: str) -> Response:
    snapshot, url, at = store.snapshot(), _as_sent("timegate/", url), None
    if header := request.headers.get("Accept-Datetime"):
        if not (when := parse_date(header)):
            raise BadQuery(
                f"Accept-Datetime is {excerpt(header)}; write it as Sun, 26 Jan 2014 20:06:24 GMT"
            )
        at = dates.digits_of(when.astimezone(UTC))
    if not (hits := _nearest(snapshot, Wish(url, at, names_capture=False))):
        return _unknown(url)
    try:
        choice = _best(RecordFetcher(snapshot, client), url, hits)
    except InputError:  # the index alone still says which is nearest
        choice = None
    reply = _redirect(url, choice.fetched.hit if choice else hits[0])
    reply.vary.add("accept-datetime")
    return reply


def _timemap(store: Store, url: str) -> Response:
    snapshot, url = store.snapshot(), _as_sent("timemap/link/", url)
    if not any(_mementos(snapshot, url)):
        return _unknown(url)

    def lines(start: list[str], root: str) -> Iterator[str]:
        yield ",\n".join(start)
        # Several crawls may hold one capture, and a URL and a second name just one.
        runs = groupby(_mementos(snapshot, url), lambda hit: (hit.url, hit.timestamp[:14]))
        for (spelling, timestamp), _ in runs:
            target = f"{root}{timestamp}id_/{_quoted(spelling)}"
            yield f',\n<{target}>; rel="memento"; datetime="{_http_date(timestamp)}"'
        yield "\n"

    return replies.streamed(lines(_links(url, timemap="self"), request.url_root), _LINK_FORMAT)


def _memento(store: Store, client: Client, timestamp: str, url: str) -> Response:
    snapshot, url = store.snapshot(), _as_sent("id_/", url)
    if not (timestamp.isdigit() and (at := dates.real_date(timestamp[:14]))):
        raise BadQuery(f"{excerpt(timestamp)} is no timestamp; write 2020 or 20200331120000")

    fetcher = RecordFetcher(snapshot, client)
    try:
        choice = _best(fetcher, url, _nearest(snapshot, Wish(url, at)))
        if not choice:  # that second may have only a redirect to here
            choice = _best(fetcher, url, _nearest(snapshot, Wish(url, at, names_capture=False)))
    except InputError as error:
        return playback.unreadable(error)
    if not choice:
        return _unknown(url)
    hit, target = choice.fetched.hit, choice.fetched.redirect
    if hit.timestamp[:14] != at:
        return _redirect(url, hit)
    reply = playback.replay(choice.fetched, choice.flaw)
    reply.headers["Memento-Datetime"] = _http_date(hit.timestamp)
    reply.headers["Link"] = ", ".join(_links(hit.url))
    if target:  # a client must stay in the archive, and not be sent to the live site
        reply.headers["Location"] = memento_url(target, hit.timestamp)
    return reply


def _as_sent(before: str, decoded: str) -> str:
    """The URL at the end of the request, with its own query and escapes."""
    line = request.environ.get("REQUEST_URI") or request.environ.get("RAW_URI") or ""
    if not (url := line.encode("latin-1").decode(errors="replace").partition(before)[2]):
        url = f"{decoded}?{request.query_string.decode(errors='replace')}".removesuffix("?")
    if re.match("(?i)[a-z]+%3A", url):  # cdx_toolkit escapes it as a whole
        url = unquote(url)
    url = re.sub("(?i)^(https?|ftp):/(?!/)", r"\1://", url)  # proxies merge slashes
    return url if re.match("(?i)[a-z]+://", url) else f"http://{url}"


def _mementos(snapshot: Snapshot, url: str) -> Iterator[Hit]:
    match = listing.parse_match(snapshot, url, "exact")
    entries = listing.entries(snapshot, list(snapshot.crawls), match)
    return (hit for _, hit in entries if dates.moment(hit.timestamp))


def _nearest(snapshot: Snapshot, wish: Wish) -> list[Hit]:
    """A key ignores letter case, but `/A` is not `/a` where the store has both."""
    path = search.parse_target(wish.url, snapshot.domains).path
    for narrow in (True, False):
        hits = _mementos(snapshot, wish.url)
        if narrow:
            hits = (hit for hit in hits if candidates.has_path(hit, path))
        if nearest := candidates.likeliest(snapshot, hits, wish):
            return nearest
    return []


def _best(fetcher: RecordFetcher, url: str, hits: list[Hit]) -> Choice | None:
    def leads_here(fetched: Fetched) -> bool:
        """`http://a` redirects to `https://a`, and is also among the captures of `https://a`."""
        return _quoted(fetched.redirect or "") == _quoted(url) != _quoted(fetched.hit.url)

    return choosing.best_of(fetcher, [hits], leads_here)


def _redirect(url: str, hit: Hit) -> Response:
    target = memento_url(hit.url, hit.timestamp)
    memento = f'<{target}>; rel="memento"; datetime="{_http_date(hit.timestamp)}"'
    return Response(b"", 302, {"Location": target, "Link": ", ".join([*_links(url), memento])})


def _unknown(url: str) -> Response:
    return replies.refusal(404, f"No Captures found for: {url}")


def _links(url: str, timemap: str = "timemap") -> list[str]:
    root, url = request.url_root, _quoted(url)
    return [
        f'<{url}>; rel="original"',
        f'<{root}timemap/link/{url}>; rel="{timemap}"; type="{_LINK_FORMAT}"',
        f'<{root}timegate/{url}>; rel="timegate"',
    ]


def _quoted(url: str) -> str:
    return quote(url.partition("#")[0], _IN_A_LINK, errors="replace")


def _http_date(timestamp: str) -> str:
    when = dates.moment(timestamp)
    assert when
    return format_datetime(when.replace(tzinfo=UTC), usegmt=True)
