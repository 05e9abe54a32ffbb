"""What a page's own history shows: the places in it that change from every version to the next.

A place is known by the lasting text above or below it. The scan counts, as it does for groups,
the steps in which each place changed, and notes which texts came and which went.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing import scoring
from cdxtally.apps.changes.model import Block, Change, Comparison, DiffRow, Filter, PageRegion
from cdxtally.apps.changes.scanning.grouping import Spread, mark
from cdxtally.apps.changes.text import words

_MOST_ROWS = 100  # a page with more changed rows was rewritten
_ALWAYS = 0.85  # of the steps. With up to six, that is all of them
_SURE_STEPS = 3


class _Spot(NamedTuple):
    row: DiffRow
    places: tuple[str, str]
    came: str  # the mark of the new text's coming
    went: str
    came_before: str  # the mark that the old text has if it came in an earlier step
    goes_later: str


def versions_mark(key: str) -> str:
    """The mark that each crawl with this page has."""
    return mark(key, "versions")


def marks_of(comparison: Comparison) -> tuple[set[str], set[str]]:
    """The marks that this step has, and those whose counts `settle` needs."""
    spots = list(_spots(comparison))
    own = {name for spot in spots for name in (*spot.places, spot.came, spot.went)}
    wanted = {name for spot in spots for name in (*spot.places, spot.came_before, spot.goes_later)}
    return own, wanted | {versions_mark(urls.page_key(comparison.url))}


def _spots(comparison: Comparison) -> Iterator[_Spot]:
    key = urls.page_key(comparison.url)
    rows = [row for row in comparison.rows if row.first.region == PageRegion.MAIN]
    live = [at for at, row in enumerate(rows) if any(not change.filter for change in row.changes)]

    def lasting(places: range) -> str:
        return next((rows[at].first.text for at in places if not rows[at].changes), "")

    for at in live if len(live) <= _MOST_ROWS else []:
        row, tag = rows[at], rows[at].first.tag
        above, below = lasting(range(at, -1, -1)), lasting(range(at, len(rows)))
        old, new = _content(row.old), _content(row.new)
        yield _Spot(
            row,
            (mark(key, "below", above, tag), mark(key, "above", below, tag)),
            *(mark(key, "came", new), mark(key, "went", old)),
            *(mark(key, "came", old) if old else "", mark(key, "went", new) if new else ""),
        )


def _content(block: Block | None) -> tuple[str, ...]:
    return (block.text, *(link.key for link in block.links)) if block else ()


def settle(comparison: Comparison, spread: Spread) -> None:
    """Demote what changes every time, unless that is the whole page."""
    steps = spread.get(versions_mark(urls.page_key(comparison.url)), 0) - 1
    if steps < 2:
        return
    spots = [
        spot
        for spot in _spots(comparison)
        if max(spread.get(place, 0) for place in spot.places) >= _ALWAYS * steps
    ]
    # A list of links that both gained and lost turns over, however long each item stays.
    changes = [change for spot in spots for change in spot.row.changes]
    turning = {c.slot for c in changes if c.new} & {c.slot for c in changes if c.old} - {""}
    main = [row for row in comparison.rows if row.first.region == PageRegion.MAIN]
    if _size([spot.row for spot in spots]) > 0.7 * _size(main):
        return
    for spot in spots:
        is_short_lived = spread.get(spot.came_before) or spread.get(spot.goes_later)
        for change in spot.row.changes:
            is_churn = change.slot in turning or (is_short_lived and _may_be_churn(change, steps))
            if is_churn and not change.filter:
                scoring.demote(change, Filter.ALWAYS_CHANGING)
                change.summary += f" (this place keeps changing in {steps + 1} versions)"


def _size(rows: list[DiffRow]) -> int:
    return sum(len(row.first.text) for row in rows)


def _may_be_churn(change: Change, steps: int) -> bool:
    """An editor may well touch one sentence, or one price, twice in a row."""
    if change.kind != "text" or change.action != "replaced":
        return True
    if sum(len(new) for _, new in change.edits) > len(change.new) / 2 and len(change.new) > 15:
        return True
    old, new = set(words.fold(change.old)), set(words.fold(change.new))
    if not scoring.COMMITMENT.isdisjoint(old ^ new):
        return False
    is_binding = not scoring.COMMITMENT.isdisjoint(new) or not new.isdisjoint("$€£¥")
    return steps >= _SURE_STEPS or not (is_binding or change.new.endswith("."))
