"""Hosts and URLs from Common Crawl's Parquet index, reading no column or row group in vain.

Its hosts are a dictionary and a number for each row, so this is far quicker than a scan of rows.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdxtally.apps.corpus.selection import (
    EVERYTHING,
    HOST_BYTES,
    SUCCESSES,
    ValueSelection,
    subset_of,
)
from cdxtally.captures.account import SHOWN_REJECTS, Account
from cdxtally.captures.formats.parquet import ParquetTable, as_binary, as_rows, bounded
from cdxtally.captures.reading import refused_by_strict
from cdxtally.captures.rules import COUNTED
from cdxtally.urls import hosts

URL, HOST, TLD, KEY, STATUS = "url", "url_host_name", "url_host_tld", "url_surtkey", "fetch_status"
SUBSET = "subset"  # only in a table that was exported from the index

_HOST_ROWS, _URL_ROWS = 1 << 20, 1 << 14  # in a batch. A host's row is just a number
_READ_AT_ONCE, _READ_FOR_A_SAMPLE = 8 << 20, 256 << 10


class ColumnReader:
    def __init__(self, table: ParquetTable, selection: ValueSelection, account: Account) -> None:
        self.table, self.selection, self.account = table, selection, account
        self.column = URL if selection.wants_urls else HOST
        # Where the path does not tell the subset, the rows must.
        self.mixed = selection.subset != EVERYTHING and not subset_of(table.place)

    def has_shortcut(self) -> bool:
        """Otherwise the file has to be read as any other index is."""
        if self.mixed and (self.selection.subset != SUCCESSES or self.selection.include):
            return False
        if "timestamp" in self.table.names:  # cdx-select writes any record, not only the web's
            return False
        needed = {self.column, HOST} if self.selection.tlds else {self.column}
        return needed <= set(self.table.names) and (not self.mixed or STATUS in self.table.names)

    def blocks(self) -> Iterator[tuple[bytes, int]]:
        """Whole lines, and their number. Hosts come with few repeats, in any order."""
        with self.table.explained():
            for values in self._limited_values():
                values = values if self.column == URL else _used(values)
                yield as_rows([values]), len(values)

    def _limited_values(self) -> Iterator[Any]:
        left = self.selection.limit_rows
        for values in self._kept_values():
            if left is not None:
                values = values[:left]
                left -= len(values)
            self.account.book(COUNTED, len(values))
            if len(values):
                yield values
            if left == 0:
                return

    def _kept_values(self) -> Iterator[Any]:
        rows_before = 0
        for group, rows in enumerate(self.table.group_rows):
            if self._may_hold_tlds(group):
                for batch in self._batches(group, self._columns(group)):
                    yield self._kept(batch, rows_before)
                    rows_before += len(batch)
            elif rows:
                self.account.book("tld", rows)
                rows_before += rows

    def _columns(self, group: int) -> list[str]:
        columns = {self.column, HOST} if self.selection.tlds else {self.column}
        if self.mixed and self.table.bounds(group, STATUS) != (200, 200):
            columns.add(STATUS)
        if self.mixed and SUBSET in self.table.names:
            columns.add(SUBSET)
        return sorted(columns)

    def _batches(self, group: int, columns: list[str]) -> Iterator[Any]:
        is_sample = self.selection.limit_rows is not None
        rows = _URL_ROWS if URL in columns or is_sample else _HOST_ROWS
        at_once = _READ_FOR_A_SAMPLE if is_sample else _READ_AT_ONCE
        for batch in self.table.batches(group, columns, rows, [HOST], at_once):
            yield from bounded(batch) if URL in columns else [batch]

    def _kept(self, batch: Any, rows_before: int) -> Any:
        """The wanted column of the rows that are selected. The other rows are booked."""
        values = as_binary(batch[URL]) if self.column == URL else _normalized(batch[HOST])
        tests = []
        if STATUS in batch.schema.names:
            status = batch[STATUS].cast(pa.int64())
            tests.append(("no_status", pc.greater(status, 0)))  # null, 0 and -1 are none
            tests.append(("status", pc.equal(pc.divide(status, 100), 2)))
        if SUBSET in batch.schema.names:  # a robots.txt file has a 2XX status too
            subsets = as_binary(batch[SUBSET]).fill_null(SUCCESSES.encode())
            tests.append(("subset", pc.equal(subsets, SUCCESSES.encode())))
        if self.selection.tlds:
            tests.append(("tld", self._has_tld(batch[HOST])))
        keep = pc.is_valid(values)
        if values.null_count:
            self._reject(pc.indices_nonzero(pc.invert(keep)), rows_before)
        for reason, passes in tests:
            before, keep = keep.true_count, pc.and_(keep, passes.fill_null(False))
            if before > keep.true_count:
                self.account.book(reason, before - keep.true_count)
        return values if keep.true_count == len(values) else values.filter(keep)

    def _reject(self, places: Any, rows_before: int) -> None:
        account, why = self.account, f"the row has no {self.column}"
        for place in places[:SHOWN_REJECTS].to_pylist():
            account.reject(self.table.place, rows_before + place + 1, "no_host", "", why)
        account.book("no_host", max(0, len(places) - SHOWN_REJECTS))
        if account.strict:
            raise refused_by_strict(account.first_rejects[0])

    def _has_tld(self, names: Any) -> Any:
        names = _normalized(names)
        pattern = rf"(^|\.)({'|'.join(map(re.escape, self.selection.tlds))})$"
        return pc.match_substring_regex(names.dictionary, pattern).take(names.indices)

    def _may_hold_tlds(self, group: int) -> bool:
        if not self.selection.tlds:
            return True
        tops = [tld.rpartition(".")[2].encode() for tld in self.selection.tlds]
        for column in (TLD, KEY):  # both start with the last label
            # Our endings are in punycode, and cannot be compared with a bound that is not.
            if (bounds := self.table.bounds(group, column)) and bounds[1].isascii():
                first, last = bounds
                tops = [top for top in tops if first[: len(top)] <= top <= last[: len(top)]]
        if not tops or self.column == HOST:
            return bool(tops)
        # Older files are not sorted, so their bounds say little. Hosts cost far less than URLs.
        return any(self._has_tld(batch[HOST]).true_count for batch in self._batches(group, [HOST]))


def _normalized(names: Any) -> Any:
    """A dictionary array of hosts, with null for each that is none."""
    if not pa.types.is_dictionary(names.type):
        names = as_binary(names).dictionary_encode()
    if _are_normal(names.dictionary):
        return names
    stored = names.dictionary.cast(pa.binary()).to_pylist()
    texts = (name.decode(errors="surrogateescape") for name in stored)
    normal = pa.array(map(hosts.normalize_host, texts), pa.string())
    return normal.take(names.indices).dictionary_encode()


def _are_normal(names: Any) -> bool:
    lines = b"\n" + as_rows([as_binary(names)])
    if lines.translate(None, HOST_BYTES) != b"\n" * (len(names) + 1):
        return False
    ends_label = np.frombuffer(lines.replace(b"\n", b"."), np.uint8) == ord(".")
    has_empty_label = (ends_label[:-1] & ends_label[1:]).any()
    is_missing = pc.equal(names.cast(pa.binary()), b"-")
    return not has_empty_label and not is_missing.true_count


def _used(names: Any) -> Any:
    """The entries of a dictionary array that some row has."""
    numbers = names.indices.to_numpy()
    is_used = np.zeros(len(names.dictionary), bool)
    # A host's rows lie together, so only the last of each stretch is looked at.
    is_used[numbers[np.flatnonzero(numbers[:-1] != numbers[1:])]] = True
    is_used[numbers[-1]] = True
    return names.dictionary.filter(is_used).cast(pa.binary())
