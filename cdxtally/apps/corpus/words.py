"""From the words of a URL to terms: decoding, stop lists and stemming."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from numpy.typing import NDArray

from cdxtally import messages
from cdxtally.apps.corpus.columns import NumberArray, Texts, numbers_of
from cdxtally.errors import InputError, UsageError
from cdxtally.io.lines import read_lines

NO_LANGUAGE = "none"
_WEB_LIST = "web"
_AT_ONCE = 16384  # words; each step makes a copy of them
_LANGUAGE_CODES = {
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "sv": "swedish",
}
_LIST_OF_STEMMER = {"porter": "english", "dutch_porter": "dutch"}

# For `bytes.translate`: a space for each ASCII character that ends a word, and then lower case.
# Escapes and other bytes stay, so that they are decoded once a word and not once a URL.
CASED_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "%\n" else ord(" ")
    for byte in range(256)
)
WORD_BYTES = CASED_BYTES.lower()
# Numbers and sizes, `www2`, serial numbers, and digests. `covid19` and `euro2024` are words.
_NOT_A_WORD = r"^(?:\p{Nd}|ww|[0-9a-f]{32,}$)|[0-9]{5}"
# `climate|Change`, `NASA|Mission` and `Covid19|Response`, but not `URLs`.
_HUMPS = (r"(\p{Ll})(\p{Lu})", r"([\p{Lu}\p{Nd}])(\p{Lu}\p{Ll}{2})")
# Random text changes between digits, capitals and small letters at about every other character.
_SWITCHES = ("[0-9][A-Za-z]", "[A-Za-z][0-9]", "[a-z][A-Z]")
_READABLE = "[a-z]{7}"  # as in `h1n1vaccine`
# Its groups are too short to be told from words one by one. Its hyphens are spaces by now.
_UUID = "(?i)[0-9a-f]{8}( [0-9a-f]{4}){3} [0-9a-f]{12}"
_SHORTEST_TOKEN, _TOKEN_SWITCHES = 8, 0.3  # for each character


class CountedTerms(NamedTuple):
    stems: Texts
    words: Texts  # as they were before stemming
    owners: NumberArray  # the place of the given word that each comes from; they ascend


class Vocabulary(NamedTuple):
    """All that decides which terms a word gives."""

    language: str
    min_length: int
    stop_words: frozenset[str]
    splits_case: bool = False
    drops_tokens: bool = False

    @property
    def word_bytes(self) -> bytes:
        """The table by which text is to be cut into words."""
        return CASED_BYTES if self.splits_case or self.drops_tokens else WORD_BYTES

    def split(self, texts: Texts) -> Any:
        """A list of words for each text that `word_bytes` has translated."""
        if self.drops_tokens:
            texts = pc.replace_substring_regex(texts, _UUID, b" ")
        return pc.split_pattern(texts, b" ")

    def terms(self, words: Texts) -> CountedTerms:
        """The terms of words. A word may give none, or like `red%20wine` several."""
        starts = range(0, len(words) or 1, _AT_ONCE)
        some = (self._some_terms(words.slice(start, _AT_ONCE), start) for start in starts)
        stems, forms, owners = zip(*some, strict=True)
        return CountedTerms(
            pa.concat_arrays(stems), pa.concat_arrays(forms), np.concatenate(owners)
        )

    def _some_terms(self, words: Texts, start: int) -> CountedTerms:
        places = np.arange(len(words))
        if self.word_bytes is CASED_BYTES:
            words, places = self._by_case(words)
        parts, owners = _parts(words, keeps_case=False)
        keep = pc.and_not(self._may_be_term(parts), pc.match_substring_regex(parts, _NOT_A_WORD))
        parts, owners = parts.filter(keep), places[owners[np.asarray(keep)]]
        stems = _stemmed(self.language, parts)
        kept = np.flatnonzero(self._may_be_term(stems))
        order = kept[np.argsort(owners[kept], kind="stable")]
        stems, parts = (texts.take(order).view(pa.binary()) for texts in (stems, parts))
        return CountedTerms(stems, parts, owners[order] + start)

    def _by_case(self, words: Texts) -> tuple[Texts, NumberArray]:
        """The steps that need the capitals. Gives words as WORD_BYTES would, and their places."""
        parts, owners = _parts(words, keeps_case=True)
        if self.drops_tokens:
            keep = ~_are_tokens(parts)
            parts, owners = parts.filter(keep), owners[keep]
        if self.splits_case:
            for hump in _HUMPS:
                parts = pc.replace_substring_regex(parts, hump, r"\1 \2")
            lists = pc.split_pattern(parts, " ")
            parts, owners = lists.flatten(), owners[numbers_of(pc.list_parent_indices(lists))]
        return pc.ascii_lower(parts).view(pa.binary()), owners

    def _may_be_term(self, words: Any) -> Any:
        is_long = pc.greater_equal(pc.utf8_length(words), min(self.min_length, 1 << 31))
        return pc.and_not(is_long, pc.is_in(words, pa.array(self.stop_words, pa.string())))


def load_vocabulary(
    language: str, min_length: int, stop_files: Iterable[str], with_shipped: bool = True
) -> Vocabulary:
    language = _stemmer_name(language)
    own = [word for name in stop_files for word in _read_stop_words(name)]
    stop_words = {*own, *_stemmed(language, pa.array(own, pa.string())).to_pylist()}
    if with_shipped:
        stop_words.update(_shipped(_WEB_LIST))
        if words := _shipped(_LIST_OF_STEMMER.get(language, language)):
            stop_words.update(words)
        elif language != NO_LANGUAGE and not own:
            messages.warn(f"no stop list ships for {language}; give one with --stopwords")
    return Vocabulary(language, min_length, frozenset(stop_words))


def _stemmer_name(language: str) -> str:
    name = _LANGUAGE_CODES.get(language.lower(), language.lower())
    known = [*Stemmer.algorithms(), NO_LANGUAGE]
    if name not in known:
        raise UsageError(f"--language '{language}' is not one of {', '.join(known)}")
    return name


def _stemmed(language: str, words: Any) -> Any:
    """Arrow strings in and out."""
    if language == NO_LANGUAGE:
        return words
    # A new one each time, since Dask runs tasks in threads. The words are distinct: no cache.
    stemmer = Stemmer.Stemmer(language, 0)
    stems = stemmer.stemWords(words.view(pa.binary()).to_numpy(False).tolist())
    return pa.array(stems, pa.binary()).view(pa.string())


def _are_tokens(words: Any) -> NDArray[np.bool_]:
    lengths = numbers_of(pc.utf8_length(words))
    switches = sum(numbers_of(pc.count_substring_regex(words, kind)) for kind in _SWITCHES)
    is_random: NDArray[np.bool_] = (lengths >= _SHORTEST_TOKEN) & (
        switches >= _TOKEN_SWITCHES * lengths
    )
    is_random &= ~np.asarray(pc.match_substring_regex(words, _READABLE), bool)
    return is_random


def _parts(words: Texts, keeps_case: bool) -> tuple[Any, NumberArray]:
    """Words decoded and split again, as Arrow strings, and the place of each part's word."""
    is_plain = pc.ascii_is_alnum(words.view(pa.string()))  # most are
    plain, others = np.flatnonzero(is_plain), np.flatnonzero(pc.invert(is_plain))
    table = CASED_BYTES if keeps_case else WORD_BYTES
    decoded = [_split(_decoded(word, table), keeps_case) for word in words.take(others).to_pylist()]
    lists = pa.array(decoded, pa.list_(pa.string()))
    return (
        pa.concat_arrays([words.take(plain).view(pa.string()), lists.flatten()]),
        np.concatenate([plain, others[numbers_of(pc.list_parent_indices(lists))]]),
    )


