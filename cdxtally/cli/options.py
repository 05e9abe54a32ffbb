"""Flags that mean the same in every command."""

import argparse
import re

from cdxtally.errors import UsageError
from cdxtally.execution.budget import DEFAULT_MEMORY, usable_cores


def positive_int(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def byte_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?", text, re.IGNORECASE)
    size = found and int(float(found[1]) * 1024 ** " KMGT".index((found[2] or " ").upper()))
    if not size:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 256M or 2G")
    return size


def date_digits(text: str) -> str:
    """`2020`, `2020-03`, `2020-03-31` or a timestamp, as the 4 to 14 digits that start one."""
    digits = re.sub(r"[-T: ]|Z$", "", text)
    rest = r"((0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d\d){0,3})?)?"
    if not re.fullmatch(r"\d{4}" + rest, digits, re.ASCII):
        raise argparse.ArgumentTypeError(f"'{text}' is not a date such as 2020 or 2020-03-31")
    return digits


def separator(text: str) -> str:
    if not text or "\n" in text:
        raise argparse.ArgumentTypeError("a separator must not be empty or a line end")
    return "\t" if text in ("\\t", "tab") else text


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


def add_connections(parser: "argparse._ActionsContainer", default: int, what: str) -> None:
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


def add_dates(parser: argparse.ArgumentParser) -> None:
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
