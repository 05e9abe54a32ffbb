"""Which captures of a site make up one crawl, and which URLs came and went between crawls.

An export's snapshot is a crawl. WARC files do not say: one crawl may fill many files, and one
file may hold many crawls. So a site's captures are cut into visits at each file and each pause,
and a visit starts a new crawl when it fetches pages that the crawl so far already has.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from cdxtally.apps.changes.scanning.catalog import Catalog

_PAUSE = timedelta(hours=1)
_NEXT_DAY = timedelta(hours=20)
_LONG_BREAK = timedelta(days=4)
_MANY_MISSING = 10


class _Visit(NamedTuple):
    site: str
    start: str
    end: str
    source: str
    is_snapshot: bool


_IN_VISIT = "site = :site AND source = :source AND time BETWEEN :start AND :end"


def assign_crawls(catalog: Catalog) -> None:
    catalog.executemany("INSERT INTO visits VALUES (?, ?, ?, ?, ?)", _visits(catalog))
    crawl, previous = 0, None
    for visit in map(_Visit._make, catalog.execute("SELECT * FROM visits")):
        if previous and _continues(catalog, crawl, previous, visit):
            previous = visit._replace(end=max(visit.end, previous.end))
        else:
            crawl, previous = crawl + 1, visit
            row = (crawl, visit.site, visit.start, visit.is_snapshot)
            catalog.execute("INSERT INTO crawls VALUES (?, ?, ?, ?)", row)
        update = f"UPDATE captures SET crawl = :crawl WHERE {_IN_VISIT}"
        catalog.execute(update, {**visit._asdict(), "crawl": crawl})


def _visits(catalog: Catalog) -> Iterator[_Visit]:
    query = "SELECT site, time, time, source, is_snapshot FROM captures ORDER BY site, source, time"
    visit = None
    for moment in map(_Visit._make, catalog.execute(query)):
        is_same_source = visit and (visit.site, visit.source) == (moment.site, moment.source)
        if visit and is_same_source and (visit.is_snapshot or _gap(visit, moment) < _PAUSE):
            visit = visit._replace(end=moment.end)
            continue
        if visit:
            yield visit
        visit = moment
    if visit:
        yield visit


def _gap(earlier: _Visit, later: _Visit) -> timedelta:
    try:
        return _moment(later.start) - _moment(earlier.end)
    except ValueError:  # a record's date is no date
        return timedelta(0)


def _moment(digits: str) -> datetime:
    return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}")


def _continues(catalog: Catalog, crawl: int, previous: _Visit, visit: _Visit) -> bool:
    if previous.site != visit.site or previous.is_snapshot or visit.is_snapshot:
        return False
    gap = _gap(previous, visit)
    if gap >= _LONG_BREAK:
        return False
    pages, repeats = catalog.execute(
        f"""SELECT count(*), total(EXISTS (
                SELECT 1 FROM captures WHERE crawl = :crawl AND key = this.key))
            FROM captures this WHERE {_IN_VISIT} AND NOT is_asset""",
        {**visit._asdict(), "crawl": crawl},
    ).fetchone()
    # A crawler may fetch the home page again when it resumes, but not on each of several days.
    return bool(repeats == 0 if gap >= _NEXT_DAY else repeats < pages / 2 or not pages)


def find_strays(catalog: Catalog) -> None:
    crawls = catalog.execute("SELECT id, site, is_snapshot FROM crawls")
    for (old, old_site, old_is_whole), (new, new_site, new_is_whole) in pairwise(crawls):
        if old_site == new_site:
            _add_strays(catalog, old, new, new, new_is_whole)
            _add_strays(catalog, new, old, new, old_is_whole)


def _add_strays(catalog: Catalog, here: int, there: int, later: int, is_whole: bool) -> None:
    """Note the URLs that are live in the crawl `here` and not `there`."""
    names = {"here": here, "there": there}
    is_live_there = (
        "EXISTS (SELECT 1 FROM captures WHERE crawl = :there AND key = c.key AND is_live)"
    )
    first_there = "(SELECT id FROM captures WHERE crawl = :there AND key = c.key ORDER BY time)"
    pages, missing = catalog.execute(
        f"""SELECT count(*), total({first_there} IS NULL)
            FROM captures c WHERE crawl = :here AND is_live AND NOT is_asset""",
        names,
    ).fetchone()
    is_doubtful = not is_whole and (missing == pages or missing > max(_MANY_MISSING, pages / 2))
    # With max(), SQLite takes the other columns from the row that has the maximum.
    strays = catalog.execute(
        f"""SELECT id, {first_there}, max(time) FROM captures c
            WHERE crawl = :here AND is_live AND NOT {is_live_there} GROUP BY key""",
        names,
    )
    catalog.executemany(
        "INSERT INTO strays VALUES (NULL, ?, ?, ?, ?, ?, 0, NULL)",
        (
            (later, here != later, capture, successor, is_doubtful)
            for capture, successor, _ in strays
            if here != later or successor is None  # an error that healed is no new page
        ),
    )
