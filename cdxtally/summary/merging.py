"""Any number of summaries or totals, in any order, as one sorted stream of cells."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.execution.sorting import Batch, Sorter, Stream, fan_in
from cdxtally.io import inputs, lines
from cdxtally.messages import Advance
from cdxtally.names import shown
from cdxtally.summary import cells
from cdxtally.summary.parsing import CellParser, Periods
from cdxtally.summary.summary_file import SummaryParser
from cdxtally.summary.totals_file import TOTAL_KEYS, TotalsParser
from cdxtally.urls import hosts, suffixes
from mime_counter import KEYS

_STREAM_LIMIT = 16  # each open stream holds a few megabytes
_STREAM_FROM = 64 << 10


class Source(NamedTuple):
    """One file, and what to take from it."""

    name: str
    periods: Periods
    keys: Sequence[str] = KEYS  # with TOTAL_KEYS and a `separator`, it may be a totals file
    separator: str | None = None
    need_totals: bool = True
    tag: bytes = b""  # appended to each period
    change: Callable[[Batch], Batch] | None = None  # may drop cells and rename hosts


class _Block(NamedTuple):
    cells: Batch
    text: bytes
    number: int
    parser: CellParser


class _OutOfOrder(InputError):
    pass


def merge_sources(
    sources: Sequence[Source],
    sorter: Sorter,
    assume_sorted: bool = False,
    advance: Advance | None = None,
) -> Iterator[Batch]:
    """The sources' cells and the sorter's, as `cells.folded` gives them.

    A big file is read once to check it, and if it is in order, again as the result is used. All
    else goes through the sorter. So a damaged input fails here, before anything is written,
    unless it is a pipe under `assume_sorted`.
    """
    streams: list[Stream] = []
    for source in sources:
        size = inputs.file_size(source.name)
        if len(streams) < min(_STREAM_LIMIT, fan_in()):
            if size is None and assume_sorted and not source.change:
                streams.append(_in_order(source, advance, line_by_line=True))
                continue
            if size and size > max(_STREAM_FROM, sorter.memory // 32) and _is_sorted(source):
                streams.append(_in_order(source, advance))
                continue
        for block in _blocks(source, advance):
            sorter.add(block.cells)
    return cells.folded(sorter.sorted(*streams))


def by_host_rule(rule: str) -> Callable[[Batch], Batch] | None:
    """A `change` that files each cell under its host's row."""
    to_row = hosts.row_rule(rule)

    def rename(batch: Batch) -> Batch:
        renamed, previous, row = [], None, b""
        for cell in batch:
            host, _, rest = cell.partition(b" ")
            if host != previous:
                name = to_row(hosts.normalize_host(host.decode()) or host.decode())
                if rule == "lvl2" and suffixes.is_shared_row(name):
                    messages.warn(suffixes.shared_row_warning(name), once="suffix")
                previous, row = host, name.encode() + b" "
            renamed.append(row + rest)
        return renamed

    return None if rule == "none" else rename


def _blocks(source: Source, advance: Advance | None) -> Iterator[_Block]:
    place, blocks = shown(source.name), lines.read_blocks(source.name, advance)
    taken: list[tuple[int, bytes]] = []
    head = b""
    for number, text in blocks:  # enough to tell what kind of file it is
        taken.append((number, text))
        head += text
        if source.separator is None or len(head) > 4096:
            break
    parser: CellParser
    if source.separator is None or re.match(rb'\s*[^\n]*\{\s*(?:"\d|\}\s)', head):
        parser = SummaryParser(place, source.periods, source.keys, source.tag)
    else:
        assert source.keys == TOTAL_KEYS
        how = (source.separator, source.need_totals, source.tag)
        parser = TotalsParser(place, source.periods, head, *how)
    for number, text in chain(taken, blocks):
        batch = parser.parse(text, number)
        if source.separator is not None and parser.kind == "summary":
            batch = cells.with_captures(batch)  # as its totals would be
        yield _Block(source.change(batch) if source.change else batch, text, number, parser)


def _is_sorted(source: Source) -> bool:
    try:
        deque(_in_order(source, None), maxlen=0)
    except _OutOfOrder:
        return False
    return True


def _in_order(
    source: Source, advance: Advance | None, line_by_line: bool = False
) -> Iterator[Batch]:
    """A sorted stream, from a source whose hosts are in order. Its periods need not be."""
    held: Batch = []
    for block in _blocks(source, advance):
        last_host = cells.host_of(held[0]) if held else b""
        as_read = held + block.cells
        if not (batch := sorted(as_read)):
            continue
        if cells.host_of(batch[0]) < last_host or (line_by_line and batch != as_read):
            _check_order(block, last_host)
        held = cells.fold(cells.hold_last_host(batch))
        yield batch
    yield held


def _check_order(block: _Block, last_host: bytes) -> None:
    names = [last_host, *map(cells.host_of, block.cells)]
    if names == sorted(names):
        return
    numbered = (
        (number, cells.host_of(cell))
        for number, line in enumerate(block.text.split(b"\n"), block.number)
        for cell in block.parser.parse(line + b"\n", number)
    )
    steps = pairwise(chain([(block.number, last_host)], numbered))
    number = next((at for (_, before), (at, host) in steps if host < before), block.number)
    raise _OutOfOrder(
        f"{block.parser.place}:{number}: the hosts are not in byte order; "
        "leave out --assume_unique, or pipe through LC_ALL=C sort"
    )
