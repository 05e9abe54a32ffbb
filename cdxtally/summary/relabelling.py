"""Gives cells other hosts and periods. C treats the plain hosts, and Python judges the rest.

A plain host is in lower-case ASCII, has two labels or more, and is no IP address.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from cdxtally import messages, native
from cdxtally.execution.sorting import Batch
from cdxtally.summary.cells import host_of
from cdxtally.summary.columns import as_columns
from cdxtally.urls import hosts, suffixes

_PLAIN = re.compile(rb"(?:[a-z0-9_-]++\.)++[a-z][a-z0-9_-]*+")


class HostKinds(NamedTuple):
    """The hosts of a batch that are more than a plain domain of two labels."""

    odd: dict[bytes, str]  # those that are not plain, each with its normal spelling
    long: list[bytes]  # those of three labels or more, in their normal spelling
    bare_suffixes: set[str]  # those that are a public suffix of two labels, such as `co.uk`
    suffixes_above: set[str]  # such suffixes that the long ones end in


def sift_hosts(cells: Batch) -> HostKinds:
    extension = native.load()
    sift = extension.sift_hosts if extension else _sift_in_python
    odd, long, whole, endings = sift(cells, _suffix_endings())
    normal = {host: hosts.normalize_host(host.decode()) or host.decode() for host in odd}
    bare, above = set(map(bytes.decode, set(whole))), set(map(bytes.decode, set(endings)))
    for name in normal.values():
        if (ending := hosts.second_level(name)) == name:
            bare.add(name)
        else:
            long.append(name.encode())
            above.add(ending)
    shared = set(filter(suffixes.is_shared_row, bare | above))
    return HostKinds(normal, long, bare & shared, above & shared)


@cache
def _suffix_endings() -> frozenset[bytes]:
    """The public suffixes of two labels, and the TLDs under which any name may be one."""
    return frozenset(rule.removeprefix("*.").encode() for rule in suffixes.short_rules())


def _sift_in_python(cells: Batch, watched: frozenset[bytes]) -> tuple[Batch, ...]:
    odd, long = [], []
    whole: Batch = []
    endings: Batch = []
    for host, _ in groupby(cells, host_of):
        if not _PLAIN.fullmatch(host):
            odd.append(host)
            continue
        if (two := _last_two_labels(host)) != host:
            long.append(host)
        if two in watched or two.partition(b".")[2] in watched:
            (whole if two == host else endings).append(two)
    return odd, long, whole, endings


def under_rule(cells: Batch, host_rule: str, kinds: HostKinds) -> Batch:
    """Each cell under its host's row, in its normal spelling. `kinds` are those of these cells."""
    to_row = hosts.row_rule(host_rule)
    rows = {host: to_row(name).encode() for host, name in kinds.odd.items()}
    if host_rule == "publicsuffixlist":
        rows = {host: to_row(host.decode()).encode() for host in kinds.long} | rows
    cut = host_rule == "lvl2" and bool(kinds.long)
    return relabel(cells, rows, cut=cut) if rows or cut else cells


def by_host_rule(host_rule: str) -> Callable[[Batch], Batch] | None:
    """A change that files each cell under its host's row. The rule `none` needs none."""

    def rename(cells: Batch) -> Batch:
        kinds = sift_hosts(cells)
        if host_rule == "lvl2" and (shared := kinds.bare_suffixes | kinds.suffixes_above):
            messages.warn(suffixes.shared_row_warning(min(shared)), once="suffix")
        return under_rule(cells, host_rule, kinds)

    return None if host_rule == "none" else rename


def under_domains(cells: Batch, domains: Sequence[str]) -> Batch:
    """The cells whose host is one of these normalised domains, or lies below one."""
    odd = sift_hosts(cells).odd
    rows = {host: host if hosts.is_under(name, domains) else b"" for host, name in odd.items()}
    return relabel(cells, rows, under=tuple(domain.encode() for domain in domains))


def with_periods(cells: Batch, new_period: Callable[[bytes], bytes]) -> Batch:
    """`new_period` is asked about each period, with its tag. An empty answer drops the cell."""
    periods = {period: new_period(period) for period in as_columns(cells, 0).periods}
    return relabel(cells, {}, periods=periods)


def relabel(
    cells: Batch,
    rows: Mapping[bytes, bytes],
    under: tuple[bytes, ...] = (),
    cut: bool = False,
    periods: Mapping[bytes, bytes] | None = None,
) -> Batch:
    """Replace the hosts in `rows` and the periods in `periods`; an empty one drops the cell.

    Any other host is dropped unless it is `under` one of some domains, and `cut` to two labels.
    """
    extension, periods = native.load(), periods or {}
    changed: Batch | None = None
    if extension:
        changed = extension.relabel_cells(cells, rows, under, cut, periods)
    if changed is not None:
        return changed
    endings, changed = tuple(b"." + domain for domain in under), []
    for cell in cells:
        host, period, *counters = cell.split(b" ", 2)
        if host in rows:
            host = rows[host]
        elif under and not (b"." + host).endswith(endings):
            continue
        elif cut:
            host = _last_two_labels(host)
        if host and (period := periods.get(period, period)):
            changed.append(b" ".join([host, period, *counters]))
    return changed


def _last_two_labels(host: bytes) -> bytes:
    return b".".join(host.rsplit(b".", 2)[-2:])
