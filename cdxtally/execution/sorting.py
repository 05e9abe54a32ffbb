"""The one external sort: lines of bytes, in byte order, in bounded memory.

Lines carry no newline, and travel in columns, so that the work per line stays inside kernels.
A *stream* is an iterable of columns whose lines are in order throughout. A *run* is a stream in
a file, or packed in memory.
"""

import io
import os
import resource
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import BinaryIO

from cdxtally.execution.workers import open_pool
from cdxtally.execution.workspace import ScratchFile
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import new_path
from cdxtally.native.columns import Column, chained, lines_of, merge_sorted, sort, take, to_list
from cdxtally.native.texts import changes, render

Columns = Iterable[Column]
Run = str | bytes  # a file's path, or the lines themselves

LINE_OVERHEAD = 56  # a line's place in its column, and the sort's notes on it
_BATCH_LINES = 2048
_FEW = 16
_RUN_CHUNK = 128 << 10
_CARRIED = 256 << 10  # so little goes to another process sooner as it is than in a file


def fan_in() -> int:
    """How many files a merge may hold open."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 64 if limit == resource.RLIM_INFINITY else max(2, min(64, (limit - 16) // 2))


def batches(lines: Column) -> Iterator[Column]:
    return (lines[at : at + _BATCH_LINES] for at in range(0, len(lines), _BATCH_LINES))


def merge(streams: Sequence[Columns]) -> Iterator[Column]:
    """Several streams as one. Repeated lines are all kept."""
    sources: list[Iterator[Column]] = [filter(None, stream) for stream in streams]
    heads = [(lines, source) for source in sources if (lines := next(source, None))]
    while len(heads) > 1:
        # No line that is still unread can sort before this one.
        safe = min(lines[-1] for lines, _ in heads)
        ready, waiting = [], []
        for lines, source in heads:
            if cut := 0 if lines[0] > safe else bisect_right(lines, safe):
                ready.append(lines[:cut])
            if rest := (lines[cut:] if cut else lines) or next(source, ()):
                waiting.append((rest, source))
        heads = waiting
        while len(ready) > 1:
            ready.append(merge_sorted(ready.pop(0), ready.pop(0)))
        yield ready[0]
    for lines, source in heads:
        yield lines
        yield from source


def write_run(folder: str, stream: Columns) -> str:
    path = ScratchFile(new_path(folder, ".run"))
    with writing(path, f"{path} (see --tmp-dir)", "x") as file:
        for lines in filter(None, stream):
            file.write(render([lines, b"\n"]))
    return path


def pack_run(stream: Columns) -> bytes:
    return b"".join([render([lines, b"\n"]) for lines in filter(None, stream)])


def run_size(run: Run) -> int:
    return len(run) if isinstance(run, bytes) else os.path.getsize(run)


def open_run(run: Run) -> BinaryIO:
    return io.BytesIO(run) if isinstance(run, bytes) else open(run, "rb")


def read_run(
    run: Run, start: int = 0, end: int | None = None, chunk: int = _RUN_CHUNK
) -> Iterator[Column]:
    """`start` and `end` are the offsets of lines."""
    end = run_size(run) if end is None else end
    with open_run(run) as file:
        file.seek(start)
        while (left := end - file.tell()) > 0 and (block := file.read(min(left, chunk))):
            yield lines_of([block if block.endswith(b"\n") else block + file.readline()])


def _merge_runs(folder: str, runs: list[str]) -> str:
    return write_run(folder, merge([read_run(run) for run in runs]))


def merge_surplus(
    runs: list[str],
    most: int,
    jobs: int,
    merge_group: Callable[[list[str]], str],
    take_up: Callable[[list[str]], None],
) -> None:
    """Merge the oldest of some files until at most `most` are left.

    After each merge `take_up` gets the runs as they are now. Only then are the merged ones deleted.
    """
    while (extra := len(runs) - most) > 0:
        count = min(len(runs), extra + -(-extra // (most - 1)))  # no more than it takes
        size = min(most, max(2, -(-count // jobs)))
        groups = [runs[at : min(at + size, count)] for at in range(0, count - 1, size)]
        with open_pool(min(jobs, len(groups))) as pool:
            for group, merged in zip(groups, pool.map(merge_group, groups), strict=True):
                take_up(runs := [*runs[len(group) :], merged])
                for path in group:
                    os.unlink(path)


class Sorter:
    """Takes lines in any order, and spills sorted runs to `folder` past `memory` bytes."""

    def __init__(self, folder: str, memory: int) -> None:
        self.folder, self.memory = folder, memory
        self.runs: list[str] = []
        self._blocks: list[bytes] = []
        self._size = 0

    def add(self, lines: Column) -> None:
        if lines:
            self.add_block(render([lines, b"\n"]), len(lines))

    def add_block(self, block: bytes, count: int) -> None:
        """Add `count` lines that are rendered already, each with its newline."""
        self._blocks.append(block)
        self._size += len(block) + LINE_OVERHEAD * count
        if self._size > self.memory:
            self.spill()

    def add_run(self, path: str) -> None:
        """Take over a run that a worker wrote. The sorter may delete it."""
        self.runs.append(path)

    def absorb(self, other: "Sorter") -> None:
        """Take over the lines and runs of another sorter."""
        self.runs += other.runs
        self._blocks += other._blocks
        self._size += other._size
        other.runs, other._blocks, other._size = [], [], 0
        if self._size > self.memory:
            self.spill()

    def spill(self) -> list[str]:
        """Move what is in memory to disk, and return all the runs."""
        if self._blocks:
            self.runs.append(write_run(self.folder, batches(sort(lines_of(self._blocks)))))
            self._blocks, self._size = [], 0
        return self.runs

    def for_transport(self) -> "Sorter":
        """This sorter, small enough to be a worker's result. The worker so does the sorting."""
        if self._size > _CARRIED:
            self.spill()
        return self

    def shrink(self, most: int, jobs: int = 1) -> None:
        """Merge the oldest runs until at most so many are left."""
        merge_surplus(self.runs, most, jobs, partial(_merge_runs, self.folder), self._take_up)

    def _take_up(self, runs: list[str]) -> None:
        self.runs = runs

    def streams(self) -> list[Columns]:
        """All the lines so far, as few enough streams to merge. May be called again."""
        self.shrink(fan_in())
        return [batches(sort(lines_of(self._blocks))), *map(read_run, self.runs)]

    def columns(self, *others: Columns) -> Iterator[Column]:
        """All the lines so far in order, merged with any other streams."""
        return merge([*self.streams(), *others])

    def sorted(self, *others: Columns) -> Iterator[list[bytes]]:
        """`columns`, for a caller that handles each line in Python."""
        return map(to_list, self.columns(*others))


def unique(stream: Columns) -> Iterator[Column]:
    """A stream without its repeated lines."""
    previous = None
    for lines in filter(None, stream):
        distinct = take(lines, changes(lines))
        yield distinct[1:] if distinct[0] == previous else distinct
        previous = distinct[-1]


def whole_groups(stream: Columns, key: Callable[[Column], Column]) -> Iterator[Column]:
    """The stream again, with no group of lines of one key in two columns. Groups must be small."""
    held: Column = []
    for column in filter(None, stream):
        lines = chained([held, column]) if held else column
        size = _FEW
        while not (last := changes(key(lines[-size:])).rfind(1)) and size < len(lines):
            size *= _FEW
        last += max(0, len(lines) - size)
        held = to_list(lines[last:])
        if last:
            yield lines[:last]
    if held:
        yield held


def last_of_groups(stream: Columns, key: Callable[[Column], Column]) -> Iterator[Column]:
    """The last line of each group of lines of one key. Groups may be of any size."""
    held: Column = []
    for column in filter(None, stream):
        lines = chained([held, column])
        held = [lines[-1]]
        if lasts := take(lines[:-1], changes(key(lines))[1:]):
            yield lasts
    if held:
        yield held
