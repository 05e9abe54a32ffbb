"""Reads the sink's sorted lines host by host, in flat memory."""

import os
import struct
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from cdxtally.execution.sorting import Columns, read_run, write_run
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import (
    Column,
    Mask,
    both,
    chained,
    either,
    look_up,
    negated,
    take,
    take_items,
)
from cdxtally.native.stretches import count_codes, frequent, stretch_ids
from cdxtally.native.texts import changes, choose, equals, fields, join, render, starts_with
from cdxtally.stats.lines import as_field
from cdxtally.stats.qa.fates import ANSWERED, HELD, LOST, OLD, Fate, having
from cdxtally.stats.qa.sink import FIRST_CODE, paths_of, with_sessions

_CHUNK_LINES = 4096
_LINE_COST = 1000  # bytes of the budget for each line of a large host that stays in memory
_CANDIDATES = 64

_NUMBERS = struct.Struct(f"{len(Fate)}I")
_HELD, _ANSWERED, _OLD, _LOST = (
    slice(each[0], each[-1] + 1) for each in (HELD, ANSWERED, OLD, LOST)
)

# Flags on a line's fate, which decide what it counts as.
_FLAGS = _SESSION, _FIRST, _HELD_NOW = 0x20, 0x40, 0x80
_AS_SESSION, _AS_FIRST, _AS_HELD_NOW = (bytes([0] + [flag] * 255) for flag in _FLAGS)
_AS_FATE = bytes((byte - FIRST_CODE) % 256 for byte in range(256))


class Marked(NamedTuple):
    """Lines with their fates. In each crawl only one line of a URL has the URL's fate."""

    lines: Column
    fates: bytes

    def of(self, *fates: Fate) -> Column:
        return take(self.lines, having(self.fates, *fates))

    def counts(self, starts: Mask, chosen: Mask) -> Column:
        """For each chosen host, what `Counts.unpack` takes."""
        # A front page sorts first, since nothing stands between its slash and the space.
        firsts = take(take(self.lines, starts), chosen)
        homes, fates = starts_with(paths_of(firsts), [b" "]), fields(firsts, b" ", 1, 1)
        numbers = take(count_codes(starts, self.fates, len(Fate)), chosen)
        return join([numbers, choose(homes, fates, b"-")])


class UrlCounts(NamedTuple):
    """A host's URLs."""

    by_fate: tuple[int, ...]
    home: int  # the fate of its front page, or a negative number
    held: int
    answered: int
    old: int
    lost: int

    @staticmethod
    def of(by_fate: tuple[int, ...], home: int) -> "UrlCounts":
        sums = sum(by_fate[_HELD]), sum(by_fate[_ANSWERED]), sum(by_fate[_OLD]), sum(by_fate[_LOST])
        return UrlCounts(by_fate, home, *sums)

    @staticmethod
    @lru_cache(1024)  # small hosts are much alike
    def unpack(packed: bytes) -> "UrlCounts":
        return UrlCounts.of(_NUMBERS.unpack_from(packed), packed[-1] - FIRST_CODE)


