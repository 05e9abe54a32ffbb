"""Reads one input, or one part of it, as batches, and knows which line it is at."""

import re
from collections.abc import Callable, Iterable, Iterator

from cdxtally.captures import refusals
from cdxtally.captures.account import Account, Reject
from cdxtally.captures.batch import Batch
from cdxtally.captures.containers import HEAD, Section
from cdxtally.captures.formats.parser import Incomplete, LineParser, Malformed
from cdxtally.captures.judging import Judge
from cdxtally.captures.rules import valid_months
from cdxtally.captures.splitting import Gatherer
from cdxtally.errors import InputError
from cdxtally.io import inputs, lines

_BATCH_BYTES = 192 << 10
# Blank lines and comments, which can be passed over all at once.
_IDLE = re.compile(rb"(?:(?:[ \t\r]*+|[!@#](?!incomplete|[^\n]*CDX)[^\n]*+)\n){2,}+")
# Before its first record an input may have this many malformed lines. One that is long counts
# more, and so does one that went through repair, so that giving up never takes long.
_PATIENCE, _LONG_LINE, _REPAIR_COST = 20_000, 256, 80


class LineError(InputError):
    """An input failed at a line. In a part, the number counts from the part's start."""

    def __init__(self, place: str, number: int, cause: str) -> None:
        super().__init__(place, number, cause)

    def __str__(self) -> str:
        return "{}:{}: {}".format(*self.args)

    def shifted(self, lines_before: int) -> "LineError":
        place, number, cause = self.args
        return type(self)(place, number + lines_before, cause)


class StrictError(LineError):
    """A line was rejected under --strict."""


class PartReader:
    """Every line that it reads is booked in `account`."""

    def __init__(
        self,
        parser: LineParser,
        judge: Judge,
        account: Account,
        gatherer: Gatherer,
        watch: Callable[[Batch], None] | None = None,  # sees each batch before the judge
    ) -> None:
        self.parser, self.account = parser, account
        self.place, self.number = "", 0
        self.head = b""
        self.ends_open = False  # the last line has no newline
        self._judge, self._gatherer, self._watch = judge, gatherer, watch
        self._batch_start = 0  # the lines before the batch under way
        self._doubt: int | None = None  # None once there was a record

    def batches(
        self, sections: Iterable[Section], from_start: bool = True, read_ahead: bool = False
    ) -> Iterator[Batch]:
        """The records that the judge keeps. No batch is empty."""
        for position, section in enumerate(sections):
            if position:
                self.parser = LineParser(None, self.parser.forced, self.parser.keeps_others)
            self.place, self.head = section.place, b""
            self.number = self._batch_start = 0
            self._doubt = 0 if from_start else None
            chunks = inputs.read_ahead(section.chunks) if read_ahead else section.chunks
            yield from filter(None, self._section(chunks))
            if section.is_member and self._doubt:
                raise self._refusal()
            if self.parser.ignored_legend:
                warning = f"{self.place}: --format overrides a legend that says otherwise"
                self.account.warnings.setdefault("legend", warning)

    def _section(self, chunks: Iterable[bytes]) -> Iterator[Batch]:
        size = 0
        try:
            for block in lines.line_blocks(chunks, self.parser.ends_line):
                self.head = self.head or bytes(block[:HEAD])
                self.ends_open = block[-1] != ord("\n")
                self._split(block)
                if (size := size + len(block)) >= _BATCH_BYTES:
                    size = 0
                    yield self._finish()
        except StrictError:
            raise
        except (InputError, lines.LineTooLong) as error:
            yield self._finish()  # under --strict, a reject among these came first
            if isinstance(error, lines.LineTooLong):
                raise LineError(self.place, self.number + 1, lines.TOO_LONG) from None
            raise
        yield self._finish()

    def _split(self, block: memoryview) -> None:
        at = 0
        while at < len(block):
            in_batch = self.number - self._batch_start
            taken, declined, at = self._gatherer.split(self.parser, block, at, in_batch)
            if taken:
                self.number += taken
                self.account.fast += taken
                self._doubt = None
            if idle := _IDLE.match(block, declined):
                last = idle[0].rindex(b"\n", 0, -1) + 1  # a resume key is known by this line
                self.number += idle[0].count(b"\n", 0, last)
                declined, at = declined + last, idle.end()
            if declined < at:
                self._parse(bytes(block[declined:at]))

    def _parse(self, text: bytes) -> None:
        """The path of the lines that C declines."""
        parser, add = self.parser, self._gatherer.add
        for line in lines.split_lines(text):
            self.number += 1
            try:
                record = parser.parse(line.decode(errors="surrogateescape"), self.number)
            except Malformed:
                add(None, line.rstrip(b"\r"), self.number - self._batch_start)
                if self._doubt is not None:
                    self._doubt += 1 + len(line) // _LONG_LINE
                    if self._doubt + _REPAIR_COST * parser.repairs > _PATIENCE:
                        raise self._refusal() from None
            except Incomplete as error:
                cause = f"its producer failed ({error}); run that command again"
                raise LineError(self.place, self.number, cause) from None
            else:
                if record:
                    add(record, line.rstrip(b"\r"), self.number - self._batch_start)
                    if record.timestamp[:6] in valid_months():  # prose can pass for a bad date
                        self._doubt = None

    def _finish(self) -> Batch:
        batch = self._gatherer.finish(self.place, self._batch_start, self.account)
        self._batch_start = self.number
        if self._watch:
            self._watch(batch)
        batch = self._judge(batch, self.account)
        if self.account.strict and self.account.first_rejects:
            raise refused_by_strict(self.account.first_rejects[0])
        return batch

    def _refusal(self) -> InputError:
        return InputError(refusals.refusal(self.place, refusals.likely_other(self.head)))

    def close(self) -> None:
        """Judge the input, once it has been read whole."""
        close_input(self.account, self.place, self.head, self.number if self.ends_open else None)


def close_input(account: Account, place: str, head: bytes, open_line: int | None) -> None:
    """Judge a whole input by its account. `open_line` is its last line, if that has no newline."""
    if account.read and account.read == account.outcomes["malformed"]:
        raise InputError(refusals.refusal(place, refusals.likely_other(head)))
    if open_line:
        account.warnings.setdefault(
            "cut", f"{place}:{open_line}: the last line has no newline; the file may be cut off"
        )


def refused_by_strict(reject: Reject) -> StrictError:
    cause = f"{reject.cause}; mend the line, or leave out --strict"
    return StrictError(reject.place, reject.number, cause)
