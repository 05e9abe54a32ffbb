"""Kernels that make columns, and choose and order their texts.

A *column* has a text for each row. C gives one that holds no Python object for a row, and keeps
alive what it was made from: to keep a few rows beyond their batch, copy them with `to_list`.
A *mask* has a byte for each row, 1 or 0. *Ids* have four, a number in this machine's byte order.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from operator import and_, or_

from cdxtally.native import kernel

Column = Sequence[bytes]
Mask = bytes
Ids = bytes

_NOT = bytes([1] + [0] * 255)


def as_ids(numbers: Iterable[int]) -> Ids:
    return array("I", numbers).tobytes()


def numbers_of(ids: Ids) -> Sequence[int]:
    return memoryview(ids).cast("I")


def negated(mask: Mask) -> Mask:
    return mask.translate(_NOT)


@kernel
def both(a: bytes, b: bytes, /) -> bytes:
    """Bit by bit."""
    return bytes(map(and_, a, b))


@kernel
def either(a: bytes, b: bytes, /) -> bytes:
    return bytes(map(or_, a, b))


@kernel
def to_list(column: Column, /) -> list[bytes]:
    return list(column)


@kernel
def decoded(column: Column, /) -> list[str]:
    """Bytes that are not UTF-8 become surrogate escapes."""
    return [text.decode(errors="surrogateescape") for text in column]


@kernel
def lines_of(blocks: Iterable[bytes], /) -> Column:
    """The lines of some blocks, without their LF. A block's end also ends a line."""
    lines: list[bytes] = []
    for block in filter(None, blocks):
        lines += block.removesuffix(b"\n").split(b"\n")
    return lines


@kernel
def chained(columns: Iterable[Column], /) -> Column:
    return list(chain.from_iterable(columns))


@kernel
def take(column: Column, mask: Mask, /) -> Column:
    return list(compress(column, mask))


@kernel
def take_items(items: bytes, mask: Mask, /) -> bytes:
    """`take` for masks, ids and other items of one size."""
    if len(items) == len(mask):
        return bytes(compress(items, mask))
    size = len(items) // len(mask)
    return b"".join([items[at : at + size] for at in compress(range(0, len(items), size), mask)])


@kernel
def replace(column: Column, mask: Mask, values: Column, /) -> Column:
    """The rows of the mask get the values, in turn."""
    result = list(column)
    for row, value in zip(compress(range(len(mask)), mask), values, strict=True):
        result[row] = value
    return result


@kernel
def pick(ids: Ids, values: Column, /) -> Column:
    return [values[number] for number in numbers_of(ids)]


@kernel
def look_up(ids: Ids, table: bytes | bytearray, /) -> bytes:
    return bytes(map(table.__getitem__, numbers_of(ids)))


@kernel
def sort(column: Column, /) -> Column:
    return sorted(column)


@kernel
def merge_sorted(a: Column, b: Column, /) -> Column:
    return sorted([*a, *b])
