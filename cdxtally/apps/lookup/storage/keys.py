"""A segment's URLs in the order of their SURT keys, which is the order of a CDX server.

They are rows of `key  url` in a file beside the segment. The segment says all that is in that
file, so where it is missing, as in a store of release 1.0, it is worked out again.
"""

import os
import threading

from cdxtally.apps.lookup.storage import rows
from cdxtally.apps.lookup.storage.segments import Segment, write_segment
from cdxtally.execution import budget, sorting
from cdxtally.io.scratch import new_path, scratch_folder
from cdxtally.native.columns import to_list


def keys_path(segment_path: str) -> str:
    return f"{segment_path.removesuffix('.sqlite')}.keys"


def write_keys(path: str, segment: Segment, folder: str, memory: int) -> None:
    """`folder` is for the sort."""
    sorter = sorting.Sorter(folder, memory)
    for block in segment.blocks():
        sorter.add(rows.key_rows(block))
    write_segment(path, map(to_list, sorting.unique(sorter.sorted())))


class KeyFile:
    """Opened when it is first needed. Threads share it."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self._path = keys_path(segment.path)
        self._lock = threading.Lock()
        self._keys: Segment | None = None

    def is_stored(self) -> bool:
        return os.path.exists(self._path)

    def open(self) -> Segment:
        with self._lock:
            if self._keys is None:
                try:
                    self._keys = Segment(self._path)
                except FileNotFoundError:
                    self._keys = self._work_out()
            return self._keys

    def _work_out(self) -> Segment:
        """The store may be read-only. An open file outlasts its temporary folder."""
        with scratch_folder() as folder:
            write_keys(path := new_path(folder), self._segment, folder, budget.DEFAULT_MEMORY // 4)
            return Segment(path)
