"""Page gaps written out: as seeds for a crawler, as a CSV table, or as each domain's coverage."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from cdxtally.compare.page_gaps import TAG_WIDTH, PageGaps
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.io.csv_columns import csv_cells
from cdxtally.io.outputs import csv_row
from cdxtally.native.groups import Memo
from cdxtally.native.texts import fields, render

CSV_HEADER = b"url,holders,held_by,last_capture,mime\n"
_MOST = 10**19


def as_seeds(stream: Iterable[PageGaps]) -> Iterator[bytes]:
    return (render([gaps.addresses, b"\n"]) for gaps in stream)


def as_csv(stream: Iterable[PageGaps], labels: Sequence[str]) -> Iterator[bytes]:
    def described(tags: bytes) -> bytes:
        names = [labels[int(tags[at : at + TAG_WIDTH])] for at in range(0, len(tags), TAG_WIDTH)]
        return csv_row(["", len(names), " AND ".join(names), ""])[:-1].encode(errors="replace")

    held_by = Memo(described)
    for gaps in stream:
        start = csv_cells(gaps.addresses), held_by.texts(gaps.holders)
        yield render([*start, csv_cells(gaps.times), b",", csv_cells(gaps.types), b"\n"])


def as_domains(rows: Iterable[tuple[bytes, int, int, int]], space: Workspace) -> Iterator[bytes]:
    """Those that lack any page, the most missing first."""
    sorter = Sorter(space.folder, space.memory // 4)
    lines = (b"%019d %b ,%d,%d,%d" % (_MOST - row[3], *row) for row in rows if row[3])
    while some := list(islice(lines, 4096)):
        sorter.add(some)
    yield b"domain,ours,theirs,missing\n"
    for ranked in sorter.columns():
        yield render([csv_cells(fields(ranked, b" ", 1, 1)), fields(ranked, b" ", 2, 1), b"\n"])
