"""cdx-fetch: index lines from CDX servers and Common Crawl, ready for a pipe."""

import argparse
import hashlib
import os
from collections.abc import Generator, Sequence
from urllib.parse import urlsplit

from cdxtally import messages
from cdxtally.cli import options
from cdxtally.cli.request_flags import add_api, add_crawls_api, add_patience, patience_from
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_match
from cdxtally.errors import UsageError
from cdxtally.names import shown
from cdxtally.sources import ia_metadata, services
from cdxtally.sources.output import write_lines
from cdxtally.sources.pages import Pages
from cdxtally.urls import patterns

Blocks = Generator[bytes, None, None]

CONNECTIONS = 4


def build_parser() -> Parser:
    parser = Parser(
        "cdx-fetch",
        "Write the index lines that a server or Common Crawl holds to standard output.\n"
        "A fetch that fails ends with an !incomplete line, which fails the next command too.",
        "cdx-fetch commoncrawl latest --match '*.lu' | cdx-summarize -o cc.summary",
    )
    _add_server(parser)
    _add_commoncrawl(parser)
    _add_ia_metadata(parser)
    return parser


def _add_server(parser: Parser) -> None:
    verb = parser.add_verb(
        "server",
        "Fetch every match from a Wayback, pywb, Common Crawl or OutbackCDX server.",
        "cdx-fetch server https://web.archive.org/cdx/search/cdx '*.bnl.lu' --from 2020",
        fetch_server,
    )
    verb.add_argument(
        "endpoint", type=options.server_url, metavar="ENDPOINT", help="the CDX API's address"
    )
    verb.add_argument(
        "pattern",
        metavar="PATTERN",
        help="a domain ('*.bnl.lu'), a host or path ('bnl.lu/*'), or one URL ('bnl.lu/en')",
    )
    options.add_dates(verb)
    verb.add_argument(
        "--page-size",
        type=options.positive_int,
        metavar="N",
        help="index blocks in a page (default: the server's)",
    )
    verb.add_argument(
        "--paging",
        choices=("auto", "resume-keys"),
        default="auto",
        help="resume-keys is slower, but gets the recent captures that Wayback's pages omit",
    )
    _add_shared(verb, "the lines")


def _add_commoncrawl(parser: Parser) -> None:
    verb = parser.add_verb(
        "commoncrawl",
        "Fetch a slice of Common Crawl's index files, reading only the blocks that hold it.",
        "cdx-fetch commoncrawl CC-MAIN-2024-30 CC-MAIN-2024-33 --match '*.lu' --out-dir cc-lu\n"
        "cdx-fetch commoncrawl --list",
        fetch_commoncrawl,
    )
    verb.add_argument(
        "crawls", nargs="*", type=options.crawl_id, metavar="CRAWL", help="a crawl's id, or latest"
    )
    add_match(verb)
    options.add_dates(verb)
    verb.add_argument("--list", action="store_true", help="print the crawls' ids, newest first")
    verb.add_argument(
        "--shards", action="store_true", help="print the URLs of the crawls' whole index files"
    )
    verb.add_argument(
        "--base-url",
        type=options.files_url,
        default=services.COMMONCRAWL_DATA,
        metavar="URL",
        help="where the files are: an http(s) or s3:// URL (default: %(default)s)",
    )
    add_crawls_api(verb)
    options.add_connections(verb, CONNECTIONS, "downloads")
    _add_shared(verb, "the lines")


def _add_ia_metadata(parser: Parser) -> None:
    verb = parser.add_verb(
        "ia-metadata",
        "Write the Internet Archive's own counts for a TLD or host as a summary.\n"
        "The service is undocumented, and what its numbers mean is partly a guess.",
        "cdx-fetch ia-metadata tld:lu -o ia.summary",
        fetch_ia_metadata,
    )
    verb.add_argument(
        "query",
        type=options.flag_type(ia_metadata.parse_query),
        metavar="QUERY",
        help="tld:lu, or host:bnl.lu",
    )
    verb.add_argument(
        "--reply", metavar="FILE", help="read this saved reply (- for standard input) instead"
    )
    verb.add_argument(
        "--count",
        choices=ia_metadata.COUNTS,
        default=ia_metadata.COUNTS[0],
        help="the figures to take; only urls come with sizes (default: %(default)s)",
    )
    verb.add_argument("--compact", action="store_true", help="omit the fields that are 0")
    add_api(verb, "the metadata service", services.WAYBACK_API)
    _add_shared(verb, "the summary")


