"""Reads the inputs of a search for gaps under one host rule, and says where that may mislead."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from cdxtally import messages
from cdxtally.compare.holdings import KnownFacts, read_holdings
from cdxtally.errors import InputError
from cdxtally.execution import workers
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Sorter
from cdxtally.io import inputs
from cdxtally.names import shown
from cdxtally.native.columns import Column, Mask, negated, take
from cdxtally.native.texts import equals
from cdxtally.summary import host_rules
from cdxtally.summary.host_rules import TWO_LABELS, HostSurvey
from cdxtally.summary.joining import archive_tag
from cdxtally.summary.merging import add_cells
from cdxtally.summary.relabelling import sift_hosts, under_rule
from cdxtally.urls.host_columns import is_under
from cdxtally.urls.hosts import UNKNOWN_HOST

_PARALLEL_FROM = 16 << 20


class GapQuestion(NamedTuple):
    host_rule: str | None = None  # by default the last two labels
    stale: int | None = None  # add the domains that we last captured before this year
    thin: Fraction | float | None = None  # and those where we have under this share of the largest
    tlds: tuple[str, ...] = ()

    @property
    def rule(self) -> str:
        return self.host_rule or TWO_LABELS


class GapOptions(NamedTuple):
    jobs: int = 1
    memory: int = DEFAULT_MEMORY
    tmp_dir: str | None = None


class _ReadInput(NamedTuple):
    facts: KnownFacts
    cells: Sorter
    survey: HostSurvey  # of the hosts as the file has them; the rest is of the rows made of them
    bare_suffixes: set[str]
    has_long_rows: bool

    @property
    def is_list(self) -> bool:
        return not any(self.facts)


def read_inputs(
    names: Sequence[str],
    question: GapQuestion,
    jobs: int,
    sorter: Sorter,
    advance: messages.Advance | None,
) -> tuple[list[KnownFacts], set[str]]:
    """Add the inputs' cells to `sorter`, tagged for a join.

    Returns what each input tells, and those of our rows that stand for every domain below them.
    """
    size = inputs.total_size(names)  # a pipe has none, and no other process can read it
    jobs = min(jobs, len(names)) if size and size > _PARALLEL_FROM else 1
    work = partial(_read_input, question, sorter.folder, sorter.memory // jobs, jobs > 1)
    read = []
    with workers.open_pool(jobs, advance=advance) as pool:
        for each in pool.map(work, enumerate(names)):
            sorter.absorb(each.cells)
            read.append(each)
    _warn_of_rules([each.survey for each in read if not each.is_list], question)
    return [each.facts for each in read], _lumped_rows(read[0], read[1:])


def _read_input(
    question: GapQuestion, folder: str, memory: int, in_worker: bool, task: tuple[int, str]
) -> _ReadInput:
    position, name = task
    facts, batches = read_holdings(name, archive_tag(position), workers.report_progress)
    if position == 0:
        _check_ours(name, facts, question)
    survey, sorter = host_rules.survey_of(name), Sorter(folder, memory)
    bare: set[str] = set()
    has_rows = has_long_rows = False

    def rows() -> Iterator[Column]:
        nonlocal has_rows, has_long_rows
        for hosts in batches:
            survey.add(kinds := sift_hosts(hosts))
            cells = under_rule(hosts, question.rule, kinds)
            if kinds.any_odd or question.tlds:
                cells = take(cells, _is_wanted(kinds.hosts, question.tlds))
            if cells is not hosts:
                kinds = sift_hosts(cells)
            bare.update(kinds.bare_suffixes)
            has_rows, has_long_rows = has_rows or bool(cells), has_long_rows or kinds.any_long
            yield cells

    add_cells(sorter, rows(), inputs.file_size(name))
    if not has_rows:
        messages.warn(f"{shown(name)}: no domains{' within --tld' if question.tlds else ''}")
    if bare:
        _warn_of_suffixes(name, sorted(bare), question.rule)
    return _ReadInput(
        facts, sorter.for_transport() if in_worker else sorter, survey, bare, has_long_rows
    )


def _is_wanted(hosts: Column, tlds: Sequence[str]) -> Mask:
    return is_under(hosts, tlds) if tlds else negated(equals(hosts, [UNKNOWN_HOST.encode()]))


def _check_ours(name: str, facts: KnownFacts, question: GapQuestion) -> None:
    if question.stale and not facts.years:
        raise InputError(f"{shown(name)}: it has no years for --stale; give our summary")
    if question.thin and not facts.captures:
        raise InputError(f"{shown(name)}: it has no counts for --thin; give our summary")


def _warn_of_suffixes(name: str, rows: list[str], host_rule: str) -> None:
    some = ", ".join(rows[:3]) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")
    where = "here and in cdx-summarize" if host_rule == TWO_LABELS else "in cdx-summarize"
    messages.warn(
        f"{shown(name)}: a row that is a bare public suffix ({some}) may stand for many "
        f"sites; --aggregatehosts publicsuffixlist, {where}, keeps them apart"
    )


def _warn_of_rules(surveys: Sequence[HostSurvey], question: GapQuestion) -> None:
    if not question.host_rule and (evidence := host_rules.mismatch(surveys)):
        messages.warn(
            f"{evidence}, so all are compared by their last two labels; "
            "--aggregatehosts chooses the rule"
        )
    for finding in host_rules.disagreements(surveys, question.rule):
        messages.warn(finding)


def _lumped_rows(ours: _ReadInput, others: Sequence[_ReadInput]) -> set[str]:
    # A list of names is taken as it stands, unless a bare suffix shows that it was cut too.
    is_cut = TWO_LABELS in ours.survey.rules() and (ours.bare_suffixes or not ours.is_list)
    if not (is_cut and any(other.has_long_rows for other in others)):
        return set()
    messages.warn(
        f"{ours.survey.name}: no row has more than two labels, so it may hold longer names "
        "unseen; use --aggregatehosts lvl2, or summarise again with --fullhost"
    )
    return ours.bare_suffixes
