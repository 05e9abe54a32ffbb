"""The stored bytes of a WARC file from an offset on: from disk, a server or a WACZ package."""

import os
import struct
import zipfile
from collections.abc import Generator, Iterator
from http import HTTPStatus
from typing import BinaryIO

from cdxtally.apps.lookup.pages import locations
from cdxtally.errors import InputError, explain
from cdxtally.io import inputs
from cdxtally.names import is_http, is_url, shown
from cdxtally.net import remote
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError

_FIRST_GUESS = 64 << 10
_LARGEST_READ = 4 << 20
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


def stored_chunks(
    prefix: str, filename: str, offset: int, length: int | None, client: Client
) -> Generator[bytes, None, None]:
    """The `length` bytes first, and what follows them only if the caller asks on.

    Many indexes give no length, and some give the payload's, so the record must say where it ends.
    """
    if locations.is_package(prefix):
        with _open(prefix, client) as package:
            start, size = _find_member(prefix, package, locations.member_name(filename))
            yield from _file_chunks(package, start + offset, start + size, length)
        return
    name = locations.resolve(prefix, filename)
    if length and is_http(name):
        # No need to ask for the file's size first, so most records take one request.
        end = offset + length
        while offset < end and (chunk := _whole_range(client, name, offset, end)):
            yield chunk
            offset += len(chunk)
        length = None
    try:
        with _open(name, client) as file:
            yield from _file_chunks(file, offset, file.seek(0, os.SEEK_END), length)
    except OSError as error:
        raise InputError(f"{shown(name)}: {explain(error)}") from error


def _whole_range(client: Client, url: str, offset: int, end: int) -> bytes:
    """Empty if the server sent another range, as it does when a length overshoots the file."""
    try:
        return client.read_range(url, offset, min(_LARGEST_READ, end - offset))
    except HttpError as error:
        if error.status != HTTPStatus.PARTIAL_CONTENT:
            raise
        return b""


def _open(name: str, client: Client) -> BinaryIO:
    if is_url(name):
        return remote.open_seekable(name, client)
    if not os.path.isfile(name):  # opening a named pipe would wait for ever
        raise InputError(f"{name}: no such file; check the crawl's --warc-prefix")
    return inputs.open_seekable(name)


def _file_chunks(file: BinaryIO, offset: int, end: int, length: int | None) -> Iterator[bytes]:
    size = length or _FIRST_GUESS
    while offset < end:
        file.seek(offset)
        if not (chunk := file.read(min(size, _LARGEST_READ, end - offset))):
            return
        yield chunk
        offset += len(chunk)
        size = max(_FIRST_GUESS, 2 * len(chunk))


def _find_member(prefix: str, package: BinaryIO, name: str) -> tuple[int, int]:
    """Where a member's bytes start, and their number. zipfile would read its way to an offset."""
    place = shown(prefix)
    try:
        with zipfile.ZipFile(package) as contents:
            member = contents.getinfo(name)
        package.seek(member.header_offset)
        skipped = _ZIP_HEADER.size + sum(_ZIP_HEADER.unpack(package.read(_ZIP_HEADER.size)))
    except KeyError:
        raise InputError(f"{place}: it holds no {name}; check the crawl's --warc-prefix") from None
    except (zipfile.BadZipFile, struct.error, ValueError, OSError, NotImplementedError) as error:
        raise InputError(f"{place}: the package is cut off or corrupt; fetch it again") from error
    if member.compress_type != zipfile.ZIP_STORED:
        raise InputError(
            f"{place}: the package compresses {name}, so it cannot be read by offset; "
            f"unpack it, and give its archive folder as --warc-prefix"
        )
    return member.header_offset + skipped, member.file_size
