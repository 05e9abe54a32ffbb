"""The flags of commands that ask a server for an index."""

import argparse

from cdxtally.cli import options
from cdxtally.net.retries import DEFAULT_RETRIES, DEFAULT_TIMEOUT
from cdxtally.sources.services import COMMONCRAWL_API, CREDENTIALS, Patience


def add_api(parser: options.FlagGroup, what: str, default: str) -> None:
    parser.add_argument(
        "--api",
        type=options.server_url,
        default=default,
        metavar="URL",
        help=f"the server, or whole address, of {what} (default: %(default)s)",
    )


def add_crawls_api(parser: options.FlagGroup) -> None:
    add_api(parser, "the list of crawls, which says which is the latest", COMMONCRAWL_API)


def add_patience(parser: argparse.ArgumentParser, timeout: float = DEFAULT_TIMEOUT) -> None:
    group = parser.add_argument_group(
        "requests",
        f"Credentials come from ~/.netrc, or from {CREDENTIALS}_USER and _PASSWORD,\n"
        "_TOKEN or _COOKIE.",
    )
    group.add_argument(
        "--delay",
        type=options.seconds,
        metavar="SECONDS",
        help="the least time between requests (default: what a public service asks for, else 0)",
    )
    group.add_argument(
        "--retries",
        type=options.whole_number,
        default=DEFAULT_RETRIES,
        metavar="N",
        help=f"give up after N more tries without progress (default: {DEFAULT_RETRIES})",
    )
    group.add_argument(
        "--timeout",
        type=options.positive_seconds,
        default=timeout,
        metavar="SECONDS",
        help=f"try again after a silence this long (default: {timeout:.0f})",
    )


def patience_from(args: argparse.Namespace) -> Patience:
    return Patience(args.delay, args.retries, args.timeout)
