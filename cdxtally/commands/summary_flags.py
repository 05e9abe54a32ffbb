"""The flags that the summarisers share, and those that the readers of summaries share."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.capture_flags import add_include
from cdxtally.cli.options import FlagGroup
from cdxtally.errors import UsageError
from cdxtally.io import guard, inputs
from cdxtally.names import STDIN
from cdxtally.native.columns import Column
from cdxtally.summary.description import ENDING, description_path, without_descriptions
from cdxtally.summary.parsing import Periods
from cdxtally.urls.hosts import HOST_RULES
from mime_counter import KEYS

if TYPE_CHECKING:  # the summarisers start sooner without the readers
    from cdxtally.summary.reading import Source


def add_counting(parser: argparse.ArgumentParser) -> None:
    """What decides a summary's rows and numbers."""
    parser.add_argument("--monthly", action="store_true", help="count by month, not by year")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument(
        "--fullhost", action="store_true", help="one row for each host, not each domain"
    )
    add_host_rule(rows, None, "lvl2")
    add_include(parser)


def add_host_rule(parser: FlagGroup, default: str | None, shown: str | None = None) -> None:
    parser.add_argument(
        "--aggregatehosts",
        choices=HOST_RULES,
        default=default,
        help="a row is the whole host, its last two labels, or its registrable domain "
        f"(default: {shown or default})",
    )


def add_compact(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--compact", action="store_true", help="leave out counters that are 0")


def add_describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--describe",
        type=archive_name,
        metavar="NAME",
        help=f"write the archive's name and how it was counted beside -o, as FILE{ENDING}",
    )


def archive_name(text: str) -> str:
    if not text.strip() or not " ".join(text.split()).isprintable():
        raise argparse.ArgumentTypeError("give the archive's name, such as 'National Library'")
    return " ".join(text.split())


def plan_description(name: str | None, summary: str | None) -> None:
    """Check --describe before the work starts. `summary` is the file that the run will write."""
    if name is None:
        return
    if summary is None or guard.is_stream(summary):
        raise UsageError("--describe writes a file beside the summary, so add -o FILE")
    guard.plan_output(description_path(summary))


def add_summary_files(parser: argparse.ArgumentParser, what: str = "summary files") -> None:
    """The arguments that `merged_cells` needs, and --yearly."""
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help=f"{what} (default: standard input)"
    )
    parser.add_argument("--yearly", action="store_true", help="add months up into years")
    options.add_output(parser)
    options.add_memory(parser)


def summary_sources(
    args: argparse.Namespace, periods: Periods, keys: Sequence[str] = KEYS
) -> list["Source"]:
    """The files of `add_summary_files`, under --aggregatehosts."""
    from cdxtally.summary.reading import Source

    names = without_descriptions(args.files or [STDIN])
    return [Source(name, periods, keys, host_rule=args.aggregatehosts) for name in names]


@contextmanager
def merged_cells(
    sources: Sequence["Source"], args: argparse.Namespace, assume_sorted: bool = False
) -> Iterator[Iterator[Column]]:
    """`open_merged` under a command's --memory and --tmp-dir, with its progress bar."""
    from cdxtally.summary.merging import open_merged

    total = inputs.total_size(source.name for source in sources)
    with (
        messages.progress(total) as advance,
        open_merged(sources, args.memory, args.tmp_dir, advance, assume_sorted) as stream,
    ):
        yield stream
