"""Summaries as flat rows, one for each host and period: their columns, and their JSON forms."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from cdxtally.execution.sorting import Batch, Stream
from cdxtally.io.lines import join_lines
from cdxtally.net.bulk import Document
from cdxtally.summary.cells import drop_zeros
from cdxtally.summary.columns import Numbers, as_columns, render, take
from cdxtally.summary.relabelling import sift_hosts
from cdxtally.urls.hosts import is_address
from mime_counter import KEYS

# The label of each position that a cell's period is tagged with.
Archives = Sequence[str | None]

MAPPING = {
    "properties": {
        "host": {"type": "keyword"},
        "tld": {"type": "keyword"},
        "archive": {"type": "keyword"},
        "period": {"type": "keyword"},
        "year": {"type": "short"},
        "month": {"type": "byte"},
        "date": {"type": "date", "format": "strict_date_optional_time"},
        **{key: {"type": "long"} for key in KEYS},
    }
}

_JSON_PIECES = [
    b'{"host": ',
    b', "tld": ',
    b", ",
    *(b', "%b": ' % key.encode() for key in KEYS),
    b"}",
]


class Slot(NamedTuple):
    """The columns that follow from a row's archive and period."""

    archive: str | None
    period: str
    year: int | None
    month: int | None
    date: str | None  # the period's first day, for tools that want a time axis


class FlatRows(NamedTuple):
    """Some rows as columns. The ids are positions in `hosts` and `tlds`, and in `slots`."""

    hosts: list[bytes]
    tlds: list[bytes | None]
    are_plain: bool  # no host needs escaping or lacks a TLD
    host_ids: Numbers
    slots: list[Slot]
    slot_ids: Numbers
    counters: list[Numbers]


def top_level_domain(host: str) -> str | None:
    """The last label. An IP address has none, nor has a name without a dot."""
    _, dot, label = host.rpartition(".")
    return label if dot and label and not is_address(host) else None


def flat_rows(cells: Batch, archives: Archives) -> FlatRows:
    """From cells of `host period:position counter...`. Those that are all zeros make no row."""
    cells = drop_zeros(cells, len(KEYS))
    hosts, host_ids, periods, slot_ids, counters = as_columns(cells, len(KEYS))
    odd = {host: top_level_domain(host.decode()) for host in sift_hosts(cells).odd}
    tlds: list[bytes | None] = [host.rpartition(b".")[2] for host in hosts]
    if odd:
        tlds = [tld if odd.get(host, True) else None for host, tld in zip(hosts, tlds, strict=True)]
    slots = [_slot(period.decode(), archives) for period in periods]
    return FlatRows(hosts, tlds, not odd, host_ids, slots, slot_ids, counters)


def write_jsonl(out: BinaryIO, stream: Stream, archives: Archives) -> int:
    """Returns the number of rows."""
    count = 0
    for batch in stream:
        lines = _json_lines(flat_rows(batch, archives))
        out.write(join_lines(lines))
        count += len(lines)
    return count


def _json_lines(rows: FlatRows) -> Batch:
    def strings(texts: Sequence[bytes | None]) -> Batch:
        if rows.are_plain:
            return render([b'"', b'"'], [list(filter(None, texts))])
        return [json.dumps(text.decode() if text else None).encode() for text in texts]

    names = [take(strings(texts), rows.host_ids) for texts in (rows.hosts, rows.tlds)]
    slots = take(list(map(_json_members, rows.slots)), rows.slot_ids)
    return render(_JSON_PIECES, [*names, slots, *rows.counters])


@lru_cache(maxsize=4096)
def _json_members(slot: Slot) -> bytes:
    return json.dumps(slot._asdict())[1:-1].encode()


def documents(stream: Stream, archives: Archives) -> Iterator[Document]:
    """The rows, each with an id that depends only on its host, period and archive."""
    for batch in stream:
        for cell in drop_zeros(batch, len(KEYS)):
            host, tagged, *counters = cell.decode().split(" ")
            slot = _slot(tagged, archives)
            fields: dict[str, Any] = {"host": host, "tld": top_level_domain(host)}
            fields.update(slot._asdict())
            fields.update(zip(KEYS, map(int, counters), strict=True))
            # Neither host nor period holds a space, so no two rows share an id.
            yield " ".join(filter(None, [host, slot.period, slot.archive])), fields


def _slot(tagged: str, archives: Archives) -> Slot:
    period, _, position = tagged.partition(":")
    return Slot(archives[int(position)], period, *_calendar(period))


@lru_cache(maxsize=4096)
def _calendar(period: str) -> tuple[int | None, int | None, str | None]:
    """Old summaries hold junk periods such as `0` or `200713`, which name no day."""
    if len(period) not in (4, 6):
        return None, None, None
    year, month = int(period[:4]), int(period[4:]) if period[4:] else None
    try:
        return year, month, date(year, 1 if month is None else month, 1).isoformat()
    except ValueError:
        return year, None, None
