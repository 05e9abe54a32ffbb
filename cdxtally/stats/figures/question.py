"""What can be asked of cdx-stats: the rows, and the columns."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.captures.rules import Kind
from cdxtally.native.columns import Column, replace, take
from cdxtally.native.groups import Memo
from cdxtally.native.texts import LinePart, choose, equals, join, last_fields
from cdxtally.stats.lines import text_as_field
from cdxtally.urls.hosts import UNKNOWN_HOST, is_address
from mime_counter import bare_type, category

PERIODS = ("year", "quarter", "month")
GROUPINGS = (*PERIODS, "tld", "domain", "host", "status", "mime", "category", "scheme")
USUAL_COLUMNS = (
    *("records", "counted", "revisits", "redirects", "errors", "bytes", "size_unknown"),
    *("urls", "new_urls", "hosts", "domains"),
)
COLUMNS = (*USUAL_COLUMNS, "payloads", "duplicate_bytes", "saved_bytes")

# Between the values in a row's name. It sorts before every byte of a value.
SEPARATOR = b"\1"
NO_TLD = b"(none)"
_ABSENT = b"-"


class Question(NamedTuple):
    by: tuple[str, ...] = ("year",)  # of GROUPINGS
    columns: tuple[str, ...] = USUAL_COLUMNS
    host_rule: str = "lvl2"  # what a domain is
    finds_span: bool = False  # the first and the last day

    def wants(self, *columns: str) -> bool:
        return not set(columns).isdisjoint(self.columns)

    @property
    def period(self) -> str | None:
        """The finest among those that the rows are by."""
        return next((name for name in reversed(PERIODS) if name in self.by), None)


def row_names(batch: Batch, question: Question) -> Column:
    """Each record's row. Names have no space, and sort as the rows do."""
    if not question.by:
        return repeated(_ABSENT, len(batch))
    columns = [_values(batch, name, question.host_rule) for name in question.by]
    parts: list[LinePart] = [part for column in columns for part in (SEPARATOR, column)]
    return join(parts[1:]) if columns[1:] else columns[0]


def repeated(text: bytes, count: int) -> Column:
    return choose(bytes(count), text, text)


def _values(batch: Batch, name: str, host_rule: str) -> Column:
    if name in _OF_MONTH:
        return batch.month.texts(_OF_MONTH[name])
    if name in _OF_KIND:
        return batch.kind.texts(_OF_KIND[name])
    if name == "tld":
        names, odd = last_fields(batch.host, b".", 1), batch.odd_hosts
        names = replace(names, odd, Memo(_odd_tld).texts(take(batch.host, odd)))
    else:
        names = batch.host if name == "host" else batch.domains(host_rule)
    return choose(equals(batch.host, [b""]), UNKNOWN_HOST.encode(), names)


def _odd_tld(host: bytes) -> bytes:
    _, dot, label = host.rpartition(b".")
    return label if dot and not is_address(host.decode()) else NO_TLD


def _quarter(month: str) -> str:
    return f"{month[:4]}Q{1 + sum(month[4:] >= first for first in ('04', '07', '10'))}"


def _of_month(value: Callable[[str], str]) -> Callable[[str], bytes]:
    return lambda month: text_as_field(value(month))


def _of_kind(value: Callable[[Kind], str | None]) -> Callable[[Kind], bytes]:
    return lru_cache(4096)(lambda kind: text_as_field(value(kind) or "") or _ABSENT)


_OF_MONTH = {
    "year": _of_month(lambda month: month[:4]),
    "quarter": _of_month(_quarter),
    "month": _of_month(str),
}
_OF_KIND = {
    "status": _of_kind(lambda kind: kind.status),
    "mime": _of_kind(lambda kind: bare_type(kind.mime)),
    "category": _of_kind(lambda kind: category(kind.mime)),
    "scheme": _of_kind(lambda kind: kind.scheme),
}
