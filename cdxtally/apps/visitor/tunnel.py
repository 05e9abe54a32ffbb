"""The browser's only way to the network: a SOCKS5 proxy that lasts for one visit.

Playwright's routes see neither redirects nor every kind of connection, and Chromium would look
each name up again after we had judged it. A proxy sees everything, and connects to the very
address that it judged.
"""

import asyncio
import ipaddress
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.net import threads
from cdxtally.net.addresses import RefusedAddress, all_addresses, public_addresses

# RFC 1928
_NO_AUTHENTICATION = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_FAILED = b"\x05\x01\x00\x01" + bytes(6)
_CONNECT = 1
_ADDRESS_LENGTHS = {1: 4, 4: 16}  # by type; any other type is a name

_CHUNK = 64 << 10


class TunnelEnds(NamedTuple):
    """The two ends of the path between this machine and the browser's."""

    ours: str = "127.0.0.1"
    theirs: str = "127.0.0.1"


class Tunnel:
    def __init__(self, link: TunnelEnds, allow_private: bool, byte_limit: int) -> None:
        self._link, self._allow_private, self._byte_limit = link, allow_private, byte_limit
        self._connections: set[asyncio.Task[None]] = set()
        self.failures: dict[str, Outcome] = {}  # by host, since the browser is not told why

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        """The proxy's URL."""
        server = await asyncio.start_server(self._accept, self._link.ours, 0)
        try:
            yield f"socks5://{self._link.ours}:{server.sockets[0].getsockname()[1]}"
        finally:
            server.close()
            for connection in self._connections:
                connection.cancel()

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        peer = writer.get_extra_info("peername")
        if not peer or peer[0] not in self._link:
            writer.close()
            return
        connection = asyncio.create_task(self._relay(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _relay(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(OSError, EOFError):
            remote = await self._connect(*await _read_request(reader, writer))
            writer.write(_CONNECTED if remote else _FAILED)
            if remote:
                remote_reader, remote_writer = remote
                await asyncio.gather(
                    self._copy(reader, remote_writer), self._copy(remote_reader, writer)
                )

    async def _connect(self, host: str, port: int) -> tuple[StreamReader, StreamWriter] | None:
        try:
            look_up = all_addresses if self._allow_private else public_addresses
            addresses = await threads.call(look_up, host)
        except RefusedAddress:
            self.failures[host] = Outcome.PRIVATE_ADDRESS
            return None
        except OSError:
            self.failures[host] = Outcome.DNS_ERROR
            return None
        for address in addresses:
            with suppress(OSError):
                return await asyncio.open_connection(address, port)
        return None

    async def _copy(self, reader: StreamReader, writer: StreamWriter) -> None:
        left = self._byte_limit  # an endless reply would fill the browser's memory
        try:
            while left > 0 and (chunk := await reader.read(_CHUNK)):
                left -= len(chunk)
                writer.write(chunk)
                await writer.drain()
        finally:
            writer.close()


async def _read_request(reader: StreamReader, writer: StreamWriter) -> tuple[str, int]:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    _, command, _, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise ConnectionAbortedError
    if kind in _ADDRESS_LENGTHS:
        host = str(ipaddress.ip_address(await reader.readexactly(_ADDRESS_LENGTHS[kind])))
    else:
        (length,) = await reader.readexactly(1)
        host = (await reader.readexactly(length)).decode("latin-1")
    return host, int.from_bytes(await reader.readexactly(2))
