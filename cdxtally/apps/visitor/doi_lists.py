"""Reading samples from lists of DOIs, as people save them, and from sample records."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cdxtally import messages
from cdxtally.apps.visitor.dois import parse_doi
from cdxtally.apps.visitor.records import (
    BadRecord,
    JsonRecord,
    checked_sample,
    convert_lines,
    new_sample,
)
from cdxtally.errors import InputError
from cdxtally.io.lines import read_blocks
from cdxtally.names import shown

_SHOWN_REJECTS = 5
_DELIMITERS = "\t,;|"
_DOI_TITLE = re.compile(r"dois?|di|doi[ _-]?(link|url)|(item|article|work)[ _-]?doi", re.I)
_WORD_BREAK = re.compile(r"""\s+|["“”]|[,;](?=[^\d]|10\.\d+/|$)|\]\(""")
_DOI_START = re.compile(r"10\.\d{4,}/")
_MAYBE_CELLS = re.compile(r"[,;](?!2-.$)")  # SICI-style DOIs end in `;2-X`
_TABLE_HINT = "the DOI holds a comma or semicolon; if this is a table, title the DOIs' column 'doi'"
_CLOSING = {")": "(", "]": "[", ">": "<", "}": "{"}


class DoiColumn(NamedTuple):
    """Where a table's header says that the DOIs are."""

    delimiter: str
    position: int


class SampleReader:
    """Turns lines into samples, and accounts for the lines that give none."""

    def __init__(self, source: str = "file", strict: bool = False, unique: bool = True) -> None:
        self.source, self.strict, self.unique = source, strict, unique
        self.taken = self.repeated = self.rejected = 0
        self._seen: set[str] = set()

    def read(self, names: Iterable[str]) -> Iterator[JsonRecord]:
        for name in names:
            for sample in self._read_file(name):
                if sample["doi"] in self._seen:
                    self.repeated += 1
                    continue
                if self.unique:
                    self._seen.add(sample["doi"])
                self.taken += 1
                yield sample

    def tally(self) -> str:
        return f"{self.taken} DOIs, {self.repeated} repeats left out, {self.rejected} rejected"

    def _read_file(self, name: str) -> Iterator[JsonRecord]:
        lines = _numbered_lines(name)
        column = None
        found, rejected_before = False, self.rejected
        for number, line in lines:
            text, place = line.strip(), f"{shown(name)}:{number}"
            if text.startswith("#") or not text.strip(_DELIMITERS + '" '):
                continue
            if text.startswith("{"):
                found = True
                yield from convert_lines(name, [(number, text)], "sample", checked_sample)
            elif not found and (header := _doi_column(line)):
                column = header
            else:
                cell = _cell(place, line, lines, column) if column else text
                try:
                    doi = _only_doi(cell)
                except BadRecord as error:
                    self._reject(f"{place}: {error}")
                    continue
                if not column and _MAYBE_CELLS.search(doi):
                    messages.warn(f"{place}: {_TABLE_HINT}", once="cells")
                found = True
                yield new_sample(doi, self.source)
        if not found and self.rejected > rejected_before:
            raise InputError(f"{shown(name)}: no line holds a DOI; give a list with one DOI a line")

    def _reject(self, message: str) -> None:
        if self.strict:
            raise InputError(message)
        self.rejected += 1
        if self.rejected <= _SHOWN_REJECTS:
            messages.warn(message)


def _numbered_lines(name: str) -> Iterator[tuple[int, str]]:
    """Unlike `read_lines`, this keeps the tabs of a row's empty first cells."""
    for first, block in read_blocks(name):
        lines = block.decode(errors="surrogateescape").removesuffix("\n").split("\n")
        for number, line in enumerate(lines, first):
            yield number, line.lstrip("\ufeff").rstrip("\r")


def _doi_column(line: str) -> DoiColumn | None:
    for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
        for position, title in enumerate(line.split(delimiter)):
            if _DOI_TITLE.fullmatch(title.strip(' "')):
                return DoiColumn(delimiter if delimiter in line else "\t", position)
    return None


def _cell(place: str, line: str, rest: Iterator[tuple[int, str]], column: DoiColumn) -> str:
    """A row's DOI cell. A quoted cell may go on over the next lines."""

    def row_lines() -> Iterator[str]:
        yield line + "\n"
        for _, later in rest:
            yield later + "\n"

    if column.delimiter == "\t":  # such exports do not quote, and a title may start with a quote
        cells = line.split("\t")
    else:
        try:
            cells = next(csv.reader(row_lines(), delimiter=column.delimiter, strict=True))
        except csv.Error as error:  # it may have swallowed the rows below
            raise InputError(f"{place}: the row is not CSV ({error}); check its quotes") from None
    return cells[column.position].strip() if column.position < len(cells) else ""


def _only_doi(text: str) -> str:
    """The DOI that `text` is, or the only one among its words, as in a reference."""
    alone = '"' not in text and len(_DOI_START.findall(text)) <= 1
    if alone and (doi := parse_doi(text.rstrip(",;"))):
        return doi
    dois = set(filter(None, (parse_doi(_trimmed(word)) for word in _WORD_BREAK.split(text))))
    if len(dois) > 1:
        raise BadRecord(f"{messages.excerpt(text)} holds several DOIs; give one a line")
    if not dois:
        raise BadRecord(f"{messages.excerpt(text)} holds no DOI; correct or remove the line")
    return dois.pop()


def _trimmed(word: str) -> str:
    """A word without the punctuation of its sentence. Brackets that pair up are the DOI's own."""
    word = word.lstrip("([<{'").removeprefix("doi=").lstrip("{")
    while word:
        last = word[-1]
        unpaired = last in _CLOSING and word.count(last) > word.count(_CLOSING[last])
        if last not in ".,;:'" and not unpaired:
            break
        word = word[:-1]
    return word
