"""The totals format, `host year n_total s_total`, also as a spreadsheet saves it again."""

from typing import BinaryIO

from cdxtally import messages, native
from cdxtally.errors import InputError
from cdxtally.execution.sorting import Columns
from cdxtally.native import texts
from cdxtally.native.columns import Column
from cdxtally.native.texts import render
from cdxtally.summary import spreadsheet
from cdxtally.summary.cells import NO_PERIOD, hosts_of, numbers_text, with_captures
from cdxtally.summary.parsing import NO_YEAR, CellParser, Periods, Progress
from cdxtally.summary.spreadsheet import Shape

TOTAL_KEYS = ("n_total", "s_total")
_HEADING_LIMIT = 10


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
        shape = spreadsheet.find_shape(lines, separator)
        self._shape = shape or Shape(spreadsheet.likely_separator(lines, separator), 4)
        self._is_rearranged = self._shape.is_rearranged
        self._has_rows = shape is not None
        self._headings_left = _HEADING_LIMIT
        self._in_rows = False  # past any title and header

    def _native_lines(self, block: bytes | memoryview, at: int) -> Progress:
        progress: Progress = [], at, 0
        separator, extension = self._shape.separator.encode(), native.load()
        if extension and self._in_rows and len(separator) == 1 and not self._is_rearranged:
            widths = self.periods.widths | 1 if self._shape.has_year else 0
            how = (widths, self.periods.keep, self.tag, b"\0\1", 2 * self._shape.has_totals)
            progress = extension.parse_totals(block, at, *how, separator)
        return progress

    def _line(self, text: str, place: str) -> Column:
        shape = self._shape
        if not (fields := spreadsheet.split_fields(text, shape.separator)):
            return []
        if not self._in_rows:
            if self._is_heading(fields):
                heading = messages.excerpt(text.strip())
                messages.warn(f"{place}: skipping the heading {heading}", once=place)
                return []
            self._check_shape(place)
            self._in_rows = True
        if len(fields := shape.pick(fields)) != shape.width:
            found = messages.some(len(fields), "column")
            raise ValueError(f"it has {found}, not {shape.width} (is this totals?)")
        if spreadsheet.is_prose(fields[0]):
            raise ValueError("it does not start with a host (is it a title, or a row of sums?)")
        if not text.endswith("\n"):
            messages.warn(f"{place}: the last line has no newline; the file may be cut off", place)
        period = NO_PERIOD
        if shape.has_year:
            period = self.periods.read(fields[1].removesuffix(".0"), place)
        values = list(map(spreadsheet.read_count, fields[-2:])) if shape.has_totals else [0, 0]
        return [self._cell(fields[0], period, values, place)]

    def _is_heading(self, fields: list[str]) -> bool:
        self._headings_left -= 1
        if self._shape.header:  # all that is above the header, and nothing below it
            if self._headings_left < 0:
                return False
            if tuple(field.lower() for field in fields) == self._shape.header:
                self._headings_left = 0
                return True
        if not self._has_rows:  # then anything but a header is another kind of file
            return self._headings_left >= 0 and spreadsheet.is_header(fields)
        return self._headings_left >= 0 and spreadsheet.is_heading(fields, self._shape)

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


def write_totals(out: BinaryIO, stream: Columns, years: bool = True, totals: bool = True) -> None:
    """Write folded cells of TOTAL_KEYS. Without `years`, their period must be NO_PERIOD."""
    for batch in stream:
        cells = with_captures(batch)
        if not totals:
            out.write(render([texts.fields(cells, b" ", 0, 2 if years else 1), b"\n"]))
        elif years:
            out.write(render([cells, b"\n"]))
        else:
            out.write(render([hosts_of(cells), b" ", numbers_text(cells), b"\n"]))
