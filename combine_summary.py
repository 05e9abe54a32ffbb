#!/usr/bin/env python3
"""combine-summary: summaries in, their sum out."""

import argparse
import sys
from collections.abc import Sequence

from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.io import guard
from cdxtally.io.outputs import open_output
from cdxtally.summary.describing import describe, of_sum
from cdxtally.summary.host_rules import survey_of
from cdxtally.summary.parsing import AS_WRITTEN, YEARLY, Periods
from cdxtally.summary.summary_file import write_cells


def make_parser() -> Parser:
    parser = Parser(
        "combine-summary",
        "Add summaries up into one, in which each host appears once.",
        "combine-summary parts/*.summary -o archive.summary",
    )
    flags.add_summary_files(parser)
    flags.add_compact(parser)
    flags.add_describe(parser)
    flags.add_host_rule(parser, default="none")
    parser.add_argument(
        "--assume_unique",
        "--assume-unique",
        action="store_true",
        help="stream pipes straight through, and fail if one is not sorted by host",
    )
    return parser


def combine(args: argparse.Namespace) -> None:
    periods = Periods(YEARLY if args.yearly else AS_WRITTEN)
    sources = flags.summary_sources(args, periods)
    guard.allow_rewriting(*(source.name for source in sources))
    flags.plan_description(args.describe, args.output)
    surveys = [survey_of(source.name) for source in sources] if args.describe else []
    if surveys:
        sources = [each._replace(survey=seen) for each, seen in zip(sources, surveys, strict=True)]
    with (
        open_output(args.output) as out,
        flags.merged_cells(sources, args, args.assume_unique) as cells,
    ):
        write_cells(out, cells, args.compact)
    if args.describe:
        describe(args.output, of_sum(args.describe, surveys, args.aggregatehosts))


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), combine, argv)


if __name__ == "__main__":
    sys.exit(main())
