"""Kernels that test, cut and join the texts of columns."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, compress, pairwise, repeat
from operator import ne

from cdxtally.native import kernel
from cdxtally.native.columns import Column, Mask

LinePart = Column | bytes  # one text stands in every row


@kernel
def equals(column: Column, others: Column, /) -> Mask:
    """Where the text is one of a few others. For many, use a Dictionary."""
    return bytes(map(set(others).__contains__, column))


@kernel
def starts_with(column: Column, starts: Column, /) -> Mask:
    return bytes(map(bytes.startswith, column, repeat(tuple(starts))))


@kernel
def ends_with(column: Column, ends: Column, /) -> Mask:
    return bytes(map(bytes.endswith, column, repeat(tuple(ends))))


@kernel
def contains(column: Column, pieces: Column, /) -> Mask:
    return bytes(any(piece in text for piece in pieces) for text in column)


@kernel
def has_any(column: Column, values: bytes, /) -> Mask:
    """Where the text has any one of these bytes."""
    return bytes(len(text.translate(None, values)) < len(text) for text in column)


@kernel
def ranks(column: Column, bounds: Column, /) -> bytes:
    """How many of a few bounds each text reaches. With two, that is 1 inside their range."""
    return bytes(sum(text >= bound for bound in bounds) for text in column)


@kernel
def changes(column: Column, /) -> Mask:
    """The first row, and those that differ from the one before."""
    return bytes(map(ne, column, chain([None], column)))


@kernel
def cut(column: Column, start: int, stop: int = sys.maxsize, /) -> Column:
    return [text[start:stop] for text in column]


@kernel
def fields(column: Column, separator: bytes, start: int, count: int, /) -> Column:
    """Up to `count` fields from `start` on, with the one-byte separators between them."""
    return [separator.join(text.split(separator)[start : start + count]) for text in column]


@kernel
def last_fields(column: Column, separator: bytes, count: int, /) -> Column:
    return [separator.join(text.rsplit(separator, count)[-count:]) for text in column]


@kernel
def choose(mask: Mask, yes: LinePart, no: LinePart, /) -> Column:
    return [a if chosen else b for chosen, a, b in zip(mask, _rows(yes), _rows(no), strict=False)]


@kernel
def escape(column: Column, spellings: dict[int, bytes], /) -> Column:
    """With each of these bytes spelt another way."""
    if not spellings:
        return column
    pattern = re.compile(b"[%b]" % b"".join(b"\\x%02x" % byte for byte in spellings))
    return [pattern.sub(lambda found: spellings[found[0][0]], text) for text in column]


@kernel
def join(parts: Sequence[LinePart], /) -> Column:
    """Each row's parts as one text. It is a copy, which keeps nothing else alive."""
    return list(map(b"".join, zip(*map(_rows, parts), strict=False)))


@kernel
def render(parts: Sequence[LinePart], /) -> bytes:
    """`join`, with all the rows end to end."""
    return b"".join(chain.from_iterable(zip(*map(_rows, parts), strict=False)))


@kernel
def gathered(starts: Mask, column: Column, /) -> Column:
    """The texts from each start up to the next, joined. The first row is always a start."""
    edges = [0, *compress(range(1, len(starts)), starts[1:]), len(starts)] if starts else []
    return [b"".join(column[start:stop]) for start, stop in pairwise(edges)]


def interleaved(separator: bytes, columns: Iterable[Column]) -> list[LinePart]:
    """For `join` and `render`: the columns, with a separator between them."""
    return [part for column in columns for part in (separator, column)][1:]


def _rows(part: LinePart) -> Iterable[bytes]:
    return repeat(part) if isinstance(part, bytes) else part
