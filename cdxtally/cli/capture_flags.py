"""The flags of every command that reads captures."""

import argparse

from cdxtally.captures.rules import INCLUDABLE


def add_index_arguments(parser: argparse.ArgumentParser) -> None:
    """`args.files` and `args.files_from`, for `find_indexes`."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="INDEX",
        help="index files, folders or URLs (default: standard input)",
    )
    parser.add_argument(
        "--files-from", metavar="LIST", help="also read the indexes named in this file, one a line"
    )


def add_include(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include",
        type=_reasons,
        action="extend",
        default=[],
        metavar="REASONS",
        help=f"also count records that are left out as any of: {','.join(INCLUDABLE)}",
    )


def _reasons(text: str) -> list[str]:
    reasons = [reason.strip() for reason in text.split(",")]
    if not set(reasons) <= set(INCLUDABLE):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of {', '.join(INCLUDABLE)}")
    return reasons
