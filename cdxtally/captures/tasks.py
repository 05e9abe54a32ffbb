"""A worker's share of a scan: some parts in, a receipt for each out."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from cdxtally.captures import parts
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening, Section
from cdxtally.captures.doubles import Sampler
from cdxtally.captures.formats.columns import Layout
from cdxtally.captures.formats.parser import LineParser
from cdxtally.captures.judging import Judge
from cdxtally.captures.parts import Part
from cdxtally.captures.reading import PartReader
from cdxtally.captures.sink import Sink
from cdxtally.captures.splitting import Gatherer
from cdxtally.errors import InputError
from cdxtally.execution import workers
from cdxtally.execution.workspace import Spool, Workspace, open_workspace, packed

_AHEAD_CHUNK = 1 << 20  # each handing over holds up the thread that inflates


class Task(NamedTuple):
    parts: tuple[Part, ...]
    recipe: Callable[[Workspace], Sink[Any]]
    space: Workspace
    judge: Judge
    opening: Opening
    stop_at_reject: bool = False
    keep_rejects: bool = False
    keep_going: bool = False
    read_ahead: bool = False  # there is a core to spare for inflating
    sample_size: int = 0  # of each part, to tell whether inputs hold the same captures


class Receipt(NamedTuple):
    """What became of one part. Line numbers count from its start."""

    part: Part
    account: Account
    place: str
    lines: int
    last_legend: Layout | None
    head: bytes
    ends_open: bool
    error: InputError | None
    rejects: Spool | None
    next_start: int | None  # where the next part of its input must start
    sample: bytes
    results: tuple[Any, ...] = ()  # a sink's, which may also cover the task's parts before this one


def run_task(task: Task, sink: Sink[Any] | None = None) -> list[Receipt]:
    """Read the parts into `sink`, or else into sinks whose results go with the receipts."""
    receipts, gatherer, own = [], Gatherer(task.judge), None
    for part in task.parts:
        own = own or sink or task.recipe(task.space)
        receipt = _read(part, task, gatherer, own)
        # An input that may be left out cannot share a sink with another.
        if task.keep_going or own.per_input or part is task.parts[-1]:
            if not (sink or receipt.error):
                receipt = receipt._replace(results=(own.finish(),))
            own = None
        receipts.append(receipt)
        if receipt.error and not task.keep_going:
            break
    return receipts


def run_remotely(task: Task) -> bytes:
    """On another machine: work in a folder of its own, and send the files back too."""
    opening = task.opening.on_this_machine()
    with open_workspace(task.space.memory, opening.tmp_dir) as space:
        return packed(run_task(task._replace(space=space, opening=opening)))


def _read(part: Part, task: Task, gatherer: Gatherer, sink: Sink[Any]) -> Receipt:
    account, error = Account(strict=task.stop_at_reject), None
    account.rejects_file = rejects = Spool(task.space.folder) if task.keep_rejects else None
    parser = LineParser(part.legend, task.opening.layout, task.judge.wants.others)
    sampler = Sampler(task.sample_size)
    watch = sampler.add if task.sample_size else None
    reader = PartReader(parser, task.judge, account, gatherer, watch)
    sections: Iterable[Section] = ()
    try:
        opening = (
            task.opening._replace(chunk_size=_AHEAD_CHUNK) if task.read_ahead else task.opening
        )
        sections = parts.sections(part, opening, workers.report_progress)
        left = _not_taken(sections, sink, account)
        for batch in reader.batches(left, not part.start, task.read_ahead):
            sink.add(batch)
            if sink.is_full():
                break
        if part.end is None:
            reader.close()
    except InputError as failure:
        # Dask would pickle the causes too, and ISA-L's errors cannot be pickled.
        error, failure.__cause__, failure.__context__ = failure, None, None
    account.rejects_file = None
    head = reader.head if part.end and not part.start else b""
    ending = (reader.number, reader.parser.legend, head, reader.ends_open)
    next_start = None if error else parts.next_start(part, sections)
    return Receipt(
        part, account, reader.place, *ending, error, rejects, next_start, sampler.hashes()
    )


def _not_taken(sections: Iterable[Section], sink: Sink[Any], account: Account) -> Iterator[Section]:
    for section in sections:
        if not section.table:
            yield section
        elif not sink.take_table(section.table, account):
            yield section._replace(chunks=section.table.lines(sink.wants.unused))
