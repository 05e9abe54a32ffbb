"""Kernels over texts in groups, and a way to ask Python once for each distinct text."""

from collections.abc import Callable
from typing import Generic, TypeVar

from cdxtally.native import kernel
from cdxtally.native.columns import Column, Ids, Mask, as_ids, look_up, pick, to_list

Answer = TypeVar("Answer")

_ENTRY_COST, _CELL_COST = 150, 750  # bytes, in Python
_MEMO_LIMIT = 4 << 20
_NAME_LIMIT, _LABEL_LIMIT, _DIGIT_LIMIT = 255, 8, 18


@kernel
class Dictionary:
    """Numbers distinct texts from 0, in the order in which they first come."""

    def __init__(self) -> None:
        self._ids: dict[bytes, int] = {}
        self._size = 0

    def encode(self, column: Column, /) -> tuple[Ids, Column]:
        """Each row's id, and the texts that are new."""
        added = [text for text in dict.fromkeys(column) if text not in self._ids]
        self._ids.update({text: number for number, text in enumerate(added, len(self._ids))})
        self._size += sum(map(len, added)) + _ENTRY_COST * len(added)
        return as_ids(map(self._ids.__getitem__, column)), added

    def holds(self, column: Column, /) -> Mask:
        return bytes(map(self._ids.__contains__, column))

    def memory(self) -> int:
        return self._size


def dictionary_of(column: Column) -> Dictionary:
    known = Dictionary()
    known.encode(column)
    return known


@kernel
class Sums:
    """For each name and label, the rows and their sizes in each of some groups.

    A row's code is a position in `groups_by_code`, which lists the groups that it counts in.
    """

    def __init__(self, group_count: int, groups_by_code: Column, /) -> None:
        self._count, self._groups = group_count, groups_by_code
        self._cells: dict[tuple[bytes, bytes], list[int]] = {}
        self._size_sum = 0

    def add(self, names: Column, labels: Column, codes: bytes, sizes: Column, /) -> Mask:
        """Returns the rows that it left out, since their texts or numbers do not fit."""
        declined = bytearray(len(codes))
        rows = zip(names, labels, codes, sizes, strict=True)
        for row, (name, label, code, digits) in enumerate(rows):
            if (
                len(name) > _NAME_LIMIT
                or len(label) > _LABEL_LIMIT
                or not (digits.isdigit() and len(digits) <= _DIGIT_LIMIT)
                or (self._size_sum + (size := int(digits))) >> 64
            ):
                declined[row] = 1
                continue
            if (counters := self._cells.get((name, label))) is None:
                counters = self._cells[name, label] = [0] * 2 * self._count
            self._size_sum += size
            for group in self._groups[code]:
                counters[group] += 1
                counters[group + self._count] += size
        return bytes(declined)

    def drain(self) -> Column:
        """Lines of name, label, each group's rows and each group's size. It starts afresh."""
        line = b"%b %b" + b" %d" * 2 * self._count
        cells, self._cells, self._size_sum = self._cells, {}, 0
        return [line % (*key, *counters) for key, counters in cells.items()]

    def memory(self) -> int:
        return len(self._cells) * _CELL_COST


class Memo(Generic[Answer]):
    """Asks a question once for each distinct text. It forgets old answers, so memory is flat."""

    def __init__(self, question: Callable[[bytes], Answer]) -> None:
        self._question = question
        self._forget()

    def texts(self: "Memo[bytes]", column: Column) -> Column:
        ids, _ = self._ask(column)
        return pick(ids, self._answers)

    def codes(self: "Memo[int] | Memo[bool]", column: Column) -> bytes:
        """For answers from 0 to 255. With True and False, this is a mask."""
        ids, added = self._ask(column)
        self._codes.extend(added)
        return look_up(ids, self._codes)

    def _ask(self, column: Column) -> tuple[Ids, list[Answer]]:
        if self._known.memory() > _MEMO_LIMIT:
            self._forget()
        ids, texts = self._known.encode(column)
        added = list(map(self._question, to_list(texts)))
        self._answers += added
        return ids, added

    def _forget(self) -> None:
        self._known = Dictionary()
        self._answers: list[Answer] = []
        self._codes = bytearray()
