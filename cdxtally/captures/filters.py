"""The filters that every question about captures shares."""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache, reduce
from typing import Any, NamedTuple

from cdxtally import messages, values
from cdxtally.captures.batch import Batch
from cdxtally.captures.dates import within
from cdxtally.captures.rules import Kind
from cdxtally.names import Names
from cdxtally.native.columns import Mask, both, either, negated
from cdxtally.native.texts import ends_with, equals, fields, ranks, starts_with
from cdxtally.urls import matching, patterns
from cdxtally.urls.host_columns import is_under
from cdxtally.urls.host_sets import HostSet, read_host_set
from mime_counter import CATEGORIES, bare_type, category

Words = str | int | Iterable[str | int]

_NONE = "-"  # as a status or a type
_NO_TYPE = ("", "-", "unk", "unknown", "no-type")
_IS_ONE = bytes([0, 1]).ljust(256, b"\0")
_MONTH_DIGITS = 6  # a shorter timestamp is rejected


class Filters(NamedTuple):
    """A record must fit every field that is set, and any one value of that field.

    Make one with `Filters.of`, which checks the values and gives each one spelling.
    """

    tlds: tuple[str, ...] = ()
    start: str | None = None  # 4 to 14 digits, inclusive
    end: str | None = None
    matches: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    mimes: tuple[str, ...] = ()
    hosts: HostSet | None = None
    excluded_hosts: HostSet | None = None
    no_robots: bool = False

    @staticmethod
    def of(
        *,
        tld: Words = (),
        match: Words = (),
        start: object = None,
        end: object = None,
        status: Words = (),
        mime: Words = (),
        hosts_from: Names = (),
        exclude_hosts: Names = (),
        no_robots: bool = False,
    ) -> "Filters":
        """From values as the flags take them. `start` and `end` are --from and --to."""
        first, last = (values.date_digits(str(date)) if date else None for date in (start, end))
        if first and last and first[: len(last)] > last:
            raise ValueError("the start is later than the end")
        matches = _read(match, lambda text: [matching.match_pattern(text)])
        return Filters(
            _read(tld, patterns.endings),
            first,
            last,
            () if "*" in matches else matches,
            _read(status, statuses),
            _read(mime, media_types),
            read_host_set(hosts_from),
            read_host_set(exclude_hosts),
            no_robots,
        )

    def __bool__(self) -> bool:
        return any(self)

    def __call__(self, batch: Batch) -> Mask:
        fitting = b"\1" * len(batch)
        for mask in self._masks(batch):
            if 1 not in (fitting := both(fitting, mask)):
                break
        return fitting

    def description(self) -> dict[str, Any]:
        """For JSON, by flag. Filters that were given alike have equal ones; no filter has `{}`.

        Ledgers store it, so its keys and spellings must stay. A list of hosts is known by content.
        """
        named = {
            "tld": list(self.tlds),
            "match": list(self.matches),
            "from": self.start,
            "to": self.end,
            "status": list(self.statuses),
            "mime": list(self.mimes),
            "hosts-from": self.hosts and self.hosts.description(),
            "exclude-hosts": self.excluded_hosts and self.excluded_hosts.description(),
            "no-robots": self.no_robots,
        }
        return {flag: value for flag, value in named.items() if value}

    @property
    def has_dates(self) -> bool:
        return bool(self.start or self.end)

    def takes_period(self, period: str) -> bool:
        """Whether a year or month touches the span. One that sticks out draws a warning."""
        if not within(period, self.start, self.end):
            return False
        first, last = (period + "0101000000"[len(period) - 4 :], _last_second(period))
        if not (within(first, self.start, self.end) and within(last, self.start, self.end)):
            text = f"the input cannot be cut finer than {period}, so all of that period counts"
            messages.warn(text, once=text)
        return True

    def _masks(self, batch: Batch) -> Iterator[Mask]:
        """The cheapest first."""
        if self.statuses or self.mimes:
            yield batch.kind.codes(_kind_test(self.statuses, self.mimes))
        if self.has_dates:
            yield _in_span(batch, self.start or "", self.end or "")
        if self.tlds:
            yield is_under(batch.host, self.tlds)
        if self.hosts:
            yield self.hosts.covers(batch.host)
        if self.excluded_hosts:
            yield negated(self.excluded_hosts.covers(batch.host))
        if self.matches:
            yield reduce(either, _matching(batch, _targets(self.matches)))
        if self.no_robots:
            yield negated(is_robots(batch))


