"""The elements of a page, each as the range of blocks that it holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cdxtally.apps.changes.pages.names import Hint


@dataclass(slots=True)
class Container:
    tag: str
    hints: frozenset[Hint]
    start: int
    end: int = 0
    children: list["Container"] = field(default_factory=list)
    controls: int = 0  # how many buttons it holds
    has_icon: bool = False

    def walk(self) -> Iterator["Container"]:
        """This container and all inside it, outer ones first."""
        waiting = [self]
        while waiting:
            yield (container := waiting.pop())
            waiting += reversed(container.children)

    def holds(self, index: int | None) -> bool:
        return index is not None and self.start <= index < self.end

    def wrap(self, tag: str, start: int, end: int) -> None:
        """Put the last children, from the block `start` on, into a container of their own."""
        inner: list[Container] = []
        while self.children and self.children[-1].start >= start:
            inner.append(self.children.pop())
        self.children.append(Container(tag, frozenset(), max(start, self.start), end, inner[::-1]))
