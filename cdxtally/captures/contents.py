"""Tells indexes, summaries and sketches apart by their first bytes."""

import re
from collections.abc import Iterator
from itertools import chain

from cdxtally.captures import containers
from cdxtally.captures.formats.columns import parse_legend
from cdxtally.io import inputs
from cdxtally.warc import unpacking

SKETCH_MAGIC = b"cdxtally-sketch\0"
_SUMMARY_ROW = re.compile(rb'(?m)^[^\n{ ]*+[ \t]*+\{\s*+(?:"\d{1,6}"\s*:|\})')
_INDEX_ROW = re.compile(rb"(?m)^\S++ (?:\S++ )?(?:\d{14,17}|\d{4}-\S+Z) (?:\S++ )?\S++ \S")
_OTHER_INDEX = re.compile(
    rb'(?m:^\S++ \d{14,17} \{")'  # CDXJ with no spaces in its JSON
    # JSON arrays, JSON lines and CSV, by the names of their fields
    rb'|\A\W*+(?:[^\n]*?[",;\t])?(?:urlkey[",;\t]|statuscode[",;\t]|timestamp": ?"\d{14}")'
    # A WACZ, by the name of its first file
    rb"|(?s:\APK\x03\x04.{26}(?:archive/|indexes/|pages/|logs/|datapackage|[^\0]{1,200}\.wacz))"
)


def head_of(name: str) -> bytes:
    """The start of a regular file. Empty for a pipe or a URL, which is to be read only once."""
    return _content_start(name, inputs.stored_chunks(name), 1024) if inputs.file_size(name) else b""


def looked_into(place: str, stored: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The start of an input's content, and all its stored bytes again."""
    seen: list[bytes] = []

    def looking() -> Iterator[bytes]:
        for chunk in stored:
            seen.append(chunk)
            yield chunk

    return _content_start(place, looking(), len(SKETCH_MAGIC)), chain(seen, stored)


def _content_start(place: str, stored: Iterator[bytes], size: int) -> bytes:
    magic, stored = inputs.peek(stored, 4)
    if magic.startswith(unpacking.DICTIONARY_FRAME):  # only a WARC reader can unpack the rest
        _, pieces = unpacking.unpacked(place, stored, 0, b"")
        return inputs.peek((data for data, _, _ in pieces), size)[0]
    return inputs.peek(inputs.unpack(place, stored), size)[0]


def is_sketch(head: bytes) -> bool:
    return head.startswith(SKETCH_MAGIC)


def is_summary(head: bytes) -> bool:
    """A package or a WARC file holds any bytes, some of which may look like a row."""
    is_binary = head.startswith((*containers.ZIP, containers.PARQUET, b"WARC/", b"filedesc:"))
    return not is_binary and _SUMMARY_ROW.search(head, 0, 64 << 10) is not None


def is_index(head: bytes) -> bool:
    first_line = head[:200].decode(errors="replace").partition("\n")[0].rstrip("\r")
    return bool(
        head.startswith(containers.PARQUET)
        or parse_legend(first_line)
        or _INDEX_ROW.search(head, 0, containers.HEAD)
        or _OTHER_INDEX.search(head, 0, containers.HEAD)
        or containers.is_log(head)
        or containers.is_table_of_captures(head)
    )
