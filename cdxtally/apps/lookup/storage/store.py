"""A store, open for reading. It follows the builds that finish meanwhile."""

import os
import re
import threading
from typing import NamedTuple

from cdxtally.apps.lookup.storage import catalog
from cdxtally.apps.lookup.storage.catalog import Catalog
from cdxtally.apps.lookup.storage.keys import KeyFile
from cdxtally.apps.lookup.storage.segments import Segment
from cdxtally.apps.lookup.storage.urls import Domains
from cdxtally.errors import CdxtallyError
from cdxtally.messages import excerpt


class Snapshot(NamedTuple):
    """A store as it was at one moment."""

    crawls: Catalog
    segments: dict[str, Segment]  # by file name
    keys: dict[str, KeyFile]  # by the file name of their segment
    domains: Domains

    def crawls_named(self, name: str | None) -> list[str]:
        """All crawls if no name is given. `2013_20` and `CC-MAIN-2013-20` find each other."""
        if not name:
            return list(self.crawls)
        if name in self.crawls:
            return [name]
        return [crawl for crawl in self.crawls if _short(crawl) == _short(name)]

    def no_such_crawl(self, name: str) -> str:
        shown = ", ".join(list(self.crawls)[:10]) + (", ..." if len(self.crawls) > 10 else "")
        return f"there is no crawl {excerpt(name)}; the store has {shown or 'none'}"


def _short(crawl: str) -> str:
    return re.sub(r"^CC-MAIN-(\d{4})-(\d+)$", r"\1_\2", crawl)


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._stamp = self._current_stamp()
        self._snapshot = self._open({}, {})

    def snapshot(self) -> Snapshot:
        with self._lock:
            # With no catalog, the folder is being swapped for another: keep to the old one.
            if (stamp := self._current_stamp()) not in (self._stamp, None):
                self._snapshot = self._open(self._snapshot.segments, self._snapshot.keys)
                self._stamp = stamp
            return self._snapshot

    def _current_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(os.path.join(self.folder, catalog.CATALOG))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _open(self, known: dict[str, Segment], known_keys: dict[str, KeyFile]) -> Snapshot:
        while True:
            crawls = catalog.read_catalog(self.folder)
            try:
                segments = {
                    name: known.get(name) or Segment(os.path.join(self.folder, name))
                    for crawl in crawls.values()
                    for name in crawl.segments
                }
                keys = {name: known_keys.get(name) or KeyFile(segments[name]) for name in segments}
                return Snapshot(crawls, segments, keys, Domains(catalog.read_rules(self.folder)))
            except FileNotFoundError as error:
                # Unless a build has just merged that segment away, and the catalog is a new one.
                if catalog.read_catalog(self.folder) == crawls:
                    raise CdxtallyError(
                        f"{error.filename}: this file of the store is missing; "
                        "restore it, or build the store again in a new folder"
                    ) from error
