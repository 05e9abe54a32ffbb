"""The one HTTP layer. Every failure is a retries.HttpError, with no credentials in its message.

with Client(interval=1.0) as client:                 # one for each service; threads share it
    works = client.get_json(url, params={"rows": 20})
    record = client.read_range(url, offset, length)

with UntrustedClient(args.allow_private) as client:  # for URLs that strangers chose
    with client.hop(url, cookies) as response:
        body, whole = replies.read_body(response, limit=5 << 20, seconds=60)
"""

import os
import threading
from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import Any, Self, TypeVar

import requests
from requests import PreparedRequest, Response
from requests.auth import HTTPBasicAuth
from requests.cookies import RequestsCookieJar
from requests.utils import get_auth_from_url

from cdxtally import __version__
from cdxtally.messages import excerpt
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.connections import Adapter, GuardedAdapter
from cdxtally.net.replies import ContentRange
from cdxtally.net.retries import (
    DEFAULT_RETRIES,
    DEFAULT_TIMEOUT,
    HttpError,
    PassingError,
    RateLimit,
    Retries,
    persist,
)

Result = TypeVar("Result")

USER_AGENT = f"cdxtally/{__version__}"
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class Client:
    """A service that the user named.

    `interval` is the least time between requests; change `client.rate.interval` to follow a
    service's rate headers. `timeout` bounds each silence. `busy_wait` is the least pause after a
    429 or 503 without Retry-After. Credentials come from the URL, from netrc, or with
    `credentials="X"` from the variables X_USER and X_PASSWORD, X_TOKEN, X_API_KEY or X_COOKIE.
    """

    def __init__(
        self,
        *,
        interval: float = 0.0,
        retries: int = DEFAULT_RETRIES,
        timeout: float = DEFAULT_TIMEOUT,
        busy_wait: float = 0.0,
        credentials: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.rate = RateLimit(interval)
        self.retries, self.timeout, self.busy_wait = retries, timeout, busy_wait
        self._auth, cookie = _credentials(credentials) if credentials else (None, {})
        self._headers = {"User-Agent": USER_AGENT, **cookie, **(headers or {})}
        self._adapter = Adapter()
        self._local = threading.local()
        self.answered = False  # the server has replied at least once

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._adapter.close()

    def send(self, method: str, url: str, accept: Container[int] = (), **options: Any) -> Response:
        """One try, with the options of requests. A status is an error unless 2XX or accepted."""
        if not hasattr(self._local, "session"):  # threads share connections, but not a session
            self._local.session = _prepared(requests.Session(), self._adapter, self._headers)
            self._local.session.auth = self._auth
        self.rate.wait()
        try:
            if any(named := get_auth_from_url(url)):  # requests would let netrc win
                options = {"auth": tuple(map(os.fsencode, named)), **options}
            response: Response = self._local.session.request(
                method, url, timeout=self.timeout, **options
            )
        except replies.FAILURES as error:
            raise replies.failure(url, error) from None
        self.answered = True
        if 200 <= response.status_code < 300 or response.status_code in accept:
            return response
        raise self.refusal(response)

    def refusal(self, response: Response, text: str | None = None) -> HttpError:
        """The error for a reply's status. Give `text` if you have read the body."""
        status = response.status_code
        text = replies.error_text(response) if text is None else text
        cause = f"the server answered {status}"
        if status in (401, 403, 407):  # without the body, which may quote them
            return HttpError(
                f"{shown(response.url)}: {cause}; check the credentials", status, cause
            )
        detail = f" ({excerpt(text, 160)})" if text and not text.startswith("<") else ""
        start = f"{shown(response.url)}: {cause}{detail}"
        if status not in PASSING_STATUSES:
            return HttpError(f"{start}; check the address", status, cause)
        error = PassingError(f"{start}; try again later", status, cause)
        asked = replies.retry_after(response.headers.get("Retry-After", ""))
        error.wait = asked if asked is not None else self.busy_wait if status in (429, 503) else 0.0
        return error

    def persist(self, attempt: Callable[[], Result]) -> Result:
        """Call `attempt` until it raises no PassingError, or the retries are spent."""
        return persist(attempt, partial(self.back_off, Retries(self.retries)))

    def back_off(self, retries: Retries, error: PassingError) -> None:
        """`retries.failed`, with the other threads held back too if the server asked for it."""
        if not self.answered and error.cause in (replies.REFUSED, replies.UNKNOWN_HOST):
            retries.limit = min(retries.limit, 2)  # more likely a typing error than an outage
        retries.failed(error, self.rate)

    def request(
        self, method: str, url: str, accept: Container[int] = (), **options: Any
    ) -> Response:
        """`send`, with retries: only for requests that are safe to repeat."""
        return self.persist(lambda: self.send(method, url, accept, **options))

    def get(self, url: str, accept: Container[int] = (), **options: Any) -> Response:
        return self.request("GET", url, accept, **options)

    def get_json(self, url: str, **options: Any) -> Any:
        response = self.get(url, **options)
        try:
            return response.json()
        except (ValueError, RecursionError):
            message = f"the reply is not JSON ({excerpt(response.content)}); check the address"
            raise HttpError(f"{shown(url)}: {message}", response.status_code) from None

    def open_range(self, url: str, span: str) -> tuple[Response, ContentRange]:
        """One try at `bytes=SPAN`, with the body unread. Any reply but a 206 is an error."""
        headers = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
        response = self.send("GET", url, headers=headers, stream=True)
        if response.status_code != 206 or not (given := replies.content_range(response)):
            response.close()
            message = "the server does not serve byte ranges; download the file first"
            raise HttpError(f"{shown(url)}: {message}", response.status_code)
        return response, given

    def read_range(
        self, url: str, offset: int, length: int, check: Callable[[Response], None] | None = None
    ) -> bytes:
        """Exactly these bytes of a file. `check` sees each reply before its body is read."""
        data = bytearray()
        retries = Retries(self.retries)
        while len(data) < length:
            first, last = offset + len(data), offset + length - 1
            try:
                response, given = self.open_range(url, f"{first}-{last}")
                with response:
                    if check:
                        check(response)
                    if given.first != first or not first <= given.last <= last:
                        raise _wrong_range(url, f"{first}-{last}", given)
                    if given.size is not None and given.size <= last:
                        raise _wrong_range(url, f"{first}-{last}", given)
                    for chunk in replies.body_chunks(response, decode=False):
                        data += chunk
                        if offset + len(data) > given.last + 1:
                            raise _wrong_range(url, f"{first}-{last}", given)
                        retries.progressed()
                if offset + len(data) <= given.last:
                    raise replies.passing(url, replies.BROKEN_OFF)
            except PassingError as error:
                self.back_off(retries, error)
        return bytes(data)


class UntrustedClient:
    """For URLs that strangers chose: no retries, no redirects, and none of our credentials.

    Unless `allow_private`, a hop to an address that is not public raises
    addresses.RefusedAddress, and proxies are not used. Threads may share it.
    """

    def __init__(
        self,
        allow_private: bool = False,
        *,
        timeout: float = 30.0,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.timeout = timeout
        self._headers = {"User-Agent": USER_AGENT, **(headers or {})}
        self._adapter = Adapter() if allow_private else GuardedAdapter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._adapter.close()

    def hop(self, url: str, cookies: RequestsCookieJar | None = None) -> Response:
        """One GET, whatever its status, with the body unread. `cookies` is sent and updated."""
        session = _prepared(_SingleHop(), self._adapter, self._headers)
        session.auth = lambda request: request  # with no auth at all, requests reads netrc
        if cookies is not None:
            session.cookies = cookies
        try:
            return session.get(url, timeout=self.timeout, stream=True)
        except replies.FAILURES as error:
            raise replies.failure(url, error) from None


class _SingleHop(requests.Session):
    def get_redirect_target(self, resp: Response) -> None:
        """Even when told not to follow a redirect, requests would read its whole body."""


def _prepared(
    session: requests.Session, adapter: Adapter, headers: Mapping[str, str]
) -> requests.Session:
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    session.headers.update(headers)
    return session


def _credentials(
    prefix: str,
) -> tuple[Callable[[PreparedRequest], PreparedRequest] | None, dict[str, str]]:
    def variable(name: str) -> str:
        value = os.environ.get(f"{prefix}_{name}", "").strip()
        if name not in ("USER", "PASSWORD") and not (value.isascii() and value.isprintable()):
            raise HttpError(f"{prefix}_{name}: no header can carry this value; set it again")
        return value

    def authorize(request: PreparedRequest) -> PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}" if token else f"ApiKey {key}"
        return request

    token, key, user = variable("TOKEN"), variable("API_KEY"), variable("USER")
    cookie = {"Cookie": variable("COOKIE")} if variable("COOKIE") else {}
    if token or key:
        return authorize, cookie
    password = os.environb.get(f"{prefix}_PASSWORD".encode(), b"")
    return (HTTPBasicAuth(os.fsencode(user), password) if user else None), cookie


def _wrong_range(url: str, asked: str, given: ContentRange) -> HttpError:
    return HttpError(
        f"{shown(url)}: asked for bytes {asked}, the server sent {given.first}-{given.last} "
        f"of {given.size or 'a file'}; check that the file is whole and matches its index",
        206,
    )
