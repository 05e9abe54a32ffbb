"""Carousels and lists whose items come and go by themselves."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from cdxtally.apps.changes.model import Change, DiffRow, Filter


def unclaimed(rows: list[DiffRow]) -> Iterator[Change]:
    """The changes that a filter may still claim. A move has been judged already."""
    changes = (change for row in rows for change in row.changes)
    return (change for change in changes if not change.filter and change.action != "moved")


def box_of(row: DiffRow) -> Filter | None:
    """The box that holds the row. The two versions' layouts may disagree, and then neither wins."""
    first, last = row.first.box, row.blocks[-1].box
    return first if first and last else None


def filter_turnover(rows: list[DiffRow]) -> None:
    """A carousel or a list is noise when it turned. One that only lost an item did not."""
    for box, group in groupby(rows, box_of):
        if box not in (Filter.CAROUSEL, Filter.ROLLING_LIST, Filter.SIDE_BOX):
            continue
        run = list(group)
        if box == Filter.ROLLING_LIST:
            run = _swapped_items(run) or _rolled_ends(run)
        if any(map(_is_newcomer, unclaimed(run))):
            for change in list(unclaimed(run)):
                change.filter = box


def _is_newcomer(change: Change) -> bool:
    """Another item took the place, which is not the same as an item being edited."""
    if change.kind != "text" or change.action == "removed":
        return change.action != "removed"
    return sum(len(new) for _, new in change.edits) > len(change.new) / 2


def _swapped_items(rows: list[DiffRow]) -> list[DiffRow]:
    """The rows of the teasers that came and went, if one came for each that went."""
    old = {row.old.item for row in rows if row.old and row.old.item}
    new = {row.new.item for row in rows if row.new and row.new.item}
    labels = Counter(text for _, text in old) + Counter(text for _, text in new)
    # A teaser stayed if its link did, or its headline. "Read more" is no headline.
    kept = {key for key, _ in old} & {key for key, _ in new}
    kept |= {text for _, text in old if text and labels[text] == 2} & {text for _, text in new}
    gone, come = ({item for item in side if kept.isdisjoint(item)} for side in (old, new))
    if not 0 < len(gone) <= len(come) or rows[0].first.tag == "tr":
        return []
    swapped = gone | come
    return [row for row in rows if any(block.item in swapped for block in row.blocks)]


def _rolled_ends(rows: list[DiffRow]) -> list[DiffRow]:
    """The rows that came at one end of a list and went at the other, if both happened."""
    kept = [at for at, row in enumerate(rows) if _keeps_a_link(row)]
    if not kept:
        is_replaced = any(row.old and row.old.links and row.changes for row in rows)
        return rows if is_replaced else []
    top, bottom = rows[: kept[0]], rows[kept[-1] + 1 :]
    for arrivals, departures in ((top, bottom), (bottom, top)):
        if any(not row.old for row in arrivals) and any(not row.new for row in departures):
            return arrivals + departures
    return []


def _keeps_a_link(row: DiffRow) -> bool:
    if not (row.old and row.new):
        return False
    return not {link.key for link in row.old.links}.isdisjoint(link.key for link in row.new.links)
