"""A table whose columns know their units: worded for readers, and plain in its CSV."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from cdxtally.compare.tables import Table, Value, csv_lines, terminal_lines
from cdxtally.report.display import units, words


class Unit(NamedTuple):
    show: Callable[[Any], str]
    is_text: bool = False  # text stands to the left and may wrap; numbers do neither
    decimals: int = 0  # of a float in the CSV
    blank: str = "–"  # stands for None


TEXT = Unit(words.readable, is_text=True)
HOST = Unit(lambda host: words.readable(words.host_name(host)), is_text=True)
YEAR = Unit(str)
COUNT = Unit(units.exact)
SIZE = Unit(units.size, decimals=1, blank=units.UNKNOWN)
SHARE = Unit(partial(units.percent, decimals=1), decimals=4)


class Heading(NamedTuple):
    title: str | None  # for readers; None leaves the column to the CSV
    key: str | None = None  # its name in the CSV; None leaves it out of that
    unit: Unit = COUNT


class Worded(NamedTuple):
    """A value that readers see in other words than its unit's, such as `at least 2 MB`."""

    value: Value
    text: str


Entry = Value | Worded


class Sheet(NamedTuple):
    columns: Sequence[Heading]
    rows: Sequence[Sequence[Entry]]
    most_shown: int | None = None  # the CSV has all rows

    @property
    def shown_columns(self) -> list[Heading]:
        return [column for column in self.columns if column.title is not None]

    @property
    def shown_rows(self) -> list[list[str]]:
        return [
            [
                _worded(entry, column.unit)
                for entry, column in zip(row, self.columns, strict=True)
                if column.title is not None
            ]
            for row in self.rows[: self.most_shown]
        ]

    def as_text(self) -> str:
        """Lined up for a terminal."""
        columns = self.shown_columns
        table = Table([column.title or "" for column in columns], self.shown_rows)
        numbers = [at for at, column in enumerate(columns) if not column.unit.is_text]
        return "".join(terminal_lines(table, numbers))

    def as_csv(self) -> str:
        kept = [(at, column) for at, column in enumerate(self.columns) if column.key is not None]
        rows = [[_plain(row[at], column.unit) for at, column in kept] for row in self.rows]
        return "".join(csv_lines(Table([column.key or "" for _, column in kept], rows)))


def _worded(entry: Entry, unit: Unit) -> str:
    if isinstance(entry, Worded):
        return entry.text
    return unit.blank if entry is None else unit.show(entry)


def _plain(entry: Entry, unit: Unit) -> Value:
    value = entry.value if isinstance(entry, Worded) else entry
    return round(value, unit.decimals) if isinstance(value, float) else value
