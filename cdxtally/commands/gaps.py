"""cdx-gaps: our summary and others' in, the domains that we miss out."""

import argparse
import re
from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_tld
from cdxtally.commands import summary_flags as flags
from cdxtally.compare import gap_forms
from cdxtally.compare.gap_inputs import GapOptions, GapQuestion
from cdxtally.compare.gaps import find_gaps
from cdxtally.compare.labels import parse_archives
from cdxtally.compare.scope import scope_from
from cdxtally.errors import UsageError
from cdxtally.io import inputs
from cdxtally.io.outputs import open_output


def make_parser() -> Parser:
    parser = Parser(
        "cdx-gaps",
        "List the domains that others hold and we do not, the most widely held first.",
        "cdx-gaps ours.summary cc=commoncrawl.summary registry=domains.txt -o gaps.csv\n"
        "cdx-gaps --format seeds --stale 2020 ours.summary theirs.summary",
    )
    parser.add_argument("ours", metavar="[LABEL=]OURS", help="our summary or totals")
    parser.add_argument(
        "others",
        nargs="+",
        metavar="[LABEL=]OTHER",
        help="summaries, totals, or plain lists of domains or URLs; - is standard input",
    )
    parser.add_argument(
        "--format",
        choices=("csv", "hosts", "seeds"),
        default="csv",
        help="a table with each archive's counts, bare domains, or URLs to crawl (default: csv)",
    )
    parser.add_argument(
        "--stale", type=year, metavar="YEAR", help="add those that we last captured before YEAR"
    )
    parser.add_argument(
        "--thin",
        type=ratio,
        metavar="RATIO",
        help="add those where our captures are under RATIO times the largest other's, such as 0.1",
    )
    flags.add_host_rule(parser, None, "lvl2")
    add_tld(parser)
    options.add_output(parser)
    options.add_jobs(parser)
    options.add_memory(parser)
    return parser


def year(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{3}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a year such as 2020")
    return int(text)


def ratio(text: str) -> Fraction:
    """Exact, since 0.1 * 30 is above 3 in floating point."""
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(?:[eE]-?[0-9]{1,2})?", text) or not Fraction(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0, such as 0.1")
    return Fraction(text)


def list_gaps(args: argparse.Namespace) -> None:
    labels, names = zip(*parse_archives([args.ours, *args.others]), strict=True)
    if len(names) < 2:
        raise UsageError("give another archive or list to compare ours with")
    question = GapQuestion(args.aggregatehosts, args.stale, args.thin, scope_from(args).tlds)
    how = GapOptions(args.jobs, args.memory, args.tmp_dir)
    with (
        open_output(args.output) as out,
        messages.progress(inputs.total_size(names)) as advance,
        closing(find_gaps(names, question, how, advance)) as gaps,
    ):
        if args.format == "csv":
            out.writelines(gap_forms.as_csv(gaps, labels))
        elif args.format == "hosts":
            out.writelines(gap_forms.as_hosts(gaps))
        else:
            out.writelines(gap_forms.as_seeds(gaps, cut_to_two_labels=question.rule == "lvl2"))


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), list_gaps, argv)
