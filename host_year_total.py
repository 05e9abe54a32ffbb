#!/usr/bin/env python3
"""host-year-total: summaries in, `host year n_total s_total` out."""

import argparse
import sys
from collections.abc import Sequence

from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.io.outputs import open_output
from cdxtally.summary.parsing import AS_WRITTEN, NO_YEAR, YEARLY, Periods
from cdxtally.summary.totals_file import TOTAL_KEYS, write_totals


def make_parser() -> Parser:
    parser = Parser(
        "host-year-total",
        "Reduce summaries to the columns host, year, captures and bytes, for overlap.",
        "host-year-total archive.summary > archive.totals",
    )
    flags.add_summary_files(parser)
    parser.add_argument(
        "-nototal", "--nototal", action="store_true", help="leave out captures and bytes"
    )
    parser.add_argument(
        "-noyear", "--noyear", action="store_true", help="add the years up, and leave the year out"
    )
    flags.add_host_rule(parser, "none")
    return parser


def total(args: argparse.Namespace) -> None:
    periods = Periods(NO_YEAR if args.noyear else YEARLY if args.yearly else AS_WRITTEN)
    sources = flags.summary_sources(args, periods, TOTAL_KEYS)
    with open_output(args.output) as out, flags.merged_cells(sources, args) as cells:
        write_totals(out, cells, years=not args.noyear, totals=not args.nototal)


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), total, argv)


if __name__ == "__main__":
    sys.exit(main())
