"""What there is to compare, and comparing it: the work that a scan hands to its workers."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.archives.captures import NOT_MODIFIED, StoredCapture, load
from cdxtally.apps.changes.comparing import scoring
from cdxtally.apps.changes.comparing.compare import appearance, compare, unreadable
from cdxtally.apps.changes.comparing.events import page_change
from cdxtally.apps.changes.model import Action, Comparison, Filter, Unreadable, Version
from cdxtally.apps.changes.rules import RuleBook
from cdxtally.apps.changes.scanning.catalog import Catalog, capture_by_id, with_body
from cdxtally.apps.changes.scanning.containment import contained

_Spellings = dict[str, StoredCapture]  # a crawl's last capture under each spelling of one address
_MOST_SPELLINGS = 1000  # session ids make them endless
_UNSEEN = "unseen"  # the digest of a page that is only known not to have been modified


class Pair(NamedTuple):
    """Two captures, or one for a URL that came or went. The times are then the crawls'."""

    old: StoredCapture | None
    new: StoredCapture | None
    old_time: str
    new_time: str
    is_doubtful: bool = False


def find_pairs(catalog: Catalog) -> Iterator[Pair]:
    yield from _successive_versions(catalog)
    yield from _strays(catalog)


def _successive_versions(catalog: Catalog) -> Iterator[Pair]:
    query = """SELECT key, crawl, capture,
                      EXISTS (SELECT 1 FROM strays WHERE successor = c.id AND partner)
               FROM captures c ORDER BY key, time, id"""
    for _, rows in groupby(catalog.execute(query), itemgetter(0)):
        earlier: _Spellings = {}
        for _, crawl in groupby(_resolved(catalog, rows), itemgetter(0)):
            latest: _Spellings = {}
            yield from _pairs_in_crawl((row[1:] for row in crawl), earlier, latest)
            earlier = latest or earlier


def _resolved(catalog: Catalog, rows: Iterable[Any]) -> Iterator[tuple[int, StoredCapture, bool]]:
    """A 304 that names no original means the last page seen, even across an error."""
    last_page = None
    for _, crawl, stored, is_part_of_rename in rows:
        capture = with_body(catalog, stored)
        if capture.status == NOT_MODIFIED:
            page = last_page or capture._replace(status=200, digest=_UNSEEN)
            capture = page._replace(url=capture.url, time=capture.time)
        if capture.status < 300 and not capture.is_cut_short:
            last_page = capture
        yield crawl, capture, is_part_of_rename


def _pairs_in_crawl(
    captures: Iterable[tuple[StoredCapture, bool]], earlier: _Spellings, latest: _Spellings
) -> Iterator[Pair]:
    """Fills `latest`. In one crawl, `/` and `/index.php` are no versions of each other."""
    last = None
    for new, is_part_of_rename in captures:
        old = latest.pop(new.url, None) or earlier.get(new.url)
        old = old or next(reversed(earlier.values()), None)
        if len(latest) == _MOST_SPELLINGS:
            del latest[next(iter(latest))]
        if old and _is_same(old, new):
            # The newer one dates the next change better, but may be a revisit with no body.
            latest[new.url] = new if new.location else old._replace(time=new.time)
            continue
        # The next whole capture is compared with the last whole one.
        latest[new.url] = old if old and new.is_cut_short and old.status < 300 else new
        if not old or is_part_of_rename or (old.digest == _UNSEEN and new.status < 300):
            continue
        if not (last and _is_same(last[0], old) and _is_same(last[1], new)):
            yield Pair(old, new, old.time, new.time)
        last = old, new


def _is_same(old: StoredCapture, new: StoredCapture) -> bool:
    answers = [(capture.status, capture.redirect, capture.robots) for capture in (old, new)]
    is_same_answer = not new.status or answers[0] == answers[1]
    return is_same_answer and bool(old.digest) and old.digest == new.digest


def _strays(catalog: Catalog) -> Iterator[Pair]:
    query = """SELECT s.capture, s.has_left, s.successor, s.is_doubtful, partner.capture,
                      earlier.start, later.start
               FROM strays s LEFT JOIN strays partner ON partner.id = s.partner
               JOIN crawls earlier ON earlier.id = s.crawl - 1
               JOIN crawls later ON later.id = s.crawl"""
    for number, has_left, successor, is_doubtful, partner, earlier, later in catalog.execute(query):
        capture = capture_by_id(catalog, number)
        if has_left and partner:
            renamed = capture_by_id(catalog, partner)
            yield Pair(capture, renamed, capture.time, renamed.time)
        elif has_left and not successor:
            yield Pair(capture, None, capture.time, later, is_doubtful)
        elif not has_left and not partner:
            yield Pair(None, capture, earlier, capture.time, is_doubtful)


def compare_pair(pair: Pair, book: RuleBook) -> Comparison:
    capture = pair.new or pair.old
    assert capture is not None
    try:
        with contained():
            if pair.old and pair.new:
                return _compare_versions(pair.old, pair.new, book)
            return _compare_stray(capture, pair, book)
    except Unreadable as error:
        comparison = unreadable(capture.url, error)
    if urls.is_asset(capture.url, capture.media_type):
        scoring.demote(comparison.page_changes[0], Filter.ASSET)
    return comparison


def _compare_versions(old: StoredCapture, new: StoredCapture, book: RuleBook) -> Comparison:
    comparison = compare(_load(old, new), _load(new, old), book)
    if urls.page_key(old.url) != urls.page_key(new.url):
        change = page_change("moved", f"renamed from {old.url}", 0.6)
        change.old, change.new = old.url, new.url
        comparison.event = "renamed"
        comparison.page_changes.insert(0, change)
    return comparison


def _load(capture: StoredCapture, other: StoredCapture) -> Version:
    """An error or a redirect that comes or goes is news even when a body is not to be had."""
    try:
        return load(capture)
    except Unreadable:
        if capture.status < 300 and other.status < 300:
            raise
        return _without_body(capture)


def _without_body(capture: StoredCapture) -> Version:
    return Version(b"", capture.url, capture.status or 200, "", capture.redirect)


def _compare_stray(capture: StoredCapture, pair: Pair, book: RuleBook) -> Comparison:
    action: Action = "added" if pair.new else "removed"
    try:
        comparison = appearance(load(capture), action, book)
    except Unreadable as error:
        comparison = appearance(_without_body(capture)._replace(status=200), action, book)
        comparison.page_changes[0].summary += f" (not read: {error})"
    change = comparison.page_changes[0]
    # An export holds other sites' files only as long as its own pages link to them.
    if urls.host(capture.site) not in ("", urls.host(capture.url)):
        scoring.demote(change, Filter.ASSET)
    elif pair.is_doubtful and not change.filter:
        scoring.demote(change, Filter.PARTIAL_CRAWL)
    return comparison
