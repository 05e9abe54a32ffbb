"""A batch: some thousand records of one input, as columns."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from cdxtally.captures import derived
from cdxtally.captures.capture import Capture
from cdxtally.captures.rules import OUTCOMES, Kind, is_held
from cdxtally.native.columns import (
    Column,
    Ids,
    Mask,
    both,
    chained,
    decoded,
    look_up,
    negated,
    numbers_of,
    pick,
    take,
    take_items,
)
from cdxtally.native.texts import equals

Value = TypeVar("Value", bound=Hashable)

_ENTRY_COST = 400


class Codebook(Generic[Value]):
    """The distinct values so far, each with its id and with the answers about it."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.memory = 0
        self._ids: dict[Value, int] = {}
        self._codes: dict[object, bytearray] = {}
        self._texts: dict[object, Column] = {}

    def id_of(self, value: Value, size: int = 0) -> int:
        if (number := self._ids.setdefault(value, len(self.values))) == len(self.values):
            self.values.append(value)
            self.memory += _ENTRY_COST + size
        return number

    def codes(self, question: Callable[[Value], int]) -> bytearray:
        codes = self._codes.setdefault(question, bytearray())
        if len(codes) < len(self.values):
            codes.extend(map(question, self.values[len(codes) :]))
        return codes

    def texts(self, question: Callable[[Value], bytes]) -> Column:
        texts = self._texts.get(question, ())
        if len(texts) < len(self.values):
            answers = [*texts, *map(question, self.values[len(texts) :])]
            texts = self._texts[question] = chained([answers])
        return texts


class Coded(NamedTuple, Generic[Value]):
    """A value for each row, of which few are distinct, so Python can be asked about each.

    Answers are kept by question, so pass the same function each time and not a new lambda. It may
    be asked about values of rows that the batch has dropped, such as the month of a bad date.
    """

    ids: Ids
    book: Codebook[Value]

    def codes(self, question: Callable[[Value], int]) -> bytes:
        """For answers from 0 to 255. With True and False, this is a mask."""
        return look_up(self.ids, self.book.codes(question))

    def texts(self, question: Callable[[Value], bytes]) -> Column:
        return pick(self.ids, self.book.texts(question))

    def each(self) -> Iterator[Value]:
        return map(self.book.values.__getitem__, numbers_of(self.ids))


class _Lazy:
    """A column that is made when it is first used. A batch with a parent takes the parent's."""

    def __init__(self, make: Callable[["Batch"], Column], inherited: bool = True) -> None:
        self._make, self._inherited = make, inherited

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, batch: "Batch", owner: Any = None) -> Column:
        parent, mask = batch._chosen
        if parent is not None and (self._inherited or self._name in vars(parent)):
            column = take(getattr(parent, self._name), mask)
        else:
            column = self._make(batch)
        vars(batch)[self._name] = column
        return column


def _field(position: int) -> _Lazy:
    def make(batch: "Batch") -> Column:
        if position >= batch._field_count:  # the sink has called it unused
            return [b"-"] * len(batch)
        return batch._fields[position :: batch._field_count + 1]

    return _Lazy(make)


class Batch:
    """Each column has a text for each record. A missing field is `-` or empty.

    Fields are as the input wrote them, so one from JSON or Parquet may hold any byte, even LF.
    """

    key, timestamp, url, mime, status, digest, length, offset, filename = map(_field, range(9))
    redirect, flags, method = map(_field, range(9, 12))
    others = _field(12)  # as in Record, for a sink that asks for them
    line = _Lazy(lambda batch: batch._fields[batch._field_count :: batch._field_count + 1])

    # What a summary counts it under, or empty. No host has a space or a byte beyond ASCII.
    host = _Lazy(lambda batch: derived.hosts(batch.key, batch.url)[0])
    # The same for any spelling of one URL, or of one digest: `sha1:BASE32`, `sha256:hex`, `none:-`.
    url_key = _Lazy(lambda batch: derived.url_keys(batch.key, batch.url), inherited=False)
    digest_key = _Lazy(lambda batch: derived.digest_keys(batch.digest), inherited=False)

    def __init__(
        self,
        fields: Column,  # row after row: some of a Record's first fields, and then its line
        field_count: int,
        kind: Coded[Kind],
        month: Coded[str],  # the first six letters of the timestamp
        place: str,
        lines_before: int,
        numbers: Ids,
    ) -> None:
        self.kind, self.month, self.place = kind, month, place
        self.outcomes = b""  # positions in rules.OUTCOMES, once the batch is judged
        self.odd_hosts: Mask = b""  # hosts that are not from a plain SURT, such as addresses
        self._fields: Column = fields
        self._field_count: int = field_count
        self._lines_before, self._numbers = lines_before, numbers
        self._chosen: tuple[Batch | None, Mask] = (None, b"")

    def __len__(self) -> int:
        return len(self.kind.ids) // 4

    def take(self, mask: Mask) -> "Batch":
        """The records that the mask chooses. Only the columns that get used are copied."""
        if 0 not in mask:
            return self
        kind = Coded(take_items(self.kind.ids, mask), self.kind.book)
        month = Coded(take_items(self.month.ids, mask), self.month.book)
        some = Batch((), 0, kind, month, self.place, 0, b"")
        some._chosen = (self, mask)
        some.outcomes = take_items(self.outcomes, mask)
        some.odd_hosts = take_items(self.odd_hosts, mask)
        return some

    def having(self, *outcomes: str) -> Mask:
        """The records with any of these outcomes."""
        return self.outcomes.translate(derived.table_of(frozenset(outcomes), OUTCOMES))

    def held(self) -> Mask:
        """The records that show an archive to have the page."""
        return both(self.kind.codes(is_held), negated(equals(self.host, [b""])))

    def domains(self, host_rule: str) -> Column:
        """Each host's row under one of hosts.HOST_RULES."""
        return derived.domains(self.host, self.odd_hosts, host_rule)

    def line_numbers(self) -> list[int]:
        """Counted from the start of the part that is being read."""
        parent, mask = self._chosen
        if parent is None:
            return [self._lines_before + number for number in numbers_of(self._numbers)]
        return [number for number, bit in zip(parent.line_numbers(), mask, strict=True) if bit]

    def captures(self) -> Iterator[Capture]:
        """One Python object a record, which is slow."""
        kinds = list(self.kind.each())
        first = map(decoded, (self.key, self.timestamp, self.url))
        last = map(decoded, (self.digest, self.length, self.offset, self.filename))
        types, statuses = [kind.mime for kind in kinds], [kind.status for kind in kinds]
        return map(Capture._make, zip(*first, types, statuses, *last, strict=True))
