"""How near a capture is to a date."""

import argparse
from datetime import datetime

from cdxtally.cli.options import date_digits

_YEAR_START = "00000101000000"


def real_date(text: str) -> str:
    """`date_digits`, for a day and time that exist."""
    if not _moment(digits := date_digits(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not in the calendar")
    return digits


def distance(timestamp: str, date: str | None) -> float:
    """Seconds from the start of `date`, or from the far future. A junk date is farthest."""
    taken, wanted = _moment(timestamp), _moment(date) if date else datetime.max
    return abs((taken - wanted).total_seconds()) if taken and wanted else float("inf")


def _moment(digits: str) -> datetime | None:
    """The start of a year, month, day and so on. None if there is no such date."""
    full = digits[:14] + _YEAR_START[len(digits) :]
    try:
        return datetime.fromisoformat(f"{full[:8]}T{full[8:]}") if full.isdigit() else None
    except ValueError:
        return None
