"""A comparison as a side-by-side page.

The page is built from the text that the comparison read. None of the archived markup gets in.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from cdxtally.apps.changes.comparing.scoring import Verdict
from cdxtally.apps.changes.model import Block, Change, Comparison, Region, Row
from cdxtally.apps.changes.templating import render
from cdxtally.apps.changes.text import words

_ROW_LIMIT = 3000
_SHORT_LINE = 150  # a change is shown with its neighbours, and with theirs if they are this short

_Pieces = list[tuple[bool, str]]  # whether the piece is marked, and its text


class _Line(NamedTuple):
    old: _Pieces
    new: _Pieces
    is_heading: bool
    links: list[Change]
    filters: list[str]
    is_live: bool
    place: str


class _Stretch(NamedTuple):
    lines: list[_Line]
    is_folded: bool


def render_diff(
    comparison: Comparison, verdict: Verdict, labels: Sequence[str], index: str = ""
) -> str:
    """`labels` name the two versions, and `index` is the address of the list of all changes."""
    content: list[Row] = []
    elsewhere: list[Row] = []
    for row in comparison.rows:
        is_live = any(not change.filter for change in row.changes)
        if is_live or any(block.region == Region.MAIN for block in row.blocks):
            content.append(row)
        elif row.changes:
            elsewhere.append(row)
    # When a page became an error, came or went, its rows have no changes of their own.
    whole_page = comparison.event not in ("changed", "renamed")
    shown = _within_limit(content)
    return render(
        "diff.html",
        comparison=comparison,
        verdict=verdict,
        labels=labels,
        index=index,
        content=_stretches(shown, whole_page),
        elsewhere=[_line(row, False) for row in elsewhere[:_ROW_LIMIT]],
        omitted=len(content) - len(shown) + max(0, len(elsewhere) - _ROW_LIMIT),
    )


def _within_limit(rows: list[Row]) -> list[Row]:
    """On a very long page the unchanged rows go first."""
    if len(rows) > _ROW_LIMIT:
        rows = [row for row in rows if row.changes] or rows
    return rows[:_ROW_LIMIT]


def _stretches(rows: list[Row], whole_page: bool) -> list[_Stretch]:
    changed = [at for at, row in enumerate(rows) if row.changes or whole_page]
    short = {at for at, row in enumerate(rows) if len(row.blocks[0].text) < _SHORT_LINE}
    near = {at + step for at in changed for step in (-1, 0, 1)}
    near |= short & {at + step for at in changed for step in (-2, 2)}
    stretches = []
    for is_near, group in groupby(enumerate(rows), lambda item: item[0] in near):
        lines = [_line(row, whole_page) for _, row in group]
        stretches.append(_Stretch(lines, not is_near and len(lines) > 1))
    return stretches


def _line(row: Row, whole_page: bool) -> _Line:
    old, new = _shown_text(row.old), _shown_text(row.new)
    pieces = words.marked(old, new) if old and new and old != new else [(old == new, old, new)]
    links = [change for change in row.changes if change.kind in ("link", "image")]
    if links and not any(block.text for block in row.blocks):
        pieces = []  # the images' own lines say it
    filters = [change.filter.value for change in row.changes if change.filter]
    return _Line(
        [(not equal, text) for equal, text, _ in pieces if text],
        [(not equal, text) for equal, _, text in pieces if text],
        row.blocks[-1].is_heading,
        links,
        list(dict.fromkeys(filters)),
        len(filters) < len(row.changes) or (whole_page and old != new),
        "" if row.blocks[0].region == Region.MAIN else row.blocks[0].region,
    )


def _shown_text(block: Block | None) -> str:
    if block is None:
        return ""
    images = (link.text or "no description" for link in block.links if link.kind == "image")
    return block.text or " ".join(f"[image: {text}]" for text in images)
