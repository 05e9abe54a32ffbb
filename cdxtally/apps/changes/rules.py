"""The user's rules file: selectors, patterns, known changes and key terms, for all sites or one."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.pages.decoding import decode
from cdxtally.apps.changes.text import words
from cdxtally.apps.changes.text.terms import DEFAULT_TERMS, Terms
from cdxtally.errors import InputError
from cdxtally.io.inputs import read_chunks
from cdxtally.names import shown

_VERSION = 1
_LISTS = ("selectors", "main", "patterns", "key_terms", "known")
_TOP_LEVEL = ("version", "default_key_terms", "sites")


class KnownChange(NamedTuple):
    old: str
    new: str

    def cancel(self, old: str, new: str) -> tuple[str, str]:
        """Both texts without this change, if they have it."""
        if self.old in self.new:  # an addition: take it out of the new text
            gained = new.count(self.new) - old.count(self.new)
            return old, new.replace(self.new, self.old, max(0, gained))
        lost = old.count(self.old) - new.count(self.old)
        return old.replace(self.old, self.new, max(0, lost)), new


@dataclass(frozen=True)
class Rules:
    """The rules that hold for one page."""

    selectors: tuple[str, ...] = ()
    main: tuple[str, ...] = ()
    patterns: tuple[re.Pattern[str], ...] = ()
    key_terms: tuple[str, ...] = ()
    known: tuple[KnownChange, ...] = ()

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.key_terms)

    def __add__(self, other: "Rules") -> "Rules":
        return Rules(*(getattr(self, name) + getattr(other, name) for name in _LISTS))


@dataclass(frozen=True)
class RuleBook:
    everywhere: Rules = field(default_factory=lambda: Rules(key_terms=DEFAULT_TERMS))
    sites: dict[str, Rules] = field(default_factory=dict)

    def for_url(self, url: str) -> Rules:
        rules = self.everywhere
        for site, extra in self.sites.items():
            if urls.is_within(url, site):
                rules += extra
        return rules


def load_rules(path: str | None) -> RuleBook:
    if path is None:
        return RuleBook()
    place = shown(path)
    text = decode(b"".join(read_chunks(path)))
    try:
        table = tomllib.loads(re.sub(r"\r\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a\0"))
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(
            f"{place}{f':{line[1]}' if line else ''}: not valid TOML ({error}); "
            "correct it, and write patterns in 'single quotes'"
        ) from error
    if str(table.get("version", _VERSION)) != str(_VERSION):
        raise InputError(f"{place}: rules of version {table['version']}; upgrade cdxtally")
    with_defaults, sites = table.get("default_key_terms", True), table.get("sites", {})
    if not isinstance(with_defaults, bool):
        raise InputError(f"{place}: default_key_terms is not true or false; remove its quotes")
    if not (isinstance(sites, dict) and all(isinstance(site, dict) for site in sites.values())):
        raise InputError(f'{place}: sites must be tables; write [sites."example.gov"]')
    shared = {key: value for key, value in table.items() if key not in _TOP_LEVEL}
    return RuleBook(
        Rules(key_terms=DEFAULT_TERMS if with_defaults else ()) + _read_rules(shared, place),
        {name: _read_rules(site, f"{place}: site {name}") for name, site in sites.items()},
    )


def _read_rules(table: dict[str, Any], place: str) -> Rules:
    for key, value in table.items():
        if key not in _LISTS:
            fix = f"use {', '.join(_LISTS)}"
            if isinstance(value, dict):
                fix = 'put a site\'s name in quotes, as in [sites."example.gov"]'
            raise InputError(f"{place}: unknown key '{key}'; {fix}")
    known = table.get("known", [])
    return Rules(
        tuple(_selector(text, place) for text in _strings(table, "selectors", place)),
        tuple(_selector(text, place) for text in _strings(table, "main", place)),
        tuple(_pattern(text, place) for text in _strings(table, "patterns", place)),
        tuple(_strings(table, "key_terms", place)),
        tuple(_known(entry, place) for entry in (known if isinstance(known, list) else [known])),
    )


def _strings(table: dict[str, Any], key: str, place: str) -> list[str]:
    value = table.get(key, [])
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() for item in values):
        raise InputError(f'{place}: {key} must be a list of texts; write {key} = ["one", "two"]')
    return values


def _selector(text: str, place: str) -> str:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError as error:
        raise InputError(f"{place}: '{text}' is not a CSS selector; correct it") from error
    return text


def _pattern(text: str, place: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise InputError(
            f"{place}: '{text}' is not a regular expression ({error}); correct it"
        ) from error


def _known(entry: object, place: str) -> KnownChange:
    if isinstance(entry, dict) and entry.keys() <= {"old", "new"}:
        old, new = entry.get("old", ""), entry.get("new", "")
        if isinstance(old, str) and isinstance(new, str) and old != new:
            return KnownChange(*(" ".join(words.plain(text).split()) for text in (old, new)))
    raise InputError(
        f'{place}: a known change is wrong; give it old = "text", new = "text" or both'
    )
