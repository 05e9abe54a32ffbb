"""Heritrix's crawl log as CDXJ, line for line, so that a reject keeps its number."""

import json
import re
from collections.abc import Iterable, Iterator

from cdxtally.captures.rules import REVISIT, UNWRITTEN
from cdxtally.io.lines import line_blocks
from cdxtally.urls.surt import surt
from cdxtally.warc.heads import timestamp

_LINE = re.compile(
    r"(?m)^\ufeff?(?P<logged>[0-9]{4}-[0-9T:.-]+Z|[0-9]{17})[ \t]+(?P<status>-?[0-9]+)[ \t]+"
    r"(?:[0-9]+|-)[ \t]+(?P<url>\S++)[ \t]+\S++[ \t]+\S++[ \t]+"  # size, URL, hops, referrer
    r"(?P<type>\S++)(?:[ \t]+[^#\s]\S*+)*+[ \t]+#[0-9]+[ \t]+"  # the last is the thread
    r"(?:(?P<fetched>[0-9]{14})[0-9]{3}(?:\+-?[0-9]+)?|-)[ \t]+(?P<digest>\S++)[ \t]+"
    r"(?:\S++[ \t]+(?=[^{\s]))?(?P<notes>\S.*)",  # the earliest logs have no source tag
    re.ASCII,
)
_NO_TYPE = ("no-type", "unknown", "-")
_EXTRA = re.compile(r'[ \t](\{\s*".*)')
_EXTRA_MEMBERS = {
    "warcFileRecordLength": "length",
    "warcFileOffset": "offset",
    "warcFilename": "filename",
    "arcFilename": "filename",
}
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def as_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A line that is not a log's stays as it is, for the parser of indexes to judge."""
    for block in line_blocks(chunks):
        text = str(block, "utf-8", "surrogateescape")
        yield _LINE.sub(_as_cdxj, text).encode(errors="surrogateescape")


def _as_cdxj(line: re.Match[str]) -> str:
    logged, status, url, media_type, fetched, digest, notes = line.groups()
    extra = ""
    if "{" in notes and (found := _EXTRA.search(notes)):
        if (members := _extra_members(found[1])) is None:
            return line[0]
        notes, extra = notes[: found.start()], members
    if ",unwritten:" in (notes := f",{notes}"):
        media_type = UNWRITTEN
    elif ",duplicate:" in notes:
        media_type = REVISIT
    mime = "" if media_type in _NO_TYPE else f', "mime": {_quoted(media_type.partition(";")[0])}'
    digest = "" if digest == "-" else f', "digest": {_quoted(digest)}'
    return (
        f"{surt(url)} {fetched or timestamp(logged) or '-'} "
        f'{{"url": {_quoted(url)}{mime}, "status": "{status}"{digest}{extra}}}'
    )


def _extra_members(text: str) -> str | None:
    """Where the record was stored, as CDXJ members. None if the JSON is broken."""
    try:
        extra = json.loads(text)
    except (ValueError, RecursionError):
        return None
    members = {
        ours: str(extra[theirs])
        for theirs, ours in _EXTRA_MEMBERS.items()
        if extra.get(theirs) is not None
    }
    return "".join(f', "{name}": {json.dumps(value)}' for name, value in members.items())
