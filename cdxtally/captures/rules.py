"""The counting rules: which captures count, and for which period."""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from cdxtally.captures.capture import MISSING, Capture, Record
from cdxtally.captures.dates import FIRST_YEAR as FIRST_YEAR
from cdxtally.captures.dates import valid_years
from cdxtally.urls.hosts import url_scheme
from mime_counter import bare_type

COUNTED = "counted"
LEFT_OUT = ("non_web", "revisit", "no_status", "status", "unwritten", "filter")
REJECTED = ("malformed", "bad_date", "no_host")
OUTCOMES = (COUNTED, *LEFT_OUT, *REJECTED)
INCLUDABLE = ("revisit", "no_status", "non_web")
# The outcomes of records that fit the filters and are not rejected, and of those from the web.
RECORDS = frozenset({COUNTED, *LEFT_OUT}) - {"filter"}
WEB_RECORDS = RECORDS - {"non_web"}

REVISIT = "warc/revisit"
UNWRITTEN = "warc/unwritten"  # our type for what a crawl log says was fetched and not stored
_WEB_SCHEMES = ("http", "https", "ftp", "")
_NON_WEB_TYPES = ("text/dns", "application/warc-fields")
_NO_STATUS = re.compile(r"0|-[0-9]*|")  # Heritrix gives its failures negative numbers


class Kind(NamedTuple):
    """What the rules ask of a record, but for its date and host. An index has few kinds."""

    scheme: str  # in lower case, or empty
    mime: str  # as written
    status: str | None  # None when the layout has no status column
    is_malformed: bool = False

    @property
    def is_revisit(self) -> bool:
        return bare_type(self.mime) == REVISIT


@cache
def valid_months() -> frozenset[str]:
    """Every YYYYMM of the valid years."""
    return frozenset(f"{year}{month:02}" for year in valid_years() for month in range(1, 13))


def capture_scheme(capture: Capture | Record) -> str:
    """From the URL. Where there is none, the key may be one, such as `dns:a.lu`."""
    if capture.url not in MISSING:
        return url_scheme(capture.url)
    return "" if ")" in capture.key.partition("/")[0] else url_scheme(capture.key)


def verdict(kind: Kind, include: Collection[str] = ()) -> str:
    """The outcome of a record whose date and host are sound."""
    if kind.is_malformed:
        return "malformed"
    media_type, status = bare_type(kind.mime), kind.status
    revisit = media_type == REVISIT
    non_web = (
        kind.scheme not in _WEB_SCHEMES
        or media_type in _NON_WEB_TYPES
        or (media_type.startswith("warc/") and media_type not in (REVISIT, UNWRITTEN))
    )
    if non_web and "non_web" not in include:
        return "non_web"
    if media_type == UNWRITTEN:
        return "unwritten"
    if revisit and "revisit" not in include:
        return "revisit"
    if status is None:
        return COUNTED
    if _NO_STATUS.fullmatch(status):
        return COUNTED if revisit or "no_status" in include else "no_status"
    success = len(status) == 3 and status[0] == "2" and status.isascii() and status.isdigit()
    return COUNTED if success else "status"


def is_held(kind: Kind) -> bool:
    """Whether it shows that an archive has the page: it counts, or is a revisit that would."""
    return verdict(kind, ("revisit",)) == COUNTED


def with_bad_date(verdict: str) -> str:
    """What a verdict becomes when the date is not one of the valid months."""
    return verdict if verdict in ("malformed", "non_web") else "bad_date"
