"""Lines, as both commands sort and show them."""

from cdxtally.native.columns import Column
from cdxtally.native.spelling import as_utf8
from cdxtally.native.texts import escape

# A longer table is lined up one page at a time, so that memory stays flat.
PAGE_ROWS = 5000
NO_DIGEST = b"none:-"  # in `Batch.digest_key`

_ESCAPES = {byte: b"%%%02X" % byte for byte in range(ord(" ") + 1)}


def as_field(column: Column) -> Column:
    """Outside text in UTF-8, with spaces, control codes and stray bytes escaped as in a URL."""
    return as_utf8(escape(column, _ESCAPES))


def text_as_field(text: str) -> bytes:
    return as_field([text.encode(errors="surrogateescape")])[0]
