"""The overlap of URLs or digests: estimated if any archive is a sketch, and otherwise exact."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdxtally.captures import contents
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening, text_section
from cdxtally.captures.finding import find_indexes
from cdxtally.captures.planning import is_shareable
from cdxtally.compare.estimates import Estimate, estimate_regions
from cdxtally.compare.exact import count_exactly
from cdxtally.compare.labels import Archive
from cdxtally.compare.scanning import Indexes, Reading
from cdxtally.compare.sketch_file import parse_sketch
from cdxtally.compare.sketches import URL, Sketch, sketch_indexes
from cdxtally.errors import InputError, UsageError
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.io import inputs
from cdxtally.names import shown


class _Opened(NamedTuple):
    """One archive: either a sketch, or indexes that are still to be read."""

    sketch: Sketch | None
    indexes: Indexes = ()


def find_item_overlap(
    archives: Sequence[Archive],
    by: str = "url",
    years: bool = True,
    reading: Reading | None = None,
    memory: int = DEFAULT_MEMORY,
    account: Account | None = None,
) -> list[Estimate]:
    """Each archive is a sketch, an index or a folder of indexes. `by` is `url` or `digest`."""
    reading = reading or Reading()
    labels = [archive.label for archive in archives]
    opened = [_open(archive.name, by, reading) for archive in archives]
    if not any(each.sketch for each in opened):
        indexes = [each.indexes for each in opened]
        return count_exactly(indexes, labels, by, years, reading, memory, account)
    sketches = [each.sketch or sketch_indexes(each.indexes, reading, account) for each in opened]
    return estimate_regions(sketches, labels, by, years)


def _open(name: str, by: str, reading: Reading) -> _Opened:
    if os.path.isdir(name):
        return _Opened(None, find_indexes([name]))
    place = shown(name)
    head, chunks = inputs.peek(inputs.read_chunks(name), len(contents.SKETCH_MAGIC))
    if contents.is_sketch(head):
        return _Opened(_sketch_in_scope(place, chunks, by, reading))
    if contents.is_summary(head):
        raise InputError(
            f"{place}: a summary holds no URLs or digests; give indexes or a sketch from "
            "cdx-sketch, or leave out --by"
        )
    return _Opened(None, [name] if is_shareable(name) else text_section(place, chunks, Opening()))


def _sketch_in_scope(place: str, chunks: Iterator[bytes], by: str, reading: Reading) -> Sketch:
    scope = reading.scope

    def keep(year: str, kind: str) -> bool:
        return (kind == URL) == (by == URL) and scope.takes_period(year)

    sketch = parse_sketch(place, chunks, keep)
    if scope.tlds and sketch.tlds != scope.tlds:
        tlds = ",".join(scope.tlds)
        raise UsageError(
            f"{place}: hashes cannot be filtered; make it with cdx-sketch --tld {tlds}"
        )
    if not reading.include <= set(sketch.include):
        raise UsageError(f"{place}: it lacks those records; make it with cdx-sketch --include")
    return sketch
