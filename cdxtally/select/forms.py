"""The output formats. Each turns a batch into the parts of its lines, one line for a record."""

from collections.abc import Callable
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.io.csv_columns import csv_cells
from cdxtally.native.columns import Column, decoded, replace, take
from cdxtally.native.groups import Memo
from cdxtally.native.spelling import as_json, as_utf8
from cdxtally.native.texts import (
    LinePart,
    choose,
    cut,
    equals,
    escape,
    has_any,
    interleaved,
    join,
    starts_with,
)
from cdxtally.select import fields
from cdxtally.select.fields import is_missing, or_else
from mime_counter import bare_type

COLUMNS = (
    *("key", "timestamp", "url", "host", "mime", "status"),
    *("digest", "length", "offset", "filename", "redirect"),
)
NUMBERS = ("status", "length", "offset")

_IN_CELL = {byte: b"%%%02X" % byte for byte in range(ord(" "))}  # so a row is never two lines
_IN_WORD = _IN_CELL | {ord(" "): b"%20"}
_UNPLAIN = bytes([*_IN_CELL, ord("\\"), *range(128, 256)])  # JSON's escapes can spell any byte
_SHA1 = b"sha1:"


class Form(NamedTuple):
    parts: Callable[[Batch], list[LinePart]]
    header: bytes = b""
    keeps_others: bool = False


def _cdx(batch: Batch) -> list[LinePart]:
    key, url = fields.keys_and_urls(batch)
    digest = batch.digest
    if 1 in (labelled := starts_with(digest, [_SHA1])):  # the `k` column has it bare
        digest = choose(labelled, cut(digest, len(_SHA1)), digest)
    columns = (
        *(key, batch.timestamp, url, _spaceless_types(batch.mime), batch.status, digest),
        *(batch.redirect, batch.flags, batch.length, batch.offset, batch.filename),
    )
    return interleaved(b" ", map(_words, columns))


def _cdxj(batch: Batch) -> list[LinePart]:
    """As cdxj-indexer writes it: every value is a string, and what is unknown is left out."""
    key, url = fields.keys_and_urls(batch)
    members = [
        *_member(b"url", url),
        *_member(b"mime", batch.mime),
        *_member(b"status", batch.status),
        *_member(b"digest", batch.digest),
        *_member(b"length", batch.length),
        *_member(b"offset", batch.offset),
        *_member(b"filename", batch.filename),
        *_member(b"redirect", batch.redirect),
        *_member(b"robotflags", batch.flags),
        as_utf8(batch.others),
        *_member(b"method", batch.method),
    ]
    first = members[0]  # it needs no comma
    members = [first[2:], *members[1:]] if isinstance(first, bytes) else [cut(join(members), 2)]
    return [_words(key), b" ", _words(batch.timestamp), b" {", *members, b"}"]


def _member(name: bytes, values: Column) -> list[LinePart]:
    missing, start = is_missing(values), b', "%b": "' % name
    if 0 not in missing:
        return []
    if 1 not in missing:
        return [start, as_json(values), b'"']
    return [choose(missing, b"", part) for part in (start, as_json(values), b'"')]


def _jsonl(batch: Batch) -> list[LinePart]:
    parts: list[LinePart] = []
    for name, column in _table(batch).items():
        start, missing = b'%b"%b": ' % (b", " if parts else b"{", name.encode()), _empty(column)
        if name in NUMBERS:
            parts += [start, choose(missing, b"null", column)]
        else:
            quoted = choose(missing, start + b"null", start + b'"'), choose(missing, b"", b'"')
            parts += [quoted[0], as_json(column), quoted[1]]
    return [*parts, b"}"]


def _csv(batch: Batch) -> list[LinePart]:
    table = _cells(batch).items()
    return interleaved(b",", (each if name in NUMBERS else csv_cells(each) for name, each in table))


def _tabbed(batch: Batch) -> list[LinePart]:
    """What `tables` makes into Arrow's arrays."""
    return interleaved(b"\t", _cells(batch).values())


def _urls(batch: Batch) -> list[LinePart]:
    return [escape(fields.addresses(batch), _IN_WORD)]


def _table(batch: Batch) -> dict[str, Column]:
    """The COLUMNS, with an empty text for what is unknown."""
    key, url = fields.keys_and_urls(batch)
    ready = {
        "host": batch.host,
        "status": batch.kind.texts(fields.status_number),
        "length": fields.numbers(batch.length, b""),
        "offset": fields.numbers(batch.offset, b""),
        "key": or_else(key, b""),
        "url": or_else(url, b""),
    }
    return {name: ready.get(name) or or_else(getattr(batch, name), b"") for name in COLUMNS}


def _empty(column: Column) -> bytes:
    return equals(column, [b""])


def _cells(batch: Batch) -> dict[str, Column]:
    """The table in UTF-8, with no control characters. One look at the lines mostly settles that."""
    table = _table(batch)
    if 1 not in has_any(batch.line, _UNPLAIN):
        return table
    return {name: as_utf8(escape(column, _IN_CELL)) for name, column in table.items()}


def _words(column: Column) -> Column:
    return escape(or_else(column, b"-"), _IN_WORD)


def _spaceless_types(types: Column) -> Column:
    """`text/html charset=x` is HTML, but with `%20` it would be a type of its own."""
    if 1 not in (spaced := has_any(types, bytes(_IN_WORD))):
        return types
    return replace(types, spaced, Memo(_spaceless_type).texts(take(types, spaced)))


def _spaceless_type(mime: bytes) -> bytes:
    before, after = map(bare_type, decoded([mime, escape([mime], _IN_WORD)[0]]))
    return mime if before == after else before.encode(errors="surrogateescape")


FORMS = {
    "cdxj": Form(_cdxj, keeps_others=True),
    "cdx": Form(_cdx, b" CDX N b a m s k r M S V g\n"),
    "csv": Form(_csv, ",".join(COLUMNS).encode() + b"\n"),
    "jsonl": Form(_jsonl),
    "parquet": Form(_tabbed),
    "urls": Form(_urls),
}
