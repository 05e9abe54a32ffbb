"""Figures for programs: CSV and JSON, with no Python for a plain row."""

from collections.abc import Iterable, Iterator

from cdxtally.io.csv_columns import csv_cells
from cdxtally.io.outputs import csv_row
from cdxtally.native import spelling
from cdxtally.native.columns import Column, both, negated
from cdxtally.native.texts import (
    LinePart,
    choose,
    cut,
    has_any,
    interleaved,
    join,
    render,
    starts_with,
)
from cdxtally.stats.figures.counting import Figures
from cdxtally.stats.lines import NOT_DIGITS


def as_csv(figures: Figures, top: int | None) -> Iterator[bytes]:
    question = figures.question
    yield csv_row([*question.by, *question.columns]).encode()
    for names, numbers in _columns(figures, top):
        columns = [*map(_name_cells, names), *numbers]
        yield render([*interleaved(b",", columns), b"\n"])


def as_json(figures: Figures, top: int | None) -> Iterator[bytes]:
    """An array with an object for each row, which has the CSV's columns."""
    keys = [b', "%b": ' % key.encode() for key in (*figures.question.by, *figures.question.columns)]
    keys[0] = b",\n{" + keys[0][2:]
    yield b"["
    skipped = 1  # the comma before the first row
    for names, numbers in _columns(figures, top):
        columns = [*map(_json_strings, names), *numbers]
        parts: list[LinePart] = [part for pair in zip(keys, columns, strict=True) for part in pair]
        yield render([*parts, b"}"])[skipped:]
        skipped = 0
    yield b"\n]\n"


def _columns(figures: Figures, top: int | None) -> Iterable[tuple[list[Column], list[Column]]]:
    columns, is_empty = figures.question.columns, True
    for some in figures.cells(top):
        is_empty = False
        yield figures.names(some), [figures.numbers(some, column) for column in columns]
    if is_empty and not figures.question.by:
        yield [], [[b"0"] for _ in columns]


def _name_cells(names: Column) -> Column:
    """A lone dash and a negative status are no formulas, and stay as they are."""
    stays = both(starts_with(names, [b"-"]), negated(has_any(cut(names, 1), NOT_DIGITS)))
    return choose(stays, names, csv_cells(choose(stays, b"", names)))


def _json_strings(names: Column) -> Column:
    return join([b'"', spelling.as_json(names), b'"'])
