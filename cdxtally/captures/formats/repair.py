"""Locates the columns of a line that has too many spaces, where that can be done with certainty."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from cdxtally.captures.capture import Record
from cdxtally.captures.formats.columns import SHAPES, SPACED_KEY, Layout
from mime_counter import bare_type

_TOKEN_LIMIT = 200
_STEP_LIMIT = 5000

_TYPE = r"(?i:text|image|application|audio|video|font|warc|multipart|message|model)/"
_WHOLE_TYPE = r"[^ ]+/|(?:-|unk|unknown|no-type|none|null|)\Z"
_WITH_PARAMETERS = r"[^ /]+/[^ ;,]* ?[;,].*|[^ /]*; [^ /]+=[^/]*"
_NUMBER = r"[0-9]*|-"
# A column that holds one token must match this, if its letter is here.
_SINGLE = {
    "b": r"[0-9]{4,}",
    "e": r"[0-9a-fA-F]*[.:][0-9a-fA-F.:]+|-|null|",
    "m": r"[^=]*|[^=]*/.*",
    "s": r"[0-9]{3}|-1?|0|",
    "k": rf"(?!{_TYPE})[\w:=+/-]*",
    "r": rf"(?![0-9]+\Z|{_TYPE}).*",
    "M": r"[A-Za-z,-]*",
    "g": r"(?![0-9]+\Z).*",
    **dict.fromkeys("SVnvDd", _NUMBER),
}
# Only these columns may hold spaces.
_SPACED = {
    **dict.fromkeys("NA", SPACED_KEY),
    "a": rf"(?!- | )(?!.* {_TYPE}[^ ]* ?[;,]).*",
    "m": rf"(?!.* [0-9]{{3}}(?: |$))(?:{_WITH_PARAMETERS}|{_TYPE}[^/ ]* [A-Za-z][^/ ]*)",
    **dict.fromkeys("rg", rf"(?!- | |[0-9]+ |.* {_TYPE}).*"),
}
# What must not vanish inside a field: the start of a line that was glued on, or the true type and
# status. A pattern that starts with a plain space is found quickly, however long the field is.
_OF_OTHER_FIELDS = re.compile(rf" (?:[0-9]{{14,17}}|CDX|(?:{_TYPE}[^ ]*|unk) (?:[0-9]{{3}}|-)) ")

_PLAIN_TYPE = re.compile(r"unk|[a-z]+/[^;=]*")
_PLAIN_STATUS = re.compile(r"[0-9]{3}|-")
_HOPEFUL = re.compile(r"\s[0-9]{4,}\s")


def is_worth_repair(line: str) -> bool:
    """A quick test that spares most text that is no index: is there anything like a date?"""
    return _HOPEFUL.search(f" {line} ") is not None


def anchored(tokens: list[str], layouts: Iterable[Layout]) -> Record | None:
    """The usual case, which C takes too: one time, and one type with its status, pin the columns.

    The spaces are then in the key, the URL or the file name.
    """
    if not all(token and token[:3] != "CDX" and token[-1] not in ";," for token in tokens):
        return None
    dates = [at for at, token in enumerate(tokens) if re.fullmatch("[0-9]{14,}", token)]
    types = [
        at
        for at, (token, following) in enumerate(pairwise(tokens))
        if _PLAIN_TYPE.fullmatch(token) and _PLAIN_STATUS.fullmatch(following)
    ]
    if len(dates) != 1 or len(types) != 1 or not 0 < dates[0] < types[0] - 1:
        return None
    key, url, rest = tokens[: dates[0]], tokens[dates[0] + 1 : types[0]], tokens[types[0] :]
    if "/" not in url[0] or (key[1:] and ("/" not in key[0] or ")" in "".join(key[1:]))):
        return None
    for layout in layouts:
        columns, spare = rest[: len(layout.letters) - 3], rest[len(layout.letters) - 3 :]
        if not layout.fits(" ".join([key[0], tokens[dates[0]], url[0], *columns])):
            continue
        if not spare or (layout.letters[-1] == "g" and "." in spare[-1] and ")/" not in spare[-1]):
            columns[-1] = " ".join([columns[-1], *spare])
            return layout.record([" ".join(key), tokens[dates[0]], " ".join(url), *columns])
    return None


def repair(line: str, layouts: Iterable[Layout]) -> Record | None:
    """The record under the widest layout that can explain the line, unless it is ambiguous."""
    if line.count(" ") > _TOKEN_LIMIT:
        return None
    spellings = [line.strip(" \t").split(" "), line.split(" "), line.split()]
    if "\t" in line:
        spellings.insert(0, line.split("\t"))
    widest_first = sorted(layouts, key=lambda layout: -len(layout.letters))
    for tokens in dict.fromkeys(map(tuple, spellings)):
        by_layout = (_readings(list(tokens), layout) for layout in widest_first)
        if found := list(filter(None, by_layout)):
            # A narrower layout can always hide the size in its redirect, so it has no say on that.
            verdicts = {_verdict_fields(record) for readings in found for record in readings}
            sizes = {record.length for record in found[0]}
            return found[0][0] if len(verdicts) == len(sizes) == 1 else None
    return None


def with_junk_fields(fields: list[str], layout: Layout) -> Record | None:
    """A line with no legend whose columns are the layout's, although some hold odd values."""
    if len(fields) != len(layout.letters):
        return None
    record, misfits = layout.record(fields), set(_misfits(fields, layout))
    value = dict(zip(layout.letters, fields, strict=True))
    shifted = any(re.match(_TYPE, value.get(letter, "")) for letter in "skr")
    if shifted or value.get("r", "").isdigit() or not re.search(r"[/:]", record.url):
        return None
    # Nine or ten columns with an odd end are more likely eleven that were cut short.
    harmless = {*"krMg"} if "SV" in layout.letters else {*"kr"}
    if record.offset == "-" and "g" in harmless:
        harmless.add("V")
    if record.filename == "-":
        harmless.add("g")
    junk = misfits - harmless
    surely_a_record = ")" in record.key and "://" in record.url
    return record if junk <= {*"bsS"} and (len(junk) < 2 or surely_a_record) else None


