"""Reads captures into sorted rows, as a sink of the scan."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from cdxtally.apps.lookup.storage import keys, rows
from cdxtally.apps.lookup.storage.urls import printable
from cdxtally.captures.batch import Batch
from cdxtally.captures.capture import Capture
from cdxtally.captures.judging import Wants
from cdxtally.captures.rules import WEB_RECORDS
from cdxtally.captures.sink import Sink
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, Mask, both, decoded, either, negated
from cdxtally.native.texts import contains, equals

# pywb and cdxj-indexer add these to the key of a request that has a body.
_REQUEST_MARKS = [b"__wb_method=", b"__wb_post_data="]


class LoadedRows(NamedTuple):
    rows: Sorter
    keys: Sorter
    noted: bool = False


class Loader(Sink[LoadedRows]):
    """`sources` has the id of each input's source, by the input's name in messages."""

    wants = Wants(WEB_RECORDS - {"unwritten"} | {"bad_date"}, all_count=True, all_need_host=True)

    def __init__(self, suffix_rules: str, sources: Mapping[str, str], space: Workspace) -> None:
        super().__init__(space)
        self._suffix_rules, self._sources = suffix_rules, sources
        self._maker = rows.row_maker(suffix_rules)
        self.rows = Sorter(space.folder, space.memory // 2)
        self.keys = Sorter(space.folder, space.memory // 4)
        self.noted = False

    def recipe(self) -> Callable[[Workspace], "Loader"]:
        return partial(Loader, self._suffix_rules, self._sources)

    def add(self, batch: Batch) -> None:
        source = self._source_note(batch.place)
        posts = _is_no_get(batch)
        self._add_rows(self._maker.rows_of(batch.take(negated(posts)), source))
        if 1 in posts:
            self._add_posts(batch.take(posts), source)
        self.noted |= bool(source) or 1 in posts

    def _add_posts(self, batch: Batch, source: str) -> None:
        made: list[bytes] = []
        for capture, method in zip(batch.captures(), decoded(batch.method), strict=True):
            self._maker.add(capture, made, _request_key(capture, method), source)
        self._add_rows(made)

    def _source_note(self, place: str) -> str:
        """The source's id, and then `!inner.wacz` for a package within a package."""
        *packages, _ = place.split(".wacz!")
        outer, *inner = [f"{name}.wacz" for name in packages] or [place]
        source = self._sources.get(outer, "")
        return source and printable("!".join([source, *inner]))

    def _add_rows(self, made: Column) -> None:
        self.rows.add(made)
        self.keys.add(keys.key_rows(made))

    def finish(self) -> LoadedRows:
        return LoadedRows(self.rows.for_transport(), self.keys.for_transport(), self.noted)

    def merge(self, result: LoadedRows) -> None:
        self.rows.absorb(result.rows)
        self.keys.absorb(result.keys)
        self.noted |= result.noted


def _is_no_get(batch: Batch) -> Mask:
    marked = contains(batch.key, _REQUEST_MARKS)
    if 1 in marked:
        marked = both(marked, negated(contains(batch.url, _REQUEST_MARKS)))
    return either(marked, negated(equals(batch.method, [b"", b"-", b"GET", b"get"])))


def _request_key(capture: Capture, method: str) -> str:
    """The index's own key where that tells one request from another."""
    if "__wb_" in capture.key:
        return printable(capture.key)
    from cdxtally.captures.formats.post_keys import keyed_url

    return rows.surt_key(keyed_url(capture.url.partition("#")[0], method, ""))
