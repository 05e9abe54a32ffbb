"""Bytes, of which a part may be unknown. An unknown size is never told as 0.

A summary shows that sizes are missing where a host has captures of a type in some period, but no
bytes of it. If other captures there have a size, only the summary's description can tell.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cdxtally.report.display import units
from cdxtally.report.display.sheets import Entry, Worded
from cdxtally.summary.columns import Numbers, where_zero
from mime_counter import CATEGORIES

KINDS = ("total", *CATEGORIES)
# What the report reads of a summary. The total comes first, since a join needs no more.
COUNTERS = (*(f"{what}_{kind}" for what in "ns" for kind in KINDS), "n_http", "n_https")
# The captures of each kind that have no size, as `unsized_columns` finds them.
UNSIZED = tuple(f"u_{kind}" for kind in KINDS)


class Amount(NamedTuple):
    """Some captures, and their bytes."""

    captures: int
    size: int
    unsized: int  # the captures that add nothing to `size`, since their index gave none

    @property
    def known_size(self) -> int | None:
        return None if self.unsized and not self.size else self.size

    @property
    def mean(self) -> float | None:
        return units.ratio(self.size, self.captures - self.unsized) or None

    @property
    def size_text(self) -> str:
        if self.known_size is None:
            return units.UNKNOWN
        return ("at least " if self.unsized else "") + units.size(self.size)

    @property
    def size_entry(self) -> Entry:
        return Worded(self.known_size, self.size_text)


def amount_of(sums: Mapping[str, int], kind: str = "total") -> Amount:
    """From the sums of the COUNTERS and of UNSIZED."""
    unsized = sums[f"u_{kind}"]
    if kind == "total" and any(sums[f"s_{name}"] for name in CATEGORIES):
        unsized = max(unsized, sum(sums[f"u_{name}"] for name in CATEGORIES))
    return Amount(sums[f"n_{kind}"], sums[f"s_{kind}"], min(unsized, sums[f"n_{kind}"]))


def unsized_columns(counters: Sequence[Numbers]) -> list[Numbers]:
    """The columns UNSIZED, from the columns COUNTERS."""
    return [where_zero(counters[at], counters[len(KINDS) + at]) for at in range(len(KINDS))]