def _readings(tokens: list[str], layout: Layout) -> list[Record]:
    steps = 0

    def assign(letters: str, rest: list[str]) -> Iterator[list[str]]:
        nonlocal steps
        if not letters:
            if not rest:
                yield []
            return
        letter, spare = letters[0], len(rest) - len(letters)
        for count in range(1, 2 + (spare if letter in _SPACED else min(spare, 0))):
            steps += 1
            if steps < _STEP_LIMIT and _plausible(letter, value := " ".join(rest[:count]), count):
                yield from ([value, *later] for later in assign(letters[1:], rest[count:]))

    shaped = (fields for fields in assign(layout.letters, tokens) if not _misfits(fields, layout))
    records = list(map(layout.record, shaped))
    return [] if steps >= _STEP_LIMIT else list(filter(_type_is_whole, records))


def _misfits(fields: list[str], layout: Layout) -> list[str]:
    """The letters of the columns that do not have their shape. Only a file name must be there."""
    return [
        letter
        for letter, shape, field in zip(layout.letters, layout.shapes, fields, strict=True)
        if (field or letter == "g") and not re.fullmatch(SHAPES[shape], field.replace(" ", "_"))
    ]


def _plausible(letter: str, value: str, tokens: int) -> bool:
    if tokens == 1:
        return letter not in _SINGLE or re.fullmatch(_SINGLE[letter], value) is not None
    if _OF_OTHER_FIELDS.search(f" {value} ") or "output may be incomplete" in value:
        return False
    return re.fullmatch(_SPACED[letter], value) is not None


def _type_is_whole(record: Record) -> bool:
    """False when the URL has swallowed the media type and left only its tail."""
    return " " not in record.url or re.match(_WHOLE_TYPE, record.mime) is not None


def _verdict_fields(record: Record) -> tuple[str | None, ...]:
    return record.timestamp, bare_type(record.mime), record.status
