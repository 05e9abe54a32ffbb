"""Connections for requests that reach public addresses only."""

import socket
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.connectionpool import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import ConnectTimeoutError, NameResolutionError

from cdxtally.runtime import addresses


class _Connection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Resolve the name once, and connect to the very address that was judged."""
        name = self._dns_host
        try:
            *first, last = addresses.public_addresses(name)
        except socket.gaierror as error:
            raise NameResolutionError(name, self, error) from error
        try:
            for self._dns_host in first:
                try:
                    return super()._new_conn()
                except ConnectTimeoutError:  # the base class of every failure to connect
                    continue
            self._dns_host = last
            return super()._new_conn()
        finally:
            self._dns_host = name  # for the Host header and the certificate


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class GuardedAdapter(HTTPAdapter):
    """Raises RefusedAddress before any packet goes to an address that is not public."""

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, **options)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        options["proxies"] = {}  # a proxy would resolve the name itself, out of our sight
        return super().send(request, *args, **options)
