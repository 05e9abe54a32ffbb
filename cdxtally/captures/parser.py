"""The parser of index lines. It defines the behaviour, and takes the lines that C declines."""

import re

from cdxtally.captures import members
from cdxtally.captures.capture import Capture
from cdxtally.captures.layouts import (
    AFTER_LEGEND,
    FORMATS,
    SPACED_KEY,
    WITHOUT_LEGEND,
    Layout,
    parse_legend,
)

COMMENT_STARTS = "!@#"
_RESUME_KEY = r"[\w%+=.~*!-]{12,}"
_PLAIN_CDXJ = re.compile(r"([^ {][^ ]*+) ([^ {][^ ]*+) (?=\{[ \x22])")
_OUTBACKCDX_FAILED = "output may be incomplete, error occurred processing captures"
_RECORD_TYPES_WITH_CONTENT = ("response", "resource")


class Malformed(Exception):
    """The line's fields cannot be located with certainty."""


class Incomplete(Exception):
    """The line says that its producer failed."""


class LineParser:
    """Reads any mix of dialects. Its only lasting state is the last legend."""

    def __init__(self, legend: Layout | None = None, forced_format: str | None = None) -> None:
        self.forced = forced_format
        self.takes_json = forced_format in (None, "cdxj")
        self.ignored_legend = False
        self._after_blank = -1
        self._known = WITHOUT_LEGEND if forced_format is None else FORMATS[forced_format]
        self._use(self._known[0] if len(self._known) == 1 else legend)

    def _use(self, legend: Layout | None) -> None:
        self.legend = legend
        declared = [legend] if legend and legend.usable else []
        self._width = len(declared[0].letters) if declared else 0
        known = AFTER_LEGEND if legend and not self.forced else self._known
        others = [layout for layout in known if len(layout.letters) != self._width]
        self._by_width: dict[int, list[Layout]] = {}
        for layout in others:
            self._by_width.setdefault(len(layout.letters), []).append(layout)
        self.layouts = declared + others

    def parse(self, line: str, number: int) -> Capture | None:
        """The line's capture, or None if it is not a record."""
        line = line.rstrip("\r")
        if line[:1] <= "@" or line[0] > "z" or line[0] == "C":  # rare, so test it just once
            line = line.lstrip("\ufeff")
            if self._is_not_a_record(line, number):
                return None
            if line[0] == "\0":  # a crash has left a hole, and part of the line may be in it
                raise Malformed
        if capture := self._record(line):
            return capture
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
                self._use(legend)
            elif all(legend.letters != layout.letters for layout in self._known):
                self.ignored_legend = True
            return True
        if line.startswith("!incomplete"):
            raise Incomplete(line.removeprefix("!incomplete").strip())
        return line[0] in COMMENT_STARTS

    def _record(self, line: str) -> Capture | None:
        if "{" in line:
            if self.takes_json and (plain := _PLAIN_CDXJ.match(line)):
                found = members.parse_object(line, plain.end())
                return None if found is None else members.from_members(plain[1], plain[2], found)
            if place := _json_start(line):
                return _from_json(line, *place) if self.takes_json else None
        if legend := self.legend:
            fields = line.split(legend.delimiter)
            if len(fields) == self._width:
                return legend.capture(fields)
        if not legend or legend.delimiter != " ":
            fields = line.split(" ")
        for layout in self._by_width.get(len(fields), ()):
            if layout.fits(line):
                return layout.capture(fields)
        return self._repaired(line, fields)

    def _repaired(self, line: str, fields: list[str]) -> Capture | None:
        from cdxtally.captures.repair import repair, with_junk_fields

        if self.legend:
            return repair(line, [self.legend]) if self.legend.usable else None
        junky = (with_junk_fields(fields, layout) for layout in self.layouts)
        return repair(line, self.layouts) or next(filter(None, junky), None)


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


def _from_json(line: str, words: list[str], start: int) -> Capture | None:
    if len(words) not in (0, 2, 3) or (len(words) == 3 and not words[2].isalpha()):
        return None
    if (found := members.parse_object(line, start)) is None:
        return None
    if not words:
        return members.from_reply(found)
    capture = members.from_members(words[0], words[1], found)
    if len(words) == 3 and words[2] not in _RECORD_TYPES_WITH_CONTENT:  # OpenWayback 1.0
        return capture._replace(mime=f"warc/{words[2]}")
    return capture


def _is_whole(capture: Capture | None, line: str) -> bool:
    """A member that ends inside a line can leave pieces with the right number of spaces."""
    return capture is not None and capture.timestamp[:4].isdigit() and line[0] != " "
