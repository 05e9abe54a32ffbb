"""Reads indexes into sorted rows, in parallel where the files allow it."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from cdxtally.index import parts, reader, rules
from cdxtally.index.account import Account
from cdxtally.index.containers import Opening
from cdxtally.index.layouts import Layout
from cdxtally.index.parts import Part
from cdxtally.lookup.rows import RowMaker
from cdxtally.lookup.urls import Domains
from cdxtally.runtime import inputs, workers
from cdxtally.runtime.errors import InputError
from cdxtally.runtime.sorting import Sorter

SMALLEST_PART = 4 << 20
_BATCH_ROWS = 1024
_WEB = ("http://", "https://")  # nearly every URL, and far quicker to test for than to parse
_SORTER_SHARE = 0.6  # of a worker's memory


class Setup(NamedTuple):
    """What every task of a build is told."""

    suffix_rules: str
    opening: Opening
    folder: str  # for runs
    memory: int  # for one worker
    strict: bool


class Task(NamedTuple):
    number: int  # of the input
    part: Part
    setup: Setup


class Loaded(NamedTuple):
    """What became of one part."""

    part: Part
    runs: list[str]
    account: Account
    place: str
    lines: int
    last_legend: Layout | None
    head: bytes
    ends_open: bool


def load(names: Sequence[str], setup: Setup, pool: workers.Pool, account: Account) -> Sorter:
    """The rows of all the inputs. `account` gets what became of their lines."""
    sorter = Sorter(setup.folder, setup.memory)

    def take(whole: list[Loaded]) -> None:
        account.add(_judged(whole))
        for piece in whole:
            for run in piece.runs:
                sorter.add_run(run)

    # Only this process can read a pipe.
    pipes = [name for name in names if not inputs.is_url(name) and inputs.file_size(name) is None]
    tasks = _plan([name for name in names if name not in pipes], setup, pool.width)
    results = zip(tasks, pool.map(_load_part, tasks), strict=True)
    for _, group in groupby(results, key=lambda result: result[0].number):
        own_tasks, pieces = zip(*group, strict=True)
        if _fit_together(pieces):
            take(list(pieces))
        else:  # one pass from the top gets every legend and line number right
            take([_load(Part(own_tasks[0].part.name), setup)])
    for name in pipes:
        take([_load(Part(name), setup)])
    return sorter


def _plan(names: Sequence[str], setup: Setup, width: int) -> list[Task]:
    sizes = [inputs.file_size(name) or 0 for name in names]
    target = max(SMALLEST_PART, sum(sizes) // (2 * width))
    return [
        Task(number, part, setup)
        for number, (name, size) in enumerate(zip(names, sizes, strict=True))
        for part in parts.split(name, size, size // target if width > 1 else 1, setup.opening)
    ]


def _load_part(task: Task) -> Loaded | None:
    """None if a piece of a file failed: the error would name a line counted from the piece."""
    try:
        return _load(task.part, task.setup)
    except InputError:
        if task.part.end is None:
            raise
        return None


def _fit_together(pieces: Sequence[Loaded | None]) -> bool:
    """Whether every piece was read, and under the legend that the one before it ended on."""
    read = [piece for piece in pieces if piece]
    seams = (before.last_legend == after.part.legend for before, after in pairwise(read))
    return len(read) == len(pieces) and all(seams)


def _judged(pieces: list[Loaded]) -> Account:
    account, lines = Account(), 0
    for piece in pieces:
        account.add(piece.account, lines)
        lines += piece.lines
    last = pieces[-1]
    reader.close_input(account, last.place, pieces[0].head, lines if last.ends_open else None)
    return account


def _load(part: Part, setup: Setup) -> Loaded:
    sections = reader.part_sections(part, setup.opening, workers.report_progress)
    index = reader.IndexReader(sections, Account(setup.strict), legend=part.legend)
    sorter = Sorter(setup.folder, int(setup.memory * _SORTER_SHARE))
    for rows in _batches(index, _row_maker(setup.suffix_rules)):
        sorter.add(rows)
    return Loaded(
        part,
        sorter.spill(),
        index.account,
        index.place,
        index.number,
        index.parser.legend,
        index.head,
        index.ends_open,
    )


def _batches(index: reader.IndexReader, maker: RowMaker) -> Iterator[list[bytes]]:
    outcomes = index.account.outcomes
    rows: list[bytes] = []
    for capture in index.captures():
        scheme = "http" if capture.url.startswith(_WEB) else rules.capture_scheme(capture)
        if not _is_web(scheme, capture.mime):
            outcomes["non_web"] += 1
        elif maker.add(capture, rows):
            outcomes[rules.COUNTED] += 1
        else:
            index.reject("no_host")
        if len(rows) >= _BATCH_ROWS:
            yield rows
            rows = []
    yield rows


@lru_cache(maxsize=4096)
def _is_web(scheme: str, mime: str) -> bool:
    return rules.verdict(scheme, mime, None) != "non_web"


@cache
def _row_maker(suffix_rules: str) -> RowMaker:
    return RowMaker(Domains(suffix_rules))
