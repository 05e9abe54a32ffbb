"""The JSON of CDXJ lines and of server replies, as captures."""

import json
import re
from typing import Any

from cdxtally.index.capture import Capture

NESTING_LIMIT = 500

# The names that each field goes by, best first: pywb, Wayback, ipwb, then OpenWayback 1.0.
MEMBERS = {
    "key": ("urlkey",),
    "timestamp": ("timestamp",),
    "url": ("url", "original", "original_uri", "uri"),
    "mime": ("mime", "mimetype", "mime_type", "mct"),
    "status": ("status", "statuscode", "status_code", "hsc"),
    "digest": ("digest", "sha"),
    "length": ("length", "rle"),
    "offset": ("offset",),
    "filename": ("filename",),
}

# Numbers stay text, as in a column.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_BODY = tuple(MEMBERS.values())[2:]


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
    if len(line) > NESTING_LIMIT and too_deep(line[start:]):
        return None
    try:
        members: dict[str, Any]
        members, end = DECODER.raw_decode(line, start)
    except ValueError:
        return None
    return members if end == len(line) or line[end:].isspace() else None


def from_members(key: str, timestamp: str, members: dict[str, Any]) -> Capture:
    if timestamp[4:5] == "-":  # ISO 8601
        timestamp = re.sub(r"[-T: ]", "", timestamp)[:14].rstrip("Z")
    fields = [key, timestamp]
    for names in _BODY:
        value = members.get(names[0])
        fields.append(value if value.__class__ is str else _text(members, names))
    if fields[8] == "-" and (
        place := re.fullmatch(r"warcfile:(.*)#(\d+)", _text(members, ["ref"]))
    ):
        fields[8], fields[7] = place.groups()
    return tuple.__new__(Capture, fields)


def from_reply(members: dict[str, Any]) -> Capture | None:
    """An object that holds its own key and time, as CDX servers send it."""
    if members.get("timestamp") is None:
        return None
    key, timestamp = (_text(members, MEMBERS[field]) for field in ("key", "timestamp"))
    capture = from_members(key, timestamp, members)
    return None if capture.key == capture.url == "-" else capture


def _text(members: dict[str, Any], names: tuple[str, ...] | list[str]) -> str:
    for name in names:
        if (value := members.get(name)) is not None:
            return str(value)
    return "-"
