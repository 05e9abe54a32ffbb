"""cdx-select: captures in, the chosen ones out, in any of six formats."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from cdxtally import messages
from cdxtally.captures.account import Account
from cdxtally.captures.finding import find_indexes
from cdxtally.cli import capture_flags, options
from cdxtally.cli.endings import format_by_ending
from cdxtally.cli.filter_flags import add_filters
from cdxtally.cli.runner import Parser, run
from cdxtally.errors import UsageError, require
from cdxtally.execution.workspace import open_workspace
from cdxtally.io import compression
from cdxtally.io.marking import marking_failure
from cdxtally.select.forms import FORMS
from cdxtally.select.selecting import write_selection
from cdxtally.select.sinks import Selection, Write


def make_parser() -> Parser:
    parser = Parser(
        "cdx-select",
        "Filter, convert and sort captures from indexes, WARC files and crawl logs.\n\n"
        "It writes every record that fits the filters, whatever its status, in the input's order.",
        "cdx-select --sort crawl/*.warc.gz -o index.cdxj\n"
        "cdx-select --tld lu --mime pdf --from 2020 --counted index.cdxj -o pdfs.csv",
    )
    capture_flags.add_index_arguments(parser)
    parser.add_argument(
        "--format",
        choices=FORMS,
        help="default: as the name of -o says, such as FILE.parquet or FILE.csv.gz, or else cdxj",
    )
    parser.add_argument("--sort", action="store_true", help="order the lines as LC_ALL=C sort does")
    parser.add_argument(
        "--unique",
        action="store_true",
        help="keep the first of records with the same URL, time, digest and request method",
    )
    parser.add_argument(
        "--counted", action="store_true", help="keep only the records that a summary counts"
    )
    capture_flags.add_include(parser)
    options.add_output(parser, "the records")
    add_filters(parser)
    capture_flags.add_input_format(parser)
    capture_flags.add_accounting(parser)
    options.add_jobs(parser)
    options.add_scheduler(parser)
    options.add_memory(parser)
    return parser


def select(args: argparse.Namespace) -> int:
    selection = Selection(choose_format(args), args.counted, args.sort, args.unique)
    if args.include and not args.counted:
        raise UsageError("every record is written anyway; --include goes with --counted")
    account = Account()
    with (
        open_writer(args.output, selection.form) as write,
        open_workspace(args.memory, args.tmp_dir) as space,
        capture_flags.scanning(args, account) as scanning,
    ):
        names = find_indexes(args.files, args.files_from, input_format=args.input_format)
        written = write_selection(names, selection, scanning, space, write, account)
    status = capture_flags.conclude(account)
    repeats = f", {messages.some(account.counted - written, 'repeat')} dropped" * args.unique
    messages.note(f"{messages.some(written, 'record')} written{repeats}")
    return status


def choose_format(args: argparse.Namespace) -> str:
    """The format, once the output is known to fit it."""
    form: str = args.format or format_by_ending(args.output, {name: name for name in FORMS}, "cdxj")
    if form == "parquet":
        if (args.output or "").lower().endswith(tuple(compression.ENDINGS)):
            raise UsageError("Parquet is compressed inside; name the output FILE.parquet")
        if args.output in (None, "-") and os.isatty(1):
            raise UsageError("Parquet is not for a terminal; add -o FILE.parquet")
        if not find_spec("pyarrow"):  # say so before the reading, which may take minutes
            require("pyarrow", "parquet")
    return form


@contextmanager
def open_writer(path: str | None, form: str) -> Iterator[Write]:
    with marking_failure(path) as write:
        if form == "parquet":
            from cdxtally.select.parquet import parquet_writer

            with parquet_writer(write) as write_rows:
                yield write_rows
        else:
            write(FORMS[form].header)
            yield write


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), select, argv)
