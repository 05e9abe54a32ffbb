"""The flags of every command that reads captures."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cdxtally.captures.account import Account
from cdxtally.captures.containers import INPUT_FORMATS, Opening
from cdxtally.captures.reading import refused_by_strict
from cdxtally.captures.rules import INCLUDABLE
from cdxtally.captures.scan import ScanOptions
from cdxtally.cli.filter_flags import filters_from
from cdxtally.cli.options import FlagGroup
from cdxtally.cli.runner import INPUTS_LEFT_OUT
from cdxtally.io.outputs import open_output, open_text_output


def add_index_arguments(parser: argparse.ArgumentParser) -> None:
    """`args.files` and `args.files_from`, for `find_indexes`."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="INDEX",
        help="indexes, WARCs or crawl logs: files, folders or URLs (default: standard input)",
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


def add_input_format(parser: FlagGroup, *aliases: str) -> None:
    parser.add_argument(
        *aliases,
        "--input-format",
        dest="input_format",
        choices=INPUT_FORMATS,
        help="take only input of this form (default: found from the content)",
    )


def add_accounting(parser: argparse.ArgumentParser) -> None:
    """What to do about bad lines and inputs, and where to write the account."""
    parser.add_argument("--stats", metavar="FILE", help="write what became of the lines, as JSON")
    parser.add_argument("--rejects", metavar="FILE", help="keep each rejected line, with its place")
    parser.add_argument("--strict", action="store_true", help="fail if any line is rejected")
    parser.add_argument(
        "--keep-going", action="store_true", help="leave out inputs that fail, and exit with 3"
    )


@contextmanager
def scanning(args: argparse.Namespace, account: Account) -> Iterator[ScanOptions]:
    """Around a command's scans: the options from whichever of the flags it has.

    The block's end writes --rejects and --stats and applies --strict, so put it inside the block
    of the command's output.
    """
    given = vars(args)
    with ExitStack() as stack:
        yield ScanOptions(
            Opening(given.get("input_format"), tmp_dir=given.get("tmp_dir")),
            frozenset(given.get("include", ())),
            filters_from(args) or None,
            strict=given.get("strict", False),
            keep_going=given.get("keep_going", False),
            rejects=stack.enter_context(open_output(args.rejects))
            if given.get("rejects")
            else None,
            jobs=given.get("jobs"),
            scheduler=given.get("scheduler"),
        )
    if given.get("strict") and account.first_rejects:
        raise refused_by_strict(account.first_rejects[0])
    write_stats(account, given.get("stats"))


def write_stats(account: Account, path: str | None) -> None:
    if path:
        import json

        with open_text_output(path) as out:
            print(json.dumps(account.as_dict() | {"failed_inputs": account.failed}), file=out)


def conclude(account: Account) -> int:
    """Report on standard error, and return the exit status."""
    account.report()
    return INPUTS_LEFT_OUT if account.failed else 0


def _reasons(text: str) -> list[str]:
    reasons = [reason.strip() for reason in text.split(",")]
    if not set(reasons) <= set(INCLUDABLE):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of {', '.join(INCLUDABLE)}")
    return reasons
