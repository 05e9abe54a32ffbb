"""How alike each two archives are, worked out from their exclusive regions."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple, Protocol


class CountedRegion(Protocol):
    """A region of hosts, URLs or digests."""

    @property
    def archives(self) -> tuple[int, ...]: ...
    @property
    def period(self) -> str | None: ...
    @property
    def members(self) -> int: ...


class ArchivePair(NamedTuple):
    archives: tuple[int, int]  # positions among the files
    period: str | None  # None when the years are summed
    counts: tuple[int, int]  # what each holds in all
    shared: int

    @property
    def jaccard(self) -> float:
        """The share that both hold, of what either holds."""
        return self.shared / (sum(self.counts) - self.shared)

    @property
    def containment(self) -> tuple[float | None, ...]:
        """For each of the two, the share of it that the other holds. None if it is empty."""
        return tuple(self.shared / count if count else None for count in self.counts)


def find_pairs(regions: Iterable[CountedRegion], archives: int) -> list[ArchivePair]:
    """Each pair of that many archives, in each period in which either holds something."""
    held: Counter[tuple[str | None, int]] = Counter()
    shared: Counter[tuple[str | None, tuple[int, int]]] = Counter()
    for region in regions:
        for archive in region.archives:
            held[region.period, archive] += region.members
        for two in combinations(region.archives, 2):
            shared[region.period, two] += region.members
    periods = sorted({period for period, _ in held}, key=str)
    pairs = []
    for first, second in combinations(range(archives), 2):
        for period in periods:
            counts = held[period, first], held[period, second]
            if any(counts):
                pairs.append(
                    ArchivePair((first, second), period, counts, shared[period, (first, second)])
                )
    return pairs
