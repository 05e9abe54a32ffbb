"""Reads an index: its lines, its captures, and the captures that count."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from cdxtally.captures import kinds, rules
from cdxtally.captures.account import Account, Reject
from cdxtally.captures.capture import Capture
from cdxtally.captures.containers import HEAD, Opening, Section, open_sections
from cdxtally.captures.layouts import Layout
from cdxtally.captures.parser import Incomplete, LineParser, Malformed
from cdxtally.captures.parts import Part
from cdxtally.errors import InputError
from cdxtally.io import compression, inputs, lines
from cdxtally.names import Name
from cdxtally.urls.hosts import capture_host, key_host

AS_FOUND = Opening()
_MEMO_LIMIT = 10_000
_PATIENCE = 20_000  # lines at the start, none of them a record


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
        for position, (place, chunks, is_member) in enumerate(self.sections):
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
                raise InputError(kinds.refusal(place, kinds.likely_other(self.head)))
            if self.parser.ignored_legend:
                warning = f"{self.place}: --format overrides a legend that says otherwise"
                self.account.warnings.setdefault("legend", warning)

    def _refuse_if_recognised(self) -> None:
        """Rejecting each line of a huge file that was given by mistake would take hours."""
        if what := kinds.likely_other(self.head):
            raise InputError(kinds.refusal(self.place, what))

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
                    yield capture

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
        verdict = lru_cache(_MEMO_LIMIT)(partial(rules.verdict, include=include))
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
        raise InputError(kinds.refusal(place, kinds.likely_other(head)))
    if open_line:
        account.warnings.setdefault(
            "cut", f"{place}:{open_line}: the last line has no newline; the file may be cut off"
        )


def refused_by_strict(reject: Reject) -> StrictError:
    cause = f"{reject.cause}; mend the line, or leave out --strict"
    return StrictError(reject.place, reject.number, cause)


def read_captures(
    name: Name,
    account: Account | None = None,
    opening: Opening = AS_FOUND,
    advance: Callable[[int], object] | None = None,
) -> Iterator[Capture]:
    """Every capture of a path, URL or `-`, whatever its status or date.

    `account` gets them as counted, and the malformed lines as rejected. Without an account,
    rejects are reported as warnings. A damaged input raises InputError.
    """
    for reader in _whole_input(name, account, opening, advance):
        outcomes = reader.account.outcomes
        for capture in reader.captures():
            outcomes[rules.COUNTED] += 1
            yield capture


def counted_captures(
    name: Name,
    account: Account | None = None,
    include: Collection[str] = (),
    opening: Opening = AS_FOUND,
    advance: Callable[[int], object] | None = None,
) -> Iterator[Counted]:
    """Like `read_captures`, but only the captures that a summary counts, with host and month."""
    for reader in _whole_input(name, account, opening, advance):
        yield from reader.counted(include)


def _whole_input(
    name: Name,
    account: Account | None,
    opening: Opening,
    advance: Callable[[int], object] | None,
) -> Iterator[IndexReader]:
    """One reader, whose account is judged and handed on once the caller has used it."""
    own = Account(strict=bool(account and account.strict))
    own.rejects_file = account.rejects_file if account else None
    reader = IndexReader(open_sections(os.fspath(name), opening, advance), own, opening.format)
    try:
        yield reader
        reader.close()
    finally:  # also when the caller stops early
        if account:
            account.add(own)
    if account is None:
        own.warn()
