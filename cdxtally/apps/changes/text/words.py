"""Text as words: folding away what a reader would not notice, and finding what differs."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

_UNSPACED = "\u2e80-\u9fff"  # Chinese and Japanese, where each character counts as a word
# A number keeps its sign, point and unit, since each of them changes what it says.
_WORD = re.compile(
    rf"(?:(?<![\w%)])-)?(?:(?<!\w)\.)?\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|"
    r"[%$€£¥<>≤≥=≠+±°✓✔✗✘✅❌☑☐☒]"
)
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)+\s*|[{_UNSPACED}]\s*|[^\W{_UNSPACED}]+\s*|\S\s*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]+\w")
_LOOK_ALIKES = str.maketrans(
    "‘’‚′“”„″‐‑‒–—−", "''''\"\"\"\"------", "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
)
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0\ufffc"
# Indel's matrix takes a bit for each pair of items. Beyond this, use an algorithm that has none.
_MATRIX_LIMIT = 200_000_000
_WORK_LIMIT = 5_000_000_000


class Run(NamedTuple):
    """A stretch of two sequences in which they are equal, or differ."""

    equal: bool
    old: slice
    new: slice


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Run]:
    numbers: dict[Hashable, int] = {}
    left = [numbers.setdefault(item, len(numbers)) for item in old]
    right = [numbers.setdefault(item, len(numbers)) for item in new]
    cells = len(left) * len(right)
    if cells > _WORK_LIMIT:
        return [Run(left == right, slice(0, len(left)), slice(0, len(right)))]
    metric = Indel if cells < _MATRIX_LIMIT else Levenshtein
    runs: list[Run] = []
    for step in metric.opcodes(left, right):
        old_start, new_start = step.src_start, step.dest_start
        if step.tag != "equal" and runs and not runs[-1].equal:
            previous = runs.pop()
            old_start, new_start = previous.old.start, previous.new.start
        sides = slice(old_start, step.src_end), slice(new_start, step.dest_end)
        runs.append(Run(step.tag == "equal", *sides))
    return runs


def plain(text: str) -> str:
    """Text with one kind of quote, dash and space."""
    if text.isascii():
        return text
    return " ".join(unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES).split())


def fold(text: str) -> list[str]:
    """The words, without case, accents or punctuation."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFD", plain(text)))
    text = _THOUSANDS.sub("", text.casefold().replace("&", " and ").replace("'", ""))
    return _WORD.findall(text)


def addresses(text: str) -> list[str]:
    """The e-mail addresses, in which every letter and dot counts."""
    return _ADDRESS.findall(text.lower()) if "@" in text else []


@lru_cache(maxsize=1)  # `edits` and `describe` ask in turn
def marked(old: str, new: str) -> list[tuple[bool, str, str]]:
    """Both texts in pieces: whether the piece is the same in both, the old one, the new one."""
    left, right = _TOKEN.findall(old), _TOKEN.findall(new)
    runs = align([plain(token).rstrip() for token in left], [plain(t).rstrip() for t in right])
    pieces: list[tuple[bool, str, str]] = []
    for number, run in enumerate(runs):
        before, after = "".join(left[run.old]), "".join(right[run.new])
        # A stray "the" between two edits is chance, and would chop a phrase in two.
        equal = run.equal and (len(before.strip()) > 3 or number in (0, len(runs) - 1))
        if pieces and not equal and not pieces[-1][0]:
            _, earlier_before, earlier_after = pieces.pop()
            before, after = earlier_before + before, earlier_after + after
        pieces.append((equal, before, after))
    return pieces


def edits(old: str, new: str) -> tuple[tuple[str, str], ...]:
    """The phrases that differ, old and new."""
    if not (old and new):
        return ((old, new),)
    return tuple((a.strip(), b.strip()) for equal, a, b in marked(old, new) if not equal)


def describe(old: str, new: str) -> str:
    """The largest edit in a few words. A short one comes with its neighbours."""
    if not (old and new):
        return f"{'removed' if old else 'added'} “{shorten(old or new)}”"
    pieces = marked(old, new)
    differing = [at for at, (equal, _, _) in enumerate(pieces) if not equal]
    if not differing:
        return "spacing or quote style changed"
    at = max(differing, key=lambda at: len(pieces[at][1]) + len(pieces[at][2]))
    _, before, after = pieces[at]
    if len(before) + len(after) < 25:
        lead = "".join(_TOKEN.findall(pieces[at - 1][1])[-2:]) if at else ""
        tail = "".join(_TOKEN.findall(pieces[at + 1][1])[:2]) if at + 1 < len(pieces) else ""
        before, after = lead + before + tail, lead + after + tail
    more = f" and {len(differing) - 1} more" if len(differing) > 1 else ""
    if before and after:
        return f"“{shorten(before.strip(), 50)}” became “{shorten(after.strip(), 50)}”{more}"
    return describe(before.strip(), after.strip()) + more


def is_visible(text: str) -> bool:
    """Some letters take up room and show nothing."""
    return any(
        unicodedata.category(letter)[0] in "LNPS" and letter not in _BLANK_LETTERS
        for letter in text
    )


def shorten(text: str, width: int = 60) -> str:
    if len(text) <= width:
        return text
    cut = text.rfind(" ", width // 2, width)
    return text[: cut if cut > 0 else width - 1] + "…"
