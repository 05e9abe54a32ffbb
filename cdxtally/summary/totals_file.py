"""The totals format, `host year n_total s_total`, also as a spreadsheet saves it again."""

import re
from collections import Counter
from typing import BinaryIO, NamedTuple

from cdxtally.runtime import messages, native
from cdxtally.runtime.errors import InputError
from cdxtally.runtime.sorting import Batch, Stream
from cdxtally.summary.cells import NO_PERIOD, with_captures
from cdxtally.summary.parsing import NO_YEAR, CellParser, Periods

TOTAL_KEYS = ("n_total", "s_total")
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE_LINES = 50
_HEADING_LIMIT = 10
_NO_HOST = r"[\s,;<\0]"
_HOST_TITLES = ("host", "hosts", "hostname", "domain", "domains", "domainname")


class Shape(NamedTuple):
    """One to four columns: a host, perhaps a year, and perhaps the two totals."""

    separator: str
    width: int

    @property
    def has_year(self) -> bool:
        return self.width % 2 == 0

    @property
    def has_totals(self) -> bool:
        return self.width > 2


class TotalsParser(CellParser):
    """Gives cells with two counters, which are 0 if the file has no totals."""

    kind = "totals"

    def __init__(
        self,
        place: str,
        periods: Periods,
        head: bytes,
        separator: str = " ",
        need_totals: bool = True,
        tag: bytes = b"",
    ) -> None:
        super().__init__(place, periods, tag)
        self._need_totals = need_totals
        lines = head[: 64 << 10].decode(errors="surrogateescape").split("\n")
        shape = _find_shape(lines, separator)
        self._shape = shape or Shape(separator, 4)
        self._headings_left = _HEADING_LIMIT
        if not shape:  # with no rows below it, only a header is harmless
            words = re.findall(r"\w+", "".join(lines))
            self._headings_left = int(bool(words) and words[0].lower() in _HOST_TITLES)
        self._in_rows = False  # past any title and header

    def _native_lines(self, block: bytes, at: int, cells: Batch) -> int:
        separator, extension = self._shape.separator.encode(), native.load()
        if extension and self._in_rows and len(separator) == 1:
            widths = self.periods.widths | 1 if self._shape.has_year else 0
            how = (widths, self.periods.keep, self.tag, b"\0\1", 2 * self._shape.has_totals)
            at = extension.parse_totals(block, at, cells, *how, separator)
        return at

    def _line(self, text: str, place: str) -> Batch:
        shape = self._shape
        if not (fields := _fields(text, shape.separator)):
            return []
        if not self._in_rows:
            if self._headings_left and _is_heading(fields, shape):
                self._headings_left -= 1
                _check_header(fields)
                messages.warn(
                    f"{place}: skipping the heading {messages.excerpt(text.strip())}", place
                )
                return []
            self._check_shape(place)
            self._in_rows = True
        if len(fields) != shape.width:
            raise ValueError(f"it has {len(fields)} columns, not {shape.width} (is this totals?)")
        if shape.width == 1 and re.search(_NO_HOST, fields[0]):
            raise ValueError("it is not a host, nor host, year, captures and bytes")
        if not text.endswith("\n"):
            messages.warn(f"{place}: the last line has no newline; the file may be cut off", place)
        period = self.periods.read(fields[1], place) if shape.has_year else NO_PERIOD
        values = list(map(_count, fields[-2:])) if shape.has_totals else [0, 0]
        return [self._cell(fields[0], period, values, place)]

    def _check_shape(self, place: str) -> None:
        lacks = []
        if self.periods.keep != NO_YEAR and not self._shape.has_year:
            lacks.append(("year", "-noyear"))
        if self._need_totals and not self._shape.has_totals:
            lacks.append(("totals", "-nototal"))
        if lacks:
            columns, flags = zip(*lacks, strict=True)
            raise InputError(
                f"{place}: the line has no {' and no '.join(columns)}; add {' '.join(flags)}, "
                "or give what host-year-total writes (and its separator with -sep)"
            )


def _fields(line: str, separator: str) -> list[str]:
    line = line.lstrip("\ufeff").rstrip("\r\n")
    if '"' in line and len(separator) == 1:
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
    elif len(fields) > 1 and not fields[0] and not fields[1].isdigit():
        del fields[0]  # the table starts in a spreadsheet's second column
    return fields


def _find_shape(lines: list[str], preferred: str) -> Shape | None:
    """The shape that most of the first lines have. Of equals, the one seen first."""
    votes: Counter[Shape] = Counter()
    for line in [line for line in lines if line.strip()][:_SAMPLE_LINES]:
        shapes = []
        for separator in (preferred, *_SEPARATORS):
            try:
                shape = Shape(separator, len(fields := _fields(line, separator)))
            except ValueError:
                continue
            numbers = all(field[:1].isdigit() for field in fields[1:])
            if 1 <= shape.width <= 4 and numbers and not re.search(_NO_HOST, fields[0]):
                shapes.append(shape)
        if shapes:
            widest = max(shapes, key=lambda shape: shape.width)
            # A title may look like a short row, but a row has a dot in its host.
            votes[widest] += widest.width * (10 if "." in line else 1)
    return votes.most_common(1)[0][0] if votes else None


def _is_heading(fields: list[str], shape: Shape) -> bool:
    first = fields[0]
    if first.lower() in _HOST_TITLES or first.startswith(("sep=", "#")):
        return not (len(fields) == shape.width > 1 and fields[1].isdigit())
    if len(fields) == shape.width and all(field[:1].isdigit() for field in fields[1:]):
        return " " in first and shape.width == 1 and not re.match(r"\S+\.\S+ ", first)
    return not re.fullmatch(r"\S*[.)]\S*|", first) and len(fields) < 20


def _check_header(fields: list[str]) -> None:
    names = [field.lower() for field in fields]
    known = [name for name in ("year", *TOTAL_KEYS) if name in names]
    if known != sorted(known, key=names.index):
        raise ValueError("the columns are not in the order host, year, n_total, s_total")


def _count(text: str) -> int:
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


def write_totals(out: BinaryIO, stream: Stream, years: bool = True, totals: bool = True) -> None:
    """Write folded cells of TOTAL_KEYS. Without `years`, their period must be NO_PERIOD."""
    for batch in stream:
        lines = with_captures(batch)
        if not totals:
            lines = [line.rsplit(b" ", 2 if years else 3)[0] for line in lines]
        elif not years:
            lines = [line.replace(b" " + NO_PERIOD, b"", 1) for line in lines]
        out.write(b"\n".join([*lines, b""]))
