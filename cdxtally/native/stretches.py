"""Kernels that reduce columns.

A *stretch* is some rows that follow one another, such as the sorted lines of one URL. A mask of
*starts*, as `changes` gives it, marks the first row of each. The first row always starts one.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, pairwise

from cdxtally.native import kernel
from cdxtally.native.columns import Column, Ids, Mask, as_ids


@kernel
def stretch_ids(starts: Mask, /) -> Ids:
    """The number of each row's stretch, from 0."""
    return as_ids(number for number, rows in enumerate(_stretches(starts)) for _ in rows)


@kernel
def least(starts: Mask, column: Column, /) -> Mask:
    """In each stretch, the first row with the lowest text."""
    mask = bytearray(len(starts))
    for rows in _stretches(starts):
        mask[min(rows, key=column.__getitem__)] = 1
    return bytes(mask)


@kernel
def count_codes(starts: Mask, codes: bytes, width: int, /) -> Column:
    """For each stretch, how often it has each code below `width`, packed as ids are."""
    return [
        as_ids(codes.count(code, rows.start, rows.stop) for code in range(width))
        for rows in _stretches(starts)
    ]


@kernel
def outweighs(starts: Mask, codes: bytes, pro: bytes, con: bytes, bar: int, /) -> Mask:
    """The stretches whose codes weigh over `bar` more by the table `pro` than by `con`."""
    parts = (codes[rows.start : rows.stop] for rows in _stretches(starts))
    return bytes(sum(part.translate(pro)) - sum(part.translate(con)) > bar for part in parts)


@kernel
def frequent(column: Column, fewest: int, /) -> dict[bytes, int]:
    """The texts that occur at least so often, with their counts."""
    return {text: count for text, count in Counter(column).items() if count >= fewest}


@kernel
def excess(a: Column, b: Column, /) -> Column:
    """By how much each whole number is above the other, or 0. All are written in digits."""
    return [b"%d" % max(0, int(one) - int(other)) for one, other in zip(a, b, strict=True)]


@kernel
def buckets(column: Column, count: int, /) -> bytes:
    """Deals short texts out evenly among up to 256 buckets, in the same way on every machine."""
    return bytes(sum(text) % count for text in column)


def _stretches(starts: Mask) -> Iterator[range]:
    later = compress(range(1, len(starts)), starts[1:])
    return filter(None, (range(*ends) for ends in pairwise([0, *later, len(starts)])))
