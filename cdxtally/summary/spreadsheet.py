"""Finds the columns of totals that a spreadsheet, or a person, has saved again."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from cdxtally import messages

_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE_LINES = 50
_HOST_TITLES = ("host", "hosts", "hostname", "domain", "domains", "domainname")
_TITLES = (
    _HOST_TITLES,
    ("year", "period", "month"),
    ("n_total", "captures", "count", "urls"),
    ("s_total", "bytes", "size"),
)


class Shape(NamedTuple):
    """One to four columns: a host, perhaps a year, and perhaps the two totals."""

    separator: str
    width: int
    header: tuple[str, ...] = ()  # the titles, if they name the columns

    @property
    def has_year(self) -> bool:
        return self.width % 2 == 0

    @property
    def has_totals(self) -> bool:
        return self.width > 2

    @property
    def is_rearranged(self) -> bool:
        return _named_columns(self.header) != list(range(len(self.header)))

    def pick(self, fields: list[str]) -> list[str]:
        """A row's columns, in the usual order."""
        if not self.is_rearranged:
            return _without_margin(fields)
        if len(fields) > len(self.header):
            raise ValueError("it has more columns than the header")
        return [fields[at] if at < len(fields) else "" for at in _named_columns(self.header)]


def split_fields(line: str, separator: str) -> list[str]:
    line = line.lstrip("\ufeff").rstrip("\r\n")
    if separator == " ":  # a spreadsheet may have taken the whole line for one cell
        line = re.sub(r'^"([^"]* [^"]*)"$', r"\1", line.rstrip(",;"))
    if line.count('"') > 1 and len(separator) == 1:
        import csv

        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(str(error)) from None
    else:
        fields = line.split() if separator == " " and line.isascii() else line.split(separator)
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    if separator == " ":
        fields = list(filter(None, fields))
        if line.startswith(" ") and fields and fields[0].isdigit():
            fields.insert(0, "")  # a row with no host
    return fields


def _without_margin(fields: list[str]) -> list[str]:
    """For a table that starts in a spreadsheet's second column."""
    return fields[1:] if len(fields) > 1 and not fields[0] and not fields[1].isdigit() else fields


def find_shape(lines: list[str], preferred: str) -> Shape | None:
    """What a header declares, or else the shape that most of the first lines have."""
    votes: Counter[Shape] = Counter()
    for line in [line for line in lines if line.strip()][:_SAMPLE_LINES]:
        shapes = []
        for separator in (preferred, *_SEPARATORS):
            with suppress(ValueError):
                fields = split_fields(line, separator)
                titles = tuple(field.lower() for field in fields)
                if len(columns := _named_columns(titles)) > 2:
                    return Shape(separator, len(columns), titles)
                if _is_row(fields := _without_margin(fields)):
                    shapes.append(Shape(separator, len(fields)))
        if shapes:
            widest = max(shapes, key=lambda shape: shape.width)
            # A title may look like a short row, but a row has a dot in its host.
            votes[widest] += widest.width * (10 if "." in line else 1)
    return votes.most_common(1)[0][0] if votes else None


def likely_separator(lines: list[str], preferred: str) -> str:
    """For the message about a table that has no row we can read."""
    sample = "".join(lines[:_SAMPLE_LINES])
    return max((preferred, *_SEPARATORS), key=sample.count)


def is_header(fields: list[str]) -> bool:
    return any(field.lower() in _HOST_TITLES for field in fields) and not any(
        field[:1].isdigit() for field in fields
    )


def is_heading(fields: list[str], shape: Shape) -> bool:
    """Whether a line above the first row is a title or header, and not a damaged row."""
    first, *rest = _without_margin(fields)
    if is_header(fields) or first.startswith(("sep=", "#")) or is_prose(first):
        return True
    words = [field for field in rest if field.isalpha()]
    return len(words) > 1 or (shape.width > 1 and not any(field[:1].isdigit() for field in rest))


def is_prose(field: str) -> bool:
    """Whether a first cell is a title, a row of sums or markup, and so not a host."""
    if re.search(r"[\s\0]|^<|[,;][0-9]+(?:[,;]|$)", field):
        return True
    return not re.search(r"[.:]", field) and (field != field.lower() or field in ("total", "sum"))


def read_count(text: str) -> int:
    if found := re.fullmatch(r"([0-9]{1,1000})(?:[.,]0{1,2})?", text):
        return int(found[1])
    # One group of three digits after a dot or comma might be decimals.
    grouped = r"[0-9]{1,3}(?:([.,])[0-9]{3}(?:\1[0-9]{3})+|(?:[ '’\xa0\u202f][0-9]{3})+)"
    if re.fullmatch(grouped, text):
        return int(re.sub(r"[^0-9]", "", text))
    raise ValueError(
        f"{messages.excerpt(text)} is not a whole number in plain digits "
        "(a spreadsheet may have rounded or grouped it)"
    )


def _named_columns(titles: tuple[str, ...]) -> list[int]:
    """The positions of the host, any year, and the two totals. Empty if that is unclear."""
    host, year, captures, size = (
        [titles.index(name) for name in names if name in titles][:1] for names in _TITLES
    )
    is_clear = host and captures and size and (year or len(titles) == 3)
    return host + year + captures + size if is_clear else []


def _is_row(fields: list[str]) -> bool:
    numbers = all(field[:1].isdigit() for field in fields[1:])
    return 1 <= len(fields) <= 4 and numbers and not is_prose(fields[0])
