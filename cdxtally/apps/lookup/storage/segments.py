"""A segment: distinct rows in order, in a SQLite file that never changes once it is written.

Rows are compressed in small blocks, each filed under its last row. Against one SQLite row for
each capture, that takes a quarter of the disk, and a hundredth of the inserts.
"""

import os
import sqlite3
import threading
import weakref
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from cdxtally.errors import CdxtallyError
from cdxtally.execution.sorting import Columns
from cdxtally.io.compression import zstd_module
from cdxtally.native.columns import Column, chained, lines_of, to_list
from cdxtally.native.texts import render

zstd = zstd_module()

BLOCK_ROWS = 128
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = OFF;  -- a file that is not finished is thrown away
    PRAGMA synchronous = OFF;
    CREATE TABLE blocks (last_row BLOB NOT NULL UNIQUE, rows BLOB NOT NULL);
"""
_FIND = "SELECT rows FROM blocks WHERE last_row >= ? ORDER BY last_row LIMIT 1"
# Blocks are written in order, so their rowids count them.
_FIND_NUMBER = "SELECT rowid FROM blocks WHERE last_row >= ? ORDER BY last_row LIMIT 1"
_LAST_ROW = "SELECT last_row FROM blocks WHERE rowid = ?"
_KEPT_BLOCKS = 6
_BLOCKS_A_COLUMN = 16
_PACKING: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.hash_log: 11,  # a block is small, and so is set up sooner
    zstd.CompressionParameter.checksum_flag: 1,
}


class Pack(NamedTuple):
    blocks: list[tuple[bytes, bytes]]  # each one's last row, and all its rows compressed
    captures: int


def write_segment(path: str, packs: Iterable[Pack]) -> int:
    """Write distinct rows that come in order, and return how many captures they are."""
    captures = 0
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA)
            for pack in packs:
                database.executemany("INSERT INTO blocks VALUES (?, ?)", pack.blocks)
                captures += pack.captures
            database.commit()
    except sqlite3.Error as error:
        raise CdxtallyError(
            f"{os.path.dirname(path)}: cannot write here ({error}); "
            "check the free space and the permissions, then run again"
        ) from error
    with open(path, "rb") as file:
        os.fsync(file.fileno())
    return captures


def packed(stream: Columns, captures: Callable[[Column], int] = len) -> Iterator[Pack]:
    """The rows in blocks, of which only the last is short."""
    compressor = zstd.ZstdCompressor(options=_PACKING)

    def block(rows: Column) -> tuple[bytes, bytes]:
        text = memoryview(render([rows, b"\n"]))[:-1]
        return rows[-1], compressor.compress(text, compressor.FLUSH_FRAME)

    def pack(rows: Column) -> Pack:
        starts = range(0, len(rows), BLOCK_ROWS)
        return Pack([block(rows[at : at + BLOCK_ROWS]) for at in starts], captures(rows))

    rest: list[bytes] = []
    for column in stream:
        rows = chained([rest, column])
        whole = len(rows) - len(rows) % BLOCK_ROWS
        yield pack(rows[:whole])
        rest = to_list(rows[whole:])
    yield pack(rest)


class Segment:
    """An open segment. Threads share it, and it stays readable when a build deletes its file."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            address = f"{Path(path).absolute().as_uri()}?mode=ro&immutable=1"
            self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        except sqlite3.Error as error:
            open(path, "rb").close()  # SQLite does not say why, and the system does
            raise self._damaged(error) from error
        weakref.finalize(self, self._database.close).atexit = False

    def block_from(self, position: bytes) -> Column:
        """The block with the first row that is not before `position`. Empty past the end."""
        packed = self._ask(_FIND, position)
        try:
            return [] if packed is None else lines_of([zstd.decompress(packed)])
        except (zstd.ZstdError, TypeError) as error:
            raise self._damaged(error) from error

    def milestones(self, start: bytes, end: bytes, step: int) -> Iterator[bytes]:
        """The last row of every so many blocks between two positions."""
        if first := self._ask(_FIND_NUMBER, start):
            for number in count(first + step - 1, step):
                if (row := self._ask(_LAST_ROW, number)) is None or row >= end:
                    return
                yield row

    def columns(self) -> Iterator[Column]:
        """All the rows."""
        blocks = self._every_block()
        while some := list(islice(blocks, _BLOCKS_A_COLUMN)):
            yield chained(some)

    def _every_block(self) -> Iterator[Column]:
        position = b""
        while block := self.block_from(position):
            yield block
            position = block[-1] + b"\0"

    def _ask(self, question: str, value: bytes | int) -> Any:
        try:
            with self._lock:
                found = self._database.execute(question, (value,)).fetchone()
        except sqlite3.Error as error:
            raise self._damaged(error) from error
        return found and found[0]

    def _damaged(self, error: Exception) -> CdxtallyError:
        return CdxtallyError(
            f"{self.path}: the file is damaged ({error}); remove its crawl and build that again"
        )


class Reader:
    """One walk through a segment. It keeps the few blocks that it was last in."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        # Each block after the positions that it serves, from and to. Past the end, there is no to.
        self._kept: deque[tuple[bytes, bytes | None, Column]] = deque(maxlen=_KEPT_BLOCKS)

    def first_from(self, position: bytes) -> bytes:
        """The first row that is not before `position`. Empty if there is none."""
        block = self._block_from(position)
        return block[bisect_left(block, position)] if block else b""

    def between(self, start: bytes, end: bytes) -> Iterator[bytes]:
        while start < end and (block := self._block_from(start)):
            yield from block[bisect_left(block, start) : bisect_left(block, end)]
            start = block[-1] + b"\0"

    def _block_from(self, position: bytes) -> Column:
        for low, high, block in self._kept:
            if low <= position and (high is None or position <= high):
                return block
        block = self._segment.block_from(position)
        self._kept.appendleft((min([position, *block[:1]]), block[-1] if block else None, block))
        return block
