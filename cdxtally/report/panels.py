"""The parts that the page is put together from."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from cdxtally.compare.tables import Table, csv_lines


class Panel(NamedTuple):
    """One chart or table, with its words and its numbers."""

    name: str  # its anchor, and its CSV file's name
    title: str
    finding: str  # what it shows for these archives
    reading: str  # how to read it
    numbers: Table
    chart: str | Table  # SVG, or a table that is shown in place of a chart
    is_wide: bool = False

    @property
    def download(self) -> str:
        """The numbers as a CSV file inside a link."""
        text = "".join(csv_lines(self.numbers))
        return "data:text/csv;charset=utf-8," + quote(text, safe=",")


class Headline(NamedTuple):
    value: str
    meaning: str


class Section(NamedTuple):
    name: str
    title: str
    panels: Sequence[Panel]
    headlines: Sequence[Headline] = ()


def rounded(value: float | None, digits: int = 4) -> float | None:
    return None if value is None else round(value, digits)
