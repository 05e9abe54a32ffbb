"""What the two summariser commands share: their flags, and how a run ends."""

import argparse

from cdxtally.cli import capture_flags, options
from cdxtally.cli.filter_flags import filters_from
from cdxtally.commands import summary_flags as flags
from cdxtally.summary.tally import Options, Tally


def add_summarizer_flags(parser: argparse.ArgumentParser) -> None:
    flags.add_counting(parser)
    flags.add_compact(parser)
    options.add_output(parser, "the summary")
    flags.add_describe(parser)
    capture_flags.add_accounting(parser)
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
        format=getattr(args, "input_format", None),
        filters=filters_from(args),
    )


def write_stats(tally: Tally, path: str | None) -> None:
    """Call this before the summary is written, so that a failure here leaves no rows."""
    tally.close_inputs()
    capture_flags.write_stats(tally.account, path)


def describe(tally: Tally, name: str | None, summary: str) -> None:
    """--describe, once the summary is in its place."""
    if name is not None:
        from cdxtally.summary import describing

        how, account = tally.options, tally.account.as_dict()
        known = describing.of_counting(
            name, how.host_rule, how.monthly, how.include, account, len(tally.failed)
        )
        describing.describe(summary, known._replace(filters=how.filters.description()))
