"""One pass over an archive's cells, for its profile."""

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress, count
from operator import add

from cdxtally.errors import InputError
from cdxtally.execution.sorting import Sorter
from cdxtally.names import shown
from cdxtally.native.columns import (
    Column,
    Ids,
    Mask,
    as_ids,
    negated,
    numbers_of,
    take_items,
)
from cdxtally.native.texts import changes, choose, has_any, last_fields
from cdxtally.report.loading import Loaded
from cdxtally.report.profiles import NO_TLD, TOP, Profile, Tld, Turnover
from cdxtally.report.sizes import COUNTERS, UNSIZED, Amount, amount_of, unsized_columns
from cdxtally.summary import cells
from cdxtally.summary.columns import Numbers, counters_of, encode, sum_by
from cdxtally.summary.joining import join

_SUMS = (*COUNTERS, *UNSIZED)
_TOO_LARGE = 10**30  # beyond any archive, and well within what a chart can scale
_ID = 4  # bytes


def read_profile(archive: Loaded) -> Profile:
    tally = _Tally(Sorter(archive.sorter.folder, 1 << 20), has_tops=archive.position == 0)
    for batch in filter(None, archive.sorter.columns()):
        tally.add(batch)
    tally.end_host()
    if any(max(sums) > _TOO_LARGE for sums in tally.sums.values()):
        place = shown(archive.summary.name)
        raise InputError(f"{place}: a counter is too large to be true; make the file again")
    years = range(min(tally.sums, default=1), max(tally.sums, default=0) + 1)
    return Profile(
        archive.summary,
        archive.survey,
        {year: Counter(dict(zip(_SUMS, tally.sums[year], strict=True))) for year in years},
        {year: _turnover(tally.steps, year) for year in years},
        dict(tally.top),
        heapq.nlargest(TOP, tally.all_tlds(), key=lambda tld: tld.domains),
        sum(1 for _ in tally.all_tlds()),
        archive.misdated,
        archive.lumped,
    )


class _Tally:
    """Adds up one archive's sorted cells.

    They are not folded first, since a month or a subdomain without sizes would no longer show.
    """

    def __init__(self, tlds: Sorter, has_tops: bool) -> None:
        self.sums: defaultdict[int, list[int]] = defaultdict(lambda: [0] * len(_SUMS))  # by year
        self.steps: Counter[tuple[int, int]] = Counter()  # a domain's previous year, or 0, and this
        self.top: list[tuple[str, Amount]] = []
        self._tlds = tlds  # a sorter, since junk hosts can bring any number of them
        self._has_tops = has_tops
        # The last cell so far, whose host may go on in the next batch.
        self._host, self._year = b"", 0
        self._host_sums: Counter[str] = Counter()

    def add(self, batch: Column) -> None:
        hosts, counters = cells.hosts_of(batch), counters_of(batch, len(COUNTERS))
        columns = [*counters, *unsized_columns(counters)]
        periods, ids = encode(cells.periods_of(batch))
        years = [int(period[:4]) for period in periods]
        for (period,), (_, *sums) in sum_by([numbers_of(ids)], columns).items():
            self.sums[years[period]] = list(map(add, self.sums[years[period]], sums))
        if is_new := hosts[0] != self._host:
            self.end_host()
        starts = bytes([is_new]) + changes(hosts)[1:]
        self._add_steps(starts, ids, years)
        if self._has_tops:
            self._add_tlds(hosts, starts, columns)
            self._add_top(batch, hosts, columns)
        self._host, self._year = hosts[-1], years[numbers_of(ids)[-1]]

    def end_host(self) -> None:
        """Hosts come in order and nlargest is stable, so ties go by name."""
        if self._host_sums:
            self.top.append((self._host.decode(), amount_of(self._host_sums)))
            self.top = heapq.nlargest(TOP, self.top, key=lambda item: item[1].captures)
        self._host, self._year, self._host_sums = b"", 0, Counter()

    def _add_steps(self, starts: Mask, ids: Ids, years: Sequence[int]) -> None:
        """`starts` marks each host's first cell, and `ids` are positions in `years`."""
        for at, hosts in _counted(take_items(ids, starts)).items():
            self.steps[0, years[at]] += hosts
        years, follows = [*years, self._year], negated(starts)
        before = as_ids([len(years) - 1]) + ids[:-_ID]
        pairs = [numbers_of(take_items(each, follows)) for each in (before, ids)]
        for (last, now), (hosts,) in sum_by(pairs, []).items():
            if years[last] != years[now]:
                self.steps[years[last], years[now]] += hosts

    def _add_top(self, batch: Column, hosts: Column, columns: Sequence[Numbers]) -> None:
        least = self.top[-1][1].captures if len(self.top) == TOP else 0
        chosen = {hosts[0], hosts[-1]}  # these may have more cells in other batches
        for rows in join([batch], 1, 1):
            [[captures]] = rows.counters
            if max(captures) > least:
                larger = compress(count(), map(least.__lt__, captures))
                chosen.update(
                    rows.hosts[at] for at in heapq.nlargest(TOP, larger, captures.__getitem__)
                )
        for host in sorted(chosen):
            if host != self._host:
                self.end_host()
            own = slice(bisect_left(hosts, host), bisect_right(hosts, host))
            self._host = host
            self._host_sums.update(dict(zip(_SUMS, [sum(c[own]) for c in columns], strict=True)))

    def _add_tlds(self, hosts: Column, starts: Mask, columns: Sequence[Numbers]) -> None:
        endings, ids = encode(choose(has_any(hosts, b"."), last_fields(hosts, b".", 1), b""))
        domains, lines = _counted(take_items(ids, starts)), []
        for (at,), (_, *sums) in sum_by([numbers_of(ids)], columns).items():
            name = endings[at] if endings[at] and not endings[at].isdigit() else NO_TLD.encode()
            amount = amount_of(dict(zip(_SUMS, sums, strict=True)))
            lines.append(b"%b 0 %d %d %d %d" % (name, domains.get(at, 0), *amount))
        self._tlds.add(lines)

    def all_tlds(self) -> Iterator[Tld]:
        for cell in chain.from_iterable(cells.folded(self._tlds.columns())):
            name, _, domains, *amount = cell.decode().split(" ")
            yield Tld(name, int(domains), Amount(*map(int, amount)))


def _counted(ids: Ids) -> dict[int, int]:
    return {at: rows for (at,), (rows,) in sum_by([numbers_of(ids)], []).items()}


def _turnover(steps: Counter[tuple[int, int]], year: int) -> Turnover:
    def held(wanted: int) -> int:
        return sum(domains for (_, present), domains in steps.items() if present == wanted)

    new, kept = steps[0, year], steps[year - 1, year]
    return Turnover(new, held(year) - new - kept, kept, held(year - 1) - kept)
