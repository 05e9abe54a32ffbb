"""Serving a WSGI application: `add_address(parser)`, then `serve(app, args.host, args.port)`."""

import argparse
import errno
import socket
from collections.abc import Callable
from typing import Any

from cdxtally import messages
from cdxtally.errors import CdxtallyError

LOOPBACK = "127.0.0.1"


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 0 to 65535")
    return int(text)


def add_address(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument(
        "--host",
        default=LOOPBACK,
        help=f"the address to listen on (default: {LOOPBACK}, this machine only)",
    )
    parser.add_argument(
        "--port",
        type=port_number,
        default=port,
        help=f"the port to listen on; 0 takes a free one (default: {port})",
    )


def serve(app: Callable[..., Any], host: str, port: int, threads: int = 8, **options: Any) -> None:
    """Say `serving on http://HOST:PORT/`, then serve until Ctrl-C or SIGTERM, and return.

    `options` are those of waitress, such as `max_request_body_size`.
    """
    import logging

    from waitress.server import create_server

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a busy spell is no news
    with _listen(host, port) as listener:
        server = create_server(
            app,
            sockets=[listener],
            threads=threads,
            ident="cdxtally",
            asyncore_use_poll=True,  # select() fails once a descriptor is above 1023
            **options,
        )
        name = f"[{host}]" if ":" in host else host
        messages.say(f"serving on http://{name}:{listener.getsockname()[1]}/")
        server.run()  # catches the interrupt, and lets the requests under way finish


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, ValueError) as error:
        problem = {
            errno.EADDRINUSE: "the port is in use; choose another --port",
            errno.EACCES: "this user may not open the port; choose a --port above 1023",
        }.get(getattr(error, "errno", 0), "this is not an address of this machine; check --host")
        raise CdxtallyError(f"{host}:{port}: {problem}") from error
