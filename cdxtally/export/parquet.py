"""Flat rows as a Parquet file. Arrow takes the columns of counters as they are, uncopied."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from cdxtally.errors import CdxtallyError, require
from cdxtally.execution.sorting import Columns
from cdxtally.export.tables import Archives, FlatRows, Slot, flat_rows
from cdxtally.native.columns import Column, Ids, chained, to_list
from cdxtally.summary.columns import Numbers, encode
from mime_counter import KEYS

_ROW_GROUP = 32 << 10  # rows; each needs about a kilobyte while it is written
_WRITE_SIZE = 4 << 20  # the writer's thread must wait for the GIL at each write


def write_parquet(out: BinaryIO, stream: Columns, archives: Archives) -> int:
    """Returns the number of rows. One row group is encoded while the next is gathered."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    schema = arrow.schema(
        [
            *((name, arrow.string()) for name in ("host", "tld", "archive", "period")),
            ("year", arrow.int16()),
            ("month", arrow.int8()),
            ("date", arrow.date32()),
            *((key, arrow.int64()) for key in KEYS),
        ]
    )
    count = 0
    # Hosts and sizes seldom repeat, so a dictionary of them costs time and saves nothing.
    repeating = [name for name in schema.names if name != "host" and not name.startswith("s_")]
    with (
        _buffered(out) as sink,
        parquet.ParquetWriter(sink, schema, compression="zstd", use_dictionary=repeating) as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        writing: Future[None] | None = None
        for cells in _row_groups(stream):
            table = _arrow_table(flat_rows(cells, archives), schema)
            if writing:
                writing.result()
            writing = thread.submit(writer.write_table, table) if len(table) else None
            count += len(table)
        if writing:
            writing.result()
    return count


@contextmanager
def _buffered(out: BinaryIO) -> Iterator[Any]:
    import pyarrow as arrow

    sink = arrow.BufferedOutputStream(arrow.PythonFile(out, "w"), _WRITE_SIZE)
    try:
        yield sink
        sink.detach()
    except BaseException:
        with suppress(OSError, ValueError):
            sink.close()  # or Arrow tries again when it frees the buffer, and prints its failure
        raise


def _row_groups(stream: Columns) -> Iterator[Column]:
    batches: list[Column] = []
    for batch in stream:
        batches.append(batch)
        if sum(map(len, batches)) >= _ROW_GROUP:
            yield chained(batches)
            batches = []
    if batches:
        yield chained(batches)


def _arrow_table(rows: FlatRows, schema: Any) -> Any:
    import pyarrow as arrow

    _check_counters(rows)
    tlds, tld_ids = encode(rows.tlds)
    columns = [
        arrow.array(to_list(rows.hosts), arrow.string()),
        arrow.array([tld or None for tld in tlds], arrow.string()).take(_positions(tld_ids)),
    ]
    for at, name in enumerate(Slot._fields):
        values = arrow.array([slot[at] for slot in rows.slots])
        columns.append(values.cast(schema.field(name).type).take(_positions(rows.slot_ids)))
    return arrow.Table.from_arrays([*columns, *map(_numbers, rows.counters)], schema=schema)


def _positions(ids: Ids) -> Any:
    import pyarrow as arrow

    return arrow.Array.from_buffers(arrow.uint32(), len(ids) // 4, [None, arrow.py_buffer(ids)])


def _numbers(column: Numbers) -> Any:
    import pyarrow as arrow

    if isinstance(column, memoryview):
        return arrow.Array.from_buffers(arrow.int64(), len(column), [None, arrow.py_buffer(column)])
    return arrow.array(column, arrow.int64())


def _check_counters(rows: FlatRows) -> None:
    """C makes a column only of numbers that fit."""
    for column in rows.counters:
        if isinstance(column, list) and (largest := max(column, default=0)) >= 1 << 63:
            host = rows.hosts[column.index(largest)].decode()
            raise CdxtallyError(
                f"{host}: a counter does not fit in Parquet's 64 bits; use --format jsonl"
            )
