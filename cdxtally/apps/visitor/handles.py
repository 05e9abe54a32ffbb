"""Asking the handle API for the URL that a DOI is registered with."""

from typing import Any, NamedTuple
from urllib.parse import quote

from cdxtally import messages
from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.apps.visitor.settings import VisitSettings, user_agent
from cdxtally.errors import CdxtallyError
from cdxtally.names import shown
from cdxtally.net.http import Client
from cdxtally.net.retries import HttpError

_FOUND, _UNKNOWN_HANDLE, _NO_VALUES = 1, 100, 200  # values of `responseCode`
_MOST_ALIASES = 5
_MOST_FAILURES = 50  # in a row
_PROBE = "10.1000/1"  # any handle server has a record for this, or says that it has none
_NO_RECORD = "the reply is no handle record"


class Resolution(NamedTuple):
    outcome: Outcome
    url: str | None = None


class Resolver:
    """The user names this service, so it may be on a private address. Threads share it."""

    def __init__(self, settings: VisitSettings) -> None:
        self._address = settings.resolver.rstrip("/")
        headers = {"User-Agent": user_agent(settings.mailto)}
        self._client = Client(retries=3, timeout=settings.timeout, headers=headers)
        self._answered = False
        self._failures = 0

    def close(self) -> None:
        self._client.close()

    def resolve(self, doi: str) -> Resolution:
        """One DOI's failure is an outcome. An outage is an error, or it would skew every count."""
        try:
            resolution = self._follow_aliases(doi)
        except HttpError as error:
            if self._is_outage(error):
                raise CdxtallyError(
                    f"{shown(self._address)}: the resolver fails ({error.cause}); "
                    "check --resolver and the network, then run again"
                ) from error
            messages.warn(f"{error} (recorded as {Outcome.RESOLVER_ERROR})", once="resolver")
            return Resolution(Outcome.RESOLVER_ERROR)
        self._answered, self._failures = True, 0
        return resolution

    def _is_outage(self, error: HttpError) -> bool:
        """Failures in a row may all be of one prefix, whose own handle server is down."""
        self._failures += 1
        if not self._answered and error.status is not None:
            self._answered = error.cause != _NO_RECORD or self._is_handle_server()
        if self._failures >= _MOST_FAILURES and self._is_handle_server():
            self._failures = 0
        return not self._answered or self._failures >= _MOST_FAILURES

    def _is_handle_server(self) -> bool:
        try:
            self._values(_PROBE)
        except HttpError:
            return False
        return True

    def _follow_aliases(self, handle: str) -> Resolution:
        for _ in range(_MOST_ALIASES):
            values = self._values(handle)
            if values is None:
                return Resolution(Outcome.DOI_NOT_FOUND)
            # An alias stands for the whole record, so a URL beside it is out of date.
            if not (alias := _first_text(values, "HS_ALIAS")):
                url = _first_text(values, "URL")
                return Resolution(Outcome.OK if url else Outcome.NO_URL, url)
            handle = alias
        return Resolution(Outcome.NO_URL)

    def _values(self, handle: str) -> list[Any] | None:
        path = quote(handle, errors="replace")
        if {".", ".."} & set(path.split("/")):  # which would be read as a step up
            path = path.replace("/", "%2F")
        url = f"{self._address}/api/handles/{path}"
        response = self._client.get(url, accept=[404])
        try:
            reply = response.json()
            code, values = reply["responseCode"], reply.get("values", [])
        except (ValueError, LookupError, TypeError):
            code, values = None, None
        if code == _UNKNOWN_HANDLE:
            return None
        if code in (_FOUND, _NO_VALUES) and isinstance(values, list):
            return values
        message = f"{shown(url)}: {_NO_RECORD}; check --resolver"
        raise HttpError(message, response.status_code, _NO_RECORD)


def _first_text(values: list[Any], kind: str) -> str | None:
    for value in values:
        if isinstance(value, dict) and value.get("type") == kind:
            data = value.get("data")
            text = data.get("value") if isinstance(data, dict) else data
            if isinstance(text, str) and text.strip():
                return text.strip()
    return None
