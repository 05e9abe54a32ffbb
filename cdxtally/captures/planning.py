"""Cuts the reading of many indexes into tasks that keep every worker busy to the end."""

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
_STRAGGLER = 32 << 20  # below this a second thread gains nothing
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
    total = left = sum(weights)

    def target(left: int) -> int:
        """Tasks shrink toward the end, so that no worker waits long for the last."""
        share = max(left * 4 // (5 * width), total // (32 * width)) if width > 1 else largest
        return min(largest, max(SMALLEST_TASK, share))

    tasks: list[tuple[Part, ...]] = []
    bundle: list[Part] = []
    room = 0
    for name, work in zip(names, weights, strict=True):
        pieces = [Part(name)]
        if cuts and width > 1 and work > target(left) and (stamp := inputs.take_stamp(name)):
            offsets, done = [], 0
            while work - done > 1.5 * (step := target(left - done)):
                offsets.append((done := done + step) * stamp.size // work)
            with suppress(InputError):
                pieces = parts.split(name, stamp, offsets, opening)
        if bundle and (len(pieces) > 1 or work > room):
            tasks.append(tuple(bundle))
            bundle = []
        if len(pieces) > 1:
            tasks += [(piece,) for piece in pieces]
        else:
            room = (room if bundle else target(left) // 2) - work
            bundle += pieces
        left -= work
    return [*tasks, tuple(bundle)] if bundle else tasks


def stragglers(tasks: Sequence[tuple[Part, ...]], width: int) -> set[tuple[Part, ...]]:
    """Big files that could not be cut, and start so late that each will have a core to spare."""
    last = tasks[len(tasks) - width // 2 :]
    return {task for task in last if task[0].end is None and stored_size(task[0]) > _STRAGGLER}


def stored_size(part: Part) -> int:
    if part.end is not None:
        return part.end - part.start
    return os.path.getsize(part.name) if os.path.isfile(part.name) else 0
