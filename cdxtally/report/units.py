"""Numbers and names as a reader wants to see them."""

from collections.abc import Callable, Sequence

from cdxtally.messages import printable
from mime_counter import MimeCounter

MEDIA = {
    "html": "Web pages",
    "image": "Images",
    "video": "Video",
    "audio": "Audio",
    "pdf": "PDF",
    "js": "JavaScript",
    "json": "JSON",
    "font": "Fonts",
    "css": "Style sheets",
    "other": "Other",
}

_SIZE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB", "EB")
_COUNT_UNITS = ("", "thousand", "million", "billion", "trillion")


def size_unit(largest: float) -> tuple[int, str]:
    """The divisor and the name of the unit that suits sizes up to `largest`."""
    return _unit(largest, _SIZE_UNITS)


def count_unit(largest: float) -> tuple[int, str]:
    return _unit(largest, _COUNT_UNITS) if largest >= 100_000 else (1, "")


def _unit(largest: float, names: Sequence[str]) -> tuple[int, str]:
    step = 0
    while step + 1 < len(names) and largest >= 999.5 * 1000**step:
        step += 1
    return 1000**step, names[step]


def size(value: float) -> str:
    """`1.23 MB`, in powers of 1000."""
    divisor, name = size_unit(value)
    return f"{_three_digits(value / divisor)} {name}"


def count(value: float) -> str:
    """`123,456` in full, and `1.23 million` from there on."""
    if value < 1_000_000:
        return f"{value:,.0f}"
    divisor, name = count_unit(value)
    return f"{_three_digits(value / divisor)} {name}"


def short_count(value: float) -> str:
    """`1,234`, `12.3k` or `1.23M`, for where there is little room."""
    if value < 10_000:
        return f"{value:,.0f}"
    divisor, name = _unit(value, ("", "k", "M", "bn", "tn"))
    return _three_digits(value / divisor) + name


def counted(value: int, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def roughly(estimate: int) -> int:
    """To three digits, since more would claim a precision that an estimate lacks."""
    return round(estimate, 3 - len(str(estimate)))


def _three_digits(value: float) -> str:
    return f"{value:.3g}" if value < 999.5 else f"{value:,.0f}"


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def https(counter: MimeCounter) -> float | None:
    """The share of HTTPS among the captures whose scheme is known."""
    return ratio(counter["n_https"], counter["n_https"] + counter["n_http"])


def percent(share: float | None) -> str:
    """Rounding never turns some into none, or most into all."""
    if share is None:
        return "n/a"
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def trend(
    years: Sequence[int], values: Sequence[float | None], show: Callable[[float], str] = percent
) -> str:
    """The first and the last value that is known, such as `4% in 2015 and 91% in 2024`."""
    pairs = zip(years, values, strict=True)
    known = [f"{show(value)} in {year}" for year, value in pairs if value is not None]
    return " and ".join(known[:1] + known[1:][-1:])


def span(years: Sequence[int]) -> str:
    if not years:
        return "none"
    return str(years[0]) if years[0] == years[-1] else f"{years[0]}-{years[-1]}"


def holders(archives: Sequence[int], labels: Sequence[str]) -> str:
    """The name of an exclusive region, in words."""
    if len(archives) == 1:
        return f"{labels[archives[0]]} alone"
    if len(archives) == len(labels):
        return "both" if len(labels) == 2 else f"all {len(labels)} archives"
    return " + ".join(labels[archive] for archive in archives)


def shorten(name: str, width: int = 24) -> str:
    """Outside text for a chart or a column. Names tend to differ at either end, so both stay."""
    name = printable(name)
    if len(name) <= width:
        return name
    tail = width // 3
    return f"{name[: width - 1 - tail]}…{name[-tail:]}"
