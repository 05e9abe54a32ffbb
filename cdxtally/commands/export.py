"""cdx-export: summaries in, one row for each host and period out."""

import argparse
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.compare.labels import parse_archive
from cdxtally.errors import UsageError, require
from cdxtally.export import tables as export
from cdxtally.export.parquet import write_parquet
from cdxtally.io.outputs import open_output
from cdxtally.names import STDIN
from cdxtally.net import bulk
from cdxtally.summary.description import without_descriptions
from cdxtally.summary.joining import archive_tag
from cdxtally.summary.parsing import AS_WRITTEN, YEARLY, Periods
from cdxtally.summary.reading import Source

DEFAULT_INDEX = "cdxtally"


def make_parser() -> Parser:
    parser = Parser(
        "cdx-export",
        "Export summaries with one row for each host and period.\n\n"
        "Files are added up, except that each LABEL keeps rows of its own.",
        "cdx-export --format parquet ours.summary -o ours.parquet\n"
        "cdx-export --format elasticsearch --url http://localhost:9200 ours=a.summary cc=b.summary",
    )
    parser.add_argument(
        "files", nargs="*", metavar="[LABEL=]SUMMARY", help="summaries (default: standard input)"
    )
    parser.add_argument(
        "--format",
        choices=("parquet", "jsonl", "elasticsearch"),
        help="default: elasticsearch with --url, parquet with -o FILE.parquet, or else jsonl",
    )
    parser.add_argument(
        "--url",
        help="the Elasticsearch or OpenSearch server; credentials come from netrc, or from "
        "CDXTALLY_BULK_USER and CDXTALLY_BULK_PASSWORD, or CDXTALLY_BULK_API_KEY",
    )
    parser.add_argument(
        "--index",
        metavar="NAME",
        help=f"the server's index, which is created if need be (default: {DEFAULT_INDEX})",
    )
    parser.add_argument("--yearly", action="store_true", help="add months up into years")
    flags.add_host_rule(parser, "none")
    options.add_output(parser, "the rows")
    options.add_memory(parser)
    return parser


def export_rows(args: argparse.Namespace) -> None:
    form = choose_format(args)
    archives, sources = labelled_sources(args)
    with ExitStack() as stack:
        if form == "elasticsearch":
            stream = stack.enter_context(flags.merged_cells(sources, args))
            index = args.index or DEFAULT_INDEX
            rows = bulk.load(args.url, index, export.MAPPING, export.documents(stream, archives))
            outcome = f"stored in the index {index}"
        else:
            out = stack.enter_context(open_output(args.output, compress=form == "jsonl"))
            stream = stack.enter_context(flags.merged_cells(sources, args))
            write = export.write_jsonl if form == "jsonl" else write_parquet
            rows, outcome = write(out, stream, archives), "written"
    messages.note(f"{messages.some(rows, 'row')} {outcome}")


def choose_format(args: argparse.Namespace) -> str:
    """The format, once the other options are known to fit it."""
    is_parquet = (args.output or "").lower().endswith(".parquet")
    implied = "elasticsearch" if args.url else "parquet" if is_parquet else "jsonl"
    form: str = args.format or implied
    if form == "elasticsearch":
        if not re.fullmatch(r"https?://[^/\s?#]+[^\s?#]*", args.url or "", re.IGNORECASE):
            raise UsageError("give the server's address, such as --url http://localhost:9200")
        if args.output:
            raise UsageError("the rows go to the server, so leave out -o")
    elif args.url or args.index:
        raise UsageError("--url and --index go with --format elasticsearch")
    if form == "parquet":
        if args.output in (None, "-") and os.isatty(1):
            raise UsageError("Parquet is not for a terminal; add -o FILE.parquet")
        require("pyarrow.parquet", "parquet")  # before the reading, which may take minutes
    return form


def labelled_sources(args: argparse.Namespace) -> tuple[export.Archives, list[Source]]:
    """The labels, with None for files that have none, and sources tagged with their positions."""
    periods = Periods(YEARLY if args.yearly else AS_WRITTEN)
    positions: dict[str | None, int] = {}
    sources = []
    for word in without_descriptions(args.files or [STDIN]):
        archive = parse_archive(word)
        label = None if archive.name == word else messages.printable(archive.label)
        tag = archive_tag(positions.setdefault(label, len(positions)))
        sources.append(Source(archive.name, periods, tag=tag, host_rule=args.aggregatehosts))
    return list(positions), sources


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), export_rows, argv)
