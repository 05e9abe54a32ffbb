"""A scan's results: changes.csv, index.html and the longer lists that it links to."""

import os
import pickle
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple

from cdxtally.apps.changes.comparing.scoring import Verdict
from cdxtally.apps.changes.model import Event
from cdxtally.apps.changes.scanning.catalog import Catalog
from cdxtally.apps.changes.scanning.grouping import Group
from cdxtally.apps.changes.templating import render
from cdxtally.errors import CdxtallyError, explain
from cdxtally.io.outputs import csv_row, open_text_output, writing
from cdxtally.io.scratch import scratch_folder

DIFFS, LISTS = "diffs", "lists"
_OUR_FILES = {
    DIFFS: re.compile(r"[0-9a-f]{16}\.html"),
    LISTS: re.compile(r"(significant|demoted|groups|group-[0-9a-f]{12})-\d+\.html"),
}
_COLUMNS = "title url old_date new_date diff priority reasons group significant event filters"
_PAGE_LENGTH = 500


class Entry(NamedTuple):
    title: str
    url: str
    old_date: str
    new_date: str
    diff: str
    verdict: Verdict
    event: Event
    group: Group | None


class Totals(NamedTuple):
    captures: int
    changes: int
    significant: int
    groups: int
    unreadable: int
    left_out: list[str]


class _Listing(NamedTuple):
    """The first page of a list, and the address of its second."""

    items: list[object]
    more: str


def iso_date(digits: str) -> str:
    return "{}{}{}{}-{}{}-{}{}T{}{}:{}{}:{}{}".format(*digits)


@contextmanager
def staging(out_dir: str) -> Iterator[str]:
    """A folder to write results in. They replace the earlier ones only if the block succeeds."""
    try:
        os.makedirs(out_dir, exist_ok=True)
    except OSError as error:
        cause = "not a folder; choose another" if os.path.isfile(out_dir) else explain(error)
        raise CdxtallyError(f"{out_dir}: {cause}") from error
    with scratch_folder(out_dir) as stage:
        for folder in _OUR_FILES:
            os.makedirs(os.path.join(stage, folder))
        yield stage
        for folder, pattern in _OUR_FILES.items():
            _publish(os.path.join(stage, folder), os.path.join(out_dir, folder), pattern)
        for name in ("changes.csv", "index.html"):
            os.replace(os.path.join(stage, name), os.path.join(out_dir, name))


def _publish(source: str, target: str, ours: re.Pattern[str]) -> None:
    """Pages of an earlier scan go. Whatever else the user keeps there stays."""
    os.makedirs(target, exist_ok=True)
    for file in os.scandir(target):
        if ours.fullmatch(file.name) and not os.path.exists(os.path.join(source, file.name)):
            os.unlink(file.path)
    for file in os.scandir(source):
        os.replace(file.path, os.path.join(target, file.name))


def add_entries(catalog: Catalog, entries: list[Entry]) -> None:
    for entry in entries:
        priority, significant = entry.verdict.priority, entry.verdict.significant
        group = entry.group.name if entry.group else ""
        row = (priority, entry.url, entry.new_date, significant, group, pickle.dumps(entry))
        catalog.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", row)


def totals(catalog: Catalog, captures: int, unreadable: int, left_out: list[str]) -> Totals:
    """Settle the groups, and count. A group whose other pages have edits of their own is none."""
    catalog.execute(
        """INSERT INTO groups SELECT "group", count(*), max(priority) FROM entries
           WHERE "group" != '' GROUP BY "group" HAVING count(*) > 1"""
    )
    catalog.execute(
        """UPDATE entries SET "group" = '' WHERE "group" NOT IN (SELECT name FROM groups)"""
    )
    changes, significant = catalog.execute(
        "SELECT count(*), total(significant) FROM entries"
    ).fetchone()
    (groups,) = catalog.execute("SELECT count(*) FROM groups").fetchone()
    return Totals(captures, changes, int(significant), groups, unreadable, left_out)


def write_report(catalog: Catalog, folder: str, totals: Totals) -> None:
    with open_text_output(os.path.join(folder, "changes.csv")) as file:
        file.write(csv_row(_COLUMNS.split()))
        file.writelines(map(_csv_line, _entries(catalog)))
    significant = _entries(catalog, "significant")
    demoted = _entries(catalog, """NOT significant AND "group" = ''""")
    page = render(
        "index.html",
        totals=totals,
        significant=_write_list(folder, "significant", "Changes to read", significant),
        groups=_write_list(folder, "groups", "Repeated changes", _groups(catalog, folder)),
        demoted=_write_list(folder, "demoted", "Other demoted changes", demoted),
    )
    _write_page(folder, "index.html", page)


def _entries(catalog: Catalog, condition: str = "1", *values: str) -> Iterator[Entry]:
    query = f"""SELECT entry, "group" FROM entries WHERE {condition}
                ORDER BY priority DESC, "group", url, date"""
    for stored, group in catalog.execute(query, values):
        entry: Entry = pickle.loads(stored)
        yield entry if group else entry._replace(group=None)


def _csv_line(entry: Entry) -> str:
    verdict = entry.verdict
    return csv_row(
        [
            *(entry.title, entry.url, entry.old_date, entry.new_date, entry.diff),
            f"{verdict.priority:.3f}",
            "; ".join(verdict.reasons),
            entry.group.name if entry.group else "",
            "true" if verdict.significant else "false",
            entry.event,
            " ".join(verdict.filters),
        ]
    )


def _groups(catalog: Catalog, folder: str) -> Iterator[tuple[Entry, int]]:
    """Each group's first entry and its size. Its own list is written on the way."""
    for name, size in catalog.execute(
        "SELECT name, size FROM groups ORDER BY priority DESC, size DESC"
    ):
        members = _entries(catalog, '"group" = ?', name)
        first = next(members)
        assert first.group is not None
        heading = f"{size:,} pages: {first.group.summary}"
        _write_list(folder, f"group-{name}", heading, chain([first], members), from_page=1)
        yield first, size


def _write_list(
    folder: str, name: str, heading: str, items: Iterable[object], from_page: int = 2
) -> _Listing:
    """Write a list's pages. The first one is normally part of the index, and only returned."""
    rest = iter(items)
    page = first = list(islice(rest, _PAGE_LENGTH))
    number, second = 1, ""
    while page:
        following = list(islice(rest, _PAGE_LENGTH))
        more = f"{LISTS}/{name}-{number + 1}.html" if following else ""
        second = second or more
        if number >= from_page:
            listing = _Listing(page, more)
            html = render("list.html", name=name, heading=heading, number=number, listing=listing)
            _write_page(folder, f"{LISTS}/{name}-{number}.html", html)
        page, number = following, number + 1
    return _Listing(first, second)


def _write_page(folder: str, path: str, html: str) -> None:
    with writing(os.path.join(folder, path), path) as file:
        file.write(html.encode())
