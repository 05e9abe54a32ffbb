"""Finding dates and times in text. The names of months and of time gone by come from CLDR."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache

from babel import localedata
from babel.dates import format_timedelta, get_day_names, get_month_names

MOMENT = "\ue000"  # stands for each letter of a date, so that a pattern need not spell dates out

# Tried after the page's own language, which is often missing or wrong.
_WIDESPREAD = """en fr de es it pt nl pl ru uk cs sk sl hr sr bg ro hu el tr sv da nb fi et lv lt
    ca eu gl ga cy lb id ms sw ar he fa hi th"""
_NAME = r"(?:[^\W\d_]|[\u0900-\u0e7f]){3,14}"  # Indic and Thai vowels are not letters to `re`
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th|er|º|°)?(?!\d)"
YEAR = r"(?:19|20)\d\d(?!\d)"
_ZONE = r"(?:\s?\(?(?:[ecmp][sd]?t|utc|gmt|bst|[cewm]es?[tz]|[jki]st|ae[sd]t|msk|z)\b\)?)?"
TIME = (
    r"(?:\d\d?(?::|\s?h\s?)\d\d(?::\d\d(?:\.\d+)?)?(?!\d)(?:\s?[ap]\.?m\b\.?|min|\s(?:uhr|uur|h)\b)?"
    rf"|\d\d?\s?[ap]\.?m\b\.?){_ZONE}(?:\s?[+-]\d\d:?\d\d{_ZONE}(?:\s\([a-z ]+time\))?)?"
)
_AMOUNT = r"(?:\w+[ ']){0,2}\w+"
_OF = r"(?:de\s|del\s|of\s|d')?"
# Each shape has a word in it, which must be a month's name. Without a year it must be in one
# of the page's likely languages: with forty to choose from, too many words would be.
_WITH_A_YEAR = (
    rf"{_DAY}\.?[\s/-]{_OF}(?P<month>{_NAME})\.?,?[\s/-]{_OF}{YEAR}(?:\s?(?:года|року|[гр]\.|r\.))?",
    rf"(?P<month>{_NAME})\.?,?\s?{_DAY},?\s(?:{TIME}\s)?{YEAR}(?:\s[+-]\d{{4}})?",
    rf"{YEAR}\.?[\s-](?:m\.\s)?(?P<month>{_NAME})\.?[\s-]{_DAY}\.?",
)
_PARTIAL = (
    rf"{_DAY}\.?[\s-]{_OF}(?P<month>{_NAME})\b\.?(?:[\s-]\d\d\b(?!:))?",
    rf"(?P<month>{_NAME})\.?,?\s{_OF}{YEAR}",
    rf"(?P<month>{_NAME})\.?\s?{_DAY}\b(?![.,]\d)",
)
_NUMERIC = (
    rf"\d{{4}}[-/.]\s?\d\d?[-/.]\s?\d\d?(?:t{TIME}|\b)|\d\d?[-/]\d\d?[-/](?:{YEAR}|\d\d\b)"
    rf"|\d\d?\.\s?\d\d?\.\s?{YEAR}|\d+\s?[年년]\s?\d\d?\s?[月월](?:\s?\d\d?\s?[日일])?"
    r"(?:\s?(?:星期.|\(.\)|.曜日|.요일))?"
    rf"|(?:ngày\s)?\d\d?\sth(?:án)?g\s\d\d?,?\s(?:năm\s)?{YEAR}"
)
_AGO = (
    r"(?:(?:about\s|over\s)?(?:\d+|an?|one)\s?(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month"
    r"|year|[mhdw])s?,?\s)+ago|yesterday|just now|last (?:week|month|year)$"
)
# People plan for round minutes, or for a minute from midnight.
_ODD_TIME = re.compile(r"\d[:h](?!01|59)\d[1-46-9]|\d:\d\d:(?!00|59)\d\d")


def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\da-zà-ÿ])(?:{shape})", re.IGNORECASE)


_NAMED = [(_compiled(shape), shape in _WITH_A_YEAR) for shape in (*_WITH_A_YEAR, *_PARTIAL)]
_IN_NUMBERS, _TIME = _compiled(_NUMERIC), _compiled(TIME)
_DIGIT = re.compile(r"\d")
_WEEKDAY = re.compile(rf"(?<![\w-])({_NAME}(?:-feira)?)\.?,?\s(?:den\s)?(?={MOMENT})")
_BETWEEN = re.compile(
    rf"(?<={MOMENT})[\s,@-]{{1,3}}(?:(?:at|à|um|om|às|alle|a las|de|kl\.?|[вo])\s)?(?={MOMENT})"
)


def has_date(text: str, language: str = "") -> bool:
    return any(_spans(text, language))


def is_date(text: str, language: str) -> bool:
    text = " ".join(text.split())
    return len(text) < 60 and has_date(text, language) and not without_dates(text, language).strip()


@lru_cache(maxsize=64)
def marked(text: str, language: str = "") -> str:
    """The text, as long as it was, with each date and time written over with MOMENT."""
    digits = text if text.isascii() else re.sub(r"\d", lambda at: str(int(at[0])), text)
    for start, end in list(_spans(digits, language)):
        text = text[:start] + MOMENT * (end - start) + text[end:]
    text = _TIME.sub(covered, text)
    text = _WEEKDAY.sub(lambda at: covered(at) if is_weekday(at[1], language) else at[0], text)
    return _BETWEEN.sub(covered, text)


def without_dates(text: str, language: str = "") -> str:
    return re.sub(f"{MOMENT}+", " ", marked(text, language))


def without_clock_readings(text: str, language: str) -> str:
    """Without what a machine wrote: "3 days ago", or a date with a time such as 10:47."""
    for found in re.finditer(f"{MOMENT}+", marked(text, language)):
        moment = text[found.start() : found.end()]
        is_odd = _ODD_TIME.search(moment) and not _TIME.fullmatch(moment)
        if is_odd or _time_gone_by(language).fullmatch(moment):
            text = text[: found.start()] + " " * len(moment) + text[found.end() :]
    return text


def in_one_form(text: str, language: str) -> str:
    """With each full date as year, month and day, so that two ways to write it are equal."""

    def named(found: re.Match[str]) -> str:
        name, numbers = found["month"].casefold(), re.findall(r"\d+", found[0])
        months = (_months(code).get(name) for code in (*_own(language), *_WIDESPREAD.split()))
        if len(numbers) != 2 or not (month := next(filter(None, months), None)):
            return found[0]
        day, year = sorted(map(int, numbers))
        return f"{year}-{month:02}-{day:02}"

    for shape, has_year in _NAMED:
        text = shape.sub(named, text) if has_year else text
    return re.sub(rf"\b(\d\d)\.(\d\d)\.({YEAR})", r"\3-\2-\1", text)


def days_in(text: str, language: str) -> set[date]:
    """The full dates that can be read only one way, and that are no clock's reading."""
    days = set()
    planned = in_one_form(without_clock_readings(text, language), language)
    for found in re.findall(rf"\b{YEAR}-\d\d-\d\d", planned):
        with suppress(ValueError):
            days.add(date.fromisoformat(found))
    return days


