"""The table that summary2csv writes: a line for each host and period, a column for each counter."""

from typing import BinaryIO

from cdxtally.execution.sorting import Stream
from cdxtally.io.lines import join_lines
from cdxtally.io.outputs import csv_row
from cdxtally.summary.cells import drop_zeros
from cdxtally.summary.columns import as_columns, render, take
from mime_counter import KEYS

COLUMN_KEYS = sorted(KEYS)


def write_csv(out: BinaryIO, stream: Stream, separator: str, quoted: bool, header: bool) -> None:
    """Write folded cells of COLUMN_KEYS."""

    def encoded(text: str) -> bytes:
        return text.encode(errors="backslashreplace")

    def texts(values: list[bytes]) -> list[bytes]:
        return [encoded(csv_row([value.decode()], separator, quoted)[:-1]) for value in values]

    if header:
        out.write(encoded(csv_row(["domainname", "year", *COLUMN_KEYS], separator, quoted)))
    gap, quote = encoded(separator), b'"' * quoted
    pieces = [b"", gap, gap + quote, *[quote + gap + quote] * (len(KEYS) - 1), quote]
    for batch in stream:
        table = as_columns(drop_zeros(batch, len(KEYS)), len(KEYS))
        hosts = take(texts(table.hosts), table.host_ids)
        periods = take(texts(table.periods), table.period_ids)
        out.write(join_lines(render(pieces, [hosts, periods, *table.counters])))
