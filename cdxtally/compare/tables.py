"""Rows of values as one CSV table, or lined up for a terminal."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cdxtally.io.outputs import csv_row
from cdxtally.messages import printable

Value = str | int | float | None  # a float is a share, from 0 to 1


class Table(NamedTuple):
    titles: Sequence[str]
    rows: Sequence[Sequence[Value]]

    def without(self, *titles: str) -> "Table":
        kept = [at for at, title in enumerate(self.titles) if title not in titles]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table([self.titles[at] for at in kept], rows)


def csv_lines(table: Table, separator: str = ",") -> Iterator[str]:
    for row in (table.titles, *table.rows):
        yield csv_row(row, separator)


def terminal_lines(table: Table, numbers: Collection[int] = ()) -> Iterator[str]:
    """Numbers stand to the right, as do the columns in `numbers`, and text to the left."""
    columns = []
    for at, (title, *values) in enumerate(zip(table.titles, *table.rows, strict=True)):
        texts = [title.replace("_", " "), *map(_shown, values)]
        width = max(map(_width, texts))
        is_text = at not in numbers and any(isinstance(value, str) for value in values)
        pad = str.ljust if is_text else str.rjust
        texts.insert(1, "-" * width)
        columns.append([pad(text, width + len(text) - _width(text)) for text in texts])
    for cells in zip(*columns, strict=True):
        yield "  ".join(cells).rstrip() + "\n"


def _width(text: str) -> int:
    """In a terminal's columns: a Chinese letter takes two, and an accent none."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def _shown(value: Value) -> str:
    if isinstance(value, float):
        # Rounding must not turn "a few" into "none", or "nearly all" into "all".
        return "<0.1%" if 0 < value < 0.001 else ">99.9%" if 0.999 < value < 1 else f"{value:.1%}"
    return f"{value:,}" if isinstance(value, int) else printable(value or "")
