"""The table that summary2csv writes: a line for each host and period, a column for each counter."""

from typing import BinaryIO

from cdxtally.execution.sorting import Columns
from cdxtally.io.csv_columns import csv_cells
from cdxtally.io.outputs import csv_row
from cdxtally.native.texts import escape, render
from cdxtally.summary.cells import drop_zeros, hosts_of, numbers_text, periods_of
from mime_counter import KEYS

COLUMN_KEYS = sorted(KEYS)


def write_csv(out: BinaryIO, stream: Columns, separator: str, quoted: bool, header: bool) -> None:
    """Write folded cells of COLUMN_KEYS."""
    if header:
        out.write(_encoded(csv_row(["domainname", "year", *COLUMN_KEYS], separator, quoted)))
    gap, quote = _encoded(separator), b'"' * quoted
    for batch in stream:
        cells = drop_zeros(batch, len(KEYS))
        host, period = (csv_cells(of(cells), gap, quoted) for of in (hosts_of, periods_of))
        counters = escape(numbers_text(cells), {ord(" "): quote + gap + quote})
        out.write(render([host, gap, period, gap + quote, counters, quote + b"\n"]))


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
