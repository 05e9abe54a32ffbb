"""Carousels, lists and prompts that come and go by themselves."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from cdxtally.apps.changes.model import Change, DiffRow, Filter
from cdxtally.apps.changes.text import dates, noise

_PROMPT = 400  # characters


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
        if box not in (Filter.CAROUSEL, Filter.ROLLING_LIST, Filter.SIDE_BOX, Filter.NEWS_BOX):
            continue
        run = list(group)
        if box == Filter.ROLLING_LIST:
            run = _swapped_items(run)
        changes = list(unclaimed(run))
        # A box of headlines may just drop one, but a price that changes in it is something else.
        has_dropped = box == Filter.NEWS_BOX and any(c.action != "replaced" for c in changes)
        has_new_link = any(row.new and not row.old and row.new.is_mostly_links for row in run)
        if has_dropped or has_new_link or any(map(_is_newcomer, changes)):
            for change in changes:
                change.filter = box


def filter_prompts(rows: list[DiffRow]) -> None:
    """A small box that came or went as a whole, and asks the reader to log in, pay or comment."""
    for sides, group in groupby(rows, lambda row: (bool(row.old), bool(row.new))):
        if all(sides):
            continue
        run = list(group)
        controls = (row.first for row in run if row.first.links or row.first.tag == "button")
        if any(noise.asks_for_feedback(row.first.text) for row in run):
            run = [row for row in run if not noise.is_statement(row.first.text)]
        elif not any(noise.is_prompt(block.text) for block in controls):
            continue
        text = " ".join(row.first.text for row in run)
        if len(text) < _PROMPT and not dates.has_date(text):  # an event asks to sign up too
            for change in unclaimed(run):
                change.filter = Filter.WIDGET


def _is_newcomer(change: Change) -> bool:
    """Another item took the place, which is not the same as an item being edited."""
    if change.action == "removed" or "@" in change.old:
        return False
    if change.kind != "text":
        return True
    letters = sum(letter.isalpha() for _, new in change.edits for letter in new)
    return bool(change.old) and letters > len(change.new) / 2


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
