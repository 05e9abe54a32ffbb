"""cdx-changes: find the page changes that matter."""

import argparse
import os
from collections.abc import Sequence

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.runner import INPUTS_LEFT_OUT, Parser, run
from cdxtally.cli.serving import add_address, serve
from cdxtally.errors import InputError, UsageError
from cdxtally.io.outputs import open_text_output
from cdxtally.names import is_http

_COMPARE_OPTIONS = ("diffmode", "html", "snippet")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "cdx-changes",
        "Find the page changes that matter, and demote the rest.",
        "cdx-changes scan week1.zip week2.zip --out-dir results\ncdx-changes serve results",
    )
    _add_scan(parser)
    _add_diff(parser)
    _add_serve(parser)
    return run(parser, None, argv, extra="changes")


def _add_rules(verb: Parser) -> None:
    verb.add_argument(
        "--rules", metavar="FILE", help="TOML with selectors, patterns, known changes and key terms"
    )


def _add_scan(parser: Parser) -> None:
    verb = parser.add_verb(
        "scan",
        "Rank the changes between successive captures in archives.",
        "cdx-changes scan exports/ --domain epa.gov --from 2017-01 --out-dir results\n"
        "cdx-changes scan old-site/ new-site/ --out-dir results",
        _scan,
    )
    verb.add_argument(
        "archives",
        nargs="+",
        metavar="ARCHIVE",
        help="a PageFreezer zip or folder, a WARC or WACZ file, a folder of those, - for a pipe, "
        "or folders of pages, the oldest first",
    )
    verb.add_argument(
        "--input-format",
        choices=("auto", "pages"),
        default="auto",
        help="pages: each folder is a copy of a site, even if it holds archives",
    )
    verb.add_argument("--url", help="the address of the top of each folder of pages")
    verb.add_argument(
        "--out-dir",
        required=True,
        metavar="DIR",
        help="where changes.csv, index.html and the diff pages go",
    )
    verb.add_argument(
        "--domain",
        action="append",
        default=[],
        help="only this domain and its subdomains, perhaps with a path; may be repeated",
    )
    options.add_dates(verb)
    _add_rules(verb)
    options.add_jobs(verb)
    verb.add_argument(
        "--keep-going", action="store_true", help="leave out damaged archives, and exit with 3"
    )
    options.add_tmp_dir(verb)


def _scan(args: argparse.Namespace) -> int:
    from cdxtally.apps.changes.archives.folders import Folder
    from cdxtally.apps.changes.archives.opening import find_archives
    from cdxtally.apps.changes.rules import load_rules
    from cdxtally.apps.changes.scanning.catalog import Scope
    from cdxtally.apps.changes.scanning.scan import Settings, scan

    options.check_dates(args.start, args.end)
    _check_url(args.url)
    scope, book = Scope(args.domain, args.start, args.end), load_rules(args.rules)
    settings = Settings(args.out_dir, scope, book, args.jobs, args.tmp_dir, args.keep_going)
    archives = find_archives(args.archives, args.input_format == "pages", args.url)
    folders = [archive for archive in archives if isinstance(archive, Folder)]
    if (args.start or args.end) and not all(folder.is_dated for folder in folders):
        raise UsageError("--from and --to need dates; name each folder like 2024-05-31")
    if args.domain and not all(folder.base for folder in folders):
        raise UsageError("--domain needs the pages' addresses; give --url")
    totals = scan(archives, settings)
    if totals.obstacle:
        messages.warn(totals.obstacle)
    if totals.unreadable:
        messages.warn(f"pairs not compared: {totals.unreadable}; their rows say why")
    messages.note(
        f"{totals.captures:,} captures, {totals.changes:,} changes, {totals.significant:,} "
        f"significant; open {os.path.join(args.out_dir, 'index.html')}"
    )
    return INPUTS_LEFT_OUT if totals.left_out else 0


