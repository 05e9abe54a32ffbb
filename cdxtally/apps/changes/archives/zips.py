"""An export's zip, read in flat memory.

`zipfile` holds a zip's whole directory, which for an export is a kilobyte for each document, and
in every worker. Here the directory is streamed, and a member is read from its offset alone.
"""

import posixpath
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from cdxtally.apps.changes.model import Unreadable
from cdxtally.warc.records import CHUNK

STORED, DEFLATED = 0, 8
_ENCRYPTED = 1
_IN_ZIP64 = 0xFFFFFFFF  # the true value is in the entry's extra field

# The layouts of APPNOTE.TXT, section 4.3, with the fields that we do not need skipped.
_END = struct.Struct("<4s8xLL2x")
_END64_LOCATOR = struct.Struct("<4s4xQ4x")
_END64 = struct.Struct("<4s36xQQ")
_ENTRY = struct.Struct("<4s4xHH4xLLLHHH8xL")
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LONGEST_COMMENT = 0xFFFF


class Member(NamedTuple):
    offset: int  # of its local header
    stored_size: int
    size: int
    checksum: int
    method: int
    flags: int


def members(file: BinaryIO) -> Iterator[tuple[str, Member]]:
    """Each entry's name and place. Raises Unreadable if the directory is damaged."""
    start, length = _find_directory(file)
    file.seek(start)
    while file.tell() < start + length:
        flags, method, checksum, stored_size, size, *lengths, offset = _read(file, _ENTRY, b"\1\2")
        name, extra, _comment = (file.read(count) for count in lengths)
        size, stored_size, offset = _widened([size, stored_size, offset], extra)
        yield _path(name), Member(offset, stored_size, size, checksum, method, flags)


def _read(file: BinaryIO, layout: struct.Struct, signature: bytes) -> list[int]:
    data = file.read(layout.size)
    if len(data) < layout.size or not data.startswith(b"PK" + signature):
        raise Unreadable("the zip is damaged or cut off")
    return list(layout.unpack(data)[1:])


def _find_directory(file: BinaryIO) -> tuple[int, int]:
    size = file.seek(0, 2)
    tail_start = file.seek(max(0, size - _END.size - _LONGEST_COMMENT))
    end = file.seek(tail_start + max(0, file.read().rfind(b"PK\5\6")))
    length, start = _read(file, _END, b"\5\6")
    locator = file.seek(max(0, end - _END64_LOCATOR.size))
    if file.read(4) == b"PK\6\7":
        file.seek(locator)
        file.seek(min(size, _read(file, _END64_LOCATOR, b"\6\7")[0]))
        length, start = _read(file, _END64, b"\6\6")
    return min(start, size), length


def _widened(values: list[int], extra: bytes) -> list[int]:
    while _IN_ZIP64 in values and len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + length], extra[4 + length :]
        if kind == 1:
            wide = (int.from_bytes(field[at : at + 8], "little") for at in (0, 8, 16))
            # No file is that large, and SQLite could not hold the number.
            return [min(next(wide), 1 << 62) if value == _IN_ZIP64 else value for value in values]
    return values


def _path(name: bytes) -> str:
    try:
        text = name.decode()  # most tools write UTF-8, whether they say so or not
    except UnicodeDecodeError:
        text = name.decode("cp437")
    return posixpath.normpath(text.replace("\\", "/"))


def data_start(file: BinaryIO, member: Member) -> int:
    file.seek(member.offset)
    return member.offset + _LOCAL_HEADER.size + sum(_read(file, _LOCAL_HEADER, b"\3\4"))


def read_member(path: str, member: Member) -> Iterator[bytes]:
    if member.flags & _ENCRYPTED or member.method not in (STORED, DEFLATED):
        raise Unreadable("the zip entry is encrypted, or packed with another method than Deflate")
    checksum = size = 0
    with open(path, "rb") as file:
        file.seek(data_start(file, member))
        chunks = _stretch(file, member.stored_size)
        try:
            for chunk in _inflate(chunks) if member.method == DEFLATED else chunks:
                checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
                if size > member.size:
                    raise Unreadable("the zip entry is larger than the zip says")
                yield chunk
        except zlib.error as error:
            raise Unreadable(f"the zip entry is damaged ({error})") from error
    if checksum != member.checksum:
        raise Unreadable("the zip entry is damaged (its checksum is wrong)")


def _inflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for chunk in chunks:
        while not inflater.eof and (plain := inflater.decompress(chunk, CHUNK)):
            yield plain
            chunk = inflater.unconsumed_tail


def _stretch(file: BinaryIO, length: int) -> Iterator[bytes]:
    while length and (chunk := file.read(min(length, CHUNK))):
        length -= len(chunk)
        yield chunk
