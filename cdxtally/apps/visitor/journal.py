"""A folder's observations, one a line, each written as soon as it is made."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cdxtally.apps.visitor.observer import observation_line
from cdxtally.apps.visitor.records import JsonRecord, at_place, checked_sample, decode, required
from cdxtally.io import guard
from cdxtally.io.lines import read_lines
from cdxtally.io.outputs import open_output, writing

_TAIL_CHUNK = 1 << 20


class Journal:
    """A DOI's latest line counts. An earlier one goes only once the later is on disk."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._latest: dict[str, int] = {}  # the number of each DOI's line
        self._superseded: set[int] = set()
        _drop_unfinished_line(path)

    def read(self) -> Iterator[tuple[str, JsonRecord]]:
        """Every observation, with its place."""
        for number, line in read_lines(self.path):
            with at_place(place := f"{self.path}:{number}"):
                observation = decode(line, "observation")
                sample = checked_sample(required(observation, "sample-input", dict))
            self._supersede(sample["doi"])
            self._latest[sample["doi"]] = number
            yield place, {**observation, "sample-input": sample}

    @contextmanager
    def appending(self) -> Iterator[Callable[[JsonRecord], None]]:
        def append(observation: JsonRecord) -> None:
            output.write(observation_line(observation))
            output.flush()
            self._supersede(observation["sample-input"]["doi"])

        try:
            with writing(self.path, self.path, "a") as output:
                yield append
        finally:
            self.compact()

    def compact(self) -> bool:
        """Remove the superseded lines, if there are any. Then the journal is to be read anew."""
        if not self._superseded:
            return False
        _drop_unfinished_line(self.path)
        guard.allow_rewriting(self.path)
        with open_output(self.path) as output:
            for number, line in read_lines(self.path):
                if number not in self._superseded:
                    output.write(line.encode(errors="surrogateescape") + b"\n")
        self._latest, self._superseded = {}, set()
        return True

    def _supersede(self, doi: str) -> None:
        if number := self._latest.pop(doi, None):
            self._superseded.add(number)


def _drop_unfinished_line(path: str) -> None:
    """A run that was stopped may have written part of an observation."""
    with open(path, "a+b") as file:
        end = size = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - _TAIL_CHUNK))
            whole_lines = file.read(end - start).rfind(b"\n") + 1
            end = start + whole_lines
            if whole_lines:
                break
        if end < size:
            file.truncate(end)
