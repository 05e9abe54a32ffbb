"""What cdx-stats and cdx-qa share: their flags, and the warnings of a page."""

import argparse
from collections.abc import Callable, Sequence

from cdxtally import messages
from cdxtally.captures.account import Account
from cdxtally.cli import capture_flags, options
from cdxtally.cli.endings import format_by_ending
from cdxtally.cli.filter_flags import add_filters

PAGE = "html"
_BY_ENDING = {"html": PAGE, "htm": PAGE, "csv": "csv", "json": "json"}


def names_of(known: Sequence[str]) -> Callable[[str], tuple[str, ...]]:
    """A `type=` for some of these names, joined by commas."""

    def names(text: str) -> tuple[str, ...]:
        given = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
        for name in given:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return given

    return names


def add_reading(parser: argparse.ArgumentParser) -> None:
    add_filters(parser)
    capture_flags.add_include(parser)
    capture_flags.add_input_format(parser)
    capture_flags.add_accounting(parser)
    options.add_jobs(parser)
    options.add_scheduler(parser)
    options.add_memory(parser)


def add_format(parser: argparse.ArgumentParser, forms: Sequence[str]) -> None:
    parser.add_argument(
        "--format",
        choices=(*forms, PAGE),
        help="html is a page, and needs the extra 'report' "
        "(default: table, or what the name after -o ends in: .csv, .json or .html)",
    )
    options.add_output(parser)


def format_of(args: argparse.Namespace) -> str:
    return args.format or format_by_ending(args.output, _BY_ENDING, "table")


def page_warnings(account: Account) -> list[str]:
    """A page is read without standard error, so it repeats what bears on its numbers."""
    warnings = [account.warnings[kind] for kind in sorted(account.warnings)]
    if account.failed:
        warnings.append(
            f"This leaves out {messages.some(len(account.failed), 'input')} that failed"
        )
    if dropped := account.outcomes["filter"]:
        warnings.append(f"Filters left out {messages.some(dropped, 'record')}")
    if account.rejected:
        warnings.append(f"{messages.some(account.rejected, 'line')} could not be read")
    return list(map(messages.printable, warnings))
