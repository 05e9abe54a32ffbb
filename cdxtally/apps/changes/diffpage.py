"""A comparison as a side-by-side page. Each column reads in the order of its own version.

The page is built from the text that the comparison read. None of the archived markup gets in.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from cdxtally.apps.changes.comparing.scoring import Verdict
from cdxtally.apps.changes.model import Block, Comparison, DiffRow, PageRegion
from cdxtally.apps.changes.templating import render
from cdxtally.apps.changes.text import words

_ROW_LIMIT = 3000
_SHORT_LINE = 150  # a change is shown with its neighbours, and with theirs if they are this short

_Pieces = list[tuple[bool, str]]  # whether the piece is marked, and its text


class Place(NamedTuple):
    """Where a change stands in a scan's lists. The addresses are empty where there is none."""

    list_name: str
    list_address: str
    number: int
    total: int
    previous: str
    next: str
    group: str
    group_pages: int


class _Rank(IntEnum):
    """What a very long page keeps first."""

    WANTED = 0
    CONTEXT = 1
    NOISE = 2
    SAME = 3


class _Target(NamedTuple):
    kind: str
    label: str
    url: str


class _Side(NamedTuple):
    cells: list[tuple[str, _Pieces]]  # a table's row has several, each with its column's title
    targets: list[_Target]


class _Line(NamedTuple):
    old: _Side
    new: _Side
    is_heading: bool
    notes: list[str]
    is_live: bool
    is_same: bool


class _Stretch(NamedTuple):
    lines: list[_Line]
    fold: str = ""  # what a folded stretch is said to hold
    omitted: int = 0


def render_diff(
    comparison: Comparison, verdict: Verdict, labels: Sequence[str], place: Place | None = None
) -> str:
    """`labels` name the two versions."""
    content: list[DiffRow] = []
    elsewhere: list[DiffRow] = []
    for row in _in_both_orders(comparison.rows):
        if _is_live(row) or any(block.region == PageRegion.MAIN for block in row.blocks):
            content.append(row)
        elif row.changes:
            elsewhere.append(row)
    # When a page became an error, came or went, its rows have no changes of their own.
    whole_page = comparison.event not in ("changed", "renamed")
    return render(
        "diff.html",
        comparison=comparison,
        verdict=verdict,
        labels=labels,
        place=place,
        content=list(_stretches(content, whole_page, verdict.significant)),
        elsewhere=list(_stretches(elsewhere, False, verdict.significant)),
    )


def _is_live(row: DiffRow) -> bool:
    return any(not change.filter for change in row.changes)


def _in_both_orders(rows: list[DiffRow]) -> Iterator[DiffRow]:
    """A block that moved gets two rows: one where it was, and one where it is."""
    left = sorted((row for row in rows if row.is_displaced), key=lambda row: -row.first.position)
    for row in rows:
        stays = row.old and not row.is_displaced
        while left and stays and left[-1].first.position < row.first.position:
            yield _half(left.pop(), is_old=True)
        yield _half(row, is_old=False) if row.is_displaced else row
    yield from (_half(row, is_old=True) for row in reversed(left))


def _half(row: DiffRow, is_old: bool) -> DiffRow:
    old, new = (row.old, None) if is_old else (None, row.new)
    return DiffRow(old, new, row.moved, row.changes, is_displaced=True)


def _ranks(rows: list[DiffRow], whole_page: bool, folds_noise: bool) -> list[_Rank]:
    ranks = [_Rank.NOISE if row.changes else _Rank.SAME for row in rows]
    heading = None
    for at, row in enumerate(rows):
        if whole_page or _is_live(row) or (row.changes and not folds_noise):
            ranks[at] = _Rank.WANTED
            near = [at - 1, at + 1, *([] if heading is None else [heading])]
            near += [n for n in (at - 2, at + 2) if 0 <= n < len(rows) and _is_short(rows[n])]
            for other in near:
                if 0 <= other < len(rows):
                    ranks[other] = min(ranks[other], _Rank.CONTEXT)
        if row.first.is_heading:
            heading = at
    return ranks


