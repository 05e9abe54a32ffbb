"""A scan's working tables. They are in a temporary SQLite file, which keeps memory flat."""

import pickle
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.archives.captures import NOT_MODIFIED, StoredCapture
from cdxtally.apps.changes.database import scratch_database
from cdxtally.captures.dates import within

# Every query has an index that gives its order, so SQLite never sorts in memory.
_SCHEMA = """
CREATE TABLE captures (
    id INTEGER PRIMARY KEY, key TEXT, time TEXT, site TEXT,
    source TEXT,        -- the snapshot or the WARC file that it came from
    is_snapshot INT,    -- the source lists the whole site
    is_live INT,        -- neither an error nor a redirect
    is_asset INT, capture BLOB,
    crawl INT           -- see crawls.py
);
CREATE INDEX captures_by_key ON captures (key, time);
CREATE INDEX captures_by_source ON captures (site, source, time);
CREATE INDEX captures_by_crawl ON captures (crawl, key, time) WHERE crawl IS NOT NULL;

-- Where a revisit finds its body: by digest, by record id, or by date and URL.
CREATE TABLE bodies (name TEXT PRIMARY KEY, capture BLOB) WITHOUT ROWID;

CREATE TABLE visits (site TEXT, start TEXT, end TEXT, source TEXT, is_snapshot INT,
    PRIMARY KEY (site, start, source)) WITHOUT ROWID;
CREATE TABLE crawls (id INTEGER PRIMARY KEY, site TEXT, start TEXT, is_snapshot INT);

-- URLs that are live in one crawl and not in the next, or the reverse. `crawl` is the later one.
CREATE TABLE strays (
    id INTEGER PRIMARY KEY, crawl INT, has_left INT, capture INT,
    successor INT,      -- the error or redirect that took its place
    is_doubtful INT,    -- the crawls may not have covered the same ground
    size INT,           -- of its sketch
    partner INT         -- the stray that it was renamed to, or from
);
CREATE INDEX strays_by_crawl ON strays (crawl, has_left);
CREATE INDEX strays_by_successor ON strays (successor);
CREATE TABLE features (crawl INT, feature INT, stray INT,
    PRIMARY KEY (crawl, feature, stray)) WITHOUT ROWID;
CREATE INDEX features_by_stray ON features (stray);
CREATE TABLE likenesses (score REAL, departure INT, arrival INT,
    PRIMARY KEY (score DESC, departure, arrival)) WITHOUT ROWID;

CREATE TABLE findings (id INTEGER PRIMARY KEY, marks BLOB, finding BLOB);
CREATE TABLE marks (mark TEXT, key TEXT, PRIMARY KEY (mark, key)) WITHOUT ROWID;
CREATE TABLE spread (mark TEXT PRIMARY KEY, pages INT) WITHOUT ROWID;

CREATE TABLE entries (
    id INTEGER PRIMARY KEY, priority REAL, url TEXT, key TEXT, date TEXT, significant INT,
    event TEXT, "group" TEXT, entry BLOB,
    is_folded INT DEFAULT 0, is_example INT DEFAULT 0   -- its group is one row of the index
);
CREATE INDEX entries_by_rank ON entries (priority DESC, "group", url, date);
CREATE INDEX entries_by_group ON entries ("group", priority DESC, url, date);
CREATE INDEX entries_by_event ON entries (event, priority DESC, "group", url, date);
CREATE INDEX entries_by_key ON entries (key);
CREATE TABLE groups (name TEXT PRIMARY KEY, pages INT, changes INT) WITHOUT ROWID;
CREATE TABLE places (id INTEGER PRIMARY KEY, place BLOB);
"""

Catalog = sqlite3.Connection


class Scope(NamedTuple):
    """The captures that the user asked for."""

    domains: list[str]
    start: str | None
    end: str | None

    def admits(self, capture: StoredCapture) -> bool:
        if self.domains and not any(urls.is_within(capture.url, name) for name in self.domains):
            return False
        return within(capture.time, self.start, self.end)


def open_catalog(scratch: str) -> AbstractContextManager[Catalog]:
    return scratch_database(scratch, _SCHEMA)


def add_captures(
    catalog: Catalog, archive: int, captures: Iterable[StoredCapture], scope: Scope
) -> int:
    """Returns how many were in scope. The others may still hold the body for a revisit."""
    admitted = 0
    for capture in captures:
        stored = pickle.dumps(capture)
        if capture.location and not capture.snapshot:
            names = ((name, stored) for name in (capture.digest, *capture.names) if name)
            catalog.executemany("INSERT OR IGNORE INTO bodies VALUES (?, ?)", names)
        key = urls.page_key(capture.url)
        if not (capture.is_version and scope.admits(capture)) or _only_respells(capture, key):
            continue
        admitted += 1
        site = urls.page_key(capture.site) if capture.site else key.partition("/")[0] + "/"
        source = f"{archive} {capture.snapshot!a}"
        is_live = capture.status < 300 or capture.status == NOT_MODIFIED
        is_asset = urls.is_asset(capture.url, capture.media_type)
        catalog.execute(
            "INSERT INTO captures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (key, capture.time, site, source, bool(capture.snapshot), is_live, is_asset, stored),
        )
    return admitted


def _only_respells(capture: StoredCapture, key: str) -> bool:
    """A redirect to https, to `www` or to a closing slash leads to the same page."""
    if not (300 <= capture.status < 400 and capture.redirect):
        return False
    return urls.page_key(urls.resolve(capture.url, capture.redirect)[0]) == key


def capture_by_id(catalog: Catalog, number: int) -> StoredCapture:
    (stored,) = catalog.execute("SELECT capture FROM captures WHERE id = ?", (number,)).fetchone()
    return with_body(catalog, stored)


def with_body(catalog: Catalog, stored: bytes) -> StoredCapture:
    """A stored capture. If it is a revisit, it points at the body of its original."""
    capture: StoredCapture = pickle.loads(stored)
    if capture.location or capture.problem:
        return capture
    query = "SELECT capture FROM bodies WHERE name = ?"
    finds = (
        catalog.execute(query, (name,)).fetchone() for name in (capture.digest, *capture.names)
    )
    if not (found := next(filter(None, finds), None)):
        return capture
    original: StoredCapture = pickle.loads(found[0])
    original = original._replace(url=capture.url, time=capture.time)
    if capture.status in (0, NOT_MODIFIED):
        return original
    return original._replace(
        status=capture.status,
        media_type=capture.media_type or original.media_type,
        redirect=capture.redirect,
        robots=capture.robots,
    )
