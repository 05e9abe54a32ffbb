"""Numbers as a reader wants to see them."""

from collections.abc import Sequence

UNKNOWN = "unknown"

_SIZE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB", "EB")
_COUNT_UNITS = ("", "thousand", "million", "billion", "trillion")
_SHORT_UNITS = ("", "k", "M", "bn", "tn")


def size(value: float) -> str:
    """`1.23 MB`, in powers of 1000."""
    return " ".join(_scaled(value, _SIZE_UNITS))


def count(value: float) -> str:
    """`123,456` in full, and `1.23 million` from there on."""
    return exact(value) if value < 1_000_000 else " ".join(_scaled(value, _COUNT_UNITS))


def short_count(value: float) -> str:
    """`1,234`, `12.3k` or `1.23M`, for where there is little room."""
    return exact(value) if value < 10_000 else "".join(_scaled(value, _SHORT_UNITS))


def exact(value: float) -> str:
    return f"{round(value):,}"


def counted(value: int, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def roughly(estimate: int) -> int:
    """To three digits, since more would claim a precision that an estimate lacks."""
    return round(estimate, 3 - len(str(estimate)))


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percent(share: float | None, decimals: int = 0) -> str:
    """Rounding never turns some into none, or most into all."""
    if share is None:
        return UNKNOWN
    least = 0.01 / 10**decimals
    if 0 < share < least:
        return f"<{least:.{decimals}%}"
    return f">{1 - least:.{decimals}%}" if 1 - least < share < 1 else f"{share:.{decimals}%}"


def span(years: Sequence[int]) -> str:
    if not years:
        return "none"
    return str(years[0]) if years[0] == years[-1] else f"{years[0]}-{years[-1]}"


def _scaled(value: float, names: Sequence[str]) -> tuple[str, str]:
    step = 0
    while step + 1 < len(names) and value >= 999.5 * 1000**step:
        step += 1
    value /= 1000**step
    return f"{value:.3g}" if value < 999.5 else exact(value), names[step]
