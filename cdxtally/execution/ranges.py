"""Cuts sorted runs into ranges of keys, so that workers can share a merge."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from cdxtally.execution import sorting
from cdxtally.execution.sorting import Run, open_run, run_size
from cdxtally.native.columns import Column

_BLOCK = 32 << 10
_OPEN_RUN_COST = 16 * _BLOCK  # a block, its lines, and their share of a merged batch
_SAMPLES = 64  # for each range


class RunSpan(NamedTuple):
    """Whole lines of a run."""

    run: Run
    start: int = 0
    end: int | None = None

    @property
    def size(self) -> int:
        return (run_size(self.run) if self.end is None else self.end) - self.start


def merge_spans(spans: Iterable[RunSpan]) -> Iterator[Column]:
    return sorting.merge([sorting.read_run(*span, _BLOCK) for span in spans])


def most_spans(memory: int) -> int:
    """How many a process with this much memory may merge at once."""
    return min(sorting.fan_in(), max(8, memory // _OPEN_RUN_COST))


def key_ranges(
    runs: Sequence[Run], count: int, separator: bytes = b"\t"
) -> Iterator[list[RunSpan]]:
    """Up to `count` ranges of about equal size. Lines with the same first field stay together."""
    starts = [0] * len(runs)
    for key in _dividing_keys(runs, count, separator):
        ends = [_offset_of(run, key) for run in runs]
        yield list(map(_span, runs, starts, ends))
        starts = ends
    yield list(map(_span, runs, starts, map(run_size, runs)))


def _span(run: Run, start: int, end: int) -> RunSpan:
    if isinstance(run, bytes):  # send a worker only what it reads
        return RunSpan(run[start:end], 0, end - start)
    return RunSpan(run, start, end)


def _dividing_keys(runs: Sequence[Run], count: int, separator: bytes) -> list[bytes]:
    step = sum(map(run_size, runs)) // (count * _SAMPLES) + 1
    keys = []
    for run in runs:
        with open_run(run) as file:
            keys += [
                _line_after(file, at).partition(separator)[0]
                for at in range(0, run_size(run), step)
            ]
    keys = sorted(filter(None, keys))
    return sorted({keys[len(keys) * part // count] for part in range(1, count)}) if keys else []


def _offset_of(run: Run, key: bytes) -> int:
    """Where the first line starts that does not sort before `key`."""
    with open_run(run) as file:

        def reaches_key(offset: int) -> bool:
            line = _line_after(file, offset)
            return not line or line >= key

        line = _line_after(file, bisect_left(range(run_size(run)), True, key=reaches_key))
        return file.tell() - len(line)


def _line_after(file: BinaryIO, offset: int) -> bytes:
    """The first line that starts at or after an offset."""
    file.seek(max(0, offset - 1))
    if offset:
        file.readline()
    return file.readline()
