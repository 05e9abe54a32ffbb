"""The JSON records that pass between stages: writing, reading and checking them."""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeVar

from cdxtally.apps.visitor.dois import parse_doi
from cdxtally.errors import InputError
from cdxtally.io.lines import read_lines
from cdxtally.messages import excerpt
from cdxtally.names import shown

VERSION = 1
NEWEST_VERSION = 2  # of a record with an outcome that readers of version 1 do not know
METHODS = ("http", "browser")  # the cheaper one first

JsonRecord = dict[str, Any]
Value = TypeVar("Value")

# The field that marks each kind of record, and the verb that writes it.
_KINDS = {
    "sample": ("doi", "sample"),
    "observation": ("sample-input", "observe"),
    "extraction": ("observation-input", "extract"),
    "aggregate": ("resource-domains", "aggregate"),
}


class BadRecord(InputError):
    """A record is damaged, or of the wrong kind. Its reader adds the place."""


class NewerRecord(InputError):
    """A record may be sound, but a later release wrote it."""


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def new_id() -> str:
    """Ids sort by time, and are unique, so that a DOI can be sampled again."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4()}"


def new_sample(doi: str, source: str) -> JsonRecord:
    return {"version": VERSION, "id": new_id(), "doi": doi, "source": source}


def encode(record: JsonRecord) -> bytes:
    # Half a surrogate pair, which a script can put in a page, comes out as its JSON escape.
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def decode(text: str | bytes, kind: str) -> JsonRecord:
    mark, verb = _KINDS[kind]
    fix = f"give the output of 'doi-visit {verb}'"
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        raise BadRecord(f"this is not whole JSON ({excerpt(text)}); {fix}") from None
    if not isinstance(record, dict) or mark not in record:
        raise BadRecord(f"this is no {kind} ({excerpt(text)}); {fix}")
    version = optional(record, "version", int) or VERSION
    if version > NEWEST_VERSION:
        raise NewerRecord(
            f"the {kind} has format version {version}, and this release reads up to "
            f"{NEWEST_VERSION}; upgrade cdxtally"
        )
    return record


def required(record: JsonRecord, name: str, kind: type[Value]) -> Value:
    value = record.get(name)
    if not isinstance(value, kind):
        raise damaged(name)
    return value


def optional(record: JsonRecord, name: str, kind: type[Value]) -> Value | None:
    value = record.get(name)
    if value is not None and not isinstance(value, kind):
        raise damaged(name)
    return value


def items(record: JsonRecord, name: str, kind: type[Value]) -> list[Value]:
    """A list whose items are all of one kind. A missing list is empty."""
    values = optional(record, name, list) or []
    for value in values:
        if not isinstance(value, kind):
            raise damaged(name)
    return values


def damaged(name: str) -> BadRecord:
    return BadRecord(f"the field '{name}' is missing or damaged; repair or remove the record")


def checked_sample(record: JsonRecord) -> JsonRecord:
    """A sample from any writer, with a bare DOI, an id and a source."""
    text = required(record, "doi", str)
    if not (doi := parse_doi(text)):
        raise BadRecord(f"{excerpt(text)} is not a DOI; repair or remove the record")
    return {
        **record,
        "version": VERSION,
        "id": optional(record, "id", str) or new_id(),
        "doi": doi,
        "source": optional(record, "source", str) or "file",
    }


@contextmanager
def at_place(place: str) -> Iterator[None]:
    """Put `place` in front of any complaint about a record."""
    try:
        yield
    except (BadRecord, NewerRecord) as error:
        raise type(error)(f"{place}: {error}") from None


def convert_lines(
    name: str, lines: Iterable[tuple[int, str]], kind: str, convert: Callable[[JsonRecord], Value]
) -> Iterator[Value]:
    """`convert` of the record on each numbered line. A damaged one fails as `file:line`."""
    for number, line in lines:
        try:
            yield convert(decode(line, kind))
        except InputError:
            with at_place(f"{shown(name)}:{number}"):  # only now, as this loop is the hot one
                raise


def read_records(
    names: Iterable[str], kind: str, convert: Callable[[JsonRecord], Value]
) -> Iterator[Value]:
    for name in names:
        yield from convert_lines(name, read_lines(name), kind, convert)
