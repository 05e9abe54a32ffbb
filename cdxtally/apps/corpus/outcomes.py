"""What became of every line, in a form that a worker can send and a checkpoint can hold."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from cdxtally import messages
from cdxtally.captures import rules
from cdxtally.captures.account import SHOWN_REJECTS, Account
from cdxtally.io.outputs import open_text_output


@dataclass
class Outcomes:
    counted: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    rejected: Counter[str] = field(default_factory=Counter)
    first_rejects: list[str] = field(default_factory=list)  # each `file:line: cause`
    warnings: dict[str, str] = field(default_factory=dict)  # by kind, so that each appears once

    @classmethod
    def of_index(cls, account: Account, counted: int) -> Self:
        """An index's account, of whose counted lines only `counted` were taken."""
        return cls(
            counted,
            +Counter({reason: account.outcomes[reason] for reason in rules.LEFT_OUT}),
            +Counter({reason: account.outcomes[reason] for reason in rules.REJECTED}),
            [f"{bad.place}:{bad.number}: {bad.cause}" for bad in account.first_rejects],
            account.warnings,
        )

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `vars`."""
        return cls(
            int(saved["counted"]),
            Counter(saved["left_out"]),
            Counter(saved["rejected"]),
            list(saved["first_rejects"]),
            dict(saved["warnings"]),
        )

    @property
    def read(self) -> int:
        return self.counted + self.left_out.total() + self.rejected.total()

    def leave_out(self, reason: str, count: int = 1) -> None:
        """Take back lines that were booked as counted."""
        if count:
            self.counted -= count
            self.left_out[reason] += count

    def add(self, other: "Outcomes") -> None:
        self.counted += other.counted
        self.left_out += other.left_out
        self.rejected += other.rejected
        self.first_rejects += other.first_rejects[: SHOWN_REJECTS - len(self.first_rejects)]
        self.warnings = other.warnings | self.warnings

    def write_stats(self, path: str | None) -> None:
        if path:
            stats = {
                "read": self.read,
                "counted": self.counted,
                "left_out": self.left_out,
                "rejected": self.rejected,
            }
            with open_text_output(path) as out:
                print(json.dumps(stats, sort_keys=True), file=out)

    def report(self, result: str) -> None:
        """End a command: the first rejects, the warnings, and the closing line."""
        for reject in self.first_rejects:
            messages.warn(reject)
        if (more := self.rejected.total() - len(self.first_rejects)) > 0:
            messages.warn(f"{more:,} more lines were rejected")
        if count := self.left_out["no_status"]:
            hint = "--include no_status takes them"
            messages.warn(f"records with no status are left out ({count:,}); {hint}")
        for kind in sorted(self.warnings):
            messages.warn(self.warnings[kind])
        messages.note(
            f"{self.read:,} lines read, {self.counted:,} counted, "
            f"{by_reason('left out', self.left_out)}, {by_reason('rejected', self.rejected)}; "
            f"{result}"
        )


def by_reason(title: str, counts: Counter[str]) -> str:
    """Such as `3 left out (non_web 2, status 1)`."""
    details = ", ".join(f"{reason} {count:,}" for reason, count in sorted(counts.items()))
    return f"{counts.total():,} {title}" + (f" ({details})" if details else "")
