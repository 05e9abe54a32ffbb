"""Summaries as flat rows, one for each host and period: their columns, and their JSON forms."""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from cdxtally.execution.sorting import Columns
from cdxtally.native.columns import Column, Ids, Mask, decoded, pick, replace, take
from cdxtally.native.texts import LinePart, join, last_fields, render
from cdxtally.net.bulk import Document
from cdxtally.summary.cells import drop_zeros, hosts_of, periods_of
from cdxtally.summary.columns import Numbers, counters_of, decimals, encode
from cdxtally.summary.relabelling import odd_hosts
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

_JSON_NAMES = [b', "%b": ' % key.encode() for key in KEYS]


class Slot(NamedTuple):
    """The columns that follow from a row's archive and period."""

    archive: str | None
    period: str
    year: int | None
    month: int | None
    date: str | None  # the period's first day, for tools that want a time axis


class FlatRows(NamedTuple):
    """Some rows as columns."""

    hosts: Column
    tlds: Column  # empty for none
    is_odd: Mask  # the host may need escaping
    slots: list[Slot]
    slot_ids: Ids
    counters: list[Numbers]


def top_level_domain(host: str) -> str | None:
    """The last label. An IP address has none, nor has a name without a dot."""
    _, dot, label = host.rpartition(".")
    return label if dot and label and not is_address(host) else None


def flat_rows(cells: Column, archives: Archives) -> FlatRows:
    """From cells of `host period:position counter...`. Those that are all zeros make no row."""
    cells = drop_zeros(cells, len(KEYS))
    hosts, (periods, slot_ids) = hosts_of(cells), encode(periods_of(cells))
    is_odd = odd_hosts(hosts)
    odd_tlds = [(top_level_domain(host) or "").encode() for host in decoded(take(hosts, is_odd))]
    tlds = replace(last_fields(hosts, b".", 1), is_odd, odd_tlds)
    slots = [_slot(period.decode(), archives) for period in periods]
    return FlatRows(hosts, tlds, is_odd, slots, slot_ids, counters_of(cells, len(KEYS)))


def write_jsonl(out: BinaryIO, stream: Columns, archives: Archives) -> int:
    """Returns the number of rows."""
    count = 0
    for batch in stream:
        rows = flat_rows(batch, archives)
        out.write(_json_lines(rows))
        count += len(rows.hosts)
    return count


def _json_lines(rows: FlatRows) -> bytes:
    def strings(texts: Column) -> Column:
        odd = [json.dumps(text or None).encode() for text in decoded(take(texts, rows.is_odd))]
        return replace(join([b'"', texts, b'"']), rows.is_odd, odd)

    slots = pick(rows.slot_ids, list(map(_json_members, rows.slots)))
    parts: list[LinePart] = [
        b'{"host": ',
        strings(rows.hosts),
        b', "tld": ',
        strings(rows.tlds),
        slots,
    ]
    for name, column in zip(_JSON_NAMES, rows.counters, strict=True):
        parts += name, decimals(column)
    return render([*parts, b"}\n"])


@lru_cache(maxsize=4096)
def _json_members(slot: Slot) -> bytes:
    return b", " + json.dumps(slot._asdict())[1:-1].encode()


def documents(stream: Columns, archives: Archives) -> Iterator[Document]:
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
