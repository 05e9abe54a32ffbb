"""Cuts a WARC or ARC file into parts that workers can walk on their own.

A cut is a guess, since a block may hold a WARC of its own. It is confirmed when the walk of the
part before ends exactly there. Otherwise the part after must be walked again from where that ended.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from cdxtally.warc import starts, unpacking, walking
from cdxtally.warc.errors import DamagedArchive
from cdxtally.warc.exchanges import is_request_of
from cdxtally.warc.records import CAPTURE_TYPES, WarcRecord

_WINDOWS = (256 << 10, 2 << 20, 16 << 20)
_CANDIDATES = 50
_RECORDS_A_CANDIDATE = 50


class Stretch:
    """A brief walk, up to the first place at or after `end` where a part may start."""

    def __init__(self, records: Iterable[WarcRecord], end: int) -> None:
        self._records, self._end = records, end
        self.next_start: int | None = None  # once they are read; None at the end of the file

    def __iter__(self) -> Iterator[WarcRecord]:
        last = None
        for record in self._records:
            if record.type == "request" or record.type in CAPTURE_TYPES:
                if (record.offset or 0) >= self._end and last and not _are_a_pair(last, record):
                    self.next_start = record.offset
                    return
                last = record
            yield record


def _are_a_pair(first: WarcRecord, second: WarcRecord) -> bool:
    if first.type == "request":
        return second.type != "request" and is_request_of(first, second)
    return second.type == "request" and is_request_of(second, first)


def find_cuts(name: str, file: BinaryIO, offsets: Iterable[int]) -> list[int]:
    """A place soon after each offset, in order. A file that is compressed as a whole has none."""
    file.seek(0)
    sample = file.read(_WINDOWS[0])
    if _is_packed_whole(sample):
        return []
    dictionary = read_dictionary(name, file)
    cuts: set[int] = set()
    for offset in offsets:
        for length in _WINDOWS:
            file.seek(offset)
            if cut := _cut_in(name, sample, file.read(length), offset, dictionary):
                cuts.add(cut)
                break
    return sorted(cuts)


def read_dictionary(name: str, file: BinaryIO) -> bytes:
    file.seek(0)
    return unpacking.read_dictionary(name, iter(lambda: file.read(_WINDOWS[0]), b""))


def _is_packed_whole(sample: bytes) -> bool:
    with suppress(DamagedArchive):
        first = next(walking.walk("", [sample], keep=_never), None)
        return first is not None and first.offset is None
    return False


def _cut_in(name: str, sample: bytes, window: bytes, offset: int, dictionary: bytes) -> int | None:
    for at in islice(starts.likely_starts(sample, window), _CANDIDATES):
        records = walking.walk(
            name, [window[at:]], offset=offset + at, dictionary=dictionary, keep=_never, brief=True
        )
        stretch = Stretch(islice(records, _RECORDS_A_CANDIDATE), offset + 1)
        with suppress(DamagedArchive):
            for _ in stretch:
                pass
        if stretch.next_start:
            return stretch.next_start
    return None


def _never(record: WarcRecord) -> bool:
    return False
