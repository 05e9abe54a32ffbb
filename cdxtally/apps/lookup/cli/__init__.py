"""cdx-lookup: its verbs and their options."""

import argparse
from collections.abc import Sequence

from cdxtally.apps.lookup import answers, dates
from cdxtally.apps.lookup.cli import verbs
from cdxtally.apps.lookup.pages import locations
from cdxtally.cli import options, serving
from cdxtally.cli.capture_flags import add_index_arguments, add_input_format
from cdxtally.cli.runner import Action, Parser, run

PORT = 8080
CONNECTIONS = 8


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), argv=argv, extra="lookup")


def make_parser() -> Parser:
    parser = Parser(
        "cdx-lookup",
        "Find where a page is stored in a web archive, and get it.",
        "cdx-lookup build store --crawl 2024 --warc-prefix warcs/ index.cdx\n"
        "cdx-lookup query store example.com/news --full\n"
        "cdx-lookup get store https://example.com/ --at 2024-05",
    )
    for add in (
        _add_build,
        _add_serve,
        _add_query,
        _add_get,
        _add_crawls,
        _add_remove,
        _add_upgrade,
    ):
        add(parser)
    return parser


def crawl_name(text: str) -> str:
    if not text or not text.isprintable() or text != text.strip():
        raise argparse.ArgumentTypeError("a name must be printable, with no space at its ends")
    return text


def real_date(text: str) -> str:
    if not (digits := dates.real_date(options.date_digits(text))):
        raise argparse.ArgumentTypeError(f"'{text}' is not in the calendar")
    return digits


def _verb(parser: Parser, name: str, description: str, example: str, action: Action) -> Parser:
    verb = parser.add_verb(name, description, example, action)
    verb.add_argument("store", metavar="STORE", help="the store's folder")
    return verb


def _add_prefix(verb: Parser, text: str) -> None:
    verb.add_argument(
        "--warc-prefix", type=options.flag_type(locations.warc_prefix), metavar="PLACE", help=text
    )


def _add_build(parser: Parser) -> None:
    verb = _verb(
        parser,
        "build",
        "Load capture indexes, WARC files or WACZ packages into a crawl of a store.\n"
        "Store and crawl are made if they are new.",
        "cdx-lookup build store --crawl 2024 --warc-prefix warcs/ indexes/",
        verbs.build,
    )
    add_index_arguments(verb)
    add_input_format(verb)
    verb.add_argument(
        "--crawl", required=True, type=crawl_name, metavar="NAME", help="the crawl to add to"
    )
    _add_prefix(verb, "where the crawl's WARC files are: a folder, a URL or a WACZ file")
    verb.add_argument("--strict", action="store_true", help="fail at the first rejected line")
    options.add_jobs(verb)
    options.add_memory(verb)


def _add_serve(parser: Parser) -> None:
    verb = _verb(
        parser,
        "serve",
        "Serve a search page, a CDX server, Memento and a JSON API.\n"
        "/openapi.json describes the routes.",
        f"cdx-lookup serve store &\ncurl 'http://127.0.0.1:{PORT}/cdx?url=example.com/*'",
        verbs.serve,
    )
    serving.add_address(verb, PORT)
    verb.add_argument(
        "--query-seconds",
        type=options.positive_int,
        default=answers.QUERY_SECONDS,
        metavar="N",
        help="stop a CDX query that searches this long with little to show (default: %(default)s)",
    )


def _add_query(parser: Parser) -> None:
    verb = _verb(
        parser,
        "query",
        "List a domain's URLs, as JSON.\nSubdomains are ignored, and the suffix may be left out.",
        "cdx-lookup query store example.com/news --full --pretty\n"
        "cdx-lookup query store - < domains.txt",
        verbs.query,
    )
    verb.add_argument(
        "domains",
        nargs="*",
        metavar="DOMAIN[/PATH]",
        help="each gets one line of JSON (default: the lines of standard input)",
    )
    verb.add_argument("--crawl", default="", metavar="NAME", help="only this crawl (default: all)")
    verb.add_argument("--full", action="store_true", help="add where each capture is stored")
    verb.add_argument(
        "--max-results",
        type=options.positive_int,
        default=answers.DEFAULT_RESULTS,
        metavar="N",
        help=f"captures in one answer, up to {answers.MOST_RESULTS} (default: %(default)s)",
    )
    verb.add_argument("--cursor", default="", help="go on from a truncated answer")
    verb.add_argument("--pretty", action="store_true", help="indent the JSON")
    verb.add_argument(
        "--keep-going", action="store_true", help="answer a bad line with an error, and exit 3"
    )
    options.add_output(verb, "the answers")


def _add_get(parser: Parser) -> None:
    verb = _verb(
        parser,
        "get",
        "Print a stored page, or write a batch of pages as a WARC file.",
        "cdx-lookup get store https://example.com/ --at 2024-05 > page.html\n"
        "cdx-lookup get store - -o pages.warc.gz < urls.txt",
        verbs.get,
    )
    verb.add_argument(
        "urls",
        nargs="*",
        metavar="URL",
        help="several are a batch, as are the lines `URL [DATE]` of standard input (the default)",
    )
    verb.add_argument(
        "--at",
        type=real_date,
        metavar="DATE",
        help="the capture nearest to this, such as 2020 or 20200331120000 (default: the latest)",
    )
    verb.add_argument("--crawl", metavar="NAME", help="only this crawl (default: all)")
    verb.add_argument("--follow", action="store_true", help="follow redirects within the archive")
    verb.add_argument("--record", action="store_true", help="print the WARC record")
    verb.add_argument("--decode", action="store_true", help="undo the payload's content encoding")
    _add_prefix(verb, "read the WARC files from here, whatever the store says")
    options.add_connections(verb, CONNECTIONS, "records that a batch reads")
    verb.add_argument(
        "--keep-going", action="store_true", help="leave out the URLs that fail, and exit 3"
    )
    verb.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write here, whole or not at all; .gz compresses records one by one, "
        "but never a payload (default: standard output)",
    )


def _add_crawls(parser: Parser) -> None:
    _verb(parser, "crawls", "List a store's crawls.", "cdx-lookup crawls store", verbs.crawls)


def _add_remove(parser: Parser) -> None:
    verb = _verb(
        parser,
        "remove",
        "Take a crawl out of a store.\nIts indexes and WARC files are not touched.",
        "cdx-lookup remove store --crawl 2024",
        verbs.remove,
    )
    verb.add_argument("--crawl", required=True, metavar="NAME", help="the crawl to remove")


def _add_upgrade(parser: Parser) -> None:
    verb = _verb(
        parser,
        "upgrade",
        "Add the CDX server's keys to a store of release 1.0.\n"
        "Without them, each run of serve works them out again.",
        "cdx-lookup upgrade store",
        verbs.upgrade,
    )
    options.add_memory(verb)
