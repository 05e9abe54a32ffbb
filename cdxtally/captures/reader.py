"""Reads an index: its lines, its captures, and the captures that count."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cdxtally.captures import refusals, rules
from cdxtally.captures.account import Account, Reject
from cdxtally.captures.capture import Capture
from cdxtally.captures.containers import HEAD, Opening, Section, open_sections
from cdxtally.captures.formats.columns import Layout
from cdxtally.captures.formats.parser import Incomplete, LineParser, Malformed
from cdxtally.captures.parts import Part
from cdxtally.captures.reading import LineError as LineError
from cdxtally.captures.reading import StrictError
from cdxtally.errors import InputError
from cdxtally.io import compression, inputs, lines
from cdxtally.urls.hosts import capture_host, key_host

AS_FOUND = Opening()
_MEMO_LIMIT = 10_000
_PATIENCE = 20_000  # lines at the start, none of them a record


class Counted(NamedTuple):
    """A capture that a summary counts, with what it is counted under."""

    capture: Capture
    host: str
    month: str  # YYYYMM


class IndexReader:
    """Walks one input, knows which line it is at, and books what it rejects."""

    def __init__(
        self,
        sections: Iterable[Section],
        account: Account,
        forced_format: str | None = None,
        legend: Layout | None = None,
    ) -> None:
        self.sections, self.account = sections, account
        self.parser = LineParser(legend, forced_format)
        self.place, self.number, self.line = "", 0, ""
        self.head = b""
        self.has_records = False
        self.ends_open = False  # the last line has no newline

    def blocks(self, read_ahead: bool = False) -> Iterator[memoryview]:
        """Whole lines. Whoever takes a block must count its lines in `number`."""
        for position, (place, chunks, is_member, *_) in enumerate(self.sections):
            self.place = place
            if position:
                self.parser, self.number = LineParser(None, self.parser.forced), 0
            chunks = inputs.read_ahead(chunks) if read_ahead else chunks
            self.head, self.has_records = b"", False
            rejected_before = self.account.rejected
            try:
                for block in lines.line_blocks(chunks, self.parser.ends_line):
                    self.head = self.head or bytes(block[:HEAD])
                    self.ends_open = block[-1] != ord("\n")
                    yield block
                    if not self.has_records and self.account.rejected > _PATIENCE:
                        self._refuse_if_recognised()
            except lines.LineTooLong:
                raise LineError(self.place, self.number + 1, lines.TOO_LONG) from None
            if is_member and not self.has_records and self.account.rejected > rejected_before:
                raise InputError(refusals.refusal(place, refusals.likely_other(self.head)))
            if self.parser.ignored_legend:
                warning = f"{self.place}: --format overrides a legend that says otherwise"
                self.account.warnings.setdefault("legend", warning)

    def _refuse_if_recognised(self) -> None:
        """Rejecting each line of a huge file that was given by mistake would take hours."""
        if what := refusals.likely_other(self.head):
            raise InputError(refusals.refusal(self.place, what))

    def parse(self, text: str) -> Iterator[Capture]:
        """The captures in some whole lines."""
        parse = self.parser.parse
        for line in text.removesuffix("\n").split("\n"):
            self.number += 1
            self.line = line
            try:
                capture = parse(line, self.number)
            except Malformed:
                self.reject("malformed")
            except Incomplete as error:
                cause = f"its producer failed ({error}); run that command again"
                raise LineError(self.place, self.number, cause) from None
            else:
                if capture:
                    self.has_records = True
                    yield Capture(*capture[:9])

    def reject(self, reason: str) -> None:
        self.account.reject(self.place, self.number, reason, self.line.rstrip("\r"))
        if self.account.strict:
            raise refused_by_strict(self.account.first_rejects[0])

    def warn_no_status(self) -> None:
        self.account.warnings.setdefault(
            "status",
            f"{self.place}: the layout has no status column, so redirects and errors count too",
        )

    def captures(self) -> Iterator[Capture]:
        for block in self.blocks():
            yield from self.parse(str(block, "utf-8", "surrogateescape"))

    def counted(self, include: Collection[str] = ()) -> Iterator[Counted]:
        """The captures that a summary counts. Every line is booked under its outcome."""
        months, outcomes = rules.valid_months(), self.account.outcomes
        verdict = lru_cache(_MEMO_LIMIT)(lambda *kind: rules.verdict(rules.Kind(*kind), include))
        host_of_key = lru_cache(_MEMO_LIMIT)(key_host)
        for capture in self.captures():
            key, timestamp, url, mime, status = capture[:5]
            is_web = url.startswith(("http://", "https://"))  # far quicker than parsing it
            outcome = verdict("http" if is_web else rules.capture_scheme(capture), mime, status)
            if status is None:
                self.warn_no_status()
            if (month := timestamp[:6]) not in months:
                outcome = rules.with_bad_date(outcome)
            if outcome in rules.REJECTED:
                self.reject(outcome)
            elif outcome != rules.COUNTED:
                outcomes[outcome] += 1
            elif host := host_of_key(key.partition("/")[0]) or capture_host(key, url):
                outcomes[outcome] += 1
                yield tuple.__new__(Counted, (capture, host, month))
            else:
                self.reject("no_host")

    def close(self) -> None:
        """Judge the input, once it has been read whole."""
        close_input(self.account, self.place, self.head, self.number if self.ends_open else None)


def part_sections(
    part: Part, opening: Opening, advance: Callable[[int], object] | None = None
) -> Iterable[Section]:
    if part.end is None:
        return open_sections(part.name, opening, advance)
    chunks = inputs.stored_chunks(part.name, part.start, part.end, advance)
    if part.gzipped:
        chunks = compression.decompress(part.name, "gzip", chunks)
    return [Section(part.name, chunks)]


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
