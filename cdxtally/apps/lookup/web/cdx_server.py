"""The CDX server, in pywb's form and in Wayback's."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from flask import Response, request

from cdxtally.apps.lookup import dates, listing
from cdxtally.apps.lookup.listing import KeyEntry
from cdxtally.apps.lookup.search import BadQuery, crawls_asked
from cdxtally.apps.lookup.storage.store import Snapshot, Store
from cdxtally.apps.lookup.web import cdx_results, replies
from cdxtally.apps.lookup.web.cdx_fields import FIELDS, field_number, values_of
from cdxtally.apps.lookup.web.cdx_query import CdxQuery, parse_query

# cdx_toolkit estimates a query's size as 3,000 captures for each block.
_STORED_BLOCKS_A_BLOCK = 16
_PYWB_FIELDS = FIELDS[:9]
_WAYBACK_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
_LOCATION = ("length", "offset", "filename")
_TEXT = "text/plain; charset=utf-8"


def answer(store: Store, seconds: float, wayback: bool) -> Response:
    try:
        query = parse_query(request.args.to_dict(flat=False), wayback)
        return _answer(store.snapshot(), query, seconds, wayback)
    except BadQuery as error:
        # To a client that is paging, 400 says that it has had all the pages.
        return replies.refusal(422 if request.args.get("page", "").isdigit() else 400, str(error))


def _answer(snapshot: Snapshot, query: CdxQuery, seconds: float, wayback: bool) -> Response:
    crawls = crawls_asked(snapshot, query.crawl)
    names = query.fields or list(_WAYBACK_FIELDS if wayback else _PYWB_FIELDS)
    numbers = [field_number(name) for name in names]
    match = listing.parse_match(snapshot, query.url, query.match_type)
    blocks = query.page_size * _STORED_BLOCKS_A_BLOCK
    if query.count_pages:
        pages = listing.page_count(snapshot, crawls, match, blocks)
        if wayback:
            return replies.streamed([f"{pages}\n"], _TEXT)
        size = listing.page_count(snapshot, crawls, match, _STORED_BLOCKS_A_BLOCK)
        return replies.json_reply({"pages": pages, "pageSize": query.page_size, "blocks": size})
    if query.page is not None:
        if not (page := listing.page(snapshot, crawls, match, blocks, query.page)):
            return replies.refusal(400, f"Page {query.page} invalid: it is past the last page")
        match = page

    entries = listing.entries(snapshot, crawls, match, query.resume_at)
    found = cdx_results.select(entries, query, seconds)
    first = list(islice(found, 1))
    if not first and not wayback:
        # Clients know these words. To some, an empty 200 is an error, or the last page.
        return replies.refusal(404, f"No Captures found for: {query.url}")
    # A resume key names a place in the index, so a reply in another order comes whole.
    unlimited = query.limit <= 0 or (query.show_resume_key and query.is_reordered)
    shown = chain(first, islice(found, None if unlimited else query.limit - 1))

    def resume_key() -> str | None:
        following = next(found, None) if query.show_resume_key else None
        return following and listing.write_token(following)

    if query.output == "cdxj":
        return replies.streamed(_then_key(_cdxj(shown, query), resume_key), "text/x-cdxj")
    rows = (_row(_as_wayback_has_it(entry) if wayback else entry, numbers) for entry in shown)
    if query.output == "text":
        lines = (f"{' '.join(map(_word, row))}\n" for row in rows)
        return replies.streamed(_then_key(lines, resume_key), _TEXT)
    if wayback:
        return replies.streamed(_array(names, rows, resume_key), "application/json")
    lines = (f"{json.dumps(_members(entry, query))}\n" for entry in shown)
    return replies.streamed(lines, "text/x-ndjson")


def _as_wayback_has_it(entry: KeyEntry) -> KeyEntry:
    """Its clients fail on a timestamp that is not 14 digits, and on words in place of numbers."""
    hit = entry.hit
    status, length = (text if text.isdecimal() else "-" for text in (hit.status, hit.length))
    timestamp = hit.timestamp if len(hit.timestamp) == 14 else dates.padded(hit.timestamp)
    return KeyEntry(entry.key, hit._replace(timestamp=timestamp, status=status, length=length))


def _row(entry: KeyEntry, numbers: list[int]) -> list[str]:
    values = values_of(entry)
    return [values[number] for number in numbers]


def _members(entry: KeyEntry, query: CdxQuery) -> dict[str, str]:
    values = values_of(entry)
    if query.fields:
        return {name: values[field_number(name)] for name in query.fields}
    usual = zip(_PYWB_FIELDS, values, strict=False)
    return {name: value for name, value in usual if value != "-" or name not in _LOCATION}


def _cdxj(entries: Iterable[KeyEntry], query: CdxQuery) -> Iterator[str]:
    for entry in entries:
        members = _members(entry, query)
        start = [members.pop(name) for name in FIELDS[:2] if name in members]
        yield f"{' '.join([*map(_word, start), json.dumps(members)])}\n"


def _then_key(lines: Iterable[str], resume_key: Callable[[], str | None]) -> Iterator[str]:
    yield from lines
    if key := resume_key():
        yield f"\n{key}\n"


def _array(
    names: list[str], rows: Iterator[list[str]], resume_key: Callable[[], str | None]
) -> Iterator[str]:
    if not (first := next(rows, None)):
        yield "[]\n"
        return
    yield f"[{json.dumps(names)}"
    for row in chain([first], rows):
        yield f",\n{json.dumps(row)}"
    yield f',\n[],\n["{key}"]]\n' if (key := resume_key()) else "]\n"


def _word(value: str) -> str:
    return value.replace(" ", "%20")
