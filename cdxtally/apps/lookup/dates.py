"""How near a capture is to a date."""

from datetime import UTC, datetime

from cdxtally import values

_YEAR_START = "00000101000000"


def now() -> str:
    return digits_of(datetime.now(UTC))


def digits_of(when: datetime) -> str:
    return f"{when.year:04}{when:%m%d%H%M%S}"


def real_date(text: str) -> str | None:
    """`2020`, `2020-03-31` or a timestamp as digits, or None if it is no day and time."""
    try:
        digits = values.date_digits(text)
    except ValueError:
        return None
    return digits if moment(digits) else None


def distance(timestamp: str, date: str | None) -> float:
    """Seconds from the start of `date`, or from the far future. A junk date is farthest."""
    taken, wanted = moment(timestamp), moment(date) if date else datetime.max
    return abs((taken - wanted).total_seconds()) if taken and wanted else float("inf")


def padded(digits: str) -> str:
    """The 14 digits of the first second of a year, month, day and so on."""
    return digits[:14] + _YEAR_START[len(digits) :]


def moment(digits: str) -> datetime | None:
    """The start of a year, month, day and so on. None if there is no such date."""
    full = padded(digits)
    try:
        return datetime.fromisoformat(f"{full[:8]}T{full[8:]}") if full.isdigit() else None
    except ValueError:
        return None
