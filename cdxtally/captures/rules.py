"""The counting rules: which captures count, and for which period."""

import time
from collections.abc import Collection
from functools import cache

from cdxtally.captures.capture import MISSING, Capture
from cdxtally.urls.hosts import url_scheme
from mime_counter import bare_type

COUNTED = "counted"
LEFT_OUT = ("non_web", "revisit", "no_status", "status")
REJECTED = ("malformed", "bad_date", "no_host")
INCLUDABLE = ("revisit", "no_status", "non_web")

FIRST_YEAR = 1991
REVISIT = "warc/revisit"
_WEB_SCHEMES = ("http", "https", "ftp", "")
_NON_WEB_TYPES = ("text/dns", "application/warc-fields")
_NO_STATUS = ("-", "0", "-1", "")


@cache
def valid_months() -> frozenset[str]:
    """Every YYYYMM from the first year of the web to the end of next year."""
    years = range(FIRST_YEAR, time.gmtime().tm_year + 2)
    return frozenset(f"{year}{month:02}" for year in years for month in range(1, 13))


def capture_scheme(capture: Capture) -> str:
    """From the URL. Where there is none, the key may be one, such as `dns:a.lu`."""
    if capture.url not in MISSING:
        return url_scheme(capture.url)
    return "" if ")" in capture.key.partition("/")[0] else url_scheme(capture.key)


def verdict(scheme: str, mime: str, status: str | None, include: Collection[str] = ()) -> str:
    """COUNTED or one of LEFT_OUT, for a capture whose date and host are sound."""
    media_type = bare_type(mime)
    revisit = media_type == REVISIT
    non_web = (
        scheme not in _WEB_SCHEMES
        or media_type in _NON_WEB_TYPES
        or (media_type.startswith("warc/") and not revisit)
    )
    if non_web and "non_web" not in include:
        return "non_web"
    if revisit and "revisit" not in include:
        return "revisit"
    if status is None:
        return COUNTED
    if status in _NO_STATUS:
        return COUNTED if revisit or "no_status" in include else "no_status"
    success = len(status) == 3 and status[0] == "2" and status.isascii() and status.isdigit()
    return COUNTED if success else "status"


def with_bad_date(verdict: str) -> str:
    """What a verdict becomes when the date is not one of the valid months."""
    return verdict if verdict == "non_web" else "bad_date"