NO_FILTERS = Filters()


def is_robots(batch: Batch) -> Mask:
    """The records of `/robots.txt`, with any query."""
    addresses = fields(batch.url_key, b"?", 0, 1)
    if 1 not in (likely := ends_with(addresses, [b"/robots.txt"])):
        return likely
    return equals(fields(addresses, b"/", 1, 2), [b"robots.txt"])


def statuses(text: str) -> list[str]:
    """`2xx,404`. A crawl log's are negative, and `-` stands for none."""
    words = [word.strip() for word in text.lower().split(",")]
    if not all(re.fullmatch(r"[0-9](?:[0-9][0-9x]|xx)|-[0-9]*|0", word) for word in words):
        raise ValueError(f"'{text}' is not a list of statuses such as 2xx,404")
    return words


def media_types(text: str) -> list[str]:
    """`image/*,text/csv,pdf`. `-` stands for no type."""
    words = [_NONE if word in _NO_TYPE[1:] else word for word in map(bare_type, text.split(","))]
    for word in words:
        if word not in (*CATEGORIES, _NONE) and not re.fullmatch(r"[\w.+*-]+/[\w.+*-]+", word):
            raise ValueError(
                f"'{word}' is neither a type such as text/csv or 'image/*', "
                f"nor one of {', '.join(CATEGORIES)}"
            )
    return words


def _read(given: Words, reader: Callable[[str], list[str]]) -> tuple[str, ...]:
    words = [given] if isinstance(given, str | int) else given or ()
    return tuple(sorted({value for word in words for value in reader(str(word))}))


@lru_cache(16)  # a batch keeps its answers by function
def _kind_test(wanted: tuple[str, ...], types: tuple[str, ...]) -> Callable[[Kind], bool]:
    status_pattern = re.compile("|".join(wanted).replace("x", "[0-9]"))

    def fits(kind: Kind) -> bool:
        if wanted and not status_pattern.fullmatch(kind.status or _NONE):
            return False
        bare = bare_type(kind.mime)
        names = (_NONE if bare in _NO_TYPE else bare, category(bare))
        return not types or any(fnmatchcase(name, each) for name in names for each in types)

    return lru_cache(4096)(fits)


def _in_span(batch: Batch, start: str, end: str) -> Mask:
    """As `dates.within`: a short timestamp fits if any of its time does."""
    if max(len(start), len(end)) <= _MONTH_DIGITS:
        return batch.month.codes(_month_test(start, end))
    inside = ranks(batch.timestamp, [start.encode(), end.encode() + b"\xff"]).translate(_IS_ONE)
    coarser = [start[:size].encode() for size in range(_MONTH_DIGITS, len(start))]
    return either(inside, equals(batch.timestamp, coarser))


@lru_cache(16)
def _month_test(start: str, end: str) -> Callable[[str], bool]:
    return lambda month: month[:4].isdigit() and within(month, start, end)


_targets = lru_cache(16)(matching.targets)


def _matching(batch: Batch, targets: matching.Targets) -> Iterator[Mask]:
    if targets.domains:
        yield is_under(batch.host, targets.domains)
    if targets.hosts:
        yield equals(batch.host, targets.hosts)
    if targets.keys:
        yield equals(batch.url_key, targets.keys)
    if targets.key_starts:
        yield starts_with(batch.url_key, targets.key_starts)


def _last_second(period: str) -> str:
    from calendar import monthrange

    month = (period + "12")[:6]
    days = monthrange(int(month[:4]), int(month[4:]))[1] if "01" <= month[4:] <= "12" else 31
    return f"{month}{days}235959"
