"""How an attempt to reach a landing page can end."""

from enum import StrEnum

from cdxtally.apps.visitor.records import Record, damaged, optional


class Outcome(StrEnum):
    OK = "ok"
    # The resolver gave no resource URL.
    DOI_NOT_FOUND = "doi-not-found"
    NO_URL = "no-url"
    RESOLVER_ERROR = "resolver-error"
    # A server answered, but not with the whole page.
    HTTP_ERROR = "http-error"
    BOT_CHALLENGE = "bot-challenge"
    PDF = "pdf"
    NOT_HTML = "not-html"
    TOO_LARGE = "too-large"
    REDIRECT_LOOP = "redirect-loop"
    # No usable answer came.
    TIMEOUT = "timeout"
    DNS_ERROR = "dns-error"
    TLS_ERROR = "tls-error"
    CONNECTION_ERROR = "connection-error"
    BAD_URL = "bad-url"
    PRIVATE_ADDRESS = "private-address"
    BROWSER_CRASH = "browser-crash"


# What may well go better another time.
PASSING = (
    Outcome.RESOLVER_ERROR,
    Outcome.HTTP_ERROR,
    Outcome.TIMEOUT,
    Outcome.DNS_ERROR,
    Outcome.TLS_ERROR,
    Outcome.CONNECTION_ERROR,
    Outcome.BROWSER_CRASH,
)
_NAMES = frozenset(Outcome)


def outcome_in(record: Record, field: str) -> str | None:
    name = optional(record, field, str)
    if name is not None and name not in _NAMES:
        raise damaged(field)
    return name
