"""The parser of index lines. It defines the behaviour, and takes the lines that C declines."""

import re
from collections.abc import Sequence

from cdxtally.captures.capture import Record
from cdxtally.captures.dates import from_iso, from_unix
from cdxtally.captures.formats import cdxj
from cdxtally.captures.formats.columns import (
    ANCHORED,
    FORMATS,
    REPAIRABLE,
    SPACED_KEY,
    WITHOUT_LEGEND,
    Layout,
    parse_legend,
    under_legend,
)

COMMENT_STARTS = "!@#"
_RESUME_KEY = r"[\w%+=.~*!-]{12,}"
_PLAIN_CDXJ = re.compile(r"([^ {][^ ]*+) ([^ {][^ ]*+) (?:([a-z]++) )?(?=\{[ \x22])")
_OUTBACKCDX_FAILED = "output may be incomplete, error occurred processing captures"
_RECORD_TYPES_WITH_CONTENT = ("response", "resource")
_SNIFFED, SNIFFED_LINES = 64 << 10, 20


class Malformed(Exception):
    """The line's fields cannot be located with certainty."""


class Incomplete(Exception):
    """The line says that its producer failed."""


class LineParser:
    """Reads any mix of dialects. Its only lasting state is the last legend."""

    def __init__(
        self, legend: Layout | None = None, forced_format: str | None = None, others: bool = False
    ) -> None:
        self.forced = forced_format
        self.takes_json = forced_format in (None, "cdxj")
        self.keeps_others = others  # fill `Record.others`, which takes time
        self.ignored_legend = False
        self.repairs = 0  # lines that needed the slow search
        self._after_blank = -1
        self._known = WITHOUT_LEGEND if forced_format is None else FORMATS[forced_format]
        self._use(self._known[0] if len(self._known) == 1 else legend)

    def _use(self, legend: Layout | None) -> None:
        self.legend = legend
        self.layouts = tuple(under_legend(legend) if legend and not self.forced else self._known)
        if legend:
            self._repairable: Sequence[Layout] = [legend] if legend.usable else []
        else:
            self._repairable = self._known if self.forced else REPAIRABLE
        spaced = {layout.letters for layout in self._repairable if layout.delimiter == " "}
        self.anchored = tuple(layout for layout in ANCHORED if layout.letters in spaced)
        self._by_width: dict[int, list[Layout]] = {}
        for layout in self.layouts:
            if layout.delimiter == " ":
                self._by_width.setdefault(len(layout.letters), []).append(layout)

    def parse(self, line: str, number: int) -> Record | None:
        """The line's record, or None if it is not one."""
        line = line.rstrip("\r")
        if line[:1] <= "@" or line[0] > "z" or line[0] == "C":  # rare, so test it just once
            line = line.lstrip("\ufeff")
            if self._is_not_a_record(line, number):
                return None
            if line[0] == "\0":  # a crash has left a hole, and part of the line may be in it
                raise Malformed
        if record := self._record(line):
            if len(record.timestamp) == 10:
                return record._replace(timestamp=from_unix(record.timestamp))
            return record
        if number == self._after_blank and re.fullmatch(_RESUME_KEY, line.strip(), re.ASCII):
            return None
        if not line.strip():
            return None
        if line.endswith(_OUTBACKCDX_FAILED):  # it may be glued to part of a row
            raise Incomplete("the server wrote that its output may be incomplete")
        raise Malformed

    def ends_line(self, before: bytes, after: bytes) -> bool:
        """Whether a whole record or legend stands before a gzip member's end, and one after it."""
        ahead = LineParser(self.legend, self.forced)
        for text in (before, after):
            line = text.decode(errors="surrogateescape").rstrip("\r\n")
            if (legend := parse_legend(line)) and not ahead.forced:
                ahead._use(legend)
            elif not legend and not _is_whole(ahead._record(line.lstrip("\ufeff")), line):
                return False
        return True

    def _is_not_a_record(self, line: str, number: int) -> bool:
        if not line.strip(" \t\x1a"):  # 1A ends a file that DOS tools copied
            self._after_blank = number + 1
            return True
        if legend := parse_legend(line):
            if not self.forced:
                if legend != self.legend:
                    self._use(legend)
            elif all(legend.letters != layout.letters for layout in self._known):
                self.ignored_legend = True
            return True
        if line.startswith("!incomplete"):
            raise Incomplete(line.removeprefix("!incomplete").strip())
        return line[0] in COMMENT_STARTS

    def _record(self, line: str) -> Record | None:
        if (legend := self.legend) and legend.delimiter != " " and legend.usable:
            fields = line.split(legend.delimiter)
            if len(fields) == len(legend.letters):
                record = legend.record(fields)
                return record._replace(timestamp=from_iso(record.timestamp))
        if "{" in line:
            if self.takes_json and (plain := _PLAIN_CDXJ.match(line)):
                return self._from_json(line, list(filter(None, plain.groups())), plain.end())
            if place := _json_start(line):
                return self._from_json(line, *place) if self.takes_json else None
        fields = line.split(" ")
        return self._in_columns(line, fields) or self._repaired(line, fields)

    def _in_columns(self, line: str, fields: list[str]) -> Record | None:
        for layout in self._by_width.get(len(fields), ()):
            if layout is self.legend or layout.fits(line):
                return layout.record(fields)
        return None

    def _repaired(self, line: str, fields: list[str]) -> Record | None:
        from cdxtally.captures.formats import repair

        tokens = (trimmed := line.rstrip(" ")).split(" ")
        if trimmed != line and (record := self._in_columns(trimmed, tokens)):
            return record
        if repair.is_worth_repair(line):
            if record := repair.anchored(tokens, self.anchored):
                return record
            self.repairs += 1
            if record := repair.repair(line, self._repairable):
                return record
        if self.legend:
            return None
        junky = (repair.with_junk_fields(fields, layout) for layout in self._repairable)
        return next(filter(None, junky), None)

    def _from_json(self, line: str, words: list[str], start: int) -> Record | None:
        if len(words) not in (0, 2, 3) or (len(words) == 3 and not words[2].isalpha()):
            return None
        if (found := cdxj.parse_object(line, start)) is None:
            return None
        record = cdxj.from_members(words[0], words[1], found) if words else cdxj.from_reply(found)
        if record and len(words) == 3 and words[2] not in _RECORD_TYPES_WITH_CONTENT:
            record = record._replace(mime=f"warc/{words[2]}")  # OpenWayback 1.0
        if record and self.keeps_others:
            record = record._replace(others=cdxj.other_members(line, start))
        return record


