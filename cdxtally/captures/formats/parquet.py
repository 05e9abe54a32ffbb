"""The one Parquet reader: chosen columns in batches of bounded size, and rows as index lines."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO

from cdxtally.errors import InputError, require
from cdxtally.execution.budget import restrain_arrow

restrain_arrow()
pa = require("pyarrow", "parquet")
pc = require("pyarrow.compute", "parquet")
pq = require("pyarrow.parquet", "parquet")

RecordBatch = Any  # Arrow's

# Each field's legend letter, and its column in Common Crawl's index and in cdx-select's output.
# Columns are found by name, since later crawls added some in the middle.
_FIELDS = {
    "key": ("N", "url_surtkey", "key"),
    "timestamp": ("b", "fetch_time", "timestamp"),
    "url": ("a", "url"),
    "mime": ("m", "content_mime_type", "mime"),
    "digest": ("k", "content_digest", "digest"),
    "offset": ("V", "warc_record_offset", "offset"),
    "filename": ("g", "warc_filename", "filename"),
    "redirect": ("r", "fetch_redirect", "redirect"),
    "length": ("S", "warc_record_length", "length"),
    "status": ("s", "fetch_status", "status"),
}
_MAGIC = b"PAR1"
_READ_AT_ONCE, _READ_FOR_A_LOOK = 1 << 20, 256 << 10
_SMALL_CHUNK = 2 << 20
_BATCH_BYTES, _LINE_ROWS = 8 << 20, 1 << 13
_PREFIXED_ROWS = 128  # where a value may repeat the start of the one before, at no cost in the file
# A page is inflated whole, and the table of contents tells only the size of all a column's pages.
_LARGEST_CHUNK, _HIGHEST_RATIO = 128 << 20, 500


class ParquetTable:
    """One Parquet file. Nothing is read but its table of contents and what is asked for."""

    def __init__(self, place: str, file: BinaryIO) -> None:
        self.place, self._file = place, file
        with self.explained():
            self._contents = _footer(file)
        self.names: list[str] = [column.path for column in self._contents.schema]
        groups = map(self._contents.row_group, range(self._contents.num_row_groups))
        self.group_rows: list[int] = [group.num_rows for group in groups]

    def batches(
        self,
        group: int,
        columns: Sequence[str],
        rows: int,
        repeating: Collection[str] = (),
        read_at_once: int = _READ_AT_ONCE,
    ) -> Iterator[RecordBatch]:
        """Some columns of a row group, in batches of at most `rows` and a few megabytes.

        The `repeating` columns come as dictionary arrays, and so may others: see `bounded`.
        """
        coded, row_size = [], 1.0
        with self.explained():
            for name in columns:
                size = self._checked_size(chunk := self._chunk(group, name))
                row_size += size / max(1, self.group_rows[group])
                if "DELTA_BYTE_ARRAY" in chunk.encodings:
                    rows = min(rows, _PREFIXED_ROWS)
                if not _has_text_dictionary(chunk):
                    continue
                if name in repeating or size <= _SMALL_CHUNK:
                    coded.append(name)
                else:  # most values are distinct, and Arrow's dictionary would grow to hold them
                    row_size += self._longest_entry(group, name)
            rows = max(1, min(rows, int(_BATCH_BYTES / row_size)))
            reader = self._reader(tuple(coded), read_at_once)
            yield from reader.iter_batches(rows, [group], columns, use_threads=False)

    def bounds(self, group: int, column: str) -> tuple[Any, Any] | None:
        """A column's least and greatest value, if the file tells and they cover every row.

        Texts are bytes, since writers may cut a bound short even inside a character.
        """
        found = self._chunk(group, column).statistics if column in self.names else None
        if found is None or not found.has_min_max or found.null_count:
            return None
        return found.min_raw, found.max_raw

    def lines(self, unused: Collection[str] = ()) -> Iterator[bytes]:
        """A legend, and then a line for each row, without the `unused` fields."""
        chosen = {
            letter: name
            for field, (letter, *names) in _FIELDS.items()
            for name in reversed(names)
            if name in self.names and field not in unused
        }
        if "b" not in chosen or not {"N", "a"} & chosen.keys():
            raise InputError(
                f"{self.place}: not a capture index but a Parquet table without the columns url "
                "and fetch_time; give Common Crawl's columnar index, or what cdx-select writes"
            )
        yield "\t".join(["\tCDX", *chosen]).encode() + b"\n"
        names = list(chosen.values())
        with self.explained():
            for group in range(len(self.group_rows)):
                for batch in self.batches(group, names, _LINE_ROWS):
                    for some in bounded(batch):
                        yield as_rows([_as_text(some[name], name) for name in names])

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Around any work on the file's data."""
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())
            raise InputError(
                f"{self.place}: the Parquet file is cut off or corrupt ({cause}); fetch it again"
            ) from error

    def _reader(self, coded: tuple[str, ...], read_at_once: int) -> Any:
        return pq.ParquetFile(
            self._file,
            metadata=self._contents,
            read_dictionary=coded,
            buffer_size=read_at_once,
            pre_buffer=False,
        )

    def _longest_entry(self, group: int, column: str) -> int:
        """In the file's dictionary, any entry of which may stand in every row."""
        reader = self._reader((column,), _READ_FOR_A_LOOK)
        firsts = islice(reader.iter_batches(1, [group], [column], use_threads=False), 1)
        lengths = (pc.binary_length(_plain(first[0].dictionary)) for first in firsts)
        return max((pc.max(each).as_py() or 0 for each in lengths), default=0)

    def _chunk(self, group: int, column: str) -> Any:
        return self._contents.row_group(group).column(self.names.index(column))

    def _checked_size(self, chunk: Any) -> int:
        size: int = chunk.total_uncompressed_size
        if size > max(_LARGEST_CHUNK, _HIGHEST_RATIO * chunk.total_compressed_size):
            raise InputError(
                f"{self.place}: the column {chunk.path_in_schema} would inflate from "
                f"{chunk.total_compressed_size:,} to {size:,} bytes, which no index does; "
                "check the file, or write it with smaller row groups"
            )
        return size


