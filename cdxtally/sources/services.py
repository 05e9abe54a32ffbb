"""The public services' addresses, the pace that each asks for, and the flags that change it."""

import argparse
import re
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from cdxtally.errors import InputError
from cdxtally.names import shown
from cdxtally.net.retries import DEFAULT_RETRIES, DEFAULT_TIMEOUT, HttpError

if TYPE_CHECKING:
    from cdxtally.net.http import Client

COMMONCRAWL_API = "https://index.commoncrawl.org"
COMMONCRAWL_DATA = "https://data.commoncrawl.org"
WAYBACK_API = "https://web.archive.org"
CREDENTIALS = "CDXTALLY_SERVER"

# Seconds between requests, and after a 429 or 503 that names no time.
_PACES = {
    "archive.org": (2.5, 60.0),  # above 30 requests a minute it blocks the address
    "index.commoncrawl.org": (1.0, 5.0),
    "data.commoncrawl.org": (0.0, 1.0),
}


class Blocked(InputError):
    """The service has the data, or may have it, and will not give it to us."""


class Patience(NamedTuple):
    """The values of --delay, --retries and --timeout."""

    delay: float | None = None
    retries: int = DEFAULT_RETRIES
    timeout: float = DEFAULT_TIMEOUT

    @classmethod
    def of(cls, args: argparse.Namespace) -> "Patience":
        return cls(args.delay, args.retries, args.timeout)

    def client(self, url: str) -> "Client":
        from cdxtally.net.http import Client

        host = f".{urlsplit(url).hostname}"
        paces = (pace for domain, pace in _PACES.items() if host.endswith(f".{domain}"))
        interval, busy_wait = next(paces, (0.0, 0.0))
        return Client(
            interval=interval if self.delay is None else self.delay,
            retries=self.retries,
            timeout=self.timeout,
            busy_wait=busy_wait,
            credentials=CREDENTIALS,
        )


def add_patience(parser: argparse.ArgumentParser, timeout: float = DEFAULT_TIMEOUT) -> None:
    group = parser.add_argument_group(
        "requests",
        f"Credentials come from ~/.netrc, or from {CREDENTIALS}_USER and _PASSWORD,\n"
        "_TOKEN or _COOKIE.",
    )
    group.add_argument(
        "--delay",
        type=_seconds,
        metavar="SECONDS",
        help="the least time between requests (default: what a public service asks for, else 0)",
    )
    group.add_argument(
        "--retries",
        type=_count,
        default=DEFAULT_RETRIES,
        metavar="N",
        help=f"give up after N more tries without progress (default: {DEFAULT_RETRIES})",
    )
    group.add_argument(
        "--timeout",
        type=_some_seconds,
        default=timeout,
        metavar="SECONDS",
        help=f"try again after a silence this long (default: {timeout:.0f})",
    )


def web_url(text: str) -> str:
    """An http or https URL, without its last slash."""
    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return text if parts.query else text.rstrip("/")
    except ValueError:
        pass
    place = shown(text) if "://" in text[:8] else text.rpartition("@")[2]
    raise argparse.ArgumentTypeError(f"'{place}' is not an http:// or https:// URL")


def api_json(client: "Client", api: str, path: str, **params: str) -> Any:
    """A service's JSON. `api` is its server's root, or the whole address."""
    if not urlsplit(api).path.endswith(path.rpartition("/")[2]) and not urlsplit(api).query:
        try:
            return client.get_json(api + path, params=params)
        except HttpError as error:
            if error.status != 404:
                raise
    return client.get_json(api, params=params)


def _seconds(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text, re.ASCII) and float(text) <= 86400):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds, up to a day")
    return float(text)


def _some_seconds(text: str) -> float:
    if not (seconds := _seconds(text)):
        raise argparse.ArgumentTypeError("it must be above 0")
    return seconds


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)
