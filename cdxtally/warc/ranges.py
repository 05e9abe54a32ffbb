"""The record at an offset: of a file on disk, on a server, or inside a WACZ package."""

import os
import struct
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from io import BufferedReader
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from cdxtally.errors import InputError, explain
from cdxtally.io import compression, inputs
from cdxtally.names import is_http, is_url, shown
from cdxtally.warc import exchanges, starts, unpacking, walking
from cdxtally.warc.errors import DamagedArchive, MissingArchive, NoRecord
from cdxtally.warc.records import WarcRecord

if TYPE_CHECKING:
    from cdxtally.net.http import Client

_FIRST_GUESS = 64 << 10
_LARGEST_READ = 4 << 20
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field
_NEIGHBOURS = 4  # how many records away a request or the next segment may be
_LOOK_BACK = 64 << 10


class Archive(NamedTuple):
    """A WARC or ARC file that can be read from any offset."""

    name: str  # a path, or an http(s) or s3 URL
    member: str | None = None  # if `name` is a package: `archive/a.warc` or `b.wacz!archive/a.warc`
    span: tuple[int, int] | None = None  # or where in `name` it starts, and its size
    client: "Client | None" = None

    @property
    def shown(self) -> str:
        return shown(self.name) + (f"!{self.member}" if self.member else "")


def read_record(
    archive: Archive, offset: int, length: int | None = None, *, with_request: bool = False
) -> WarcRecord:
    """The record that starts there, joined with the segments that follow it.

    `length` is a hint that saves requests. Many indexes give none, and some give the payload's.
    `with_request` looks for the request before and after it, which costs one or two more reads.
    """
    with closing(stored_chunks(archive, offset, length)) as stored:
        sample, chunks = inputs.peek(stored, compression.MAGIC_LENGTH)
        dictionary = _dictionary(archive, sample)
        records = walking.walk(archive.shown, chunks, offset=offset, dictionary=dictionary)
        try:
            record = next(records, None)
        except NoRecord:
            record = None
        if not record:
            raise NoRecord(
                f"{archive.shown} at offset {offset}: no WARC or ARC record starts here; "
                "check that the index belongs to this file"
            )
        if record.offset is None:
            record.offset = offset
        _join_segments(record, records, with_request)
    if with_request and not record.request and record.type in ("response", "revisit"):
        record.request = _request_before(archive, record, sample, dictionary)
    return record


def _dictionary(archive: Archive, sample: bytes) -> bytes:
    if compression.detect(sample) != "zstd":
        return b""
    with closing(stored_chunks(archive, 0)) as stored:
        return unpacking.read_dictionary(archive.shown, stored)


def _join_segments(record: WarcRecord, following: Iterator[WarcRecord], with_request: bool) -> None:
    """Also notes the request, if it comes by."""
    segments, patience = 1, _NEIGHBOURS
    with suppress(DamagedArchive):  # a neighbour's damage is not this record's
        while patience and (record.lacks_segments or (with_request and not record.request)):
            if not (other := next(following, None)):
                return
            patience -= 1
            if other.type == "continuation":
                if exchanges.add_segment(record, other, segments + 1, None):
                    segments, patience = segments + 1, _NEIGHBOURS
            elif other.type == "request" and exchanges.is_request_of(other, record):
                record.request = other
            elif other.type != "metadata" and not record.lacks_segments:
                return


def _request_before(
    archive: Archive, record: WarcRecord, sample: bytes, dictionary: bytes
) -> WarcRecord | None:
    end = record.offset
    if not end or not record.header("WARC-Concurrent-To"):
        return None
    start = max(0, end - _LOOK_BACK)
    with closing(stored_chunks(archive, start, end - start)) as stored:
        window = inputs.peek(stored, end - start)[0][: end - start]
    for at in islice(reversed([*starts.likely_starts(sample, window)]), 2 * _NEIGHBOURS):
        with suppress(DamagedArchive):
            other = next(walking.walk(archive.shown, [window[at:]], dictionary=dictionary), None)
            if other and other.type == "request" and exchanges.is_request_of(other, record):
                return other
    return None


def stored_chunks(
    archive: Archive, offset: int, length: int | None = None
) -> Generator[bytes, None, None]:
    """The `length` bytes first, and what follows them only if the caller asks on."""
    name, client = archive.name, archive.client
    if length and client and is_http(name) and not (archive.member or archive.span):
        # No need to ask for the file's size first, so most records take one request.
        end = offset + length
        while offset < end and (chunk := _whole_range(client, name, offset, end)):
            yield chunk
            offset += len(chunk)
        length = None
    try:
        with _open(archive) as file:
            if archive.member:
                start, size = _find_nested(shown(name), file, archive.member)
            else:
                start, size = archive.span or (0, file.seek(0, os.SEEK_END))
            yield from _file_chunks(file, start + offset, start + size, length)
    except OSError as error:
        raise InputError(f"{shown(name)}: {explain(error)}") from error


def _whole_range(client: "Client", url: str, offset: int, end: int) -> bytes:
    """Empty if the server sent another range, as it does when a length overshoots the file."""
    from cdxtally.net.retries import HttpError

    try:
        return client.read_range(url, offset, min(_LARGEST_READ, end - offset))
    except HttpError as error:
        if error.status != HTTPStatus.PARTIAL_CONTENT:
            raise
        return b""


def _open(archive: Archive) -> BinaryIO:
    if is_url(archive.name):
        from cdxtally.net import remote

        return remote.open_seekable(archive.name, archive.client)
    if not os.path.isfile(archive.name):  # opening a named pipe would wait for ever
        raise MissingArchive(f"{archive.name}: no such file; check the path")
    return inputs.open_seekable(archive.name, may_grow=True)


def _file_chunks(file: BinaryIO, offset: int, end: int, length: int | None) -> Iterator[bytes]:
    size = length or _FIRST_GUESS
    while offset < end:
        file.seek(offset)
        if not (chunk := file.read(min(size, _LARGEST_READ, end - offset))):
            return
        yield chunk
        offset += len(chunk)
        size = max(_FIRST_GUESS, 2 * len(chunk))


def _find_nested(place: str, package: BinaryIO, path: str) -> tuple[int, int]:
    inner, separator, name = path.partition(".wacz!")
    if not separator:
        return _find_member(place, package, path)
    from cdxtally.net.remote import RangeFile

    start, size = _find_member(place, package, f"{inner}.wacz")

    def read(offset: int, length: int) -> bytes:
        package.seek(start + offset)
        return package.read(length)

    with BufferedReader(RangeFile(place, size, read)) as window:
        offset, size = _find_member(f"{place}!{inner}.wacz", window, name)
    return start + offset, size


def _find_member(place: str, package: BinaryIO, name: str) -> tuple[int, int]:
    """Where a member's bytes start, and their number. zipfile would read its way to an offset."""
    import zipfile

    try:
        with zipfile.ZipFile(package) as contents:
            member = contents.getinfo(name)
        package.seek(member.header_offset)
        skipped = _ZIP_HEADER.size + sum(_ZIP_HEADER.unpack(package.read(_ZIP_HEADER.size)))
    except KeyError:
        raise MissingArchive(f"{place}: it holds no {name}; check the path") from None
    except (zipfile.BadZipFile, struct.error, ValueError, OSError, NotImplementedError) as error:
        raise InputError(f"{place}: the package is cut off or corrupt; fetch it again") from error
    if member.compress_type != zipfile.ZIP_STORED:
        raise MissingArchive(
            f"{place}: the package compresses {name}, so it cannot be read by offset; unpack it"
        )
    return member.header_offset + skipped, member.file_size
