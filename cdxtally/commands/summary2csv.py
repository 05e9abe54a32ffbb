"""summary2csv: a summary as a table, with one line for each host and period."""

import argparse
from collections.abc import Sequence

from cdxtally.cli import options
from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.io.outputs import open_output
from cdxtally.summary.csv_file import COLUMN_KEYS, write_csv
from cdxtally.summary.parsing import AS_WRITTEN, YEARLY, Periods


def make_parser() -> Parser:
    parser = Parser(
        "summary2csv",
        "Write summaries as a table, with one line for each host and period.",
        "summary2csv -outsep , archive.summary > archive.csv",
    )
    flags.add_summary_files(parser)
    parser.add_argument(
        "-outsep",
        "--outsep",
        type=options.separator,
        default=" ",
        help="the column separator (default: a space)",
    )
    parser.add_argument("-noheader", "--noheader", action="store_true", help="leave out the header")
    parser.add_argument("-quoted", "--quoted", action="store_true", help="quote every cell")
    flags.add_host_rule(parser, "none")
    return parser


def write_table(args: argparse.Namespace) -> None:
    periods = Periods(YEARLY if args.yearly else AS_WRITTEN)
    sources = flags.summary_sources(args, periods, COLUMN_KEYS)
    with open_output(args.output) as out, flags.merged_cells(sources, args) as stream:
        write_csv(out, stream, args.outsep, args.quoted, header=not args.noheader)


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), write_table, argv)