class Host(NamedTuple):
    name: str
    counts: UrlCounts
    chunks: Callable[[], Iterable[Marked]]  # may be called again

    def lines(self, *fates: Fate) -> Iterator[Column]:
        return filter(None, (chunk.of(*fates) for chunk in self.chunks()))

    def example(self, *fates: Fate, detail: bytes | None = None) -> str:
        """The first URL, which is the front page if that fits."""
        for lines in self.lines(*fates):
            found = lines if detail is None else take(lines, equals(details_of(lines), [detail]))
            if found:
                return urls_of(found[:1])[0].decode()
        return ""

    def commonest(self, values: Callable[[Column], Column], *fates: Fate) -> tuple[bytes, int]:
        """A value that stands out among these lines, and its exact count, or else 0."""
        seen: Counter[bytes] = Counter()
        chunks = 0
        for lines in self.lines(*fates):
            seen.update(frequent(values(lines), len(lines) // 8))
            if (chunks := chunks + 1) > 1:
                seen = Counter(dict(seen.most_common(_CANDIDATES)))
        value, count = min(seen.items(), key=lambda item: (-item[1], item[0]), default=(b"", 0))
        if count and chunks > 1:
            count = sum(equals(values(lines), [value]).count(1) for lines in self.lines(*fates))
        return value, count


def hosts_of(lines: Column) -> Column:
    return fields(lines, b"/", 0, 1)


def details_of(lines: Column) -> Column:
    return fields(lines, b" ", 2, 1)


def urls_of(lines: Column) -> Column:
    return as_field(fields(lines, b" ", 3, sys.maxsize))


def by_host(stream: Columns, space: Workspace) -> Iterator[Marked | Host]:
    """Many small hosts at once, each of them whole, or one large host.

    A large host can be read only until the next is asked for.
    """
    source = _in_chunks(stream)
    rest: Column = []

    def rest_of_host(first: Column) -> Iterator[Column]:
        nonlocal rest
        beyond, rest = _name(first[0]) + b"0", []  # the byte after a slash
        yield first
        for lines in source:
            cut = bisect_left(lines, beyond)
            yield lines[:cut]
            if rest := lines[cut:]:
                return

    for more in source:
        lines = chained([rest, more])
        cut = bisect_left(lines, _name(lines[-1]) + b"/")
        yield from marked([lines[:cut]])
        rest = join([lines[cut:]])
        if len(rest) >= _CHUNK_LINES:
            yield from _large_host(_name(rest[0]), rest_of_host(rest), space)
    yield from marked([rest])


def small_host(chunk: Marked, name: bytes, counts: UrlCounts) -> Host:
    start = bisect_left(chunk.lines, name + b"/")
    stop = bisect_left(chunk.lines, name + b"0", start)
    own = [Marked(chunk.lines[start:stop], chunk.fates[start:stop])]
    return Host(name.decode(), counts, lambda: own)


def marked(stream: Columns) -> Iterator[Marked]:
    before: Column = []  # the last URL's first line and its last, since it may go on
    for some in filter(None, stream):
        lines = chained([before, some])
        starts = changes(fields(lines, b" ", 0, 1))
        fates = render([fields(lines, b" ", 1, 1)]).translate(_AS_FATE)
        held_now = look_up(stretch_ids(starts), having(take_items(fates, starts), *HELD))
        old = having(fates, Fate.OLD_PAGE, Fate.OLD_FILE)
        firsts = either(starts, both(old, negated(b"\0" + old[:-1])))
        flags = either(firsts.translate(_AS_FIRST), held_now.translate(_AS_HELD_NOW))
        if 1 in (again := both(having(fates, *HELD), negated(starts))):
            sessions = with_sessions(urls_of(choose(again, lines, b"")), again)
            flags = either(flags, sessions.translate(_AS_SESSION))
        yield Marked(some, either(fates, flags).translate(_SETTLED)[len(before) :])
        before = [lines[starts.rindex(1)], lines[-1]]


def _settled(flagged: int) -> int:
    fate = flagged & ~sum(_FLAGS)
    if fate in (Fate.ROBOTS, Fate.OLD_ROBOTS):
        return fate
    if not flagged & _FIRST:
        return Fate.HELD_AGAIN if flagged & _SESSION else Fate.IGNORED
    if fate in (Fate.OLD_PAGE, Fate.OLD_FILE) and not flagged & _HELD_NOW:
        return Fate.LOST_PAGE if fate == Fate.OLD_PAGE else Fate.LOST_FILE
    return fate


_SETTLED = bytes(map(_settled, range(256)))


def _name(line: bytes) -> bytes:
    return line.partition(b"/")[0]


def _in_chunks(stream: Columns) -> Iterator[Column]:
    """Large enough for the kernels to pay, and small enough for the cache."""
    waiting: list[Column] = []
    count = 0
    for lines in stream:
        while len(lines) >= (room := _CHUNK_LINES - count):
            yield chained([*waiting, lines[:room]])
            waiting, count, lines = [], 0, lines[room:]
        waiting.append(lines)
        count += len(lines)
    if count:
        yield chained(waiting)


def _large_host(name: bytes, stream: Iterator[Column], space: Workspace) -> Iterator[Host]:
    """One that does not fit the memory waits in a file."""
    kept: list[Column] = []
    for lines in stream:
        kept.append(lines)
        if len(kept) * _CHUNK_LINES * _LINE_COST > space.memory:
            path = write_run(space.folder, chain(kept, stream))
            kept.clear()
            yield _counted(name, lambda: marked(_in_chunks(read_run(path))))  # noqa: B023
            os.unlink(path)
            return
    chunks = list(marked(kept))
    yield _counted(name, lambda: chunks)


def _counted(name: bytes, chunks: Callable[[], Iterable[Marked]]) -> Host:
    packed = (some.counts(b"\1".ljust(len(some.lines), b"\0"), b"\1")[0] for some in chunks())
    each = list(map(UrlCounts.unpack, packed))
    by_fate = tuple(map(sum, zip(*(counts.by_fate for counts in each), strict=True)))
    return Host(name.decode(), UrlCounts.of(by_fate, each[0].home), chunks)
