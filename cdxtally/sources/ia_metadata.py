"""The Internet Archive's own figures for a TLD or host, as a summary row."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from cdxtally import messages
from cdxtally.captures.rules import valid_months
from cdxtally.errors import InputError
from cdxtally.io.lines import read_blocks
from cdxtally.messages import excerpt
from cdxtally.names import shown
from cdxtally.sources.pages import Pages
from cdxtally.sources.services import Patience, api_json
from cdxtally.summary.summary_file import format_rows
from cdxtally.urls import patterns
from cdxtally.urls.hosts import without_www
from mime_counter import MimeCounter

COUNTS = ("urls", "captures", "new_urls")
_SIZES = "urls_total_compressed_size"
_PATH = "/__wb/search/metadata"
_REPLY_LIMIT = 64 << 20


class MetadataQuery(NamedTuple):
    kind: str  # tld or host
    name: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


class MetadataReply(NamedTuple):
    place: str
    content: Any


def parse_query(text: str) -> MetadataQuery:
    if "." in text and os.path.isfile(text):  # as a host, `saved.json` would have no captures
        raise ValueError(
            f"'{text}' is a file; give a query such as tld:lu, and a saved reply with --reply"
        )
    found = re.fullmatch(r"(?:(tld|host):)?\.?([^\s/:*@]+)", text, re.IGNORECASE)
    if not found or not (name := patterns.host_name(found[2])):
        raise ValueError(f"'{text}' is not a query such as tld:lu or host:bnl.lu")
    return MetadataQuery((found[1] or ("host" if "." in name else "tld")).lower(), name)


def fetch_reply(
    query: MetadataQuery, api: str, patience: Patience, folder: str | None
) -> MetadataReply:
    pages = Pages(folder, {"metadata": shown(api), "q": str(query)}, ending=".json.gz")

    def download() -> Iterator[bytes]:
        with patience.client(api) as client:
            content = api_json(client, api, _PATH, q=str(query))
        _check(MetadataReply(shown(api), content), query)  # or the folder would keep an error
        yield json.dumps(content).encode() + b"\n"

    return _parse(shown(api), b"".join(pages.page(0, download)))


def read_reply(name: str) -> MetadataReply:
    data = bytearray()
    for _, block in read_blocks(name):
        data += block
        if len(data) > _REPLY_LIMIT:
            raise InputError(f"{shown(name)}: this is too large for a reply; check the path")
    return _parse(shown(name), bytes(data))


def summary(reply: MetadataReply, query: MetadataQuery, count: str, compact: bool) -> bytes:
    """One row for the whole TLD or host. The service does not tell http from https."""
    _check(reply, query)
    if reply.content and count not in reply.content:
        raise InputError(f"{reply.place}: the reply has no '{count}'; choose another --count")
    years: defaultdict[str, MimeCounter] = defaultdict(MimeCounter)
    for year, media_type, number in _figures(reply, count):
        years[year].add(media_type, None, 0, number)
    if count == "urls":  # the only figures that the sizes belong to
        for year, media_type, size in _figures(reply, _SIZES):
            years[year].add(media_type, None, size, 0)
    cells = []
    for year, counter in sorted(years.items()):
        if f"{year}01" in valid_months():
            cells.append(
                " ".join([without_www(query.name), year, *map(str, counter.values)]).encode()
            )
        else:
            messages.warn(
                f"{reply.place}: left out {counter['n_total']:,} {count} "
                f"of the impossible year {excerpt(year)}"
            )
    return format_rows(cells, compact)


def _parse(place: str, data: bytes) -> MetadataReply:
    try:
        return MetadataReply(
            place, json.loads(data.decode("utf-8-sig", "replace").strip("\x1a\0 \t\r\n"))
        )
    except (ValueError, RecursionError):
        raise InputError(
            f"{place}: this is not whole JSON ({excerpt(data.strip())}); save the reply again"
        ) from None


def _check(reply: MetadataReply, query: MetadataQuery) -> None:
    """An empty object is how the service says that it knows nothing."""
    content = reply.content
    if not isinstance(content, dict) or (content and not any(name in content for name in COUNTS)):
        raise InputError(
            f"{reply.place}: this is not the service's metadata ({excerpt(json.dumps(content))}); "
            "check the address or the file"
        )
    if content.get("type", query.kind) != query.kind:
        raise InputError(
            f"{reply.place}: the reply is about a {excerpt(str(content['type']))}, "
            f"not {query}; check QUERY"
        )


def _figures(reply: MetadataReply, name: str) -> Iterator[tuple[str, str, int]]:
    """A map's (year, media type, number). A year or type of one map may be missing in another."""
    years = reply.content.get(name) or {}
    if not isinstance(years, dict) or not all(isinstance(types, dict) for types in years.values()):
        raise InputError(f"{reply.place}: '{name}' is not a map of years; save the reply again")
    for year, types in years.items():
        for media_type, number in types.items():
            if not (digits := re.fullmatch(r"(\d+)(\.0)?", str(number), re.ASCII)):
                raise InputError(
                    f"{reply.place}: '{name}' has {excerpt(str(number))} where a whole number "
                    "belongs; save the reply again"
                )
            yield year, media_type, int(digits[1])
