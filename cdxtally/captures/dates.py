"""Timestamps and periods, as strings of digits."""

import re
import time
from functools import cache

FIRST_YEAR = 1991


@cache
def valid_years() -> range:
    """From the first year of the web to next year."""
    return range(FIRST_YEAR, time.gmtime().tm_year + 2)


def from_iso(timestamp: str) -> str:
    """ISO 8601 as digits in UTC. Anything else stays as it is."""
    if timestamp[4:5] != "-":
        return timestamp
    date = re.sub(r"(?<=[-T: ])(?=[0-9](?![0-9]))", "0", timestamp)  # as in 2020-1-15 9:05
    date = re.sub(r"(?i)(?<=[T ])(0[1-9]|1[0-2])(:[0-9:.]+|) ?([AP])M\b", _on_24_hour_clock, date)
    if zoned := re.fullmatch(r"(.{10}[T ][0-9:.,]+) ?[+-]([0-9:]+)", date):
        if zoned[2].strip("0:"):
            from cdxtally.warc import heads

            return heads.timestamp(date) or timestamp
        date = zoned[1]
    date = re.sub(r"(?<=[0-9]) [A-Za-z/_]+\Z", "", date)  # a zone's name
    return re.sub(r"[-T: ]", "", date)[:14].rstrip("Z")


def _on_24_hour_clock(found: re.Match[str]) -> str:
    return f"{int(found[1]) % 12 + 12 * (found[3] in 'Pp'):02}{found[2]}"


def from_unix(timestamp: str) -> str:
    """Ten digits that start with no valid year are Unix seconds, as wpull writes them."""
    if not re.fullmatch("[0-9]{10}", timestamp) or int(timestamp[:4]) in valid_years():
        return timestamp
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(int(timestamp)))


def within(digits: str, start: str | None, end: str | None) -> bool:
    """Whether a timestamp or period touches the span. Both ends are inclusive."""
    return (not start or digits >= start[: len(digits)]) and (not end or digits[: len(end)] <= end)
