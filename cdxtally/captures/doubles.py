"""Warns when the inputs of one scan hold the same captures, from a quick sample of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.samples import FEWEST_SHARED, LARGE_SHARE, CaptureSample, in_common
from cdxtally.messages import some
from cdxtally.names import shown
from cdxtally.native.columns import negated, sort, take
from cdxtally.native.groups import Dictionary
from cdxtally.native.samples import (
    HASH_SIZE,
    LARGEST_HASH,
    Hashes,
    hash_column,
    quick_hashes,
    smallest,
    values_of,
)
from cdxtally.native.texts import changes, render

# The more inputs, the fewer hashes of each, so that time and memory stay small.
_HASHES_IN_ALL, _FEWEST_HASHES, _MOST_HASHES = 1 << 15, 16, 512
_SHOWN_WARNINGS, _SHOWN_NAMES = 3, 5


class Sampler:
    """The sample of one part. Show it batches before they are judged, which copies columns."""

    def __init__(self, size: int) -> None:
        self._kept = self._found = b""
        self._size, self._limit = size, LARGEST_HASH

    def add(self, batch: Batch) -> None:
        columns = batch.key, batch.url, batch.timestamp, batch.digest
        if not self._kept and (count := len(batch)) > 2 * self._size:
            # Most of the work is for the first batch, and its sample will hardly reach further.
            guess = LARGEST_HASH * 3 * self._size // (2 * count)
            self._found += quick_hashes(*columns, guess)
            if self.hashes() and self._limit <= guess:
                return
        self._found += quick_hashes(*columns, self._limit)
        if len(self._found) >= HASH_SIZE * self._size:
            self.hashes()

    def hashes(self) -> Hashes:
        if self._found:
            self._kept, self._found = smallest(self._kept + self._found, self._size), b""
            if len(self._kept) == HASH_SIZE * self._size:
                self._limit = values_of(self._kept)[-1]
        return self._kept


class Doubles:
    """The samples of a scan's inputs. A single input needs none."""

    def __init__(self, inputs: int) -> None:
        share = _HASHES_IN_ALL // max(inputs, 1)
        self.sample_size = min(max(share, _FEWEST_HASHES), _MOST_HASHES) if inputs > 1 else 0
        self._names: list[str] = []
        self._samples: list[CaptureSample] = []

    def add(self, name: str, parts: Sequence[Hashes]) -> None:
        """An input, with the samples of its parts."""
        if hashes := b"".join(parts):
            hashes = smallest(hashes, self.sample_size) if len(parts) > 1 else hashes
            self._names.append(name)
            self._samples.append(CaptureSample(hashes, len(hashes) < HASH_SIZE * self.sample_size))

    def warn(self, account: Account) -> None:
        findings = list(self._findings())
        if (more := len(findings) - _SHOWN_WARNINGS) > 0:
            findings[_SHOWN_WARNINGS:] = [f"the same goes for {some(more, 'more input')}"]
        earlier = sum(kind.startswith("doubles") for kind in account.warnings)
        for number, finding in enumerate(findings, earlier):
            account.warnings[f"doubles {number:04}"] = finding

    def _findings(self) -> Iterator[str]:
        for position, (repeats, others) in sorted(self._repeats().items()):
            sample = self._samples[position]
            # Many small inputs may make up a big one, and be too small for its sample one by one.
            is_much = repeats >= max(FEWEST_SHARED, LARGE_SHARE * sample.size)
            names = [
                shown(self._names[other])
                for other, seen in sorted(others.items(), key=lambda item: (-item[1], item[0]))
                if is_much or _is_double(sample, seen, self._samples[other])
            ]
            if names:
                yield _warning(shown(self._names[position]), names, repeats / sample.size)

    def _repeats(self) -> dict[int, tuple[int, Counter[int]]]:
        """By input: how many of its sampled captures smaller inputs have too, and which have."""
        if len(self._samples) < 2:
            return {}
        every = b"".join(sample.hashes for sample in self._samples)
        if len(Dictionary().encode(hashes := hash_column(every))[1]) == len(hashes):
            return {}
        hashes = sort(hashes)
        wanted = set(values_of(render([take(hashes, negated(changes(hashes)))])))
        largest: dict[int, int] = {}  # for each hash, the largest input that has it
        shared: dict[int, set[int]] = defaultdict(set)
        others: dict[int, Counter[int]] = defaultdict(Counter)
        for at, sample in sorted(enumerate(self._samples), key=lambda at: _smallness(at[1])):
            for value in wanted.intersection(values_of(sample.hashes)):
                if (holder := largest.setdefault(value, at)) != at:
                    shared[holder].add(value)
                    others[holder][at] += 1
        return {holder: (len(values), others[holder]) for holder, values in shared.items()}


def _is_double(sample: CaptureSample, seen: int, other: CaptureSample) -> bool:
    """A warning does little harm, so even a tiny input draws one if all of it is repeated."""
    return (other.is_whole and seen == other.size) or in_common(sample, seen, other).is_large


def _smallness(sample: CaptureSample) -> tuple[int, int]:
    return sample.limit, -sample.size


def _warning(name: str, others: list[str], share: float) -> str:
    if others == [name] * len(others):
        return f"{name} is given more than once, and counts each time; name it once"
    listed = ", ".join(others[:_SHOWN_NAMES]) + (" and others" if others[_SHOWN_NAMES:] else "")
    amount = "all" if share == 1 else f"about {max(share, 0.01):.0%}"
    fix = (
        "name only the files that you need, such as one index of the whole crawl"
        if len(others) > 1
        else "name only one of the two"
    )
    return (
        f"{name}: {amount} of its captures are also in {listed}, so they count twice or more; "
        f"{fix}, or drop the repeats first with cdx-select --unique"
    )
