"""The sink of cdx-stats. It adds up what adds up, and sorts what must be told apart.

An *item* is a URL, a host, a domain or a payload. Its line is `item row`, and for a URL perhaps
`item row time`. The line of a *copy* of a payload is `digest origin time size row`.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.captures.rules import COUNTED, WEB_RECORDS, Kind
from cdxtally.captures.sink import Sink
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, both, either, negated, sort, take
from cdxtally.native.groups import Dictionary
from cdxtally.native.texts import LinePart, changes, choose, cut, equals, join, ranks, render
from cdxtally.stats.figures.question import PERIODS, Question, row_names
from cdxtally.stats.figures.row_sums import RECORD_BITS, RowSums
from cdxtally.stats.lines import NO_DIGEST, as_field, no_number

STORED, REVISITED = b"0", b"1"  # a copy's origin

# The sorters, with the columns that need each, and its weight when the memory is shared out.
_SORTERS = {
    "urls": (("urls", "new_urls"), 4),
    "hosts": (("hosts",), 1),
    "domains": (("domains",), 1),
    "payloads": (("payloads",), 3),
    "copies": (("duplicate_bytes", "saved_bytes"), 4),
}
_SORTERS_SHARE, _SUMS_SHARE = 0.4, 0.2
_OUTSIDE = bytes([1, 0] + [1] * 254)  # by a text's rank among two bounds
_AS_COUNTED, _AS_UNSIZED = (
    bytes([0] + [RECORD_BITS[name]] * 255) for name in ("counted", "size_unknown")
)


class Gathered(NamedTuple):
    cells: Sorter
    sorters: dict[str, Sorter]
    span: list[bytes]
    size_unknown: int


class FigureSink(Sink[Gathered]):
    wants = Wants(WEB_RECORDS, unused=DETAILS)

    def __init__(self, space: Workspace, question: Question) -> None:
        super().__init__(space)
        self.question = question
        self.sums = RowSums(question, space._replace(memory=int(space.memory * _SUMS_SHARE)))
        weights = {name: n for name, (columns, n) in _SORTERS.items() if question.wants(*columns)}
        unit = space.memory * _SORTERS_SHARE / (sum(weights.values()) or 1)
        self.sorters = {name: Sorter(space.folder, int(unit * n)) for name, n in weights.items()}
        self.span: list[bytes] = []  # the first day and the last, once there is one
        self.size_unknown = 0  # of counted records, for the account
        # Rows by period alone are in the order of time already.
        self.needs_time = question.wants("new_urls") and not set(question.by) <= set(PERIODS)

    def recipe(self) -> Callable[[Workspace], "FigureSink"]:
        return partial(FigureSink, question=self.question)

    def add(self, batch: Batch) -> None:
        rows, counted = row_names(batch, self.question), batch.having(COUNTED)
        unsized = no_number(batch.length)
        sizes = choose(unsized, b"0", batch.length) if 1 in unsized else batch.length
        self.size_unknown += both(unsized, counted).count(1)
        codes = either(counted.translate(_AS_COUNTED), unsized.translate(_AS_UNSIZED))
        self.sums.add_records(rows, either(codes, batch.kind.codes(_bits_of)), sizes)
        if self.question.finds_span:
            days = cut(batch.timestamp, 0, 8)
            self._widen(take(days, ranks(days, self.span).translate(_OUTSIDE)))
        if self.sorters and 1 in (held := either(counted, batch.held())):
            self._add_items(batch.take(held), take(rows, held))
        if "copies" in self.sorters:
            self._add_copies(batch, rows, sizes)

    def finish(self) -> Gathered:
        sorters = {name: sorter.for_transport() for name, sorter in self.sorters.items()}
        return Gathered(self.sums.for_transport(), sorters, self.span, self.size_unknown)

    def merge(self, result: Gathered) -> None:
        self.sums.absorb(result.cells)
        for name, sorter in result.sorters.items():
            self.sorters[name].absorb(sorter)
        self._widen(result.span)
        self.size_unknown += result.size_unknown

    def _add_items(self, held: Batch, rows: Column) -> None:
        if sorter := self.sorters.get("urls"):
            time: list[LinePart] = [b" ", as_field(held.timestamp)] if self.needs_time else []
            sorter.add_block(render([held.url_key, b" ", rows, *time, b"\n"]), len(rows))
        if sorter := self.sorters.get("hosts"):
            sorter.add(_distinct_lines(held.host, rows))
        if sorter := self.sorters.get("domains"):
            sorter.add(_distinct_lines(held.domains(self.question.host_rule), rows))
        if sorter := self.sorters.get("payloads"):
            known = negated(equals(held.digest_key, [NO_DIGEST]))
            sorter.add(take(join([held.digest_key, b" ", rows]), known))

    def _add_copies(self, batch: Batch, rows: Column, sizes: Column) -> None:
        revisits = batch.kind.codes(_is_revisit)
        origins = choose(revisits, REVISITED, STORED)
        times = as_field(batch.timestamp)
        lines = join([batch.digest_key, b" ", origins, b" ", times, b" ", sizes, b" ", rows])
        known = negated(equals(batch.digest_key, [NO_DIGEST]))
        self.sorters["copies"].add(
            take(lines, both(known, either(revisits, batch.having(COUNTED))))
        )

    def _widen(self, days: Column) -> None:
        if days := sort(take(days, changes(days))):
            known = [*self.span, days[0], days[-1]]
            self.span = [min(known), max(known)]


def _distinct_lines(items: Column, rows: Column) -> Column:
    return Dictionary().encode(join([items, b" ", rows]))[1]


@lru_cache(maxsize=4096)
def _is_revisit(kind: Kind) -> bool:
    return kind.is_revisit


@lru_cache(maxsize=4096)
def _bits_of(kind: Kind) -> int:
    if kind.is_revisit:
        return RECORD_BITS["revisits"]
    if re.fullmatch("3[0-9]{2}", kind.status or ""):
        return RECORD_BITS["redirects"]
    return RECORD_BITS["errors"] if re.fullmatch("[45][0-9]{2}", kind.status or "") else 0
