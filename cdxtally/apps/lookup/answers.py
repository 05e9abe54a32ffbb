"""The answers of the metadata API, as JSON values. The server and `query` both give these."""

import base64
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from cdxtally import __version__
from cdxtally.apps.lookup import search
from cdxtally.apps.lookup.pages import locations
from cdxtally.apps.lookup.search import BadQuery, Position, Selection
from cdxtally.apps.lookup.storage.rows import TAB, Hit, parse_row, past_url
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.captures.capture import whole_number

DEFAULT_RESULTS, MOST_RESULTS = 10_000, 100_000

Answer = dict[str, Any]


class Question(NamedTuple):
    """What every kind of query takes."""

    text: str
    crawl: str = ""
    max_results: int = DEFAULT_RESULTS
    cursor: str = ""


class Page(NamedTuple):
    hits: list[Hit]
    rest: Answer  # says that more follows, or is empty


def crawls(snapshot: Snapshot) -> Answer:
    return {"crawls": list(snapshot.crawls)}


def query_domain(snapshot: Snapshot, question: Question, full: bool) -> Answer:
    target = search.find_target(snapshot, question.text)
    page = _page(snapshot, question, search.by_domain(target), urls_only=not full)
    answer: Answer = {
        "unique_urls": list(dict.fromkeys(hit.url for hit in page.hits)),
        "query_domain": target.domain.label,
        "query_path": target.path,
    }
    if full:
        answer["data"] = _by_url(page, lambda hit: [hit.crawl, _metadata(snapshot, hit)])
    answer["query_crawl"] = question.crawl
    if question.crawl and not snapshot.crawls_named(question.crawl):
        # This route's clients expect an empty list here, and not an error.
        answer["warning"] = snapshot.no_such_crawl(question.crawl)
    return answer | page.rest


def query_prefix(
    snapshot: Snapshot,
    question: Question,
    exact: bool,
    embed: Callable[[Hit], Answer] | None = None,
) -> Answer:
    """`embed` gives more members for each location."""

    def location(hit: Hit) -> Answer:
        numbers = {"offset": whole_number(hit.offset), "length": whole_number(hit.length)}
        return _location(snapshot, hit) | numbers | (embed(hit) if embed else {})

    _require_crawl(snapshot, question.crawl)
    target = search.find_target(snapshot, question.text)
    page = _page(snapshot, question, search.by_prefix(target, exact))
    return {
        "query_domain": target.domain.label,
        "query_crawl": question.crawl,
        "query_path": target.path,
        "db_key": f"{target.domain.label} {question.text}",
        "locations": _by_url(page, location),
        **page.rest,
    }


def query_tld(snapshot: Snapshot, question: Question) -> Answer:
    _require_crawl(snapshot, question.crawl)
    target = search.find_target(snapshot, question.text)
    page = _page(snapshot, question, search.by_host_text(target))
    return {
        "query_tld": question.text,
        "query_crawl": question.crawl,
        "db_key": f"{target.domain.label} ",
        "locations": _by_url(page, lambda hit: _location(snapshot, hit)),
        **page.rest,
    }


def error(status: int, message: str) -> Answer:
    return {"status": status, "message": message, "version": __version__}


def _require_crawl(snapshot: Snapshot, name: str) -> None:
    if name and not snapshot.crawls_named(name):
        raise BadQuery(snapshot.no_such_crawl(name))


def _page(
    snapshot: Snapshot, question: Question, selection: Selection, urls_only: bool = False
) -> Page:
    names = snapshot.crawls_named(question.crawl)
    start = _read_cursor(question.cursor, selection) if question.cursor else search.START
    results = search.search(snapshot, names, selection, start)
    found = list(islice(results, min(question.max_results, MOST_RESULTS)))
    following = next(results, None)
    if following and urls_only:  # more captures of the last URL would only list it again
        after_url = Position(past_url(found[-1].row), "")
        following = next(search.search(snapshot, names, selection, after_url), None)
    rest = {"truncated": True, "cursor": _write_cursor(following)} if following else {}
    return Page([parse_row(*position) for position in found], rest)


def _write_cursor(position: Position) -> str:
    """A cursor names the next result, so it outlasts builds and restarts."""
    text = position.row + TAB + position.crawl.encode()
    return base64.urlsafe_b64encode(text).decode().rstrip("=")


def _read_cursor(cursor: str, selection: Selection) -> Position:
    try:
        text = base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True)
        row, _, crawl = text.rpartition(TAB)
        parse_row(row, "")
        if row.startswith(f"{selection.label}\t{selection.suffix}".encode()):
            return Position(row, crawl.decode())
    except (ValueError, TypeError):
        pass
    raise BadQuery("the cursor is not one of this query; copy it from the answer before")


def _by_url(page: Page, describe: Callable[[Hit], Any]) -> dict[str, list[Any]]:
    grouped: dict[str, list[Any]] = {}
    for hit in page.hits:
        grouped.setdefault(hit.url, []).append(describe(hit))
    return grouped


def _metadata(snapshot: Snapshot, hit: Hit) -> Answer:
    offset = _known(hit.offset)
    return {
        "length": _known(hit.length),
        "offset:": offset,  # a slip in the first server of this API, which its clients rely on
        "offset": offset,
        "filename": locations.public_name(snapshot.crawls[hit.crawl].warc_prefix, hit.filename),
        "timestamp": _known(hit.timestamp),
        "mime": _known(hit.mime),
        "status": _known(hit.status),
        "digest": _known(hit.digest),
    }


def _location(snapshot: Snapshot, hit: Hit) -> Answer:
    location = _metadata(snapshot, hit)
    del location["offset:"]
    return location | {"crawl": hit.crawl}


def _known(field: str) -> str | None:
    return None if field == "-" else field
