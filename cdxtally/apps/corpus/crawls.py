"""Finds the files to read: those that a crawl's listing names, or those given."""

import argparse
import os
import re
from urllib.parse import quote

from cdxtally import messages
from cdxtally.apps.corpus.selection import Selection
from cdxtally.captures.finding import find_indexes
from cdxtally.cli.request_flags import patience_from
from cdxtally.errors import InputError, UsageError
from cdxtally.io import inputs, lines
from cdxtally.names import is_http, is_url, shown
from cdxtally.net.retries import HttpError
from cdxtally.sources.services import COMMONCRAWL_DATA

DEFAULT_CRAWL = "CC-MAIN-2025-13"
_INDEX_PATH = re.compile(
    r"(?i).+\.(parquet|wacz|(cdxj?|jsonl?)(\.(gz|zst|bz2|xz))?)|(.*/)?cdx-\d+\.gz"
)
# Skipped without a warning. The listing of the CDX shards names the first two.
_NO_INDEX = re.compile(r"(.*/)?(cluster\.idx|metadata\.yaml|_SUCCESS)|#.*|")


def names_a_crawl(args: argparse.Namespace) -> bool:
    return bool(args.crawl or args.index_url or args.base_url)


def find_files(args: argparse.Namespace, selection: Selection) -> list[str]:
    """In order, without other subsets' files, and only then cut to --limit-files."""
    if not names_a_crawl(args):
        if not args.files and not args.files_from and os.isatty(0):
            raise UsageError(f"name some index files, or a crawl with --crawl {DEFAULT_CRAWL}")
        names = find_indexes(args.files, args.files_from)
    elif args.files or args.files_from:
        raise UsageError("give either index files, or --crawl, --index-url and --base-url")
    else:
        base = (args.base_url or COMMONCRAWL_DATA).rstrip("/")
        names = [name for url in _listings(args, base) for name in _listed(url, base, args)]
    wanted = list(filter(selection.may_be_in, names))
    if not wanted:
        raise InputError(
            f"{shown(names[0])}: no file is in the subset {selection.subset}; "
            "choose another with --subset"
        )
    if len(wanted) < len(names):
        messages.note(f"skipping {len(names) - len(wanted):,} files of other subsets")
    return wanted[: args.limit_files]


def _listings(args: argparse.Namespace, base: str) -> list[str]:
    from cdxtally.sources.commoncrawl import resolve

    if args.index_url and args.crawl:
        raise UsageError("give either --crawl or --index-url")
    if args.index_url:
        return [args.index_url]
    if not args.crawl:
        messages.note(f"reading {DEFAULT_CRAWL}; --crawl chooses another")
    crawls = resolve(args.crawl or [DEFAULT_CRAWL], args.api, patience_from(args))
    return [f"{base}/crawl-data/{crawl}/cc-index-table.paths.gz" for crawl in crawls]


def _listed(listing: str, base: str, args: argparse.Namespace) -> list[str]:
    place = shown(listing)
    fix = "check --crawl, --index-url and --base-url"
    try:
        text = b"".join(lines.as_utf8(place, inputs.unpack(place, _stored(listing, args))))
    except HttpError as error:
        if error.status == 404:
            raise InputError(f"{place}: there is no such listing; {fix}") from error
        raise
    paths, strays = [], []
    for number, line in enumerate(text.decode(errors="replace").split("\n"), 1):
        entry = line.strip('\ufeff \t\r"')
        if _NO_INDEX.fullmatch(entry):
            continue
        if _INDEX_PATH.fullmatch(entry):
            paths.append(entry.removeprefix(f"{base}/").lstrip("/"))
        else:
            strays.append(f"{place}:{number}: {messages.excerpt(entry)}")
    if not paths:
        raise InputError(f"{place}: it names no index files; {fix}")
    if strays:
        messages.warn(
            f"{strays[0]} is not named like an index, so it is skipped ({len(strays):,} in all); "
            "if it is one, give it as INDEX"
        )
    if is_http(base):
        paths = [quote(path, safe="/=%") for path in paths]
    return [f"{base}/{path}" for path in paths]


def _stored(listing: str, args: argparse.Namespace) -> list[bytes]:
    from cdxtally.net import remote

    if not is_url(listing):
        return list(inputs.stored_chunks(listing))
    with patience_from(args).client(listing) as client:
        return list(remote.download(listing, client))
