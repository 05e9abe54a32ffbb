"""What several archives hold alone and together. The first of them is ours."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from cdxtally.compare.estimates import Estimate
from cdxtally.compare.gaps import MISSING, Gap, Holding
from cdxtally.compare.pairs import Pair, find_pairs
from cdxtally.execution.sorting import Stream, merge, read_run
from cdxtally.report.profiles import TOP, Runs
from cdxtally.summary import cells
from cdxtally.summary.regions import count_regions
from cdxtally.urls import hosts

_BATCHES_AT_ONCE = 16

_Held = list[list[bytes]]  # the fields of one domain's lines in the `Runs.by_domain`


class YearOverlap(NamedTuple):
    """One year's domains."""

    only_ours: int
    shared: int  # ours and at least one other's
    only_others: int
    by_holders: list[int]  # held by one archive, by two, and so on


@dataclass
class Comparison:
    regions: list[Estimate]  # of domains, over all years, largest first; these are exact
    pairs: list[Pair]
    years: dict[int, YearOverlap]
    top_gaps: list[Gap]

    @property
    def domains(self) -> int:
        return sum(region.members for region in self.regions)

    @property
    def missing(self) -> int:
        """The domains that only others hold."""
        return sum(region.members for region in self.regions if region.archives[0] != 0)

    def held_only_by(self, archive: int) -> int:
        return sum(region.members for region in self.regions if region.archives == (archive,))


def compare(runs: Sequence[Runs], our_suffixes: set[str]) -> Comparison:
    """A domain under one of `our_suffixes` may be in that row of ours, so it is no top gap."""
    counts: Counter[tuple[bytes, ...]] = Counter()
    lacked = _lacked(merge([read_run(run.by_domain) for run in runs]), counts)
    certain = (held for held in lacked if not _may_be_ours(held[0][0].decode(), our_suffixes))
    # Domains come in order and nlargest is stable, so ties go by name, as in cdx-gaps.
    top_gaps = [_gap(held, len(runs)) for held in heapq.nlargest(TOP, certain, key=_rank)]
    regions = [
        Estimate(tuple(map(int, positions)), None, count, count, count)
        for positions, count in counts.items()
    ]
    years = _by_year(cells.folded(merge([read_run(run.by_year) for run in runs])), len(runs))
    return Comparison(largest_first(regions), find_pairs(regions, len(runs)), years, top_gaps)


def largest_first(regions: Sequence[Estimate]) -> list[Estimate]:
    return sorted(regions, key=lambda region: (-region.members, region.archives))


def _lacked(stream: Stream, counts: Counter[tuple[bytes, ...]]) -> Iterator[_Held]:
    """The domains that ours lacks. On the way, `counts` learns every domain's holders."""
    position = itemgetter(1)
    for _, lines in groupby(map(bytes.split, chain.from_iterable(stream)), itemgetter(0)):
        held = list(lines)
        holders = tuple(map(position, held))
        counts[holders] += 1
        if int(holders[0]) != 0:
            yield held


def _may_be_ours(domain: str, our_suffixes: set[str]) -> bool:
    if domain == hosts.UNKNOWN_HOST:
        return True
    return bool(our_suffixes) and hosts.second_level(domain) in our_suffixes


def _rank(held: _Held) -> tuple[int, int]:
    return len(held), sum([int(fields[2]) for fields in held])


def _gap(held: _Held, archives: int) -> Gap:
    holdings: list[Holding | None] = [None] * archives
    for _, position, captures, last_year in held:
        holdings[int(position)] = Holding(int(captures), int(last_year))
    return Gap(held[0][0].decode(), MISSING, tuple(holdings))


def _by_year(stream: Iterator[list[bytes]], archives: int) -> dict[int, YearOverlap]:
    """Regions are boiled down as they come, since many archives have very many of them."""
    counts: Counter[tuple[int, bool, int]] = Counter()  # by year, "in ours" and holders
    while regions := count_regions(islice(stream, _BATCHES_AT_ONCE), archives):
        for region in regions:
            key = int(region.period or 0), region.archives[0] == 0, len(region.archives)
            counts[key] += region.hosts
    seen = [year for year, _, _ in counts]
    overlaps = {}
    for year in range(min(seen, default=1), max(seen, default=0) + 1):
        ours = [counts[year, True, holders + 1] for holders in range(archives)]
        others = [counts[year, False, holders + 1] for holders in range(archives)]
        by_holders = [sum(both) for both in zip(ours, others, strict=True)]
        overlaps[year] = YearOverlap(ours[0], sum(ours[1:]), sum(others), by_holders)
    return overlaps
