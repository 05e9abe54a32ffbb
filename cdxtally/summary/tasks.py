"""The work that a summary is cut into, and what a worker sends back."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from cdxtally.index import parts, reader
from cdxtally.index.account import Account
from cdxtally.index.containers import Opening, Section
from cdxtally.index.layouts import Layout
from cdxtally.index.parts import Part
from cdxtally.index.scanner import Counting, Scanner
from cdxtally.runtime import inputs, workers
from cdxtally.runtime.errors import InputError
from cdxtally.runtime.outputs import writing
from cdxtally.runtime.scratch import new_path, scratch_folder
from cdxtally.runtime.sorting import Sorter, write_run
from cdxtally.summary.cells import folded

SMALLEST_PART = 4 << 20
_LARGEST_PART = 1 << 30
_FILE_COST = 200 << 10  # opening a file takes as long as scanning this much
# Shares of a worker's memory. The cells are held twice while they pass from table to sorter.
_TABLE_SHARE, _SORTER_SHARE = 0.3, 0.25


class Setup(NamedTuple):
    """What every task of a run is told."""

    counting: Counting
    opening: Opening
    memory: int  # for one worker
    folder: str
    stop_at_reject: bool = False
    keep_rejects: bool = False
    keep_going: bool = False
    read_ahead: bool = False  # there is a core to spare for inflating


class Task(NamedTuple):
    """One part of a big file, or some whole files."""

    parts: tuple[Part, ...]
    setup: Setup


class Scan(NamedTuple):
    """What became of one part, apart from its cells."""

    part: Part
    account: Account
    place: str
    lines: int
    last_legend: Layout | None
    head: bytes
    ends_open: bool
    rejects: str | None  # a file
    error: InputError | None


class Result(NamedTuple):
    scans: list[Scan]
    cells: Sorter
    # From a worker that shares no folder with us: the files named above, compressed.
    parcels: dict[str, bytes] | None = None


def is_shareable(name: str) -> bool:
    """Whether another process can read this input. A pipe is ours alone."""
    try:
        return inputs.is_url(name) or inputs.file_size(name) is not None
    except InputError:
        return True


def weight(name: str) -> int:
    """About how much work an input is, in bytes of plain text."""
    try:
        size = inputs.file_size(name)
    except InputError:  # it fails when its turn comes
        return 0
    if size is None:
        return _LARGEST_PART
    return _FILE_COST + size * (1 if name.endswith((".cdx", ".cdxj")) or size < 1 << 20 else 2)


def plan(names: Sequence[str], width: int, setup: Setup) -> list[Task]:
    """Tasks of about equal size: big files are split, and small ones bundled."""
    weights = [weight(name) for name in names]
    target = min(_LARGEST_PART, max(SMALLEST_PART, sum(weights) // (2 * width)))
    tasks: list[tuple[Part, ...]] = []
    bundle: list[Part] = []
    load = 0
    for name, work in zip(names, weights, strict=True):
        pieces = [Part(name)]
        if width > 1 and work > target and (size := inputs.file_size(name)):
            try:
                pieces = parts.split(name, size, round(work / target), setup.opening)
            except InputError:  # likewise
                pieces = [Part(name)]
        if bundle and (len(pieces) > 1 or load + work > target // 2):
            tasks.append(tuple(bundle))
            bundle, load = [], 0
        if len(pieces) > 1:
            tasks += [(piece,) for piece in pieces]
        else:
            bundle, load = bundle + pieces, load + work
    if bundle:
        tasks.append(tuple(bundle))
    return [Task(some, setup._replace(read_ahead=len(tasks) < width)) for some in tasks]


def run_here(task: Task) -> Result:
    setup = task.setup
    result = Result([], _sorter(setup))
    for part in task.parts:
        # An input that fails must leave no cell behind.
        cells = _sorter(setup) if setup.keep_going else result.cells
        sections = reader.part_sections(part, setup.opening, workers.report_progress)
        scan = scan_part(part, sections, setup, cells)
        result.scans.append(scan)
        if not setup.keep_going and scan.error:
            break
        if setup.keep_going and not scan.error:
            result.cells.absorb(cells)
    return result


def run_in_worker(task: Task) -> Result:
    result = run_here(task)
    result.cells.spill()
    return result


def run_remotely(task: Task) -> Result:
    """On another machine: work in a folder of its own, and send one sorted run back."""
    tmp_dir = task.setup.opening.tmp_dir
    tmp_dir = tmp_dir if tmp_dir and os.path.isdir(tmp_dir) else None
    with scratch_folder(tmp_dir) as folder:
        opening = task.setup.opening._replace(tmp_dir=tmp_dir)
        scans, cells, _ = run_here(
            task._replace(setup=task.setup._replace(folder=folder, opening=opening))
        )
        merged = Sorter(folder, 0)
        merged.add_run(write_run(folder, folded(cells.sorted())))
        files = [*merged.runs, *(scan.rejects for scan in scans if scan.rejects)]
        return Result(scans, merged, {path: b"".join(_packed(path)) for path in files})


def unpacked(result: Result, folder: str) -> Result:
    """A remote worker's result, with its files in our folder."""
    from cdxtally.runtime.compression import decompress

    if result.parcels is None:
        return result
    local = {path: new_path(folder) for path in result.parcels}
    for path, parcel in result.parcels.items():
        with writing(local[path], f"{local[path]} (see --tmp-dir)", "x") as file:
            pieces = (parcel[at : at + 65536] for at in range(0, len(parcel), 65536))
            file.writelines(decompress("a worker's result", "gzip", pieces))
    result.parcels.clear()
    result.cells.runs = [local[run] for run in result.cells.runs]
    scans = [scan._replace(rejects=local.get(scan.rejects or "")) for scan in result.scans]
    return Result(scans, result.cells)


def scan_part(part: Part, sections: Iterable[Section], setup: Setup, cells: Sorter) -> Scan:
    account = Account(strict=setup.stop_at_reject)
    index = reader.IndexReader(sections, account, setup.opening.format, part.legend)
    rejects = new_path(setup.folder) if setup.keep_rejects else None
    failure = None
    with ExitStack() as stack:
        if rejects:
            account.rejects_file = stack.enter_context(writing(rejects, rejects, "x"))
        try:
            scanner = Scanner(index, setup.counting)
            for batch in scanner.cells(int(setup.memory * _TABLE_SHARE), setup.read_ahead):
                cells.add(batch)
                del batch  # or it would stay in memory while the next one fills
            if part.end is None:
                open_line = index.number if index.ends_open else None
                reader.close_input(account, index.place, index.head, open_line)
        except InputError as error:
            failure = error
    account.rejects_file = None
    head = b"" if part.end is None else index.head
    ending = (index.number, index.parser.legend, head, index.ends_open)
    return Scan(part, account, index.place, *ending, rejects, failure)


def _sorter(setup: Setup) -> Sorter:
    return Sorter(setup.folder, int(setup.memory * _SORTER_SHARE))


def _packed(path: str) -> Iterator[bytes]:
    import zlib

    packer = zlib.compressobj(1, wbits=31)
    yield from map(packer.compress, inputs.stored_chunks(path))
    yield packer.flush()
