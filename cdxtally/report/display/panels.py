"""The parts that a page is put together from."""

from collections.abc import Sequence
from typing import NamedTuple

from cdxtally.report.display.charts import Chart
from cdxtally.report.display.sheets import Sheet


class Panel(NamedTuple):
    """One chart or table, with its words and its numbers."""

    name: str  # its anchor, and its CSV file's name
    title: str
    finding: str  # what it shows for this input
    reading: str  # how to read it
    numbers: Sheet
    chart: Chart | None = None  # without one, the numbers stand in its place
    limits: Sequence[str] = ()  # what a reader must know before quoting it
    is_wide: bool = False


class Headline(NamedTuple):
    value: str
    meaning: str


class PageSection(NamedTuple):
    name: str
    title: str
    panels: Sequence[Panel]
    headlines: Sequence[Headline] = ()
    limits: Sequence[str] = ()  # of all its figures


class PageDocument(NamedTuple):
    """All of it is plain text, which the page escapes."""

    title: str
    subtitle: str
    sections: Sequence[PageSection]
    limits: Sequence[str] = ()  # of every figure
    terms: Sequence[tuple[str, str]] = ()  # words and their meanings, for the foot of the page
    sources: Sequence[str] = ()  # the inputs' names
    search: str | None = None  # the address of a page that a box at the top sends `q` to
