"""Changes a store: adds indexes to a crawl, or removes a crawl.

New segments are written beside the old ones, and count once a new catalog names them. So a
reader never waits, and a build that dies has changed nothing.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from cdxtally import messages
from cdxtally.apps.lookup.storage import catalog, keys, loading, urls
from cdxtally.apps.lookup.storage.catalog import Crawl
from cdxtally.apps.lookup.storage.segments import Reader, Segment, write_segment
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening
from cdxtally.captures.fingerprint import fingerprint
from cdxtally.errors import CdxtallyError
from cdxtally.execution import sorting, workers
from cdxtally.execution.sorting import Batch, Stream
from cdxtally.io import inputs
from cdxtally.io.outputs import exclusive, open_text_output
from cdxtally.io.scratch import scratch_folder
from cdxtally.names import shown
from cdxtally.native.columns import to_list

# A segment is merged with the newer ones once they are a quarter of its size. That keeps a
# crawl at a handful of segments, and a small addition from rewriting a large one.
_MERGE_RATIO = 4
_DISPOSABLE = (catalog.SEGMENT_NAME, catalog.KEYS_NAME, catalog.DRAFT_NAME)


class Options(NamedTuple):
    warc_prefix: str | None
    opening: Opening
    jobs: int
    memory: int
    strict: bool


class Outcome(NamedTuple):
    account: Account
    skipped: int  # files that were loaded before
    added: int  # captures
    total: int  # captures in the crawl


def build(store: str, name: str, indexes: Sequence[str], options: Options) -> Outcome:
    _check_place(store)
    old = catalog.exists(store)
    loaded = catalog.read_catalog(store).get(name, Crawl()).loaded if old else []
    suffix_rules = catalog.read_rules(store) if old else urls.current_rules()
    with scratch_folder(options.opening.tmp_dir) as folder:
        fresh, hashes = _not_yet_loaded(indexes, set(loaded), options.jobs)
        setup = loading.Setup(suffix_rules, options.opening, folder, options.strict)
        sorter, account = loading.load(fresh, setup, options.jobs, options.memory)
        with _changing(store):
            crawls = _catalog_for(store, suffix_rules)
            crawl = crawls.setdefault(name, Crawl())
            added = _add_rows(store, crawl, map(to_list, sorting.unique(sorter.sorted())))
            _write_missing_keys(store, crawl, folder, options.memory)
            crawl.loaded = sorted({*crawl.loaded, *hashes})
            _set_prefix(crawl, name, options.warc_prefix)
            if not catalog.exists(store) or crawls != catalog.read_catalog(store):
                catalog.write_catalog(store, crawls)
    return Outcome(account, len(indexes) - len(fresh), added, crawl.captures)


def remove(store: str, name: str) -> int:
    """Drop a crawl, and return how many captures it had."""
    catalog.read_catalog(store)  # before the lock makes a store's files in some other folder
    with _changing(store):
        crawls = catalog.read_catalog(store)
        if name not in crawls:
            raise CdxtallyError(
                f"{store}: there is no crawl {messages.excerpt(name)}; "
                "cdx-lookup crawls lists the names"
            )
        crawl = crawls.pop(name)
        catalog.write_catalog(store, crawls)
    return crawl.captures


def upgrade(store: str, tmp_dir: str | None, memory: int) -> int:
    """Give every segment its keys, and return how many lacked them."""
    catalog.read_catalog(store)
    with scratch_folder(tmp_dir) as folder, _changing(store):
        crawls = catalog.read_catalog(store).values()
        return sum(_write_missing_keys(store, crawl, folder, memory) for crawl in crawls)


def _write_missing_keys(store: str, crawl: Crawl, folder: str, memory: int) -> int:
    paths = [os.path.join(store, name) for name in crawl.segments]
    lacking = [path for path in paths if not os.path.exists(keys.keys_path(path))]
    for path in lacking:
        draft = f"{keys.keys_path(path)}.tmp"  # a server takes the file as soon as it is there
        keys.write_keys(draft, Segment(path), folder, memory)
        os.replace(draft, keys.keys_path(path))
    return len(lacking)


def _check_place(store: str) -> None:
    """Refuse, before any work is done, a path that holds something else."""
    if catalog.exists(store) or not os.path.lexists(store):
        return
    if not os.path.isdir(store):
        raise CdxtallyError(f"{store}: a file, but a store is a folder; name the store first")
    for file in os.listdir(store):
        if not _is_disposable(file) and file not in (catalog.LOCK, catalog.RULES, "lost+found"):
            raise CdxtallyError(f"{store}: the folder holds other files; name a new or empty one")


def _not_yet_loaded(
    indexes: Sequence[str], loaded: Collection[str], jobs: int
) -> tuple[list[str], set[str]]:
    """The inputs to read, and the hashes of those that are files.

    This only saves time. A pipe or URL is always read, and its known rows are dropped later.
    """
    files = [name for name in indexes if inputs.file_size(name) is not None]
    with workers.open_pool(min(jobs, len(files))) as pool:
        prints = dict(zip(files, pool.map(fingerprint, files), strict=True))
    fresh: list[str] = []
    hashes: set[str] = set()
    for name in indexes:
        if name not in prints:
            fresh.append(name)
        elif (sha256 := prints[name].sha256) not in loaded and sha256 not in hashes:
            fresh.append(name)
            hashes.add(sha256)
    return fresh, hashes


@contextmanager
def _changing(store: str) -> Iterator[None]:
    """One writer at a time. Before and after it, files that the catalog does not name go."""
    os.makedirs(store, exist_ok=True)
    lock = os.path.join(store, catalog.LOCK)
    with exclusive(lock, f"{store}: waiting for another build to finish"):
        _sweep(store)
        try:
            yield
        finally:
            _sweep(store)


def _sweep(store: str) -> None:
    crawls = catalog.read_catalog(store) if catalog.exists(store) else {}
    named = {segment for crawl in crawls.values() for segment in crawl.segments}
    named |= set(map(keys.keys_path, named))
    for file in os.listdir(store):
        if _is_disposable(file) and file not in named:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(store, file))


def _is_disposable(file: str) -> bool:
    return any(name.fullmatch(file) for name in _DISPOSABLE)


def _catalog_for(store: str, suffix_rules: str) -> catalog.Catalog:
    """The catalog as it is now. A new store gets its suffix rules, and keeps them for good."""
    if not catalog.exists(store):
        with open_text_output(os.path.join(store, catalog.RULES)) as file:
            file.write(suffix_rules)
        return {}
    if catalog.read_rules(store) != suffix_rules:
        raise CdxtallyError(f"{store}: the store was replaced during this build; run again")
    return catalog.read_catalog(store)


def _add_rows(store: str, crawl: Crawl, rows: Stream) -> int:
    """Write the rows that the crawl lacks, and return how many captures they are."""
    for name in crawl.segments:
        rows = _not_in(Segment(os.path.join(store, name)), rows)
    if added := _add_segment(store, crawl, rows):
        _merge_newest(store, crawl)
    return added


def _not_in(segment: Segment, rows: Stream) -> Iterator[Batch]:
    reader = Reader(segment)
    for batch in rows:
        yield [row for row in batch if reader.first_from(row) != row]


def _add_segment(store: str, crawl: Crawl, rows: Stream) -> int:
    name = f"{os.urandom(8).hex()}.sqlite"
    if captures := write_segment(os.path.join(store, name), rows):
        crawl.segments[name] = captures
    return captures


def _merge_newest(store: str, crawl: Crawl) -> None:
    names: list[str] = []
    captures = 0
    for name, size in reversed(crawl.segments.items()):
        if names and size > _MERGE_RATIO * captures:
            break
        names.append(name)
        captures += size
    if len(names) > 1:
        streams = [Segment(os.path.join(store, name)).blocks() for name in names]
        _add_segment(store, crawl, map(to_list, sorting.merge(streams)))
        for name in names:
            del crawl.segments[name]


def _set_prefix(crawl: Crawl, name: str, prefix: str | None) -> None:
    if prefix and crawl.warc_prefix not in (None, prefix):
        messages.warn(
            f"all the WARC files of crawl {name} are now sought in {shown(prefix)}, "
            f"and no longer in {shown(crawl.warc_prefix or '')}"
        )
    crawl.warc_prefix = prefix or crawl.warc_prefix
