"""Sorted runs that lie in memory or in a file, and ranges of them for workers to share."""

import io
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from cdxtally.execution import sorting
from cdxtally.execution.sorting import Batch
from cdxtally.io.lines import split_lines

Run = bytes | str  # the lines themselves, or their file's path

_BLOCK = 32 << 10
_OPEN_RUN_COST = 16 * _BLOCK  # a block, its lines, and their share of a merged batch
_SAMPLES = 64  # for each range


class Span(NamedTuple):
    """Whole lines of a run."""

    run: Run
    start: int
    end: int


def pack(stream: sorting.Columns) -> bytes:
    packed = io.BytesIO()
    for batch in stream:
        for lines in sorting.batches(batch):
            packed.write(b"\n".join(lines) + b"\n")
    return packed.getvalue()


def size(run: Run) -> int:
    return len(run) if isinstance(run, bytes) else os.path.getsize(run)


def read(run: Run, start: int = 0, end: int | None = None) -> Iterator[Batch]:
    end = size(run) if end is None else end
    with _open(run) as file:
        file.seek(start)
        while (left := end - file.tell()) > 0 and (block := file.read(min(left, _BLOCK))):
            yield split_lines(block if block.endswith(b"\n") else block + file.readline())


def fan_in(memory: int) -> int:
    """How many runs a process with this much memory may merge at once."""
    return min(sorting.fan_in(), max(8, memory // _OPEN_RUN_COST))


def key_ranges(runs: Sequence[Run], count: int) -> Iterator[list[Span]]:
    """Up to `count` ranges of about equal size. Lines with the same first field stay together."""
    starts = [0] * len(runs)
    for key in _dividing_keys(runs, count):
        ends = [_offset_of(run, key) for run in runs]
        yield list(map(_span, runs, starts, ends))
        starts = ends
    yield list(map(_span, runs, starts, map(size, runs)))


def _span(run: Run, start: int, end: int) -> Span:
    if isinstance(run, bytes):  # send a worker only what it reads
        return Span(run[start:end], 0, end - start)
    return Span(run, start, end)


def _dividing_keys(runs: Sequence[Run], count: int) -> list[bytes]:
    step = sum(map(size, runs)) // (count * _SAMPLES) + 1
    keys = []
    for run in runs:
        with _open(run) as file:
            keys += [_line_after(file, at).partition(b"\t")[0] for at in range(0, size(run), step)]
    keys = sorted(filter(None, keys))
    return sorted({keys[len(keys) * part // count] for part in range(1, count)}) if keys else []


def _offset_of(run: Run, key: bytes) -> int:
    """Where the first line starts that does not sort before `key`."""
    with _open(run) as file:

        def reaches_key(offset: int) -> bool:
            line = _line_after(file, offset)
            return not line or line >= key

        line = _line_after(file, bisect_left(range(size(run)), True, key=reaches_key))
        return file.tell() - len(line)


def _line_after(file: BinaryIO, offset: int) -> bytes:
    """The first line that starts at or after an offset."""
    file.seek(max(0, offset - 1))
    if offset:
        file.readline()
    return file.readline()


def _open(run: Run) -> BinaryIO:
    return io.BytesIO(run) if isinstance(run, bytes) else open(run, "rb")
