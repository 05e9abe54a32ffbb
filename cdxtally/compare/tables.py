"""Rows of values as one CSV table, or lined up for a terminal."""

from collections.abc import Iterator, Sequence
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


def terminal_lines(table: Table) -> Iterator[str]:
    """Numbers stand to the right, and text to the left."""
    columns = []
    for title, *values in zip(table.titles, *table.rows, strict=True):
        texts = [title.replace("_", " "), *map(_shown, values)]
        width = max(map(len, texts))
        pad = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        columns.append([pad(text, width) for text in (texts[0], "-" * width, *texts[1:])])
    for cells in zip(*columns, strict=True):
        yield "  ".join(cells).rstrip() + "\n"


def _shown(value: Value) -> str:
    if isinstance(value, float):
        # Rounding must not turn "a few" into "none", or "nearly all" into "all".
        return "<0.1%" if 0 < value < 0.001 else ">99.9%" if 0.999 < value < 1 else f"{value:.1%}"
    return f"{value:,}" if isinstance(value, int) else printable(value or "")
