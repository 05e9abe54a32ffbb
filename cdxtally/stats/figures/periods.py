"""Which periods the captures cover only in part."""

from calendar import monthrange
from datetime import UTC, date, datetime
from typing import NamedTuple

# The days that may pass without a capture at a period's edge before it counts as partly covered.
_SLACK = {"year": 30, "quarter": 14, "month": 7}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}


class Dates(NamedTuple):
    """--from and --to, as digits."""

    start: str | None = None
    end: str | None = None


def partly_covered(kind: str, span: list[str], asked: Dates) -> dict[str, str]:
    """The first and the last period, each with the reason, if it is not whole."""
    if not span:
        return {}
    first, last = _day(span[0], is_end=False), _day(span[1], is_end=True)
    reasons: dict[str, list[str]] = {}
    opening, closing = _edges(kind, first)[0], _edges(kind, last)[1]
    is_cut = asked.start and _day(asked.start, is_end=False) > opening
    if is_cut or (first - opening).days > _SLACK[kind]:
        reasons.setdefault(_name(kind, first), []).append(f"start on {first}")
    is_cut = asked.end and _day(asked.end, is_end=True) < closing
    if is_cut or closing >= datetime.now(UTC).date() or (closing - last).days > _SLACK[kind]:
        reasons.setdefault(_name(kind, last), []).append(f"end on {last}")
    return {name: "the captures " + " and ".join(each) for name, each in reasons.items()}


def year_before(period: str) -> str:
    return f"{int(period[:4]) - 1}{period[4:]}"


def every_period(kind: str, first: str, last: str) -> list[str]:
    years = range(int(first[:4]), int(last[:4]) + 1)
    months = range(1, 13, _MONTHS[kind])
    names = (_name(kind, date(year, month, 1)) for year in years for month in months)
    return [name for name in names if first <= name <= last]


def _day(digits: str, is_end: bool) -> date:
    """What the digits leave open, or get wrong, is taken at its widest."""
    year = max(1, int(digits[:4]))
    month = _within(digits[4:6], 12, is_end)
    return date(year, month, _within(digits[6:8], monthrange(year, month)[1], is_end))


def _within(digits: str, most: int, is_end: bool) -> int:
    if len(digits) == 2 and digits.isascii() and digits.isdigit():
        return max(1, min(most, int(digits)))
    return most if is_end else 1


def _edges(kind: str, day: date) -> tuple[date, date]:
    first = day.month - (day.month - 1) % _MONTHS[kind]
    last = first + _MONTHS[kind] - 1
    return date(day.year, first, 1), date(day.year, last, monthrange(day.year, last)[1])


def _name(kind: str, day: date) -> str:
    rest = {"year": "", "quarter": f"Q{(day.month + 2) // 3}", "month": f"{day.month:02}"}
    return f"{day.year}{rest[kind]}"
