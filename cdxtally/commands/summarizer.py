"""What the two summariser commands share: their flags, and how a run ends."""

import argparse

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.runner import INPUTS_LEFT_OUT
from cdxtally.commands import summary_flags as flags
from cdxtally.io.outputs import open_text_output
from cdxtally.summary import describing
from cdxtally.summary.tally import Options, Tally


def add_summarizer_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_counting(parser)
    flags.add_compact(parser)
    options.add_output(parser, "the summary")
    flags.add_describe(parser)
    parser.add_argument("--stats", metavar="FILE", help="write what became of the lines, as JSON")
    parser.add_argument("--rejects", metavar="FILE", help="keep each rejected line, with its place")
    parser.add_argument("--strict", action="store_true", help="fail if any line is rejected")
    parser.add_argument(
        "--keep-going", action="store_true", help="leave out inputs that fail, and exit with 3"
    )
    parser.add_argument(
        "--assume_unique",
        "--assume-unique",
        action="store_true",
        help="accepted for old scripts; memory is flat without it",
    )
    options.add_jobs(parser)
    options.add_memory(parser)


def tally_options(args: argparse.Namespace) -> Options:
    """Each option from the flag of its name, where the command has that flag."""
    given = {name: getattr(args, name) for name in Options._fields if hasattr(args, name)}
    return Options(**given)._replace(
        host_rule="none" if args.fullhost else args.aggregatehosts or "lvl2",
        include=frozenset(args.include),
    )


def write_stats(tally: Tally, path: str | None) -> None:
    """Call this before the summary is written, so that a failure here leaves no rows."""
    tally.close_inputs()
    if path:
        import json

        with open_text_output(path) as out:
            print(json.dumps(tally.account.as_dict() | {"failed_inputs": tally.failed}), file=out)


def describe(tally: Tally, name: str | None, summary: str) -> None:
    """--describe, once the summary is in its place."""
    if name is not None:
        how, account = tally.options, tally.account.as_dict()
        known = describing.of_counting(
            name, how.host_rule, how.monthly, how.include, account, len(tally.failed)
        )
        describing.describe(summary, known)


def conclude(tally: Tally) -> int:
    """Report on standard error, and return the exit status."""
    if tally.failed:
        messages.warn(
            f"the summary leaves out {messages.some(len(tally.failed), 'input')} that failed"
        )
    tally.account.report()
    return INPUTS_LEFT_OUT if tally.failed else 0
