"""Sorted records as a tree of small files, so that a search loads one file of each level.

A page opened from disk may load scripts but not data, so each file is one call to search.js with
its lines, deflated and in base64. A file above the records has, for each file below it, a line
with that one's last key and its number.
"""

import base64
import hashlib
import os
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from cdxtally.io.outputs import writing

_FILE_SIZE = 128 << 10  # before it is deflated


class Tree(NamedTuple):
    root: int  # the number of its file
    levels: int  # above the records
    digest: str  # of all its files


def write_tree(folder: str, records: Iterable[bytes]) -> Tree:
    """Each record starts with its key and a tab."""
    writer = _Writer(folder)
    for record in records:
        writer.add(0, record)
    level = 0
    while level + 1 < len(writer.lines):
        if writer.lines[level]:
            writer.pass_up(level)
        level += 1
    return Tree(writer.write(level), level, writer.digest.hexdigest())


class _Writer:
    def __init__(self, folder: str) -> None:
        self.lines: list[list[bytes]] = [[]]  # of each level's next file
        self.digest = hashlib.sha256()
        self._sizes = [0]
        self._folder = folder
        self._files = 0

    def add(self, level: int, line: bytes) -> None:
        if level == len(self.lines):
            self.lines.append([])
            self._sizes.append(0)
        if self._sizes[level] + len(line) > _FILE_SIZE and len(self.lines[level]) > 1:
            self.pass_up(level)
        self.lines[level].append(line)
        self._sizes[level] += len(line)

    def pass_up(self, level: int) -> None:
        last_key = self.lines[level][-1].partition(b"\t")[0]
        self.add(level + 1, b"%b\t%d" % (last_key, self.write(level)))

    def write(self, level: int) -> int:
        packed = zlib.compress(b"\n".join(self.lines[level]), 1)
        self.lines[level], self._sizes[level] = [], 0
        self._files += 1
        self.digest.update(packed)
        path = os.path.join(self._folder, f"{self._files}.js")
        with writing(path, path, "x") as file:
            file.write(b'received(%d, "%b");\n' % (self._files, base64.b64encode(packed)))
        return self._files
