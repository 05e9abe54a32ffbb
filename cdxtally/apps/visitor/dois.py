"""DOIs: their spellings, their prefixes, and their mentions in text."""

import re
import string
from urllib.parse import unquote

_PREFIX = r"10\.[0-9]+(?:\.[0-9]+)*"
_DOI = re.compile(rf"{_PREFIX}/\S+")
_ESCAPED_SLASH = re.compile(rf"{_PREFIX}%2f", re.IGNORECASE)
_URL_START = re.compile(
    r"(?:https?:)?(?://)?(?:(?:dx\.|www\.)?doi\.org|hdl\.handle\.net)(?::\d+)?/+", re.IGNORECASE
)
_URI_START = re.compile(r"info:doi/|urn:doi:", re.IGNORECASE)
_LABEL = re.compile(r"doi\s*:?\s*(?://)?", re.IGNORECASE)
_QUERY_OR_FRAGMENT = re.compile(r"\?.*|#.+")  # a bare '#' ends some SICI-style DOIs
_LONGER_DOI = re.compile(r"[-._/]?[a-z0-9]")
_LONGER_PREFIX = re.compile(r"\.?[0-9]")
_MOST_WRAPPERS = 4  # as in `DOI: https://doi.org/doi:10...`

# Resolvers ignore the case of ASCII letters only, so any other letter must stay as it is.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Typesetters put these into long DOIs so that lines can break, and copying keeps them.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def parse_doi(text: str) -> str | None:
    """The bare DOI in lower case, if all of `text` is one DOI in any usual spelling."""
    text = text.translate(_INVISIBLE).strip()
    in_uri = False
    for _ in range(_MOST_WRAPPERS):
        if start := _URL_START.match(text) or _URI_START.match(text):
            text, in_uri = text[start.end() :], True
        elif start := _LABEL.match(text):
            text = text[start.end() :]
        else:
            break
    if in_uri or _ESCAPED_SLASH.match(text):
        text = unquote(_QUERY_OR_FRAGMENT.sub("", text))
    if _DOI.fullmatch(text) and text.isprintable():
        return text.translate(_ASCII_LOWER)
    return None


def prefix_of(doi: str) -> str:
    return doi.partition("/")[0]


def same_doi(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def mentions_doi(text: str, doi: str) -> bool:
    """Whether lower-case text holds this DOI, and not just a longer one that starts with it."""
    return _mentions(text, doi.lower(), _LONGER_DOI)


def mentions_prefix(text: str, prefix: str) -> bool:
    return _mentions(text, prefix, _LONGER_PREFIX)


def _mentions(text: str, wanted: str, continuation: re.Pattern[str]) -> bool:
    at = -1
    while (at := text.find(wanted, at + 1)) >= 0:
        if not text[at - 1 : at].isdigit() and not continuation.match(text, at + len(wanted)):
            return True
    return False
