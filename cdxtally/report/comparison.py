"""What several archives hold alone and together. The first of them is ours."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import NamedTuple

from cdxtally.compare.estimates import Estimate
from cdxtally.compare.pairs import ArchivePair, find_pairs
from cdxtally.execution.sorting import merge
from cdxtally.native.columns import both, look_up, negated, numbers_of, take_items
from cdxtally.native.groups import dictionary_of
from cdxtally.native.texts import last_fields
from cdxtally.report.loading import Loaded
from cdxtally.summary import cells
from cdxtally.summary.columns import sum_by, take_numbers
from cdxtally.summary.joining import Joined, join
from cdxtally.urls import hosts

MOST_GAPS = 1000


class YearOverlap(NamedTuple):
    """One year's domains."""

    only_ours: int
    shared: int  # ours and at least one other's
    only_others: int
    by_holders: list[int]  # held by one archive, by two, and so on


class TopGap(NamedTuple):
    domain: str
    holders: int
    captures: int  # in all its holders
    holdings: dict[int, tuple[int, int]]  # by a holder's position: its captures and its last year


@dataclass
class ArchiveComparison:
    regions: list[Estimate]  # of domains, over all years, largest first; these are exact
    pairs: list[ArchivePair]
    years: dict[int, YearOverlap]
    top_gaps: list[TopGap]
    doubtful: int  # domains that count as missing, but may be inside a row of ours

    @property
    def domains(self) -> int:
        return sum(region.members for region in self.regions)

    @property
    def missing(self) -> int:
        """The domains that only others hold."""
        return sum(region.members for region in self.regions if region.archives[0] != 0)

    def held_only_by(self, archive: int) -> int:
        return sum(region.members for region in self.regions if region.archives == (archive,))


def compare(archives: Sequence[Loaded]) -> ArchiveComparison:
    """A domain that may be inside a shared row of ours, such as `co.uk`, is no top gap."""
    counts: Counter[tuple[int, ...]] = Counter()
    yearly: Counter[tuple[int, bool, int]] = Counter()  # by year, "in ours" and holders
    gaps = _Gaps(archives[0].lumped)
    for batch in cells.folded(merge([archive.sorter.columns() for archive in archives])):
        for rows in join([batch], len(archives), 1):
            for (held,), (domains,) in sum_by([numbers_of(rows.holder_ids)], []).items():
                counts[rows.holder_sets[held]] += domains
            gaps.add(rows)
        for rows in join([batch], len(archives), 0, by_period=True):
            keys = [numbers_of(rows.period_ids), numbers_of(rows.holder_ids)]
            for (at, held), (domains,) in sum_by(keys, []).items():
                holders = rows.holder_sets[held]
                yearly[int(rows.periods[at]), holders[0] == 0, len(holders)] += domains
    regions = [Estimate(holders, None, size, size, size) for holders, size in counts.items()]
    pairs, years = find_pairs(regions, len(archives)), _by_year(yearly, len(archives))
    return ArchiveComparison(largest_first(regions), pairs, years, gaps.ranked(), gaps.doubtful)


def largest_first(regions: Sequence[Estimate]) -> list[Estimate]:
    return sorted(regions, key=lambda region: (-region.members, region.archives))


class _Gaps:
    """Keeps the domains that ours lacks and that rank highest, as cdx-gaps ranks them."""

    def __init__(self, our_suffixes: frozenset[str]) -> None:
        self.doubtful = 0
        endings = *our_suffixes, hosts.UNKNOWN_HOST  # of two labels
        self._doubtful = dictionary_of([name.encode() for name in endings])
        self._best: list[TopGap] = []
        self._least = 0, 0  # the holders and captures that a newcomer must beat

    def add(self, rows: Joined) -> None:
        sets, ids = rows.holder_sets, numbers_of(rows.holder_ids)
        lacked = look_up(rows.holder_ids, bytes(holders[0] != 0 for holders in sets))
        doubtful = self._doubtful.holds(last_fields(rows.hosts, b".", 2))
        self.doubtful += both(lacked, doubtful).count(1)
        lacked = both(lacked, negated(doubtful))
        captures = [counters[0] for counters in rows.counters]
        holders = look_up(take_items(rows.holder_ids, lacked), bytes(map(len, sets)))
        totals = map(sum, zip(*(take_numbers(each, lacked) for each in captures[1:]), strict=True))
        ranks = list(zip(holders, totals, strict=True))
        is_high = map(self._least.__lt__, ranks)
        for row, rank in compress(zip(compress(count(), lacked), ranks, strict=True), is_high):
            holdings = {at: (captures[at][row], rows.last[at][row]) for at in sets[ids[row]]}
            self._best.append(TopGap(rows.hosts[row].decode(), *rank, holdings))
        if len(self._best) > 2 * MOST_GAPS:
            self._best = self.ranked()
            self._least = self._best[-1].holders, self._best[-1].captures

    def ranked(self) -> list[TopGap]:
        """Domains come in order and nlargest is stable, so ties go by name."""
        return heapq.nlargest(MOST_GAPS, self._best, key=lambda gap: (gap.holders, gap.captures))


def _by_year(counts: Counter[tuple[int, bool, int]], archives: int) -> dict[int, YearOverlap]:
    seen = [year for year, _, _ in counts]
    overlaps = {}
    for year in range(min(seen, default=1), max(seen, default=0) + 1):
        ours = [counts[year, True, holders + 1] for holders in range(archives)]
        others = [counts[year, False, holders + 1] for holders in range(archives)]
        by_holders = [sum(both) for both in zip(ours, others, strict=True)]
        overlaps[year] = YearOverlap(ours[0], sum(ours[1:]), sum(others), by_holders)
    return overlaps
