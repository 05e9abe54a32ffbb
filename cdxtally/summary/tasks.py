"""A worker's share of a summary, and how it gets back to the process that merges."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from cdxtally.captures import reader
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening, Section
from cdxtally.captures.scanner import Counting, Scanner
from cdxtally.captures.scans import Done, Scan, Task, scanning
from cdxtally.execution import workers
from cdxtally.execution.sorting import Sorter, write_run
from cdxtally.io import compression, inputs
from cdxtally.io.outputs import writing
from cdxtally.io.scratch import new_path, scratch_folder, set_aside
from cdxtally.summary.cells import folded

# Shares of a worker's memory. The cells are held twice while they pass from table to sorter.
_TABLE_SHARE, _SORTER_SHARE = 0.3, 0.25


class Setup(NamedTuple):
    """What every task of a run is told."""

    counting: Counting
    opening: Opening
    memory: int
    folder: str
    stop_at_reject: bool = False
    keep_rejects: bool = False
    keep_going: bool = False


class Counts(NamedTuple):
    cells: Sorter
    rejects: list[str]  # a file for each scan, if rejects are kept
    # From a worker that shares no folder with us: the files named above, compressed.
    parcels: dict[str, bytes] | None = None


def count_task(setup: Setup, task: Task) -> Done[Counts]:
    if task.remote:
        return _count_remotely(setup, task)
    texts = (reader.part_sections(p, setup.opening, workers.report_progress) for p in task.parts)
    done = count_sections(setup, task, texts)
    if task.in_worker:
        done.result.cells.spill()
    return done


def count_sections(setup: Setup, task: Task, texts: Iterable[Iterable[Section]]) -> Done[Counts]:
    """Count a task whose parts have these texts."""
    memory = setup.memory // task.width
    scans: list[Scan] = []
    counts = Counts(Sorter(setup.folder, int(memory * _SORTER_SHARE)), [])
    for part, sections in zip(task.parts, texts, strict=True):
        # An input that fails must leave no cell behind.
        cells = Sorter(setup.folder, counts.cells.memory) if setup.keep_going else counts.cells
        account = Account(strict=setup.stop_at_reject)
        index = reader.IndexReader(sections, account, setup.opening.format, part.legend)
        with ExitStack() as stack:
            if setup.keep_rejects:
                counts.rejects.append(path := new_path(setup.folder))
                account.rejects_file = stack.enter_context(writing(path, path, "x"))
            stack.enter_context(scanning(part, index, scans))
            scanner = Scanner(index, setup.counting)
            for batch in scanner.cells(int(memory * _TABLE_SHARE), task.read_ahead):
                cells.add(batch)
                del batch  # or it would stay in memory while the next one fills
        if scans[-1].error and not setup.keep_going:
            break
        if setup.keep_going and not scans[-1].error:
            counts.cells.absorb(cells)
    return Done(scans, counts)


def _count_remotely(setup: Setup, task: Task) -> Done[Counts]:
    """On another machine: work in a folder of its own, and send one sorted run back."""
    opening = setup.opening.on_this_machine()
    with scratch_folder(opening.tmp_dir) as folder:
        here = setup._replace(folder=folder, opening=opening)
        scans, (cells, rejects, _) = count_task(here, Task(task.parts))
        merged = Sorter(folder, 0)
        merged.add_run(write_run(folder, folded(cells.sorted())))
        parcels = {path: b"".join(_packed(path)) for path in [*merged.runs, *rejects]}
        return Done(scans, Counts(merged, rejects, parcels))


def unpacked(counts: Counts, folder: str) -> Counts:
    """A remote worker's counts, with its files in our folder."""
    if counts.parcels is None:
        return counts
    local = {
        path: set_aside(compression.decompress("a worker's result", "gzip", [parcel]), folder)
        for path, parcel in counts.parcels.items()
    }
    counts.parcels.clear()
    counts.cells.runs = [local[run] for run in counts.cells.runs]
    return Counts(counts.cells, [local[path] for path in counts.rejects])


def _packed(path: str) -> Iterator[bytes]:
    import zlib

    packer = zlib.compressobj(1, wbits=31)
    yield from map(packer.compress, inputs.stored_chunks(path))
    yield packer.flush()
