"""Inputs behind http(s) and s3:// URLs, read whole or by range."""

import errno
import io
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple
from zlib import crc32

from requests import Response

from cdxtally.runtime import replies
from cdxtally.runtime.errors import InputError
from cdxtally.runtime.http import Client
from cdxtally.runtime.inputs import shown
from cdxtally.runtime.retries import HttpError, PassingError, Retries

CREDENTIALS = "CDXTALLY_HTTP"
_BUFFER = 64 << 10


class Version(NamedTuple):
    """What tells a file from the one that replaced it."""

    size: int | None
    tag: str | None

    @classmethod
    def of(cls, response: Response) -> "Version":
        headers = response.headers
        tag = headers.get("ETag") or headers.get("Last-Modified")
        if given := replies.content_range(response):
            return cls(given.size, tag)
        length = headers.get("Content-Length", "")
        framed = length.isascii() and length.isdigit() and "Transfer-Encoding" not in headers
        return cls(int(length) if framed else None, tag)

    def check(self, name: str, later: "Version") -> None:
        if any(
            old is not None and new is not None and old != new
            for old, new in zip(self, later, strict=True)
        ):
            raise changed(name)


def changed(name: str) -> InputError:
    return InputError(f"{shown(name)}: the file changed while it was read; run again")


def download(name: str, client: Client | None = None) -> Iterator[bytes]:
    """A URL's bytes as they are stored, in chunks that are not empty: all of them, or an error."""
    if _is_s3(name):
        from cdxtally.runtime import s3

        yield from s3.download(name)
    elif client:
        yield from _Download(name, client).chunks()
    else:
        with Client(credentials=CREDENTIALS) as client:
            yield from _Download(name, client).chunks()


class _Download:
    """Resumes by range if the server vouches for the file, else reads past what it has."""

    def __init__(self, url: str, client: Client) -> None:
        self.url, self.client = url, client
        self.version: Version | None = None
        self.position = 0
        self.checksum = 0  # of the bytes before `position`

    def chunks(self) -> Iterator[bytes]:
        retries = Retries(self.client.retries)
        while True:
            try:
                for chunk in self._rest():
                    self.position += len(chunk)
                    self.checksum = crc32(chunk, self.checksum)
                    retries.progressed()
                    yield chunk
                if self.version and self.version.size not in (None, self.position):
                    raise replies.passing(self.url, replies.BROKEN_OFF)
                return
            except PassingError as error:
                self.client.back_off(retries, error)

    def _rest(self) -> Iterator[bytes]:
        # Undecoded: a server that labels a .gz file as gzip-encoded still counts stored bytes.
        headers = {"Accept-Encoding": "identity"}
        if self.position and self.version and self.version != (None, None):
            headers["Range"] = f"bytes={self.position}-"
        with self.client.send("GET", self.url, [416], headers=headers, stream=True) as response:
            if response.status_code == 416:
                if response.headers.get("Content-Range") == f"bytes */{self.position}":
                    return  # the connection broke after the last byte
                raise changed(self.url)
            self.version = self.version or Version.of(response)
            self.version.check(self.url, Version.of(response))
            chunks = replies.body_chunks(response, decode=False)
            if response.status_code != 206:
                yield from self._past_known(chunks)
            elif (given := replies.content_range(response)) and given.first == self.position:
                self.version = self.version._replace(size=self.version.size or given.size)
                yield from chunks
            else:
                raise HttpError(
                    f"{shown(self.url)}: the server sent the wrong part; download the file first"
                )

    def _past_known(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """What a reply that starts over has beyond `position`, if it agrees up to there."""
        left, checksum, rest = self.position, 0, b""
        while left and (chunk := next(chunks, b"")):
            known, rest = chunk[:left], chunk[left:]
            checksum = crc32(known, checksum)
            left -= len(known)
        if left or checksum != self.checksum:
            raise changed(self.url)
        if rest:
            yield rest
        yield from chunks


def open_seekable(name: str, client: Client | None = None) -> BinaryIO:
    """A URL as a file that fetches the ranges that are read. For one thread at a time."""
    if _is_s3(name):
        from cdxtally.runtime import s3

        raw = RangeFile(name, *s3.range_reader(name))
    else:
        raw = _http_file(name, client)
    return io.BufferedReader(raw, _BUFFER)


def _http_file(url: str, shared: Client | None) -> "RangeFile":
    client = shared or Client(credentials=CREDENTIALS)

    def probe() -> Version:
        response, _ = client.open_range(url, "0-0")
        with response:
            replies.read_body(response, 1)  # which frees the connection for the next request
            return Version.of(response)

    def read(offset: int, length: int) -> bytes:
        return client.read_range(
            url, offset, length, lambda response: version.check(url, Version.of(response))
        )

    try:
        version = client.persist(probe)
    except HttpError as error:
        if error.status != 416:
            raise
        version = Version(0, None)
    if version.size is None:
        raise HttpError(f"{shown(url)}: the server gives no size; download the file first")
    return RangeFile(url, version.size, read, None if shared else client.close)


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


def _is_s3(name: str) -> bool:
    return name[:5].lower() == "s3://"