def bounded(batch: RecordBatch) -> Iterator[RecordBatch]:
    """A batch in slices that stay small when their dictionaries are spelt out."""
    coded = [column for column in batch.columns if pa.types.is_dictionary(column.type)]
    pending = [(0, len(batch))] if len(batch) else []
    lengths = [pc.binary_length(_plain(one.dictionary)).take(one.indices) for one in coded]
    while pending:
        start, count = pending.pop()
        size = sum(pc.sum(some.slice(start, count)).as_py() or 0 for some in lengths)
        if size <= _BATCH_BYTES or count == 1:
            yield batch.slice(start, count)
        else:
            pending += [(start + count // 2, count - count // 2), (start, count // 2)]


def as_binary(column: Any) -> Any:
    """Any column as plain texts, which need not be UTF-8."""
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary).take(column.indices)
    return _plain(column)


def as_rows(columns: Sequence[Any]) -> bytes:
    """Binary columns as lines, with tabs between the fields and `-` for null."""
    breaking = b"\t\n\r" if len(columns) > 1 else b"\n\r"
    *first, last = (_escaped(column, breaking) for column in columns)
    nulls = pc.JoinOptions("replace", "-")
    rows = pc.binary_join_element_wise(last, _scalar(b""), _scalar(b"\n"), options=nulls)
    if first:
        rows = pc.binary_join_element_wise(*first, rows, _scalar(b"\t"), options=nulls)
    return _content(rows)


def _scalar(text: bytes) -> Any:
    """Given a Python value, Arrow would import pandas to see whether it is one of theirs."""
    buffers = [None, pa.py_buffer(array("i", [0, len(text)])), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.binary(), 1, buffers)[0]


def _escaped(column: Any, breaking: bytes) -> Any:
    content = _content(column)
    for byte in breaking:
        if byte in content:
            column = pc.replace_substring(column, bytes([byte]), b"%%%02X" % byte)
    return column


def _content(column: Any) -> bytes:
    """A binary column's texts, end to end."""
    _, offsets, data = column.buffers()
    bounds = memoryview(offsets)[4 * column.offset :][: 4 * len(column) + 4].cast("i")
    return bytes(memoryview(data or b"")[bounds[0] : bounds[-1]])


def _as_text(column: Any, name: str) -> Any:
    if name == "fetch_time" and pa.types.is_integer(column.type):
        column = column.cast("int64").cast(pa.timestamp("ms"))
    if pa.types.is_floating(column.type):  # pandas, where some are null. Arrow would write 1e+10
        with suppress(pa.ArrowInvalid):
            column = column.cast("int64")
    if pa.types.is_timestamp(column.type):
        # Dropping the zone keeps UTC, and needs no time zone database.
        column = column.cast(pa.timestamp("s"), safe=False)
    return as_binary(column)


def _plain(column: Any) -> Any:
    kind = str(column.type)
    is_text = "string" in kind or "binary" in kind
    return (column if is_text else column.cast(pa.string())).cast(pa.binary())


def _has_text_dictionary(chunk: Any) -> bool:
    encodings = " ".join(chunk.encodings)  # Arrow cannot put delta pages into a dictionary
    is_text = chunk.physical_type == "BYTE_ARRAY"
    return is_text and "DICTIONARY" in encodings and "DELTA" not in encodings


def _footer(file: BinaryIO) -> Any:
    """Exactly the table of contents. Arrow would fetch the last 64 KB, whatever its size."""
    size = file.seek(0, 2)
    file.seek(max(0, size - 8))
    tail = file.read(8)
    length = int.from_bytes(tail[:4], "little")
    if not tail.endswith(_MAGIC) or length + 12 > size:
        raise pa.ArrowInvalid("its end is missing")
    file.seek(size - 8 - length)
    return pq.read_metadata(pa.BufferReader(_MAGIC + file.read(length) + tail))
