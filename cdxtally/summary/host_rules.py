"""Tells under which host rule a summary was made, and whether several summaries mean the same."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

from cdxtally.messages import some
from cdxtally.names import shown
from cdxtally.native.columns import both, decoded, take
from cdxtally.native.texts import changes
from cdxtally.summary.description import Description, read_description
from cdxtally.summary.relabelling import HostKinds
from cdxtally.urls import suffixes

FULL, REGISTRABLE, TWO_LABELS = FINEST_FIRST = ("none", "publicsuffixlist", "lvl2")

_ROWS = {FULL: "whole hosts", REGISTRABLE: "registrable domains", TWO_LABELS: "two labels"}
_JUDGED_IN_FULL = 5000  # long rows; the suffix list is slow, so of the rest it sees a sample
_SAMPLE = 8  # in each batch
_UNLISTED_SHARE = 0.02  # of the cells: more than the odd intranet name


class HostSurvey:
    """What one file's description, or else its rows, say of its host rule."""

    def __init__(self, name: str = "", description: Description | None = None) -> None:
        self.name = name  # for messages
        self.description = description
        self.bare_suffixes: set[str] = set()  # rows such as `co.uk`
        self.long_row: str | None = None  # one with three labels or more
        self.subdomain: str | None = None  # one that lies below a registrable domain
        self._cells = self._long_rows = 0
        self._unlisted = 0  # long rows that the suffix list knows nothing of, and so leaves whole

    def add(self, kinds: HostKinds) -> None:
        self._cells += len(kinds.hosts)
        self.bare_suffixes |= kinds.bare_suffixes
        if self.subdomain or not kinds.any_long:
            return
        long = take(kinds.hosts, both(kinds.is_long, changes(kinds.hosts)))
        self.long_row = self.long_row or long[0].decode()
        step = 1 if self._long_rows < _JUDGED_IN_FULL else 1 + len(long) // _SAMPLE
        self._long_rows += len(long)
        for row in decoded(long[::step]):
            if domain := suffixes.registrable_domain(row):
                if domain != row:
                    self.subdomain = row
                    return
            elif not suffixes.registrable_domain("a." + row):
                self._unlisted += step

    @property
    def has_long_rows(self) -> bool:
        return self.long_row is not None

    @property
    def rule(self) -> str | None:
        """The likeliest rule. None for a file with no rows and no description."""
        fitting = self.rules()
        return None if fitting == set(FINEST_FIRST) else max(fitting, key=FINEST_FIRST.index)

    def rules(self, applied: str = FULL) -> set[str]:
        """The rules that the rows may follow once a reader has `applied` its own."""
        is_unlisted = self._unlisted > _UNLISTED_SHARE * self._cells
        if self.description and self.description.host_rule:
            rules = {self.description.host_rule}
        elif not self._cells:
            rules = set(FINEST_FIRST)
        elif self.subdomain or is_unlisted:
            rules = {FULL}
        elif self.long_row:
            rules = {FULL, REGISTRABLE}
        else:
            rules = {TWO_LABELS} if self.bare_suffixes else {REGISTRABLE, TWO_LABELS}
        if applied == REGISTRABLE and is_unlisted and rules == {FULL}:
            return rules
        return {max(rule, applied, key=FINEST_FIRST.index) for rule in rules}

    def evidence(self) -> str:
        if self.description and self.description.host_rule:
            return f"{self.name} is described as having rows of {_ROWS[self.description.host_rule]}"
        if self.long_row:
            rows = _ROWS[self.rule or FULL]
            return f"{self.name} has rows of {rows} (such as {self.subdomain or self.long_row})"
        example = f" (one is {min(self.bare_suffixes)})" if self.bare_suffixes else ""
        return f"no row of {self.name} has more than two labels{example}"


def survey_of(name: str) -> HostSurvey:
    """For `Source.survey`. It starts from the file's description, if there is one."""
    return HostSurvey(shown(name), read_description(name))


def common_rule(surveys: Sequence[HostSurvey]) -> str:
    """The least that a reader must apply for all the rows to mean the same: often `none`."""
    return next(rule for rule in FINEST_FIRST if shared_rules(surveys, rule))


def shared_rules(surveys: Sequence[HostSurvey], applied: str = FULL) -> set[str]:
    return reduce(and_, (survey.rules(applied) for survey in surveys), set(FINEST_FIRST))


def mismatch(surveys: Sequence[HostSurvey], applied: str = FULL) -> str | None:
    """The evidence, if the rows follow different rules even after a reader has `applied` one."""
    if shared_rules(surveys, applied):
        return None
    ranks = [sorted(map(FINEST_FIRST.index, survey.rules(applied))) for survey in surveys]
    finest = min(range(len(surveys)), key=lambda at: ranks[at][-1])
    coarsest = max(range(len(surveys)), key=lambda at: ranks[at][0])
    return f"{surveys[finest].evidence()}, but {surveys[coarsest].evidence()}"


def disagreements(surveys: Sequence[HostSurvey], applied: str = FULL) -> Iterator[str]:
    """What a person must know before quoting numbers that bring these files together."""
    if evidence := mismatch(surveys, applied):
        yield (
            f"{evidence}, so one site may count as several; "
            f"--aggregatehosts {common_rule(surveys)} puts all the files under one rule"
        )
    described = [(each.name, each.description) for each in surveys if each.description]
    includes = {about.include: name for name, about in described if about.include is not None}
    if len(includes) > 1:
        counted = (
            f"{name} with --include {','.join(kinds)}" if kinds else f"{name} without --include"
            for kinds, name in includes.items()
        )
        yield f"the files count different records ({', '.join(counted)}); summarise them alike"
    versions = {
        about.suffix_list: name for name, about in described if about.host_rule == REGISTRABLE
    }
    if len(versions) > 1 and applied != TWO_LABELS:
        yield (
            f"{' and '.join(versions.values())} were made with different versions of the "
            "public suffix list, so a few sites may have different rows"
        )
    for name, about in described:
        if about.failed_inputs:
            yield f"{name} lacks {some(about.failed_inputs, 'input')} that failed when it was made"
