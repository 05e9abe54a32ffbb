"""Kernels that spell the texts of columns for an output."""

import json
import re

from cdxtally.native import kernel
from cdxtally.native.columns import Column, Mask

NUMBER_WIDTH = 16

_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_PLAIN_NUMBER = re.compile(rb"0|[1-9][0-9]{0,17}")


@kernel
def as_utf8(column: Column, /) -> Column:
    """With `%E9` for each byte that is not UTF-8."""
    return [text if text.isascii() else _repaired(text).encode() for text in column]


@kernel
def as_json(column: Column, /) -> Column:
    """`as_utf8`, as the inside of JSON strings in ASCII."""
    return [json.dumps(_repaired(text))[1:-1].encode() for text in column]


@kernel
def plain_numbers(column: Column, /) -> Mask:
    """Where the text is a whole number of up to 18 digits, with no sign or leading zero."""
    return bytes(_PLAIN_NUMBER.fullmatch(text) is not None for text in column)


@kernel
def numbered(first: int, count: int, /) -> Column:
    """Rising numbers, as texts of one width that sort as the numbers do."""
    return [b"%0*x" % (NUMBER_WIDTH, number) for number in range(first, first + count)]


def _repaired(text: bytes) -> str:
    decoded = text.decode(errors="surrogateescape")
    return _STRAY_BYTE.sub(lambda found: f"%{ord(found[0]) & 255:02X}", decoded)
