"""cdx-gaps: our archive and others' in, the domains or the pages that we miss out."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from functools import partial

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.capture_flags import add_input_format, conclude, scanning
from cdxtally.cli.filter_flags import add_filters, filters_from
from cdxtally.cli.runner import Parser, run
from cdxtally.commands import summary_flags as flags
from cdxtally.compare import gap_forms
from cdxtally.compare.gap_inputs import GapOptions, GapQuestion
from cdxtally.compare.gaps import find_gaps
from cdxtally.compare.labels import parse_archives
from cdxtally.errors import UsageError
from cdxtally.io import inputs
from cdxtally.io.outputs import open_output


def make_parser() -> Parser:
    parser = Parser(
        "cdx-gaps",
        "List the domains or pages that others hold and we do not.",
        "cdx-gaps ours.summary cc=commoncrawl.summary registry=domains.txt -o gaps.csv\n"
        "cdx-gaps --format seeds --stale 2020 ours.summary theirs.summary\n"
        "cdx-gaps --by url --format seeds --tld lu indexes/ cc=commoncrawl.cdxj.gz",
    )
    parser.add_argument(
        "ours", metavar="[LABEL=]OURS", help="our summary or totals; with --by url, our captures"
    )
    parser.add_argument(
        "others",
        nargs="+",
        metavar="[LABEL=]OTHER",
        help="summaries, totals, or plain lists of domains or URLs; - is standard input",
    )
    parser.add_argument(
        "--by",
        choices=("host", "url"),
        default="host",
        help="domains, the most widely held first; or pages, from a file or folder of captures "
        "for each archive (default: host)",
    )
    parser.add_argument(
        "--format",
        choices=("csv", "hosts", "seeds", "domains"),
        default="csv",
        help="a table, bare domains, URLs to crawl, or (with --by url) the coverage of each domain "
        "(default: csv)",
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
    parser.add_argument(
        "--per-domain",
        type=options.positive_int,
        metavar="N",
        help="with --by url: only N pages of a domain, the most widely held and then the shortest",
    )
    add_filters(parser)
    add_input_format(parser)
    parser.add_argument("--strict", action="store_true", help="fail if a capture is rejected")
    options.add_scheduler(parser)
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


def list_gaps(args: argparse.Namespace) -> int | None:
    labels, names = zip(*parse_archives([args.ours, *args.others]), strict=True)
    if len(names) < 2:
        raise UsageError("give another archive or list to compare ours with")
    check_usage(args)
    return (list_pages if args.by == "url" else list_domains)(args, labels, names)


def check_usage(args: argparse.Namespace) -> None:
    if args.by == "url":
        if args.stale or args.thin or args.format == "hosts":
            raise UsageError("--stale, --thin and --format hosts are for domains, not --by url")
        if args.per_domain and args.format == "domains":
            raise UsageError("--per-domain shortens a list of pages, not --format domains")
    elif filters_from(args)._replace(tlds=()) or args.format == "domains":
        raise UsageError("summaries can be filtered by --tld only, and have no pages; add --by url")
    elif args.per_domain or args.input_format or args.strict or args.scheduler:
        raise UsageError("--per-domain, --input-format, --strict and --scheduler need --by url")


def list_pages(args: argparse.Namespace, labels: Sequence[str], names: Sequence[str]) -> int:
    from cdxtally.captures.account import Account
    from cdxtally.compare import page_forms, page_gaps
    from cdxtally.execution.workspace import open_workspace

    account = Account()
    with open_output(args.output) as out, open_workspace(args.memory, args.tmp_dir) as space:
        with scanning(args, account) as how:
            lines = page_gaps.read_pages(names, args.aggregatehosts or "lvl2", how, space, account)
        as_text: Callable[..., Iterable[bytes]] = page_forms.as_seeds
        if args.format == "csv":
            out.write(page_forms.CSV_HEADER)
            as_text = partial(page_forms.as_csv, labels=labels)
        if args.format == "domains":
            counts = page_gaps.coverage(page_gaps.pages_in(lines.columns()))
            out.writelines(page_forms.as_domains(counts, space))
        elif args.per_domain:
            gaps = page_gaps.missing(page_gaps.pages_in(lines.columns()))
            out.writelines(as_text(page_gaps.best_of_each_domain(gaps, args.per_domain, space)))
        else:
            with page_gaps.listed(lines, as_text, args.jobs) as text:
                out.writelines(text)
    return conclude(account)


def list_domains(args: argparse.Namespace, labels: Sequence[str], names: Sequence[str]) -> None:
    question = GapQuestion(args.aggregatehosts, args.stale, args.thin, filters_from(args).tlds)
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
