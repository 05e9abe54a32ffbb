"""Everything that the report says about one archive."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cdxtally.report.display import units
from cdxtally.report.inputs import Summary
from cdxtally.report.sizes import Amount, amount_of
from cdxtally.summary.host_rules import HostSurvey

TOP = 15
NO_TLD = "(none)"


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
