"""Summaries as Python records, for programs that read or write them."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Columns, Sorter
from cdxtally.io.outputs import open_output
from cdxtally.io.scratch import scratch_folder
from cdxtally.messages import Advance
from cdxtally.names import Name
from cdxtally.summary import cells
from cdxtally.summary.description import without_descriptions
from cdxtally.summary.merging import open_merged
from cdxtally.summary.parsing import AS_WRITTEN, YEARLY, Periods
from cdxtally.summary.reading import Source
from cdxtally.summary.summary_file import write_cells
from mime_counter import MimeCounter


class Row(NamedTuple):
    """One line of a summary."""

    host: str
    periods: dict[str, MimeCounter]  # by `2020` or `202001`, ascending


def as_rows(stream: Columns) -> Iterator[Row]:
    for batch in stream:
        for host, group in groupby(map(bytes.split, batch), lambda fields: fields[0]):
            periods = {fields[1].decode(): MimeCounter(map(int, fields[2:])) for fields in group}
            yield Row(host.decode(), periods)


def read_summary(
    *names: Name,
    yearly: bool = False,
    host_rule: str = "none",
    memory: int = DEFAULT_MEMORY,
    tmp_dir: str | None = None,
    advance: Advance | None = None,
) -> Iterator[Row]:
    """The sum of some summary files, by host. They may be in any order, and of any size."""
    periods = Periods(YEARLY if yearly else AS_WRITTEN)
    files = without_descriptions(os.fspath(name) for name in names)
    sources = [Source(name, periods, host_rule=host_rule) for name in files]
    with open_merged(sources, memory, tmp_dir, advance) as stream:
        yield from as_rows(stream)


def write_summary(
    rows: Iterable[Row],
    path: Name | None,
    compact: bool = False,
    memory: int = DEFAULT_MEMORY,
    tmp_dir: str | None = None,
) -> None:
    """Write rows, in any order and with repeats, to a file or (None) to standard output."""
    periods = Periods()
    lines = (_cell(row.host, *item, periods) for row in rows for item in row.periods.items())
    with scratch_folder(tmp_dir) as folder:
        sorter = Sorter(folder, memory // 2)
        while batch := list(islice(lines, 1000)):
            sorter.add(batch)
        with open_output(path) as out:
            write_cells(out, cells.folded(sorter.columns()), compact)


def _cell(host: str, period: str, counter: MimeCounter, periods: Periods) -> bytes:
    if not host or " " in host or not host.isprintable() or min(counter.values) < 0:
        raise ValueError(f"{host!r}: a row needs a host without spaces, and no negative counter")
    counters = (b"%d" % value for value in counter.values)
    return b" ".join([host.encode(), periods.read(period, host), *counters])
