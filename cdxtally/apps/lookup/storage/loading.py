"""Reads indexes into sorted rows.

This process cuts the text into pieces, and workers parse and sort them. Parsing is nearly all
of the work, so one gzip file or a pipe keeps as many cores busy as a folder of plain files.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from cdxtally import messages
from cdxtally.apps.lookup.storage.rows import RowMaker
from cdxtally.apps.lookup.storage.urls import Domains
from cdxtally.captures import rules
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening, open_sections
from cdxtally.captures.formats.columns import Layout, parse_legend
from cdxtally.captures.reader import IndexReader, close_input
from cdxtally.execution import sorting, workers
from cdxtally.execution.sorting import Sorter
from cdxtally.io.inputs import total_size

_LARGEST_PIECE = 8 << 20
_PIECES_A_JOB = 12  # in memory at once: waiting, on their way, as text, and as rows
_WEB = ("http://", "https://")  # nearly every URL, and far quicker to test for than to parse


class Setup(NamedTuple):
    suffix_rules: str
    opening: Opening
    folder: str  # for runs
    strict: bool


class Piece(NamedTuple):
    """Whole lines, with all that a worker needs to read them as if it had read those before."""

    setup: Setup
    place: str
    lines_before: int
    legend: Layout | None
    blocks: list[bytes]


class Ending(NamedTuple):
    """Follows an input's last piece, with what `close_input` needs."""

    place: str
    head: bytes
    open_line: int | None


class Run(NamedTuple):
    path: str
    account: Account


def load(names: list[str], setup: Setup, jobs: int, memory: int) -> tuple[Sorter, Account]:
    """The rows of all the inputs, and what became of their lines."""
    sorter = Sorter(setup.folder, memory)
    total, account = Account(), Account()
    size = min(_LARGEST_PIECE, memory // (jobs * _PIECES_A_JOB))
    with messages.progress(total_size(names)) as advance, workers.open_pool(jobs) as pool:
        tasks = (task for name in names for task in _cut(name, setup, size, advance))
        for result in pool.map(_work, tasks):
            if isinstance(result, Run):
                sorter.add_run(result.path)
                account.add(result.account)
            else:
                close_input(account, *result)
                total.add(account)
                account = Account()
    return sorter, total


def _cut(
    name: str, setup: Setup, size: int, advance: Callable[[int], object]
) -> Iterator[Piece | Ending]:
    index = IndexReader(open_sections(name, setup.opening, advance), Account())
    piece: Piece | None = None
    filled = 0
    for block in map(bytes, index.blocks()):
        new_section = index.number == 0  # the next index in a package
        if piece and (new_section or (filled >= size and not _ends_blank(piece.blocks[-1]))):
            yield piece
            piece, filled = None, 0
        piece = piece or Piece(setup, index.place, index.number, index.parser.legend, [])
        piece.blocks.append(block)
        filled += len(block)
        index.number += block.count(b"\n") + index.ends_open
        for legend in _legends(block):
            index.parser.parse(legend, index.number)
    if piece:
        yield piece
    yield Ending(index.place, index.head, index.number if index.ends_open else None)


def _ends_blank(block: bytes) -> bool:
    """A resume key is known by the blank line before it, so no piece may end with one."""
    return not block[block.rfind(b"\n", 0, -1) + 1 :].strip()


def _legends(block: bytes) -> Iterator[str]:
    for found in re.finditer(rb"CDX[^A-Za-z0-9\n].*", block):
        start = block.rfind(b"\n", 0, found.start()) + 1
        line = block[start : found.end()].decode(errors="surrogateescape")
        if parse_legend(line.rstrip("\r")):
            yield line


def _work(task: Piece | Ending) -> Run | Ending:
    if isinstance(task, Ending):
        return task
    index = IndexReader([], Account(task.setup.strict), legend=task.legend)
    index.place, index.number = task.place, task.lines_before
    rows = _rows(index, task.blocks, _row_maker(task.setup.suffix_rules))
    rows.sort()
    return Run(sorting.write_run(task.setup.folder, sorting.batches(rows)), index.account)


def _rows(index: IndexReader, blocks: Iterable[bytes], maker: RowMaker) -> list[bytes]:
    outcomes = index.account.outcomes
    rows: list[bytes] = []
    for block in blocks:
        for capture in index.parse(block.decode(errors="surrogateescape")):
            scheme = "http" if capture.url.startswith(_WEB) else rules.capture_scheme(capture)
            if not _is_web(scheme, capture.mime):
                outcomes["non_web"] += 1
            elif maker.add(capture, rows):
                outcomes[rules.COUNTED] += 1
            else:
                index.reject("no_host")
    return rows


@lru_cache(maxsize=4096)
def _is_web(scheme: str, mime: str) -> bool:
    return rules.verdict(rules.Kind(scheme, mime, None)) != "non_web"


@cache
def _row_maker(suffix_rules: str) -> RowMaker:
    return RowMaker(Domains(suffix_rules))
