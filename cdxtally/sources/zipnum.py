"""Finding the blocks of a ZipNum index that can hold some keys, without reading its summary."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cdxtally.errors import InputError
from cdxtally.messages import excerpt

_FIRST_READ = 512
_LONGEST_READ = 1 << 20


class Span(NamedTuple):
    """One or more whole gzip members of a shard."""

    shard: str
    offset: int
    length: int


class BlockList:
    """A `cluster.idx`: one line for each block, which starts with the block's first key."""

    def __init__(self, name: str, size: int, read: Callable[[int, int], bytes]) -> None:
        self.name, self.size = name, size
        self._read = lru_cache(64)(read)  # searches for like prefixes share most of their steps

    def spans(self, prefixes: Iterable[bytes], longest: int) -> list[Span]:
        """The blocks for sorted, disjoint prefixes. Neighbours are joined up to `longest` bytes."""
        if not self.size:
            raise self._damaged(b"")
        spans: list[Span] = []
        previous = None
        for prefix in prefixes:
            for block in self._blocks(prefix):
                if block == previous:
                    continue
                previous = block
                if spans and _adjoins(spans[-1], block, longest):
                    spans[-1] = spans[-1]._replace(length=spans[-1].length + block.length)
                else:
                    spans.append(block)
        return spans

    def _blocks(self, prefix: bytes) -> Iterator[Span]:
        """The first match may be anywhere in the last block that starts below the prefix."""
        before = None
        for line in self._lines(self._search(prefix)):
            block = self._parse(line)
            if line < prefix:
                before = block
                continue
            if before:
                yield before
                before = None
            if not line.startswith(prefix):
                return
            yield block
        if before:
            yield before

    def _search(self, prefix: bytes) -> int:
        """An offset a little before the last line that sorts below the prefix."""
        low, high = 0, self.size
        while high - low > _FIRST_READ:
            middle = (low + high) // 2
            line = next(self._lines(middle), None)
            if line is not None and line < prefix:
                low = middle
            else:
                high = middle
        return low

    def _lines(self, offset: int) -> Iterator[bytes]:
        """The lines that start after `offset`, or all if it is 0, in ever larger reads."""
        partial, rest, length = offset > 0, b"", _FIRST_READ
        while offset < self.size:
            data = self._read(offset, min(length, self.size - offset))
            offset, length = offset + len(data), min(length * 2, _LONGEST_READ)
            *lines, rest = (rest + data).split(b"\n")
            if partial and lines:
                partial, lines = False, lines[1:]
            yield from filter(bytes.strip, lines)
        if rest.strip() and not partial:
            if rest.count(b"\t") < 4:  # the length may have lost digits
                raise self._damaged(rest)
            yield rest

    def _parse(self, line: bytes) -> Span:
        try:
            _, shard, offset, length = line.split(b"\t")[:4]
            block = Span(shard.decode(), int(offset), int(length))
        except ValueError:
            raise self._damaged(line) from None
        if block.offset < 0 or block.length <= 0:
            raise self._damaged(line)
        return block

    def _damaged(self, line: bytes) -> InputError:
        return InputError(
            f"{self.name}: {excerpt(line)} is not a whole line of a block list; "
            "check --base-url, or copy the file again"
        )


def _adjoins(span: Span, block: Span, longest: int) -> bool:
    follows = (block.shard, block.offset) == (span.shard, span.offset + span.length)
    return follows and span.length + block.length <= longest
