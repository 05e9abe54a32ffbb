"""A scan's results: its folder, its counts and changes.csv."""

import os
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, get_args

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing.scoring import Verdict
from cdxtally.apps.changes.model import Event
from cdxtally.apps.changes.scanning.catalog import Catalog
from cdxtally.apps.changes.scanning.grouping import Group
from cdxtally.errors import CdxtallyError, explain
from cdxtally.io.outputs import csv_row, open_text_output
from cdxtally.io.scratch import scratch_folder

DIFFS, LISTS = "diffs", "lists"
_OUR_FILES = {
    DIFFS: re.compile(r"[0-9a-f]{16}\.html"),
    LISTS: re.compile(
        rf"(significant|demoted|groups|group-[0-9a-f]{{12}}|{'|'.join(get_args(Event))})-\d+\.html"
    ),
}
_COLUMNS = "title url old_date new_date diff priority reasons group significant event filters"


class Entry(NamedTuple):
    title: str
    url: str
    old_date: str
    new_date: str
    diff: str
    verdict: Verdict
    event: Event
    group: Group | None
    labels: tuple[str, str]  # of the two versions: their dates, or their folders

    @property
    def anchor(self) -> str:
        """The id of its row in a list."""
        return "c" + self.diff.rpartition("/")[2].removesuffix(".html")


class Totals(NamedTuple):
    captures: int
    changes: int
    pages: int  # that have a change
    significant: int
    unreadable: int
    left_out: list[str]
    obstacle: str  # why nothing could be compared, if that is so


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


def add_entry(catalog: Catalog, number: int, entry: Entry) -> None:
    verdict, group = entry.verdict, entry.group.name if entry.group else ""
    row = (number, verdict.priority, entry.url, urls.page_key(entry.url), entry.new_date)
    catalog.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
        (*row, verdict.significant, entry.event, group, pickle.dumps(entry)),
    )


def totals(catalog: Catalog, captures: int, left_out: list[str]) -> Totals:
    """Settle the groups, and count. A group whose other pages have edits of their own is none."""
    catalog.execute(
        """INSERT INTO groups SELECT "group", count(DISTINCT key), count(*) FROM entries
           WHERE "group" != '' GROUP BY "group" HAVING count(DISTINCT key) > 1"""
    )
    catalog.execute(
        """UPDATE entries SET "group" = '' WHERE "group" NOT IN (SELECT name FROM groups)"""
    )
    changes, significant, unreadable = catalog.execute(
        "SELECT count(*), total(significant), total(event = 'unreadable') FROM entries"
    ).fetchone()
    (pages,) = catalog.execute("SELECT count(DISTINCT key) FROM entries").fetchone()
    obstacle = "" if changes else _obstacle(catalog, captures)
    return Totals(captures, changes, pages, int(significant), int(unreadable), left_out, obstacle)


def _obstacle(catalog: Catalog, captures: int) -> str:
    if not captures:
        return "no capture was found; check the archives, --domain, --from and --to"
    again = "SELECT 1 FROM captures GROUP BY key HAVING min(time) < max(time)"
    if catalog.execute(again).fetchone():
        return ""
    return "no page was captured twice; name an earlier and a later crawl of one site"


def write_csv(catalog: Catalog, folder: str) -> None:
    query = 'SELECT entry, "group" FROM entries ORDER BY priority DESC, "group", url, date'
    with open_text_output(os.path.join(folder, "changes.csv")) as file:
        file.write(csv_row(_COLUMNS.split()))
        for stored, group in catalog.execute(query):
            file.write(_csv_line(pickle.loads(stored), group))


def _csv_line(entry: Entry, group: str) -> str:
    verdict = entry.verdict
    return csv_row(
        [
            *(entry.title, entry.url, entry.old_date, entry.new_date, entry.diff),
            f"{verdict.priority:.3f}",
            "; ".join(verdict.reasons),
            group,
            "true" if verdict.significant else "false",
            entry.event,
            " ".join(verdict.filters),
        ]
    )
