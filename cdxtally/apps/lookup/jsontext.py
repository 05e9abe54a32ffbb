"""JSON that is written while it is worked out, so that a large answer is never in memory.

The text is that of `json.dumps`.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class Members(NamedTuple):
    """An object, as its names and values. An array is any iterator."""

    pairs: Iterable[tuple[str, Any]]


def pieces(value: Any, indent: int | None = None, depth: int = 0) -> Iterator[str]:
    margin = "" if indent is None else "\n" + " " * indent * depth
    if isinstance(value, Members):
        brackets = "{}"
        parts = ((f"{json.dumps(name)}: ", member) for name, member in value.pairs)
    elif isinstance(value, Iterator):
        brackets = "[]"
        parts = (("", item) for item in value)
    else:
        text = json.dumps(value, indent=indent)
        yield text.replace("\n", margin) if margin else text
        return
    inner = margin + " " * (indent or 0)
    before = brackets[0] + inner
    ending = brackets
    for label, part in parts:
        yield before + label
        yield from pieces(part, indent, depth + 1)
        before, ending = f",{inner or ' '}", margin + brackets[1]
    yield ending
