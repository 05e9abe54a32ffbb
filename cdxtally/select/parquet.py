"""Captures as a Parquet file, in row groups that do not depend on how the work was shared."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from cdxtally.errors import require
from cdxtally.select.sinks import Write
from cdxtally.select.tables import Cutter, RecordBatch, table_schema

_ROW_GROUP_BYTES = 16 << 20  # of lines
_WRITE_SIZE = 4 << 20  # the writer's thread must wait for the GIL at each write
_REPEATING = ["host", "mime", "status", "filename"]  # a dictionary of the others only costs time
_SEARCHED = ["key", "timestamp", "host", "mime", "status", "length"]


@contextmanager
def parquet_writer(out: Write) -> Iterator[Write]:
    """Takes the lines of the form `parquet`. A row group is encoded while the next fills."""
    cutter = Cutter(_ROW_GROUP_BYTES)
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
def _row_group_writer(out: Write) -> Iterator[Callable[[RecordBatch], None]]:
    """After a failure the file gets no footer, so that no reader takes it for whole."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    gate = _Gate(out)
    sink = arrow.BufferedOutputStream(arrow.PythonFile(gate, "w"), _WRITE_SIZE)
    how = {"compression": "zstd", "use_dictionary": _REPEATING, "write_statistics": _SEARCHED}
    with sink, parquet.ParquetWriter(sink, table_schema(), **how) as writer:
        try:
            yield writer.write_batch
        except BaseException:
            gate.out = None
            raise


class _Gate:
    """A file for Arrow to write to and close, which passes the data on while `out` is set."""

    closed = False

    def __init__(self, out: Write) -> None:
        self.out: Write | None = out

    def write(self, data: bytes) -> None:
        out, self.out = self.out, None  # so one failed write is the last
        if out:
            out(bytes(data))
        self.out = out

    def close(self) -> None:
        self.closed = True
