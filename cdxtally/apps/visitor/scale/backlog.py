"""Messages whose work is put off. Their offsets are not passed, so a crash loses none."""

import heapq
import time
from collections.abc import Sequence

from cdxtally.apps.visitor.scale.groups import Message


class Backlog:
    """A message waits for each of `pauses` in turn, and then has its last try."""

    def __init__(self, pauses: Sequence[float]) -> None:
        self._pauses = pauses
        self._waits: dict[Message, int] = {}  # how many it has had, of those not yet done
        self._due: list[tuple[float, Message]] = []  # a heap
        self._hurried_until = 0.0

    def __contains__(self, message: Message) -> bool:
        return message in self._waits

    def __len__(self) -> int:
        return len(self._due)

    @property
    def is_hurried(self) -> bool:
        return bool(self._due) and time.monotonic() < self._hurried_until

    def may_wait(self, message: Message) -> bool:
        return self._waits.get(message, 0) < len(self._pauses)

    def put_off(self, message: Message) -> None:
        waits = min(self._waits.get(message, 0), len(self._pauses) - 1)  # it may have come twice
        self._waits[message] = waits + 1
        heapq.heappush(self._due, (time.monotonic() + self._pauses[waits], message))

    def take(self, most: int) -> list[Message]:
        """Those whose time has come."""
        taken: list[Message] = []
        while len(taken) < most and self._due and self._due[0][0] <= time.monotonic():
            taken.append(heapq.heappop(self._due)[1])
        return taken

    def forget(self, message: Message) -> None:
        self._waits.pop(message, None)

    def hurry(self) -> None:
        """Make each one's next try its last, and no further off than the first pause."""
        self._hurried_until = latest = time.monotonic() + self._pauses[0]
        self._due = sorted((min(due, latest), message) for due, message in self._due)
        self._waits = dict.fromkeys(self._waits, len(self._pauses))
