"""summary2csv: a summary as a table, with one line for each host and period."""

import argparse
from collections.abc import Sequence

from cdxtally.cli import options
from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.io.outputs import csv_row, open_text_output
from cdxtally.summary.merging import Source
from cdxtally.summary.parsing import AS_WRITTEN, YEARLY, Periods
from mime_counter import KEYS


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
    return parser


def write_table(args: argparse.Namespace) -> None:
    periods, keys = Periods(YEARLY if args.yearly else AS_WRITTEN), sorted(KEYS)
    sources = [Source(name, periods, keys) for name in args.files or ["-"]]
    zeros = " ".join("0" * len(keys))
    quote = '"' if args.quoted else ""
    between = quote + args.outsep + quote
    with open_text_output(args.output) as out, flags.merged_cells(sources, args) as stream:
        if not args.noheader:
            out.write(csv_row(["domainname", "year", *keys], args.outsep, args.quoted))
        for batch in stream:
            for cell in batch:
                host, period, counters = cell.decode().split(" ", 2)
                if counters != zeros:
                    start = csv_row([host, period], args.outsep, args.quoted)[:-1] + args.outsep
                    out.write(f"{start}{quote}{counters.replace(' ', between)}{quote}\n")


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), write_table, argv)
