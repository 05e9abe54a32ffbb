"""Reads a report's inputs, and gathers the numbers that each of its forms shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, NamedTuple

from cdxtally import messages
from cdxtally.captures.filters import NO_FILTERS, Filters
from cdxtally.compare.labels import LabelledInput
from cdxtally.execution import workers
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Sorter
from cdxtally.io import inputs
from cdxtally.report import loading
from cdxtally.report.comparison import ArchiveComparison, compare
from cdxtally.report.display import words
from cdxtally.report.inputs import Summary
from cdxtally.report.loading import Cutting, Loaded, Loading
from cdxtally.report.profiles import Profile
from cdxtally.report.tallying import read_profile
from cdxtally.report.url_overlap import UrlOverlap, compare_sketches

_PARALLEL_FROM = 4 << 20


class ReportOptions(NamedTuple):
    host_rule: str | None = None  # None: as `loading.default_rule` chooses
    scope: Filters = NO_FILTERS
    jobs: int = 1
    memory: int = DEFAULT_MEMORY


@dataclass
class Findings:
    profiles: list[Profile]  # the first is ours
    comparison: ArchiveComparison | None
    urls: UrlOverlap | None
    host_rule: str
    scope: Filters
    widened: dict[str, str]  # endings that were asked for, each with the row that took its place
    uncut: list[Loaded]  # the rows as the summaries have them, for as long as the folder lasts

    @property
    def labels(self) -> list[str]:
        return [profile.label for profile in self.profiles]

    @property
    def title(self) -> str:
        ours, *others = self.labels
        if not others:
            return f"What {ours} holds"
        named = " and ".join(others) if len(others) < 3 else f"{len(others)} other archives"
        return f"How {ours} compares with {named}"

    @property
    def years(self) -> list[int]:
        return list(self.comparison.years) if self.comparison else self.profiles[0].years

    @property
    def coverage(self) -> str:
        """The years and the part of the web that the numbers are for."""
        under = f" under {words.endings(self.scope.tlds)}" if self.scope.tlds else ""
        if not self.years:
            return f"No captures{under}"
        first, last = self.years[0], self.years[-1]
        return f"Captures{under} " + (f"in {first}" if first == last else f"from {first} to {last}")


def gather(
    summaries: Sequence[Summary],
    sketches: Sequence[LabelledInput],
    options: ReportOptions,
    folder: str,
) -> Findings:
    """`folder` is for temporary files."""
    scope, several = options.scope, len(summaries) > 1
    labels = [summary.label for summary in summaries]
    urls = compare_sketches(sketches, labels, scope) if sketches else None
    size = inputs.total_size(summary.name for summary in summaries)
    jobs = min(options.jobs, len(summaries) + several) if size and size > _PARALLEL_FROM else 1
    share = options.memory // 4 // len(summaries)  # each archive may have two sorters
    respell, spill = several or options.host_rule is not None, jobs > 1
    tasks = [
        Loading(summary, position, scope, Sorter(folder, share), respell, spill)
        for position, summary in enumerate(summaries)
    ]
    with messages.progress(size) as advance, workers.open_pool(jobs, advance=advance) as pool:
        uncut = list(pool.map(loading.load, tasks))
        host_rule = options.host_rule or loading.default_rule([each.survey for each in uncut])
        widened = loading.widened(scope.tlds, uncut)
        endings = tuple(sorted({widened.get(ending, ending) for ending in scope.tlds}))
        cuts = [Cutting(archive, endings, host_rule, spill) for archive in uncut]
        archives = list(pool.map(loading.cut, cuts))
        passes: list[Callable[[], Any]] = [partial(read_profile, each) for each in archives]
        if several:  # the longest goes first
            passes.insert(0, partial(compare, archives))
        profiles = list(pool.map(call, passes))
    comparison = profiles.pop(0) if several else None
    if urls and widened:
        urls.limits.append(f"The URL figures are for {words.endings(scope.tlds)} alone")
    scope = scope._replace(tlds=endings)
    return Findings(profiles, comparison, urls, host_rule, scope, widened, uncut)
