"""Gives each record of a batch its outcome, books it, and keeps the records that are wanted."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple, Protocol

from cdxtally.captures import derived, rules
from cdxtally.captures.account import SHOWN_REJECTS, Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.capture import Record
from cdxtally.captures.rules import COUNTED, OUTCOMES, REJECTED, Kind
from cdxtally.native.columns import Mask, both, decoded, either, negated
from cdxtally.native.texts import equals

# The fields that say where a record is stored, and the rarer ones. Splitting is quicker without.
DETAILS = frozenset(Record._fields[Record._fields.index("offset") :])

_FLAG = 0x80  # set on an outcome's code, for a table to replace it
_AS_FLAG = bytes([0] + [_FLAG] * 255)


class RecordFilter(Protocol):
    def __call__(self, batch: Batch, /) -> Mask:
        """The records that fit. For workers, a filter must pickle."""


class Wants(NamedTuple):
    """What a sink asks of the engine."""

    outcomes: frozenset[str] = frozenset([COUNTED])  # of the records that it gets
    all_count: bool = False  # book all of those as counted, whatever the rules say
    others: bool = False  # fill `Batch.others`
    unused: frozenset[str] = frozenset()  # fields of a Batch that need not be read
    all_need_host: bool = False  # reject any of them that has none, and not only those that count

    @property
    def field_count(self) -> int:
        """How many of a Record's first fields hold all that are used."""
        return len(Record._fields) - len(DETAILS) * (self.unused >= DETAILS)


class Judge(NamedTuple):
    wants: Wants
    include: frozenset[str] = frozenset()  # of rules.INCLUDABLE
    filter: RecordFilter | None = None

    def passes_over(self, kind: Kind) -> int:
        """The outcome's code, if a record of this kind and a valid date is only booked. Else 0."""
        code = _verdict_under(self.include)(kind)
        return 0 if self.filter or OUTCOMES[code] in self.wants.outcomes else code

    def __call__(self, batch: Batch, account: Account) -> Batch:
        wanted = self.wants.outcomes
        batch.outcomes = batch.kind.codes(_verdict_under(self.include))
        if 1 in batch.month.book.codes(_is_bad_month):
            _revise(batch, batch.month.codes(_is_bad_month), rules.with_bad_date)
        all_counted = bytes(len(batch))
        is_plain = self.filter or batch.outcomes == all_counted
        needs_host = None if is_plain else batch.having(COUNTED, *wanted)
        batch.host, batch.odd_hosts = derived.hosts(batch.key, batch.url, needs_host)
        if 1 in batch.odd_hosts:
            rule = _without_host(wanted if self.wants.all_need_host else frozenset())
            _revise(batch, equals(batch.host, [b""]), rule)
        if self.filter:
            _revise(batch, negated(self.filter(batch)), _outside_filter)
        if 1 in batch.kind.book.codes(_lacks_status) and not self.wants.all_count:
            _warn_of_no_status(batch, account)
        if batch.outcomes == all_counted and COUNTED in wanted:
            account.outcomes[COUNTED] += len(batch)
            return batch
        for code, outcome in enumerate(OUTCOMES):
            booked = COUNTED if self.wants.all_count and outcome in wanted else outcome
            if code in batch.outcomes and booked not in REJECTED:
                account.outcomes[booked] += batch.outcomes.count(code)
        if 1 in (rejected := batch.having(*frozenset(REJECTED) - wanted)):
            _book_rejects(batch.take(rejected), account)
        return batch.take(batch.having(*wanted))


@cache
def _verdict_under(include: frozenset[str]) -> Callable[[Kind], int]:
    return lru_cache(4096)(lambda kind: OUTCOMES.index(rules.verdict(kind, include)))


def _is_bad_month(month: str) -> bool:
    return month not in rules.valid_months()


def _lacks_status(kind: Kind) -> bool:
    return kind.status is None


@cache
def _without_host(others: frozenset[str]) -> Callable[[str], str]:
    return lambda outcome: "no_host" if outcome == COUNTED or outcome in others else outcome


def _outside_filter(outcome: str) -> str:
    return outcome if outcome in REJECTED else "filter"


def _revise(batch: Batch, mask: Mask, rule: Callable[[str], str]) -> None:
    if 1 in mask:
        flagged = either(batch.outcomes, mask.translate(_AS_FLAG))
        batch.outcomes = flagged.translate(_revision(rule))


@cache
def _revision(rule: Callable[[str], str]) -> bytes:
    revised = bytes(OUTCOMES.index(rule(outcome)) for outcome in OUTCOMES)
    return (bytes(range(_FLAG)) + revised).ljust(256, b"\0")


def _warn_of_no_status(batch: Batch, account: Account) -> None:
    if 1 in both(batch.kind.codes(_lacks_status), negated(batch.having("malformed"))):
        warning = "the layout has no status column, so redirects and errors count too"
        account.warnings.setdefault("status", f"{batch.place}: {warning}")


def _book_rejects(rejects: Batch, account: Account) -> None:
    """Only those that someone will see become Python objects."""
    shown = len(rejects) if account.rejects_file else SHOWN_REJECTS - len(account.first_rejects)
    if shown := 1 if account.strict else shown:
        lines = decoded(rejects.line[:shown])
        for line, number, code in zip(
            lines, rejects.line_numbers(), rejects.outcomes, strict=False
        ):
            account.reject(rejects.place, number, OUTCOMES[code], line)
    for reason in REJECTED:
        account.outcomes[reason] += rejects.outcomes.count(OUTCOMES.index(reason), shown)
