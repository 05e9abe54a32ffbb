"""The overlap of URLs or digests: estimated if any archive is a sketch, and otherwise exact."""

import os
from collections.abc import Iterator, Sequence

from cdxtally.captures import contents
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Input, Opened
from cdxtally.captures.filters import NO_FILTERS, Filters
from cdxtally.captures.planning import is_shareable
from cdxtally.captures.scan import ScanOptions
from cdxtally.compare.estimates import Estimate, estimate_regions
from cdxtally.compare.exact import count_exactly
from cdxtally.compare.labels import LabelledInput
from cdxtally.compare.sketch_file import parse_sketch
from cdxtally.compare.sketches import URL, Sketch, sketch_indexes
from cdxtally.errors import InputError, UsageError
from cdxtally.execution.workspace import Workspace
from cdxtally.io import inputs
from cdxtally.names import shown


def find_item_overlap(
    archives: Sequence[LabelledInput],
    by: str,
    years: bool,
    options: ScanOptions,
    space: Workspace,
    account: Account,
) -> list[Estimate]:
    """Each archive is a sketch, an index or a folder of indexes. `by` is `url` or `digest`."""
    labels, how = [archive.label for archive in archives], (options, space, account)
    opened = [_open(archive.name, by, options) for archive in archives]
    indexes = [[each] for each in opened if not isinstance(each, Sketch)]
    if len(indexes) == len(opened):
        return count_exactly(indexes, labels, by, years, *how)
    sketches = [
        each if isinstance(each, Sketch) else sketch_indexes([each], *how) for each in opened
    ]
    return estimate_regions(sketches, labels, by, years)


def _open(name: str, by: str, options: ScanOptions) -> Sketch | Input:
    if os.path.isdir(name):
        return name
    place = shown(name)
    head, stored = contents.looked_into(place, inputs.stored_chunks(name))
    if contents.is_sketch(head):
        return _sketch_in_scope(place, inputs.unpack(place, stored), by, options)
    if contents.is_summary(head):
        raise InputError(
            f"{place}: a summary holds no URLs or digests; give indexes or a sketch from "
            "cdx-sketch, or leave out --by"
        )
    return name if is_shareable(name) else Opened(place, stored)


def _sketch_in_scope(place: str, chunks: Iterator[bytes], by: str, options: ScanOptions) -> Sketch:
    scope = options.filter if isinstance(options.filter, Filters) else NO_FILTERS

    def keep(year: str, kind: str) -> bool:
        return (kind == URL) == (by == URL) and scope.takes_period(year)

    sketch = parse_sketch(place, chunks, keep)
    if scope.tlds and sketch.tlds != scope.tlds:
        tlds = ",".join(scope.tlds)
        raise UsageError(
            f"{place}: hashes cannot be filtered; make it with cdx-sketch --tld {tlds}"
        )
    if not options.include <= set(sketch.include):
        raise UsageError(f"{place}: it lacks those records; make it with cdx-sketch --include")
    return sketch
