"""What became of a URL in a crawl."""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import cache

from cdxtally.captures.rules import COUNTED, Kind, verdict
from cdxtally.native.columns import Mask
from mime_counter import bare_type, category

ROBOTS_REFUSAL = "-9998"
# Heritrix's codes for a host that it could not reach.
UNREACHABLE = {
    "-1": "no DNS entry",
    "-2": "no connection",
    "-3": "connection lost",
    "-4": "timeout",
    "-5": "crawler error",
    "-6": "no DNS entry",
    "-8": "retries used up",
    "-61": "robots.txt unreachable",
    "-62": "a prerequisite failed",
    "-63": "a prerequisite failed",
    "-404": "empty answer",
}
_REFUSALS = ("401", "403", "429", ROBOTS_REFUSAL)
_PAGE_TYPES = ("", "-", "unk", "unknown", "no-type", "text/plain")


class Fate(IntEnum):
    """Of a URL's several fates, the lowest counts: a retry that worked undoes a failure."""

    PAGE = 0
    REVISIT = 1
    FILE = 2  # held, and no page to read: an image, a script, a download
    REFUSED = 3
    FAILED = 4
    OTHER = 5  # any other answer
    REDIRECT = 6  # after the errors, since it often leads to one: http to https, then 403
    ROBOTS = 7  # robots.txt itself, whatever the answer
    OLD_ROBOTS = 8  # the old crawl's robots.txt, pages and other files
    OLD_PAGE = 9
    OLD_FILE = 10
    # The rest are known only once a URL's lines stand together.
    LOST_PAGE = 11
    LOST_FILE = 12
    HELD_AGAIN = 13  # perhaps under another session id
    IGNORED = 14


# Each of these is a range.
HELD = (Fate.PAGE, Fate.REVISIT, Fate.FILE)
ANSWERED = (*HELD, Fate.REFUSED, Fate.FAILED, Fate.OTHER, Fate.REDIRECT)
LOST = (Fate.LOST_PAGE, Fate.LOST_FILE)
OLD = (Fate.OLD_PAGE, Fate.OLD_FILE, *LOST)


@cache
def weights(*fates: int) -> bytes:
    """For each byte, how often it is among these fates."""
    return bytes(map(fates.count, range(256)))


def having(codes: bytes, *fates: int) -> Mask:
    return codes.translate(weights(*fates))


def fate_of(kind: Kind, include: Collection[str] = ()) -> Fate:
    """What the crawler chose not to fetch or to store says nothing about the host."""
    status = kind.status or ""
    if (fate := fate_of_status(status)) is not Fate.IGNORED:
        return fate
    if verdict(kind, {*include, "revisit"}) != COUNTED or re.fullmatch("-[0-9]+", status):
        return Fate.IGNORED
    if kind.is_revisit:
        return Fate.REVISIT
    is_page = category(kind.mime) == "html" or bare_type(kind.mime) in _PAGE_TYPES
    return Fate.PAGE if is_page and status != "204" else Fate.FILE


def fate_of_status(status: str) -> Fate:
    """IGNORED unless the status tells of trouble or of a redirect."""
    if status in _REFUSALS:
        return Fate.REFUSED
    if status in UNREACHABLE or re.fullmatch("404|410|5[0-9]{2}", status):
        return Fate.FAILED
    if re.fullmatch("304|4[0-9]{2}", status):
        return Fate.OTHER
    return Fate.REDIRECT if re.fullmatch("3[0-9]{2}", status) else Fate.IGNORED


def status_in_words(status: str) -> str:
    if status == ROBOTS_REFUSAL:
        return f"{status} (forbidden by robots.txt)"
    return f"{status} ({UNREACHABLE[status]})" if status in UNREACHABLE else status
