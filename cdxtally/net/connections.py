"""The connections under requests, and the kind that reaches public addresses only."""

import socket
from typing import Any, cast
from urllib.parse import urlsplit

import requests
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connectionpool import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import ConnectTimeoutError
from urllib3.util import parse_url

from cdxtally.net import addresses
from cdxtally.net.chunked import JoiningResponse

_POOL_SIZE = 32


class _Connection(HTTPConnection):
    response_class = JoiningResponse


class _SecureConnection(HTTPSConnection):
    response_class = JoiningResponse


class _ConnectionPool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecureConnectionPool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class Adapter(HTTPAdapter):
    """A pool of connections that threads may share."""

    def __init__(self) -> None:
        super().__init__(pool_connections=_POOL_SIZE, pool_maxsize=_POOL_SIZE)

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, **options)
        pools = {"http": _ConnectionPool, "https": _SecureConnectionPool}
        self.poolmanager.pool_classes_by_scheme = pools


class _PinnedRequest(PreparedRequest):
    """A request that goes to `address`, while its Host header and certificate go by the name."""

    def __init__(self, request: PreparedRequest, address: str) -> None:
        vars(self).update(vars(request.copy()))
        self.address = address
        parts = parse_url(request.url or "")
        usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
        host = (parts.host or "").rstrip(".")
        self.headers.setdefault("Host", host if usual else f"{host}:{parts.port}")


class GuardedAdapter(Adapter):
    """Raises RefusedAddress before any packet goes to an address that is not public."""

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        """Resolve the name once, and connect to the very address that was judged."""
        options["proxies"] = {}  # a proxy would resolve the name itself, out of our sight
        try:
            *first, last = addresses.public_addresses(urlsplit(request.url or "").hostname or "")
        except socket.gaierror as error:
            raise requests.ConnectionError(error, request=request) from error
        for address in first:
            try:
                return super().send(_PinnedRequest(request, address), *args, **options)
            except requests.ConnectionError as error:
                # The base class of every failure to connect.
                if not isinstance(getattr(error.args[0], "reason", None), ConnectTimeoutError):
                    raise
        return super().send(_PinnedRequest(request, last), *args, **options)

    def build_connection_pool_key_attributes(
        self, request: PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        place, settings = super().build_connection_pool_key_attributes(request, verify, cert)
        named = {"server_hostname": place["host"].rstrip(".")} if place["scheme"] == "https" else {}
        return {**place, "host": cast(_PinnedRequest, request).address}, {**settings, **named}
