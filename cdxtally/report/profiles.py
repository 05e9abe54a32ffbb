"""Everything that the report says about one archive, from one pass over its cells."""

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from operator import add, sub
from typing import NamedTuple

from cdxtally.errors import InputError
from cdxtally.execution.sorting import Sorter
from cdxtally.names import shown
from cdxtally.native.columns import Column, numbers_of, pick, to_list
from cdxtally.native.texts import choose, has_any, last_fields
from cdxtally.report.display import units
from cdxtally.report.inputs import Summary
from cdxtally.report.loading import Loaded
from cdxtally.report.sizes import COUNTERS, UNSIZED, Amount, amount_of, unsized_columns
from cdxtally.summary import cells
from cdxtally.summary.columns import CellColumns, Numbers, as_columns, encode, sum_by
from cdxtally.summary.host_rules import HostSurvey
from cdxtally.summary.joining import join

TOP = 15
NO_TLD = "(none)"

_SUMS = (*COUNTERS, *UNSIZED)
_TOO_LARGE = 10**30  # beyond any archive, and well within what a chart can scale


class Tld(NamedTuple):
    name: str
    domains: int
    amount: Amount


class Turnover(NamedTuple):
    """What became of an archive's domains in one year."""

    new: int  # never captured before
    returned: int  # captured before, but not in the year before
    kept: int  # captured in the year before too
    lost: int  # captured in the year before, but not in this one

    @property
    def held(self) -> int:
        return self.new + self.returned + self.kept


@dataclass
class Profile:
    summary: Summary
    survey: HostSurvey
    counters: dict[int, Counter[str]]  # for every year from the first to the last
    turnover: dict[int, Turnover]
    top_domains: dict[str, Amount]  # this and the next two are for ours only
    top_tlds: list[Tld]
    tlds: int
    misdated: int  # captures that are left out, since no web archive has such a year
    lumped: frozenset[str]  # rows such as `co.uk`, which stand for every domain below them

    @property
    def label(self) -> str:
        return self.summary.label

    @property
    def years(self) -> list[int]:
        return list(self.counters)

    @cached_property
    def total(self) -> Counter[str]:
        return sum(self.counters.values(), Counter())

    @property
    def domains(self) -> int:
        return sum(year.new for year in self.turnover.values())

    def amount(self, kind: str = "total", year: int | None = None) -> Amount:
        return amount_of(self.total if year is None else self.counters[year], kind)

    def accounted(self, outcome: str) -> int | None:
        """The index lines that the description gives under a name such as `rejected`."""
        description = self.summary.description
        told = (description.account or {}).get(outcome) if description else None
        if isinstance(told, dict):
            return sum(number for number in told.values() if isinstance(number, int))
        return told if isinstance(told, int) else None

    @property
    def filtered(self) -> int:
        description = self.summary.description
        left_out = (description.account or {}).get("left_out") if description else None
        return left_out.get("filter", 0) if isinstance(left_out, dict) else 0

    @property
    def is_partial(self) -> bool:
        """Whether the summary is known to lack a part of its archive."""
        description = self.summary.description
        return bool(self.filtered or (description and description.failed_inputs))

    @property
    def described_unsized(self) -> int:
        return self.accounted("size_unknown") or 0

    @property
    def hidden_unsized(self) -> bool:
        """Whether the description knows of captures without a size that the rows do not show."""
        return self.described_unsized > self.amount().unsized

    @property
    def has_all_sizes(self) -> bool:
        return not (self.amount().unsized or self.hidden_unsized)

    @property
    def has_revisits(self) -> bool:
        description = self.summary.description
        return description is not None and "revisit" in (description.include or ())


def https_share(counter: Mapping[str, int]) -> float | None:
    """The share of HTTPS among the captures whose scheme is known."""
    return units.ratio(counter["n_https"], counter["n_https"] + counter["n_http"])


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
        found = as_columns(batch)
        columns = [*found.counters, *unsized_columns(found.counters)]
        years = [int(period[:4]) for period in found.periods]
        for (period,), (_, *sums) in sum_by([numbers_of(found.period_ids)], columns).items():
            self.sums[years[period]] = list(map(add, self.sums[years[period]], sums))
        if found.hosts[0] != self._host:
            self.end_host()
        self._add_steps(found, years)
        if self._has_tops:
            self._add_tlds(found, columns)
            self._add_top(batch, found, columns)
        self._host, self._year = found.hosts[-1], years[numbers_of(found.period_ids)[-1]]

    def end_host(self) -> None:
        """Hosts come in order and nlargest is stable, so ties go by name."""
        if self._host_sums:
            self.top.append((self._host.decode(), amount_of(self._host_sums)))
            self.top = heapq.nlargest(TOP, self.top, key=lambda item: item[1].captures)
        self._host, self._year, self._host_sums = b"", 0, Counter()

    def _add_steps(self, found: CellColumns, years: Sequence[int]) -> None:
        periods, hosts = numbers_of(found.period_ids), numbers_of(found.host_ids)
        steps = Counter({(self._year, years[periods[0]]): 1})
        is_first = list(map(sub, hosts[1:], hosts))
        for (first, before, now), (count,) in sum_by(
            [is_first, periods[:-1], periods[1:]], []
        ).items():
            steps[0 if first else years[before], years[now]] += count
        self.steps.update({step: count for step, count in steps.items() if step[0] != step[1]})

    def _add_top(self, batch: Column, found: CellColumns, columns: Sequence[Numbers]) -> None:
        captures = list(chain.from_iterable(part.counters[0][0] for part in join([batch], 1, 1)))
        least = self.top[-1][1].captures if len(self.top) == TOP else 0
        positions, ids = range(len(captures)), numbers_of(found.host_ids)
        larger = compress(positions, map(least.__lt__, captures)) if max(captures) > least else ()
        # The first and the last host may have more cells in other batches.
        for host in sorted({0, *heapq.nlargest(TOP, larger, captures.__getitem__), positions[-1]}):
            if host:
                self.end_host()
            rows = slice(bisect_left(ids, host), bisect_right(ids, host))
            self._host = found.hosts[host]
            self._host_sums.update(dict(zip(_SUMS, [sum(c[rows]) for c in columns], strict=True)))

    def _add_tlds(self, found: CellColumns, columns: Sequence[Numbers]) -> None:
        labels = choose(has_any(found.hosts, b"."), last_fields(found.hosts, b".", 1), b"")
        endings, ids = encode(pick(found.host_ids, labels))
        domains, lines = Counter(to_list(labels[1:] if self._host else labels)), []
        for (at,), (_, *sums) in sum_by([numbers_of(ids)], columns).items():
            name = endings[at] if endings[at] and not endings[at].isdigit() else NO_TLD.encode()
            amount = amount_of(dict(zip(_SUMS, sums, strict=True)))
            lines.append(b"%b 0 %d %d %d %d" % (name, domains[endings[at]], *amount))
        self._tlds.add(lines)

    def all_tlds(self) -> Iterator[Tld]:
        for cell in chain.from_iterable(cells.folded(self._tlds.columns())):
            name, _, domains, *amount = cell.decode().split(" ")
            yield Tld(name, int(domains), Amount(*map(int, amount)))


def _turnover(steps: Counter[tuple[int, int]], year: int) -> Turnover:
    def held(wanted: int) -> int:
        return sum(domains for (_, present), domains in steps.items() if present == wanted)

    new, kept = steps[0, year], steps[year - 1, year]
    return Turnover(new, held(year) - new - kept, kept, held(year - 1) - kept)
