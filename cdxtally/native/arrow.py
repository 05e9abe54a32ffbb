"""The kernel that turns lines into the buffers of Arrow's arrays."""

import re
from array import array
from datetime import date
from itertools import accumulate

from cdxtally.native import kernel

TEXT, INT32, INT64, TIME = b"t", b"i", b"l", b"d"

Buffers = tuple[bytes, ...]  # a bit for each row that is not null, any offsets, and the values

_EPOCH = date(1970, 1, 1).toordinal()
_MOST_DIGITS = {INT32: 9, INT64: 18}


@kernel
def arrow_buffers(block: bytes, types: bytes, /) -> tuple[int, list[Buffers]]:
    """The number of lines, and each column. A line has a field of each type, with tabs between.

    An empty field is null, and so is one that its type cannot hold. A time is the digits of a
    timestamp, and becomes milliseconds since 1970.
    """
    rows = [line.split(b"\t") for line in block.split(b"\n")]
    if rows.pop() != [b""] or any(len(row) != len(types) for row in rows):
        raise ValueError("a line lacks its end, or has the wrong number of fields")
    columns = [[row[at] for row in rows] for at in range(len(types))]
    return len(rows), [_buffers(texts, types[at : at + 1]) for at, texts in enumerate(columns)]


def _buffers(texts: list[bytes], kind: bytes) -> Buffers:
    if kind == TEXT:
        offsets = array("i", accumulate(map(len, texts), initial=0))
        return _bits(list(map(bool, texts))), offsets.tobytes(), b"".join(texts)
    numbers = [_time(text) if kind == TIME else _number(text, kind) for text in texts]
    values = array("i" if kind == INT32 else "q", [number or 0 for number in numbers])
    return _bits([number is not None for number in numbers]), values.tobytes()


def _bits(flags: list[bool]) -> bytes:
    digits = "".join("01"[flag] for flag in reversed(flags))
    return int(digits or "0", 2).to_bytes((len(flags) + 7) // 8, "little")


def _number(text: bytes, kind: bytes) -> int | None:
    digits = text.removeprefix(b"-")
    return int(text) if digits.isdigit() and len(digits) <= _MOST_DIGITS[kind] else None


def _time(text: bytes) -> int | None:
    """What is missing counts as 0, and what is out of range as the nearest in that month."""
    if not (found := re.match(rb"(?!0000)[0-9]{4}(?:0[1-9]|1[0-2])[0-9]{0,11}", text)):
        return None
    from calendar import monthrange

    digits = found[0].ljust(17, b"0")
    year = int(digits[:4])
    month, day, hour, minute, second = (int(digits[at : at + 2]) for at in range(4, 14, 2))
    days = date(year, month, min(max(day, 1), monthrange(year, month)[1])).toordinal() - _EPOCH
    seconds = ((days * 24 + min(hour, 23)) * 60 + min(minute, 59)) * 60 + min(second, 59)
    return seconds * 1000 + int(digits[14:])