def _is_short(row: DiffRow) -> bool:
    return len(row.first.text) < _SHORT_LINE and not row.changes


def _stretches(rows: list[DiffRow], whole_page: bool, folds_noise: bool) -> Iterator[_Stretch]:
    ranks = _ranks(rows, whole_page, folds_noise)
    kept = set(sorted(range(len(rows)), key=ranks.__getitem__)[:_ROW_LIMIT])
    for (is_kept, is_open), group in groupby(
        range(len(rows)), lambda at: (at in kept, at in kept and ranks[at] <= _Rank.CONTEXT)
    ):
        run = [rows[at] for at in group]
        if not is_kept:
            yield _Stretch([], _described(run), len(run))
        else:
            is_folded = not is_open and (len(run) > 1 or bool(run[0].changes))
            yield _Stretch([_line(row, whole_page) for row in run], _described(run) * is_folded)


def _described(rows: list[DiffRow]) -> str:
    noisy = [row for row in rows if row.changes and not _is_live(row)]
    filters = dict.fromkeys(str(change.filter) for row in noisy for change in row.changes)
    same = sum(not row.changes and len(row.blocks) == 2 for row in rows)
    counts = {
        "changed line{s}": len(rows) - len(noisy) - same,
        "unchanged line{s}": same,
        f"line{{s}} of noise ({', '.join(filters)})": len(noisy),
    }
    return ", ".join(f"{n:,} {name.format(s='s' * (n > 1))}" for name, n in counts.items() if n)


def _line(row: DiffRow, whole_page: bool) -> _Line:
    block = row.first
    if block.text and not (row.changes or block.columns or whole_page):  # most rows, so be quick
        same = _Side([("", [(False, block.text)])], [])
        return _Line(same, same, block.is_heading, [], is_live=False, is_same=True)
    filters = [change.filter.value for change in row.changes if change.filter]
    notes = list(dict.fromkeys(filters))
    if row.is_displaced:
        notes.append("moved away" if row.old else "moved here")
    elif not notes and row.first.region != PageRegion.MAIN:
        notes.append(row.first.region)
    before, after = _cells(row.old, row.new)
    old = _Side(before, _targets(row, True, whole_page))
    new = _Side(after, _targets(row, False, whole_page))
    is_same = not row.changes and old == new
    is_live = _is_live(row) or (whole_page and not is_same)
    return _Line(old, new, row.blocks[-1].is_heading, notes, is_live, is_same)


def _cells(old: Block | None, new: Block | None) -> list[list[tuple[str, _Pieces]]]:
    """Each side's text, marked. A table's row is cut into cells, under their columns' titles."""
    blocks = [block for block in (old, new) if block]
    width = len(blocks[0].columns)
    is_tabled = width and all(len(b.columns) == width and b.cells != b.columns for b in blocks)
    sides: list[list[tuple[str, _Pieces]]] = [[], []]
    for at in range(width if is_tabled else 1):
        before, after = ((b.cells[at] if is_tabled else b.text) if b else "" for b in (old, new))
        is_edit = before and after and before != after
        pieces = words.marked(before, after) if is_edit else [(before == after, before, after)]
        for number, block in enumerate((old, new)):
            if block:
                marked = [(not equal, texts[number]) for equal, *texts in pieces if texts[number]]
                sides[number].append((block.columns[at] if is_tabled else "", marked))
    return sides


def _targets(row: DiffRow, is_old: bool, whole_page: bool) -> list[_Target]:
    """The addresses that changed. A block that came or went whole shows all that it has."""
    block = row.old if is_old else row.new
    if block is None:
        return []
    if whole_page or not block.text or (len(row.blocks) == 1 and not row.is_displaced):
        links = [link for link in block.links if whole_page or row.changes or link.kind == "image"]
        return [_Target(link.kind, link.text, link.url) for link in links]
    return [
        _Target(change.kind, change.edits[0][not is_old], url)
        for change in row.changes
        if change.kind in ("link", "image") and (url := change.old if is_old else change.new)
    ]
