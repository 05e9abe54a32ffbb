"""Captures as Arrow's record batches: for data frames, and for Parquet files."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO

from cdxtally.captures.account import Account
from cdxtally.captures.containers import INPUT_FORMATS, Opening
from cdxtally.captures.filters import Filters
from cdxtally.captures.finding import find_indexes
from cdxtally.captures.iterating import Names, as_names, read_batches
from cdxtally.captures.judging import Judge
from cdxtally.captures.rules import INCLUDABLE
from cdxtally.errors import require
from cdxtally.io import inputs
from cdxtally.native.arrow import INT32, INT64, TEXT, TIME, arrow_buffers
from cdxtally.select.forms import COLUMNS
from cdxtally.select.sinks import Selection, Write, as_lines

if TYPE_CHECKING:
    from concurrent.futures import Future

RecordBatch = RecordBatchReader = Any  # Arrow's

_NOT_TEXT = {"timestamp": TIME, "status": INT32, "length": INT64, "offset": INT64}
_TYPES = [_NOT_TEXT.get(name, TEXT) for name in COLUMNS]
_BATCH_BYTES, _ROW_GROUP_BYTES = 4 << 20, 16 << 20  # of lines
_WRITE_SIZE = 4 << 20  # the writer's thread must wait for the GIL at each write
_REPEATING = ["host", "mime", "status", "filename"]  # a dictionary of the others only costs time
_SEARCHED = ["key", "timestamp", "host", "mime", "status", "length"]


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
    return require("pyarrow", "parquet").RecordBatchReader.from_batches(_schema(), batches)


def _existing(given: list[str], input_format: str | None) -> list[str]:
    """A missing file fails now, since a data frame library would wrap the error in its own."""
    names = find_indexes(given, input_format=input_format) if given else []
    inputs.total_size(names)
    return names


def _record_batches(
    names: list[str], judge: Judge, account: Account | None, opening: Opening
) -> Iterator[RecordBatch]:
    cutter = _Cutter(_BATCH_BYTES)
    with closing(read_batches(names, judge, account, opening)) as batches:
        for batch in batches:
            yield from cutter.add(as_lines(batch, "parquet"))
    yield from cutter.finish()


@contextmanager
def parquet_writer(out: BinaryIO) -> Iterator[Write]:
    """Takes the lines of the form `parquet`. A row group is encoded while the next fills."""
    from concurrent.futures import ThreadPoolExecutor

    cutter = _Cutter(_ROW_GROUP_BYTES)
    writing: Future[None] | None = None
    with ExitStack() as stack:
        # Arrow is loaded only at the first row group, when the workers are at work already.
        opened = cache(lambda: stack.enter_context(_row_group_writer(out)))
        with ThreadPoolExecutor(1) as thread:

            def encode(groups: Iterator[RecordBatch]) -> None:
                nonlocal writing
                for group in groups:
                    if writing:
                        writing.result()
                    writing = thread.submit(opened(), group)

            yield lambda chunk: encode(cutter.add(chunk))
            encode(cutter.finish())
            if writing:
                writing.result()
        opened()


@contextmanager
def _row_group_writer(out: BinaryIO) -> Iterator[Callable[[RecordBatch], None]]:
    """After a failure the file gets no footer, so that no reader takes it for whole."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    gate = _Gate(out)
    sink = arrow.BufferedOutputStream(arrow.PythonFile(gate, "w"), _WRITE_SIZE)
    how = {"compression": "zstd", "use_dictionary": _REPEATING, "write_statistics": _SEARCHED}
    with sink, parquet.ParquetWriter(sink, _schema(), **how) as writer:
        try:
            yield writer.write_batch
        except BaseException:
            gate.out = None
            raise


class _Gate:
    """A file for Arrow to write to and close, which passes the data on while `out` is set."""

    closed = False

    def __init__(self, out: BinaryIO) -> None:
        self.out: BinaryIO | None = out

    def write(self, data: bytes) -> None:
        out, self.out = self.out, None  # so one failed write is the last
        if out:
            out.write(data)
        self.out = out

    def flush(self) -> None:
        pass

    def close(self) -> None:
        self.closed = True


class _Cutter:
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
        arrow, schema = require("pyarrow", "parquet"), _schema()
        block, self._chunks, self._room = b"".join(self._chunks), [], self._size
        rows, columns = arrow_buffers(block, b"".join(_TYPES))
        arrays = [
            arrow.Array.from_buffers(kind, rows, list(map(arrow.py_buffer, buffers)))
            for kind, buffers in zip(schema.types, columns, strict=True)
        ]
        return arrow.RecordBatch.from_arrays(arrays, schema=schema)


@cache
def _schema() -> Any:
    """The time is UTC and names no zone, or DuckDB would count years by the user's own."""
    arrow = require("pyarrow", "parquet")
    kinds = {TEXT: "string", INT32: "int32", INT64: "int64", TIME: "timestamp[ms]"}
    return arrow.schema([(name, kinds[kind]) for name, kind in zip(COLUMNS, _TYPES, strict=True)])
