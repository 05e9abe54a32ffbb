"""`cdx-changes scan`: from archives to a folder of results, in a few passes over a catalog."""

import os
import pickle
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple, TypeVar

from cdxtally import messages
from cdxtally.apps.changes import urls
from cdxtally.apps.changes.archives.captures import Capture
from cdxtally.apps.changes.archives.opening import read_archive
from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.diffpage import render_diff
from cdxtally.apps.changes.model import Comparison
from cdxtally.apps.changes.rules import RuleBook
from cdxtally.apps.changes.scanning import crawls, grouping, report
from cdxtally.apps.changes.scanning.catalog import Catalog, Scope, add_captures, open_catalog
from cdxtally.apps.changes.scanning.pairing import Pair, compare_pair, find_pairs
from cdxtally.apps.changes.scanning.renames import find_renames
from cdxtally.apps.changes.scanning.report import Entry, Totals
from cdxtally.errors import InputError
from cdxtally.execution.workers import Pool, open_pool
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import scratch_folder, set_aside
from cdxtally.names import is_url, shown

Item = TypeVar("Item")
_BATCH = 8


class Settings(NamedTuple):
    out_dir: str
    scope: Scope
    book: RuleBook
    jobs: int
    tmp_dir: str | None
    keep_going: bool


class _Finding(NamedTuple):
    """A comparison that waits on disk until the spread of its changes is known."""

    comparison: Comparison
    old_time: str
    new_time: str


def scan(archives: list[str], settings: Settings) -> Totals:
    with (
        scratch_folder(settings.tmp_dir) as scratch,
        report.staging(settings.out_dir) as stage,
        open_pool(settings.jobs) as pool,
        open_catalog(scratch) as catalog,
    ):
        captures, left_out = _list_captures(catalog, pool, archives, scratch, settings)
        crawls.assign_crawls(catalog)
        crawls.find_strays(catalog)
        find_renames(catalog, pool, settings.book)
        _compare_all(catalog, pool, settings.book)
        unreadable = _render_all(catalog, pool, stage)
        totals = report.totals(catalog, captures, unreadable, left_out)
        report.write_report(catalog, stage, totals)
    return totals


def _list_captures(
    catalog: Catalog, pool: Pool, archives: list[str], scratch: str, settings: Settings
) -> tuple[int, list[str]]:
    count, left_out = 0, []
    # A worker cannot read this process's pipes.
    has_pipe = any(not (os.path.isfile(name) or is_url(name)) for name in archives)
    listings = (map if has_pipe else pool.map)(partial(_list_archive, scratch=scratch), archives)
    with messages.progress(len(archives), "archive") as advance:
        for number, listing in enumerate(listings):
            if isinstance(listing, str):
                count += add_captures(catalog, number, _read_listing(listing), settings.scope)
            elif settings.keep_going:
                messages.warn(f"left out: {listing}")
                left_out.append(messages.printable(shown(archives[number])))
            else:
                raise listing
            advance(1)
    return count, left_out


def _list_archive(name: str, scratch: str) -> str | InputError:
    """The path of a file that lists the archive's captures, or what is wrong with the archive."""
    try:
        return set_aside(map(pickle.dumps, read_archive(name, scratch)), scratch)
    except InputError as error:
        return error


def _read_listing(path: str) -> Iterator[Capture]:
    with open(path, "rb") as file:
        while file.peek(1):
            yield pickle.load(file)
    os.unlink(path)


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def _compare_all(catalog: Catalog, pool: Pool, book: RuleBook) -> None:
    add_mark = "INSERT OR IGNORE INTO marks VALUES (?, ?)"
    pages = catalog.execute("SELECT key FROM captures WHERE is_live AND NOT is_asset")
    catalog.executemany(add_mark, ((grouping.site_mark(f"http://{key}"), key) for (key,) in pages))
    with messages.progress(None, "change") as advance:
        for batch in pool.map(partial(_compare_batch, book=book), _batches(find_pairs(catalog))):
            for url, marks, packed in batch:
                key = urls.page_key(url)
                catalog.executemany(add_mark, ((mark, key) for mark in marks))
                wanted = " ".join([grouping.site_mark(url), *marks])
                catalog.execute("INSERT INTO findings VALUES (NULL, ?, ?)", (wanted, packed))
            advance(len(batch))
    catalog.execute("INSERT INTO spread SELECT mark, count(*) FROM marks GROUP BY mark")


def _compare_batch(pairs: list[Pair], book: RuleBook) -> list[tuple[str, set[str], bytes]]:
    found = []
    for pair in pairs:
        comparison = compare_pair(pair, book)
        if comparison.changes:
            finding = _Finding(comparison.trimmed(), pair.old_time, pair.new_time)
            packed = zlib.compress(pickle.dumps(finding), 1)
            found.append((comparison.url, grouping.marks_of(comparison), packed))
    return found


def _render_all(catalog: Catalog, pool: Pool, stage: str) -> int:
    """Returns how many pairs could not be compared."""

    def tasks() -> Iterator[tuple[bytes, dict[str, int]]]:
        for marks, packed in catalog.execute("SELECT marks, finding FROM findings"):
            query = f"SELECT * FROM spread WHERE mark IN ({','.join('?' * len(marks.split()))})"
            yield packed, dict(catalog.execute(query, marks.split()))

    unreadable = 0
    (total,) = catalog.execute("SELECT count(*) FROM findings").fetchone()
    with messages.progress(total, "page") as advance:
        for entries in pool.map(partial(_render_batch, stage=stage), _batches(tasks())):
            report.add_entries(catalog, entries)
            unreadable += sum(entry.event == "unreadable" for entry in entries)
            advance(len(entries))
    return unreadable


def _render_batch(tasks: list[tuple[bytes, dict[str, int]]], stage: str) -> list[Entry]:
    entries = []
    for packed, spread in tasks:
        finding: _Finding = pickle.loads(zlib.decompress(packed))
        comparison = finding.comparison
        group = grouping.settle(comparison, spread)
        dates = report.iso_date(finding.old_time), report.iso_date(finding.new_time)
        verdict = judge(comparison.changes)
        labels = [date.replace("T", " ") for date in dates]
        page = render_diff(comparison, verdict, labels, index="../index.html").encode()
        # Named after what it shows, so that a link to it outlives the next scan.
        identity = repr((comparison.url, dates, [(c.old, c.new) for c in comparison.changes]))
        path = f"{report.DIFFS}/{blake2b(identity.encode(), digest_size=8).hexdigest()}.html"
        with writing(os.path.join(stage, path), path) as file:
            file.write(page)
        entries.append(
            Entry(comparison.title, comparison.url, *dates, path, verdict, comparison.event, group)
        )
    return entries
