"""Inputs behind http(s) and s3:// URLs, read whole or by range."""

import errno
import io
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, BinaryIO, NamedTuple
from zlib import crc32

from requests import Response

from cdxtally.errors import InputError
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import Client
from cdxtally.net.retries import (
    DEFAULT_RETRIES,
    HttpError,
    PassingError,
    Retries,
    whole_number_from,
)

CREDENTIALS = "CDXTALLY_HTTP"
_BUFFER = 64 << 10


class FileVersion(NamedTuple):
    """What tells a file from the one that replaced it."""

    size: int | None
    tag: str | None

    @classmethod
    def of(cls, response: Response) -> "FileVersion":
        headers = response.headers
        tag = headers.get("ETag") or headers.get("Last-Modified")
        if given := replies.content_range(response):
            return cls(given.size, tag)
        length = headers.get("Content-Length", "")
        framed = length.isascii() and length.isdigit() and "Transfer-Encoding" not in headers
        return cls(int(length) if framed else None, tag)

    def check(self, name: str, later: "FileVersion") -> None:
        if any(
            old is not None and new is not None and old != new
            for old, new in zip(self, later, strict=True)
        ):
            raise changed(name)


def changed(name: str) -> InputError:
    return InputError(f"{shown(name)}: it changed while it was read; run again")


def download(name: str, client: Client | None = None) -> Iterator[bytes]:
    """A URL's bytes as they are stored, in chunks that are not empty: all of them, or an error."""
    with nullcontext(client) if client else _own_client() as used:
        if _is_s3(name):
            from cdxtally.net import s3

            yield from s3.download(name, used)
        else:
            yield from _Download(name, used).chunks()


class Received:
    """How much of a stream has been handed on, so that another try can carry on from there."""

    def __init__(self, name: str) -> None:
        self.name, self.size, self._checksum = name, 0, 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._checksum = crc32(chunk, self._checksum)

    def beyond(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """What is new in a stream that starts over. It must agree with what came before."""
        left, checksum, rest = self.size, 0, b""
        while left and (chunk := next(chunks, b"")):
            known, rest = chunk[:left], chunk[left:]
            checksum = crc32(known, checksum)
            left -= len(known)
        if left or checksum != self._checksum:
            raise changed(self.name)
        if rest:
            yield rest
        yield from chunks


class _Download:
    """Resumes by range if the server gives a size or a tag, and otherwise starts over."""

    def __init__(self, url: str, client: Client) -> None:
        self.url, self.client = url, client
        self.version = FileVersion(None, None)
        self.received = Received(url)

    def chunks(self) -> Iterator[bytes]:
        retries = Retries(self.client.retries)
        while True:
            try:
                for chunk in self._rest():
                    self.received.add(chunk)
                    retries.progressed()
                    yield chunk
                if self.version.size not in (None, self.received.size):
                    raise replies.passing(self.url, replies.BROKEN_OFF)
                return
            except PassingError as error:
                self.client.back_off(retries, error)

    def _rest(self) -> Iterator[bytes]:
        position = self.received.size
        headers = {"Accept-Encoding": "identity"}
        if position and any(self.version):
            headers["Range"] = f"bytes={position}-"
        with self.client.send("GET", self.url, [416], headers=headers, stream=True) as response:
            if response.status_code == 416:
                if response.headers.get("Content-Range") == f"bytes */{position}":
                    return  # the connection broke after the last byte
                raise changed(self.url)
            found = FileVersion.of(response)
            if position:
                self.version.check(self.url, found)
            self.version = found
            # Not decoded: a server that labels a .gz file as gzip-encoded counts its stored bytes.
            chunks = replies.body_chunks(response, decode=False)
            if response.status_code != 206:
                yield from self.received.beyond(chunks)
            elif (given := replies.content_range(response)) and given.first == position:
                yield from chunks
            else:
                raise HttpError(
                    f"{shown(self.url)}: the server sent the wrong part; download the file first"
                )


def open_seekable(name: str, client: Client | None = None) -> BinaryIO:
    """A URL as a file that fetches the ranges that are read. For one thread at a time."""
    used = client or _own_client()
    raw = RangeFile(name, *range_reader(name, used), release=None if client else used.close)
    return io.BufferedReader(raw, _BUFFER)


def range_reader(name: str, client: Client) -> tuple[int, Callable[[int, int], bytes]]:
    """A URL's size, and a function from (offset, length) to those bytes of the same version."""
    if _is_s3(name):
        from cdxtally.net import s3

        return s3.range_reader(name, client)

    def probe() -> FileVersion:
        response, _ = client.open_range(name, "0-0")
        with response:
            # Reading the one byte frees the connection for the next request.
            next(replies.body_chunks(response, decode=False), None)
            return FileVersion.of(response)

    def read(offset: int, length: int) -> bytes:
        return client.read_range(
            name, offset, length, lambda response: version.check(name, FileVersion.of(response))
        )

    try:
        version = client.persist(probe)
    except HttpError as error:
        if error.status != 416:
            raise
        version = FileVersion(0, None)
    if version.size is None:
        raise HttpError(f"{shown(name)}: the server gives no size; download the file first")
    return version.size, read


def read_range(name: str, offset: int, length: int, client: Client) -> bytes:
    """Exactly these bytes of a URL."""
    if _is_s3(name):
        return range_reader(name, client)[1](offset, length)
    return client.read_range(name, offset, length)


class RangeFile(io.RawIOBase):
    """A read-only file made of a function from (offset, length) to exactly those bytes."""

    def __init__(
        self,
        name: str,
        size: int,
        read: Callable[[int, int], bytes],
        release: Callable[[], None] | None = None,
    ) -> None:
        self.name, self.size = shown(name), size
        self._read, self._release, self._position = read, release, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "seek before the start of the file", self.name)
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._take(self.size)

    def close(self) -> None:
        if self._release:
            self._release()
        super().close()

    def _take(self, wanted: int) -> bytes:
        length = min(wanted, self.size - self._position)
        data = self._read(self._position, length) if length > 0 else b""
        self._position += len(data)
        return data


def _own_client() -> Client:
    retries = whole_number_from(f"{CREDENTIALS}_RETRIES", DEFAULT_RETRIES)
    return Client(credentials=CREDENTIALS, retries=retries)


def _is_s3(name: str) -> bool:
    return name[:5].lower() == "s3://"
