"""Brings each summary into sorted cells, and then all of them under one host rule.

Which rule fits shows only in the rows, and a pipe can be read only once. So the rows are first
kept as they are, which is also how the search wants them.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cdxtally.captures.dates import valid_years
from cdxtally.captures.filters import Filters
from cdxtally.compare.host_overlap import narrowed
from cdxtally.execution import workers
from cdxtally.execution.sorting import Columns, Sorter, write_run
from cdxtally.io import inputs
from cdxtally.native.columns import Column, decoded, take
from cdxtally.native.texts import equals
from cdxtally.report.inputs import Summary
from cdxtally.report.sizes import COUNTERS
from cdxtally.summary import cells, relabelling
from cdxtally.summary.columns import counters_of
from cdxtally.summary.host_rules import FULL, REGISTRABLE, TWO_LABELS, HostSurvey, shared_rules
from cdxtally.summary.joining import archive_tag
from cdxtally.summary.merging import add_cells
from cdxtally.summary.parsing import YEARLY, Periods
from cdxtally.summary.reading import Source, read_source
from cdxtally.urls import hosts


class Loaded(NamedTuple):
    """One archive's cells: by year, tagged with its position, and with the COUNTERS."""

    summary: Summary
    position: int
    sorter: Sorter
    survey: HostSurvey
    misdated: int  # captures that are left out, since no web archive has such a year
    rows_above: set[str]  # its rows that an ending of the scope lies below
    lumped: frozenset[str] = frozenset()  # rows such as `co.uk` that stand for all below them


class Loading(NamedTuple):
    summary: Summary
    position: int
    scope: Filters
    sorter: Sorter
    respell: bool  # hosts get their normal spelling
    spill: bool  # the result goes to another process


def load(task: Loading) -> Loaded:
    """A worker's task. Under a scope it keeps whole domains, until `widened` has had its say."""
    summary, tag = task.summary, archive_tag(task.position)
    wide = task.scope._replace(tlds=tuple(map(hosts.second_level, task.scope.tlds)))
    [source] = narrowed([Source(summary.name, Periods(YEARLY), COUNTERS, tag=tag)], wide)
    survey = HostSurvey(summary.label, summary.description)
    plausible = {b"%d%b" % (year, tag) for year in valid_years()}
    above = [name.encode() for ending in task.scope.tlds for name in _parents(ending)]
    misdated, rows_above = 0, set[str]()

    def if_plausible(period: bytes) -> bytes:
        return period if period in plausible else b""

    def batches() -> Iterator[Column]:
        nonlocal misdated
        for block in read_source(source._replace(change=None), workers.report_progress):
            batch = block.cells
            survey.add(kinds := relabelling.sift_hosts(batch))
            if task.respell:
                batch = relabelling.under_rule(batch, FULL, kinds)
            batch = cells.with_captures(source.change(batch) if source.change else batch)
            if above:
                names = cells.hosts_of(batch)
                rows_above.update(decoded(take(names, equals(names, above))))
            if (kept := relabelling.with_periods(batch, if_plausible)) is not batch:
                misdated += _captures(batch) - _captures(kept)
                batch = kept
            yield batch

    add_cells(task.sorter, batches(), inputs.file_size(summary.name))
    return Loaded(
        summary, task.position, _settled(task.sorter, task.spill), survey, misdated, rows_above
    )


def _settled(sorter: Sorter, spill: bool) -> Sorter:
    """With one run at most, so that several passes can read it at once, and merge nothing."""
    if spill:
        sorter.spill()
    if len(sorter.runs) < 2:
        return sorter
    settled = Sorter(sorter.folder, sorter.memory)
    settled.add_run(write_run(sorter.folder, sorter.columns()))
    for run in sorter.runs:
        os.unlink(run)
    return settled


def _captures(batch: Column) -> int:
    return sum(counters_of(batch, 1)[0])


def _parents(host: str) -> list[str]:
    labels = host.split(".")
    return [".".join(labels[at:]) for at in range(1, len(labels) - 1)]


def widened(endings: Sequence[str], archives: Sequence[Loaded]) -> dict[str, str]:
    """For each ending that lies inside some archive's row, and so cannot be cut out: that row."""
    found = {}
    for ending in endings:
        rows = ((hosts.row_rule(each.survey.rule or FULL)(ending), each) for each in archives)
        if inside := [row for row, each in rows if row != ending and row in each.rows_above]:
            found[ending] = min(inside, key=len)
    return found


def default_rule(surveys: Sequence[HostSurvey]) -> str:
    """One archive keeps its rows. Several go by two labels, or as registrable domains came."""
    if len(surveys) == 1:
        return FULL
    has_registrable = any(survey.rule == REGISTRABLE for survey in surveys)
    fits_all = REGISTRABLE in shared_rules(surveys, REGISTRABLE)
    return REGISTRABLE if has_registrable and fits_all else TWO_LABELS


class Cutting(NamedTuple):
    archive: Loaded
    endings: tuple[str, ...]
    host_rule: str
    spill: bool


def cut(task: Cutting) -> Loaded:
    """A worker's task: the cells under the endings, with each host under its row."""
    archive = task.archive
    is_lumping = TWO_LABELS in archive.survey.rules(task.host_rule)
    lumped = set(archive.survey.bare_suffixes)
    rename = task.host_rule != FULL and archive.survey.has_long_rows
    sorter = archive.sorter
    if rename or task.endings:
        sorter, lumped = Sorter(sorter.folder, sorter.memory), set()
        for batch in under(archive.sorter.columns(), task.endings):
            kinds = relabelling.sift_hosts(batch)
            lumped |= kinds.bare_suffixes | kinds.suffixes_above
            sorter.add(relabelling.under_rule(batch, task.host_rule, kinds) if rename else batch)
        sorter = _settled(sorter, task.spill)
    return archive._replace(sorter=sorter, lumped=frozenset(lumped if is_lumping else ()))


def under(stream: Columns, endings: Sequence[str]) -> Columns:
    return (relabelling.under_domains(batch, endings) for batch in stream) if endings else stream
