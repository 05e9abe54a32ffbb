"""`cdx-changes scan`: from archives to a folder of results, in a few passes over a catalog."""

import os
import pickle
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple, TypeVar

from cdxtally import messages
from cdxtally.apps.changes import urls
from cdxtally.apps.changes.archives.captures import StoredCapture
from cdxtally.apps.changes.archives.folders import Folder
from cdxtally.apps.changes.archives.opening import read_archive
from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.diffpage import render_diff
from cdxtally.apps.changes.model import Comparison
from cdxtally.apps.changes.rules import RuleBook
from cdxtally.apps.changes.scanning import crawls, grouping, history, listing, report
from cdxtally.apps.changes.scanning.catalog import Catalog, Scope, add_captures, open_catalog
from cdxtally.apps.changes.scanning.pairing import Pair, compare_pair, find_pairs
from cdxtally.apps.changes.scanning.renames import find_renames
from cdxtally.apps.changes.scanning.report import Entry, Totals
from cdxtally.errors import InputError
from cdxtally.execution.workers import Pool, open_pool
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


def scan(archives: list[str | Folder], settings: Settings) -> Totals:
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
        undated = {a.time: a.path for a in archives if isinstance(a, Folder) and not a.is_dated}
        _judge_all(catalog, pool, undated)
        totals = report.totals(catalog, captures, left_out)
        report.write_csv(catalog, stage)
        listing.write_lists(catalog, stage, totals)
        _render_all(catalog, pool, stage)
    return totals


def _list_captures(
    catalog: Catalog, pool: Pool, archives: list[str | Folder], scratch: str, settings: Settings
) -> tuple[int, list[str]]:
    count, left_out = 0, []
    # A worker cannot read this process's pipes.
    names = [name.path if isinstance(name, Folder) else name for name in archives]
    has_pipe = not all(os.path.isfile(n) or os.path.isdir(n) or is_url(n) for n in names)
    listings = (map if has_pipe else pool.map)(partial(_list_archive, scratch=scratch), archives)
    with messages.progress(len(archives), "archive") as advance:
        for number, found in enumerate(listings):
            if isinstance(found, str):
                count += add_captures(catalog, number, _read_listing(found), settings.scope)
            elif settings.keep_going:
                messages.warn(f"left out: {found}")
                left_out.append(messages.printable(shown(names[number])))
            else:
                raise found
            advance(1)
    return count, left_out


def _list_archive(name: str | Folder, scratch: str) -> str | InputError:
    """The path of a file that lists the archive's captures, or what is wrong with the archive."""
    try:
        return set_aside(map(pickle.dumps, read_archive(name, scratch)), scratch)
    except InputError as error:
        return error


def _read_listing(path: str) -> Iterator[StoredCapture]:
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
    for key, crawl in catalog.execute(
        "SELECT key, crawl FROM captures WHERE is_live AND NOT is_asset"
    ):
        site = grouping.site_mark("" if key.startswith("/") else f"http://{key}")
        catalog.executemany(add_mark, [(site, key), (history.versions_mark(key), str(crawl))])
    with messages.progress(None, "change") as advance:
        for batch in pool.map(partial(_compare_batch, book=book), _batches(find_pairs(catalog))):
            for marks, wanted, packed in batch:
                catalog.executemany(add_mark, marks)
                catalog.execute("INSERT INTO findings VALUES (NULL, ?, ?)", (wanted, packed))
            advance(len(batch))
    catalog.execute("INSERT INTO spread SELECT mark, count(*) FROM marks GROUP BY mark")


def _compare_batch(
    pairs: list[Pair], book: RuleBook
) -> list[tuple[list[tuple[str, str]], str, bytes]]:
    """For each pair that differs: its marks and what each counts, those it needs, and itself."""
    found = []
    for pair in pairs:
        comparison = compare_pair(pair, book).trimmed()
        if comparison.changes:
            key, of_page = urls.page_key(comparison.url), grouping.marks_of(comparison)
            of_step, wanted = history.marks_of(comparison)
            marks = [(mark, key) for mark in of_page] + [(mark, pair.new_time) for mark in of_step]
            wanted |= of_page | {grouping.site_mark(comparison.url)}
            packed = _pack(_Finding(comparison, pair.old_time, pair.new_time))
            found.append((marks, " ".join(wanted), packed))
    return found


def _pack(finding: _Finding) -> bytes:
    return zlib.compress(pickle.dumps(finding), 1)


def _unpack(packed: bytes) -> _Finding:
    finding: _Finding = pickle.loads(zlib.decompress(packed))
    return finding


def _judge_all(catalog: Catalog, pool: Pool, undated: Mapping[str, str]) -> None:
    """Every verdict comes before any page, since a page names its neighbours in the ranking."""

    def tasks() -> Iterator[tuple[int, bytes, dict[str, int]]]:
        for number, marks, packed in catalog.execute("SELECT * FROM findings"):
            query = f"SELECT * FROM spread WHERE mark IN ({','.join('?' * len(marks.split()))})"
            yield number, packed, dict(catalog.execute(query, marks.split()))

    for batch in pool.map(partial(_judge_batch, undated=undated), _batches(tasks())):
        for number, entry, settled in batch:
            report.add_entry(catalog, number, entry)
            if settled:
                catalog.execute("UPDATE findings SET finding = ? WHERE id = ?", (settled, number))


def _judge_batch(
    tasks: list[tuple[int, bytes, dict[str, int]]], undated: Mapping[str, str]
) -> list[tuple[int, Entry, bytes]]:
    """With each entry comes its finding, if more of that is demoted now."""
    judged = []
    for number, packed, spread in tasks:
        finding = _unpack(packed)
        comparison, times = finding.comparison, finding[1:]
        filters = [change.filter for change in comparison.changes]
        history.settle(comparison, spread)
        group = grouping.settle(comparison, spread)
        is_altered = filters != [change.filter for change in comparison.changes]
        dates = tuple("" if time in undated else report.iso_date(time) for time in times)
        old, new = (undated.get(time) or report.iso_date(time).replace("T", " ") for time in times)
        # Named after what it shows, so that a link to it outlives the next scan.
        sides = [(change.old, change.new) for change in comparison.changes]
        identity = repr((comparison.url, dates if all(dates) else times, sides))
        path = f"{report.DIFFS}/{blake2b(identity.encode(), digest_size=8).hexdigest()}.html"
        entry = Entry(
            *(comparison.title, comparison.url, dates[0], dates[1], path),
            *(judge(comparison.changes), comparison.event, group),
            (messages.printable(old), messages.printable(new)),
        )
        judged.append((number, entry, _pack(finding) if is_altered else b""))
    return judged


def _render_all(catalog: Catalog, pool: Pool, stage: str) -> None:
    query = (
        "SELECT finding, entry, place FROM findings JOIN entries USING (id) JOIN places USING (id)"
    )
    (total,) = catalog.execute("SELECT count(*) FROM findings").fetchone()
    with messages.progress(total, "page") as advance:
        for count in pool.map(
            partial(_render_batch, stage=stage), _batches(catalog.execute(query))
        ):
            advance(count)


def _render_batch(tasks: list[tuple[bytes, bytes, bytes]], stage: str) -> int:
    for finding, stored, place in tasks:
        entry: Entry = pickle.loads(stored)
        comparison = _unpack(finding).comparison
        page = render_diff(comparison, entry.verdict, entry.labels, pickle.loads(place))
        listing.write_page(stage, entry.diff, page)
    return len(tasks)
