"""Questions about a column of hosts, all in their normal spelling."""

from collections.abc import Iterable
from functools import cache

from cdxtally.native.columns import Column, Mask, decoded, either, lines_of, take
from cdxtally.native.groups import Dictionary, dictionary_of
from cdxtally.native.texts import (
    changes,
    contains,
    cut,
    ends_with,
    equals,
    fields,
    last_fields,
    starts_with,
)
from cdxtally.urls import suffixes


def is_under(hosts: Column, domains: Iterable[str | bytes]) -> Mask:
    """Where a host is one of a few domains, or lies below one. For many, use a HostSet."""
    names = [name.encode() if isinstance(name, str) else name for name in domains]
    return either(equals(hosts, names), ends_with(hosts, [b"." + name for name in names]))


def may_be_shared(rows: Column) -> Mask:
    """Of some rows of two labels, those that are worth asking `suffixes.is_shared_row` about."""
    rules, wildcard_roots = _suffix_suspects()
    listed = either(rules.holds(rows), wildcard_roots.holds(last_fields(rows, b".", 1)))
    return either(listed, contains(rows, [b"xn--"]))


def shared_row(rows: Column) -> str | None:
    """The first of some rows of two labels that is a public suffix."""
    rows = take(rows, changes(rows))
    return next(filter(suffixes.is_shared_row, decoded(take(rows, may_be_shared(rows)))), None)


@cache
def _suffix_suspects() -> tuple[Dictionary, Dictionary]:
    """The list's rules, and the roots of its wildcards. Every run asks, so kernels read it."""
    with open(suffixes.list_path(), "rb") as file:
        rules = fields(lines_of([file.read().replace(b"\r", b"")]), b" ", 0, 1)
    return dictionary_of(rules), dictionary_of(cut(take(rules, starts_with(rules, [b"*."])), 2))
