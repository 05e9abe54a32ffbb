"""Totals or summaries as the sources of an overlap, limited to a scope and under one host rule."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from cdxtally.captures import contents
from cdxtally.captures.filters import Filters
from cdxtally.errors import InputError
from cdxtally.native.columns import Column
from cdxtally.summary.cells import NO_PERIOD
from cdxtally.summary.parsing import AS_WRITTEN, Periods
from cdxtally.summary.reading import Source
from cdxtally.summary.relabelling import under_domains, with_periods

_Change = Callable[[Column], Column]
_ANY_PERIOD = AS_WRITTEN + 1  # keeps every digit, and lets years stand beside months


def narrowed(sources: Sequence[Source], scope: Filters, host_rule: str = "none") -> list[Source]:
    """Takes what `regions.archive_sources` gives."""
    for source in sources:
        _check_kind(source.name)
    return [_narrowed(source, scope, host_rule) for source in sources]


def _check_kind(name: str) -> None:
    head = contents.head_of(name)
    if contents.is_sketch(head):
        raise InputError(f"{name}: a sketch names no hosts; add --by url or --by digest")
    if contents.is_index(head):
        raise InputError(f"{name}: a capture index; give its summary, or add --by url")


def _narrowed(source: Source, scope: Filters, host_rule: str) -> Source:
    changes: list[_Change] = []
    if scope.tlds:
        changes.append(partial(under_domains, domains=scope.tlds))
    if scope.has_dates:
        changes.append(_by_date(scope, source.periods.keep, source.tag))
        if source.periods.keep != AS_WRITTEN:  # the dates must be seen before they are cut short
            source = source._replace(periods=Periods(_ANY_PERIOD))

    def change(cells: Column) -> Column:
        for each in changes:
            cells = each(cells)
        return cells

    return source._replace(change=change if changes else None, host_rule=host_rule)


def _by_date(scope: Filters, digits: int, tag: bytes) -> _Change:
    @cache
    def shortened(tagged: bytes) -> bytes:
        period = tagged.removesuffix(tag)
        return (period[:digits] or NO_PERIOD) + tag if scope.takes_period(period.decode()) else b""

    return partial(with_periods, new_period=shortened)
