"""Finds crawler traps. A sample of URLs suggests patterns, whose matches are then counted.

Many URLs of one shape are no trap in themselves: a newspaper numbers its articles.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdxtally.captures.dates import valid_years
from cdxtally.native.columns import Column, decoded, take
from cdxtally.native.spelling import as_utf8
from cdxtally.native.texts import cut
from cdxtally.stats.qa.fates import HELD, Fate
from cdxtally.stats.qa.hosts import Host, urls_of

# The fewest URLs for each sort of trap. The plainer its signs, the fewer.
FEWEST = 100
_SOME, _MORE, _MANY = 200, 500, 1000
_GROWTH, _FEWEST_OLD = 10, 10

_PAGES = (Fate.PAGE, Fate.REVISIT)
# Session ids are left out of a URL's key, so they hide among its repeated captures.
_CAPTURES = (*HELD, Fate.HELD_AGAIN)
_SAMPLE, _LARGEST_SAMPLE, _STEP = 32, 2048, 32
_LONGEST = 1000  # bytes of a URL that are looked at, which bounds a pattern's time
_MOST_TRIES = 4

# The plainer a name, the less is asked of its value. The last form is ASP.NET's.
_SESSION = re.compile(
    r"(?i)[?&;/](?:([a-z_]*sess(?:ion)?_?id[a-z]{0,8}|cfid|cftoken|oscsid|zenid)=(\w+)"
    r"|(_?sid|sess|session)=((?![0-9]{1,11}\b)(?=[a-z]*[0-9])[0-9a-z]{6,}|[a-z]{20,})"
    r"|(s|token)=([0-9a-f]{16,})\b"
    r"|(\([a-z]\()(\w{20,}))"
)
_REPEATS = r"[^?]*?(/[^/?]+)(/[^?]*)?\1(/[^?]*)?\1([/?].*)?"
_NUMBER = re.compile("[0-9]+")
_DATE = re.compile(
    r"(?<![0-9])((?:19|2[0-9])[0-9]{2})"
    r"(?:[-/_.](?:0?[1-9]|1[0-2])(?:[-/_.][0-3]?[0-9])?|(?:0[1-9]|1[0-2])(?:[0-3][0-9])?)(?![0-9])"
)
_DATE_NAME = re.compile(r"(?i).*(date|datum|year|month|week|day|jahr|monat|annee|mois)\W*|[ymd]")
_CALENDAR = re.compile(r"(?i)[ck]alend|\bi?cal\b")
_EVENTS = re.compile(r"(?i)event|agenda|termin|veranstalt|booking|schedule|day|week|month|date")
_IDENTIFIER = re.compile(r"(?i).*id|[pt]|title|article|item|product|story|topic|showtopic")
_PAGING = re.compile(r"(?i)page[ds]?|pg|offset|start|from|skip|q|query|search")


class Trap(NamedTuple):
    sort: str  # in words
    pattern: str  # a regular expression for whole URLs
    urls: int
    example: str


class _Suspect(NamedTuple):
    sort: str
    tail: str  # the pattern from the path on
    sample: Sequence[str]
    fewest: int
    fates: tuple[Fate, ...] = _PAGES


def find_trap(host: Host) -> Trap | None:
    suspects = []
    for fates, fewest, suggest in ((_CAPTURES, FEWEST, _by_signs), (_PAGES, _SOME, _by_shape)):
        if (total := sum(host.counts.by_fate[fate] for fate in fates)) >= fewest:
            step = max(1, min(_STEP, total // _SAMPLE), total // _LARGEST_SAMPLE)
            for suspect in suggest(_sample(host, fates, step), host):
                if 2 * (estimate := step * len(suspect.sample)) >= suspect.fewest:
                    suspects.append((estimate, suspect))
    suspects.sort(key=lambda each: -each[0])
    return next(filter(None, (_confirmed(host, each) for _, each in suspects[:_MOST_TRIES])), None)


def _sample(host: Host, fates: Sequence[Fate], step: int) -> list[str]:
    sample, skipped = [], 0
    for lines in host.lines(*fates):
        sample += decoded(_usable(urls_of(lines[skipped::step])))
        skipped = (skipped - len(lines)) % step
    return sample


def _usable(urls: Column) -> Column:
    return as_utf8(cut(urls, 0, _LONGEST))


def _confirmed(host: Host, suspect: _Suspect) -> Trap | None:
    site = _parts(suspect.sample[0])[0].removeprefix("www.")
    pattern = re.compile(rf"^https?://(?:www\.)?{_literal(site)}{suspect.tail}$")
    count, example = 0, ""
    for lines in host.lines(*suspect.fates):
        urls = urls_of(lines)
        matching = take(urls, bytes(map(bool, map(pattern.match, decoded(_usable(urls))))))
        count += len(matching)
        example = example or "".join(decoded(matching[:1]))
    return Trap(suspect.sort, pattern.pattern, count, example) if count >= suspect.fewest else None


def _by_signs(sample: list[str], _: Host) -> Iterator[_Suspect]:
    if repeating := list(filter(_repeats_a_segment, sample)):
        yield _Suspect("repeating path segments", _REPEATS, repeating, FEWEST, HELD)
    sessions: dict[str, dict[str, str]] = defaultdict(dict)
    for found in filter(None, (_SESSION.search(url) for url in sample if "=" in url or "(" in url)):
        name, value = filter(None, found.groups())
        sessions[name][found.string] = value
    for name, values in sessions.items():
        # One id for a whole visit does no harm.
        if 2 * len(set(values.values())) > len(values) > 2:
            tail = "(/.*)?" + (f"[?&;/]{name}=.*" if name[0] != "(" else f"/{_literal(name)}.*")
            yield _Suspect("session ids", tail, list(values), _SOME, _CAPTURES)


def _repeats_a_segment(url: str) -> bool:
    segments = url.partition("?")[0].split("/")[3:]
    return len(segments) - len(set(segments)) > 1 and any(
        segments.count(each) > 2 for each in segments if each
    )


def _by_shape(sample: list[str], host: Host) -> Iterator[_Suspect]:
    shapes, scripts = defaultdict(list), defaultdict(list)
    for url in sample:
        path, mark, _ = _parts(url)[1].partition("?")
        shapes[_NUMBER.sub("0", path), tuple(sorted(_arguments(url))) if mark else ()].append(url)
        if mark:
            scripts[path].append(url)
    old = host.counts.old
    for (shape, names), urls in shapes.items():
        if len(urls) < 3:
            continue
        tail = _literal(shape).replace("0", "[0-9]+") + _query_pattern(names, urls)
        if fewest := _fewest_for_a_calendar(shape, urls):
            yield _Suspect("a calendar", tail, urls, fewest)
        elif old >= _FEWEST_OLD:
            yield _Suspect("sudden growth", tail, urls, max(_MANY, _GROWTH * old))
    for path, urls in scripts.items():
        if len(urls) >= 3 and _is_endless(urls):
            yield _Suspect("endless queries", _literal(path) + r"\?.*", urls, _MANY)


def _fewest_for_a_calendar(shape: str, urls: list[str]) -> int | None:
    undated = list(map(_without_dates, urls))
    if 2 * len(set(undated)) > len(urls):  # they differ in more than their dates
        return _MORE if _CALENDAR.search(shape) else None
    years = [int(found[1]) for found in map(_DATE.search, urls) if found]
    is_named = any(name.search(_parts(urls[0])[1]) for name in (_CALENDAR, _EVENTS))
    return _SOME if is_named or not set(years) <= set(valid_years()) else _MANY


def _without_dates(url: str) -> str:
    kept = (each for each in _arguments(url).items() if not _DATE_NAME.fullmatch(each[0]))
    return _DATE.sub("", _parts(url)[1].partition("?")[0] + str(sorted(kept)))


def _is_endless(urls: list[str]) -> bool:
    """Whether a script's URLs differ by paging or by filters, and not by what they show."""
    varying = _varying(urls)
    if any(map(_IDENTIFIER.fullmatch, varying)):
        return False
    return len(varying) > 1 or any(map(_PAGING.fullmatch, varying))


def _varying(urls: list[str]) -> list[str]:
    queries = list(map(_arguments, urls))
    names = sorted({name for query in queries for name in query})
    return [name for name in names if len({query.get(name) for query in queries}) > 1]


def _query_pattern(names: Sequence[str], urls: list[str]) -> str:
    """A script may serve other pages too, so it names an argument that varies."""
    if not names:
        return ""
    name = min(_varying(urls) or names, key=lambda name: not _DATE_NAME.fullmatch(name))
    return rf"\?(.*&)?{_literal(name)}\b.*"


def _parts(url: str) -> tuple[str, str]:
    """The host with any port, and all after it."""
    site, slash, rest = url.partition("://")[2].partition("/")
    return site, slash + rest


def _arguments(url: str) -> dict[str, str]:
    pairs = (each.partition("=") for each in url.partition("?")[2].split("&") if each)
    return {name: value for name, _, value in pairs}


def _literal(text: str) -> str:
    """Unlike re.escape, with only the escapes that every kind of regular expression needs."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
