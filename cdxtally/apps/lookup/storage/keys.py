"""A segment's URLs in the order of their SURT keys, which is the order of a CDX server.

Each is a key, a tab, and what the URL's rows start with, in a file beside the segment. That file
follows from the segment, so where it is missing, as in a store of release 1.0, it is worked out.
"""

import os
import threading
from collections.abc import Iterator

from cdxtally.apps.lookup.storage import rows
from cdxtally.apps.lookup.storage.rows import TAB
from cdxtally.apps.lookup.storage.segments import Pack, Segment, packed, write_segment
from cdxtally.captures.derived import surts
from cdxtally.execution import sorting
from cdxtally.execution.ranges import in_ranges
from cdxtally.execution.workspace import Workspace, open_workspace
from cdxtally.io.scratch import new_path
from cdxtally.native.columns import Column, take
from cdxtally.native.texts import changes, fields, join

_SERVER_MEMORY = 64 << 20


def keys_path(segment_path: str) -> str:
    return f"{segment_path.removesuffix('.sqlite')}.keys"


def key_rows(some_rows: Column) -> Column:
    """For the URLs of some rows. Neighbours give one."""
    starts = fields(take(some_rows, rows.is_own(some_rows)), TAB, 0, rows.KEY_FIELDS)
    starts = take(starts, changes(starts))
    origins, paths = fields(starts, TAB, 3, 1), fields(starts, TAB, 4, 1)
    return join([surts(join([origins, paths])), TAB, starts])


def write_sorted(path: str, sorter: sorting.Sorter, jobs: int = 1) -> None:
    with in_ranges(sorter, _packed_once, jobs, TAB) as packs:
        write_segment(path, packs)


def _packed_once(stream: sorting.Columns) -> Iterator[Pack]:
    return packed(sorting.unique(stream))


def write_keys(path: str, segment: Segment, space: Workspace) -> None:
    sorter = sorting.Sorter(space.folder, space.memory // 2)
    for column in segment.columns():
        sorter.add(key_rows(column))
    write_sorted(path, sorter)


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
        with open_workspace(_SERVER_MEMORY) as space:
            write_keys(path := new_path(space.folder), self._segment, space)
            return Segment(path)
