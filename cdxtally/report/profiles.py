"""One pass over an archive's summary, for everything that the report says about that archive."""

import heapq
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from cdxtally.captures.rules import FIRST_YEAR
from cdxtally.compare.host_overlap import narrowed
from cdxtally.compare.labels import Archive
from cdxtally.compare.scope import Scope
from cdxtally.errors import InputError
from cdxtally.execution import workers
from cdxtally.execution.sorting import Batch, Sorter
from cdxtally.export.tables import top_level_domain
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import new_path
from cdxtally.names import shown
from cdxtally.summary import cells
from cdxtally.summary.merging import Source, by_host_rule, merge_sources
from cdxtally.summary.parsing import YEARLY, Periods
from cdxtally.urls import suffixes
from cdxtally.urls.hosts import is_address
from mime_counter import KEYS, MimeCounter

TOP = 15
NO_TLD = "(none)"

# The totals come first, so that reading them does not split the other 24 counters.
_KEYS = ("n_total", "s_total", *(key for key in KEYS if not key.endswith("_total")))
_PENDING_CELLS = 50_000
_TOO_LARGE = 10**30  # beyond any archive, and well within what a chart can scale
_NOT_TWO_LABELS = re.compile(rb"\n(?![a-z0-9_-]++\.[a-z0-9_-]++ )")

_Change = Callable[[Batch], Batch]
_Host = tuple[bytes, int, int]  # with its captures and bytes


class Domain(NamedTuple):
    name: str
    captures: int
    size: int


class Tld(NamedTuple):
    name: str
    domains: int
    captures: int
    size: int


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
    archive: Archive
    counters: dict[int, MimeCounter]  # for every year from the first to the last
    turnover: dict[int, Turnover]
    top_domains: list[Domain]  # this and the next are for ours only
    top_tlds: list[Tld]
    bare_suffixes: set[str]  # rows such as `co.uk`, which may stand for many sites
    has_long_hosts: bool  # some row has three labels or more
    misdated: int  # captures that are left out, since no web archive has such a year

    @property
    def label(self) -> str:
        return self.archive.label

    @property
    def years(self) -> list[int]:
        return list(self.counters)

    @property
    def total(self) -> MimeCounter:
        return sum(self.counters.values(), MimeCounter())

    @property
    def domains(self) -> int:
        return sum(year.new for year in self.turnover.values())


class Runs(NamedTuple):
    """Sorted files with the little that a comparison needs of an archive."""

    by_year: str  # host year:position captures bytes
    by_domain: str  # host position captures last_year


class Job(NamedTuple):
    archive: Archive
    position: int | None  # among several archives; None if it stands alone
    host_rule: str
    scope: Scope
    memory: int
    folder: str


def read_profile(job: Job) -> tuple[Profile, Runs | None]:
    """A worker's task."""
    [source] = narrowed([Source(job.archive.name, Periods(YEARLY), _KEYS)], job.scope)
    source = source._replace(change=_under_rule(job.host_rule, source.change))
    stream = merge_sources([source], Sorter(job.folder, job.memory), False, workers.report_progress)
    tally = _Tally(job)
    if job.position is None:
        for batch in stream:
            tally.add(batch)
        return tally.profile(), None
    runs = Runs(new_path(job.folder, ".run"), new_path(job.folder, ".run"))
    with ExitStack() as stack:
        files = [stack.enter_context(writing(run, f"{run} (see --tmp-dir)")) for run in runs]
        for batch in stream:
            for file, lines in zip(files, tally.add(batch), strict=True):
                file.write(b"".join(lines))
    return tally.profile(), runs


def _under_rule(host_rule: str, narrow: _Change | None) -> _Change:
    rename = by_host_rule(host_rule)

    def change(batch: Batch) -> Batch:
        batch = narrow(batch) if narrow else batch
        # Most summaries have two labels already, and one search is much cheaper than renaming.
        if host_rule == "lvl2" and not _NOT_TWO_LABELS.search(b"\n".join([b"", *batch])):
            return batch
        return rename(batch) if rename else batch

    return change


