"""What the readers of summaries and of totals share."""

import re
from abc import ABC, abstractmethod

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.io.lines import BOM
from cdxtally.native.columns import Column, to_list
from cdxtally.summary.cells import NO_PERIOD
from cdxtally.urls.hosts import UNKNOWN_HOST

AS_WRITTEN, YEARLY, NO_YEAR = 6, 4, 0
_KINDS = {4: "yearly", 6: "monthly"}

Progress = tuple[Column, int, int]  # the cells that C made, where it stopped, and its lines


class Periods:
    """How one run reads periods. It sees all its files, and so notices years beside months."""

    def __init__(self, keep: int = AS_WRITTEN) -> None:
        self.keep = keep  # digits
        self._first: tuple[int, str] | None = None  # the width, and where it was seen

    @property
    def widths(self) -> int:
        """For C: bit n is set if a period of n digits needs no further check."""
        if self.keep != AS_WRITTEN:
            return 1 << 4 | 1 << 6
        return 1 << self._first[0] if self._first else 0

    def read(self, text: str, place: str) -> bytes:
        # The tool that wrote the first summaries let junk dates through, so odd periods do occur.
        if not re.fullmatch(r"[0-9]{1,6}", text):
            raise ValueError(f"{messages.excerpt(text)} is not a year or month")
        if self.keep == AS_WRITTEN and len(text) in _KINDS:
            width, first_place = self._first = self._first or (len(text), place)
            if width != len(text):
                raise InputError(
                    f"{place}: {_KINDS[len(text)]} periods do not add up with the "
                    f"{_KINDS[width]} ones at {first_place}; add --yearly"
                )
        return text[: self.keep].encode() or NO_PERIOD


class CellParser(ABC):
    """Turns one file's lines into cells. C takes the plain lines, and `_line` all others."""

    kind: str

    def __init__(self, place: str, periods: Periods, tag: bytes = b"") -> None:
        self.place, self.periods, self.tag = place, periods, tag
        self.number = 1  # of the next line

    def parse(self, block: bytes | memoryview) -> Column:
        """The cells of the file's next whole lines."""
        taken, at, lines = self._native_lines(block, 0)
        self.number += lines
        if at == len(block):
            return taken
        block, cells = bytes(block), to_list(taken)
        while at < len(block):
            end = block.find(b"\n", at) + 1 or len(block)
            cells += self._checked_line(block[at:end], f"{self.place}:{self.number}")
            taken, at, lines = self._native_lines(block, end)
            cells += to_list(taken)
            self.number += 1 + lines
        return cells

    def _checked_line(self, line: bytes, place: str) -> Column:
        text = line.removeprefix(BOM).decode(errors="surrogateescape")
        if text.startswith("!incomplete"):
            cause = text.removeprefix("!incomplete").strip()
            raise InputError(f"{place}: its producer failed ({cause}); run that command again")
        if not text.strip(" \t\r\n\x1a"):
            return []
        try:
            return self._line(text, place)
        except ValueError as error:
            raise InputError(
                f"{place}: damaged {self.kind} line, {error}: {messages.excerpt(text.rstrip())}; "
                "mend it, or make the file again"
            ) from None

    def _cell(self, host: str, period: bytes, values: list[int], place: str) -> bytes:
        if not host:
            messages.warn(f"{place}: a row has no host; reading it as {UNKNOWN_HOST}", "no host")
        elif not host.isprintable() or " " in host:
            host = re.sub("[\0- \udc80-\udcff]", lambda found: f"%{ord(found[0]) & 255:02x}", host)
            messages.warn(f"{place}: a host has stray bytes; reading it as {host}", "odd host")
        start = [(host or UNKNOWN_HOST).encode(), period + self.tag]
        return b" ".join([*start, *(b"%d" % value for value in values)])

    @abstractmethod
    def _native_lines(self, block: bytes | memoryview, at: int) -> Progress:
        """Let C take as many lines as it can, from `at` on."""

    @abstractmethod
    def _line(self, text: str, place: str) -> Column:
        """A line's cells. A ValueError says what is wrong with it."""
