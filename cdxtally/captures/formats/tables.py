"""Captures as CSV or TSV under a header, as lines under a legend whose delimiter is a tab."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from cdxtally.captures.formats.cdxj import MEMBERS
from cdxtally.io import lines

# A query on Common Crawl's columnar index gives its own names.
_CRAWL_NAMES = {
    "url_surtkey": "N",
    "fetch_time": "b",
    "content_mime_type": "m",
    "fetch_status": "s",
    "content_digest": "k",
    "warc_record_length": "S",
    "warc_record_offset": "V",
    "warc_filename": "g",
}
_LETTERS = _CRAWL_NAMES | {
    name: letter
    for names, letter in zip(MEMBERS.values(), "NbamskSVgrM", strict=False)
    for name in names
}
_TITLE_LINES = 5
# What spreadsheets and data frames do to a cell: `'-`, `="2020"` and `200.0`.
_DRESSED = re.compile(r"""(?<![^\t\n])(?:'(?=[-=+@])|="([0-9]+)"|([0-9]+)\.0++(?![^\t\n]))""")
# Where semicolons part the cells, `5.000` may be five thousand, so it stays no plain number.
_DRESSED_BESIDE_SEMICOLONS = re.compile(r"(?![0-9]{1,3}\.000(?!0))" + _DRESSED.pattern)


class Header(NamedTuple):
    position: int  # the lines before it are a title
    delimiter: str
    legend: str  # as a line


def legend_for(names: Iterable[str]) -> str | None:
    """The legend line for columns of these names, if they are those of captures."""
    letters = [_LETTERS.get(name.strip().lower(), "?") for name in names]
    usable = "b" in letters and ("N" in letters or "a" in letters)
    return "\t".join(["\tCDX", *letters]) if usable else None


def find_header(head: bytes) -> Header | None:
    first = _text(head).split("\n")[: _TITLE_LINES + 1]
    for position, line in enumerate(first):
        if re.search(r"[0-9]{14}|[{\[]", line):
            break  # a record or a reply, which is no title
        for delimiter in "\t,;|":
            if legend := legend_for(_cells(line, delimiter)):
                return Header(position, delimiter, legend)
    return None


def as_lines(chunks: Iterable[bytes], header: Header) -> Iterator[bytes]:
    """One line for each of the table's, so that their numbers agree. A row is never two lines."""
    title = header.position
    dressed = _DRESSED_BESIDE_SEMICOLONS if header.delimiter == ";" else _DRESSED
    for block in lines.line_blocks(chunks):
        text = _text(bytes(block))
        rows = text.removesuffix("\n").split("\n")
        rows[:title], title = [""] * len(rows[:title]), max(0, title - len(rows))
        converted = _with_tabs(rows, header.delimiter)
        if _names_time(text):  # files that were joined each have a header, perhaps another
            converted = [
                (_names_time(row) and legend_for(row.split("\t"))) or row for row in converted
            ]
        result = "\n".join(converted) + "\n" * text.endswith("\n")
        if "'" in result or '="' in result or ".0" in result:
            result = dressed.sub(r"\1\2", result)
        yield result.encode(errors="surrogateescape")


def _names_time(text: str) -> bool:
    lowered = text.lower()
    return "timestamp" in lowered or "fetch_time" in lowered


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape").replace("\ufeff", "").replace("\r\n", "\n")


def _with_tabs(rows: list[str], delimiter: str) -> list[str]:
    try:
        table = list(csv.reader(rows, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        table = []
    if len(table) != len(rows):  # a quote that is left open must not swallow the next rows
        table = [_cells(row, delimiter) for row in rows]
    if "\t" in "".join(chain.from_iterable(table)):
        table = [[cell.replace("\t", "%09") for cell in cells] for cells in table]
    return list(map("\t".join, table))


def _cells(row: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([row], delimiter=delimiter, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return row.split("\t")
