"""Questions about a column of hosts, all in their normal spelling."""

from collections.abc import Iterable
from functools import cache

from cdxtally.native.columns import Column, Mask, decoded, either, take
from cdxtally.native.groups import Dictionary, dictionary_of
from cdxtally.native.texts import contains, ends_with, equals, last_fields
from cdxtally.urls import suffixes


def is_under(hosts: Column, domains: Iterable[str | bytes]) -> Mask:
    """Where a host is one of a few domains, or lies below one. For many, use a HostSet."""
    names = [name.encode() if isinstance(name, str) else name for name in domains]
    return either(equals(hosts, names), ends_with(hosts, [b"." + name for name in names]))


def may_be_shared(rows: Column) -> Mask:
    """Of some rows of two labels, those that are worth asking `suffixes.is_shared_row` about."""
    known = _suffix_suspects()
    listed = either(known.holds(rows), known.holds(last_fields(rows, b".", 1)))
    return either(listed, contains(rows, [b"xn--"]))


def shared_row(rows: Column) -> str | None:
    """The first of some rows of two labels that is a public suffix."""
    return next(filter(suffixes.is_shared_row, decoded(take(rows, may_be_shared(rows)))), None)


@cache
def _suffix_suspects() -> Dictionary:
    """The public suffixes of two labels, and the TLDs under which any name may be one."""
    return dictionary_of([rule.removeprefix("*.").encode() for rule in suffixes.short_rules()])
