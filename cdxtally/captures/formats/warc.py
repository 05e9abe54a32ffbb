"""The captures of a WARC or ARC file, as the CDXJ lines that cdxj-indexer writes for them."""

import re
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring_ascii as _quoted

from cdxtally.captures.derived import surts
from cdxtally.captures.rules import REVISIT
from cdxtally.native.texts import render
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.records import CAPTURE_TYPES, WarcRecord
from cdxtally.warc.walking import walk

_CHUNK = 256 << 10
_BARE_TYPE = re.compile(r"[^;\s]*")


def read_records(
    place: str,
    stored: Iterable[bytes],
    tmp_dir: str | None,
    offset: int = 0,
    dictionary: bytes = b"",
) -> Iterator[WarcRecord]:
    """With as much of each block as `as_lines` needs."""
    return walk(
        place,
        stored,
        offset=offset,
        dictionary=dictionary,
        keep=_needs_block,
        tmp_dir=tmp_dir,
        brief=True,
    )


def _needs_block(record: WarcRecord) -> bool:
    """For a request's key, or to compute a digest that the record lacks."""
    if record.type in CAPTURE_TYPES:
        return not record.header("WARC-Payload-Digest")
    return record.type == "request"


def as_lines(records: Iterable[WarcRecord], filename: str | None) -> Iterator[bytes]:
    """Chunks of whole lines. `filename` is empty for a pipe.

    With None, the lines do not say where a record lies, so every copy of a file gives the same.
    """
    file_member = filename and f', "filename": {_quoted(filename)}'
    urls: list[bytes] = []
    rests: list[bytes] = []
    size = 0
    for record in exchanges(records, join=False, by_url=False):
        url, rest = _line(record, file_member)
        urls.append(url.encode())
        rests.append(rest.encode())
        if (size := size + len(rest)) >= _CHUNK:
            yield render([surts(urls), rests])
            urls, rests, size = [], [], 0
    if urls:
        yield render([surts(urls), rests])


def _line(record: WarcRecord, file_member: str | None) -> tuple[str, str]:
    """The URL to make the key of, and what follows the key."""
    url, http = record.url, record.http
    members = f'"url": {_quoted(url)}'
    if record.type == "revisit":
        media_type = REVISIT
    elif record.type == "response":
        media_type = http.header("Content-Type")
    else:
        media_type = record.header("Content-Type")
    if media_type and (bare := _BARE_TYPE.match(media_type)):
        members += f', "mime": {_quoted(bare[0])}'
    if http.status:
        members += f', "status": {_quoted(http.status)}'
    if digest := record.header("WARC-Payload-Digest") or _computed_digest(record):
        members += f', "digest": {_quoted(digest)}'
    if file_member is not None:
        if record.offset is not None:
            members += f', "length": "{record.size}", "offset": "{record.offset}"'
        members += file_member
    if record.request and (method := record.method) not in ("GET", ""):
        if method in ("POST", "PUT"):
            from cdxtally.captures.formats import post_keys

            query = post_keys.body_query(record.request)
            url = post_keys.keyed_url(url, method, query)
            members += f', "requestBody": {_quoted(query)}'
        members += f', "method": "{method}"'
    return url, f" {record.timestamp or '-'} {{{members}}}\n"


def _computed_digest(record: WarcRecord) -> str:
    if record.type == "revisit" or record.lacks_segments:  # the payload is elsewhere
        return ""
    from cdxtally.warc.payloads import Payload

    return Payload(record).digest()
