"""The connections under requests, and the kind that reaches public addresses only."""

import http.client
import io
import re
import socket
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connectionpool import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import ConnectTimeoutError, NameResolutionError

from cdxtally.net import addresses
from cdxtally.net.replies import CHUNK

_POOL_SIZE = 32
_NEXT_CHUNK = re.compile(rb"\r\n([0-9a-fA-F]{1,8})\r\n")


class _WideResponse(http.client.HTTPResponse):
    """Reads in large pieces. Java servers send 4 kB chunks, too small to handle one by one."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fp = io.BufferedReader(self.fp.detach(), CHUNK)

    def read1(self, n: int = -1) -> bytes:
        """Also takes the chunks that wait in the buffer. The base class does the rest."""
        first = super().read1(n)
        if not (first and self.chunked and self.chunk_left == 0):
            return first
        buffered = self.fp.peek()
        view = memoryview(buffered)
        parts: list[bytes | memoryview] = [first]
        room, taken = (CHUNK if n < 0 else n) - len(first), 0
        while header := _NEXT_CHUNK.match(buffered, taken):
            size, start = int(header[1], 16), header.end()
            if not 0 < size <= room:
                break
            if start + size > len(buffered):  # the next read finishes this chunk
                parts.append(view[start:])
                self.chunk_left, taken = start + size - len(buffered), len(buffered)
                break
            stride = len(header[0]) + size
            count = min(room // size, (len(buffered) - taken) // stride)
            if not _repeats(header[0], buffered, taken, stride, count):
                count = 1
            room, taken = room - count * size, taken + count * stride
            parts += [view[at : at + size] for at in range(start, taken, stride)]
        self.fp.read(taken)
        return b"".join(parts)


def _repeats(header: bytes, data: bytes, start: int, stride: int, count: int) -> bool:
    """Whether `count` chunks in a row have this header, checked a column of bytes at a time."""
    return data.startswith(header, start + stride) and all(
        data[start + at : start + count * stride : stride].count(byte) == count
        for at, byte in enumerate(header)
    )


class _Wide(HTTPConnection):
    response_class = _WideResponse


class _Guarded(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Resolve the name once, and connect to the very address that was judged."""
        name = self._dns_host
        try:
            *first, last = addresses.public_addresses(name)
        except socket.gaierror as error:
            raise NameResolutionError(name, self, error) from error
        try:
            for address in first:
                self._dns_host = address
                try:
                    return super()._new_conn()
                except ConnectTimeoutError:  # the base class of every failure to connect
                    continue
            self._dns_host = last
            return super()._new_conn()
        finally:
            self._dns_host = name  # for the Host header and the certificate


class Adapter(HTTPAdapter):
    """A pool of connections that threads may share."""

    connection_class: type[HTTPConnection] = _Wide

    def __init__(self) -> None:
        super().__init__(pool_connections=_POOL_SIZE, pool_maxsize=_POOL_SIZE)

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        secure = type("SecureConnection", (self.connection_class, HTTPSConnection), {})

        class Pool(HTTPConnectionPool):
            ConnectionCls = self.connection_class

        class SecurePool(HTTPSConnectionPool):
            ConnectionCls = secure

        super().init_poolmanager(*args, **options)
        self.poolmanager.pool_classes_by_scheme = {"http": Pool, "https": SecurePool}


class GuardedAdapter(Adapter):
    """Raises RefusedAddress before any packet goes to an address that is not public."""

    connection_class = _Guarded

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        options["proxies"] = {}  # a proxy would resolve the name itself, out of our sight
        return super().send(request, *args, **options)
