"""The heads of records and of HTTP messages, with the liberties that old archives took."""

import re
from functools import cache
from typing import NamedTuple

BLANK_LINE = re.compile(rb"\n\r?\n")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_STATUS_LINE = re.compile(
    rb"(?i)[\r\n]{0,4}(?:HTTP\S{0,9}|ICY|[A-Z]{3,9}/[0-9]\.[0-9])[ \t]+([0-9]\S*)"
)
_REQUEST_LINE = re.compile(rb"[\r\n]{0,4}([A-Za-z-]{3,20}) ")
_FULL_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.\d*)?Z", re.ASCII)
_ANY_DATE = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[Tt ]?(\d\d)(?::?(\d\d)(?::?(\d\d)[.,]?\d*)?)?"
    r" ?([+-]\d\d(?::?\d\d)?)?)?)?)?[Zz]?",
    re.ASCII,
)
_EARLIEST = ("", "01", "01", "00", "00", "00")


@cache
def field_pattern(name: str) -> re.Pattern[bytes]:
    """Finds a header in any case. Its group is the value, with the lines that continue it."""
    return re.compile(rb"(?i)\n%s[ \t]*:(.*(?:\n[ \t].*)*)" % re.escape(name.encode()))


@cache
def _tidy_field_pattern(name: str) -> re.Pattern[bytes]:
    """Finds it as most writers spell it, which is quicker."""
    return re.compile(rb"\n%s: ([!-~][ -~]*+)(?<! )\r\n(?![ \t])" % re.escape(name.encode()))


def field(head: bytes, name: str) -> str:
    """A header that occurs at most once, by its name in any case, or the empty string."""
    tidy = _tidy_field_pattern(name).search(head)
    return tidy[1].decode() if tidy else _first_field(head, name)


def _first_field(head: bytes, name: str) -> str:
    found = field_pattern(name).search(head)
    return _text(found[1]) if found else ""


def _text(value: bytes) -> str:
    value = (_FOLD.sub(b" ", value) if 10 in value else value).strip()
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


class HttpHead(NamedTuple):
    """Of a block that has none, every part is empty."""

    status: str = ""  # of a response
    method: str = ""  # of a request
    raw: bytes = b""
    end: int = 0  # where the body starts in the block

    def header(self, name: str) -> str:
        """The first header of that name, in any case, or the empty string."""
        return _first_field(self.raw, name)

    def tokens(self, name: str) -> list[str]:
        """The items of a header that is a list, and may be given several times. In lower case."""
        values = ",".join(map(_text, field_pattern(name).findall(self.raw)))
        return values.lower().replace(",", " ").split()

    def headers(self) -> list[tuple[str, str]]:
        lines = (line.partition(b":") for line in _FOLD.sub(b" ", self.raw).split(b"\n")[1:])
        return [(_text(name), _text(value)) for name, colon, value in lines if colon]


NO_HEAD = HttpHead()


def response_head(block: bytes) -> HttpHead:
    """The final head, after any that say 100 Continue or 103 Early Hints."""
    head, start = NO_HEAD, 0
    while line := _STATUS_LINE.match(block, start):
        status, end = line[1].decode("latin-1"), _head_end(block, line.end())
        head, start = HttpHead(status, "", block[start:end].lstrip(), end), end
        if status[0] != "1" or status == "101":  # after 101, another protocol is spoken
            break
    return head


def request_head(block: bytes) -> HttpHead:
    if not (line := _REQUEST_LINE.match(block)):
        return NO_HEAD
    end = _head_end(block, line.end())
    return HttpHead("", line[1].decode().upper(), block[line.start(1) : end], end)


def _head_end(block: bytes, start: int) -> int:
    blank = BLANK_LINE.search(block, start)
    return blank.end() if blank else len(block)


def timestamp(date: str) -> str:
    """A date of any precision as the 14 digits of its first second in UTC. Empty if it is none."""
    if full := _FULL_DATE.fullmatch(date):
        return "".join(full.groups())
    if not (found := _ANY_DATE.fullmatch(date)):
        return ""
    *parts, zone = found.groups()
    digits = "".join(part or least for part, least in zip(parts, _EARLIEST, strict=True))
    if not zone:
        return digits
    from datetime import UTC, datetime

    try:
        moment = datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}{zone}").astimezone(UTC)
    except (ValueError, OverflowError):
        return ""
    return f"{moment.year:04}{moment:%m%d%H%M%S}"
