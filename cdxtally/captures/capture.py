"""One record of a capture index."""

from typing import NamedTuple

MISSING = ("-", "")
_DIGIT_LIMIT = 1000  # Python refuses to convert much longer numbers


class Capture(NamedTuple):
    """The fields as the index wrote them. One that it lacks is `-` or empty.

    Bytes that are not UTF-8 come as surrogate escapes.
    """

    key: str  # usually a SURT
    timestamp: str  # YYYYMMDDhhmmss
    url: str
    mime: str
    status: str | None  # None when the layout has no status column at all
    digest: str
    length: str
    offset: str
    filename: str

    @property
    def size(self) -> int | None:
        """The stored record's length in bytes, if it is known."""
        return whole_number(self.length)


def whole_number(text: str) -> int | None:
    return int(text) if text.isdigit() and text.isascii() and len(text) < _DIGIT_LIMIT else None
