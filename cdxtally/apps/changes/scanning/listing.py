"""A scan's lists of changes: what is in each, in which order, and the pages that show them."""

import os
import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from cdxtally.apps.changes.diffpage import Place
from cdxtally.apps.changes.scanning.catalog import Catalog
from cdxtally.apps.changes.scanning.report import LISTS, Entry, Totals
from cdxtally.apps.changes.templating import render
from cdxtally.io.outputs import writing

_PAGE_LENGTH = 500
_SHOWN_SINGLY = 20  # pages that came or went share no text, so a few are each worth a row

# The index shows the start of these. Every change is in one of them, or in a group that is.
_SECTIONS = {
    "significant": ("Changes to read", "significant AND NOT is_folded"),
    "groups": ("Repeated noise", """NOT significant AND NOT is_folded AND "group" != ''"""),
    "demoted": ("Other noise", """NOT significant AND "group" = ''"""),
}
_EVENTS = {
    "added": "Added pages",
    "removed": "Removed pages",
    "renamed": "Renamed pages",
    "error": "Pages that became errors",
    "redirect": "Pages that became redirects",
    "recovered": "Pages that came back",
    "unreadable": "Pages that were not compared",
}


class Item(NamedTuple):
    number: int
    entry: Entry
    pages: int  # in its group, if it has one
    changes: int
    stands_for_group: bool


class _Listing(NamedTuple):
    """One page of a list, and the addresses of the pages before and after it."""

    name: str
    heading: str
    total: int
    items: list[Item]
    number: int = 1
    earlier: str = ""
    later: str = ""


def write_lists(catalog: Catalog, folder: str, totals: Totals) -> None:
    """Also notes the place of each change, by which its diff page leads on and back."""
    _fold_groups(catalog)
    sections = [
        _write_list(catalog, folder, name, heading, condition)
        for name, (heading, condition) in _SECTIONS.items()
    ]
    for name, pages in catalog.execute("SELECT name, pages FROM groups"):
        first = next(_items(catalog, f""" "group" = '{name}'""")).entry
        assert first.group is not None
        heading = f"{pages:,} pages: {first.group.summary}"
        _write_list(catalog, folder, f"group-{name}", heading, f""" "group" = '{name}'""")
    events = [
        _write_list(catalog, folder, event, heading, f"event = '{event}'")._replace(items=[])
        for event, heading in _EVENTS.items()
    ]
    page = render("index.html", totals=totals, sections=sections, events=events)
    write_page(folder, "index.html", page)


def _fold_groups(catalog: Catalog) -> None:
    """In the index, a group's first change stands for the others."""
    for name, changes in catalog.execute("SELECT name, changes FROM groups"):
        first = next(_items(catalog, f""" "group" = '{name}'"""))
        group = first.entry.group
        assert group is not None
        if group.is_one_edit or changes > _SHOWN_SINGLY or not first.entry.verdict.significant:
            fold = (
                'UPDATE entries SET is_folded = id != ?1, is_example = id = ?1 WHERE "group" = ?2'
            )
            catalog.execute(fold, (first.number, name))


def _items(catalog: Catalog, condition: str) -> Iterator[Item]:
    query = f"""SELECT id, entry, coalesce(pages, 0), coalesce(changes, 0), is_example
                FROM entries LEFT JOIN groups ON name = "group" WHERE {condition}
                ORDER BY priority DESC, "group", url, date"""
    for number, stored, *facts in catalog.execute(query):
        yield Item(number, pickle.loads(stored), *facts)


def _address(name: str, number: int) -> str:
    return "index.html" if name in _SECTIONS and number == 1 else f"{LISTS}/{name}-{number}.html"


def _write_list(catalog: Catalog, folder: str, name: str, heading: str, condition: str) -> _Listing:
    """Returns the first page."""
    (total,) = catalog.execute(f"SELECT count(*) FROM entries WHERE {condition}").fetchone()
    first = _Listing(name, heading, total, [])
    items = _items(catalog, condition)
    if name not in _EVENTS:
        items = _placed(catalog, first, items)
    for number, start in enumerate(range(0, total, _PAGE_LENGTH), 1):
        listing = first._replace(
            items=list(islice(items, _PAGE_LENGTH)),
            number=number,
            earlier=_address(name, number - 1) if start else "",
            later=_address(name, number + 1) if start + _PAGE_LENGTH < total else "",
        )
        if number == 1:
            first = listing
        if (path := _address(name, number)) != "index.html":
            example = first.items[0].entry.anchor if name.startswith("group-") else ""
            page = render("list.html", listing=listing, folds=name in _SECTIONS, example=example)
            write_page(folder, path, page)
    return first


def _placed(catalog: Catalog, listing: _Listing, items: Iterable[Item]) -> Iterator[Item]:
    """A change that is in a section and in a group keeps its place in the section."""
    rest = chain(items, [None])
    previous, item, count = "", next(rest), 0
    for following in rest:
        assert item is not None
        page, count = _address(listing.name, count // _PAGE_LENGTH + 1), count + 1
        name = item.entry.group.name if item.entry.group and item.pages else ""
        place = Place(
            listing.heading if listing.name in _SECTIONS else "Its group",
            f"../{page}#{item.entry.anchor}",
            count,
            listing.total,
            previous,
            f"../{following.entry.diff}" if following else "",
            f"../{_address(f'group-{name}', 1)}" if name else "",
            item.pages,
        )
        catalog.execute(
            "INSERT OR IGNORE INTO places VALUES (?, ?)", (item.number, pickle.dumps(place))
        )
        yield item
        previous, item = f"../{item.entry.diff}", following


def write_page(folder: str, path: str, html: str) -> None:
    with writing(os.path.join(folder, path), path) as file:
        file.write(html.encode())
