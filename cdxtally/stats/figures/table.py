"""Figures for people: with units, shares, growth, totals and notes."""

from collections.abc import Iterator, Sequence
from itertools import islice

from cdxtally.report.display import sheets, units, words
from cdxtally.report.display.sheets import Entry, Heading, Sheet, Unit, Worded
from cdxtally.stats.figures import periods
from cdxtally.stats.figures.counting import FigureRow, Figures
from cdxtally.stats.figures.question import PERIODS
from cdxtally.stats.lines import PAGE_ROWS

TITLES = {
    "tld": "TLD",
    "mime": "Media type",
    "bytes": "Size",
    "size_unknown": "Size unknown",
    "urls": "URLs",
    "new_urls": "New URLs",
    "duplicate_bytes": "Duplicates",
    "saved_bytes": "Saved",
}
SIZES = ("bytes", "duplicate_bytes", "saved_bytes")
_DISTINCT = {"urls": "URLs", "hosts": "hosts", "domains": "domains", "payloads": "payloads"}
_NAMES = ("tld", "domain", "host")
_MARK = "*"


def _signed(growth: float) -> str:
    return f"{growth:+,.1%}" if round(growth, 3) else "0.0%"


_GROWTH = Unit(_signed, decimals=4)


def title_of(name: str) -> str:
    return TITLES.get(name, name.capitalize())


def period_name(period: str) -> str:
    return f"{period[:4]}-{period[4:]}" if period[4:] else period


def name_in_words(grouping: str, name: str) -> str:
    if grouping in PERIODS:
        return period_name(name)
    if name == "-":
        return "(none)"
    return words.readable(words.host_name(name) if grouping in _NAMES else name)


class FigureTable:
    """`top` keeps the rows with most records, and so does a table longer than `most_rows`.

    The totals are still those of all rows.
    """

    def __init__(
        self, figures: Figures, top: int | None, dates: periods.Dates, most_rows: int | None = None
    ) -> None:
        self.figures, self.question, self.top = figures, figures.question, top
        self.total, self.row_count = figures.total()
        if most_rows and self.row_count > most_rows:
            self.top = min(top or most_rows, most_rows)
        kind = self.question.period
        self.partial = periods.partly_covered(kind, figures.span, dates) if kind else {}
        self._period_at = self.question.by.index(kind) if kind else None
        # Shares and growth are those of one column, and stand after it.
        columns = self.question.columns
        self._lead = "records" if "records" in columns else columns[0]
        self._earlier: dict[tuple[str, ...], FigureRow] = {}
        if kind and self.row_count <= PAGE_ROWS:
            self._earlier = {row.names: row for row in figures.rows()}
        self._has_growth = any(map(self._year_before, self._earlier.values()))
        is_idle = not self.total.numbers["size_unknown"] and "bytes" in columns
        self.columns = [name for name in columns if name != "size_unknown" or not is_idle]

    def rows(self) -> Iterator[FigureRow]:
        rows = self.figures.rows(self.top)
        return iter(sorted(rows, key=lambda row: -row.numbers["records"])) if self.top else rows

    def sheet(
        self, rows: Sequence[FigureRow], with_total: bool = True, columns: Sequence[str] = ()
    ) -> Sheet:
        chosen = columns or self.columns
        titles = [Heading(title_of(name), name, sheets.TEXT) for name in self.question.by]
        for name in chosen:
            unit = sheets.SIZE if name in SIZES else sheets.COUNT
            titles.append(Heading(title_of(name), name, unit))
            if name == self._lead and self.question.by:
                titles.append(Heading("Share", "share", sheets.SHARE))
                titles += [Heading("Growth", "growth", _GROWTH)] * self._has_growth
        shown = [*rows] * bool(self.question.by) + [self.total] * with_total
        return Sheet(titles, [self._entries(row, chosen) for row in shown])

    def notes(self) -> list[str]:
        """What a reader must know, as sentences without their full stops."""
        numbers, notes = self.total.numbers, []
        for period, reason in self.partial.items():
            notes.append(f"{_MARK} {period_name(period)} is only partly covered: {reason}")
        if self._has_growth:
            mark = f", and has a {_MARK} if either is partly covered" if self.partial else ""
            lead = title_of(self._lead)
            notes.append(f"Growth compares '{lead}' with the same row a year before{mark}")
        if numbers["size_unknown"] and self.question.wants(*SIZES):
            some = f"{numbers['size_unknown']:,} of {units.counted(numbers['records'], 'record')}"
            notes.append(f"The size is unknown for {some}, and sizes leave those out")
        if self.top and self.row_count > self.top:
            notes.append(
                f"These are the {self.top:,} rows with most records. "
                f"The total is that of all {self.row_count:,}"
            )
        distinct = [word for name, word in _DISTINCT.items() if name in self.columns]
        if distinct and self.row_count > 1:
            notes.append(
                f"The total counts {words.listed(distinct)} once, however many rows have them"
            )
        return notes

    def as_text(self) -> Iterator[str]:
        rows = self.rows()
        page = list(islice(rows, PAGE_ROWS))
        while following := list(islice(rows, PAGE_ROWS)):
            yield self.sheet(page, with_total=False).as_text() + "\n"
            page = following
        *lines, total = self.sheet(page).as_text().splitlines(keepends=True)
        yield from [*lines, *lines[1:2] * bool(lines[2:]), total]

    def size_entry(self, row: FigureRow, name: str) -> Entry:
        size, unsized = row.numbers[name], row.numbers["size_unknown"]
        # What was saved here also hangs on the sizes of the originals, in other rows.
        if name == "saved_bytes":
            unsized = self.total.numbers["size_unknown"]
        if not size:
            return None if unsized else Worded(0, "none")
        bound = "about" if name == "saved_bytes" else "at least"
        return Worded(size, f"{bound} {units.size(size)}") if unsized else size

    def _entries(self, row: FigureRow, columns: Sequence[str]) -> list[Entry]:
        by = self.question.by
        entries: list[Entry] = ["" if at else "Total" for at in range(len(by))]
        for at, name in enumerate(row.names):
            is_partial = at == self._period_at and name in self.partial
            mark = f"{_MARK} (partial)" * is_partial
            entries[at] = Worded(name, name_in_words(by[at], name) + mark)
        for name in columns:
            entries.append(self.size_entry(row, name) if name in SIZES else row.numbers[name])
            if name == self._lead and by:
                is_known = entries[-1] is not None
                share = units.ratio(row.numbers[name], self.total.numbers[name])
                entries.append(share if is_known else None)
                entries += [self._growth(row)] * self._has_growth
        return entries

    def _year_before(self, row: FigureRow) -> FigureRow | None:
        pairs = zip(self.question.by, row.names, strict=False)
        names = (periods.year_before(name) if by in PERIODS else name for by, name in pairs)
        return self._earlier.get(tuple(names))

    def _growth(self, row: FigureRow) -> Entry:
        before = self._year_before(row)
        if not before or not before.numbers[self._lead] or self._period_at is None:
            return None
        if self._lead in SIZES and any(each.numbers["size_unknown"] for each in (row, before)):
            return None
        growth = row.numbers[self._lead] / before.numbers[self._lead] - 1
        is_partial = any(each.names[self._period_at] in self.partial for each in (row, before))
        return Worded(growth, _signed(growth) + _MARK * is_partial)
