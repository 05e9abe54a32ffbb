"""Knows an index by its uncompressed content, whatever its name or compression."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple
from zlib import adler32, crc32

from cdxtally.runtime import inputs, lines

SAMPLES = 4
_WINDOW = 64 << 10
_RECORD = re.compile(rb"(?![!@#]).*[0-9]{4}-?[0-9]{2}-?[0-9]{2}")


class Fingerprint(NamedTuple):
    """Ledgers store these, so how they are computed must not change."""

    sha256: str
    size: int
    # Checksums of the first and last distinct records, by which a changed copy is recognised.
    first: tuple[str, ...]
    last: tuple[str, ...]


def fingerprint(name: str) -> Fingerprint:
    digest, size, head, tail = hashlib.sha256(), 0, b"", b""
    for chunk in inputs.read_chunks(name):
        digest.update(chunk)
        size += len(chunk)
        head += chunk[: _WINDOW - len(head)]
        tail = (tail + chunk[-_WINDOW:])[-_WINDOW:]
    first, last = head.split(b"\n"), tail.split(b"\n")[::-1]
    if size > _WINDOW:  # the windows end inside a line
        del first[-1], last[-1]
    return Fingerprint(digest.hexdigest(), size, _samples(first), _samples(last))


def prefix_hashes(name: str, sizes: Collection[int]) -> Iterator[str]:
    """The SHA-256 of the content's start, for each of these sizes that it reaches."""
    digest, at, wanted = hashlib.sha256(), 0, sorted(sizes, reverse=True)
    for chunk in inputs.read_chunks(name) if wanted else ():
        while wanted and (missing := wanted[-1] - at) <= len(chunk):
            digest.update(chunk[:missing])
            chunk, at = chunk[missing:], wanted.pop()
            yield digest.hexdigest()
        if not wanted:
            return
        digest.update(chunk)
        at += len(chunk)


def samples_present(name: str, samples: Collection[str]) -> set[str]:
    """Which of another fingerprint's records occur anywhere in this input."""
    quick = {int(sample[:8], 16) for sample in samples}
    found: set[str] = set()
    try:
        for block in lines.line_blocks(inputs.read_chunks(name)):
            records = _plain(bytes(block)).split(b"\n")
            if not quick.isdisjoint(map(crc32, records)):
                found.update(
                    checksum for checksum in map(_checksum, records) if checksum in samples
                )
    except lines.LineTooLong:
        pass  # not made of lines, so it has no such records
    return found


def _plain(text: bytes) -> bytes:
    """Without what differs between ways of saving the same lines."""
    for noise in (lines.BOM, b"\xff\xfe", b"\xfe\xff", b"\r", b"\0"):
        text = text.replace(noise, b"")
    return text


def _samples(texts: Iterable[bytes]) -> tuple[str, ...]:
    records = filter(_RECORD.match, map(_plain, texts))
    return tuple(islice(dict.fromkeys(map(_checksum, islice(records, 8 * SAMPLES))), SAMPLES))


def _checksum(record: bytes) -> str:
    return f"{crc32(record):08x}{adler32(record):08x}"
