#!/usr/bin/env python3
"""overlap: the totals of several archives in, what they share out."""

import argparse
import sys
from collections.abc import Sequence

from cdxtally.runtime import options
from cdxtally.runtime.errors import UsageError
from cdxtally.runtime.outputs import open_text_output
from cdxtally.runtime.runner import Parser, run
from cdxtally.summary import flags
from cdxtally.summary.overlap_file import as_csv, as_json
from cdxtally.summary.regions import archive_sources, count_regions


def make_parser() -> Parser:
    parser = Parser(
        "overlap",
        "Count the hosts that archives hold alone and together, year by year.",
        "overlap -csv ours.totals theirs.totals",
    )
    flags.add_summary_files(parser, "totals files or summaries, one for each archive")
    for name, default, what in (("sep", " ", "input"), ("outsep", ",", "CSV")):
        parser.add_argument(
            f"-{name}",
            f"--{name}",
            type=options.separator,
            default=default,
            help=f"the {what}'s column separator (default: '{default}')",
        )
    parser.add_argument("-noyear", "--noyear", action="store_true", help="add the years up")
    parser.add_argument("-nototal", "--nototal", action="store_true", help="count hosts only")
    parser.add_argument("-csv", "--csv", action="store_true", help="write CSV tables, not JSON")
    return parser


def compare(args: argparse.Namespace) -> None:
    names = args.files or ["-"]
    if len(set(names)) < len(names):
        raise UsageError("a file is named twice; name each archive once")
    years, totals = not args.noyear, not args.nototal
    sources = archive_sources(names, years, totals, args.yearly, args.sep)
    with open_text_output(args.output) as out:
        with flags.merged_cells(sources, args) as cells:
            regions = count_regions(cells, years)
        if args.csv:
            out.writelines(as_csv(regions, names, years, totals, args.outsep))
        else:
            out.write(as_json(regions, names, totals))


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), compare, argv)


if __name__ == "__main__":
    sys.exit(main())