def _add_diff(parser: Parser) -> None:
    verb = parser.add_verb(
        "diff",
        "Compare two versions of one page.",
        "cdx-changes diff old.html new.html --url https://www.epa.gov/climatechange",
        _diff,
    )
    verb.add_argument("old", metavar="OLD", help="a file, - for standard input, or a URL")
    verb.add_argument("new", metavar="NEW", help="the same for the later version")
    verb.add_argument("--url", help="the page's address, for relative links and the site's rules")
    verb.add_argument("--format", choices=("json", "html"), default="json", help="default: json")
    options.add_output(verb)
    _add_rules(verb)
    options.add_allow_private(verb)
    call = verb.add_argument_group(
        "options of the compare call",
        "With any of the last three, the JSON gains the call's `result`,\n"
        "and --format html gives that result's marked-up HTML.",
    )
    call.add_argument(
        "--source",
        choices=("file", "url", "text"),
        help="what OLD and NEW are (default: url if they start with http, else file)",
    )
    call.add_argument(
        "--diffmode",
        type=int,
        choices=range(4),
        help="0 as it is (default), 1 without extra spaces, 2 without spaces, 3 without tags",
    )
    call.add_argument(
        "--html", type=int, choices=range(3), help="0 none, 1 the body (default), 2 with the head"
    )
    call.add_argument(
        "--snippet", type=int, metavar="N", help="characters around each change (default: 200)"
    )


def _diff(args: argparse.Namespace) -> None:
    from cdxtally.apps.changes import single
    from cdxtally.apps.changes.model import Unreadable
    from cdxtally.apps.changes.rules import load_rules
    from cdxtally.apps.changes.web import api

    given = {name: value for name in _COMPARE_OPTIONS if (value := getattr(args, name)) is not None}
    _check_diff(args)
    book = load_rules(args.rules)
    try:
        old, new = (
            single.read_document(name, args.source, args.allow_private)
            for name in (args.old, args.new)
        )
        source = args.source or ("url" if new.hops else "file")
        result = api.result(old, new, source, api.DiffOptions(**given)) if given else None
    except Unreadable as error:
        raise InputError(f"cannot compare: {error}; see the limits in docs/changes.md") from error
    comparison = single.compare_documents(old, new, args.url, book)
    with open_text_output(args.output) as output:
        if args.format == "json":
            output.write(single.as_json(comparison, result))
        else:
            output.write(
                result["output"]["html"] if result else single.as_page(comparison, old, new)
            )


def _check_diff(args: argparse.Namespace) -> None:
    if args.old == args.new == "-" and args.source != "text":
        raise UsageError("only one version can come from standard input")
    if args.snippet is not None and args.snippet < 0:
        raise UsageError("--snippet must not be negative")
    if args.format == "html" and args.html == 0:
        raise UsageError("--html 0 leaves nothing for --format html to write")
    _check_url(args.url)


def _check_url(url: str | None) -> None:
    if url and not is_http(url):
        raise UsageError("--url must start with http:// or https://")


def _add_serve(parser: Parser) -> None:
    verb = parser.add_verb(
        "serve",
        "Serve a scan's results, and the compare call.\n\n"
        "The call is POST /v1/api/utils/diff/compare, with the parameters\n"
        "source, url1, url2, diffmode, html and snippet as JSON or as a form.",
        "cdx-changes serve results --port 8000",
        _serve,
    )
    verb.add_argument(
        "folder", nargs="?", metavar="DIR", help="a scan's --out-dir (default: the call alone)"
    )
    add_address(verb, 8000)
    options.add_allow_private(verb)


def _serve(args: argparse.Namespace) -> None:
    from cdxtally.apps.changes.web.server import REQUEST_LIMIT, create_app, is_loopback

    if args.folder and not os.path.isdir(args.folder):
        raise InputError(f"{args.folder}: no such folder; name the --out-dir of a scan")
    app = create_app(args.folder, args.allow_private, is_loopback(args.host))
    serve(app, args.host, args.port, max_request_body_size=REQUEST_LIMIT)
