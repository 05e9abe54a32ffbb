"""A capture as the readers list it, and reading its body from where it lies in the archive."""

import hashlib
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, Literal, NamedTuple

from warcio.archiveiterator import ArchiveIterator

from cdxtally.changes.model import Unreadable, Version
from cdxtally.changes.parsing import PAGE_LIMIT
from cdxtally.changes.payloads import CHUNK, inflate, payload_chunks
from cdxtally.runtime.outputs import writing
from cdxtally.runtime.scratch import new_path

NOT_MODIFIED = 304
_HASH_LIMIT = 256 << 20
_LOCAL_HEADER = struct.Struct("<4s22xHH")


class Location(NamedTuple):
    packing: Literal["plain", "zip-stored", "zip-deflated", "warc"]
    path: str
    offset: int = 0
    length: int = 0
    checksum: int = 0  # a zip member's CRC-32
    sha256: str = ""  # of the whole body, when only its start lies here


class Capture(NamedTuple):
    url: str
    time: str  # 14 digits
    digest: str  # the archive's own; equal digests mean equal bodies
    location: Location | None  # None for a revisit, and when there is a problem
    status: int = 200  # 0 for a revisit that does not say
    media_type: str = ""
    redirect: str = ""
    problem: str = ""
    site: str = ""  # the site of the export's snapshot; empty for a WARC record
    snapshot: str = ""


def load(capture: Capture) -> Version:
    if not capture.location:
        raise Unreadable(capture.problem or "a revisit whose original is in none of the archives")
    version = hold(_chunks(capture.location), capture)
    return version._replace(digest=capture.location.sha256 or version.digest)


def hold(chunks: Iterable[bytes], capture: Capture, limit: int | None = _HASH_LIMIT) -> Version:
    """A body: all of it, or the start and a hash of what is too large to hold."""
    kept: list[bytes] = []
    size, sha = 0, hashlib.sha256()
    try:
        for chunk in chunks:
            sha.update(chunk)
            if size <= PAGE_LIMIT:
                kept.append(chunk)
            size += len(chunk)
            if limit and size > limit:
                sha.update(capture.digest.encode())  # the archive vouches for the rest
                break
    except (OSError, zlib.error, struct.error) as error:
        raise Unreadable(f"the stored copy is damaged ({error})") from error
    status, digest = capture.status or 200, sha.hexdigest()
    return Version(
        b"".join(kept), capture.url, status, capture.media_type, capture.redirect, digest
    )


def _chunks(location: Location) -> Iterator[bytes]:
    with open(location.path, "rb") as file:
        file.seek(location.offset)
        if location.packing == "warc":
            yield from payload_chunks(next(ArchiveIterator(file)))
        elif location.packing == "plain":
            yield from _stretch(file, location.length)
        else:
            yield from _member_chunks(file, location)


def _stretch(file: BinaryIO, length: int) -> Iterator[bytes]:
    while length and (chunk := file.read(min(length, CHUNK))):
        length -= len(chunk)
        yield chunk


def _member_chunks(file: BinaryIO, location: Location) -> Iterator[bytes]:
    """Read without `zipfile`, which would load the whole zip's directory in every worker."""
    file.seek(member_start(file, location.offset))
    chunks = _stretch(file, location.length)
    checksum = 0
    for chunk in inflate(chunks, -zlib.MAX_WBITS) if location.packing == "zip-deflated" else chunks:
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    if checksum != location.checksum:
        raise Unreadable("the stored copy is damaged (its checksum is wrong)")


def member_start(file: BinaryIO, header_offset: int) -> int:
    """Where a zip member's data begins."""
    file.seek(header_offset)
    magic, name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    if magic != b"PK\3\4":
        raise OSError("a zip entry has no header")
    return header_offset + _LOCAL_HEADER.size + int(name_length + extra_length)


def member_location(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Location:
    if member.flag_bits & 1:
        raise Unreadable("the zip entry is encrypted")
    place = (str(archive.filename), member.header_offset, member.compress_size, member.CRC)
    if member.compress_type == zipfile.ZIP_STORED:
        return Location("zip-stored", *place)
    if member.compress_type == zipfile.ZIP_DEFLATED:
        return Location("zip-deflated", *place)
    raise Unreadable("the zip entry is neither stored nor deflated; zip it again with Deflate")


def set_aside(chunks: Iterable[bytes], scratch: str) -> Location:
    """Copy what cannot be read a second time to a temporary file."""
    path, size = new_path(scratch), 0
    with writing(path, f"{path} (see --tmp-dir)", "x") as file:
        for chunk in chunks:
            size += file.write(chunk)
    return Location("plain", path, 0, size)
