"""Gives cells other hosts and periods. Kernels treat the plain hosts, and Python judges the rest.

A plain host is in lower-case ASCII, has two labels or more, and is no IP address.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import NamedTuple

from cdxtally import messages
from cdxtally.native import texts
from cdxtally.native.columns import (
    Column,
    Mask,
    both,
    decoded,
    either,
    negated,
    pick,
    replace,
    take,
)
from cdxtally.native.groups import Dictionary, Memo, dictionary_of
from cdxtally.summary.cells import hosts_of, numbers_text, periods_of
from cdxtally.summary.columns import encode
from cdxtally.urls import suffixes
from cdxtally.urls.host_columns import is_under, may_be_shared
from cdxtally.urls.hosts import is_address, normalize_host, registrable_domain

_NOT_IN_PLAIN_HOSTS = bytes(set(range(256)) - set(b"abcdefghijklmnopqrstuvwxyz0123456789_-."))


class HostKinds(NamedTuple):
    """What the hosts of some cells are. The columns and masks have a row for each cell."""

    hosts: Column  # in their normal spelling
    any_odd: bool  # some are not plain, and so may be spelt another way in the cells
    is_long: Mask  # a name of three labels or more
    bare_suffixes: set[str]  # the hosts that are a public suffix of two labels, such as `co.uk`
    suffixes_above: set[str]  # such suffixes that long hosts end in

    @property
    def any_long(self) -> bool:
        return 1 in self.is_long


def odd_hosts(hosts: Column) -> Mask:
    """Where a host is not plain."""
    tests = [
        texts.has_any(hosts, _NOT_IN_PLAIN_HOSTS),
        negated(texts.has_any(hosts, b".")),
        texts.starts_with(hosts, [b"."]),
        texts.contains(hosts, [b".."]),
        negated(texts.ranks(texts.last_fields(hosts, b".", 1), [b"a"])),
    ]
    return reduce(either, tests)


def sift_hosts(cells: Column) -> HostKinds:
    hosts = hosts_of(cells)
    is_name = None
    if 1 in (odd := odd_hosts(hosts)):
        hosts = _answered(hosts, odd, lambda host: normalize_host(host) or host)
        addresses = [host.encode() for host in set(decoded(take(hosts, odd))) if is_address(host)]
        is_name = negated(dictionary_of(addresses).holds(hosts))
    is_long = negated(texts.equals(texts.fields(hosts, b".", 2, 1), [b""]))
    is_long = both(is_long, is_name) if is_name else is_long
    suspect = may_be_shared(endings := texts.last_fields(hosts, b".", 2))
    bare, above = (
        set(filter(suffixes.is_shared_row, decoded(encode(take(endings, both(suspect, mask)))[0])))
        if 1 in suspect
        else set()
        for mask in (negated(is_long), is_long)
    )
    return HostKinds(hosts, is_name is not None, is_long, bare, above)


def _answered(hosts: Column, asked: Mask, question: Callable[[str], str]) -> Column:
    """With Python's answer in place of each host that the mask picks."""
    answers = Memo(lambda host: question(host.decode()).encode()).texts(take(hosts, asked))
    return replace(hosts, asked, answers)


def rows_of(kinds: HostKinds, host_rule: str) -> Column:
    """Each host's row, as `hosts.row_rule` gives it."""
    hosts, is_long = kinds.hosts, kinds.is_long
    if host_rule == "none" or not kinds.any_long:
        return hosts
    endings = texts.last_fields(hosts, b".", 2)
    rows = texts.choose(is_long, endings, hosts)
    if host_rule == "lvl2":
        return rows
    # The list is slow, and most names end in two labels that it says nothing more about.
    tlds = texts.last_fields(endings, b".", 1)
    is_hard = either(_rule_endings().holds(endings), Memo(_is_unusual_tld).codes(tlds))
    asked = both(is_long, is_hard)
    return _answered(texts.choose(asked, hosts, rows), asked, registrable_domain)


@cache
def _rule_endings() -> Dictionary:
    return dictionary_of([ending.encode() for ending in suffixes.rule_endings()])


def _is_unusual_tld(tld: bytes) -> bool:
    """Whether the list does not know it, or makes a suffix of every name below it."""
    domain = f"_.{tld.decode()}"
    return suffixes.registrable_domain(f"_.{domain}") != domain


def under_rule(cells: Column, host_rule: str, kinds: HostKinds) -> Column:
    """Each cell under its host's row, in its normal spelling. `kinds` are those of these cells."""
    if kinds.any_odd or (kinds.any_long and host_rule != "none"):
        return with_hosts(cells, rows_of(kinds, host_rule))
    return cells


def by_host_rule(host_rule: str) -> Callable[[Column], Column] | None:
    """A change that files each cell under its host's row. The rule `none` needs none."""

    def rename(cells: Column) -> Column:
        kinds = sift_hosts(cells)
        if host_rule == "lvl2" and (shared := kinds.bare_suffixes | kinds.suffixes_above):
            messages.warn(suffixes.shared_row_warning(min(shared)), once="suffix")
        return under_rule(cells, host_rule, kinds)

    return None if host_rule == "none" else rename


def under_domains(cells: Column, domains: Sequence[str]) -> Column:
    return take(cells, is_under(sift_hosts(cells).hosts, domains))


def with_hosts(cells: Column, hosts: Column) -> Column:
    return texts.join([hosts, b" ", texts.fields(cells, b" ", 1, sys.maxsize)])


def with_periods(cells: Column, new_period: Callable[[bytes], bytes]) -> Column:
    """`new_period` is asked about each period, with its tag. An empty answer drops the cell."""
    old, ids = encode(periods_of(cells))
    if (new := list(map(new_period, old))) == old:
        return cells
    periods, counters = pick(ids, new), numbers_text(cells)
    changed = texts.join([hosts_of(cells), b" ", periods, b" ", counters])
    return take(changed, negated(texts.equals(periods, [b""])))
