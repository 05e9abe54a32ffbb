"""The one join of summaries: what several archives hold of each host, side by side."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import compress, groupby
from typing import NamedTuple

from cdxtally import native
from cdxtally.execution.sorting import Batch, Stream
from cdxtally.summary.cells import NO_PERIOD, host_of
from cdxtally.summary.columns import Numbers, encode, split_words

_NUMBERS_AT_ONCE = 1 << 19  # every row has room for every archive


class Joined(NamedTuple):
    """A row for each host, or for each host and period. An archive that lacks the row has zeros."""

    hosts: list[bytes]
    periods: list[bytes]  # each once; only NO_PERIOD unless the join is by period
    period_ids: Numbers
    holder_sets: list[tuple[int, ...]]  # each set of archives once, as their positions
    holder_ids: Numbers
    last: list[Numbers]  # by archive: its latest period
    counters: list[list[Numbers]]  # by archive, then by counter


def archive_tag(position: int) -> bytes:
    """The `Source.tag` by which a join knows an archive's cells."""
    return b":%d" % position


def join(stream: Stream, archives: int, width: int, by_period: bool = False) -> Iterator[Joined]:
    """Join the first `width` counters of tagged cells, as `cells.folded` gives them."""
    most = 1 + _NUMBERS_AT_ONCE // ((1 + width) * archives + 2)
    for batch in stream:
        start = 0
        while start < len(batch):
            last_host = host_of(batch[min(start + most, len(batch)) - 1])
            end = bisect_right(batch, last_host + b"!", start)  # `!` follows the space
            yield _join(batch[start:end], archives, width, by_period)
            start = end


def _join(cells: Batch, archives: int, width: int, by_period: bool) -> Joined:
    extension = native.load()
    made = extension.join_cells(cells, archives, width, by_period) if extension else None
    if made is None:
        return _join_in_python(cells, archives, width, by_period)
    hosts, periods, flags, words = made
    each = 1 + width
    columns = [column[: len(hosts)] for column in split_words(words, 2 + archives * each)]
    holder_sets = [tuple(compress(range(archives), holds)) for holds in flags]
    counters = [columns[at + 1 : at + each] for at in range(2, len(columns), each)]
    return Joined(hosts, periods, columns[0], holder_sets, columns[1], columns[2::each], counters)


def _join_in_python(cells: Batch, archives: int, width: int, by_period: bool) -> Joined:
    def key(fields: list[bytes]) -> tuple[bytes, bytes]:
        return fields[0], fields[1].partition(b":")[0] if by_period else NO_PERIOD

    rows = [(name, list(group)) for name, group in groupby(map(bytes.split, cells), key)]
    last = [[0] * len(rows) for _ in range(archives)]
    counters = [[[0] * len(rows) for _ in range(width)] for _ in range(archives)]
    holders = []
    for row, (_, group) in enumerate(rows):
        held = set()
        for _, tagged, *values in group:
            period, archive = map(int, tagged.split(b":"))
            held.add(archive)
            last[archive][row] = max(last[archive][row], period)
            for column, value in zip(counters[archive], values, strict=False):
                column[row] += int(value)
        holders.append(tuple(sorted(held)))
    return Joined(
        [host for (host, _), _ in rows],
        *encode(period for (_, period), _ in rows),
        *encode(holders),
        list(last),
        list(map(list, counters)),
    )
