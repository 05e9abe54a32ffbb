"""Cuts the reading of many indexes into tasks of about equal size."""

import os
from collections.abc import Sequence
from contextlib import suppress

from cdxtally.captures import parts
from cdxtally.captures.containers import Input, Opened, Opening
from cdxtally.captures.parts import Part
from cdxtally.errors import InputError
from cdxtally.io import inputs
from cdxtally.names import is_url

SMALLEST_TASK = 4 << 20
LARGEST_TASK = 1 << 30
_FILE_COST = 200 << 10  # opening a file takes as long as scanning this much
_PARQUET_COST = 16  # for each stored byte, which is densely packed and slower to read


def is_shareable(name: Input) -> bool:
    """Whether another process can read this input. A pipe is ours alone."""
    if isinstance(name, Opened):
        return False
    try:
        return is_url(name) or inputs.file_size(name) is not None
    except InputError:
        return True


def weight(name: str) -> int:
    """About how much work an input is, in bytes."""
    try:
        size = inputs.file_size(name)
    except InputError:  # it fails when its turn comes
        return 0
    if size is None:
        return LARGEST_TASK
    return _FILE_COST + size * (_PARQUET_COST if name.lower().endswith(".parquet") else 1)


def plan(
    names: Sequence[str],
    width: int,
    opening: Opening,
    largest: int = LARGEST_TASK,
    cuts: bool = True,
) -> list[tuple[Part, ...]]:
    """For each task, one part of a big file or a bundle of whole ones."""
    weights = list(map(weight, names))
    # More tasks than workers, so that none waits long for the last.
    target = min(largest, max(SMALLEST_TASK, sum(weights) // (2 * width)))
    tasks: list[tuple[Part, ...]] = []
    bundle: list[Part] = []
    load = 0
    for name, work in zip(names, weights, strict=True):
        pieces = [Part(name)]
        if cuts and width > 1 and work > target and (stamp := inputs.take_stamp(name)):
            with suppress(InputError):
                pieces = parts.split(name, stamp, round(work / target), opening)
        if bundle and (len(pieces) > 1 or load + work > target // 2):
            tasks.append(tuple(bundle))
            bundle, load = [], 0
        if len(pieces) > 1:
            tasks += [(piece,) for piece in pieces]
        else:
            bundle += pieces
            load += work
    return [*tasks, tuple(bundle)] if bundle else tasks


def stored_size(part: Part) -> int:
    if part.end is not None:
        return part.end - part.start
    return os.path.getsize(part.name) if os.path.isfile(part.name) else 0
