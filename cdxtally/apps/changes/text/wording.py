"""Edits that leave the meaning alone: case, punctuation, spelling and the order of a list."""

import re
from functools import cache

from cdxtally.apps.changes.text import words
from cdxtally.apps.changes.text.spelling import Lexicon, is_near, is_variant

# Not "not", "all", "or", "may" or "will": small words often carry the whole change.
_FILLER = frozenset(words.fold("a an the to of please also that which this these here our its"))
_FILLER |= {"it", "pdf", "exit"}  # the last two are notes beside links
# A slip of grammar if one comes or goes. One for another, as "for" for "by", may say something new.
_GLUE = frozenset(words.fold("is are be been for at as and what very just simply"))
_ARTICLES = {
    "fr": words.fold("le la les un une"),
    "de": words.fold("der die das den dem des ein eine einen einem einer"),
    "es": words.fold("el la los las un una"),
}
_SYNONYMS = """is are, was were, has have, do does, then than, there their, affect effect, in on at,
    percent %, € euro euros eur, among amongst, new added, while whilst,
    see visit view read learn, about regarding, more further additional, information info,
    department dept, street st, avenue ave, january jan, february feb, march mar, april apr,
    august aug, september sep sept, october oct, november nov, december dec,
    1 one, 2 two, 3 three, 4 four, 5 five, 6 six, 7 seven, 8 eight, 9 nine, 10 ten"""
_SAME_MEANING = {word: group[0] for group in map(str.split, _SYNONYMS.split(",")) for word in group}
# Case tells these apart: mW and MW, Mb and MB.
_UNIT = re.compile(r"(?<=\d)\s?([mM](?=[A-Z][a-z]?\b)|(?:[KMGTk])[bB](?=\b|ps))")
_SIGN = re.compile(r"(?<![\w/:-])\d+([/:-])\d+(?![\w/:-])")  # a half, or one to two
_NUMBERING = re.compile(
    r"^(?:(?:Figure|Table|Example|Chapter) [\d.-]+[.:]|(?:\d\d?\.)+"
    r"|(?:\d\d?\.){2,}\d\d?(?= (?!Release)[A-Z]))\s"
)
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[ .]\d{3})+(?!\d)")
_ABBREVIATION = re.compile(r"\b[^\W\d]{1,2}\. ?[^\W\d]{1,2}\.")
_QUALIFIED = re.compile(r"(?<![\w.])((?:[A-Za-z_]\w+(?:\.|::))+)([A-Z]\w*[a-z]\w*|\w+(?=\())")
# Grade A, the IT office, "a few" beside "few", a rise to 5, and what is yet to be done.
_NO_FILLER = re.compile(
    r"(?<=\w )(?:A|IT)\b|\b[Aa](?= (?:few|little)\b)|(?<=[a-z]{3} )to(?= [$€£]?\d)"
    r"|(?:(?<=\bis )|(?<=\bare ))to(?= be \w+ed\b)"
)
_IN_FULL = {"e.g.": "for example", "i.e.": "that is", "°": " degrees "}
_SHORTHAND = re.compile("|".join(map(re.escape, _IN_FULL)), re.IGNORECASE | re.ASCII)
_LINK_NOTE = re.compile(
    r"(?i)\((?:link )?(?:opens in|is external|external (?:link|site)|nouve\w+ (?:fen|ongl)|öffnet)"
    r"[\w ]*\)|\[ ?edit(?: source)? ?\]"
)
_SEQUENCE = re.compile(r"\b(?:first|then|next|finally|before|after)\b|(?:^|\s)\d\d?[.)]\s", re.I)


def is_copy_edit(old: str, new: str, lexicon: Lexicon) -> bool:
    if _changes_a_quantity(old, new) or words.addresses(old) != words.addresses(new):
        return False
    old, new = _without_qualifiers(old, new)
    old, new = _spelled_out(_ungrouped(old, new), new), _spelled_out(_ungrouped(new, old), old)

    @cache
    def written() -> dict[str, str]:
        return {
            "".join(words.fold(word)): word for word in re.findall(r"[^\W\d_]+", f"{new} {old}")
        }

    def is_respelling(before: list[str], after: list[str]) -> bool:
        if not all(word.isalpha() for word in before + after):
            return False
        if len(before + after) == 1:
            return lexicon.is_english and _GLUE.issuperset(before + after)
        if "".join(before).replace("unitedstates", "us") == "".join(after):
            return "a" not in before[:1] + after[:1]  # "a typical" is not "atypical"
        if len(before) != len(after):
            return "".join(before) == "".join(after)
        pairs = zip(before, after, strict=True)
        return all(
            is_near(a, b) and is_variant(written().get(a, a), written().get(b, b), lexicon)
            for a, b in pairs
        )

    def differ_in_spelling(before: list[str], after: list[str]) -> bool:
        runs = [run for run in words.align(before, after) if not run.equal]
        # The plain cases first, which may spare loading a dictionary.
        runs.sort(key=lambda run: len(before[run.old]) == len(after[run.new]))
        return all(is_respelling(before[run.old], after[run.new]) for run in runs)

    # Both ways, since a typo may have hidden one of the words that `_essence` leaves out.
    essences = _essence(old, lexicon.language), _essence(new, lexicon.language)
    return differ_in_spelling(*essences) or differ_in_spelling(words.fold(old), words.fold(new))


