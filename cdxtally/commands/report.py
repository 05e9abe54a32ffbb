"""cdx-report: summaries in, a page of charts or a short text out."""

import argparse
from collections.abc import Sequence

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_tld
from cdxtally.commands import summary_flags as flags
from cdxtally.compare.scope import scope_from
from cdxtally.io.outputs import open_text_output
from cdxtally.names import STDIN
from cdxtally.report import terminal
from cdxtally.report.findings import gather, sort_inputs
from cdxtally.urls import suffixes


def make_parser() -> Parser:
    parser = Parser(
        "cdx-report",
        "Report on one archive, or compare several, as a page of charts or in the terminal.\n\n"
        "The first archive is yours: gaps are what it lacks. Add each archive's sketch\n"
        "(from cdx-sketch) to compare URLs as well.",
        "cdx-report archive.summary\n"
        "cdx-report ours=a.summary cc=b.summary ours=a.sketch cc=b.sketch -o report.html",
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="[LABEL=]FILE",
        help="one summary for each archive, and perhaps their sketches (default: standard input)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write a self-contained HTML page here, or with - to standard output "
        "(default: print a short text)",
    )
    parser.add_argument("--title", metavar="TEXT", help="the report's heading")
    flags.add_host_rule(parser, None, "none for one archive, lvl2 for several")
    add_tld(parser)
    options.add_dates(parser)
    options.add_jobs(parser)
    options.add_memory(parser)
    return parser


def write_report(args: argparse.Namespace) -> None:
    scope = scope_from(args)
    summaries, sketches = sort_inputs(args.files or [STDIN])
    if args.output:  # a missing library must show before the reading, which may take minutes
        from cdxtally.report.page import render
    else:
        render = terminal.render
    with open_text_output(args.output) as out:
        findings = gather(
            summaries, sketches, args.aggregatehosts, scope, args.jobs, args.memory, args.tmp_dir
        )
        for caveat in findings.caveats:
            messages.warn(caveat)
        if suffix := findings.lumped_suffix:
            advice = suffixes.shared_row_warning(suffix)
            messages.warn(f"{advice}, if cdx-summarize is given it too", once="suffix")
        out.write(render(findings, messages.printable(args.title or findings.title)))


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), write_report, argv, extra="report")
