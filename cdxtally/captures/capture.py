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


class Record(NamedTuple):
    """All that a line says: the fields of a Capture, and those that only a converter needs."""

    key: str
    timestamp: str
    url: str
    mime: str
    status: str | None
    digest: str
    length: str
    offset: str
    filename: str
    redirect: str = "-"
    flags: str = "-"  # for robots: the `M` column
    method: str = "-"
    others: str = ""  # JSON members that we do not know, as written, each after a comma and a space


def whole_number(text: str) -> int | None:
    return int(text) if text.isdigit() and text.isascii() and len(text) < _DIGIT_LIMIT else None
