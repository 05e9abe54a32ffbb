"""cdx-report: summaries in, a page of charts or a short text out."""

import argparse
from collections.abc import Sequence
from contextlib import ExitStack

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.endings import ending_of
from cdxtally.cli.filter_flags import filters_from
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_tld
from cdxtally.commands import summary_flags as flags
from cdxtally.errors import UsageError
from cdxtally.execution.sorting import Sorter
from cdxtally.io.outputs import open_text_output
from cdxtally.io.scratch import scratch_folder
from cdxtally.names import STDIN
from cdxtally.report import limits, terminal
from cdxtally.report.display.words import readable
from cdxtally.report.findings import ReportOptions, gather
from cdxtally.report.inputs import sort_inputs

_OTHER_FORMATS = {
    "csv tsv xls xlsx ods": "each chart on the page has a CSV, and summary2csv writes all rows",
    "json jsonl ndjson parquet xml": "for rows of data there is cdx-export",
    "pdf png jpg jpeg svg doc docx odt md": "open the page in a browser, and print it to a file",
}


def make_parser() -> Parser:
    parser = Parser(
        "cdx-report",
        "Report on one archive, or compare several, as a page of charts or in the terminal.\n\n"
        "The first archive is yours: gaps are what it lacks. Add each archive's sketch\n"
        "(from cdx-sketch) to compare URLs as well.",
        "cdx-report archive.summary\n"
        "cdx-report ours=a.summary cc=b.summary ours=a.sketch cc=b.sketch -o report.html\n"
        "cdx-report ours=a.summary cc=b.summary --out-dir site",
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="[LABEL=]FILE",
        help="one summary for each archive, and perhaps their sketches (default: standard input)",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write a self-contained HTML page here, or with - to standard output; "
        "a .txt file gets the short text (default: print that text)",
    )
    where.add_argument(
        "--out-dir",
        metavar="DIR",
        help="write the page here as index.html, with a search over every domain",
    )
    parser.add_argument("--title", metavar="TEXT", help="the report's heading")
    flags.add_host_rule(
        parser,
        None,
        "as they are, but lvl2 for several unless by suffix list",
    )
    add_tld(parser)
    options.add_dates(parser)
    options.add_jobs(parser)
    options.add_memory(parser)
    return parser


def write_report(args: argparse.Namespace) -> None:
    chosen = ReportOptions(args.aggregatehosts, filters_from(args), args.jobs, args.memory)
    is_page = args.out_dir is not None or _names_a_page(args.output)
    summaries, sketches = sort_inputs(args.files or [STDIN])
    if is_page:  # a missing library must show before the reading, which may take minutes
        from cdxtally.report.display import page
        from cdxtally.report.document import as_document
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder(args.tmp_dir))
        if args.out_dir is None:
            out = stack.enter_context(open_text_output(args.output))
        else:
            from cdxtally.report.search import site

            draft = stack.enter_context(site.drafting_site(args.out_dir))
        findings = gather(summaries, sketches, chosen, folder)
        title, notes = readable(args.title or findings.title), limits.in_brief(findings)
        if is_page or not out.isatty():  # or else they would stand on the screen twice
            for note in notes:
                messages.warn(note)
        if args.out_dir is not None:
            sorter = Sorter(folder, args.memory // 4)
            site.write_site(draft, as_document(findings, title), findings, sorter)
        elif is_page:
            out.write(page.render(as_document(findings, title)))
        else:
            out.write(terminal.render(findings, title, notes))


def _names_a_page(output: str | None) -> bool:
    """A name that promises another format is refused."""
    if output is None:
        return False
    ending = ending_of(output)
    for endings, advice in _OTHER_FORMATS.items():
        if ending in endings.split():
            raise UsageError(f"{output}: the report is a page (.html) or a text (.txt); {advice}")
    return ending != "txt"


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), write_report, argv, extra="report")
