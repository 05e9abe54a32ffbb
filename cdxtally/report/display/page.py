"""A PageDocument as one HTML page, with no script and nothing to fetch."""

import math
import re
from collections.abc import Sequence
from urllib.parse import quote

import jinja2

from cdxtally import __version__
from cdxtally.report.display import units
from cdxtally.report.display.panels import PageDocument
from cdxtally.report.display.sheets import Sheet

# The widths, in em, at which the style sheet can change a panel's layout.
_WIDTHS = range(8, 76, 4)
_DIGIT, _CELL_PADDING, _TEXT_COLUMN = 0.6, 1.0, 8.0
_LONG_WORD = 12  # letters; a title may break inside a longer one
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(rf"[{_RIGHT_TO_LEFT}](?:[^A-Za-z,:;]*[{_RIGHT_TO_LEFT}])?")


def render(document: PageDocument) -> str:
    return templates().get_template("page.html").render(page=document)


def templates(*packages: str) -> jinja2.Environment:
    """The page's templates, and those of `packages`, which may extend page.html."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, __package__)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_isolated,
    )
    environment.filters.update(
        download=_download,
        kind=lambda chart: type(chart).__name__,
        length_of=lambda share: f"{100 * share:.4g}%",
        percent=units.percent,
        exact=units.exact,
        table_width=_table_width,
        label_width=_label_width,
    )
    environment.globals.update(version=__version__, widths=_WIDTHS, long_word=_LONG_WORD)
    return environment


def _isolated(value: object) -> object:
    """An Arabic or Hebrew name would draw the numbers beside it into its own direction."""
    if type(value) is not str or value.isascii():
        return value
    return _RIGHT_TO_LEFT_RUN.sub("\u2068\\g<0>\u2069", value)


def _download(sheet: Sheet) -> str:
    """The CSV inside a link. Excel takes it for UTF-8 only after a byte order mark."""
    return "data:text/csv;charset=utf-8," + quote("\ufeff" + sheet.as_csv(), safe=",")


def _table_width(sheet: Sheet) -> int:
    """What a table needs so that no number breaks. In less room, each row becomes a block."""
    width, rows = 0.0, sheet.shown_rows
    for at, column in enumerate(sheet.shown_columns):
        title_words = (word[:_LONG_WORD] for word in (column.title or "").split())
        unbroken = [*title_words, *(row[at] for row in rows)]
        longest = _DIGIT * max(map(len, unbroken), default=0)
        width += _CELL_PADDING + (min(longest, _TEXT_COLUMN) if column.unit.is_text else longest)
    return _width_step(0.9 * width)  # a table's type is that much smaller than its panel's


def _label_width(periods: Sequence[object], from_end: int) -> int:
    """What a period's label needs. Each time that the room halves, every second label goes."""
    if not from_end:
        return 0
    every = from_end & -from_end  # the highest power of two that divides it
    return _width_step(len(periods) / every * (len(str(periods[-1])) + 1) / 2)


def _width_step(em: float) -> int:
    return min(_WIDTHS[-1], _WIDTHS.step * math.ceil(em / _WIDTHS.step))
