"""Tells from their first bytes the kinds of file that a comparison may be given."""

import re

from cdxtally.captures import containers
from cdxtally.captures.layouts import parse_legend
from cdxtally.io import inputs

SKETCH_MAGIC = b"cdxtally-sketch\0"
_SUMMARY_ROW = re.compile(rb'(?m)^[^\n{ ]*+[ \t]*+\{\s*+(?:"\d{1,6}"\s*:|\})')
_INDEX_ROW = re.compile(rb"(?m)^\S++ (?:\S++ )?(?:\d{14,17}|\d{4}-\S+Z) (?:\S++ )?\S++ \S")


def head_of(name: str) -> bytes:
    """The start of a regular file. Empty for a pipe or a URL, which is to be read only once."""
    return inputs.peek(inputs.read_chunks(name), 1024)[0] if inputs.file_size(name) else b""


def is_sketch(head: bytes) -> bool:
    return head.startswith(SKETCH_MAGIC)


def is_summary(head: bytes) -> bool:
    return _SUMMARY_ROW.search(head, 0, 64 << 10) is not None


def is_index(head: bytes) -> bool:
    first_line = head[:200].decode(errors="replace").partition("\n")[0].rstrip("\r")
    return bool(
        head.startswith(containers.PARQUET)
        or parse_legend(first_line)
        or _INDEX_ROW.search(head, 0, containers.HEAD)
    )