def _shipped(name: str) -> list[str]:
    file = resources.files(__package__) / "stopwords" / f"{name}.txt"
    if not file.is_file():
        return []
    return re.sub("#.*", "", file.read_text(encoding="utf-8")).split()


def _read_stop_words(name: str) -> Iterator[str]:
    for number, line in read_lines(name):
        if "\0" in line:
            raise InputError(f"{name}:{number}: this is not text; give a file of words")
        yield from _split(_as_text(line.partition("#")[0].encode(errors="surrogateescape")))


def _decoded(word: bytes, table: bytes) -> str:
    # Twice, because a URL inside a query has its escapes escaped.
    data = unquote_to_bytes(unquote_to_bytes(word))
    return " ".join(map(_as_text, data.translate(table).split()))


def _as_text(data: bytes) -> str:
    """UTF-8, or else Windows-1252 if it is mostly ASCII. Other encodings cannot be told apart."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        is_western = 2 * len(data.decode("ascii", "ignore")) >= len(data)
        return data.decode("cp1252", "replace") if is_western else ""


class _WordCharacters(dict[int, int]):
    """For `str.translate`. Unlike `\\w`, it keeps the vowel signs of Indic scripts in a word."""

    def __missing__(self, code: int) -> int:
        category = unicodedata.category(chr(code))
        self[code] = code if category[0] in "LM" or category == "Nd" else ord(" ")
        return self[code]


_WORD_CHARACTERS = _WordCharacters()


def _split(text: str, keeps_case: bool = False) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("\xad", "")).replace("İ", "i")
    return (text if keeps_case else text.lower()).translate(_WORD_CHARACTERS).split()
