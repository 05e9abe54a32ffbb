"""Gathers lines into batches: C splits those that it is sure of, and Python adds the others."""

from array import array
from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from typing import Any

from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch, Codebook, Coded
from cdxtally.captures.capture import Record
from cdxtally.captures.dates import valid_years
from cdxtally.captures.formats import cdxj
from cdxtally.captures.formats.columns import Layout
from cdxtally.captures.formats.parser import COMMENT_STARTS, LineParser
from cdxtally.captures.judging import Judge
from cdxtally.captures.rules import OUTCOMES, Kind, capture_scheme, valid_months
from cdxtally.native import kernel
from cdxtally.native.columns import Column, Ids, numbers_of
from cdxtally.urls.hosts import url_scheme

_FIRST_BYTES = bytes(32 < byte < 127 and chr(byte) not in COMMENT_STARTS for byte in range(256))
_MALFORMED = Kind("", "-", "-", is_malformed=True)
_NO_FIELDS = [b"-"] * 12 + [b""]
_BOOK_LIMIT, _ANSWER_COST = 4 << 20, 100
_STRETCH = 4096


@kernel
class Splitter:
    """Holds the records of the batch under way. This twin declines every line."""

    def __init__(
        self,
        first_bytes: bytes,  # for each byte: may a line that C takes start with it?
        field_count: int,  # how many of a Record's first fields to keep, before the line itself
        # Each gives an id above four bits. Where a line's two answers have any of those bits in
        # common, they are the outcome under which C may count it and pass it over.
        ask_kind: Callable[[bytes, bytes, bytes | None], int],  # the URL's start, type, status
        ask_month: Callable[[bytes], int],
        /,
    ) -> None:
        self._fields: list[bytes] = []
        self._numbers = array("I")

    def configure(self, *dialect: Any) -> None:
        """Takes what `_dialect` gives."""

    def split(self, block: memoryview, start: int, lines_before: int, /) -> tuple[int, int, int]:
        """How many lines it took from `start` on, and where the lines that it declines lie."""
        ahead = bytes(block[start : start + _STRETCH])
        size = ahead.rfind(b"\n") + 1 or bytes(block[start:]).find(b"\n") + 1
        return 0, start, start + size if size else len(block)

    def append(self, fields: list[bytes], kind: int, month: int, number: int, /) -> None:
        self._fields += fields
        self._numbers.extend((kind, month, number))

    def finish(self) -> tuple[Column, Ids, Ids, Ids, Ids]:
        """The rows' fields, kinds, months and numbers, and the lines passed over by outcome."""
        fields, numbers = self._fields, self._numbers
        self._fields, self._numbers = [], array("I")
        return fields, numbers[::3].tobytes(), numbers[1::3].tobytes(), numbers[2::3].tobytes(), b""


class Gatherer:
    """One batch after another. Its codebooks outlast an input, since small files ask the same."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._field_count = judge.wants.field_count
        self._start()

    def _start(self) -> None:
        kinds, months = self._kinds, self._months = Codebook[Kind](), Codebook[str]()
        judge = self._judge

        def ask_kind(url: bytes, mime: bytes, status: bytes | None) -> int:
            kind = _kind_of(url, mime, status)
            kinds.memory += _ANSWER_COST + len(mime)  # C keeps it, even if the kind is not new
            return kinds.id_of(kind, len(mime)) << 4 | judge.passes_over(kind)

        def ask_month(digits: bytes) -> int:
            month = digits.decode(errors="surrogateescape")
            return months.id_of(month) << 4 | (15 if month in valid_months() else 0)

        self._layouts: tuple[Layout, ...] | None = None
        self._splitter = Splitter(_FIRST_BYTES, self._field_count, ask_kind, ask_month)

    def split(
        self, parser: LineParser, block: memoryview, start: int, lines_before: int
    ) -> tuple[int, int, int]:
        if self._layouts is not parser.layouts:
            self._layouts = parser.layouts
            how = (parser.anchored, parser.takes_json, parser.keeps_others)
            self._splitter.configure(*_dialect(parser.layouts, parser.legend, *how))
        return self._splitter.split(block, start, lines_before)

    def add(self, record: Record | None, line: bytes, number: int) -> None:
        """A line that Python has parsed. With no record, it is malformed."""
        kind, month, fields = _MALFORMED, "", _NO_FIELDS
        if record:
            start = record.url[:7]
            scheme = {"https:/": "https", "http://": "http"}.get(start) or capture_scheme(record)
            kind = Kind(scheme, record.mime, record.status)
            month, fields = record.timestamp[:6], _as_bytes(record)
        ids = self._kinds.id_of(kind, len(line)), self._months.id_of(month)
        self._splitter.append([*fields[: self._field_count], line], *ids, number)

    def finish(self, place: str, lines_before: int, account: Account) -> Batch:
        fields, kinds, months, numbers, passed_over = self._splitter.finish()
        counts = numbers_of(passed_over)[1:]
        for outcome, count in compress(zip(OUTCOMES[1:], counts, strict=False), counts):
            account.outcomes[outcome] += count
        coded = Coded(kinds, self._kinds), Coded(months, self._months)
        if self._kinds.memory + self._months.memory > _BOOK_LIMIT:
            self._start()
        return Batch(fields, self._field_count, *coded, place, lines_before, numbers)


def _as_bytes(record: Record) -> list[bytes]:
    texts: Any = record._replace(status="-") if record.status is None else record
    try:
        fields = "\n".join(texts).encode(errors="surrogateescape").split(b"\n")
        if len(fields) == len(texts):
            return fields
    except UnicodeEncodeError:
        pass
    return list(map(_encoded, texts))


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # JSON can spell surrogates that stand for no byte
        return text.encode(errors="surrogatepass")


@lru_cache(maxsize=4096)
def _kind_of(url: bytes, mime: bytes, status: bytes | None) -> Kind:
    scheme, media_type = (text.decode(errors="surrogateescape") for text in (url, mime))
    code = None if status is None else status.decode(errors="surrogateescape")
    return Kind(url_scheme(scheme), media_type, code)


@lru_cache(maxsize=64)
def _dialect(
    layouts: tuple[Layout, ...],
    legend: Layout | None,
    anchored: tuple[Layout, ...],
    takes_json: bool,
    keeps_others: bool,
) -> tuple[Any, ...]:
    """For C: the delimiter, the layouts that use it, and the names of JSON members."""
    delimiter = legend.delimiter if legend and legend.usable else " "
    if not delimiter.isascii() or delimiter in "\0\n\r{":
        delimiter, layouts, anchored, takes_json = " ", (), (), False

    def described(some: tuple[Layout, ...]) -> list[tuple[bytes, bytes]]:
        return [
            (layout.shapes.encode(), bytes(min(column + 1, 255) for column in layout.columns))
            for layout in some
            if layout.delimiter == delimiter
        ]

    names = [*cdxj.MEMBERS.values(), (cdxj.REFERENCE,)]
    members = [(name.encode(), field) for field, some in enumerate(names) for name in some]
    years = (valid_years()[0], valid_years()[-1])
    columns = described(layouts), described(anchored)
    return delimiter.encode(), *columns, members if takes_json else [], keeps_others, years
