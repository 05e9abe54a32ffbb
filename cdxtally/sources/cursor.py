"""A place in a stream of rows that is sorted by key, then time."""

from collections import Counter


class Cursor:
    """Tells new rows from those already taken, when a reply starts over at an earlier row.

    It goes by order and not by counting, since rows may be added between two replies.
    """

    def __init__(self) -> None:
        self.key = self.timestamp = b""
        self._taken: Counter[bytes] = Counter()  # the rows with that key and timestamp
        self._expected: Counter[bytes] | None = None  # those that this reply has yet to repeat

    def rewind(self) -> None:
        """A new reply starts."""
        self._expected = self._taken.copy()

    def take(self, block: bytes) -> tuple[bytes, int]:
        """A block's new rows, and the number of its other rows."""
        new, known = self._drop_known(block)
        if new:
            self._advance(new)
        return new, known

    def _drop_known(self, block: bytes) -> tuple[bytes, int]:
        here = (self.key, len(self.timestamp), self.timestamp)
        kept, known, start = [], 0, 0
        while self._expected is not None and start < len(block):
            end = block.index(b"\n", start) + 1
            row = block[start:end]
            key, timestamp = _place(row)
            if (key, len(timestamp), timestamp) > here:
                self._expected = None
                break
            if (key, timestamp) == (self.key, self.timestamp) and not self._expected[row]:
                kept.append(row)
            else:
                if row in self._expected:
                    self._expected[row] -= 1
                known += 1
            start = end
        return b"".join([*kept, block[start:]]) if start else block, known

    def _advance(self, block: bytes) -> None:
        """Only the end of the block is looked at."""
        last: list[bytes] = []
        end = len(block)
        while end:
            start = block.rfind(b"\n", 0, end - 1) + 1
            if last and _place(block[start:end]) != _place(last[0]):
                break
            last.append(block[start:end])
            end = start
        if _place(last[0]) != (self.key, self.timestamp):
            self.key, self.timestamp = _place(last[0])
            self._taken.clear()
        self._taken.update(last)


def _place(row: bytes) -> tuple[bytes, bytes]:
    key, _, rest = row.partition(b" ")
    return key, rest.partition(b" ")[0]