def _without_qualifiers(old: str, new: str) -> tuple[str, str]:
    """`java.io.File` is `File`, unless the other text has a `File` of another package."""
    before, after = (set(_QUALIFIED.findall(text)) for text in (old, new))
    moved = {name for _, name in before - after} & {name for _, name in after - before}

    def short(found: re.Match[str]) -> str:
        return found[0] if found[2] in moved else found[2]

    return _QUALIFIED.sub(short, old), _QUALIFIED.sub(short, new)


def _ungrouped(text: str, other: str) -> str:
    """`50 000` is `50000`. So is `50.000`, if the other text shows that the point is no decimal."""

    def joined(found: re.Match[str]) -> str:
        is_sure = "." not in found[0] or found[0].replace(".", " ") in other
        return re.sub(r"\D", "", found[0]) if is_sure else found[0]

    return _GROUPED.sub(joined, text)


def _spelled_out(text: str, other: str) -> str:
    """With "z. B." as "zum Beispiel", if the other text has that in its place."""

    def in_full(found: re.Match[str]) -> str:
        lead = re.escape(text[max(0, found.start() - 8) : found.start()])
        starts = r"\w* ".join(re.findall(r"\w+", found[0]))
        phrase = re.search(rf"(?<={lead}){starts}\w+", other)
        return phrase[0] if phrase and found[0] not in other else found[0]

    return _ABBREVIATION.sub(in_full, text)


def _changes_a_quantity(old: str, new: str) -> bool:
    found = ((_SIGN.findall(old), _SIGN.findall(new)), (_UNIT.findall(old), _UNIT.findall(new)))
    return any(len(a) == len(b) and [s[-1] for s in a] != [s[-1] for s in b] for a, b in found)


def is_renumbered(old: str, new: str) -> bool:
    """Whether two headings or captions differ only in their numbers."""
    before, after = (_NUMBERING.sub("", text) for text in (old, new))
    return bool(before) and before == after


def is_same_code(old: str, new: str) -> bool:
    """In a command or a program, punctuation and case are the content."""
    old, new = _without_qualifiers(old, new)
    before, after = (re.sub(r" \\ |\s", "", text.replace("'", '"')) for text in (old, new))
    return before == after


def _essence(text: str, language: str) -> list[str]:
    text = _NO_FILLER.sub(lambda found: f"{found[0]}kept", text)
    text = re.sub(r"(?i)\b([ap])\.m\b", r"\1m", text)
    text = _SHORTHAND.sub(lambda found: _IN_FULL[found[0].lower()], text)
    text = re.sub(r"(?i)\bcan(?:'t|not)\b", "can not", text).replace("won't", "will not")
    text = text.replace("n't", " not").replace("'re ", " are ").replace("'ll ", " will ")
    text = re.sub(r"(?i)\bhttps?://(?:www\.)?|\bin order(?= to )", "", _LINK_NOTE.sub("", text))
    # A rise of 5 is not a rise to 5.
    folded = words.fold(re.sub(r"\bof (?=[$€£]?\d)", "by ", text))
    filler = _ARTICLES.get(language, _FILLER)
    kept = [_SAME_MEANING.get(word, word) for word in folded if word not in filler]
    return [
        word for at, word in enumerate(kept) if not (at and word == kept[at - 1] and word.isalpha())
    ]


def is_reordering(old: str, new: str) -> bool:
    """The same sentences, or the same items of a list, in another order."""
    if abs(len(old) - len(new)) > 10 or _SEQUENCE.search(old):
        return False
    has_numbers = any(letter.isdigit() for letter in old)

    def parts(text: str) -> list[list[str]]:
        sentences = filter(words.fold, re.split(r"(?<=[.!?;])\s", text))
        # Numbers that swap places in a row or a sentence say something new.
        return sorted(map(words.fold if has_numbers else _items, sentences))

    return words.fold(old) != words.fold(new) and parts(old) == parts(new)


def _items(sentence: str) -> list[str]:
    """Each with the label before it, since one that goes to another label says something new."""
    label, items = "", []
    for item in re.split(r"[,|·•]|\s(?:and|&)\s", sentence):
        own, _, item = item.rpartition(": ")
        label = own or label
        if words.fold(item):
            items.append(" ".join([*words.fold(label), ":", *words.fold(item)]))
    return sorted(items)
