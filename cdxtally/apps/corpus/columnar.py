"""Hosts and URLs from Common Crawl's Parquet index, reading no column or row group in vain."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cdxtally.apps.corpus.columns import as_lines, numbered_by_sorting
from cdxtally.apps.corpus.outcomes import Outcomes
from cdxtally.apps.corpus.selection import EVERYTHING, SUCCESSES, Selection, subset_of
from cdxtally.captures.account import SHOWN_REJECTS
from cdxtally.captures.containers import PARQUET
from cdxtally.errors import InputError
from cdxtally.urls import hosts

URL, HOST, TLD, KEY, STATUS = "url", "url_host_name", "url_host_tld", "url_surtkey", "fetch_status"
SUBSET = "subset"  # only in a table that was exported from the index

_HOST_ROWS, _URL_ROWS = 1 << 20, 1 << 14  # in a batch. A host's row is just a number
_READ_AT_ONCE, _READ_FOR_A_SAMPLE = 8 << 20, 256 << 10
_HOST_BLOCK = 6 << 20  # holds the hosts of most files
_HOST_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789.-_"


class Table:
    """One Parquet file. Columns are chosen by name, since later crawls added some."""

    def __init__(self, place: str, file: IO[bytes], selection: Selection) -> None:
        self.place, self.selection = place, selection
        self.column = URL if selection.wants_urls else HOST
        # Where the path does not tell the subset, the rows must.
        self.mixed = selection.subset != EVERYTHING and not subset_of(place)
        with self._explained():
            metadata = _footer(file)
            self.names: list[str] = [column.path for column in metadata.schema]
            self.file = pq.ParquetFile(
                file,
                metadata=metadata,
                read_dictionary=[HOST] if HOST in self.names else None,
                buffer_size=_READ_FOR_A_SAMPLE if selection.limit_rows else _READ_AT_ONCE,
                pre_buffer=False,
            )

    def has_shortcut(self) -> bool:
        """Otherwise the file has to be read as any other index is."""
        if self.mixed and (self.selection.subset != SUCCESSES or self.selection.include):
            return False
        needed = {self.column, HOST} if self.selection.tlds else {self.column}
        return needed <= set(self.names) and (not self.mixed or STATUS in self.names)

    def blocks(self, outcomes: Outcomes) -> Iterator[bytes]:
        """Whole lines. A block of hosts is sorted and has no repeats."""
        with self._explained():
            batches = self._limited_values(outcomes)
            yield from map(_url_lines, batches) if self.column == URL else _host_blocks(batches)

    def _limited_values(self, outcomes: Outcomes) -> Iterator[Any]:
        left = self.selection.limit_rows
        for values in self._kept_values(outcomes):
            if left is not None:
                values = values[:left]
                left -= len(values)
            outcomes.counted += len(values)
            if len(values):
                yield values
            if left == 0:
                return

    def _kept_values(self, outcomes: Outcomes) -> Iterator[Any]:
        rows_before = 0
        for group in range(self.file.num_row_groups):
            rows = self.file.metadata.row_group(group).num_rows
            if self._may_hold_tlds(group):
                for batch in self._batches(group, self._columns(group)):
                    yield self._kept(batch, rows_before, outcomes)
                    rows_before += len(batch)
            elif rows:
                outcomes.left_out["tld"] += rows
                rows_before += rows

    def _columns(self, group: int) -> list[str]:
        columns = {self.column, HOST} if self.selection.tlds else {self.column}
        if self.mixed and self._bounds(group, STATUS) != (200, 200):
            columns.add(STATUS)
        if self.mixed and SUBSET in self.names:
            columns.add(SUBSET)
        return sorted(columns)

    def _batches(self, group: int, columns: list[str]) -> Any:
        rows = _URL_ROWS if URL in columns or self.selection.limit_rows else _HOST_ROWS
        return self.file.iter_batches(rows, [group], columns, use_threads=False)

    def _kept(self, batch: Any, rows_before: int, outcomes: Outcomes) -> Any:
        """The wanted column of the rows that are selected. The other rows are booked."""
        values = batch[URL].cast(pa.binary()) if self.column == URL else _normalized(batch[HOST])
        tests = []
        if STATUS in batch.schema.names:
            status = batch[STATUS].cast(pa.int64())
            tests.append(("status", pc.equal(pc.divide(status, 100), 2)))
        if SUBSET in batch.schema.names:  # a robots.txt file has a 2XX status too
            subsets = batch[SUBSET].cast(pa.string()).fill_null(SUCCESSES)
            tests.append(("subset", pc.equal(subsets, SUCCESSES)))
        if self.selection.tlds:
            tests.append(("tld", self._has_tld(batch[HOST])))
        keep = pc.is_valid(values)
        if values.null_count:
            self._reject(pc.indices_nonzero(pc.invert(keep)), rows_before, outcomes)
        for reason, passes in tests:
            before, keep = keep.true_count, pc.and_(keep, passes.fill_null(False))
            if before > keep.true_count:
                outcomes.left_out[reason] += before - keep.true_count
        return values if keep.true_count == len(values) else values.filter(keep)

    def _reject(self, places: Any, rows_before: int, outcomes: Outcomes) -> None:
        outcomes.rejected["no_host"] += len(places)
        for place in places[: SHOWN_REJECTS - len(outcomes.first_rejects)].to_pylist():
            reject = (
                f"{self.place}:{rows_before + place + 1}: no_host, the row has no {self.column}"
            )
            if self.selection.strict:
                raise InputError(f"{reject}; mend the row, or leave out --strict")
            outcomes.first_rejects.append(reject)

    def _has_tld(self, names: Any) -> Any:
        names = _normalized(names)
        pattern = rf"(^|\.)({'|'.join(map(re.escape, self.selection.tlds))})$"
        return pc.match_substring_regex(names.dictionary, pattern).take(names.indices)

    def _may_hold_tlds(self, group: int) -> bool:
        if not self.selection.tlds:
            return True
        tops = [tld.rpartition(".")[2] for tld in self.selection.tlds]
        for column in (TLD, KEY):  # both start with the last label
            # Our endings are in punycode, and cannot be compared with a bound that is not.
            if (bounds := self._bounds(group, column)) and bounds[1].isascii():
                first, last = bounds
                tops = [top for top in tops if first[: len(top)] <= top <= last[: len(top)]]
        if not tops or self.column == HOST:
            return bool(tops)
        # Older files are not sorted, so their bounds say little. Hosts cost far less than URLs.
        return any(self._has_tld(batch[HOST]).true_count for batch in self._batches(group, [HOST]))

    def _bounds(self, group: int, column: str) -> tuple[Any, Any] | None:
        """A column's least and greatest value, if the file tells and they cover every row."""
        if column not in self.names:
            return None
        found = self.file.metadata.row_group(group).column(self.names.index(column)).statistics
        if found is None or not found.has_min_max or found.null_count:
            return None
        if column == STATUS:
            return found.min, found.max
        # Writers may cut a bound short, even inside a character.
        return found.min_raw.decode("latin-1"), found.max_raw.decode("latin-1")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"{self.place}: the Parquet file is cut off or corrupt ({error}); fetch it again"
            ) from error


