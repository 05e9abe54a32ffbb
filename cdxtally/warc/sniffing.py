"""Tells whether a file is a WARC or ARC. Every input is asked, so this imports no parser."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from cdxtally.warc import unpacking
from cdxtally.warc.errors import DamagedArchive

_NAME = r"(?is).*\.w?arc(\.(gz|bz2|xz|zstd?))?"
_START = rb"[\r\n]*(?:WARC/[01]\.|filedesc://[^\n]*\n[12] [0-9] )"
_HEAD = 1024


def has_archive_name(name: str) -> bool:
    return re.fullmatch(_NAME, name) is not None


def is_archive(head: bytes) -> bool:
    """Whether unpacked data starts as a WARC or ARC file does."""
    return re.match(_START, head) is not None


def sniff(name: str, stored: Iterable[bytes]) -> tuple[bool, Iterator[bytes]]:
    """Whether stored bytes are a WARC or ARC file, however compressed, and all the bytes again."""
    rest, head = iter(stored), b""
    taken: list[bytes] = []

    def noted() -> Iterator[bytes]:
        for chunk in rest:
            taken.append(chunk)
            yield chunk

    try:
        for data, _, _ in unpacking.unpacked(name, noted(), 0, b"", 2 * _HEAD)[1]:
            if len(head := head + data) >= _HEAD:
                break
    except DamagedArchive:  # reading it for real will say what is wrong
        return is_archive(head) or has_archive_name(name), chain(taken, rest)
    return is_archive(head), chain(taken, rest)
