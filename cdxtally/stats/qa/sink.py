"""The sink of cdx-qa. It makes a line of each record that bears on a host's health.

A line is `key fate detail url`. Sorted, a host's lines stand together, and in them each URL's,
its best fate first. The detail is a held URL's digest, an error's status, or a redirect's target.
The URL may hold anything but a line feed, since few are ever looked at.
"""

import sys
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.captures.filters import is_robots
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.captures.rules import COUNTED, WEB_RECORDS, Kind
from cdxtally.captures.sink import Sink
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, Mask, both, either, negated, replace, take
from cdxtally.native.groups import Memo
from cdxtally.native.stretches import buckets, least
from cdxtally.native.texts import (
    LinePart,
    changes,
    choose,
    contains,
    cut,
    ends_with,
    equals,
    escape,
    fields,
    has_any,
    join,
    starts_with,
)
from cdxtally.stats.lines import as_field, no_number, text_as_field
from cdxtally.stats.qa.fates import HELD, Fate, fate_of, having

FIRST_CODE = ord("0")  # a fate is written as one byte, from here on
DIGEST_SIZE = 16  # the end of a digest tells payloads apart as well as all of it

_SORTERS_SHARE = 0.4
_SESSION_SIGNS = (b"id=", b"ID=", b"Id=", b"SESSIONID", b"/(")
_LATEST_FIRST = {digit: b"%d" % (9 - value) for value, digit in enumerate(b"0123456789")}


class Shares(NamedTuple):
    sorters: list[Sorter]
    size_unknown: int


class CrawlSink(Sink[Shares]):
    """Each host goes to one of some sorters, which workers can then read side by side."""

    def __init__(
        self,
        space: Workspace,
        shares: int,
        include: frozenset[str],
        for_seeds: bool,
        is_old: bool = False,
    ) -> None:
        super().__init__(space)
        memory = int(space.memory * _SORTERS_SHARE / shares)
        self.sorters = [Sorter(space.folder, memory) for _ in range(shares)]
        self._is_old = is_old
        self.wants = Wants(WEB_RECORDS, unused=DETAILS if is_old else DETAILS - {"redirect"})
        self.size_unknown = 0  # of counted records, for the account
        self._include, self._for_seeds = include, for_seeds

    def recipe(self) -> Callable[[Workspace], "CrawlSink"]:
        return partial(
            CrawlSink,
            shares=len(self.sorters),
            include=self._include,
            for_seeds=self._for_seeds,
            is_old=self._is_old,
        )

    def add(self, batch: Batch) -> None:
        self.size_unknown += both(no_number(batch.length), batch.having(COUNTED)).count(1)
        fate, code = _rules(self._include, self._is_old)
        wanted = negated(having(batch.kind.codes(fate), Fate.IGNORED))
        if not (batch := batch.take(both(wanted, negated(equals(batch.host, [b""]))))):
            return
        keys, hosts = _keys_and_hosts(batch.url_key)
        codes, details = batch.kind.texts(code), self._details(batch, batch.kind.codes(fate))
        if 1 in (robots := is_robots(batch)):
            codes = choose(robots, _code(Fate.OLD_ROBOTS if self._is_old else Fate.ROBOTS), codes)
            some = batch.take(robots)
            answers: list[LinePart] = [
                some.kind.texts(_status),
                b",",
                cut(some.digest_key, -DIGEST_SIZE),
            ]
            details = replace(details, robots, join(answers))
        lines = join([keys, b" ", codes, b" ", details, b" ", _urls(batch)])
        # A sorted index has a URL's captures side by side, and few of them need sorting again.
        needed = either(least(changes(keys), lines), robots)
        if not self._is_old:
            needed = either(needed, with_sessions(batch.url, negated(needed)))
        lines = escape(take(lines, needed), {ord("\n"): b"%0A"})
        shares = buckets(take(hosts, needed), len(self.sorters))
        for share, sorter in enumerate(self.sorters):
            sorter.add(take(lines, having(shares, share)))

    def finish(self) -> Shares:
        return Shares([sorter.for_transport() for sorter in self.sorters], self.size_unknown)

    def merge(self, result: Shares) -> None:
        for sorter, other in zip(self.sorters, result.sorters, strict=True):
            sorter.absorb(other)
        self.size_unknown += result.size_unknown

    def _details(self, batch: Batch, fates: bytes) -> Column:
        if self._is_old:  # a seed is the address as it was last captured
            times = cut(batch.timestamp, 0, 14 * self._for_seeds)
            return as_field(escape(times, _LATEST_FIRST))
        digests = cut(batch.digest_key, -DIGEST_SIZE)
        details = choose(having(fates, *HELD), digests, batch.kind.texts(_status))
        if 1 in (redirects := having(fates, Fate.REDIRECT)):
            details = replace(details, redirects, as_field(take(batch.redirect, redirects)))
        return details


def with_sessions(urls: Column, among: Mask) -> Mask:
    """Of these rows, those with what may be a session id, which a URL's key would leave out."""
    urls = choose(among, urls, b"")
    return contains(choose(has_any(urls, b"=("), urls, b""), _SESSION_SIGNS)


def paths_of(keys: Column) -> Column:
    """Without their first slash."""
    return fields(keys, b"/", 1, sys.maxsize)


@cache
def _rules(
    include: frozenset[str], is_old: bool
) -> tuple[Callable[[Kind], int], Callable[[Kind], bytes]]:
    """A kind's fate, and how it is written. Of the old crawl, only what it held matters."""

    @lru_cache(4096)
    def fate(kind: Kind) -> int:
        found = fate_of(kind, include)
        if not is_old:
            return found
        if found not in HELD:
            return Fate.IGNORED
        return Fate.OLD_FILE if found is Fate.FILE else Fate.OLD_PAGE

    return fate, lambda kind: _code(fate(kind))


def _code(fate: int) -> bytes:
    return bytes([FIRST_CODE + fate])


@lru_cache(4096)
def _status(kind: Kind) -> bytes:
    return text_as_field(kind.status or "-")


def _keys_and_hosts(keys: Column) -> tuple[Column, Column]:
    """Keys that start with their host and a slash: a port moves behind that, after a `#`.

    Hosts are taken from the keys, so that indexers who disagree on `www` give the same ones.
    """
    hosts = fields(keys, b"/", 0, 1)
    if 1 in (odd := has_any(hosts, b":")):
        bare = Memo(_without_port).texts(take(hosts, odd))
        rest = join([Memo(_port_mark).texts(take(hosts, odd)), paths_of(take(keys, odd))])
        keys, hosts = replace(keys, odd, join([bare, b"/", rest])), replace(hosts, odd, bare)
    return keys, hosts


def _without_port(site: bytes) -> bytes:
    return site[1:].partition(b"]")[0] if site.startswith(b"[") else site.partition(b":")[0]


def _port_mark(site: bytes) -> bytes:
    _, colon, port = site.rpartition(b"]")[2].partition(b":")
    return b"#%b/" % port if colon else b""


def _urls(batch: Batch) -> Column:
    urls = batch.url
    if 1 in (bracketed := starts_with(urls, [b"<"])):
        urls = choose(both(bracketed, ends_with(urls, [b">"])), cut(urls, 1, -1), urls)
    if 1 in (missing := equals(urls, [b"-", b""])):
        urls = choose(missing, join([b"http://", batch.url_key]), urls)
    return urls