def _footer(file: IO[bytes]) -> Any:
    """Exactly the table of contents. Arrow would fetch the last 64 KB, whatever its size."""
    size = file.seek(0, 2)
    file.seek(max(0, size - 8))
    tail = file.read(8)
    length = int.from_bytes(tail[:4], "little")
    if not tail.endswith(PARQUET) or length + 12 > size:
        raise pa.ArrowInvalid("its end is missing")
    file.seek(size - 8 - length)
    return pq.read_metadata(pa.BufferReader(PARQUET + file.read(length) + tail))


def _normalized(names: Any) -> Any:
    """A dictionary array of hosts, with null for each that is none."""
    if _are_normal(names.dictionary):
        return names
    stored = names.dictionary.cast(pa.binary()).to_pylist()
    texts = (name.decode(errors="surrogateescape") for name in stored)
    normal = pa.array(map(hosts.normalize_host, texts), pa.string())
    return normal.take(names.indices).dictionary_encode()


def _are_normal(names: Any) -> bool:
    lines = b"\n" + as_lines(names)
    if lines.translate(None, _HOST_BYTES) != b"\n" * (len(names) + 1):
        return False
    ends_label = np.frombuffer(lines.replace(b"\n", b"."), np.uint8) == ord(".")
    has_empty_label = (ends_label[:-1] & ends_label[1:]).any()
    is_missing = pc.equal(names.cast(pa.binary()), b"-")
    return not has_empty_label and not is_missing.true_count


def _host_blocks(batches: Iterator[Any]) -> Iterator[bytes]:
    """Repeats are removed here, where that costs far less than among lines."""
    found: list[Any] = []
    for names in batches:
        found.append(_used(names))
        if sum(some.nbytes for some in found) > 2 * _HOST_BLOCK:
            found = [pa.chunked_array(found).unique()]
            if found[0].nbytes > _HOST_BLOCK:
                yield as_lines(found.pop().sort())
    if found:
        yield as_lines(numbered_by_sorting(pa.concat_arrays(found)).distinct)


def _used(names: Any) -> Any:
    """The entries of a dictionary array that some row has."""
    numbers = names.indices.to_numpy()
    is_used = np.zeros(len(names.dictionary), bool)
    # A host's rows lie together, so only the last of each stretch is looked at.
    is_used[numbers[np.flatnonzero(numbers[:-1] != numbers[1:])]] = True
    is_used[numbers[-1]] = True
    return names.dictionary.filter(is_used).cast(pa.binary())


def _url_lines(urls: Any) -> bytes:
    lines = as_lines(urls)
    if b"\r" in lines or lines.count(b"\n") != len(urls):
        return as_lines(pc.replace_substring(pc.replace_substring(urls, "\n", "%0A"), "\r", "%0D"))
    return lines
