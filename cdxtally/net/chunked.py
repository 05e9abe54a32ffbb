"""Chunked HTTP bodies in large pieces.

Java servers send 4 kB chunks, and passing each through urllib3 costs more than counting its rows.
"""

import io
import re
import socket
from http.client import HTTPResponse, IncompleteRead
from types import SimpleNamespace
from typing import Any, cast

from cdxtally.net.replies import CHUNK

_LINE_LIMIT = 64 << 10
_TRAILER_LIMIT = 100
_SIZE_LINE = re.compile(rb"\s*([0-9a-fA-F]{1,16})\s*(?:;.*)?\r?\n")
_NEXT_CHUNK = re.compile(rb"\r\n([0-9a-fA-F]{1,8})\r\n")


class JoiningResponse(HTTPResponse):
    """Its `read1` takes all the chunks that have arrived. Do not mix that with other reads."""

    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        self._wire = cast(io.BufferedReader, sock.makefile("rb", CHUNK))
        self._unread: int | None = None  # of the current chunk; None before the first
        super().__init__(
            cast(Any, SimpleNamespace(makefile=lambda _: self._wire)), *args, **options
        )

    def read1(self, n: int = -1) -> bytes:
        if (
            self._wire.closed
            or not n
            or self.getheader("Transfer-Encoding", "").lower() != "chunked"
        ):
            return super().read1(n)
        if not (size := self._unread or self._start_chunk()):
            self._finish()
            return b""
        room = CHUNK if n < 0 else n
        if not (first := self._wire.read1(min(size, room))):
            raise IncompleteRead(b"")
        self._unread = size - len(first)
        return first if self._unread else b"".join([first, *self._arrived(room - len(first))])

    def _start_chunk(self) -> int:
        ended = self._unread is None or self._wire.read(2) == b"\r\n"
        if not (found := ended and _SIZE_LINE.fullmatch(self._wire.readline(_LINE_LIMIT))):
            raise IncompleteRead(b"")
        return int(found[1], 16)

    def _finish(self) -> None:
        """Read the trailer too, so that the connection can serve another request."""
        for _ in range(_TRAILER_LIMIT):
            if not self._wire.readline(_LINE_LIMIT).strip():
                self.close()
                return
        raise IncompleteRead(b"")

    def _arrived(self, room: int) -> list[memoryview]:
        """The chunks that wait in the buffer, as far as their headers are plain."""
        buffered = self._wire.peek()
        view, parts, taken = memoryview(buffered), [], 0
        while header := _NEXT_CHUNK.match(buffered, taken):
            size, start = int(header[1], 16), header.end()
            if not 0 < size <= room:
                break
            if start + size > len(buffered):  # the next read finishes this chunk
                parts.append(view[start:])
                self._unread, taken = start + size - len(buffered), len(buffered)
                break
            stride = len(header[0]) + size
            count = min(room // size, (len(buffered) - taken) // stride)
            if not _repeats(header[0], buffered, taken, stride, count):
                count = 1
            room, taken = room - count * size, taken + count * stride
            parts += [view[at : at + size] for at in range(start, taken, stride)]
        self._wire.read(taken)
        return parts


def _repeats(header: bytes, data: bytes, start: int, stride: int, count: int) -> bool:
    """Whether `count` chunks in a row have this header, checked a column of bytes at a time."""
    return data.startswith(header, start + stride) and all(
        data[start + at : start + count * stride : stride].count(byte) == count
        for at, byte in enumerate(header)
    )
