"""Names, lists and rankings as they stand in a sentence."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from cdxtally.messages import printable
from cdxtally.report.display import units

Name = TypeVar("Name")

_JOINERS = "\u200c\u200d"  # Persian and the scripts of India spell with these


def readable(text: str) -> str:
    """Outside text without control codes. It keeps the spaces and joiners of every script."""
    if text.isprintable():
        return text
    return "".join(
        " " if unicodedata.category(c) == "Zs" else c if c in _JOINERS else printable(c)
        for c in text
    )


def in_letters(host: str) -> str:
    """An international name as its owner writes it. Codes that spell no valid name stay."""
    if "xn--" not in host:
        return host
    return ".".join(map(_label_in_letters, host.split(".")))


def host_name(host: str) -> str:
    """Both spellings of an international name, since letters of two scripts can look alike."""
    letters = in_letters(host)
    return host if letters == host else f"{letters} ({host})"


def _label_in_letters(label: str) -> str:
    if not label.startswith("xn--") or len(label) > 63:
        return label
    try:
        letters = label[4:].encode("ascii").decode("punycode")
    except UnicodeError:
        return label
    is_faithful = letters.encode("punycode").decode() == label[4:] and not letters.isascii()
    return letters if is_faithful and readable(letters) == letters else label


def endings(hosts: Iterable[str]) -> str:
    return ", ".join(host_name(f".{host}") for host in hosts)


def listed(names: Iterable[object], most: int = 4) -> str:
    """`a, b and c`, or beyond `most` names, `a, b, c and 5 more`."""
    texts = list(map(str, names))
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def year_runs(years: Iterable[int]) -> str:
    """`2001-2004 and 2009`."""
    runs: list[list[int]] = []
    for year in sorted(years):
        if not runs or runs[-1][-1] != year - 1:
            runs.append([])
        runs[-1].append(year)
    return listed(map(units.span, runs), most=len(runs))


def leaders(values: Mapping[Name, float]) -> list[Name]:
    """All that share the highest value, so that a tie is never told as a win."""
    highest = max(values.values())
    return [name for name, value in values.items() if value == highest]


def each(names: Sequence[object]) -> str:
    """What follows a figure that a tie shares."""
    return " each" if len(names) > 1 else ""


def trend(
    years: Sequence[int],
    values: Sequence[float | None],
    show: Callable[[float], str] = units.percent,
) -> str:
    """The first and the last value that is known, such as `4% in 2015 and 91% in 2024`."""
    pairs = zip(years, values, strict=True)
    known = [f"{show(value)} in {year}" for year, value in pairs if value is not None]
    return " and ".join(known[:1] + known[1:][-1:])
