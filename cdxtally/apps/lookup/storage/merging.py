"""Adds sorted rows to a crawl's segments, so that it holds each capture once, in few files."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial

from cdxtally.apps.lookup.storage import keys, rows
from cdxtally.apps.lookup.storage.catalog import Crawl
from cdxtally.apps.lookup.storage.loading import LoadedRows
from cdxtally.apps.lookup.storage.segments import Pack, Segment, packed, write_segment
from cdxtally.execution import sorting
from cdxtally.execution.ranges import in_ranges
from cdxtally.execution.sorting import Columns
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, negated, take
from cdxtally.native.groups import dictionary_of

# A segment is merged with the newer ones once they are a quarter of its size. That keeps a
# crawl at a handful of segments, and a small addition from rewriting a large one.
_MERGE_RATIO = 4


def add_rows(store: str, crawl: Crawl, loaded: LoadedRows, jobs: int) -> int:
    """Write the rows that the crawl lacks, and return how many captures they are."""
    path, older = _new_path(store), [os.path.join(store, name) for name in crawl.segments]
    with in_ranges(loaded.rows, partial(_new, older), jobs, rows.NOTE) as packs:
        added = write_segment(path, packs)
    if added:
        if not older:  # otherwise the keys of the loaded rows may be far more than those of the new
            keys.write_sorted(keys.keys_path(path), loaded.keys, jobs)
        crawl.segments[os.path.basename(path)] = added
        _merge_newest(store, crawl)
    return added


def write_missing_keys(store: str, crawl: Crawl, space: Workspace) -> int:
    """Returns how many segments lacked them."""
    paths = [os.path.join(store, name) for name in crawl.segments]
    lacking = [path for path in paths if not os.path.exists(keys.keys_path(path))]
    for path in lacking:
        draft = f"{keys.keys_path(path)}.tmp"  # a server takes the file as soon as it is there
        keys.write_keys(draft, Segment(path), space)
        os.replace(draft, keys.keys_path(path))
    return len(lacking)


def _new_path(store: str) -> str:
    return os.path.join(store, f"{os.urandom(8).hex()}.sqlite")


def _new(older: list[str], stream: Columns) -> Iterator[Pack]:
    # Of the rows of one capture, the last has the most notes.
    stream = sorting.last_of_groups(stream, rows.without_notes)
    for other in older:
        stream = _not_in(Segment(other), stream)
    return packed(stream, lambda some: rows.is_own(some).count(1))


def _not_in(segment: Segment, stream: Columns) -> Iterator[Column]:
    """It reads only those blocks of the segment where the rows would be."""
    for column in stream:
        bare, held = rows.without_notes(column), bytearray()
        while len(held) < len(bare) and (block := segment.block_from(bare[len(held)])):
            known = dictionary_of(rows.without_notes(block))
            held += known.holds(bare[len(held) : bisect_right(bare, block[-1], len(held))])
        yield take(column, negated(bytes(held.ljust(len(bare), b"\0"))))


def _merge_newest(store: str, crawl: Crawl) -> None:
    names: list[str] = []
    captures = 0
    for name, size in reversed(crawl.segments.items()):
        if names and size > _MERGE_RATIO * captures:
            break
        names.append(name)
        captures += size
    if len(names) > 1:
        streams = [Segment(os.path.join(store, name)).columns() for name in names]
        write_segment(path := _new_path(store), packed(sorting.merge(streams)))
        for name in names:
            del crawl.segments[name]
        crawl.segments[os.path.basename(path)] = captures
