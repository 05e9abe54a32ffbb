"""Whether two words are spellings of one word. "Causal" and "casual" are not: both exist."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

# The library's other word lists are too short to show that a word does not exist.
_LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt")
_BRITISH = [
    (re.compile(ending), american)
    for ending, american in (
        (r"(?<=...)our(?=s?$|ed|ing|a[bl]|ite|ful|hood)", "or"),
        (r"(?<=...[iy])s(?=e[sdr]?$|ers|ing|ation)", "z"),
        (r"(?<=..[bt])re(?=s?$)", "er"),
        (r"(?<=...e)ll(?=ed|ing|er)", "l"),
        (r"(?<=..[cf]en)c(?=es?$)", "s"),
        (r"(?<=log)ue|(?<=gram)me", ""),
    )
]
# A letter apart, and not the same thing.
_TECHNICAL_ENDING = re.compile(r"(?:[ai]te|ide|[aeiy]ne|ol|al|ium)s?$")


class Lexicon(NamedTuple):
    """What can show that a word exists."""

    language: str = ""
    is_on_both_pages: Callable[[str], bool] = lambda word: False

    @property
    def is_english(self) -> bool:
        return self.language in ("", "en")


def is_near(old: str, new: str) -> bool:
    """A quick test that all variants pass."""
    return OSA.distance(old, new, score_cutoff=3) <= 3


def is_variant(old: str, new: str, lexicon: Lexicon) -> bool:
    """Takes words as they are written, with their capitals and accents."""
    is_acronym = old[1:].lower() != old[1:] and len(old) < 7
    old, new = old.lower(), new.lower()
    short, long = sorted((old, new), key=len)
    if len(short) > 2 and long in (short + "s", short + "es", short[:-1] + "ies"):
        return True
    if _american(old) == _american(new) or (len(short) > 7 and _undoubled(old) == _undoubled(new)):
        return True
    if lexicon.is_english and len(short) > 5 and long in (short + "ly", short + "ed", short + "d"):
        return True  # a slip of grammar. Shorter words may change their sense: "hard", "close"
    distance = OSA.distance(old, new)
    if is_acronym or len(long) < 3 or distance > (2 if len(short) > 6 else 1):
        return False
    if long.endswith(short) or (old[0] != new[0] and sorted(old) != sorted(new)):
        return False  # a prefix, which may well negate
    if {old[-2:], new[-2:]} in ({"ee", "or"}, {"ee", "er"}):  # the two sides of a contract
        return False
    endings = _TECHNICAL_ENDING.search(old), _TECHNICAL_ENDING.search(new)
    if endings[0] and endings[1] and endings[0][0] != endings[1][0]:
        return False
    return _is_typo(old, new, distance, lexicon)


def _is_typo(old: str, new: str, distance: int, lexicon: Lexicon) -> bool:
    language = lexicon.language or "en"
    if language != "en" and old[-2:] != new[-2:]:  # no word list has every tense and case
        return False
    if lexicon.is_on_both_pages(old):
        return False
    if language in _LANGUAGES:
        known = _dictionary(language).known([old, new])
        if known:
            return known == {new} or (known == {old} and distance == 1 and language == "en")
    if distance > 1 or len(new) < 6:
        return False
    # Two long words are seldom a letter apart.
    return len(new) > 11 or _undoubled(old) == _undoubled(new) or lexicon.is_on_both_pages(new)


def _american(word: str) -> str:
    for ending, american in _BRITISH:
        word = ending.sub(american, word)
    return word


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", word)


@lru_cache(maxsize=3)  # tens of megabytes each, and loaded only when a word is in doubt
def _dictionary(language: str) -> SpellChecker:
    return SpellChecker(language=language)
