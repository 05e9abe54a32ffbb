"""Captures as Arrow's record batches, which data frames and Parquet files are made of."""

from collections.abc import Collection, Iterator
from contextlib import closing
from functools import cache
from typing import Any

from cdxtally.captures.account import Account
from cdxtally.captures.containers import INPUT_FORMATS, Opening
from cdxtally.captures.filters import Filters
from cdxtally.captures.finding import find_indexes
from cdxtally.captures.iterating import read_batches
from cdxtally.captures.judging import Judge
from cdxtally.captures.rules import INCLUDABLE
from cdxtally.errors import require
from cdxtally.io import inputs
from cdxtally.names import Names, as_names
from cdxtally.native.arrow import INT32, INT64, TEXT, TIME, arrow_buffers
from cdxtally.select.forms import COLUMNS
from cdxtally.select.sinks import Selection, as_lines

# Arrow's, which has no type hints.
RecordBatch = Any
RecordBatchReader = Any

_NOT_TEXT = {"timestamp": TIME, "status": INT32, "length": INT64, "offset": INT64}
_TYPES = [_NOT_TEXT.get(name, TEXT) for name in COLUMNS]
_BATCH_BYTES = 4 << 20  # of lines


def read_table(
    inputs: Names,
    *,
    counted: bool = False,
    include: Collection[str] = (),
    input_format: str | None = None,
    account: Account | None = None,
    **filters: Any,
) -> RecordBatchReader:
    """The records that `cdx-select` would write, as a `pyarrow.RecordBatchReader`.

    It reads as it is asked, and only once. The filters are those of `Filters.of`.
    """
    included = frozenset([include] if isinstance(include, str) else include)
    if not included <= set(INCLUDABLE):
        raise ValueError(f"include takes only {', '.join(INCLUDABLE)}")
    if input_format not in (None, *INPUT_FORMATS):
        raise ValueError(f"input_format takes only {', '.join(INPUT_FORMATS)}")
    judge = Judge(Selection("parquet", counted).wants, included, Filters.of(**filters) or None)
    names = _existing(as_names(inputs), input_format)
    batches = _record_batches(names, judge, account, Opening(input_format))
    return require("pyarrow", "parquet").RecordBatchReader.from_batches(table_schema(), batches)


def _existing(given: list[str], input_format: str | None) -> list[str]:
    """A missing file fails now, since a data frame library would wrap the error in its own."""
    names = find_indexes(given, input_format=input_format) if given else []
    inputs.total_size(names)
    return names


def _record_batches(
    names: list[str], judge: Judge, account: Account | None, opening: Opening
) -> Iterator[RecordBatch]:
    cutter = Cutter(_BATCH_BYTES)
    with closing(read_batches(names, judge, account, opening)) as batches:
        for batch in batches:
            yield from cutter.add(as_lines(batch, "parquet"))
    yield from cutter.finish()


class Cutter:
    """Cuts lines into record batches, at the same places however the lines arrive."""

    def __init__(self, size: int) -> None:
        self._size = self._room = size
        self._chunks: list[bytes] = []

    def add(self, chunk: bytes) -> Iterator[RecordBatch]:
        while end := chunk.find(b"\n", max(0, self._room)) + 1:
            self._chunks.append(chunk[:end])
            chunk = chunk[end:]
            yield self._cut()
        self._chunks.append(chunk)
        self._room -= len(chunk)

    def finish(self) -> Iterator[RecordBatch]:
        if any(self._chunks):
            yield self._cut()

    def _cut(self) -> RecordBatch:
        arrow, schema = require("pyarrow", "parquet"), table_schema()
        block, self._chunks, self._room = b"".join(self._chunks), [], self._size
        rows, columns = arrow_buffers(block, b"".join(_TYPES))
        arrays = [
            arrow.Array.from_buffers(kind, rows, list(map(arrow.py_buffer, buffers)))
            for kind, buffers in zip(schema.types, columns, strict=True)
        ]
        return arrow.RecordBatch.from_arrays(arrays, schema=schema)


@cache
def table_schema() -> Any:
    """The time is UTC and names no zone, or DuckDB would count years by the user's own."""
    arrow = require("pyarrow", "parquet")
    kinds = {TEXT: "string", INT32: "int32", INT64: "int64", TIME: "timestamp[ms]"}
    return arrow.schema([(name, kinds[kind]) for name, kind in zip(COLUMNS, _TYPES, strict=True)])
