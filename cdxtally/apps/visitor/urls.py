"""URLs as strangers write them. Nothing here fails on a broken one."""

import re
from urllib.parse import quote, urljoin, urlsplit

from cdxtally.names import is_http
from cdxtally.urls.hosts import url_host

_HOST_NAME = re.compile(r"[a-z0-9_:][a-z0-9_.:-]{0,252}")
_PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))


def host_in(url: str) -> str:
    """A URL's host as it is written, in lower case. Empty if it has none."""
    try:
        return urlsplit(url.replace("\\", "/")).hostname or ""
    except ValueError:
        return ""


def domain_of(url: str | None) -> str | None:
    """The full host name, in the spelling that summaries use, but with any `www`."""
    host = url_host(url) if url and host_in(url) else None
    return host if host and _HOST_NAME.fullmatch(host) else None


def is_web_url(url: str) -> bool:
    return is_http(url) and bool(host_in(url))


def join(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference.strip())
    except ValueError:
        return reference


def header_text(value: str) -> str:
    """A header that holds a URL. It arrives as Latin-1, but servers send UTF-8 or any bytes."""
    raw = value.encode("latin-1", errors="replace")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return quote(raw, safe=_PRINTABLE_ASCII)
