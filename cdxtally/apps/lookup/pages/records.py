"""One WARC or ARC record, read whole and checked before any of it is passed on."""

import io
import logging
import shutil
import weakref
from collections.abc import Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader

from cdxtally.errors import InputError
from cdxtally.io import compression, inputs

_IN_MEMORY = 1 << 20
_HEAD_LIMIT = 1 << 20
_BLANK_LINES = (b"\n", b"\r\n")
_MISMATCH = "check that the index belongs to this file"

logging.getLogger("warcio").setLevel(logging.ERROR)  # it reports each URL that has a space


def spool(owner: object) -> IO[bytes]:
    """A buffer that moves to disk when it grows large, and lasts as long as its owner."""
    file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


class Record:
    """`head` and `block` are the stored bytes, but that an ARC record gets a WARC head."""

    def __init__(self, place: str, head: bytes) -> None:
        self.place = place
        try:
            parsed = ArcWarcRecordLoader().parse_record_stream(
                io.BytesIO(head), no_record_parse=True
            )
        except (ArchiveLoadFailed, EOFError, ValueError, OverflowError):
            raise _no_record(place) from None
        self._headers = parsed.rec_headers
        length = self.header("Content-Length")
        if not (length.isascii() and length.isdigit()):
            raise _no_record(place)
        self.length = int(length)
        self.head: bytes = head if head.startswith(b"WARC/") else self._headers.to_bytes()
        self.type = self.header("WARC-Type").lower()
        self.url = self.header("WARC-Target-URI")
        self.block = spool(self)

    def header(self, name: str) -> str:
        """Empty if the record has no such header."""
        value: str = self._headers.get_header(name, "")
        return value

    def write(self, file: IO[bytes]) -> None:
        file.write(self.head)
        self.block.seek(0)
        shutil.copyfileobj(self.block, file)
        file.write(b"\r\n\r\n")


def read_record(place: str, stored: Iterator[bytes]) -> Record:
    """The record that some stored bytes start with. Takes no more of them than it needs.

    warcio parses it, but does not inflate it: it would pass over a corrupt or cut-off member.
    """
    magic, chunks = inputs.peek(stored, compression.MAGIC_LENGTH)
    if codec := compression.detect(magic):
        chunks = compression.decompress(place, codec, chunks)
    stream = io.BufferedReader(_ChunkFile(chunks))
    record = Record(place, _read_head(place, stream))
    left = record.length
    while left and (data := stream.read(min(left, compression.CHUNK))):
        record.block.write(data)
        left -= len(data)
    if left:
        raise InputError(f"{place}: the record is cut off; fetch or write the file again")
    if codec:  # read on to the end of the member, where its checksum is
        for chunk in islice(chunks, 3):
            if chunk == compression.MEMBER_END:
                break
    return record


def _read_head(place: str, stream: IO[bytes]) -> bytes:
    line = stream.readline(_HEAD_LIMIT)
    for _ in range(4):  # some offsets point at the blank lines that end the record before
        if line in _BLANK_LINES:
            line = stream.readline(_HEAD_LIMIT)
    head = bytearray(line)
    while head.startswith(b"WARC/") and line not in _BLANK_LINES:  # an ARC head is one line
        if not (line := stream.readline(_HEAD_LIMIT)) or len(head) > _HEAD_LIMIT:
            raise _no_record(place)
        head += line
    return bytes(head)


def _no_record(place: str) -> InputError:
    return InputError(f"{place}: no WARC or ARC record starts here; {_MISMATCH}")


def wrong_record(record: Record) -> InputError:
    what = f"a {record.type or 'untyped'} record" + (f" of {record.url}" if record.url else "")
    return InputError(f"{record.place}: this is {what}; {_MISMATCH}")


class _ChunkFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
