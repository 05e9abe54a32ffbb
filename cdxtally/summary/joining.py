"""The one join of summaries: what several archives hold of each host, side by side."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, compress
from typing import NamedTuple

from cdxtally import native
from cdxtally.execution.sorting import Columns
from cdxtally.native.columns import Column, Ids, Mask, either, take
from cdxtally.native.texts import changes, fields
from cdxtally.summary.cells import NO_PERIOD, host_of, hosts_of, periods_of
from cdxtally.summary.columns import Numbers, encode, split_words

_NUMBERS_AT_ONCE = 1 << 19  # every row has room for every archive


class Joined(NamedTuple):
    """A row for each host, or for each host and period. An archive that lacks the row has zeros."""

    hosts: Column
    periods: list[bytes]  # each once; only NO_PERIOD unless the join is by period
    period_ids: Ids
    holder_sets: list[tuple[int, ...]]  # each set of archives once, as their positions
    holder_ids: Ids
    last: list[Numbers]  # by archive: its latest period
    counters: list[list[Numbers]]  # by archive, then by counter


def archive_tag(position: int) -> bytes:
    """The `Source.tag` by which a join knows an archive's cells."""
    return b":%d" % position


def join(stream: Columns, archives: int, width: int, by_period: bool = False) -> Iterator[Joined]:
    """Join the first `width` counters of tagged cells, as `cells.folded` gives them."""
    most = 1 + _NUMBERS_AT_ONCE // ((1 + width) * archives + 2)
    for batch in stream:
        start = 0
        while start < len(batch):
            last_host = host_of(batch[min(start + most, len(batch)) - 1])
            end = bisect_right(batch, last_host + b"!", start)  # `!` follows the space
            yield _join(batch[start:end], archives, width, by_period)
            start = end


def _join(cells: Column, archives: int, width: int, by_period: bool) -> Joined:
    hosts = hosts_of(cells)
    starts, periods = changes(hosts), None
    if by_period:
        periods = fields(periods_of(cells), b":", 0, 1)
        starts = either(starts, changes(periods))
    flags, columns = _side_by_side(cells, starts, archives, width)
    distinct, holder_ids = encode(flags)
    each = 1 + width
    return Joined(
        take(hosts, starts),
        *(encode(take(periods, starts)) if periods else ([NO_PERIOD], bytes(len(holder_ids)))),
        [tuple(compress(range(archives), holds)) for holds in distinct],
        holder_ids,
        columns[::each],
        [columns[at + 1 : at + each] for at in range(0, len(columns), each)],
    )


def _side_by_side(
    cells: Column, starts: Mask, archives: int, width: int
) -> tuple[Column, list[Numbers]]:
    """Each row's holders as a mask, and each archive's columns: its last period, its counters."""
    extension, each = native.load(), 1 + width
    if extension and (made := extension.join_cells(cells, starts, archives, width)):
        return made[0], split_words(made[1], archives * each)
    holders = [bytearray(archives) for _ in range(starts.count(1))]
    columns = [[0] * len(holders) for _ in range(archives * each)]
    for count, cell in zip(accumulate(starts), cells, strict=True):
        _, tagged, *values = cell.split(b" ")
        period, archive = map(int, tagged.split(b":"))
        row, (last, *counters) = count - 1, columns[archive * each : (archive + 1) * each]
        holders[row][archive] = 1
        last[row] = max(last[row], period)
        for column, value in zip(counters, values, strict=False):
            column[row] += int(value)
    return list(map(bytes, holders)), list(columns)