def with_order_of(other: str, text: str) -> str:
    """`01/09/2023` may be read both ways. It is the date that `other` has in one form, if any."""

    def settled(found: re.Match[str]) -> str:
        first, second, year = map(int, found.groups())
        readings = f"{year}-{first:02}-{second:02}", f"{year}-{second:02}-{first:02}"
        return next((date for date in readings if date in other and date not in text), found[0])

    return re.sub(rf"\b(\d\d?)/(\d\d?)/({YEAR})", settled, text)


def is_weekday(word: str, language: str) -> bool:
    return any(word.casefold() in _weekdays(name) for name in _own(language))


def covered(found: re.Match[str]) -> str:
    return MOMENT * len(found[0])


def _spans(text: str, language: str) -> Iterator[tuple[int, int]]:
    has_digit = _DIGIT.search(text)
    if len(text) < (200 if has_digit else 60):
        yield from (found.span() for found in _time_gone_by(language).finditer(text))
    if not has_digit:
        return
    yield from (found.span() for found in _IN_NUMBERS.finditer(text))
    own = _own(language)
    for shape, has_year in _NAMED:
        languages = (*own, *_WIDESPREAD.split()) if has_year else own
        for found in shape.finditer(text):
            if any(found["month"].casefold() in _months(name) for name in languages):
                yield found.span()


@lru_cache(maxsize=256)
def _own(language: str) -> tuple[str, ...]:
    is_known = language not in ("", "en") and language.isalpha() and localedata.exists(language)
    # Many a theme says "en" whatever the page's language.
    return ("en", language) if is_known else ("en", "fr", "de", "es")


@cache
def _months(language: str) -> dict[str, int]:
    names = {
        word.strip(".").removeprefix("d’").casefold(): number
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
        for word in name.split()
    }
    # People cut a name after three or four letters, whatever CLDR does.
    return {name[:3]: number for name, number in names.items()} | names | {"sept": 9}


@cache
def _weekdays(language: str) -> frozenset[str]:
    names = [name.casefold() for name in get_day_names("wide", "format", language).values()]
    return frozenset(name[:length] for name in names for length in (3, 4, 5, None))


@lru_cache(maxsize=64)
def _time_gone_by(language: str) -> re.Pattern[str]:
    """Such as "il y a 3 jours". The counts bring out each plural form."""
    phrases = {
        format_timedelta(
            timedelta(seconds=-count * unit), threshold=1, add_direction=True, locale=name
        )
        for name in _own(language)[1:]
        for unit in (1, 60, 3600, 86400, 7 * 86400, 30 * 86400, 365 * 86400)
        for count in (1, 2, 3, 5, 11)
    }
    # Inside the phrase, a few words may stand for the number: "vor über einer Woche".
    shapes = {
        re.sub(r"\d+", lambda at: _AMOUNT if at.start() else r"\d+", re.escape(phrase))
        for phrase in phrases
    }
    return _compiled("|".join([_AGO, *sorted(shapes, key=lambda shape: (-len(shape), shape))]))
