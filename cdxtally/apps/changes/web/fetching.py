"""Fetching a page that a caller named. Every hop passes the guard against private addresses."""

from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Unreadable, Version
from cdxtally.apps.changes.pages.parsing import PAGE_LIMIT
from cdxtally.errors import InputError, UsageError
from cdxtally.messages import excerpt
from cdxtally.names import is_http, shown

_HOP_LIMIT = 10
_SECONDS = 60
_REDIRECTS = (301, 302, 303, 307, 308)


class Hop(NamedTuple):
    url: str
    status: int
    seconds: int
    headers: dict[str, str]


class Document(NamedTuple):
    given: str  # the URL, path or text, as the caller gave it
    version: Version
    hops: tuple[Hop, ...] = ()


def fetch(given: str, allow_private: bool) -> Document:
    from cdxtally.net.http import UntrustedClient
    from cdxtally.net.replies import read_body

    if not is_http(url := given.strip()):
        raise UsageError(
            f"{excerpt(url)} is not an http or https URL; for HTML, the source is text"
        )
    hops: list[Hop] = []
    with UntrustedClient(allow_private) as client:
        while len(hops) < _HOP_LIMIT:
            with client.hop(url) as response:
                status, headers = response.status_code, response.headers
                hops.append(
                    Hop(url, status, round(response.elapsed.total_seconds()), dict(headers))
                )
                if status not in _REDIRECTS or "Location" not in headers:
                    body, is_whole = read_body(response, PAGE_LIMIT, _SECONDS)
                    if not is_whole:
                        raise Unreadable(f"{shown(url)} is larger than {PAGE_LIMIT >> 20} MB")
                    media_type = headers.get("Content-Type", "")
                    robots = headers.get("X-Robots-Tag", "")
                    version = Version(body, url, status, media_type, robots=robots)
                    return Document(given, version, tuple(hops))
            if not is_http(url := urls.follow(url, headers["Location"])):
                raise InputError(f"{shown(given)}: it redirects off the web; check the address")
    raise InputError(f"{shown(given)}: more than {_HOP_LIMIT} redirects; check the address")
