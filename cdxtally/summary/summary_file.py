"""The summary format: a host, a space, and JSON with each period's counters."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, BinaryIO

from cdxtally import native
from cdxtally.execution.sorting import Columns
from cdxtally.native.columns import Column
from cdxtally.summary.cells import host_of
from cdxtally.summary.parsing import CellParser, Periods, Progress
from mime_counter import KEYS

_NAMES = tuple(key.encode() for key in KEYS)
_LABELS = tuple(b'"%b": ' % name for name in _NAMES)
_FULL_PERIOD = b'"%b": {' + b", ".join(label + b"%b" for label in _LABELS) + b"}"


class SummaryParser(CellParser):
    kind = "summary"

    def __init__(
        self, place: str, periods: Periods, keys: Sequence[str] = KEYS, tag: bytes = b""
    ) -> None:
        super().__init__(place, periods, tag)
        self._keys, self._wanted = keys, bytes(map(KEYS.index, keys))

    def _native_lines(self, block: bytes | memoryview, at: int) -> Progress:
        progress: Progress = [], at, 0
        if extension := native.load():
            how = (self.periods.widths, self.periods.keep, self.tag, self._wanted, _NAMES)
            progress = extension.parse_summary(block, at, *how)
        return progress

    def _line(self, text: str, place: str) -> Column:
        host, periods = _split_row(text)
        cells = []
        for period, pairs in periods:
            if not isinstance(pairs, tuple):
                raise ValueError("it is not a host and its periods (is this a summary?)")
            counters = dict(pairs)
            for key, value in pairs:
                if key not in KEYS:
                    raise ValueError(f"'{key}' is not one of the counters")
                if type(value) is not int or value < 0:
                    raise ValueError(f"'{key}' is not a whole number")
            if len(counters) < len(pairs):
                raise ValueError("a counter appears twice")
            values = [counters.get(key, 0) for key in self._keys]
            cells.append(self._cell(host, self.periods.read(period, place), values, place))
        return cells


def _split_row(text: str) -> tuple[str, Any]:
    """The host, and its JSON with each object as a tuple of pairs, so that no repeat is lost."""
    import json

    if not (opening := re.search(r'(?<![^\s])\{\s*(?:"\w*"|\})|\{"\d+"', text)):
        raise ValueError("it has no JSON (is this a summary?)")
    start = opening.start()
    try:
        return text[:start].strip(" \t"), json.loads(text[start:], object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        raise ValueError("its JSON is cut off or does not parse") from None


def format_rows(cells: Column, compact: bool) -> bytes:
    """Summary lines for sorted, folded cells."""
    return bytes(_formatted(cells, compact))


def _formatted(cells: Column, compact: bool) -> bytes | memoryview:
    extension = native.load()
    if made := extension and extension.format_summary(cells, _LABELS, compact):
        room, size = made
        return memoryview(room)[:size]
    form = _compact_period if compact else _FULL_PERIOD.__mod__
    return b"".join(
        b"%b {%b}\n" % (host, b", ".join([form(tuple(cell.split(b" ")[1:])) for cell in group]))
        for host, group in groupby(cells, host_of)
    )


def _compact_period(fields: tuple[bytes, ...]) -> bytes:
    pairs = zip(_LABELS, fields[1:], strict=True)
    counters = b", ".join([label + value for label, value in pairs if value != b"0"])
    return b'"%b": {%b}' % (fields[0], counters)


def write_cells(out: BinaryIO, stream: Columns, compact: bool = False) -> None:
    """Write a summary from batches as `cells.folded` gives them."""
    for cells in stream:
        out.write(_formatted(cells, compact))
