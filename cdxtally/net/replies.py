"""Reading an HTTP reply, and saying in a few words why one did not come."""

import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import requests
import urllib3
from requests import Response

from cdxtally.names import shown
from cdxtally.net.retries import HttpError, PassingError

CHUNK = 512 << 10

# requests lets some errors of urllib3 and of the URL parser through.
FAILURES = (requests.RequestException, urllib3.exceptions.HTTPError, ValueError)

# The values of HttpError.cause when no whole reply came.
REFUSED = "the connection was refused"
UNKNOWN_HOST = "the host name does not resolve"
TIMED_OUT = "the server fell silent"
BROKEN_OFF = "the connection broke off"
UNREACHABLE = "the host cannot be reached"
BAD_TLS = "the secure connection failed"
BAD_ENCODING = "the reply's compression is corrupt"
BAD_URL = "this is not a valid http or https URL"
REDIRECT_LOOP = "the redirects do not end"


class ContentRange(NamedTuple):
    first: int
    last: int  # inclusive
    size: int | None  # of the whole file


def content_range(response: Response) -> ContentRange | None:
    header = response.headers.get("Content-Range", "").strip()
    found = re.fullmatch(r"bytes (\d{1,20})-(\d{1,20})/(?:(\d{1,20})|\*)", header, re.I | re.A)
    if not found:
        return None
    return ContentRange(int(found[1]), int(found[2]), int(found[3]) if found[3] else None)


def retry_after(header: str) -> float | None:
    """The seconds that a Retry-After asks us to wait, given as a number or as a date."""
    if re.fullmatch(r"\s*\d+(\.\d+)?\s*", header, re.ASCII):
        return float(header)
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)  # one that names no zone is in GMT too
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return None


def body_chunks(response: Response, decode: bool = True) -> Iterator[bytes]:
    """A streamed body as it arrives. One that is cut short raises PassingError."""
    try:
        while chunk := response.raw.read1(CHUNK, decode_content=decode):
            yield chunk
    except (*FAILURES, OSError) as error:
        raise failure(response.url, error) from None


def read_body(response: Response, limit: int, seconds: float | None = None) -> tuple[bytes, bool]:
    """At most `limit` decoded bytes of a streamed body, and whether they are all of it.

    `seconds` bounds the whole read, which a timeout does not if the server sends by drops.
    """
    body = bytearray()
    start = time.monotonic()
    for chunk in body_chunks(response):
        body += chunk
        if len(body) > limit:
            return bytes(body[:limit]), False
        if seconds is not None and time.monotonic() - start > seconds:
            raise passing(response.url, TIMED_OUT)
    return bytes(body), True


def error_text(response: Response) -> str:
    """The start of an error's body, on one line. Closes the reply."""
    with response, suppress(*FAILURES, OSError):
        return " ".join(next(response.iter_content(4096), b"").decode(errors="replace").split())
    return ""


def passing(url: str, cause: str) -> PassingError:
    fix = "check the address" if cause in (REFUSED, UNKNOWN_HOST) else "try again later"
    return PassingError(f"{shown(url)}: {cause}; {fix}", None, cause)


def failure(url: str, error: BaseException) -> HttpError:
    """A library's error in our words. Its own text can hold a password or a signed query."""
    chain = list(_causes(error))

    def involves(*kinds: type[BaseException]) -> bool:
        return any(isinstance(link, kinds) for link in chain)

    if involves(ssl.SSLCertVerificationError):
        fix = "its certificate is not trusted; to trust it, set REQUESTS_CA_BUNDLE"
        return HttpError(f"{shown(url)}: {BAD_TLS}, as {fix}", None, BAD_TLS)
    for cause, kinds in (
        (REFUSED, [ConnectionRefusedError]),
        (UNKNOWN_HOST, [socket.gaierror]),
        (TIMED_OUT, [TimeoutError]),
        (UNREACHABLE, [urllib3.exceptions.NewConnectionError]),
        (BAD_TLS, [requests.exceptions.SSLError]),
        (BAD_ENCODING, [urllib3.exceptions.DecodeError]),
        (BROKEN_OFF, [urllib3.exceptions.ProtocolError, requests.ConnectionError]),
    ):
        if involves(*kinds):
            return passing(url, cause)
    if involves(ValueError, requests.TooManyRedirects):
        cause = REDIRECT_LOOP if involves(requests.TooManyRedirects) else BAD_URL
        return HttpError(f"{shown(url)}: {cause}; check the address", None, cause)
    return passing(url, BROKEN_OFF)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it, up to an earlier failure of ours that was being handled."""
    while error is not None and not isinstance(error, HttpError):
        yield error
        error = error.__cause__ or error.__context__
