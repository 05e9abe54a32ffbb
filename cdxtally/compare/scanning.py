"""Hands the counted records of many indexes to workers, big files in parts."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, groupby
from typing import Generic, NamedTuple, TypeVar

from cdxtally.compare.scope import EVERYTHING, Scope, scope_from
from cdxtally.index import reader, rules
from cdxtally.index.account import Account
from cdxtally.index.capture import Capture
from cdxtally.index.containers import Opening, Section
from cdxtally.index.hosts import capture_host, key_host
from cdxtally.index.layouts import Layout
from cdxtally.index.parts import Part
from cdxtally.index.scanner import Counting
from cdxtally.runtime import inputs, messages, workers
from cdxtally.runtime.errors import InputError
from cdxtally.runtime.options import usable_cores, within
from cdxtally.summary import tasks

Result = TypeVar("Result")
Record = tuple[str, Capture]  # with its year
Indexes = Sequence[str] | Section  # names, or the text of a pipe that is open already
_MEMO = 10_000
_TASK_WEIGHT = 256 << 20  # what a task sends back must stay small


class Reading(NamedTuple):
    """Which records to take, and who reads them."""

    scope: Scope = EVERYTHING
    include: frozenset[str] = frozenset()
    strict: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    tmp_dir: str | None = None

    @property
    def workers(self) -> int:
        return self.jobs or usable_cores()


def reading_from(args: argparse.Namespace) -> Reading:
    strict = getattr(args, "strict", False)
    how = (strict, args.jobs, args.scheduler, args.tmp_dir)
    return Reading(scope_from(args), frozenset(args.include), *how)


class _Scan(NamedTuple):
    """What became of one part."""

    account: Account
    place: str
    lines: int
    last_legend: Layout | None
    head: bytes
    ends_open: bool
    error: InputError | None


class _Done(NamedTuple, Generic[Result]):
    scans: list[_Scan]
    result: Result


_Work = Callable[[tuple[Part, ...]], _Done[Result]]


def scan_indexes(
    indexes: Indexes,
    collect: Callable[[Iterable[Record]], Result],
    reading: Reading,
    account: Account | None = None,
) -> Iterator[Result]:
    """What `collect` makes of each task's records. It runs in a worker, and so must pickle.

    Without an account, rejects are reported as warnings.
    """
    total = account or Account()
    if isinstance(indexes, Section):
        scans: list[_Scan] = []
        result = collect(_records([indexes], None, reading, scans))
        _close_input(scans, total)
        yield result
    else:
        yield from _scan_named(indexes, partial(_run_task, collect, reading), reading, total)
    if account is None:
        total.warn()


def _scan_named(
    names: Sequence[str], work: _Work[Result], reading: Reading, total: Account
) -> Iterator[Result]:
    with messages.progress(inputs.total_size(names)) as bar:
        advance = bar if messages.shows_progress() else None
        for shareable, group in groupby(names, tasks.is_shareable):
            some, scheduler = list(group), reading.scheduler if shareable else None
            if scheduler:
                some = [name if inputs.is_url(name) else os.path.abspath(name) for name in some]
            is_big = sum(map(tasks.weight, some)) > tasks.SMALLEST_PART
            jobs = reading.workers if shareable and is_big else 1
            with workers.open_pool(jobs, scheduler, advance) as pool:
                yield from _results(pool, work, _plan(some, pool.width), total)


def _plan(names: list[str], width: int) -> list[tuple[Part, ...]]:
    if width > 1:
        width = max(width, sum(map(tasks.weight, names)) // (2 * _TASK_WEIGHT))
    setup = tasks.Setup(Counting(), Opening(), 0, "")  # only the cutting is used
    return [task.parts for task in tasks.plan(names, width, setup)]


def _results(
    pool: workers.Pool, work: _Work[Result], planned: list[tuple[Part, ...]], total: Account
) -> Iterator[Result]:
    pieces: list[_Scan] = []  # of the input that is under way
    for parts, done in zip(planned, pool.map(work, planned), strict=True):
        if parts[0].start and (legend := pieces[-1].last_legend) != parts[0].legend:
            # A legend inside the file has proved the guess wrong.
            [done] = pool.map(work, [(parts[0]._replace(legend=legend),)])
        for part, scan in zip(parts, done.scans, strict=False):
            if not part.start:
                _close_input(pieces, total)
            pieces.append(scan)
            if scan.error or part.end is None:
                _close_input(pieces, total)
        yield done.result
    _close_input(pieces, total)


def _close_input(pieces: list[_Scan], total: Account) -> None:
    """Book an input from the scans of its parts, or fail."""
    account, lines = Account(), 0
    for piece in pieces:
        if isinstance(piece.error, reader.LineError):
            raise piece.error.shifted(lines)
        if piece.error:
            raise piece.error
        account.add(piece.account, lines)
        lines += piece.lines
    if pieces:
        open_line = lines if pieces[-1].ends_open else None
        reader.close_input(account, pieces[0].place, pieces[0].head, open_line)
    total.add(account)
    pieces.clear()


def _run_task(
    collect: Callable[[Iterable[Record]], Result], reading: Reading, parts: tuple[Part, ...]
) -> _Done[Result]:
    scans: list[_Scan] = []
    tmp_dir = reading.tmp_dir if reading.tmp_dir and os.path.isdir(reading.tmp_dir) else None

    def each_part() -> Iterator[Iterator[Record]]:
        for part in parts:
            if scans and scans[-1].error:
                break
            sections = reader.part_sections(part, Opening(tmp_dir=tmp_dir), workers.report_progress)
            yield _records(sections, part.legend, reading, scans)

    return _Done(scans, collect(chain.from_iterable(each_part())))


def _records(
    sections: Iterable[Section], legend: Layout | None, reading: Reading, scans: list[_Scan]
) -> Iterator[Record]:
    """One part's records. Its scan is appended afterwards, with any error."""
    index = reader.IndexReader(sections, Account(reading.strict), legend=legend)
    error = None
    try:
        yield from _counted(index, reading)
    except InputError as failure:
        error = failure
    ending = (index.number, index.parser.legend, index.head, index.ends_open)
    scans.append(_Scan(index.account, index.place, *ending, error))


def _counted(index: reader.IndexReader, reading: Reading) -> Iterator[Record]:
    """What `reader.counted_captures` gives, for a part too, and only within the scope."""
    scope, months, outcomes = reading.scope, rules.valid_months(), index.account.outcomes
    verdict = lru_cache(_MEMO)(partial(rules.verdict, include=reading.include))
    host_of_key, takes_host = lru_cache(_MEMO)(key_host), lru_cache(_MEMO)(scope.takes_host)
    has_dates = scope.has_dates
    for capture in index.captures():
        key, timestamp, url, mime, status = capture[:5]
        is_web = url.startswith(("http://", "https://"))
        outcome = verdict("http" if is_web else rules.capture_scheme(capture), mime, status)
        if status is None:
            index.warn_no_status()
        if timestamp[:6] not in months:
            outcome = rules.with_bad_date(outcome)
        if outcome in rules.REJECTED:
            index.reject(outcome)
        elif outcome != rules.COUNTED:
            outcomes[outcome] += 1
        elif host := host_of_key(key.partition("/")[0]) or capture_host(key, url):
            outcomes[outcome] += 1
            if takes_host(host) and (not has_dates or within(timestamp, scope.start, scope.end)):
                yield timestamp[:4], capture
        else:
            index.reject("no_host")
