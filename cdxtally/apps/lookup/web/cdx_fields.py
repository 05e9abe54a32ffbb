"""A capture's fields as a CDX server names them, and the filters on them."""

from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

import re2

from cdxtally.apps.lookup.listing import KeyEntry
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.messages import excerpt

Values = tuple[str, ...]  # in the order of FIELDS
Test = Callable[[Values], bool]

FIELDS = (
    *("urlkey", "timestamp", "url", "mime", "status", "digest", "length", "offset", "filename"),
    *("crawl", "redirect", "robotflags"),
)
_ALIASES = {"key": "urlkey", "original": "url", "mimetype": "mime", "statuscode": "status"}
_PATTERN_MEMORY = 512 << 10  # this also bounds the work for each letter of a value


def values_of(entry: KeyEntry) -> Values:
    """A store keeps neither `redirect` nor `robotflags`."""
    key, hit = entry
    return (hit.request_key or key, hit.timestamp, hit.url, *hit[3:9], hit.crawl, "-", "-")


def field_number(name: str) -> int:
    """By pywb's name or by Wayback's."""
    if (field := _ALIASES.get(name, name)) not in FIELDS:
        raise BadQuery(f"there is no field {excerpt(name)}; give one of {', '.join(FIELDS)}")
    return FIELDS.index(field)


def parse_filter(text: str, wayback: bool) -> Test:
    """`[!][=|~][field:]value`. With no field, it is about the whole line.

    The two forms swap meanings: for pywb `~` marks a regular expression, and for Wayback it marks
    a part of the value.
    """
    inverted, text = text.startswith("!"), text.removeprefix("!")
    mark = text[0] if text.startswith(("=", "~")) else ""
    name, colon, wanted = text.removeprefix(mark).partition(":")
    pick: Callable[[Values], str]
    if colon:
        pick = itemgetter(field_number(name))
    else:
        pick, wanted = (lambda values: " ".join(values[:7])), name
    if mark == "=":
        return lambda values: (pick(values) == wanted) != inverted
    if (mark == "~") == wayback:
        return lambda values: (wanted in pick(values)) != inverted
    matches = _matcher(wanted, whole=wayback)
    return lambda values: matches(pick(values)) != inverted


def parse_collapse(text: str) -> Callable[[Values], str]:
    """`field` or `field:N`, as a function that gives what neighbours are compared by."""
    name, colon, digits = text.partition(":")
    if colon and not (digits.isascii() and digits.isdigit() and len(digits) < 9):
        raise BadQuery(f"collapse is {excerpt(text)}; write a field, or timestamp:8")
    number, length = field_number(name), int(digits) if colon else None
    return lambda values: values[number][:length]


def _matcher(pattern: str, whole: bool) -> Callable[[str], bool]:
    """The pattern comes from outside, and RE2 takes linear time where `re` can take for ever."""
    options = re2.Options()
    options.max_mem, options.log_errors, options.never_capture = _PATTERN_MEMORY, False, True
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")[:100]
        raise BadQuery(
            f"cannot use the filter {excerpt(pattern)} ({cause}); "
            "write it without lookarounds, backreferences or huge repeats"
        ) from error
    match = compiled.fullmatch if whole else compiled.match
    return lru_cache(maxsize=256)(lambda value: match(value.encode()) is not None)
