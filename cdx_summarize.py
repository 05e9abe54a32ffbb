#!/usr/bin/env python3
"""cdx-summarize: capture indexes in, one line of counts for each domain out."""

import argparse
import codecs
import sys
from collections.abc import Sequence

from cdxtally.captures.finding import find_indexes
from cdxtally.cli import options
from cdxtally.cli.capture_flags import add_index_arguments, add_input_format, conclude
from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summarizer
from cdxtally.commands.summary_flags import plan_description
from cdxtally.errors import UsageError
from cdxtally.io.outputs import open_output
from cdxtally.summary.tally import Tally


def make_parser() -> Parser:
    parser = Parser(
        "cdx-summarize",
        "Count the captures and bytes in indexes, WARCs or crawl logs, by domain, year and type.",
        "cdx-summarize indexes/*.cdx.gz -o archive.summary\n"
        "cdx-summarize --update archive.summary incoming/",
    )
    add_index_arguments(parser)
    summarizer.add_summarizer_flags(parser)
    options.add_scheduler(parser)

    given = parser.add_argument_group("input (by default, all found from the content)")
    add_input_format(given, "--format")
    given.add_argument("--encoding", type=encoding, help="such as iso-8859-1 (default: UTF-8)")
    gzip = given.add_mutually_exclusive_group()
    gzip.add_argument("--gz", dest="gzip", action="store_const", const=True, help="insist on gzip")
    gzip.add_argument(
        "--nogz", dest="gzip", action="store_const", const=False, help="do not decompress"
    )

    cron = parser.add_argument_group("nightly updates")
    cron.add_argument(
        "--update", metavar="SUMMARY", help="add the inputs that this summary does not hold yet"
    )
    cron.add_argument(
        "--adopt", action="store_true", help="take the summary as it is, even without a ledger"
    )
    cron.add_argument(
        "--mark-seen", action="store_true", help="record the inputs without counting them"
    )
    return parser


def encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"'{name}' is not a text encoding") from None


def summarize(args: argparse.Namespace) -> int:
    check_usage(args)
    plan_description(args.describe, args.output)
    names = find_indexes(args.files, args.files_from, bool(args.update), args.input_format)
    if args.update:
        from cdxtally.summary.update import update_command

        return update_command(args, names)
    with open_output(args.output) as out, Tally(summarizer.tally_options(args)) as tally:
        tally.add_indexes(names)
        summarizer.write_stats(tally, args.stats)
        tally.write(out, args.compact)
    summarizer.describe(tally, args.describe, args.output)
    return conclude(tally.account)


def check_usage(args: argparse.Namespace) -> None:
    if args.update and args.output:
        raise UsageError("--update rewrites its summary in place, so leave out -o")
    if (args.adopt or args.mark_seen) and not args.update:
        raise UsageError("--adopt and --mark-seen need --update SUMMARY")


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), summarize, argv)


if __name__ == "__main__":
    sys.exit(main())