def _add_shared(verb: Parser, what: str) -> None:
    options.add_output(verb, what)
    verb.add_argument(
        "--out-dir",
        metavar="DIR",
        help="also keep what is fetched here; the same command then carries on where it stopped",
    )
    add_patience(verb)


def fetch_server(args: argparse.Namespace) -> None:
    from cdxtally.sources import server

    options.check_dates(args.start, args.end)
    if not args.pattern.strip():
        raise UsageError("PATTERN is empty")
    resume_keys = args.paging == "resume-keys"
    query = server.Query(args.pattern, args.start, args.end, args.page_size, resume_keys)

    def blocks() -> Blocks:
        pages = Pages(args.out_dir, {"server": _identity(args.endpoint), **query._asdict()})
        with patience_from(args).client(args.endpoint) as client:
            yield from server.fetch(client, args.endpoint, query, pages)

    _write_captures(blocks(), args)


def fetch_commoncrawl(args: argparse.Namespace) -> None:
    options.check_dates(args.start, args.end)
    if args.list and (args.crawls or args.match or args.shards):
        raise UsageError("--list takes no CRAWL, --match or --shards")
    if not args.list and not args.crawls:
        raise UsageError("name a CRAWL, such as latest, or use --list")
    if not args.list and bool(args.match) == args.shards:
        raise UsageError("give either --match, such as '*.lu' or '*' for everything, or --shards")
    if args.match:
        _write_captures(_slice_of_crawls(args), args)
    else:
        write_lines(_names_of_crawls_or_shards(args), args.output)


def _slice_of_crawls(args: argparse.Namespace) -> Blocks:
    from cdxtally.sources import commoncrawl

    patience = patience_from(args)
    crawls = commoncrawl.resolve(args.crawls, args.api, patience)
    wanted = commoncrawl.Slice(patterns.disjoint(args.match), args.start, args.end)
    keys = [prefix.decode() for prefix in wanted.prefixes]
    pages = Pages(
        args.out_dir, {"crawls": crawls, "keys": keys, "start": args.start, "end": args.end}
    )
    yield from pages.fetch(
        lambda: commoncrawl.fetch(args.base_url, crawls, wanted, pages, patience, args.jobs)
    )


def _names_of_crawls_or_shards(args: argparse.Namespace) -> Blocks:
    from cdxtally.sources import commoncrawl

    patience = patience_from(args)
    if args.list:
        names = commoncrawl.list_crawls(args.api, patience)
    else:
        crawls = commoncrawl.resolve(args.crawls, args.api, patience)
        names = [
            url for id_ in crawls for url in commoncrawl.shard_urls(args.base_url, id_, patience)
        ]
    yield "".join(f"{messages.printable(name)}\n" for name in names).encode()


def fetch_ia_metadata(args: argparse.Namespace) -> None:
    def blocks() -> Blocks:
        if args.reply:
            reply = ia_metadata.read_reply(args.reply)
        else:
            reply = ia_metadata.fetch_reply(args.query, args.api, patience_from(args), args.out_dir)
        yield ia_metadata.summary(reply, args.query, args.count, args.compact)

    if not write_lines(blocks(), args.output):
        messages.warn(f"no captures: the Internet Archive has no figures for {args.query}")


def _identity(endpoint: str) -> str:
    """An endpoint for a folder's record: its query counts, but may hold a secret."""
    query = os.fsencode(urlsplit(endpoint).query)
    return shown(endpoint) + (f"?{hashlib.sha256(query).hexdigest()[:16]}" if query else "")


def _write_captures(blocks: Blocks, args: argparse.Namespace) -> None:
    # Someone who keeps the pages and has no pipe does not want them on the screen too.
    unseen = args.out_dir and not args.output and os.isatty(1)
    if count := write_lines(blocks, os.devnull if unseen else args.output):
        messages.note(f"fetched {messages.some(count, 'line')}")
    else:
        messages.warn("no captures match")


def main(argv: Sequence[str] | None = None) -> int:
    return run(build_parser(), argv=argv)
