#!/usr/bin/env python3
"""cdx-summarize-outbackcdx: an OutbackCDX server in, one line of counts for each domain out."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import quote

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.capture_flags import conclude
from cdxtally.cli.request_flags import add_patience, patience_from
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_match
from cdxtally.commands import summarizer
from cdxtally.commands.summary_flags import plan_description
from cdxtally.io.outputs import open_output
from cdxtally.names import shown
from cdxtally.summary.tally import Tally
from cdxtally.urls import patterns

TIMEOUT = 30.0  # a dump flows steadily, so a short silence is already a stall


def make_parser() -> Parser:
    parser = Parser(
        "cdx-summarize-outbackcdx",
        "Count the captures and bytes in an OutbackCDX server, by domain, year and media type.\n"
        "It fails, and names the collection, if it cannot be sure that it has read every row.",
        "cdx-summarize-outbackcdx http://localhost:8080 -o archive.summary\n"
        "cdx-summarize-outbackcdx http://localhost:8080 --collection news --match '*.lu'",
    )
    parser.add_argument("url", type=options.server_url, metavar="URL", help="the server's address")
    parser.add_argument(
        "--collection",
        type=collection_name,
        action="append",
        metavar="NAME",
        help="read only this collection, or the access point NAME/ap/POINT; may be repeated "
        "(default: all collections)",
    )
    add_match(parser)
    summarizer.add_summarizer_flags(parser)
    add_patience(parser, TIMEOUT)
    return parser


def collection_name(text: str) -> str:
    if not text.strip(".") or not text.isprintable():
        raise argparse.ArgumentTypeError(f"'{text}' is not a collection's name")
    return text


def summarize(args: argparse.Namespace) -> int:
    from cdxtally.sources import access_points, outbackcdx

    plan_description(args.describe, args.output)
    prefixes = patterns.disjoint(args.match) if args.match else patterns.EVERYTHING
    with (
        open_output(args.output) as out,
        Tally(summarizer.tally_options(args)) as tally,
        patience_from(args).client(args.url) as client,
    ):
        names = args.collection or outbackcdx.collections(client, args.url)
        with messages.progress(None) as advance:
            for name in dict.fromkeys(names):
                path = "/ap/".join(quote(part, safe="") for part in name.split("/ap/", 1))
                url = f"{args.url}/{path}"
                blocks = access_points.open_collection(client, url).blocks(prefixes)
                tally.add_stream(shown(url), with_progress(blocks, advance))
        summarizer.write_stats(tally, args.stats)
        tally.write(out, args.compact)
    summarizer.describe(tally, args.describe, args.output)
    if not tally.account.read and not tally.failed:
        messages.warn(f"{shown(args.url)}: no captures found")
    return conclude(tally.account)


def with_progress(blocks: Iterable[bytes], advance: Callable[[int], object]) -> Iterator[bytes]:
    for block in blocks:
        advance(len(block))
        yield block


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), summarize, argv)


if __name__ == "__main__":
    sys.exit(main())
