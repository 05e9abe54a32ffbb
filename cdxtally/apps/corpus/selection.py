"""What is wanted from an index, and which files and captures hold it."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from cdxtally.captures import rules
from cdxtally.captures.batch import Batch
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.native.columns import Column, Mask, both, either, negated, replace, take
from cdxtally.native.groups import Memo
from cdxtally.native.texts import contains, ends_with, equals, fields, has_any, starts_with
from cdxtally.urls import hosts
from cdxtally.urls.host_columns import is_under

SUBSETS = ("warc", "crawldiagnostics", "robotstxt", "all")
SUCCESSES, _, ROBOTS, EVERYTHING = SUBSETS
HOST_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789.-_"

_UNUSED = frozenset(["digest", "length", "offset", "redirect"])
_OTHER_BYTES = bytes(range(256)).translate(None, HOST_BYTES)
_NO_NAME_STARTS = [bytes([byte]) for byte in b"0123456789.-"]  # a number may be an address


class ValueSelection(NamedTuple):
    wants_urls: bool  # or else hosts
    subset: str = SUCCESSES
    tlds: tuple[str, ...] = ()  # normalised; none means all
    limit_rows: int | None = None
    include: frozenset[str] = frozenset()

    @property
    def wants(self) -> Wants:
        if self.subset == SUCCESSES:
            return Wants(unused=_UNUSED | DETAILS)
        return Wants(rules.RECORDS | {"bad_date", "no_host"}, all_count=True, unused=_UNUSED)

    def may_be_in(self, name: str) -> bool:
        return self.subset == EVERYTHING or subset_of(name) in (None, self.subset)


def subset_of(name: str) -> str | None:
    """Common Crawl's Parquet files carry their subset in the path, and not in a column."""
    found = re.findall(r"(?:^|/)subset(?:=|%3[dD])(\w+)(?=/)", name)
    return found[-1] if found else None


class Selector:
    """Applies a selection to the batches that the engine has judged."""

    def __init__(self, selection: ValueSelection) -> None:
        self._selection = selection
        self._odd_hosts = Memo(_host_of)
        self.passed_over: Counter[str] = Counter()  # by reason

    def values(self, batch: Batch) -> Column:
        """The hosts or URLs of the selected captures."""
        selection, urls = self._selection, batch.url
        tests: list[tuple[str, Mask]] = []
        names: Column = ()
        if selection.tlds or selection.subset != SUCCESSES or not selection.wants_urls:
            names = self._hosts(batch)
        if selection.subset != SUCCESSES:
            is_web = batch.kind.codes(_differs_from("non_web", selection.include))
            tests.append(("non_web", both(is_web, negated(equals(names, [b""])))))
        if selection.subset not in (SUCCESSES, EVERYTHING):
            tests.append(("subset", self._in_side_subset(batch)))
        if selection.tlds:
            tests.append(("tld", is_under(names, selection.tlds)))
        if selection.wants_urls:
            tests.append(("no_url", negated(equals(urls := _unbracketed(urls), [b"", b"-"]))))
        keep, left = b"\1" * len(batch), len(batch)
        for reason, passes in tests:
            if 0 in passes:
                before, left = left, (keep := both(keep, passes)).count(1)
                self.passed_over[reason] += before - left
        values = urls if selection.wants_urls else names
        return values if left == len(batch) else take(values, keep)

    def _hosts(self, batch: Batch) -> Column:
        """From the URL, since the key has lost any `www`. Python sees only the unusual ones."""
        names = fields(batch.url, b"/", 2, 1)
        odd = negated(starts_with(batch.url, [b"http://", b"https://"]))
        for unusual in (
            has_any(names, _OTHER_BYTES),
            equals(names, [b""]),
            starts_with(names, _NO_NAME_STARTS),
            ends_with(names, [b"."]),
            contains(names, [b".."]),
        ):
            odd = either(odd, unusual)
        if 1 not in odd:
            return names
        found = self._odd_hosts.texts(fields(take(batch.url, odd), b"/", 0, 3))
        lacking = equals(names := replace(names, odd, found), [b""])
        return replace(names, lacking, take(batch.host, lacking)) if 1 in lacking else names

    def _in_side_subset(self, batch: Batch) -> Mask:
        """Where Common Crawl would file a capture, if not with the pages."""
        is_robots = either(
            contains(batch.filename, [b"/robotstxt/"]), ends_with(batch.url, [b"/robots.txt"])
        )
        if self._selection.subset == ROBOTS:
            return is_robots
        is_no_page = batch.kind.codes(_differs_from(rules.COUNTED, self._selection.include))
        return both(is_no_page, negated(is_robots))


@cache  # a batch keeps its answers by function
def _differs_from(outcome: str, include: frozenset[str]) -> Callable[[rules.Kind], bool]:
    return lambda kind: rules.verdict(kind, include) != outcome


def _host_of(url: bytes) -> bytes:
    return (hosts.url_host(url.decode(errors="surrogateescape")) or "").encode()


def _unbracketed(urls: Column) -> Column:
    """wget writes `<URL>`."""
    if 1 not in (marked := starts_with(urls, [b"<"])):
        return urls
    return replace(urls, marked, [url[1:].removesuffix(b">") for url in take(urls, marked)])