class _Tally:
    """Adds up folded cells. What is pending is settled in bulk, which C does for the counters."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._plausible = {b"%d" % year for year in range(FIRST_YEAR, time.gmtime().tm_year + 2)}
        self._pending_hosts: list[_Host] = []
        # By a domain's previous year (empty if it has none) and its present one.
        self._pending_cells: defaultdict[tuple[bytes, bytes], Batch] = defaultdict(list)
        self._steps: Counter[tuple[int, int]] = Counter()
        self._counters: defaultdict[int, MimeCounter] = defaultdict(MimeCounter)
        self._top: list[_Host] = []
        self._tlds = Sorter(job.folder, 1 << 20)  # junk hosts can bring any number of them
        self._bare_suffixes: set[str] = set()
        self._has_long_hosts = False
        self._misdated = 0

    def add(self, batch: Batch) -> tuple[Batch, Batch]:
        """Count a batch that splits no host, and return its lines for each of `Runs`."""
        position, plausible, pending = self._job.position, self._plausible, self._pending_cells
        by_year: Batch = []
        by_domain: Batch = []
        host, last_year, captures, size = b"", b"", 0, 0

        def end_host() -> None:
            self._pending_hosts.append((host, captures, size))
            if position is not None:
                by_domain.append(b"%b %02d %d %b\n" % (host, position, captures, last_year))

        for cell in batch:
            name, year, n_total, s_total, _ = cell.split(b" ", 4)
            if year not in plausible or n_total == b"0":
                self._misdated += int(n_total)
                continue
            if name != host:
                if host:
                    end_host()
                host, last_year, captures, size = name, b"", 0, 0
            pending[last_year, year].append(cell[len(name) :])
            last_year = year
            captures += int(n_total)
            size += int(s_total)
            if position is not None:
                by_year.append(b"%b %b:%d %b %b\n" % (name, year, position, n_total, s_total))
        if host:
            end_host()
        if sum(map(len, pending.values())) > _PENDING_CELLS:
            self._settle()
        return by_year, by_domain

    def _settle(self) -> None:
        for (previous, year), hostless in self._pending_cells.items():
            self._steps[int(previous or 0), int(year)] += len(hostless)
            [folded] = cells.fold(hostless)
            sums = dict(zip(_KEYS, map(int, folded.split()[1:]), strict=True))
            self._counters[int(year)] += MimeCounter(sums[key] for key in KEYS)
        self._pending_cells.clear()
        hosts, self._pending_hosts = self._pending_hosts, []
        names = [host.decode() for host, _, _ in hosts]
        self._bare_suffixes.update(filter(suffixes.is_shared_row, names))
        if not self._has_long_hosts:
            long_names = (name for name in names if name.count(".") > 1)
            self._has_long_hosts = not all(map(is_address, long_names))
        if self._job.position in (None, 0):
            # Hosts come in order and nlargest is stable, so ties go by name.
            self._top = heapq.nlargest(TOP, self._top + hosts, key=itemgetter(1))
            self._tlds.add(_tld_cells(names, hosts))

    def _all_tlds(self) -> Iterator[Tld]:
        for cell in chain.from_iterable(cells.folded(self._tlds.sorted())):
            name, _, *numbers = cell.decode().split(" ")
            yield Tld(name, *map(int, numbers))

    def profile(self) -> Profile:
        self._settle()
        if any(max(counter.values) > _TOO_LARGE for counter in self._counters.values()):
            place = shown(self._job.archive.name)
            raise InputError(f"{place}: a counter is too large to be true; make the file again")
        years = range(min(self._counters, default=1), max(self._counters, default=0) + 1)
        return Profile(
            self._job.archive,
            {year: self._counters[year] for year in years},
            {year: _turnover(self._steps, year) for year in years},
            [Domain(host.decode(), captures, size) for host, captures, size in self._top],
            heapq.nlargest(TOP, self._all_tlds(), key=lambda tld: tld.domains),
            self._bare_suffixes,
            self._has_long_hosts,
            self._misdated,
        )


def _tld_cells(names: list[str], hosts: list[_Host]) -> Batch:
    """Cells of each TLD's domains, captures and bytes."""
    groups: defaultdict[str | None, list[_Host]] = defaultdict(list)
    for tld, host in zip(map(top_level_domain, names), hosts, strict=True):
        groups[tld].append(host)
    lines = []
    for tld, group in groups.items():
        _, captures, sizes = zip(*group, strict=True)
        lines.append(f"{tld or NO_TLD} 0 {len(group)} {sum(captures)} {sum(sizes)}".encode())
    return lines


def _turnover(steps: Counter[tuple[int, int]], year: int) -> Turnover:
    def held(wanted: int) -> int:
        return sum(domains for (_, present), domains in steps.items() if present == wanted)

    new, kept = steps[0, year], steps[year - 1, year]
    return Turnover(new, held(year) - new - kept, kept, held(year - 1) - kept)
