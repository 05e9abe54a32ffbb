"""Figures for programs: CSV and JSON, with no Python for a plain row."""

import re
from collections.abc import Iterable, Iterator

from cdxtally.io.outputs import csv_row
from cdxtally.native import spelling
from cdxtally.native.columns import Column, either, replace, take
from cdxtally.native.groups import Memo
from cdxtally.native.texts import Part, has_any, join, render, starts_with
from cdxtally.stats.figures.counting import Figures

_FORMULA_STARTS = [b"=", b"+", b"-", b"@"]


def as_csv(figures: Figures, top: int | None) -> Iterator[bytes]:
    question = figures.question
    yield csv_row([*question.by, *question.columns]).encode()
    for names, numbers in _columns(figures, top):
        columns = [*map(_csv_cells, names), *numbers]
        parts: list[Part] = [part for column in columns for part in (b",", column)]
        yield render([*parts[1:], b"\n"])


def as_json(figures: Figures, top: int | None) -> Iterator[bytes]:
    """An array with an object for each row, which has the CSV's columns."""
    keys = [b', "%b": ' % key.encode() for key in (*figures.question.by, *figures.question.columns)]
    keys[0] = b",\n{" + keys[0][2:]
    yield b"["
    skipped = 1  # the comma before the first row
    for names, numbers in _columns(figures, top):
        columns = [*map(_json_strings, names), *numbers]
        parts: list[Part] = [part for pair in zip(keys, columns, strict=True) for part in pair]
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


def _csv_cells(names: Column) -> Column:
    odd = either(has_any(names, b'",'), starts_with(names, _FORMULA_STARTS))
    return replace(names, odd, Memo(_csv_cell).texts(take(names, odd)))


def _csv_cell(name: bytes) -> bytes:
    """A lone dash and a negative status are no formulas, and stay as they are."""
    return name if re.fullmatch(rb"-[0-9]*", name) else csv_row([name.decode()])[:-1].encode()


def _json_strings(names: Column) -> Column:
    return join([b'"', spelling.as_json(names), b'"'])
