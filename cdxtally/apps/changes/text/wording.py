"""Edits that leave the meaning alone: case, punctuation, spelling and the order of a list."""

import re
from collections.abc import Container

from rapidfuzz.distance import OSA

from cdxtally.apps.changes.text import words

# Not "not", "all", "or", "may" or "will": small words often carry the whole change.
_FILLER = frozenset(words.fold("a an the to of please also that which this these here our its"))
_FILLER |= {"pdf", "exit"}  # notes beside links
_SYNONYMS = """is are, was were, has have, in on at, percent %, among amongst, while whilst,
    see visit view read learn, about regarding, more further additional, information info,
    department dept, street st, avenue ave, january jan, february feb, march mar, april apr,
    august aug, september sep sept, october oct, november nov, december dec,
    1 one, 2 two, 3 three, 4 four, 5 five, 6 six, 7 seven, 8 eight, 9 nine, 10 ten"""
_SAME_MEANING = {word: group[0] for group in map(str.split, _SYNONYMS.split(",")) for word in group}
# A letter apart, and not the same thing.
_TECHNICAL_ENDING = re.compile(r"(?:[ai]te|ide|[aeiy]ne|ol|al|ium)s?$")


def is_copy_edit(old: str, new: str, vocabulary: Container[str]) -> bool:
    """`vocabulary` has the words of the new page. A word that is still there was no typo."""
    # Both ways, since a typo may have hidden one of the words that `_essence` leaves out.
    return any(
        all(
            run.equal or _is_respelling(before[run.old], after[run.new], vocabulary)
            for run in words.align(before, after)
        )
        for before, after in ((_essence(old), _essence(new)), (words.fold(old), words.fold(new)))
    )


def _essence(text: str) -> list[str]:
    # A capital A inside a sentence is a grade or a class, not an article.
    text = re.sub(r"(?<=\w )A\b", "Alpha", text)
    # A rise of 5 is not a rise to 5.
    folded = words.fold(re.sub(r"\bof (?=[$€£]?\d)", "by ", text))
    kept = [_SAME_MEANING.get(word, word) for word in folded if word not in _FILLER]
    return [
        word for at, word in enumerate(kept) if not (at and word == kept[at - 1] and word.isalpha())
    ]


def _is_respelling(old: list[str], new: list[str], vocabulary: Container[str]) -> bool:
    if not all(word.isalpha() for word in old + new):
        return False
    if "".join(old) == "".join(new) or "".join(old).replace("unitedstates", "us") == "".join(new):
        return True
    if len(old) != len(new):
        return False
    return all(_is_variant(a, b, vocabulary) for a, b in zip(old, new, strict=True))


def _is_variant(old: str, new: str, vocabulary: Container[str]) -> bool:
    short, long = sorted((old, new), key=len)
    if len(short) > 2 and long in (short + "s", short + "es", short[:-1] + "ies", short + "me"):
        return True
    if old[0] != new[0] or OSA.distance(old, new) > 1:
        return False
    if sorted(old) == sorted(new):  # two letters swapped
        return len(old) > 2
    if len(long) < 5 or old in vocabulary:
        return False
    if long[:-1] == short:  # a letter at the end makes another tense, or another acronym
        return long[-1] == short[-1]
    swapped = {letter for a, b in zip(old, new, strict=False) if a != b for letter in (a, b)}
    if len(old) == len(new) and not (swapped <= set("aeiouy") or swapped == set("sz")):
        return False
    endings = _TECHNICAL_ENDING.search(old), _TECHNICAL_ENDING.search(new)
    return not (endings[0] and endings[1] and endings[0][0] != endings[1][0])


def is_reordering(old: str, new: str) -> bool:
    """The same sentences, or the same items of a list, in another order."""
    if abs(len(old) - len(new)) > 10:
        return False
    has_numbers = any(letter.isdigit() for letter in old)
    # Numbers that swap places in a row or a sentence say something new.
    separators = r"(?<=[.!?;])\s" if has_numbers else r"(?<=[.!?;:])\s|[,|·•]|\s(?:and|&)\s"

    def parts(text: str) -> list[list[str]]:
        return sorted(filter(None, map(words.fold, re.split(separators, text))))

    return words.fold(old) != words.fold(new) and parts(old) == parts(new)
