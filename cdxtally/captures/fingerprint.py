"""Knows an index by its uncompressed content, whatever its name or compression."""

import hashlib
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from zlib import adler32, crc32

from cdxtally.captures.containers import Opening, open_sections
from cdxtally.io import lines

END_LINES = 4
_WINDOW = 64 << 10
_RECORD = re.compile(rb"(?![!@#]).*[0-9]{4}-?[0-9]{2}-?[0-9]{2}")


class Fingerprint(NamedTuple):
    """Ledgers store these, so how they are computed must not change."""

    sha256: str
    size: int
    # Checksums of the first and last distinct records, by which a changed copy is recognised.
    first: tuple[str, ...]
    last: tuple[str, ...]

    @property
    def ends(self) -> set[str]:
        return {*self.first, *self.last}


def fingerprint(name: str) -> Fingerprint:
    return search(name, ())[0]


def search(name: str, ends: Collection[str]) -> tuple[Fingerprint, set[str]]:
    """An input's fingerprint, and which `ends` of other fingerprints occur anywhere in it."""
    digest, size, head, tail = hashlib.sha256(), 0, b"", b""

    def hashed() -> Iterator[bytes]:
        nonlocal size, head, tail
        for chunk in _content(name):
            digest.update(chunk)
            size += len(chunk)
            head += chunk[: _WINDOW - len(head)]
            tail = (tail + chunk[-_WINDOW:])[-_WINDOW:]
            yield chunk

    chunks = hashed()
    found = _lines_in(chunks, ends) if ends else set()
    deque(chunks, maxlen=0)
    first, last = head.split(b"\n"), tail.split(b"\n")[::-1]
    if size > _WINDOW:  # the windows end inside a line
        del first[-1], last[-1]
    return Fingerprint(digest.hexdigest(), size, _checksums(first), _checksums(last)), found


def prefix_hashes(name: str, sizes: Collection[int]) -> Iterator[str]:
    """The SHA-256 of the content's start, for each of these sizes that it reaches."""
    digest, at, wanted = hashlib.sha256(), 0, sorted(sizes, reverse=True)
    for chunk in _content(name) if wanted else ():
        while wanted and (missing := wanted[-1] - at) <= len(chunk):
            digest.update(chunk[:missing])
            chunk, at = chunk[missing:], wanted.pop()
            yield digest.hexdigest()
        if not wanted:
            return
        digest.update(chunk)
        at += len(chunk)


def _content(name: str) -> Iterator[bytes]:
    """The index lines, so that a package equals what it holds, however it was packed."""
    for section in open_sections(name, Opening()):
        yield from section.content or section.chunks


def _lines_in(chunks: Iterable[bytes], ends: Collection[str]) -> set[str]:
    quick = _quick_checksums(frozenset(ends))
    found: set[str] = set()
    with suppress(lines.LineTooLong):  # counting it will fail, and say why
        for block in lines.line_blocks(chunks):
            records = _plain(bytes(block)).split(b"\n")
            if not quick.isdisjoint(map(crc32, records)):
                found.update(filter(ends.__contains__, map(_checksum, records)))
    return found


@lru_cache(maxsize=1)
def _quick_checksums(ends: frozenset[str]) -> frozenset[int]:
    return frozenset(int(end[:8], 16) for end in ends)


def _plain(text: bytes) -> bytes:
    """Without what differs between ways of saving the same lines."""
    return (text if text.isascii() else text.replace(lines.BOM, b"")).replace(b"\r", b"")


def _checksums(texts: Iterable[bytes]) -> tuple[str, ...]:
    records = filter(_RECORD.match, map(_plain, texts))
    return tuple(islice(dict.fromkeys(map(_checksum, islice(records, 8 * END_LINES))), END_LINES))


def _checksum(record: bytes) -> str:
    return f"{crc32(record):08x}{adler32(record):08x}"
