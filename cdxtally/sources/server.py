"""Any CDX server: find out how it pages, then fetch everything that matches."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError
from cdxtally.sources import access_points, outbackcdx, rows
from cdxtally.sources.pages import Pages
from cdxtally.sources.pywb import Pywb
from cdxtally.sources.rows import Params, Sieve
from cdxtally.sources.wayback import Wayback
from cdxtally.urls import patterns

_COUNT_BYTES = 64 << 10


class Query(NamedTuple):
    pattern: str
    start: str | None = None
    end: str | None = None
    page_size: int | None = None
    resume_keys: bool = False  # in place of a Wayback server's numbered pages


class Paging(Enum):
    WAYBACK_PAGES = auto()
    RESUME_KEYS = auto()
    ZIPNUM_PAGES = auto()
    FLAT = auto()
    OUTBACKCDX = auto()


# As an --out-dir records them.
_PLANS = {
    Paging.WAYBACK_PAGES: "{} Wayback pages",
    Paging.RESUME_KEYS: "Wayback resume keys",
    Paging.ZIPNUM_PAGES: "{} pywb pages",
    Paging.FLAT: "one pywb reply",
}
_HIDING_THE_END = {
    Paging.WAYBACK_PAGES: ("pageSize",),
    Paging.RESUME_KEYS: ("filter", "from", "to", "collapse"),
}


def fetch(client: Client, url: str, query: Query, pages: Pages) -> Iterator[bytes]:
    """Blocks of whole index lines: all that match, or an error."""
    if pages.recall("finished") is not None and _may_lack_rows(url, query, pages):
        messages.warn(
            f"{pages.folder}: rows may be missing, as an older cdxtally fetched these pages; "
            "empty the folder and run again"
        )
    return pages.fetch(partial(_download, client, url, query, pages))


def _may_lack_rows(url: str, query: Query, pages: Pages) -> bool:
    """Whether a folder without an edition holds a query that servers are known to cut short."""
    plan = pages.recall("plan") or ""  # OutbackCDX has none
    return not pages.recall("edition") and bool(
        _with_own_page(query.pattern)[0] != query.pattern
        or (plan.endswith("Wayback pages") and query.page_size)
        or (plan == _PLANS[Paging.RESUME_KEYS] and (query.start or query.end))
        or (not plan and "/ap/" in url)
    )


def _download(client: Client, url: str, query: Query, pages: Pages) -> Iterator[bytes]:
    pattern, sieve = _with_own_page(query.pattern)
    scope: dict[str, str | int] = {"url": pattern}
    if query.page_size:
        scope["pageSize"] = query.page_size
    paging, total = client.persist(lambda: _paging(client, url, scope))
    if paging is Paging.OUTBACKCDX:
        yield from pages.page(0, lambda: _outbackcdx(client, url, query))
        return
    if paging is Paging.WAYBACK_PAGES and query.page_size and total and not query.resume_keys:
        # Wayback counts pages at any size, but reads no more of each than its own size.
        own = client.persist(lambda: _paging(client, url, {"url": pattern}))[1]
        if not 0 < own < total:
            messages.note("the server's own page size is used, since it may cut larger pages")
            scope, total = {"url": pattern}, own
    if paging is Paging.WAYBACK_PAGES and (query.resume_keys or not total):
        paging = Paging.RESUME_KEYS
    _warn_of_parameters(url, paging)
    plan = _PLANS[paging].format(total)
    pages.agree(plan if pattern == query.pattern else f"{plan} of {pattern}")
    dates = {name: date for name, date in (("from", query.start), ("to", query.end)) if date}
    if paging is Paging.ZIPNUM_PAGES:
        yield from Pywb(client, url, sieve).numbered({**scope, **dates}, total, pages)
    elif paging is Paging.FLAT:
        yield from Pywb(client, url, sieve).unpaged({**scope, **dates}, pages)
    elif paging is Paging.WAYBACK_PAGES:
        yield from Wayback(client, url, sieve).numbered({**scope, **dates}, total, pages)
    else:
        # Its cap counts rows before it applies dates, so with them a reply could end unnoticed.
        server = Wayback(client, url, lambda b: rows.between(sieve(b), query.start, query.end))
        yield from server.resumed({"url": pattern}, pages)


def _with_own_page(pattern: str) -> tuple[str, Sieve]:
    """The pattern to send, and what takes the surplus out of the replies again.

    Servers leave `/en/` and `/en/?a=1` out of `/en/*`, since those keys have no last slash.
    """
    found = re.fullmatch(r"((?:https?://)?+[^/*?]+)(/[^*?#]+?)/+\*", pattern, re.IGNORECASE)
    if not found or not (starts := patterns.path_prefixes(found[2] + "/"))[0].endswith(b" "):
        return pattern, bytes
    stem = re.escape(starts[0][:-1])
    surplus = re.compile(rb'^(?:\{"urlkey": ?")?[^/\s]*%b[^ /?"].*\n' % stem, re.MULTILINE)
    return f"{found[1]}{found[2]}*", partial(surplus.sub, b"")


def _warn_of_parameters(url: str, paging: Paging) -> None:
    for name in parse_qs(urlsplit(url).query):
        if name in _HIDING_THE_END.get(paging, ()):
            messages.warn(
                f"{shown(url)}: rows may be missing, as the address sets {name}, which can end "
                "a reply unnoticed; leave it out"
            )


def _paging(client: Client, url: str, scope: Params) -> tuple[Paging, int]:
    """Every kind of server answers a request for the number of pages in a way of its own.

    The number is 0 where there are no pages to count.
    """
    try:
        response = rows.ask(client, url, {**scope, "showNumPages": "true"})
    except HttpError as error:
        if error.status == 400:  # Wayback has had spells of refusing to count
            return Paging.RESUME_KEYS, 0
        if "AlwaysJsonResponse" in str(error):  # pywb fails to count several indexes together
            return Paging.FLAT, 0
        raise
    if response is None:
        return Paging.ZIPNUM_PAGES, 0
    with response:
        if outbackcdx.ECHO_HEADER in response.headers:
            return Paging.OUTBACKCDX, 0
        body = replies.read_body(response, _COUNT_BYTES)[0].strip()
    if not body:
        Pywb(client, url).check_collection()
        is_pywb = "cdxj" in response.headers.get("Content-Type", "")
        return Paging.FLAT if is_pywb else Paging.RESUME_KEYS, 0
    if re.fullmatch(rb"\d{1,9}", body):
        return Paging.WAYBACK_PAGES, int(body)
    line = body.partition(b"\n")[0]
    if re.match(rb'\S+ \d+ \{|\{"urlkey"', line):
        return Paging.FLAT, 0
    if rows.is_row(line):
        return Paging.RESUME_KEYS, 0
    try:
        count = json.loads(line)
        total, blocks = int(count["pages"]), count.get("blocks")
    except (ValueError, LookupError, TypeError):
        rows.check_no_error(url, body)
        raise rows.not_rows(url, line) from None
    if line != body or (total, blocks) == (1, 0):  # several indexes, or one without block numbers
        return Paging.FLAT, 0
    return Paging.ZIPNUM_PAGES, total


def _outbackcdx(client: Client, url: str, query: Query) -> Iterator[bytes]:
    try:
        prefixes = patterns.key_prefixes(query.pattern) if "*" in query.pattern else None
    except ValueError:
        prefixes = None
    if not prefixes:
        raise InputError(
            f"{shown(url)}: this is OutbackCDX; give it a pattern such as '*.lu' or 'bnl.lu/*'"
        )
    for block in access_points.open_collection(client, url).blocks(prefixes):
        yield rows.between(block, query.start, query.end)
