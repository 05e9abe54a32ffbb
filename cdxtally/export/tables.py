"""Summaries as flat rows, one for each host and period: JSON lines, Parquet or search documents."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from cdxtally.errors import CdxtallyError, require
from cdxtally.execution.sorting import Stream
from cdxtally.net.bulk import Document
from cdxtally.urls.hosts import is_address
from mime_counter import KEYS

# The label of each position that a cell's period is tagged with.
Archives = Sequence[str | None]

MAPPING = {
    "properties": {
        "host": {"type": "keyword"},
        "tld": {"type": "keyword"},
        "archive": {"type": "keyword"},
        "period": {"type": "keyword"},
        "year": {"type": "short"},
        "month": {"type": "byte"},
        "date": {"type": "date", "format": "strict_date_optional_time"},
        **{key: {"type": "long"} for key in KEYS},
    }
}

_NO_COUNTS = b" 0" * len(KEYS)
_JSON_ROW = b"{%b, %b, " + b", ".join(b'"%b": %%b' % key.encode() for key in KEYS) + b"}\n"
_ROW_GROUP = 32 << 10  # rows; Arrow needs about a kilobyte for each while it writes them


class Slot(NamedTuple):
    """The columns that follow from a row's archive and period."""

    archive: str | None
    period: str
    year: int | None
    month: int | None
    date: str | None  # the period's first day, for tools that want a time axis


def top_level_domain(host: str) -> str | None:
    """The last label. An IP address has none, nor has a name without a dot."""
    _, dot, label = host.rpartition(".")
    return label if dot and label and not is_address(host) else None


def write_jsonl(out: BinaryIO, stream: Stream, archives: Archives) -> int:
    """Write cells of `host period:position counter...`, and return the number of rows."""

    @lru_cache(maxsize=4096)
    def slot_members(tagged: bytes) -> bytes:
        return json.dumps(_slot(tagged.decode(), archives)._asdict())[1:-1].encode()

    count, previous, host_members = 0, b"", b""
    for batch in _with_counts(stream):
        rows = []
        for cell in batch:
            fields = cell.split(b" ")
            if fields[0] != previous:
                previous, host = fields[0], fields[0].decode()
                tld = json.dumps(top_level_domain(host))
                host_members = f'"host": {json.dumps(host)}, "tld": {tld}'.encode()
            fields[:2] = host_members, slot_members(fields[1])
            rows.append(_JSON_ROW % tuple(fields))
        out.write(b"".join(rows))
        count += len(rows)
    return count


def documents(stream: Stream, archives: Archives) -> Iterator[Document]:
    """The rows, each with an id that depends only on its host, period and archive."""
    for batch in _with_counts(stream):
        for cell in batch:
            host, tagged, *counters = cell.decode().split(" ")
            slot = _slot(tagged, archives)
            fields: dict[str, Any] = {"host": host, "tld": top_level_domain(host)}
            fields.update(slot._asdict())
            fields.update(zip(KEYS, map(int, counters), strict=True))
            # Neither host nor period holds a space, so no two rows share an id.
            yield " ".join(filter(None, [host, slot.period, slot.archive])), fields


def write_parquet(out: BinaryIO, stream: Stream, archives: Archives) -> int:
    """As `write_jsonl`, in row groups of a fixed size."""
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
    with parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for cells in _row_groups(_with_counts(stream)):
            writer.write_table(_arrow_table(cells, archives).cast(schema))
            count += len(cells)
    return count


def _arrow_table(cells: list[bytes], archives: Archives) -> Any:
    """Arrow parses the cells as CSV, so Python touches no counter."""
    import pyarrow as arrow
    from pyarrow import csv

    text = b"\n" + b"\n".join(cells)  # Arrow would drop a byte-order mark at the very start
    names = arrow.dictionary(arrow.int32(), arrow.string())
    types = {"host": names, "slot": names, **dict.fromkeys(KEYS, arrow.int64())}
    try:
        table = csv.read_csv(
            arrow.BufferReader(text),
            csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=types),
        )
    except arrow.ArrowInvalid:
        _check_counters(cells)
        raise
    hosts, slots = table["host"].combine_chunks(), table["slot"].combine_chunks()
    tlds = arrow.array(map(top_level_domain, hosts.dictionary.to_pylist()), arrow.string())
    by_slot = zip(*(_slot(tag, archives) for tag in slots.dictionary.to_pylist()), strict=True)
    columns = {"host": hosts, "tld": tlds.take(hosts.indices)}
    for name, values in zip(Slot._fields, by_slot, strict=True):
        columns[name] = arrow.array(values).take(slots.indices)
    return arrow.table({**columns, **{key: table[key] for key in KEYS}})


def _check_counters(cells: Iterable[bytes]) -> None:
    for cell in cells:
        host, _, *counters = cell.decode().split(" ")
        if max(map(int, counters)) >= 1 << 63:
            raise CdxtallyError(
                f"{host}: a counter does not fit in Parquet's 64 bits; use --format jsonl"
            )


def _slot(tagged: str, archives: Archives) -> Slot:
    period, _, position = tagged.partition(":")
    return Slot(archives[int(position)], period, *_calendar(period))


@lru_cache(maxsize=4096)
def _calendar(period: str) -> tuple[int | None, int | None, str | None]:
    """Old summaries hold junk periods such as `0` or `200713`, which name no day."""
    if len(period) not in (4, 6):
        return None, None, None
    year, month = int(period[:4]), int(period[4:]) if period[4:] else None
    try:
        return year, month, date(year, 1 if month is None else month, 1).isoformat()
    except ValueError:
        return year, None, None


def _with_counts(stream: Stream) -> Iterator[list[bytes]]:
    return ([cell for cell in batch if not cell.endswith(_NO_COUNTS)] for batch in stream)


def _row_groups(stream: Stream) -> Iterator[list[bytes]]:
    cells: list[bytes] = []
    for batch in stream:
        cells += batch
        if len(cells) >= _ROW_GROUP:
            yield cells
            cells = []
    if cells:
        yield cells
