"""Reads each input that a ledger does not know by its path, to learn what content it has."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from cdxtally.captures import planning
from cdxtally.captures.containers import Input, Opened
from cdxtally.captures.fingerprint import Fingerprint, search
from cdxtally.errors import CdxtallyError, InputError, explain
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.workers import open_pool
from cdxtally.io import inputs
from cdxtally.io.scratch import set_aside
from cdxtally.names import shown
from cdxtally.summary.tally import Tally
from cdxtally.summary.updates.ledger import Ledger, stamp

_BYTES_PER_WORKER = 64 << 20


class Arrival(NamedTuple):
    """An input, read once for its fingerprint."""

    name: str
    path: str  # a copy, if the input is a pipe or URL
    stamp: str
    content: Fingerprint
    holds: set[str]  # those of the lines that were looked for

    @property
    def place(self) -> str:
        """Its name in the ledger."""
        return os.path.abspath(self.name) if self.path == self.name else shown(self.name)

    def opened(self) -> Input:
        """To read it once more."""
        if self.path == self.name:
            return self.name
        return Opened(shown(self.name), inputs.stored_chunks(self.path))

    def check_unchanged(self) -> None:
        if stamp(self.path) != self.stamp:
            raise CdxtallyError(
                f"{shown(self.name)}: the file changed while it was read; "
                "run again when it is finished"
            )

    def note_in(self, ledger: Ledger) -> None:
        """So that the file need not be opened again."""
        if self.path == self.name:
            ledger.files[self.place] = (self.stamp, self.content.sha256)


def examine(
    names: Sequence[str], tally: Tally, lines: frozenset[str] = frozenset()
) -> list[tuple[str, Arrival | InputError]]:
    """Each input with its fingerprint, or with the reason why it has none.

    `lines` are checksums from other fingerprints, to look for.
    """
    jobs = tally.options.jobs or usable_cores()
    is_shared = list(map(planning.is_shareable, names))
    shared = [name for name, can_share in zip(names, is_shared, strict=True) if can_share]
    worth_it = 1 + sum(map(planning.weight, shared)) // _BYTES_PER_WORKER
    examine_all = partial(_examine_all, lines, tally.space.folder)
    step = 1 + len(shared) // (16 * jobs)
    bundles = (shared[at : at + step] for at in range(0, len(shared), step))
    with open_pool(min(jobs, len(shared), worth_it)) as pool:
        results: Iterator[Arrival | InputError]
        results = iter(list(chain.from_iterable(pool.map(examine_all, bundles))))
    return [
        (name, next(results) if can_share else examine_all([name])[0])
        for name, can_share in zip(names, is_shared, strict=True)
    ]


def _examine_all(
    lines: frozenset[str], folder: str, names: Sequence[str]
) -> list[Arrival | InputError]:
    results: list[Arrival | InputError] = []
    for name in names:
        try:
            results.append(_examine(name, lines, folder))
        except InputError as error:
            results.append(error)
    return results


def _examine(name: str, lines: frozenset[str], folder: str) -> Arrival:
    path = name
    if inputs.file_size(name) is None:  # it is read again, and must be the same each time
        path = set_aside(inputs.stored_chunks(name), folder)
    try:
        return Arrival(name, path, stamp(path), *search(path, lines))
    except OSError as error:
        raise InputError(f"{name}: {explain(error)}") from error
    except InputError as error:
        raise InputError(str(error).replace(path, shown(name))) from error
