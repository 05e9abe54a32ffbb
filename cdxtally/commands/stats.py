"""cdx-stats: captures in, exact figures by period, host, status or type out."""

import argparse
from collections.abc import Sequence

from cdxtally import messages
from cdxtally.captures.account import Account
from cdxtally.captures.finding import find_indexes
from cdxtally.cli import capture_flags, options
from cdxtally.cli.runner import Parser, run
from cdxtally.commands.stats_flags import (
    PAGE,
    add_format,
    add_reading,
    format_of,
    names_of,
    page_warnings,
)
from cdxtally.errors import require
from cdxtally.execution.workspace import open_workspace
from cdxtally.io.outputs import open_output
from cdxtally.names import shown
from cdxtally.stats.figures import forms
from cdxtally.stats.figures.counting import Figures, count_figures
from cdxtally.stats.figures.periods import Dates
from cdxtally.stats.figures.question import COLUMNS, GROUPINGS, USUAL_COLUMNS, Question
from cdxtally.stats.figures.table import FigureTable
from cdxtally.stats.lines import PAGE_ROWS
from cdxtally.urls.hosts import HOST_RULES


def make_parser() -> Parser:
    parser = Parser(
        "cdx-stats",
        "Count records, bytes, distinct URLs, hosts and domains, by year or by other things.",
        "cdx-stats indexes/\n"
        "cdx-stats --by year,mime --columns records,bytes --format csv indexes/\n"
        "cdx-stats --by domain --top 20 --from 2024 indexes/ -o domains.html",
    )
    capture_flags.add_index_arguments(parser)
    parser.add_argument(
        "--by",
        type=_groupings,
        default=("year",),
        metavar="LIST",
        help=f"a row for each value of these, or none: {', '.join(GROUPINGS)} (default: year)",
    )
    parser.add_argument(
        "--columns",
        type=names_of(COLUMNS),
        default=USUAL_COLUMNS,
        metavar="LIST",
        help=f"the columns and their order: {', '.join(COLUMNS)} (default: all but the last three)",
    )
    parser.add_argument(
        "--top", type=options.positive_int, metavar="N", help="keep the N rows with most records"
    )
    parser.add_argument(
        "--aggregatehosts",
        choices=HOST_RULES,
        default="lvl2",
        help="a domain is the whole host, its last two labels, or its registrable domain "
        "(default: lvl2)",
    )
    add_format(parser, ("table", "csv", "json"))
    add_reading(parser)
    return parser


def _groupings(text: str) -> tuple[str, ...]:
    return () if text.strip() == "none" else names_of(GROUPINGS)(text)


def write_figures(args: argparse.Namespace) -> int:
    form, account = format_of(args), Account()
    if form == PAGE:
        require("jinja2", "report")  # before the reading, which may take hours
    question = Question(args.by, args.columns, args.aggregatehosts, form in ("table", PAGE))
    notes: list[str] = []
    with open_output(args.output) as out, open_workspace(args.memory, args.tmp_dir) as space:
        sources = find_indexes(args.files, args.files_from, input_format=args.input_format)
        with capture_flags.scanning(args, account) as how:
            figures = count_figures(sources, question, how, space, account)
        if form == "table":
            table = FigureTable(figures, args.top, Dates(args.start, args.end))
            out.writelines(map(str.encode, table.as_text()))
            notes = table.notes()
        elif form == PAGE:
            out.write(_page(figures, args, account).encode(errors="replace"))
        else:
            out.writelines((forms.as_csv if form == "csv" else forms.as_json)(figures, args.top))
    for note in notes:
        messages.note(note)
    return capture_flags.conclude(account)


def _page(figures: Figures, args: argparse.Namespace, account: Account) -> str:
    from cdxtally.report.display.page import render
    from cdxtally.stats.figures.page import as_document

    table = FigureTable(figures, args.top, Dates(args.start, args.end), PAGE_ROWS)
    names = [*args.files, *filter(None, [args.files_from])] or ["-"]
    return render(as_document(table, list(map(shown, names)), page_warnings(account)))


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), write_figures, argv)
