"""The one external sort: lines of bytes, in byte order, in bounded memory.

Lines carry no newline, and travel in batches, so that the work per line stays inside
`list.sort`, `bytes.split` and `bytes.join`. A *stream* is an iterable of batches whose lines
are in order throughout. A *run* is a stream in a file.
"""

import os
import resource
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from cdxtally.io.lines import split_lines
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import new_path

Batch = list[bytes]
Stream = Iterable[Batch]

LINE_OVERHEAD = 56  # a bytes object's header and padding, and its slot in a list
_BATCH_LINES = 2048
_RUN_CHUNK = 128 << 10


def fan_in() -> int:
    """How many files a merge may hold open."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 64 if limit == resource.RLIM_INFINITY else max(2, min(64, (limit - 16) // 2))


def batches(lines: Batch) -> Iterator[Batch]:
    return (lines[at : at + _BATCH_LINES] for at in range(0, len(lines), _BATCH_LINES))


def merge(streams: Sequence[Stream]) -> Iterator[Batch]:
    """Several streams as one. Repeated lines are all kept."""
    sources: list[Iterator[Batch]] = [filter(None, stream) for stream in streams]
    heads = [(batch, source) for source in sources if (batch := next(source, None))]
    while len(heads) > 1:
        # No line that is still unread can sort before this one.
        safe = min(batch[-1] for batch, _ in heads)
        merged: Batch = []
        waiting = []
        for batch, source in heads:
            cut = bisect_right(batch, safe)
            merged += batch[:cut]
            if rest := (batch[cut:] if cut else batch) or next(source, []):
                waiting.append((rest, source))
        heads = waiting
        merged.sort()
        yield merged
    for batch, source in heads:
        yield batch
        yield from source


def write_run(folder: str, stream: Stream) -> str:
    path = new_path(folder, ".run")
    with writing(path, f"{path} (see --tmp-dir)", "x") as file:
        for batch in filter(None, stream):
            file.write(b"\n".join(batch))
            file.write(b"\n")
    return path


def read_run(path: str) -> Iterator[Batch]:
    with open(path, "rb") as file:
        while block := file.read(_RUN_CHUNK):
            yield split_lines(block + file.readline())


class Sorter:
    """Takes lines in any order, and spills sorted runs to `folder` past `memory` bytes."""

    def __init__(self, folder: str, memory: int) -> None:
        self.folder, self.memory = folder, memory
        self.runs: list[str] = []
        self._lines: Batch = []
        self._size = 0

    def add(self, lines: Batch) -> None:
        self._lines += lines
        self._size += sum(map(len, lines)) + LINE_OVERHEAD * len(lines)
        if self._size > self.memory:
            self.spill()

    def add_run(self, path: str) -> None:
        """Take over a run that a worker wrote. The sorter may delete it."""
        self.runs.append(path)

    def absorb(self, other: "Sorter") -> None:
        """Take over the lines and runs of another sorter."""
        self.runs += other.runs
        self._lines += other._lines
        self._size += other._size
        other.runs, other._lines, other._size = [], [], 0
        if self._size > self.memory:
            self.spill()

    def spill(self) -> list[str]:
        """Move what is in memory to disk, and return all the runs."""
        if self._lines:
            self._lines.sort()
            self.runs.append(write_run(self.folder, batches(self._lines)))
            self._lines, self._size = [], 0
        return self.runs

    def sorted(self, *others: Stream) -> Iterator[Batch]:
        """All the lines so far, merged with any other streams. May be called again."""
        most = fan_in()
        while len(self.runs) > most:
            count = min(most, len(self.runs) - most + 1)
            oldest, self.runs = self.runs[:count], self.runs[count:]
            self.runs.append(write_run(self.folder, merge([read_run(run) for run in oldest])))
            for run in oldest:
                os.unlink(run)
        self._lines.sort()
        return merge([batches(self._lines), *map(read_run, self.runs), *others])


def unique(stream: Stream) -> Iterator[Batch]:
    """A stream without its repeated lines."""
    previous = None
    for batch in filter(None, stream):
        lines = list(dict.fromkeys(batch))
        yield lines[1:] if lines[0] == previous else lines
        previous = lines[-1]
