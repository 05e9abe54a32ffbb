"""Fields and lines, as both commands read, sort and show them."""

from cdxtally.native.columns import Column, Mask, either, negated
from cdxtally.native.spelling import as_utf8, plain_numbers
from cdxtally.native.texts import cut, equals, escape, has_any

# A longer table is lined up one page at a time, so that memory stays flat.
PAGE_ROWS = 5000
NO_DIGEST = b"none:-"  # in `Batch.digest_key`

NOT_DIGITS = bytes(range(256)).translate(None, b"0123456789")
_MOST_DIGITS = 999  # as in capture.whole_number
_ESCAPES = {byte: b"%%%02X" % byte for byte in range(ord(" ") + 1)}


def as_field(column: Column) -> Column:
    """Outside text in UTF-8, with spaces, control codes and stray bytes escaped as in a URL."""
    return as_utf8(escape(column, _ESCAPES))


def text_as_field(text: str) -> bytes:
    return as_field([text.encode(errors="surrogateescape")])[0]


def no_number(texts: Column) -> Mask:
    """Where a size is unknown."""
    odd = negated(plain_numbers(texts))
    if 1 not in odd:
        return odd
    too_long = negated(equals(cut(texts, _MOST_DIGITS), [b""]))
    return either(either(has_any(texts, NOT_DIGITS), equals(texts, [b""])), too_long)
