"""The account of a run: what became of every line."""

import re
from typing import Any, NamedTuple, Protocol

from cdxtally import messages
from cdxtally.captures.rules import COUNTED, LEFT_OUT, OUTCOMES, REJECTED

SHOWN_REJECTS = 5
_LISTED_IF_ANY = ("unwritten", "filter")
_CAUSES = {
    "malformed": "its fields cannot be located",
    "bad_date": "its time does not start with a valid year and month",
    "no_host": "neither key nor URL names a host",
}
_ROUNDED = "a spreadsheet has rounded its time; use the file as it was, or import times as text"


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Reject(NamedTuple):
    place: str
    number: int
    reason: str
    line: str
    why: str = ""  # where the usual words for the reason do not fit

    @property
    def cause(self) -> str:
        is_rounded = self.reason == "bad_date" and re.search(r"[0-9][Ee]\+13\b", self.line)
        cause = f"{self.reason}, {_ROUNDED if is_rounded else self.why or _CAUSES[self.reason]}"
        return f"{cause}: {messages.excerpt(self.line)}" if self.line or not self.why else cause


class Account:
    """Lines by outcome, with the first rejects and the warnings. Workers send theirs back."""

    def __init__(self, strict: bool = False) -> None:
        self.strict = strict  # a reader stops at the first reject
        self.outcomes = dict.fromkeys(OUTCOMES, 0)
        self.size_unknown = 0
        self.fast = 0  # lines that C took
        self.first_rejects: list[Reject] = []
        self.warnings: dict[str, str] = {}  # by kind, so that each appears once
        self.rejects_file: Writable | None = None  # gets every reject
        self.failed: list[str] = []  # the inputs that `keep_going` left out

    @property
    def read(self) -> int:
        return sum(self.outcomes.values())

    @property
    def counted(self) -> int:
        return self.outcomes[COUNTED]

    @property
    def rejected(self) -> int:
        return sum(self.outcomes[reason] for reason in REJECTED)

    @property
    def left_out(self) -> list[str]:
        """The reasons: those of the rules, and any that a command has added."""
        return [*LEFT_OUT, *sorted(self.outcomes.keys() - OUTCOMES)]

    def book(self, outcome: str, count: int) -> None:
        self.outcomes[outcome] = self.outcomes.get(outcome, 0) + count

    def leave_out(self, reason: str, count: int) -> None:
        """Take back lines that were booked as counted."""
        self.book(COUNTED, -count)
        self.book(reason, count)

    def reject(self, place: str, number: int, reason: str, line: str, why: str = "") -> None:
        self.outcomes[reason] += 1
        if len(self.first_rejects) < SHOWN_REJECTS:
            self.first_rejects.append(Reject(place, number, reason, line[:200], why))
        if self.rejects_file:
            start = f"{messages.printable(place)}:{number}\t{reason}\t"
            self.rejects_file.write(f"{start}{line}\n".encode(errors="surrogateescape"))

    def add(self, other: "Account", lines_before: int = 0) -> None:
        """Add another account, of a part that starts `lines_before` lines into its file."""
        for outcome, count in other.outcomes.items():
            self.book(outcome, count)
        self.size_unknown += other.size_unknown
        self.fast += other.fast
        for reject in other.first_rejects[: SHOWN_REJECTS - len(self.first_rejects)]:
            self.first_rejects.append(reject._replace(number=reject.number + lines_before))
        self.warnings = other.warnings | self.warnings
        self.failed += other.failed

    def as_dict(self) -> dict[str, Any]:
        """What --stats writes."""
        return {
            "read": self.read,
            "counted": self.counted,
            "left_out": {
                reason: self.outcomes[reason]
                for reason in self.left_out
                if self.outcomes[reason] or reason not in _LISTED_IF_ANY
            },
            "rejected": {reason: self.outcomes[reason] for reason in REJECTED},
            "size_unknown": self.size_unknown,
            "fast_path": self.fast / self.read if self.read else 0.0,
        }

    def tally(self) -> str:
        parts = [f"{messages.some(self.read, 'line')} read", f"{self.counted:,} counted"]
        for title, reasons in (("left out", self.left_out), ("rejected", REJECTED)):
            counts = {reason: count for reason in reasons if (count := self.outcomes[reason])}
            details = ", ".join(f"{reason} {count:,}" for reason, count in counts.items())
            parts.append(f"{sum(counts.values()):,} {title}" + (f" ({details})" if counts else ""))
        if self.size_unknown:
            parts.append(f"{self.size_unknown:,} of unknown size")
        return ", ".join(parts)

    def warn(self) -> None:
        """Show the first rejects and the warnings."""
        for reject in self.first_rejects:
            messages.warn(f"{reject.place}:{reject.number}: {reject.cause}")
        if (more := self.rejected - len(self.first_rejects)) > 0:
            messages.warn(f"{messages.some(more, 'more line')} rejected")
        for kind in sorted(self.warnings):
            messages.warn(self.warnings[kind], once=kind)

    def report(self, result: str = "", suggests_include: bool = True) -> None:
        """End a command: the warnings, then the closing line."""
        if self.failed:
            failed = messages.some(len(self.failed), "input")
            messages.warn(f"the result leaves out {failed} that failed")
        self.warn()
        if suggests_include and (count := self.outcomes["no_status"]):
            hint = "--include no_status counts them"
            messages.warn(f"records with no status are left out ({count:,}); {hint}")
        messages.note(f"{self.tally()}; {result}" if result else self.tally())
