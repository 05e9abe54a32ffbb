"""Cuts sorted runs into ranges of keys, so that workers can share a merge."""

import os
import pickle
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeVar

from cdxtally.execution import sorting
from cdxtally.execution.sorting import Columns, Run, Sorter, open_run, run_size
from cdxtally.execution.workers import open_pool
from cdxtally.execution.workspace import Workspace
from cdxtally.io.scratch import set_aside
from cdxtally.native.columns import Column

Item = TypeVar("Item")

SMALLEST_RANGE = 8 << 20
_RANGES_A_WORKER = 8
_BLOCK, _LARGEST_BLOCK = 32 << 10, 256 << 10
_OPEN_RUN_COST = 16  # in blocks: one, its lines, and their share of a merged batch
_SAMPLES = 64  # for each range


class RunSpan(NamedTuple):
    """Whole lines of a run."""

    run: Run
    start: int = 0
    end: int | None = None

    @property
    def size(self) -> int:
        return (run_size(self.run) if self.end is None else self.end) - self.start


def in_ranges(
    sorter: Sorter, work: Callable[[Columns], Iterable[Item]], jobs: int, separator: bytes
) -> AbstractContextManager[Iterator[Item]]:
    """`runs_in_ranges` for all the lines of a sorter."""
    if (jobs := useful_jobs(sorter.runs, jobs)) < 2:
        return nullcontext(iter(work(sorter.columns())))
    space = Workspace(sorter.folder, 2 * sorter.memory // jobs)
    sorter.spill()
    sorter.shrink(most_spans(space.memory), jobs)
    return runs_in_ranges(sorter.runs, work, jobs, separator, space)


@contextmanager
def runs_in_ranges(
    runs: Sequence[Run],
    work: Callable[[Columns], Iterable[Item]],
    jobs: int,
    separator: bytes,
    space: Workspace,
) -> Iterator[Iterator[Item]]:
    """What `work` gives for one range of the merged lines after another, on up to `jobs` cores.

    `space` is each worker's, and the runs are no more than `most_spans` allows it. They stay.
    Lines with the same first field stay in one range. `work` and its items must pickle.
    The workers end with the block, and so before their folder is removed.
    """
    if (jobs := useful_jobs(runs, jobs)) < 2:
        yield iter(work(merge_spans(map(RunSpan, runs))))
        return
    count = min(sum(map(run_size, runs)) // SMALLEST_RANGE, jobs * _RANGES_A_WORKER)
    block = min(max(space.memory // (_OPEN_RUN_COST * len(runs)), _BLOCK), _LARGEST_BLOCK)
    ranges = key_ranges(runs, count, separator)
    with open_pool(jobs) as pool:
        yield _items_in(pool.map(partial(_work_on_range, work, space.folder, block), ranges))


def useful_jobs(runs: Sequence[Run], jobs: int) -> int:
    """How many workers it pays to start for merging these runs."""
    return min(jobs, sum(map(run_size, runs)) // (2 * SMALLEST_RANGE))


def _items_in(paths: Iterable[str]) -> Iterator[Any]:
    for path in paths:
        with open(path, "rb") as file:
            os.unlink(path)
            while file.peek(1):
                yield pickle.load(file)


def _work_on_range(
    work: Callable[[Columns], Iterable[object]], folder: str, block: int, spans: list[RunSpan]
) -> str:
    return set_aside(map(pickle.dumps, work(merge_spans(spans, block))), folder)


def merge_spans(spans: Iterable[RunSpan], block: int = _BLOCK) -> Iterator[Column]:
    return sorting.merge([sorting.read_run(*span, block) for span in spans])


def most_spans(memory: int) -> int:
    """How many a process with this much memory may merge at once."""
    return min(sorting.fan_in(), max(8, memory // (_OPEN_RUN_COST * _BLOCK)))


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
