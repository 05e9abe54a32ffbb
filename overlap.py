#!/usr/bin/env python3
"""overlap: the totals, sketches or indexes of several archives in, what they share out."""

import argparse
import sys
from collections.abc import Iterable, Sequence

from cdxtally.cli import options
from cdxtally.cli.capture_flags import add_include, add_input_format, scanning
from cdxtally.cli.filter_flags import filters_from
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_tld
from cdxtally.commands import summary_flags as flags
from cdxtally.compare import overlap_forms as forms
from cdxtally.compare.host_overlap import narrowed
from cdxtally.compare.labels import LabelledInput, names_for_people, parse_archives
from cdxtally.compare.pairs import find_pairs
from cdxtally.errors import UsageError
from cdxtally.io.outputs import open_text_output
from cdxtally.summary.regions import archive_sources, count_regions


def make_parser() -> Parser:
    parser = Parser(
        "overlap",
        "Count the hosts, URLs or digests that archives hold alone and together, year by year.",
        "overlap -csv ours.totals theirs.totals\n"
        "overlap --format table --pairs --tld lu ours=a.summary cc=b.summary ia=c.summary\n"
        "overlap --by url ours.sketch theirs.sketch",
    )
    flags.add_summary_files(parser, "one for each archive, as FILE or LABEL=FILE")
    parser.add_argument(
        "--by",
        choices=("host", "url", "digest"),
        default="host",
        help="hosts come from totals or summaries; URLs and digests come from sketches, or "
        "exactly from indexes and folders of them (default: host)",
    )
    parser.add_argument("-noyear", "--noyear", action="store_true", help="add the years up")
    parser.add_argument("-nototal", "--nototal", action="store_true", help="count hosts only")
    parser.add_argument("--pairs", action="store_true", help="Jaccard and containment of each pair")
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--format",
        choices=forms.FORMATS,
        help="one line of JSON (the default), stacked CSV tables, a table for a terminal, "
        "or one long CSV",
    )
    form.add_argument("-csv", "--csv", action="store_true", help="the same as --format csv")
    for name, default, what in (("sep", " ", "input"), ("outsep", ",", "CSV")):
        parser.add_argument(
            f"-{name}",
            f"--{name}",
            type=options.separator,
            default=default,
            help=f"the {what}'s column separator (default: '{default}')",
        )
    add_tld(parser)
    options.add_dates(parser)
    flags.add_host_rule(parser, "none")
    add_include(parser)
    add_input_format(parser)
    parser.add_argument("--strict", action="store_true", help="fail if a capture is rejected")
    options.add_jobs(parser)
    options.add_scheduler(parser)
    return parser


def compare(args: argparse.Namespace) -> None:
    archives = parse_archives(args.files or ["-"])
    check_usage(args, archives)
    form = forms.OverlapForm(
        args.format or ("csv" if args.csv else "json"),
        names_for_people(archives) if args.format == "table" else [each.label for each in archives],
        years=not args.noyear,
        totals=not (args.nototal or args.pairs),
        separator=args.outsep,
    )
    count = compare_hosts if args.by == "host" else compare_items
    with open_text_output(args.output) as out:
        out.writelines(count(args, archives, form))


def check_usage(args: argparse.Namespace, archives: Sequence[LabelledInput]) -> None:
    if args.pairs and len(archives) < 2:
        raise UsageError("--pairs needs two archives or more")
    if args.by == "host" and any([args.include, args.scheduler, args.input_format, args.strict]):
        raise UsageError(
            "--include, --input-format, --strict and --scheduler are for indexes, "
            "with --by url or --by digest"
        )
    if args.by != "host" and args.aggregatehosts != "none":
        raise UsageError(f"--aggregatehosts is for hosts, and not for --by {args.by}")


def compare_hosts(
    args: argparse.Namespace, archives: Sequence[LabelledInput], form: forms.OverlapForm
) -> Iterable[str]:
    names = [archive.name for archive in archives]
    sources = archive_sources(names, form.years, form.totals, args.yearly, args.sep)
    sources = narrowed(sources, filters_from(args), args.aggregatehosts)
    with flags.merged_cells(sources, args) as cells:
        regions = count_regions(cells, len(archives), form.years)
    if args.pairs:
        return forms.pair_lines(find_pairs(regions, len(archives)), form)
    return forms.host_lines(regions, form)


def compare_items(
    args: argparse.Namespace, archives: Sequence[LabelledInput], form: forms.OverlapForm
) -> Iterable[str]:
    from cdxtally.captures.account import Account
    from cdxtally.compare.item_overlap import find_item_overlap
    from cdxtally.execution.workspace import open_workspace

    account = Account()
    with open_workspace(args.memory, args.tmp_dir) as space, scanning(args, account) as how:
        regions = find_item_overlap(archives, args.by, form.years, how, space, account)
    if account.read:
        account.report()
    if args.pairs:
        return forms.pair_lines(find_pairs(regions, len(archives)), form)
    return forms.estimate_lines(regions, form)


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), compare, argv)


if __name__ == "__main__":
    sys.exit(main())