def starts_as_index(head: bytes) -> bool:
    """Whether a legend or a record is among the first lines of some text."""
    parser = LineParser()
    text = head[:_SNIFFED].decode(errors="replace")
    for line in text.split("\n", SNIFFED_LINES)[:SNIFFED_LINES]:
        try:
            if parser.parse(line, 1) or parser.legend:
                return True
        except Malformed:
            continue
        except Incomplete:
            return True
    return False


def _json_start(line: str) -> tuple[list[str], int] | None:
    """The words before a line's JSON and where it starts, unless the brace is part of a column."""
    if line.lstrip().startswith("{"):
        return [], line.index("{")
    after_time = re.search(r'(?<= [0-9]{14} )\{"', line)  # a key may hold JSON that was posted
    if not (brace := after_time or re.search(r"(?<=[ \t])\{(?![{a-z])", line)):
        return None
    words, start = line[: brace.start()].split(), brace.start()
    if len(words) == 2 or (len(words) == 3 and words[2].isalpha()):
        return words, start
    if words and len(words[-1]) >= 14 and words[-1].isdigit() and line.startswith('{"', start):
        key = " ".join(words[:-1])
        return ([key, words[-1]] if re.fullmatch(SPACED_KEY, key) else words), start
    return None


def _is_whole(record: Record | None, line: str) -> bool:
    """A member that ends inside a line can leave pieces with the right number of spaces."""
    return record is not None and record.timestamp[:4].isdigit() and line[0] != " "
