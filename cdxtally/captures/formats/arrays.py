"""A CDX server's reply that is one JSON array, streamed as lines that the parser knows."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from cdxtally.captures.formats.cdxj import NESTING_LIMIT, decoder, too_deep
from cdxtally.captures.formats.tables import legend_for
from cdxtally.errors import InputError
from cdxtally.io.lines import LINE_LIMIT

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_ROW_START = re.compile(r',[ ]*(?:\r?\n)?[ ]*\["')
_CONTROL = re.compile(r"[\x00-\x1f]")
_OPEN_NUMBER = re.compile(r"[0-9][.eE]?[-+]?\Z")
_NOT_CONTROL = bytes(range(0x20, 0x100))


def as_lines(place: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """One line a record. Where the reply has at most one a line too, the line numbers agree."""
    lines: list[str] = []
    written = width = 0
    resume_key_follows = False
    items = _Items(place, chunks)
    for number, position, item, text in items:
        if resume_key_follows and isinstance(item, list) and len(item) == 1:
            line = ""
        elif position == 0 and isinstance(item, list) and "timestamp" in item:
            line, width = legend_for(map(str, item)) or json.dumps(item), len(item)
        elif isinstance(item, list) and item and len(item) == width:
            line = "\t".join(map(_cell, item)) + items.plain_rows(width)
        elif isinstance(item, dict):
            line = re.sub(r"[\r\n]", " ", text)
        else:
            line = "" if item == [] else json.dumps(item, separators=(",", ":"))
        resume_key_follows = item == []
        padding = max(0, number - written - 1)
        lines.append("\n" * padding + line + "\n")
        written += padding + 1 + line.count("\n")
        if len(lines) >= 1000 or len(line) > 10_000:
            yield "".join(lines).encode(errors="backslashreplace")
            lines = []
    if lines:
        yield "".join(lines).encode(errors="backslashreplace")


def _cell(value: Any) -> str:
    text = "-" if value is None or value == "" else str(value)
    return _CONTROL.sub(lambda found: f"%{ord(found[0]):02X}", text)


class _Items:
    """The items of one or more arrays in a row, each with its line, position and text."""

    def __init__(self, place: str, chunks: Iterable[bytes]) -> None:
        self._place = place
        self._texts = codecs.iterdecode(chunks, "utf-8", "surrogateescape")
        self._text, self._at, self._line = "", 0, 1
        self._tried = False  # `plain_rows`, on the text that is in hand

    def __iter__(self) -> Iterator[tuple[int, int, Any, str]]:
        while self._next_character():
            if self._text.startswith("!incomplete", self._at):
                raise self._error(f"its producer failed: {self._text[self._at :][:200]}")
            self._expect("[")
            position = 0
            while self._next_character() != "]":
                if position:
                    self._expect(",")
                    self._next_character()
                yield self._line, position, *self._item()
                position += 1
            self._expect("]")

    def plain_rows(self, width: int) -> str:
        """The rows of strings that follow, all at once, each after a newline. Or else nothing."""
        if self._tried:
            return ""
        self._tried = True
        end = self._text.rfind('"],', self._at) + 2
        text = self._text[self._at : max(end, self._at)]
        if not (start := _ROW_START.match(text)):
            return ""
        rows, count = text[start.end() : -2], 0
        if "\\" not in rows and "\t" not in rows:
            count = rows.count(between := '"]' + start[0]) + 1
            rows = rows.replace(between, "\n").replace('", "' if " " in start[0] else '","', "\t")
        if not count or '"' in rows:
            try:
                table = json.loads(f"[{text[1:]}]")
                rows, count = "\n".join(map("\t".join, map(list.copy, table))), len(table)
            except (ValueError, TypeError, RecursionError):
                return ""
            if set(map(len, table)) != {width}:
                return ""
        controls = rows.encode(errors="surrogatepass").translate(None, _NOT_CONTROL)
        if controls + b"\n" != (b"\t" * (width - 1) + b"\n") * count:
            return ""
        self._advance(end)
        return "\n" + rows

    def _item(self) -> tuple[Any, str]:
        while True:
            try:
                item, end = decoder().raw_decode(self._text, self._at)
            except RecursionError:
                break
            except json.JSONDecodeError as error:
                if len(self._text) - self._at > LINE_LIMIT:
                    raise self._error("a record is damaged or longer than 16 MB") from None
                if not self._read_more():
                    raise self._error(f"the JSON is damaged or cut off ({error.msg})") from None
                continue
            if self._may_go_on(end) and self._read_more():
                continue
            if too_deep(text := self._text[self._at : end]):
                break
            self._advance(end)
            return item, text
        raise self._error(f"the JSON is nested deeper than the limit of {NESTING_LIMIT}")

    def _may_go_on(self, end: int) -> bool:
        """A bare number has no mark at its end, and a read may have ended inside it."""
        return len(self._text) - self._at <= LINE_LIMIT and bool(
            _OPEN_NUMBER.match(self._text, end - 1)
        )

    def _next_character(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _expect(self, character: str) -> None:
        if self._next_character() != character:
            raise self._error(f"the JSON array is damaged or cut off ('{character}' is missing)")
        self._at += 1

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        if more := next(self._texts, ""):
            self._text, self._at = self._text[self._at :] + more, 0
            self._tried = False
        return bool(more)

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._place}:{self._line}: {cause}; fetch the reply again")
