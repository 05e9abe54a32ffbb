"""Any CDX server: find out how it pages, then fetch everything that matches."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from cdxtally.errors import InputError
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError
from cdxtally.sources import outbackcdx, rows
from cdxtally.sources.pages import Pages
from cdxtally.sources.pywb import Pywb
from cdxtally.sources.rows import Params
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


def fetch(client: Client, url: str, query: Query, pages: Pages) -> Iterator[bytes]:
    """Blocks of whole index lines: all that match, or an error."""
    scope: dict[str, str | int] = {"url": query.pattern}
    if query.page_size:
        scope["pageSize"] = query.page_size
    dates = {name: date for name, date in (("from", query.start), ("to", query.end)) if date}
    paging, total = client.persist(lambda: _paging(client, url, scope))
    params = {**scope, **dates}
    if paging is Paging.OUTBACKCDX:
        yield from pages.page(0, lambda: _outbackcdx(client, url, query))
    elif paging is Paging.ZIPNUM_PAGES:
        yield from Pywb(client, url).numbered(params, total, pages)
    elif paging is Paging.FLAT:
        yield from Pywb(client, url).unpaged(params, pages)
    elif paging is Paging.WAYBACK_PAGES and total and not query.resume_keys:
        yield from Wayback(client, url).numbered(params, total, pages)
    else:
        yield from Wayback(client, url).resumed({"url": query.pattern, **dates}, pages)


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
    for block in outbackcdx.Collection(client, url).blocks(prefixes):
        yield rows.between(block, query.start, query.end)
