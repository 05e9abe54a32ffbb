"""The files that a crawl's listing names, and how they are reached."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple, cast
from urllib.parse import quote

from cdxtally import messages
from cdxtally.apps.corpus.selection import ValueSelection
from cdxtally.errors import InputError
from cdxtally.io import inputs, lines
from cdxtally.names import is_http, is_url, shown
from cdxtally.net.retries import HttpError
from cdxtally.sources.services import COMMONCRAWL_DATA, Patience

DEFAULT_CRAWL = "CC-MAIN-2025-13"
_INDEX_PATH = re.compile(
    r"(?i).+\.(parquet|wacz|(cdxj?|jsonl?)(\.(gz|zst|bz2|xz))?)|(.*/)?cdx-\d+\.gz"
)
# Skipped without a warning. The listing of the CDX shards names the first two.
_NO_INDEX = re.compile(r"(.*/)?(cluster\.idx|metadata\.yaml|_SUCCESS)|#.*|")


class Access(NamedTuple):
    patience: Patience
    credentials: str | None  # the prefix of their variables; None for that of any input

    @contextmanager
    def open_table(self, url: str) -> Iterator[BinaryIO]:
        from cdxtally.net import remote

        # A service's own pace is for its queries, and not for the ranges of a file.
        patience = self.patience._replace(delay=self.patience.delay or 0.0)
        with patience.client(url, self.credentials or remote.CREDENTIALS) as client:
            # With no buffer of ours, which would fetch the start of the next column too.
            yield cast(BinaryIO, remote.RangeFile(url, *remote.range_reader(url, client)))


class Crawls(NamedTuple):
    ids: list[str]
    index_url: str | None  # a listing, in place of the ids
    base_url: str | None
    api: str


def files_of(crawls: Crawls, patience: Patience) -> list[str]:
    base = (crawls.base_url or COMMONCRAWL_DATA).rstrip("/")
    listings = [crawls.index_url] if crawls.index_url else _listings(crawls, base, patience)
    return [name for url in listings for name in _listed(url, base, patience)]


def in_subset(names: list[str], selection: ValueSelection) -> list[str]:
    wanted = list(filter(selection.may_be_in, names))
    if not wanted:
        raise InputError(
            f"{shown(names[0])}: no file is in the subset {selection.subset}; "
            "choose another with --subset"
        )
    if len(wanted) < len(names):
        messages.note(f"skipping {len(names) - len(wanted):,} files of other subsets")
    return wanted


def _listings(crawls: Crawls, base: str, patience: Patience) -> list[str]:
    from cdxtally.sources.commoncrawl import resolve

    if not crawls.ids:
        messages.note(f"reading {DEFAULT_CRAWL}; --crawl chooses another")
    ids = resolve(crawls.ids or [DEFAULT_CRAWL], crawls.api, patience)
    return [f"{base}/crawl-data/{crawl}/cc-index-table.paths.gz" for crawl in ids]


def _listed(listing: str, base: str, patience: Patience) -> list[str]:
    place = shown(listing)
    fix = "check --crawl, --index-url and --base-url"
    try:
        text = b"".join(lines.as_utf8(place, inputs.unpack(place, _stored(listing, patience))))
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


def _stored(listing: str, patience: Patience) -> list[bytes]:
    from cdxtally.net import remote

    if not is_url(listing):
        return list(inputs.stored_chunks(listing))
    with patience.client(listing) as client:
        return list(remote.download(listing, client))
