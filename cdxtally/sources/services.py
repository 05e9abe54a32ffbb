"""The public services' addresses, and the pace that each asks for."""

from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from cdxtally.errors import InputError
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

    def shared_by(self, workers: int) -> "Patience":
        """For each of some processes, so that together they keep the delay."""
        return self._replace(delay=self.delay and self.delay * workers)

    def client(self, url: str, credentials: str = CREDENTIALS) -> "Client":
        from cdxtally.net.http import Client

        host = f".{urlsplit(url).hostname}"
        paces = (pace for domain, pace in _PACES.items() if host.endswith(f".{domain}"))
        interval, busy_wait = next(paces, (0.0, 0.0))
        return Client(
            interval=interval if self.delay is None else self.delay,
            retries=self.retries,
            timeout=self.timeout,
            busy_wait=busy_wait,
            credentials=credentials,
        )


def api_json(client: "Client", api: str, path: str, **params: str) -> Any:
    """A service's JSON. `api` is its server's root, or the whole address."""
    if not urlsplit(api).path.endswith(path.rpartition("/")[2]) and not urlsplit(api).query:
        try:
            return client.get_json(api + path, params=params)
        except HttpError as error:
            if error.status != 404:
                raise
    return client.get_json(api, params=params)
