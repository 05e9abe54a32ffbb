"""Any number of summaries or totals, in any order, as one sorted stream of cells."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.execution.sorting import Columns, Sorter, fan_in, write_run
from cdxtally.io import inputs
from cdxtally.io.scratch import scratch_folder
from cdxtally.messages import Advance
from cdxtally.native.columns import Column, chained, sort, to_list
from cdxtally.summary import cells, host_rules
from cdxtally.summary.reading import Source, SourceBlock, read_source

_STREAM_LIMIT = 16  # each open stream holds a few megabytes
_BIG_FROM = 64 << 10
_GROWTH = 8  # the cells of a compressed file may take this many times its size


class _OutOfOrder(InputError):
    pass


@contextmanager
def open_merged(
    sources: Sequence[Source],
    memory: int,
    tmp_dir: str | None = None,
    advance: Advance | None = None,
    assume_sorted: bool = False,
) -> Iterator[Iterator[Column]]:
    """`merge_sources` in a folder of its own. It warns if the sources do not mean the same."""
    if len(sources) > 1:
        sources = [
            source._replace(survey=source.survey or host_rules.survey_of(source.name))
            for source in sources
        ]
    with scratch_folder(tmp_dir) as folder:
        yield merge_sources(sources, Sorter(folder, memory // 2), assume_sorted, advance)
    if surveys := [source.survey for source in sources if source.survey]:
        for finding in host_rules.disagreements(surveys, sources[0].host_rule):
            messages.warn(finding)


def merge_sources(
    sources: Sequence[Source],
    sorter: Sorter,
    assume_sorted: bool = False,
    advance: Advance | None = None,
) -> Iterator[Column]:
    """The sources' cells and the sorter's, as `cells.folded` gives them.

    Every input is read here, so a damaged one fails before anything is written, unless it is a
    pipe under `assume_sorted`. Only where the temporary folder lacks room for the cells is a big
    sorted file read a second time, as the result is used.
    """
    streams: list[Columns] = []
    for source in sources:
        size = inputs.file_size(source.name)
        if len(streams) < min(_STREAM_LIMIT, fan_in()):
            if size is None and assume_sorted and source.host_rule == "none" and not source.change:
                streams.append(_in_order(source, advance, line_by_line=True))
                continue
            if _is_big(size, sorter) and not _has_room(sorter, size) and _is_sorted(source):
                streams.append(_in_order(source, advance))
                continue
        add_cells(sorter, (block.cells for block in read_source(source, advance)), size)
    return cells.folded(sorter.columns(*streams))


def add_cells(sorter: Sorter, batches: Columns, file_size: int | None) -> None:
    """Add one input's cells. What a big file has in order goes to disk as it comes, unsorted."""

    def in_order() -> Iterator[Column]:
        last = b""
        for batch in map(sort, filter(None, batches)):
            if batch[0] < last:
                sorter.add(batch)
            else:
                last = batch[-1]
                yield batch

    if _is_big(file_size, sorter) and _has_room(sorter, file_size):
        sorter.add_run(write_run(sorter.folder, in_order()))
    else:
        for batch in batches:
            sorter.add(batch)


def _is_big(size: int | None, sorter: Sorter) -> bool:
    return (size or 0) > max(_BIG_FROM, sorter.memory // 32)


def _has_room(sorter: Sorter, size: int | None) -> bool:
    parent = os.path.dirname(sorter.folder)
    if not os.access(parent, os.W_OK):
        return False
    disk = os.statvfs(parent)
    return disk.f_bavail * disk.f_frsize > _GROWTH * (size or 0)


def _is_sorted(source: Source) -> bool:
    try:
        deque(_in_order(source, None), maxlen=0)
    except _OutOfOrder:
        return False
    return True


def _in_order(
    source: Source, advance: Advance | None, line_by_line: bool = False
) -> Iterator[Column]:
    """A sorted stream, from a source whose hosts are in order. Its periods need not be."""
    held: Column = []
    for block in read_source(source, advance):
        last_host = cells.host_of(held[0]) if held else b""
        as_read = chained([held, block.cells])
        if not (batch := sort(as_read)):
            continue
        if cells.host_of(batch[0]) < last_host or (
            line_by_line and to_list(batch) != to_list(as_read)
        ):
            _check_order(block, last_host)
        batch, held = cells.split_last_host(batch)
        held = to_list(cells.fold(held))
        yield batch
    yield held


def _check_order(block: SourceBlock, last_host: bytes) -> None:
    names = [last_host, *map(cells.host_of, block.cells)]
    if names == sorted(names):
        return
    numbered = (
        (number, cells.host_of(cell))
        for number, line in enumerate(bytes(block.text).split(b"\n"), block.number)
        for cell in block.parser.parse(line + b"\n")
    )
    steps = pairwise(chain([(block.number, last_host)], numbered))
    number = next((at for (_, before), (at, host) in steps if host < before), block.number)
    raise _OutOfOrder(
        f"{block.parser.place}:{number}: the hosts are not in byte order; "
        "leave out --assume_unique, or pipe through LC_ALL=C sort"
    )
