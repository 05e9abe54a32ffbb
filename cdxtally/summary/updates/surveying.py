"""Reads batches for what the ledger keeps of their captures, and for the hashes of them all."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from math import isqrt
from typing import NamedTuple

from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.containers import Input
from cdxtally.captures.judging import Wants
from cdxtally.captures.rules import COUNTED, WEB_RECORDS, Kind
from cdxtally.captures.samples import CaptureSample, capture_hashes
from cdxtally.captures.scan import scan
from cdxtally.captures.sink import Sink
from cdxtally.errors import InputError
from cdxtally.execution.workspace import Spool, Workspace
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import new_path
from cdxtally.native.columns import both, decoded
from cdxtally.native.groups import Dictionary
from cdxtally.native.samples import HASH_SIZE, LARGEST_HASH, Hashes, hash_sum, row_hashes, smallest
from cdxtally.native.texts import cut, join
from cdxtally.summary.tally import Options, Tally
from cdxtally.summary.updates.ledger import BatchSurvey
from mime_counter import SCHEMES, category

# A sample grows with the root of its batch's size: a small part of a big batch must show in it.
_FEWEST_SAMPLED, _MOST_SAMPLED, _PER_ROOT = 256, 4096, 4
_CHUNK = 256 << 10

NO_CAPTURES = BatchSurvey(CaptureSample(b"", True), "", "", 0, f"{0:016x}")


class Surveyed(NamedTuple):
    survey: BatchSurvey
    path: str = ""  # the hashes of all its captures are in this file, from `start` to `end`
    start: int = 0
    end: int = 0

    def hashes(self) -> Iterator[Hashes]:
        if self.start < self.end:
            with open(self.path, "rb") as file:
                file.seek(self.start)
                while chunk := file.read(min(_CHUNK, self.end - file.tell())):
                    yield chunk


class _Findings:
    """About an input or a part of one."""

    def __init__(self) -> None:
        self.records = self.counted = self.checksum = 0
        self.days: list[str] = []  # the first and the last
        self.sampled: Hashes = b""

    def add_days(self, days: list[str]) -> None:
        if days:
            self.days = [min(self.days + days), max(self.days + days)]

    def add(self, other: "_Findings") -> None:
        self.records += other.records
        self.counted += other.counted
        self.checksum += other.checksum
        self.add_days(other.days)
        self.sampled += other.sampled
        self.thin_out()

    def thin_out(self) -> None:
        self.sampled = smallest(self.sampled, _MOST_SAMPLED + 1)

    def survey(self) -> BatchSurvey:
        if not self.records:
            return NO_CAPTURES
        count = min(max(_PER_ROOT * isqrt(self.records), _FEWEST_SAMPLED), _MOST_SAMPLED)
        size = count * HASH_SIZE
        sample = CaptureSample(self.sampled[:size], len(self.sampled) <= size)
        # A timestamp may end after its month.
        days = self.days[0].ljust(8, "0"), self.days[1].ljust(8, "9")
        return BatchSurvey(sample, *days, self.counted, f"{self.checksum & LARGEST_HASH:016x}")


class _SurveySink(Sink[tuple[_Findings, Spool]]):
    """It samples records whatever their status, since indexers disagree on which they keep."""

    wants = Wants(WEB_RECORDS)
    per_input = True

    def __init__(self, space: Workspace, options: Options) -> None:
        super().__init__(space)
        self.done: list[Surveyed] = []
        self._options = options
        self._found, self._spool, self._days = _Findings(), Spool(space.folder), Dictionary()
        self._path, self._start, self._end = "", 0, 0

    def recipe(self) -> Callable[[Workspace], "_SurveySink"]:
        return partial(_SurveySink, options=self._options)

    def add(self, batch: Batch) -> None:
        found = self._found
        self._spool.write(hashes := capture_hashes(batch))
        found.records += len(batch)
        found.sampled += hashes
        if len(found.sampled) > 4 * HASH_SIZE * _MOST_SAMPLED:
            found.thin_out()
        found.add_days(decoded(self._days.encode(cut(batch.timestamp, 0, 8))[1]))
        self._add_counts(batch)

    def _add_counts(self, batch: Batch) -> None:
        """The checksum takes in excluded hosts, so that a later takedown does not change it."""
        options, found = self._options, self._found
        filters = options.filters._replace(excluded_hosts=None)
        counts = batch.having(COUNTED)
        if not (batch := batch.take(both(counts, filters(batch)) if filters else counts)):
            return
        periods = cut(batch.timestamp, 0, 6 if options.monthly else 4)
        where = join([periods, batch.kind.texts(_counters_of)])
        found.checksum += hash_sum(
            row_hashes(batch.domains(options.host_rule), where, batch.length)
        )
        excluded = options.filters.excluded_hosts
        found.counted += excluded.covers(batch.host).count(0) if excluded else len(batch)

    def finish(self) -> tuple[_Findings, Spool]:
        self._found.thin_out()
        return self._found, self._spool

    def merge(self, result: tuple[_Findings, Spool]) -> None:
        found, spool = result
        self._found.add(found)
        if found.records:
            self._path = self._path or new_path(self.space.folder)
            with writing(self._path, f"{self._path} (see --tmp-dir)", "a") as file:
                file.writelines(spool.drain())
            self._end += HASH_SIZE * found.records

    def end_input(self, account: Account) -> None:
        self.done.append(Surveyed(self._found.survey(), self._path, self._start, self._end))
        self._found, self._start = _Findings(), self._end


@lru_cache(maxsize=4096)
def _counters_of(kind: Kind) -> bytes:
    return f" {category(kind.mime)} {kind.scheme if kind.scheme in SCHEMES else ''}".encode()


def survey(sources: Sequence[Input], tally: Tally) -> list[Surveyed | InputError]:
    """Each input as `tally` would read it, or the reason why it cannot be read."""
    options = tally.scanning._replace(
        filter=None, strict=False, keep_going=False, rejects=None, warn_of_doubles=False
    )
    results: list[Surveyed | InputError] = []
    while len(results) < len(sources):
        sink = _SurveySink(tally.space, tally.options)
        try:
            scan(sources[len(results) :], options, sink)
            results += sink.done
        except InputError as error:
            results += [*sink.done, error]
    return results
