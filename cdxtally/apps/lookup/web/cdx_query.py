"""A CDX server's parameters, checked."""

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from cdxtally.apps.lookup import dates, listing
from cdxtally.apps.lookup.listing import KeyEntry
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.web import cdx_fields
from cdxtally.apps.lookup.web.cdx_fields import Test, Values
from cdxtally.messages import excerpt

PAGE_SIZE = 5
_MOST_REPEATS = 20

PARAMETERS = {
    "url": "A URL, `example.com/news/*`, `*.example.com`, `*.org`, or `*` for everything.",
    "matchType": "`exact` (the default), `prefix`, `host` or `domain`.",
    "from": "The first date, as the start of a timestamp.",
    "to": "The last date, as the start of a timestamp.",
    "filter": "`[!][=|~]field:value`. May be repeated.",
    "collapse": "`field` or `field:N`: drop a capture that has it like the one before.",
    "closest": "Sort by the distance from this date.",
    "sort": "`reverse`, or `closest`.",
    "reverse": "`true` is `sort=reverse`.",
    "offset": "Skip so many captures.",
    "limit": "At most so many captures. A negative number takes the last ones.",
    "fl": "The fields to give, between commas.",
    "fields": "The same as `fl`.",
    "output": "`cdxj`, `text` or `json`.",
    "page": "One page, counted from 0.",
    "pageSize": f"The blocks in a page (default: {PAGE_SIZE}). A block is about 2,000 URLs.",
    "showNumPages": "`true` gives the number of pages.",
    "showResumeKey": "`true` ends a reply that `limit` stopped with a key to go on from.",
    "resumeKey": "From the reply before.",
    "crawl": "A name from /crawls. By default, all crawls.",
}
# Clients send these unasked, and none of them could add a capture or take one away.
_IGNORED = ("allowFuzzy", "fastLatest", "gzip", "resolveRevisits", "_")
_REPEATABLE = ("filter", "collapse")


class CdxQuery(NamedTuple):
    url: str
    match_type: str
    crawl: str
    start: str
    end: str
    filters: list[Test]
    collapses: list[Callable[[Values], str]]
    closest: str
    reverse: bool
    offset: int
    limit: int  # 0 for none
    fields: list[str]  # as the client names them; empty for the usual ones
    output: str
    page: int | None
    page_size: int
    count_pages: bool
    show_resume_key: bool
    resume_at: KeyEntry | None

    @property
    def is_reordered(self) -> bool:
        return bool(self.closest or self.reverse or self.limit < 0)


def parse_query(given: dict[str, list[str]], wayback: bool) -> CdxQuery:
    check_names(given, [*PARAMETERS, *_IGNORED])
    args = {name: values[0] for name, values in given.items()}
    if not args.get("url", "").strip():
        raise BadQuery("the parameter 'url' is missing; add url=example.com/*")
    sort = _one_of(args, "sort", "regular", "reverse", "closest")
    fields = args.get("fl") or args.get("fields") or ""
    resume_key = args.get("resumeKey")
    filters, collapses = (filter(None, given.get(name, ())) for name in _REPEATABLE)
    query = CdxQuery(
        url=args["url"],
        match_type=args.get("matchType", ""),
        crawl=args.get("crawl", ""),
        start=_date(args, "from"),
        end=_date(args, "to"),
        filters=[cdx_fields.parse_filter(text, wayback) for text in filters],
        collapses=[cdx_fields.parse_collapse(text) for text in collapses],
        closest=_closest(args),
        reverse=sort == "reverse" or _is_on(args, "reverse"),
        # Clients repeat `offset` with each resume key, though it is spent.
        offset=0 if resume_key else _number(args, "offset") or 0,
        limit=_number(args, "limit", signed=True) or 0,
        fields=[name.strip() for name in fields.split(",") if name.strip()],
        output=_one_of(
            args, "output", *(["text", "cdxj"] if wayback else ["cdxj", "text"]), "json"
        ),
        page=_number(args, "page"),
        page_size=_number(args, "pageSize") or PAGE_SIZE,
        count_pages=_is_on(args, "showNumPages"),
        show_resume_key=_is_on(args, "showResumeKey"),
        resume_at=listing.read_token(resume_key, "resumeKey") if resume_key else None,
    )
    if query.show_resume_key and not wayback:
        raise BadQuery("this form has no resume keys; use page, or ask /cdx/search/cdx")
    return query


def check_names(given: dict[str, list[str]], known: Container[str]) -> None:
    """A misspelt `from` must not pass for all dates."""
    for name, values in given.items():
        if name not in known:
            raise BadQuery(f"unknown parameter {excerpt(name)}; see /openapi.json")
        if len(values) > _MOST_REPEATS:
            raise BadQuery(f"'{name}' is given {len(values)} times; the most is {_MOST_REPEATS}")
        if len(set(values)) > 1 and name not in _REPEATABLE:
            raise BadQuery(f"'{name}' has several values; give one")


def _one_of(args: dict[str, str], name: str, *choices: str) -> str:
    """The first is the default."""
    if (value := args.get(name, "").lower() or choices[0]) not in choices:
        raise BadQuery(f"{name} is {excerpt(value)}; give one of {', '.join(choices)}")
    return value


def _is_on(args: dict[str, str], name: str) -> bool:
    return _one_of(args, name, "false", "true", "0", "1") in ("true", "1")


def _number(args: dict[str, str], name: str, signed: bool = False) -> int | None:
    if not (text := args.get(name)):
        return None
    if not re.fullmatch("[0-9]{1,15}", text.removeprefix("-") if signed else text):
        raise BadQuery(f"{name} is {excerpt(text)}; give a whole number")
    return int(text)


def _date(args: dict[str, str], name: str) -> str:
    if not (text := args.get(name)):
        return ""
    # Clients pad a date with zeros or nines, so digits alone need not be in the calendar.
    if not (digits := text if re.fullmatch("[0-9]{1,17}", text) else dates.real_date(text)):
        raise BadQuery(f"{name} is {excerpt(text)}; give a date such as 2020 or 20200331120000")
    return digits[:14]


def _closest(args: dict[str, str]) -> str:
    if args.get("closest") == "now":
        return dates.now()
    if (digits := _date(args, "closest")) and not dates.moment(digits):
        raise BadQuery(f"closest is {excerpt(digits)}, which is not in the calendar; correct it")
    return digits
