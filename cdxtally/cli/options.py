"""Flags that mean the same in every command."""

import argparse
from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeVar

from cdxtally import values
from cdxtally.errors import UsageError
from cdxtally.execution.budget import DEFAULT_MEMORY, usable_cores

Value = TypeVar("Value")


class FlagGroup(Protocol):
    """A parser, or one of its groups."""

    def add_argument(self, *flags: str, **how: Any) -> argparse.Action: ...

    def add_mutually_exclusive_group(self) -> "FlagGroup": ...


def flag_type(read: Callable[[str], Value]) -> Callable[[str], Value]:
    """A reader as a `type=`. By itself, argparse would hide the text of its ValueError."""

    @wraps(read)
    def checked(text: str) -> Value:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return checked


byte_size = flag_type(values.byte_size)
crawl_id = flag_type(values.crawl_id)
date_digits = flag_type(values.date_digits)
files_url = flag_type(values.files_url)
positive_int = flag_type(values.positive_int)
positive_seconds = flag_type(values.positive_seconds)
seconds = flag_type(values.seconds)
separator = flag_type(values.separator)
server_url = flag_type(values.server_url)
web_url = flag_type(values.web_url)
whole_number = flag_type(values.whole_number)


def add_output(parser: argparse.ArgumentParser, what: str = "the result") -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help=f"write {what} here, whole or not at all; .gz, .bz2, .xz and .zst compress it "
        "(default: standard output)",
    )


def add_jobs(parser: argparse.ArgumentParser, *aliases: str) -> None:
    parser.add_argument(
        "-j",
        "--jobs",
        *aliases,
        type=positive_int,
        default=usable_cores(),
        metavar="N",
        help="worker processes (default: the cores that this process may use)",
    )


def add_connections(parser: FlagGroup, default: int, what: str) -> None:
    """--jobs, for work that waits on a network and not on the cores."""
    parser.add_argument(
        "-j",
        "--jobs",
        type=positive_int,
        default=default,
        metavar="N",
        help=f"{what} at once (default: %(default)s)",
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="tcp://HOST:PORT", help="run the work on this Dask scheduler"
    )


def add_allow_private(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-private",
        action="store_true",
        help="also fetch from private, loopback and link-local addresses",
    )


def add_memory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--memory",
        type=byte_size,
        default=DEFAULT_MEMORY,
        metavar="SIZE",
        help="memory for the whole run's data; the rest goes to disk (default: 256M)",
    )
    add_tmp_dir(parser)


def add_tmp_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tmp-dir", metavar="DIR", help="where temporary files go (default: $TMPDIR or /tmp)"
    )


def add_dates(parser: FlagGroup) -> None:
    """--from and --to, as `args.start` and `args.end`."""
    for flag, dest, text in (("--from", "start", "first"), ("--to", "end", "last")):
        parser.add_argument(
            flag,
            dest=dest,
            type=date_digits,
            metavar="DATE",
            help=f"the {text} date to take, such as 2020 or 2020-03-31",
        )


def check_dates(start: str | None, end: str | None) -> None:
    if start and end and start[: len(end)] > end:
        raise UsageError("--from is later than --to")
