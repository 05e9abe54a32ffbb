"""Decides what an input is to a ledger: known, new, or too like a known batch to be counted."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from cdxtally.captures import planning
from cdxtally.captures.fingerprint import SAMPLES, Fingerprint, prefix_hashes, search
from cdxtally.errors import InputError, explain
from cdxtally.execution.workers import open_pool
from cdxtally.io import inputs
from cdxtally.io.scratch import set_aside
from cdxtally.names import shown
from cdxtally.summary.ledger import Batch, Ledger, stamp

_BYTES_PER_WORKER = 64 << 20


class Arrival(NamedTuple):
    """An input, read once for its fingerprint."""

    name: str
    path: str  # a copy, if the input is a pipe or URL
    stamp: str
    content: Fingerprint
    holds: set[str]  # the samples of known batches that occur in it

    @property
    def place(self) -> str:
        """Its name in the ledger."""
        return os.path.abspath(self.name) if self.path == self.name else shown(self.name)


def is_unchanged(name: str, ledger: Ledger) -> bool:
    """Whether the ledger knows this very file, so that it need not be opened."""
    seen = ledger.files.get(os.path.abspath(name))
    return seen is not None and os.path.isfile(name) and seen[0] == stamp(name)


def examine(
    names: Sequence[str], samples: frozenset[str], folder: str, jobs: int
) -> Iterator[tuple[str, Arrival | InputError]]:
    """Each input with its fingerprint, or with the reason why it has none."""
    shared = [name for name in names if planning.is_shareable(name)]
    pipes = [name for name in names if not planning.is_shareable(name)]
    worth_it = 1 + sum(map(planning.weight, shared)) // _BYTES_PER_WORKER
    examine_all = partial(_examine_all, samples, folder)
    step = 1 + len(shared) // (16 * jobs)
    bundles = (shared[at : at + step] for at in range(0, len(shared), step))
    with open_pool(min(jobs, len(shared), worth_it)) as pool:
        results = list(chain.from_iterable(pool.map(examine_all, bundles)))
    return zip(shared + pipes, results + examine_all(pipes), strict=True)


def _examine_all(
    samples: frozenset[str], folder: str, names: Sequence[str]
) -> list[Arrival | InputError]:
    results: list[Arrival | InputError] = []
    for name in names:
        try:
            results.append(_examine(name, samples, folder))
        except InputError as error:
            results.append(error)
    return results


def _examine(name: str, samples: frozenset[str], folder: str) -> Arrival:
    path = name
    if inputs.file_size(name) is None:  # it is read twice, and must be the same both times
        path = set_aside(inputs.stored_chunks(name), folder)
    try:
        return Arrival(name, path, stamp(path), *search(path, samples))
    except OSError as error:
        raise InputError(f"{name}: {explain(error)}") from error
    except InputError as error:
        raise InputError(str(error).replace(path, shown(name))) from error


class Relatives:
    """Finds a known batch that shares records with a new one."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._by_sample: dict[str, list[Batch]] = defaultdict(list)
        for batch in ledger.batches.values():
            self.add(batch)

    def add(self, batch: Batch) -> None:
        for sample in {*batch.content.first, *batch.content.last}:
            self._by_sample[sample].append(batch)

    def samples(self) -> frozenset[str]:
        return frozenset(self._by_sample)

    def check(self, arrival: Arrival) -> None:
        new = arrival.content
        held = {*arrival.holds, *new.first, *new.last}
        alike = [batch for sample in sorted(held) for batch in self._by_sample.get(sample, ())]
        alike += filter(None, [self._last_at(arrival.place)])
        known = {batch.content.sha256: batch for batch in alike}
        sizes = {batch.content.size for batch in alike if batch.content.size < new.size}
        if starts := [known[sha] for sha in prefix_hashes(arrival.path, sizes) if sha in known]:
            added = f"tail -c +{starts[-1].content.size + 1} of its uncompressed content"
            raise _refusal(arrival, starts[-1], "has grown since it was counted as", added)
        for batch in known.values():
            old = batch.content
            samples = {*old.first, *old.last}
            shared, is_smaller = len(held & samples), new.size < old.size
            if is_smaller and new.first and new.first == old.first[: len(new.first)]:
                raise _refusal(arrival, batch, "is a partial copy of")
            # The new end of a grown file may come after that file was marked as seen.
            is_its_end = is_smaller and not batch.counted and held.isdisjoint(old.first[:1])
            if (shared >= SAMPLES or 2 * shared > len(samples)) and not is_its_end:
                raise _refusal(arrival, batch, "holds records of")

    def _last_at(self, place: str) -> Batch | None:
        _, sha256 = self._ledger.files.get(place, ("", ""))
        batch = self._ledger.batches.get(sha256)
        return batch if batch and batch.content.first else None


def _refusal(arrival: Arrival, batch: Batch, relation: str, added: str = "if any") -> InputError:
    return InputError(
        f"{shown(arrival.name)}: it {relation} {batch.name} ({batch.added}), so records "
        f"would count twice; add its new lines ({added}) as a batch of their own, "
        "then record it with --mark-seen"
    )
