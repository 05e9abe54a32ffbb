"""Figures as a page to look at."""

from collections.abc import Sequence

from cdxtally.report.display import charts, sheets, units, words
from cdxtally.report.display.charts import Chart, RankedBars, Scale, Series, YearBars
from cdxtally.report.display.panels import Headline, PageDocument, PageSection, Panel
from cdxtally.report.display.sheets import Heading, Sheet, Worded
from cdxtally.stats.figures import periods
from cdxtally.stats.figures.counting import FigureRow
from cdxtally.stats.figures.question import COLUMNS, PERIODS
from cdxtally.stats.figures.table import SIZES, FigureTable, name_in_words, period_name, title_of

_SHOWN_ROWS, _RANKED_ROWS = 200, 15
_WIDEST = 7  # columns; more are shown as two tables
_HOLDINGS = COLUMNS[COLUMNS.index("urls") :]
_OUTCOMES = {
    "counted": charts.BLUE,
    "revisits": charts.SKY,
    "redirects": charts.YELLOW,
    "errors": charts.RED,
}
# The columns that get a chart and a headline: what they count, and what that means.
_MEANINGS = {
    "records": ("records", "Every record from the web, whatever the server answered"),
    "bytes": ("stored", "The space that the records take in their files, usually compressed"),
    "urls": ("distinct URLs", "Addresses that were captured with success, or revisited"),
    "hosts": ("hosts", "Hosts with at least one such URL, with or without www"),
    "domains": ("domains", "Domains with at least one such URL"),
    "payloads": ("distinct payloads", "Different contents, told apart by their digests"),
    "duplicate_bytes": ("in duplicates", "The space of captures whose content was stored before"),
    "saved_bytes": (
        "saved by revisits",
        "What revisits would have taken as full captures, less what they take",
    ),
}
_TERMS = [
    ("Counted", "a capture that the server answered with success (2XX)"),
    ("Revisit", "a short record which says that the content was the same as before"),
    ("Redirects and errors", "other answers with a status of 3XX, and of 4XX or 5XX"),
    ("New URL", "one whose earliest capture is in that row"),
]


def as_document(
    table: FigureTable, sources: Sequence[str], warnings: Sequence[str]
) -> PageDocument:
    question, rows = table.question, list(table.rows())
    charted = [name for name in question.columns if name in _MEANINGS] or question.columns
    by = words.listed(title_of(name).lower().replace("tld", "TLD") for name in question.by)
    panels = [
        _chart_panel(table, rows, name, by)
        for name in charted
        if question.by and any(row.numbers[name] for row in rows)
    ]
    parts = {"All figures": table.columns}
    if len(table.columns) > _WIDEST:
        parts = {
            "Records": [name for name in table.columns if name not in _HOLDINGS],
            "What is held": [name for name in table.columns if name in _HOLDINGS],
        }
    panels += [_table_panel(table, rows, *part) for part in parts.items() if part[1]]
    headlines = [_headline(table, name) for name in charted if name in _MEANINGS]
    return PageDocument(
        "The archive in figures",
        f"Captures by {by}" if by else "All captures together",
        [PageSection("figures-by", "Figures", panels, headlines, table.notes())],
        warnings,
        _TERMS,
        sources,
    )


def _table_panel(
    table: FigureTable, rows: list[FigureRow], title: str, columns: list[str]
) -> Panel:
    sheet, place = table.sheet(rows, columns=columns), "last"
    if len(rows) > _SHOWN_ROWS:  # the total goes where it is seen
        sheet = Sheet(sheet.columns, [sheet.rows[-1], *sheet.rows[:-1]], _SHOWN_ROWS)
        place = "first"
    finding = f"From {units.counted(table.total.numbers['records'], 'record')} in all."
    name = f"table-{title.lower().replace(' ', '-')}"
    return Panel(name, title, finding, f"The {place} row has the totals.", sheet, is_wide=True)


def _headline(table: FigureTable, name: str) -> Headline:
    number, noun = table.total.numbers[name], _MEANINGS[name][0]
    if name not in SIZES:
        return Headline(units.count(number), noun)
    entry = table.size_entry(table.total, name)
    if entry is None:
        return Headline(units.UNKNOWN, f"size {noun}")
    return Headline(entry.text if isinstance(entry, Worded) else units.size(number), noun)


def _chart_panel(table: FigureTable, rows: list[FigureRow], name: str, by: str) -> Panel:
    show = units.size if name in SIZES else units.count
    scale = Scale(title_of(name), units.size) if name in SIZES else Scale(title_of(name))
    labels = {row.names: _label(table, row) for row in rows}
    values = {row.names: row.numbers[name] for row in rows}
    peaks = words.leaders(values)
    leaders = words.listed(labels[each] for each in peaks)
    finding = f"The highest is {show(values[peaks[0]])}, for {leaders}."
    reading = f"{_MEANINGS[name][1]}." if name in _MEANINGS else ""
    if name in SIZES and table.total.numbers["size_unknown"]:
        finding = "Some sizes are unknown, so the bars may be too short."
    chart: Chart
    if set(table.question.by) <= set(PERIODS) and not table.top:
        chart = _period_bars(table, rows, name, scale)
    else:
        rows = [row for row in rows if row.numbers[name]]
        reading += f" These are the {_RANKED_ROWS} largest." if rows[_RANKED_ROWS:] else ""
        rows = sorted(rows, key=lambda row: -row.numbers[name])[:_RANKED_ROWS]
        bars = Series("", [row.numbers[name] for row in rows])
        chart = RankedBars([labels[row.names] for row in rows], [bars], scale)
    is_size = name in SIZES
    numbers = Sheet(
        [
            Heading(by[0].upper() + by[1:], "row", sheets.TEXT),
            Heading(title_of(name), name, sheets.SIZE if is_size else sheets.COUNT),
        ],
        [
            [labels[row.names], table.size_entry(row, name) if is_size else row.numbers[name]]
            for row in rows
        ],
    )
    return Panel(
        name.replace("_", "-"), f"{title_of(name)} by {by}", finding, reading, numbers, chart
    )


def _period_bars(table: FigureTable, rows: list[FigureRow], name: str, scale: Scale) -> YearBars:
    kind = table.question.period or ""
    found = {row.names[table.question.by.index(kind)]: row.numbers for row in rows}
    every = periods.every_period(kind, min(found), max(found))

    def values(column: str) -> list[int]:
        return [found[period][column] if period in found else 0 for period in every]

    parts = {"records": _OUTCOMES, "urls": {"new_urls": charts.BLUE}}.get(name, {})
    stacked = {part: values(part) for part in parts if part in table.question.columns}
    stack = [Series(title_of(part), each, parts[part]) for part, each in stacked.items()]
    rest = [whole - sum(some) for whole, *some in zip(values(name), *stacked.values(), strict=True)]
    if not stack or min(rest) < 0:  # an included revisit is in two parts
        stack = [Series("", values(name), charts.ORANGE if name in SIZES else charts.BLUE)]
    elif any(rest):
        stack.append(Series("Seen before" if name == "urls" else "Other", rest, charts.GREY))
    unsized = [period for period in found if name in SIZES and found[period]["size_unknown"]]
    shown = {period: period_name(period) + "*" * (period in table.partial) for period in every}
    return YearBars(list(shown.values()), stack, scale, doubtful=[shown[each] for each in unsized])


def _label(table: FigureTable, row: FigureRow) -> str:
    return ", ".join(map(name_in_words, table.question.by, row.names))
