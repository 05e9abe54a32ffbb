"""The JSON of CDXJ lines and of server replies, as captures."""

import re
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from cdxtally.captures.capture import Record
from cdxtally.captures.dates import from_iso

if TYPE_CHECKING:
    from json import JSONDecoder

NESTING_LIMIT = 500

# The names that each field goes by, best first: pywb, Wayback, ipwb, then OpenWayback 1.0.
MEMBERS = {
    "key": ("urlkey", "key"),
    "timestamp": ("timestamp",),
    "url": ("url", "original", "original_uri", "uri"),
    "mime": ("mime", "mimetype", "mime_type", "mct"),
    "status": ("status", "statuscode", "status_code", "hsc"),
    "digest": ("digest", "sha"),
    "length": ("length", "rle"),
    "offset": ("offset",),
    "filename": ("filename",),
    "redirect": ("redirect", "redirecturl"),
    "flags": ("robotflags",),
    "method": ("method",),
}
REFERENCE = "ref"  # OpenWayback's file and offset in one

_BODY = tuple(MEMBERS.values())[2:]
_usual_members = itemgetter(*(names[0] for names in _BODY[:7]))
_KNOWN = frozenset(name for names in MEMBERS.values() for name in names) | {REFERENCE}
_SPACE = re.compile(r"\s*")
_WARC_FILE = re.compile(r"warcfile:(.*)#([0-9]+)")


@cache
def decoder() -> "JSONDecoder":
    """Numbers stay text, as in a column. Made late, since C takes most JSON."""
    from json import JSONDecoder

    return JSONDecoder(parse_int=str, parse_float=str)


def too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= NESTING_LIMIT:
        return False
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.?)*+"?|[\[\]{}]', text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > NESTING_LIMIT:
            return True
    return False


def parse_object(line: str, start: int) -> dict[str, Any] | None:
    """The JSON object that runs from `start` to the end of the line."""
    if len(line) > 2 * NESTING_LIMIT and too_deep(line[start:]):
        return None
    members: dict[str, Any]
    try:
        members, end = decoder().raw_decode(line, start)
    except (ValueError, RecursionError):
        return None
    return members if end == len(line) or line[end:].isspace() else None


def from_members(key: str, timestamp: str, members: dict[str, Any]) -> Record:
    timestamp = from_iso(timestamp)
    try:  # most lines have every field, as text, under its usual name
        "".join(usual := _usual_members(members))
        if len(members) == len(usual):
            return Record(key, timestamp, *usual)
    except (KeyError, TypeError):
        pass
    texts = [_text(members, names) for names in _BODY]
    record = Record(key, timestamp, *texts)
    if record.filename == "-" and (ref := _WARC_FILE.fullmatch(_text(members, (REFERENCE,)))):
        return record._replace(filename=ref[1], offset=ref[2])
    return record


def from_reply(members: dict[str, Any]) -> Record | None:
    """An object that holds its own key and time, as CDX servers send it."""
    if members.get("timestamp") is None:
        return None
    key, timestamp = (_text(members, MEMBERS[field]) for field in ("key", "timestamp"))
    record = from_members(key, timestamp, members)
    return None if record.key == record.url == "-" else record


def other_members(line: str, start: int) -> str:
    """`Record.others`, from an object that `parse_object` has taken."""
    others, at = [], start
    while line[at] != "}" and line[first := _past_space(line, at + 1)] != "}":
        name, at = decoder().raw_decode(line, first)
        _, at = decoder().raw_decode(line, _past_space(line, _past_space(line, at) + 1))
        if name not in _KNOWN:
            others.append(f", {line[first:at]}")
        at = _past_space(line, at)
    return "".join(others)


def _past_space(line: str, at: int) -> int:
    space = _SPACE.match(line, at)
    return space.end() if space else at


def _text(members: dict[str, Any], names: tuple[str, ...]) -> str:
    for name in names:
        if (value := members.get(name)) is not None:
            return str(value)
    return "-"
