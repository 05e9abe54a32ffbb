"""Counts an index's captures by row and period: in C where it can, and in Python otherwise."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from cdxtally import native
from cdxtally.captures import rules
from cdxtally.captures.capture import Capture, whole_number
from cdxtally.captures.layouts import Layout
from cdxtally.captures.members import MEMBERS
from cdxtally.captures.parser import COMMENT_STARTS
from cdxtally.captures.reader import IndexReader
from cdxtally.urls import hosts, suffixes
from mime_counter import GROUPS, KEYS, groups_of

_OUTCOMES = (rules.COUNTED, *rules.LEFT_OUT)
# The fields that the native scanner needs, in its order.
_FIELDS = [
    Capture._fields.index(f) for f in ("key", "timestamp", "url", "mime", "status", "length")
]
_FIRST_BYTES = bytes(32 < byte < 127 and chr(byte) not in COMMENT_STARTS for byte in range(256))
# What Python needs for a cell and for a remembered answer, in bytes.
_CELL_COST, _MEMO_COST = 750, 250
_MEMO_KEY_LIMIT = 256
_CACHE = 256 << 10  # and so short a drain does not keep an inflating thread from the GIL
_SORTED_AFTER = 16  # blocks in ascending order
_SECOND_LEVEL = re.compile(rb"([a-z][a-z0-9-]*+),([a-z0-9_-]++)(?:,[a-z0-9_-]++)*+\)")


class Counting(NamedTuple):
    """The options that decide the numbers."""

    host_rule: str = "lvl2"  # one of hosts.HOST_RULES
    monthly: bool = False
    include: frozenset[str] = frozenset()  # of rules.INCLUDABLE


class Scanner:
    """Adds the lines of one reader into cells: `row period` and the 26 counters."""

    def __init__(self, reader: IndexReader, counting: Counting) -> None:
        self._reader, self._counting = reader, counting
        self._to_row = hosts.row_rule(counting.host_rule)
        self._by_second_level = counting.host_rule == "lvl2"
        self._suspects = _suffix_suspects() if self._by_second_level else frozenset()
        self._periods = _periods(counting.monthly)
        self._cells: dict[tuple[str, str], list[int]] = {}
        self._rows: dict[str, str] = {}
        self._verdicts: dict[tuple[str, str, str | None], tuple[str, tuple[int, ...]]] = {}
        self._layouts: list[Layout] | None = None
        extension = native.load()
        self._native = extension and extension.Scanner(
            len(GROUPS),
            _FIRST_BYTES,
            self._ask_verdict,
            self._ask_row,
            _coded_periods(counting.monthly).get,
        )

    def cells(self, memory: int, read_ahead: bool = False) -> Iterator[list[bytes]]:
        """Scan the input, handing over batches of cell lines whenever they fill `memory`."""
        ascending, previous = 0, b""
        for block in self._reader.blocks(read_ahead):
            start = bytes(block[:64])
            ascending, previous = ascending + 1 if start >= previous else 0, start
            if self._native:
                self._scan(block)
            else:
                self._count(block)
            # Sorted input does not come back to a host, so a table that fits the cache will do.
            if self._memory() > (min(memory, _CACHE) if ascending > _SORTED_AFTER else memory):
                yield self._drain()
        yield self._drain()
        self._native = None  # it holds our methods, and the collector cannot see that

    def _scan(self, block: memoryview) -> None:
        assert self._native
        at = 0
        while at < len(block):
            if self._layouts is not self._reader.parser.layouts:
                self._configure()
            taken, declined, at = self._native.scan(block, at)
            self._reader.number += taken
            self._reader.has_records |= taken > 0
            if declined < at:
                self._count(block[declined:at])

    def _configure(self) -> None:
        assert self._native
        parser = self._reader.parser
        self._layouts = parser.layouts
        self._native.configure(*_dialect(tuple(parser.layouts), parser.takes_json))

    def _count(self, block: memoryview) -> None:
        """The Python path. It is the hot loop where there is no compiler."""
        reader, cells, periods = self._reader, self._cells, self._periods
        outcomes, sizes = reader.account.outcomes, len(GROUPS)
        for capture in reader.parse(str(block, "utf-8", "surrogateescape")):
            key, timestamp, url, mime, status, _, length, _, _ = capture
            start = url[:7]
            if start == "https:/":
                facts = ("https", mime, status)
            else:
                scheme = "http" if start == "http://" else rules.capture_scheme(capture)
                facts = (scheme, mime, status)
            outcome, groups = self._verdicts.get(facts) or self._judge(*facts)
            if (period := periods.get(timestamp[:6])) is None:
                outcome = rules.with_bad_date(outcome)
            elif outcome == rules.COUNTED:
                if row := self._rows.get(key.partition("/")[0]) or self._find_row(key, url):
                    if (values := cells.get((row, period))) is None:
                        values = cells[row, period] = [0] * len(KEYS)
                    if (size := whole_number(length)) is None:
                        size = 0
                        reader.account.size_unknown += 1
                    for group in groups:
                        values[group] += 1
                        values[group + sizes] += size
                else:
                    outcome = "no_host"
            if outcome in _OUTCOMES:
                outcomes[outcome] += 1
            else:
                reader.reject(outcome)

    def _judge(self, scheme: str, mime: str, status: str | None) -> tuple[str, tuple[int, ...]]:
        if status is None:
            self._reader.warn_no_status()
        judged = (
            rules.verdict(scheme, mime, status, self._counting.include),
            groups_of(mime, scheme),
        )
        if len(scheme) + len(mime) + len(status or "") < _MEMO_KEY_LIMIT:
            self._verdicts[scheme, mime, status] = judged
        return judged

    def _find_row(self, key: str, url: str) -> str | None:
        head = key.partition("/")[0]
        if host := hosts.key_host(head):
            row = self._row(host)
            if len(head) < _MEMO_KEY_LIMIT:
                self._rows[head] = row
            return row
        host = hosts.capture_host(key, url)
        return self._row(host) if host else None

    def _row(self, host: str) -> str:
        row = self._to_row(host)
        if self._by_second_level and suffixes.is_shared_row(row):
            self._reader.account.warnings.setdefault("suffix", suffixes.shared_row_warning(row))
        return row

    def _ask_verdict(self, url: bytes, mime: bytes, status: bytes | None) -> bytes:
        if status is None:
            self._reader.warn_no_status()
        return _coded_verdict(url, mime, status, self._counting.include)

    def _ask_row(self, key: bytes, url: bytes | None) -> bytes | None:
        """For C: the row, from the start of the key alone if that settles it."""
        if url is None:
            if self._by_second_level and (plain := _SECOND_LEVEL.match(key)):
                ending, label = plain.groups()  # the usual case, in a third of the time
                if (
                    row := label + b"." + ending
                ) not in self._suspects and ending not in self._suspects:
                    return row
            host = hosts.key_host(_text(key))
        else:
            host = hosts.url_host(_text(url)) and hosts.capture_host(_text(key), _text(url))
        return self._row(host).encode() if host else None

    def _memory(self) -> int:
        memos = len(self._rows) + len(self._verdicts)
        in_c: int = self._native.memory() if self._native else 0
        return in_c + len(self._cells) * _CELL_COST + memos * _MEMO_COST

    def _drain(self) -> list[bytes]:
        line = b"%b %b" + b" %d" * len(KEYS)
        cells = [
            line % (row.encode(), period.encode(), *values)
            for (row, period), values in self._cells.items()
        ]
        self._cells, self._rows, self._verdicts = {}, {}, {}
        if self._native:
            more, counts, size_unknown = self._native.drain()
            account = self._reader.account
            for outcome, count in zip(_OUTCOMES, counts, strict=False):
                account.outcomes[outcome] += count
                account.fast += count
            account.size_unknown += size_unknown
            cells += more
        cells.sort()  # while they are in the cache
        return cells


@lru_cache(maxsize=64)
def _dialect(layouts: tuple[Layout, ...], takes_json: bool) -> tuple[Any, ...]:
    """For C: the delimiter, the layouts that use it, and the names of JSON members."""
    delimiter = layouts[0].delimiter if layouts else " "
    columns = [
        (layout.shapes.encode(), *(layout.columns[field] for field in _FIELDS))
        for layout in layouts
        if layout.delimiter == delimiter and delimiter.isascii()
    ]
    names = [
        (name.encode(), slot)
        for slot, field in enumerate(_FIELDS)
        for name in MEMBERS[Capture._fields[field]]
    ]
    return ord(delimiter) if columns else ord(" "), columns, names if takes_json else []


@lru_cache(maxsize=4096)  # each of many small files asks the same questions
def _coded_verdict(url: bytes, mime: bytes, status: bytes | None, include: frozenset[str]) -> bytes:
    """For C: the outcome's position, then the groups that it counts in."""
    scheme, media_type = hosts.url_scheme(_text(url)), _text(mime)
    outcome = rules.verdict(scheme, media_type, None if status is None else _text(status), include)
    return bytes((_OUTCOMES.index(outcome), *groups_of(media_type, scheme)))


@cache
def _coded_periods(monthly: bool) -> dict[bytes, bytes]:
    return {month.encode(): period.encode() for month, period in _periods(monthly).items()}


@cache
def _periods(monthly: bool) -> dict[str, str]:
    return {month: month if monthly else month[:4] for month in rules.valid_months()}


@cache
def _suffix_suspects() -> frozenset[bytes]:
    """The rows that are public suffixes, and the endings under which any row may be one."""
    return frozenset(rule.removeprefix("*.").encode() for rule in suffixes.short_rules())


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
