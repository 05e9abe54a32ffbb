"""cdx-qa: a crawl and perhaps an older one in, the hosts that need a look out."""

import argparse
from collections.abc import Sequence

from cdxtally.captures.account import Account
from cdxtally.captures.finding import find_indexes
from cdxtally.cli import capture_flags
from cdxtally.cli.runner import INPUTS_LEFT_OUT, Parser, run
from cdxtally.commands.stats_flags import (
    PAGE,
    add_format,
    add_reading,
    format_of,
    names_of,
    page_warnings,
)
from cdxtally.errors import UsageError, require
from cdxtally.execution.workspace import open_workspace
from cdxtally.io.outputs import open_output
from cdxtally.names import STDIN, shown
from cdxtally.stats.qa import forms
from cdxtally.stats.qa.checking import Checked, CrawlInputs, check_crawl
from cdxtally.stats.qa.findings import FINDINGS

FOUND = 4  # the exit status of --fail-on

_FORMS = {
    "table": forms.as_table,
    "csv": forms.as_csv,
    "json": forms.as_json,
    "seeds": forms.as_seeds,
}


def make_parser() -> Parser:
    parser = Parser(
        "cdx-qa",
        "List the hosts of a crawl that need a look, the worst first.",
        "cdx-qa crawls/march/ --against crawls/february/\n"
        "cdx-qa march.cdxj --against february.cdxj --format seeds -o patch.txt\n"
        "cdx-qa -q crawl.log --fail-on blocked,failing",
    )
    parser.add_argument(
        "crawl",
        nargs="?",
        default=STDIN,
        metavar="CRAWL",
        help="an index, a WARC, a crawl log or a folder of them (default: standard input)",
    )
    parser.add_argument("--against", metavar="OLD", help="an earlier crawl of the same sites")
    parser.add_argument(
        "--fail-on",
        type=names_of((*FINDINGS, "any")),
        action="extend",
        default=[],
        metavar="LIST",
        help=f"exit with {FOUND} if a host has one of these, or any: {', '.join(FINDINGS)}",
    )
    add_format(parser, tuple(_FORMS))
    add_reading(parser)
    return parser


def check(args: argparse.Namespace) -> int:
    form, account = format_of(args), Account()
    names = [args.crawl] if args.against is None else [args.crawl, args.against]
    if names == [STDIN, STDIN]:
        raise UsageError("only one of the two crawls can be standard input")
    if form == PAGE:
        require("jinja2", "report")  # before the reading, which may take hours
    with open_output(args.output) as out, open_workspace(args.memory, args.tmp_dir) as space:
        crawls = CrawlInputs(
            *(find_indexes([name], input_format=args.input_format) for name in names)
        )
        with capture_flags.scanning(args, account) as how:
            checked = check_crawl(crawls, how, space, account, form == "seeds")
        if form == PAGE:
            out.write(_page(checked, names, account).encode(errors="replace"))
        else:
            out.writelines(_FORMS[form](checked))
    # A log's failures have no HTTP status, yet they are far from left out here.
    account.report(forms.in_brief(checked), suggests_include=False)
    if account.failed:  # findings from a part of the input may be false
        return INPUTS_LEFT_OUT
    fails = any(name in args.fail_on or "any" in args.fail_on for name in checked.findings)
    return FOUND if fails else 0


def _page(checked: Checked, names: list[str], account: Account) -> str:
    from cdxtally.report.display.page import render
    from cdxtally.stats.qa.page import as_document

    return render(as_document(checked, list(map(shown, names)), page_warnings(account)))


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), check, argv)
