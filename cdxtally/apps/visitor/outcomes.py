"""How an attempt to reach a landing page can end."""

from collections.abc import Container
from enum import StrEnum

from cdxtally.apps.visitor.records import NEWEST_VERSION, VERSION, JsonRecord, damaged, optional


class Outcome(StrEnum):
    OK = "ok"
    # The resolver gave no resource URL.
    DOI_NOT_FOUND = "doi-not-found"
    NO_URL = "no-url"
    RESOLVER_ERROR = "resolver-error"
    # A server answered, but not with the whole page.
    HTTP_ERROR = "http-error"
    BOT_CHALLENGE = "bot-challenge"
    CONSENT_WALL = "consent-wall"
    RATE_LIMITED = "rate-limited"
    PDF = "pdf"
    NOT_HTML = "not-html"
    TOO_LARGE = "too-large"
    REDIRECT_LOOP = "redirect-loop"
    # The page was not asked for.
    ROBOTS_DISALLOWED = "robots-disallowed"
    ROBOTS_ERROR = "robots-error"
    # No usable answer came.
    TIMEOUT = "timeout"
    DNS_ERROR = "dns-error"
    TLS_ERROR = "tls-error"
    CONNECTION_ERROR = "connection-error"
    BAD_URL = "bad-url"
    PRIVATE_ADDRESS = "private-address"
    BROWSER_CRASH = "browser-crash"


class Stopped(Exception):
    """A trace ends here, without a page."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


BUSY_STATUSES = (429, 503)
BY_ROBOTS = (Outcome.ROBOTS_DISALLOWED, Outcome.ROBOTS_ERROR)
# What may well go better another time.
PASSING = (
    Outcome.ROBOTS_ERROR,
    Outcome.HTTP_ERROR,
    Outcome.TIMEOUT,
    Outcome.DNS_ERROR,
    Outcome.TLS_ERROR,
    Outcome.CONNECTION_ERROR,
    Outcome.BROWSER_CRASH,
)
_BAD_MOMENTS = frozenset([Outcome.RESOLVER_ERROR, Outcome.RATE_LIMITED])
_NAMES = frozenset(Outcome)
_SINCE_VERSION_2 = frozenset([Outcome.CONSENT_WALL, Outcome.RATE_LIMITED, *BY_ROBOTS])


def version_for(*outcomes: str | None) -> int:
    """The oldest format that has these outcomes, so that older readers take all that they can."""
    return VERSION if _SINCE_VERSION_2.isdisjoint(outcomes) else NEWEST_VERSION


def outcome_in(record: JsonRecord, field: str) -> str | None:
    name = optional(record, field, str)
    if name is not None and name not in _NAMES:
        raise damaged(field)
    return name


def outcomes_of(observation: JsonRecord) -> list[str]:
    """Those of the resolver, the HTTP trace and the browser, as far as they were tried."""
    given = (outcome_in(observation, f"{part}-outcome") for part in ("resource", "http", "browser"))
    return list(filter(None, given))


def is_provisional(observation: JsonRecord) -> bool:
    """Whether a visit came at a bad moment, and is to be made again without being asked for."""
    return not _BAD_MOMENTS.isdisjoint(outcomes_of(observation))


def is_rate_limit(status: int | None, headers: Container[str]) -> bool:
    """A 503 that names no time may as well be an outage. Names are in lower case."""
    return status == 429 or (status == 503 and "retry-after" in headers)
