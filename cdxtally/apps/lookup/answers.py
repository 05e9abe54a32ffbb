"""The answers of the metadata API, for `jsontext`. The server and `query` both give these."""

from collections.abc import Callable, Iterator
from itertools import groupby, islice, starmap
from operator import attrgetter
from typing import Any, NamedTuple

from cdxtally import __version__
from cdxtally.apps.lookup import hints, search
from cdxtally.apps.lookup.jsontext import Members
from cdxtally.apps.lookup.pages import locations
from cdxtally.apps.lookup.search import BadQuery, Position, RowPrefixes
from cdxtally.apps.lookup.storage.rows import TAB, Hit, parse_row, past_url
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.captures.capture import whole_number

DEFAULT_RESULTS, MOST_RESULTS = 10_000, 100_000
QUERY_SECONDS = 10
_HELD_RESULTS = 1000

Answer = dict[str, Any]


class DomainQuestion(NamedTuple):
    """What every kind of query takes."""

    text: str
    crawl: str = ""
    max_results: int = DEFAULT_RESULTS
    cursor: str = ""


class Results(NamedTuple):
    hits: Callable[[], Iterator[Hit]]  # each call goes through them anew
    rest: Answer  # says that more follows, or gives a hint, or is empty


def crawls(snapshot: Snapshot) -> Answer:
    return {"crawls": list(snapshot.crawls)}


def query_domain(snapshot: Snapshot, question: DomainQuestion, full: bool) -> Answer:
    target = search.find_target(snapshot, question.text)
    results = _results(snapshot, question, search.by_domain(target), hints.for_domain, not full)
    answer: Answer = {
        "unique_urls": (url for url, _ in groupby(hit.url for hit in results.hits())),
        "query_domain": target.domain.label,
        "query_path": target.path,
    }
    if full:
        answer["data"] = _by_url(results, lambda hit: [hit.crawl, _metadata(snapshot, hit)])
    answer["query_crawl"] = question.crawl
    if question.crawl and not snapshot.crawls_named(question.crawl):
        # This route's clients expect an empty list here, and not an error.
        answer["warning"] = snapshot.no_such_crawl(question.crawl)
    return answer | results.rest


def query_prefix(
    snapshot: Snapshot,
    question: DomainQuestion,
    exact: bool,
    embed: Callable[[Hit], Answer] | None = None,
) -> Answer:
    """`embed` gives more members for each location."""

    def location(hit: Hit) -> Answer:
        numbers = {"offset": whole_number(hit.offset), "length": whole_number(hit.length)}
        return _location(snapshot, hit) | numbers | (embed(hit) if embed else {})

    def hint(snapshot: Snapshot, text: str) -> str | None:
        return hints.for_prefix(snapshot, names, text, exact)

    names = search.crawls_asked(snapshot, question.crawl)
    target = search.find_target(snapshot, question.text)
    results = _results(snapshot, question, search.by_prefix(target, exact), hint)
    return {
        "query_domain": target.domain.label,
        "query_crawl": question.crawl,
        "query_path": target.path,
        "db_key": f"{target.domain.label} {question.text}",
        "locations": _by_url(results, location),
        **results.rest,
    }


def query_tld(snapshot: Snapshot, question: DomainQuestion) -> Answer:
    search.crawls_asked(snapshot, question.crawl)
    target = search.find_target(snapshot, question.text)
    results = _results(snapshot, question, search.by_host_text(target), hints.for_domain)
    return {
        "query_tld": question.text,
        "query_crawl": question.crawl,
        "db_key": f"{target.domain.label} ",
        "locations": _by_url(results, lambda hit: _location(snapshot, hit)),
        **results.rest,
    }


def error(status: int, message: str) -> Answer:
    return {"status": status, "message": message, "version": __version__}


def _results(
    snapshot: Snapshot,
    question: DomainQuestion,
    selection: RowPrefixes,
    hint: Callable[[Snapshot, str], str | None],
    urls_only: bool = False,
) -> Results:
    """A first pass finds where the answer ends. A long one is not kept, but searched again."""
    names = snapshot.crawls_named(question.crawl)
    start = _read_cursor(question.cursor, selection) if question.cursor else search.START
    most = min(question.max_results, MOST_RESULTS)
    found = search.search(snapshot, names, selection, start)
    held = list(islice(found, min(most, _HELD_RESULTS)))
    if not held:
        advice = None if question.cursor else hint(snapshot, question.text)
        return Results(lambda: iter(()), {"hint": advice} if advice else {})
    last = max(islice(found, most - len(held)), default=held[-1])
    following = next(found, None)
    if following and urls_only:  # more captures of the last URL would only list it again
        after_url = Position(past_url(last.row), "")
        following = next(search.search(snapshot, names, selection, after_url), None)

    def hits() -> Iterator[Hit]:
        every = held if last == held[-1] else search.search(snapshot, names, selection, start)
        return starmap(parse_row, islice(every, most))

    rest = {"truncated": True, "cursor": _write_cursor(following)} if following else {}
    return Results(hits, rest)


def _write_cursor(position: Position) -> str:
    """A cursor names the next result, so it outlasts builds and restarts."""
    return search.as_token(position.row + TAB + position.crawl.encode())


def _read_cursor(cursor: str, selection: RowPrefixes) -> Position:
    try:
        row, _, crawl = search.from_token(cursor).rpartition(TAB)
        parse_row(row, "")
        if row.startswith(f"{selection.label}\t{selection.suffix}".encode()):
            return Position(row, crawl.decode())
    except (ValueError, TypeError):
        pass
    raise BadQuery("the cursor is not one of this query; copy it from the answer before")


def _by_url(results: Results, describe: Callable[[Hit], Any]) -> Members:
    groups = groupby(results.hits(), attrgetter("url"))
    return Members((url, map(describe, hits)) for url, hits in groups)


def _metadata(snapshot: Snapshot, hit: Hit) -> Answer:
    offset, crawl = _known(hit.offset), snapshot.crawls[hit.crawl]
    return {
        "length": _known(hit.length),
        "offset:": offset,  # a slip in the first server of this API, which its clients rely on
        "offset": offset,
        "filename": locations.public_name(
            crawl.warc_prefix, hit.filename, crawl.source_of(hit.source)
        ),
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
