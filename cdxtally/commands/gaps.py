"""cdx-gaps: our summary and others' in, the domains that we miss out."""

import argparse
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.compare.gaps import Gap, find_gaps
from cdxtally.compare.labels import parse_archives
from cdxtally.compare.scope import add_tld, scope_from
from cdxtally.io import inputs
from cdxtally.io.outputs import csv_row, open_text_output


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
    flags.add_host_rule(parser, "lvl2")
    add_tld(parser)
    options.add_output(parser)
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
    with (
        open_text_output(args.output) as out,
        messages.progress(inputs.total_size(names)) as advance,
    ):
        gaps = find_gaps(
            names[0],
            names[1:],
            args.aggregatehosts,
            args.stale,
            args.thin,
            scope_from(args),
            args.memory,
            args.tmp_dir,
            advance,
        )
        with closing(gaps):
            if args.format == "csv":
                first = list(islice(gaps, 1))  # a damaged input must not leave a header behind
                out.writelines(as_csv(chain(first, gaps), labels))
            else:
                form = seed if args.format == "seeds" else str
                out.writelines(form(gap.domain) + "\n" for gap in gaps)


def as_csv(gaps: Iterable[Gap], labels: Sequence[str]) -> Iterator[str]:
    titles = [f"{label}_{what}" for label in labels for what in ("captures", "last_year")]
    yield csv_row(["domain", "reason", "holders", "held_by", *titles])
    for gap in gaps:
        others = zip(labels[1:], gap.holdings[1:], strict=True)
        held_by = " AND ".join([label for label, holding in others if holding])
        numbers = [number for holding in gap.holdings for number in holding or (0, None)]
        yield csv_row([gap.domain, gap.reason, gap.holders, held_by, *numbers])


def seed(domain: str) -> str:
    """Plain HTTP, since a site on HTTPS redirects there, and the reverse does not hold."""
    return f"http://[{domain}]/" if ":" in domain else f"http://{domain}/"


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), list_gaps, argv)
