"""What the search knows of each name: the archives' captures of it and of all below it.

A name's key is its labels backwards, as in `lu,example,~`. The last character sorts after any
label, so in key order a name comes right after its subdomains, and one pass adds them up.

A record is one line of five fields between tabs, which search.js reads:

    key
    the name in its own letters, if it is international
    its cells, between `;`: `year:archive` and the COUNTERS, or `year:archiveu` and UNSIZED
    the archives whose row of this name takes in all its subdomains
    the number of rows at or below it, and the largest of them, as JSON
"""

import heapq
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from cdxtally.execution.sorting import Columns
from cdxtally.native.columns import Column, chained, pick, to_list
from cdxtally.native.texts import join
from cdxtally.report.display import words
from cdxtally.report.sizes import unsized_columns
from cdxtally.summary import cells
from cdxtally.summary.columns import as_columns, decimals, separated
from cdxtally.summary.relabelling import with_hosts
from cdxtally.urls import hosts

MOST_ROWS = 500  # listed under one name
_PENDING_CELLS = 4096
_PLAIN_HOST = re.compile(rb"[a-z0-9_-]++(?:\.[a-z0-9_-]++)*+(?<![0-9])")

_Row = tuple[int, bytes, list[int]]  # captures (negated, to sort first), key and archives


def keyed(batch: Column) -> Column:
    """An archive's cells under their hosts' keys, and more cells for the captures of no size."""
    if not batch:
        return []
    found = as_columns(batch)
    keys = pick(found.host_ids, list(map(_key, found.hosts)))
    unsized = unsized_columns(found.counters)
    renamed = with_hosts(batch, keys)
    if not any(map(any, unsized)):
        return renamed
    periods = join([cells.periods_of(batch), b"u"])
    more = separated(b" ", [keys, periods, *map(decimals, unsized)])
    return chained([renamed, cells.drop_zeros(more, len(unsized))])


def _key(host: bytes) -> bytes:
    if _PLAIN_HOST.fullmatch(host):
        return b",".join(host.split(b".")[::-1]) + b",~"
    name = hosts.normalize_host(host.decode()) or hosts.UNKNOWN_HOST
    name = name.replace(",", "%2c").replace("~", "%7e")
    return (",".join([name] if hosts.is_address(name) else name.split(".")[::-1]) + ",~").encode()


def _host(key: bytes) -> str:
    return ".".join(key.decode().split(",")[-2::-1])


class _Name:
    """A name whose subdomains are being added up."""

    def __init__(self, prefix: bytes) -> None:
        self.prefix = prefix  # its key without the last character
        self.cells: list[bytes] = []  # without their hosts
        self.rows: list[_Row] = []
        self.row_count = 0
        self.owners: list[int] = []  # the archives with a row of this very name

    def add(self, more: list[bytes], rows: list[_Row], row_count: int) -> None:
        self.cells += more
        self.rows += rows
        self.row_count += row_count
        if len(self.cells) > _PENDING_CELLS:
            self.settle()

    def settle(self) -> None:
        self.cells = to_list(cells.fold(sorted(self.cells)))
        self.rows = heapq.nsmallest(MOST_ROWS, self.rows)


def records(stream: Columns, rules: Sequence[str]) -> Iterator[bytes]:
    """In key order, from `keyed` cells in that order. `rules` are the archives' host rules."""
    above: list[_Name] = []

    def leave() -> bytes:
        name = above.pop()
        name.settle()
        if above:
            above[-1].add(name.cells, name.rows, name.row_count)
        rows = [[_host(key), words.in_letters(_host(key)), -n, by] for n, key, by in name.rows]
        listing = json.dumps([name.row_count, rows], separators=(",", ":")).encode()
        return _record(name.prefix + b"~", name.cells, name.owners, rules, listing)

    for key, group in groupby(
        chain.from_iterable(map(to_list, cells.folded(stream))), cells.host_of
    ):
        while above and not key.startswith(above[-1].prefix):
            yield leave()
        cut = len(above[-1].prefix) if above else 0
        while 0 < (cut := key.find(b",", cut) + 1) < len(key) - 1:
            above.append(_Name(key[:cut]))
        own = [b"-" + cell[len(key) :] for cell in group]
        fields = (cell.split(b" ", 3) for cell in own)
        counts = [(period, captures) for _, period, captures, _ in fields if period[-1:] != b"u"]
        owners = sorted({int(period[5:]) for period, _ in counts})
        if above:
            above[-1].add(own, [(-sum([int(captures) for _, captures in counts]), key, owners)], 1)
        if above and above[-1].prefix == key[:-1]:
            above[-1].owners = owners
        else:
            yield _record(key, own, owners, rules, b"")
    while above:
        yield leave()


def _record(
    key: bytes, own: list[bytes], owners: list[int], rules: Sequence[str], rows: bytes
) -> bytes:
    letters = words.in_letters(_host(key)).encode() if b"xn--" in key else b""
    covering = [b"%d" % at for at in owners if _takes_in_subdomains(key, rules[at])]
    # No number starts with 0, so this leaves an empty place for each zero.
    counters = b";".join(own)[2:].replace(b";- ", b";").replace(b" 0", b" ")
    return b"\t".join([key, letters, counters, b" ".join(covering), rows])


def _takes_in_subdomains(key: bytes, rule: str) -> bool:
    if rule == "publicsuffixlist":
        return hosts.registrable_domain(f"_.{_host(key)}") == _host(key)
    return rule == "lvl2" and key.count(b",") == 2
