"""The files in a WACZ or other ZIP package that hold captures, read in bounded memory."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO
from zipfile import ZipFile, ZipInfo

from cdxtally.errors import InputError
from cdxtally.io import compression
from cdxtally.warc.sniffing import has_archive_name

# zipfile unpacks all that it has read of these at once, be it gigabytes.
_UNBOUNDED = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "xz"}
_LZMA_HEAD, _LZMA_HAS_END_MARK = 9, 2


def is_package(member: ZipInfo) -> bool:
    return member.filename.endswith(".wacz") and not _is_hidden(member)


def indexes(package: ZipFile) -> list[ZipInfo]:
    return [
        member
        for member in package.infolist()
        if "indexes" in member.filename.split("/")[:-1]
        and not member.filename.endswith(("/", ".idx", ".loc", ".wacz"))
        and not _is_hidden(member)
    ]


def archives(package: ZipFile) -> list[ZipInfo]:
    members = package.infolist()
    return [each for each in members if has_archive_name(each.filename) and not _is_hidden(each)]


def _is_hidden(member: ZipInfo) -> bool:
    """macOS adds `._a.warc` beside `a.warc`."""
    return posixpath.basename(member.filename).startswith(".")


def has_indexes(path: str) -> bool:
    """Whether a file is a package with indexes, or with other packages."""
    try:
        with ZipFile(path) as package:
            return bool(indexes(package)) or any(map(is_package, package.infolist()))
    except zipfile.BadZipFile:
        return False


def opens_safely(member: ZipInfo) -> bool:
    """Whether `ZipFile.open` reads it in bounded memory."""
    return member.compress_type not in _UNBOUNDED


def member_chunks(place: str, package: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    with errors(place):
        if opens_safely(member):
            with package.open(member) as file:
                yield from _chunks(file)
            return
        checksum = 0
        with package.open(_as_stored(member)) as file:
            chunks = _chunks(file)
            if member.compress_type == zipfile.ZIP_LZMA:
                chunks = _as_lzma_file(member, chunks)
            plain = compression.decompress(place, _UNBOUNDED[member.compress_type], chunks)
            for chunk in filter(None, plain):
                checksum = zlib.crc32(chunk, checksum)
                yield chunk
        if checksum != member.CRC:
            raise zipfile.BadZipFile("the checksum is wrong")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(compression.CHUNK):
        yield chunk


def _as_stored(member: ZipInfo) -> ZipInfo:
    """An entry for the member's bytes as they lie in the package. It has no checksum."""
    stored = ZipInfo(member.orig_filename)
    stored.header_offset, stored.flag_bits = member.header_offset, member.flag_bits
    stored.file_size = stored.compress_size = member.compress_size
    return stored


def _as_lzma_file(member: ZipInfo, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """In a ZIP, four bytes stand before LZMA's five properties, and no size after them."""
    first = next(chunks, b"")
    size = -1 if member.flag_bits & _LZMA_HAS_END_MARK else member.file_size
    start = first[4:_LZMA_HEAD] + (size % (1 << 64)).to_bytes(8, "little")
    return chain([start + first[_LZMA_HEAD:]], chunks)


@contextmanager
def errors(place: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise InputError(
            f"{place}: the ZIP package is cut off, corrupt or encrypted ({error}); fetch it again"
        ) from error
