"""The regions of URLs or digests that archives hold alone and together, from their sketches."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cdxtally import messages
from cdxtally.compare.digests import comparable_algorithms
from cdxtally.compare.sketches import URL, Sketch, load, union

_Z = 1.96  # 95%
_ALL_REGIONS_UP_TO = 5  # archives; ten would have 1,023
_FEW_HASHES = 100


class Estimate(NamedTuple):
    """The URLs or digests that exactly these archives hold in one period."""

    archives: tuple[int, ...]  # positions among the files
    period: str | None  # None when the years are taken together
    estimate: int
    low: int  # 95% bounds; all three are equal when the count is exact
    high: int

    @property
    def members(self) -> int:
        return self.estimate


def archives_in(bits: int) -> tuple[int, ...]:
    return tuple(at for at in range(bits.bit_length()) if bits >> at & 1)


def kinds_to_compare(
    used: Mapping[str | None, Sequence[set[str]]], labels: Sequence[str], by: str
) -> dict[str | None, set[str]]:
    """For each period: URLs, or those of the archives' digest algorithms that can be compared."""
    return {period: {URL} for period in used} if by == URL else comparable_algorithms(used, labels)


def estimate_regions(
    sketches: Sequence[Sketch], labels: Sequence[str], by: str = "url", years: bool = True
) -> list[Estimate]:
    """Regions by archives and then by period. `by` is `url` or `digest`; labels are for messages.

    Digests that cannot be compared draw a warning, or a CdxtallyError if no others are left.
    """
    _check_alike(sketches, labels)
    used: dict[str | None, list[set[str]]] = {}
    for position, sketch in enumerate(sketches):
        for year, kind in sketch.samples:
            if (kind == URL) == (by == URL):
                kinds = used.setdefault(year if years else None, [set() for _ in sketches])
                kinds[position].add(kind)
    wanted = kinds_to_compare(used, labels, by)
    estimates: list[Estimate] = []
    for period, shared in wanted.items():
        thetas = [_theta(sketch, period, shared) for sketch in sketches]
        estimates += _regions(thetas, period, labels)
    return sorted(estimates)


def _check_alike(sketches: Sequence[Sketch], labels: Sequence[str]) -> None:
    for flag, values in (
        ("--tld", [sketch.tlds for sketch in sketches]),
        ("--include", [sketch.include for sketch in sketches]),
    ):
        if len(set(values)) > 1:
            each = zip(labels, values, strict=True)
            shown = "; ".join(f"{label}: {','.join(value) or 'none'}" for label, value in each)
            messages.warn(f"the sketches were made with different {flag} ({shown})", once=flag)


def _theta(sketch: Sketch, period: str | None, kinds: set[str]) -> Any:
    names = [name for name in sketch.samples if period in (name[0], None) and name[1] in kinds]
    return union(load(sketch.samples[name]) for name in names)


def _regions(thetas: list[Any], period: str | None, labels: Sequence[str]) -> Iterator[Estimate]:
    """Below the lowest theta each sketch has all of its archive's hashes, so those are one random
    sample of the union, in which every member's holders are known. One pass over it gives all
    regions, where the library's set operations would need a pass for each."""
    present = [at for at, theta in enumerate(thetas) if not theta.is_empty()]
    limit, share = min((theta.theta64, theta.theta) for theta in thetas)
    holders: dict[int, int] = {}
    for at in present:
        sampled = [value for value in thetas[at] if value < limit]
        for value in sampled:
            holders[value] = holders.get(value, 0) | 1 << at
        if share < 1 and len(sampled) < _FEW_HASHES:
            text = f"{labels[at]} is too small beside the largest archive for close estimates"
            messages.warn(f"{text}; mind the bounds, or compare the indexes", once=text)
    counts = Counter(holders.values())
    if share < 1 and len(present) <= _ALL_REGIONS_UP_TO:  # one that the sample missed may exist
        for subset in range(1, 1 << len(present)):
            counts.setdefault(sum(1 << present[at] for at in archives_in(subset)), 0)
    for bits, count in counts.items():
        archives = archives_in(bits)
        most = min(math.ceil(thetas[at].get_upper_bound(3)) for at in archives)
        numbers = (min(number, most) for number in scaled_up(count, share))
        yield Estimate(archives, period, *numbers)


def scaled_up(count: int, share: float) -> tuple[int, int, int]:
    """The size of a set, and its bounds, if a sample of that share of it has `count` members.

    The bounds are the score interval of a binomial, with a continuity correction.
    """
    if share == 1:
        return count, count, count
    spread = _Z**2 * (1 - share)
    below, above = max(count - 0.5, 0), count + 0.5
    low = below + spread / 2 - math.sqrt(spread * below + spread**2 / 4)
    high = above + spread / 2 + math.sqrt(spread * above + spread**2 / 4)
    return round(count / share), max(count, math.floor(low / share)), math.ceil(high / share)
