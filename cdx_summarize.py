#!/usr/bin/env python3
"""cdx-summarize: capture indexes in, one line of counts for each domain out."""

import argparse
import codecs
import sys
from collections.abc import Sequence

from cdxtally.captures.finding import find_indexes
from cdxtally.cli import options
from cdxtally.cli.capture_flags import add_index_arguments, add_input_format, conclude
from cdxtally.cli.filter_flags import add_filters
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
    add_filters(parser)

    given = parser.add_argument_group("input (by default, all found from the content)")
    add_input_format(given, "--format")
    given.add_argument("--encoding", type=encoding, help="such as iso-8859-1 (default: UTF-8)")
    gzip = given.add_mutually_exclusive_group()
    gzip.add_argument("--gz", dest="gzip", action="store_const", const=True, help="insist on gzip")
    gzip.add_argument(
        "--nogz", dest="gzip", action="store_const", const=False, help="do not decompress"
    )

    cron = parser.add_argument_group(
        "nightly updates",
        "Here --exclude-hosts also takes rows out of the summary, and holds for later batches.",
    )
    cron.add_argument(
        "--update", metavar="SUMMARY", help="add the inputs that this summary does not hold yet"
    )
    cron.add_argument(
        "--adopt", action="store_true", help="take the summary as it is, even without a ledger"
    )
    cron.add_argument(
        "--mark-seen", action="store_true", help="record the inputs without counting them"
    )
    for flag, text in (
        ("--remove", "subtract this batch, and keep it out from now on"),
        ("--forget", "let a batch be counted that was removed or marked as seen"),
    ):
        cron.add_argument(
            flag, action="append", default=[], metavar="BATCH", help=f"{text}; may be repeated"
        )
    cron.add_argument("--list", action="store_true", help="show the summary's batches")
    cron.add_argument(
        "--dry-run", action="store_true", help="show what would be done, and change nothing"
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
    plan_description(args.describe, args.update or args.output)
    if args.update:
        from cdxtally.commands.update import run_update

        return run_update(args)
    names = find_indexes(args.files, args.files_from, input_format=args.input_format)
    with open_output(args.output) as out, Tally(summarizer.tally_options(args)) as tally:
        tally.add_indexes(names)
        summarizer.write_stats(tally, args.stats)
        tally.write(out, args.compact)
    summarizer.describe(tally, args.describe, args.output)
    return conclude(tally.account)


def check_usage(args: argparse.Namespace) -> None:
    if args.update and args.output:
        raise UsageError("--update rewrites its summary in place, so leave out -o")
    changes = ("adopt", "mark_seen", "remove", "forget", "dry_run")
    if not args.update and (flag := first_given(args, *changes, "list")):
        raise UsageError(f"{flag} needs --update SUMMARY")
    if args.list and (flag := first_given(args, *changes, "exclude_hosts")):
        raise UsageError(f"--list only shows the batches, so run {flag} on its own")
    if args.list and (args.files or args.files_from):
        raise UsageError("--list takes no inputs; to see what they would add, use --dry-run")


def first_given(args: argparse.Namespace, *names: str) -> str | None:
    return next((f"--{name.replace('_', '-')}" for name in names if getattr(args, name)), None)


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), summarize, argv)


if __name__ == "__main__":
    sys.exit(main())
