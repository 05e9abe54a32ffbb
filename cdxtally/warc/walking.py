"""Reads the records of a WARC or ARC file in order, and fails where it is cut off or damaged.

Each record is found by the length of the one before, so a WARC inside a block is only a block.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from cdxtally.warc import arc, records, unpacking
from cdxtally.warc.errors import DamagedArchive, NoRecord
from cdxtally.warc.heads import BLANK_LINE
from cdxtally.warc.records import WarcRecord

Keep = Callable[[WarcRecord], bool]

_SHORT_BLOCK = 128 << 10
_LONGEST_HEAD = 1 << 20
_LENGTH = re.compile(rb"(?i)\ncontent-length[ \t]*:\s*([0-9]{1,18})[ \t]*\r?\n")
_TYPE = re.compile(rb"(?i)\nwarc-type[ \t]*:\s*([a-z-]+)\s")
_TIDY_HEAD = re.compile(
    rb"WARC/1\.[01]\r\n(?:WARC-(?!Type).++\n)*+WARC-Type: ([a-z]++)\r\n"
    rb"(?:W.*+\n|Content-T.*+\n)*+Content-Length: ([0-9]{1,9})\r\n(?:[WC].*+\n)*+\r\n"
)
_BLANKS = re.compile(rb"[\r\n]*")
# Some writers gave a length that is a few bytes short.
_TRAILER = re.compile(rb"(?:[^\r\n]{1,4}\r\n\r\n)?[\r\n]*")
_TRAILER_LENGTH = 8


def walk(
    name: str,
    stored: Iterable[bytes],
    *,
    offset: int = 0,
    dictionary: bytes = b"",
    keep: Keep | None = None,
    tmp_dir: str | None = None,
    brief: bool = False,
) -> Iterator[WarcRecord]:
    """Every record in stored bytes that start at `offset` of their file.

    A long block is kept in a temporary file for as long as its record lives. If `keep` says no to
    a record, only its `start` is kept. `dictionary` is needed in the middle of a zstd file.
    `brief` leaves out metadata records and GET requests, which are two thirds of most files.
    """
    source = _Window(name, stored, offset, dictionary, brief)
    while record := source.next_head():
        if record.size:  # it came in one piece
            yield record
            continue
        source.read_block(record, keep, tmp_dir)
        if source.packed:
            source.skip_trailer()  # up to the member's checksum
            if source.offset is not None and source.member_end and source.at == len(source.data):
                record.offset, record.size = source.offset, source.member_end - source.offset
        else:
            record.offset = record.position
            record.size = source.base + source.at - record.position
        if not (brief and _is_routine(record.type, record.start, 0)):
            yield record
        if not source.packed:
            source.skip_trailer()  # only now, as a caller may want no byte after its record


def _is_routine(kind: str, data: bytes, block_start: int) -> bool:
    return kind == "metadata" or (kind == "request" and data.startswith(b"GET ", block_start))


class _Window:
    """A window on the unpacked data."""

    def __init__(
        self, name: str, stored: Iterable[bytes], offset: int, dictionary: bytes, brief: bool
    ) -> None:
        self.name, self._brief = name, brief
        self.packed, self._pieces = unpacking.unpacked(name, stored, offset, dictionary)
        self.data, self.at = b"", 0
        self.base = 0 if self.packed else offset  # the position of the window's first byte
        self.member_end: int | None = None  # the stored offset, if the window ends with a member
        self.offset: int | None = None  # the stored offset, if the record starts a member
        self._position = self.base
        self._format = ""  # of the last record

    def next_head(self) -> WarcRecord | None:
        """The next record, without its block unless it has a size."""
        self.offset = None
        if self.at == len(self.data):
            for data, start, end in self._pieces:
                self.base += len(self.data)
                self.data, self.member_end = data, end
                # Most members come in one piece, and hold one tidy record.
                if start is not None and end and (tidy := _TIDY_HEAD.match(data)):
                    kind, block_start, length = tidy[1].decode(), tidy.end(), int(tidy[2])
                    if data[block_start + length :] == b"\r\n\r\n":
                        self.at, self._format = len(data), "warc"
                        if self._brief and _is_routine(kind, data, block_start):
                            continue
                        record = WarcRecord(self.name, self.base, tidy[0], kind, length)
                        record.start = data[block_start:-4]
                        record.offset, record.size = start, end - start
                        return record
                if start is not None:
                    self.offset = start
                self.at = _skip(_BLANKS, data, 0)
                if self.at < len(data):
                    break
            else:
                return None
        self._position = self.base + self.at
        return self._read_head()

    def _extend(self) -> bool:
        if not (piece := next(self._pieces, None)):
            return False
        self.base += self.at
        self.data, self.at, self.member_end = self.data[self.at :] + piece[0], 0, piece[2]
        return True

    def _hold(self, size: int) -> bool:
        """Have that many bytes in the window, unless the member or the file ends first."""
        while len(self.data) - self.at < size:
            if self.member_end is not None or not self._extend():
                return False
        return True

    def _read_head(self) -> WarcRecord:
        while len(self.data) - self.at < 5 and self._extend():
            pass
        if self.data.startswith(b"WARC/", self.at):
            head = self._take_through(BLANK_LINE, _LONGEST_HEAD)
            self._format = "warc"
        else:
            head = self._read_arc_line()
        length, kind = _LENGTH.search(head), _TYPE.search(head)
        # Two types show that a crawler broke off inside a head, and then wrote on.
        if not length or not kind or head.find(b"\nWARC-Type:", kind.end() - 1) > 0:
            raise DamagedArchive.at(self._place(), "the record's head is damaged")
        record = WarcRecord(
            self.name, self._position, head, kind[1].decode().lower(), int(length[1])
        )
        if self._format == "arc" and record.type == "warcinfo":
            record.length = self._description_length(record.length)
        return record

    def _take_through(self, end: re.Pattern[bytes], limit: int) -> bytes:
        while not (found := end.search(self.data, self.at, self.at + limit)):
            if len(self.data) - self.at >= limit:
                raise self._no_record()
            if not self._extend():
                raise self._cut_off() if self._format or self._starts_well() else self._no_record()
        start, self.at = self.at, found.end()
        return self.data[start : self.at]

    def _starts_well(self) -> bool:
        return self.data.startswith((b"WARC/", arc.FILE_START), self.at)

    def _read_arc_line(self) -> bytes:
        line = self._take_through(re.compile(b"\n"), arc.LONGEST_LINE)
        expected = self._format != "warc" or line.startswith(arc.FILE_START)
        if not (expected and (head := arc.warc_head(line))):
            raise self._no_record()
        self._format = "arc"
        return head

    def _description_length(self, claimed: int) -> int:
        """Writers disagree on what the length of an ARC file's first record covers."""
        self._hold(reach := min(claimed, _SHORT_BLOCK) + 1024)
        lines = re.match(rb"[12] [0-9] .*\nURL .*\n", self.data[self.at : self.at + reach])
        claimed = max(claimed, len(lines[0]) if lines else 0)
        held = len(self.data) - self.at
        return held if self.member_end is not None and held < claimed <= held + 2 else claimed

    def read_block(self, record: WarcRecord, keep: Keep | None, tmp_dir: str | None) -> None:
        wanted = min(record.length, _SHORT_BLOCK)
        while len(self.data) - self.at < wanted:
            if not self._extend():
                raise self._cut_off()
        record.start = self.data[self.at : self.at + wanted]
        is_kept = wanted < record.length and (keep is None or keep(record))
        file, left = record.new_block(tmp_dir) if is_kept else None, record.length
        while True:
            step = min(left, len(self.data) - self.at)
            if file:
                file.write(self.data[self.at : self.at + step])
            self.at, left = self.at + step, left - step
            if not left:
                return
            if not self._extend():
                raise self._cut_off()

    def skip_trailer(self) -> None:
        if self.member_end is None:
            self._hold(_TRAILER_LENGTH)
        self.at = _skip(_TRAILER, self.data, self.at)
        while self.member_end is None and self.at == len(self.data) and self._extend():
            self.at = _skip(_BLANKS, self.data, 0)

    def _place(self) -> str:
        offset = self.offset if self.packed else self._position
        return records.place(self.name, offset, self._position)

    def _cut_off(self) -> DamagedArchive:
        return DamagedArchive.at(self._place(), "the record is cut off")

    def _no_record(self) -> DamagedArchive:
        if self._format:
            cause = "the file is damaged, as no record starts where the one before ends"
            return DamagedArchive.at(self._place(), cause)
        return NoRecord(f"{self._place()}: no WARC or ARC record starts here; check the file")


def _skip(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    found = pattern.match(data, at)
    return found.end() if found else at
