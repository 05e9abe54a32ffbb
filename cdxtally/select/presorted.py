"""Finds the inputs whose lines come out in order, so that a sort need only merge them.

Nothing that is written can be taken back, so each is read once to be sure, and again to be merged.
The first reading of an unsorted file ends at the first lines that show it.
"""

import resource
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

from cdxtally import messages
from cdxtally.captures import planning
from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.containers import Opening
from cdxtally.captures.iterating import read_batches
from cdxtally.captures.judging import Judge
from cdxtally.captures.scan import ScanOptions
from cdxtally.errors import InputError
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.sorting import Columns, fan_in
from cdxtally.execution.workers import open_pool, report_progress
from cdxtally.io import inputs
from cdxtally.native.columns import Column, lines_of, merge_sorted, sort
from cdxtally.native.texts import render
from cdxtally.select.sinks import Gaps, Selection, as_lines
from cdxtally.warc.sniffing import sniff

_WINDOW = 1 << 20  # bytes of lines that may wait for a later one to sort before them
_OPEN_COST, _LEAST_COST = 4 << 20, 64 << 10  # the memory of a file that is being read
_INFLATION = 12
_LEAST_MEMORY = 48 << 20  # a merge of a few files is allowed under any budget


class _Conversion(NamedTuple):
    form: str
    judge: Judge
    opening: Opening


class SortedInput(NamedTuple):
    first: bytes
    last: bytes
    position: int  # among the inputs
    name: str
    stamp: inputs.Stamp
    account: Account
    gaps: Gaps


class _Unsorted(Exception):
    pass


def find_sorted(
    names: Sequence[str], selection: Selection, options: ScanOptions, memory: int
) -> tuple[list[SortedInput], list[Columns]]:
    """The inputs that can be merged as they are, and streams of their lines."""
    if options.scheduler:  # the files may be for the workers alone to read
        return [], []
    judge = Judge(selection.wants, options.include, options.filter)
    reading = _Conversion(selection.form, judge, options.opening)
    files = [(at, name) for at, name in enumerate(names) if _is_index_file(name)]
    size = inputs.total_size(name for _, name in files) or 0
    jobs = options.jobs or usable_cores() if size > 2 * planning.SMALLEST_TASK else 1
    with messages.progress(size) as bar:
        advance = bar if messages.shows_progress() else None
        with open_pool(min(jobs, len(files)), None, advance) as pool:
            found = list(filter(None, pool.map(partial(_examine, reading), files)))
    if options.strict or options.rejects:  # only a scan deals with rejects in the input's order
        found = [each for each in found if not each.account.rejected]
    series = _affordable(_in_series(found), max(memory, _LEAST_MEMORY))
    streams: list[Columns] = [
        chain.from_iterable(_again(reading, one) for one in each) for each in series
    ]
    return sorted(chain.from_iterable(series), key=lambda each: each.position), streams


def _is_index_file(name: str) -> bool:
    """A pipe can be read only once, and a URL or a WARC costs too much to read twice."""
    try:
        return bool(planning.is_shareable(name) and inputs.take_stamp(name)) and not _is_warc(name)
    except InputError:
        return False


def _is_warc(name: str) -> bool:
    return sniff(name, inputs.stored_chunks(name))[0]


def _examine(reading: _Conversion, file: tuple[int, str]) -> SortedInput | None:
    account, gaps = Account(), Gaps()
    ends: list[bytes] = []
    try:
        stamp = inputs.take_stamp(file[1])
        for lines in _in_order(_lines(reading, file[1], account, gaps)):
            ends = [ends[0] if ends else lines[0], lines[-1]]
    except (_Unsorted, InputError):  # the scan will say what is wrong
        return None
    first, last = ends or [b"", b""]
    return SortedInput(first, last, *file, stamp, account, gaps) if stamp else None


def _again(reading: _Conversion, known: SortedInput) -> Iterator[Column]:
    try:
        yield from _in_order(_lines(reading, known.name, Account(), Gaps()))
    except _Unsorted:
        raise InputError(f"{known.name}: it changed while it was read; run again") from None
    inputs.check_stamp(known.name, known.stamp)


def _lines(reading: _Conversion, name: str, account: Account, gaps: Gaps) -> Iterator[Column]:
    def convert(batch: Batch) -> Column:
        gaps.count(batch)
        return lines_of([as_lines(batch, reading.form)])

    batches = read_batches(name, reading.judge, account, reading.opening, report_progress)
    with closing(batches):
        yield from map(convert, batches)  # a loop would keep its batch while other files are read


def _in_order(columns: Iterable[Column]) -> Iterator[Column]:
    """Lines that are nearly in order, in order. A new format can reorder those of one key."""
    waiting: Column = []
    written = b""
    for lines in map(sort, columns):
        if lines[0] < written:
            raise _Unsorted
        ready = bisect_right(waiting, lines[0])
        if ready:
            written = waiting[ready - 1]
            yield waiting[:ready]
        if ready == len(waiting):
            waiting = lines
            continue
        # Copied, since a column keeps alive all that it was made from.
        block = render([merge_sorted(waiting[ready:], lines), b"\n"])
        cut = block.rfind(b"\n", 0, max(0, len(block) - _WINDOW)) + 1
        waiting = lines_of([block[cut:]])
        if overdue := lines_of([block[:cut]]):
            written = overdue[-1]
            yield overdue
    if waiting:
        yield waiting


def _in_series(found: list[SortedInput]) -> list[list[SortedInput]]:
    """Files that do not overlap, as the shards of one index, are read one after another."""
    series: list[list[SortedInput]] = []
    for file in sorted(found, key=lambda each: each[:3]):
        if earlier := next((each for each in series if each[-1].last <= file.first), None):
            earlier.append(file)
        else:
            series.append([file])
    return series


def _affordable(series: list[list[SortedInput]], memory: int) -> list[list[SortedInput]]:
    """As many as may be open at once, the largest first. The others are sorted like any input."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    most = len(series) if limit == resource.RLIM_INFINITY else max(0, limit - fan_in() - 16)
    chosen = []
    for each in sorted(series, key=lambda files: -sum(file.stamp.size for file in files))[:most]:
        largest = max(file.stamp.size for file in each)
        if (memory := memory - min(_OPEN_COST, _LEAST_COST + _INFLATION * largest)) < 0:
            break
        chosen.append(each)
    return chosen
