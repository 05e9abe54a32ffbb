"""Changes a store: adds indexes to a crawl, or removes a crawl.

New segments are written beside the old ones, and count once a new catalog names them. So a
reader never waits, and a build that dies has changed nothing.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from cdxtally import messages
from cdxtally.apps.lookup.pages.locations import is_package
from cdxtally.apps.lookup.storage import catalog, keys, merging, sources, urls
from cdxtally.apps.lookup.storage.catalog import Crawl
from cdxtally.apps.lookup.storage.loading import Loader
from cdxtally.captures.account import Account
from cdxtally.captures.fingerprint import fingerprint
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.errors import CdxtallyError
from cdxtally.execution import workers
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.workspace import Workspace
from cdxtally.io import inputs
from cdxtally.io.outputs import drafted_name, exclusive, open_text_output
from cdxtally.names import is_url, shown


class Addition(NamedTuple):
    crawl: str
    inputs: Sequence[str]
    warc_prefix: str | None = None


class BuildResult(NamedTuple):
    account: Account
    skipped: int  # files that were loaded before
    added: int  # captures
    total: int  # captures in the crawl


def build(store: str, addition: Addition, options: ScanOptions, space: Workspace) -> BuildResult:
    _check_place(store)
    name, jobs, old = addition.crawl, options.jobs or usable_cores(), catalog.exists(store)
    known = catalog.read_catalog(store).get(name, Crawl()).loaded if old else []
    suffix_rules = catalog.read_rules(store) if old else urls.current_rules()
    fresh, hashes = _not_yet_loaded(addition.inputs, set(known), jobs)
    files = sources.find_sources(fresh, addition.warc_prefix)
    ids = {place: sources.source_id(file) for place, file in files.items()}
    loader = Loader(suffix_rules, ids, space)
    account = scan(fresh, options, loader)
    loaded = loader.finish()
    with _changing(store):
        crawls = _catalog_for(store, suffix_rules)
        crawl = crawls.setdefault(name, Crawl())
        if added := merging.add_rows(store, crawl, loaded, jobs):
            crawl.noted |= loaded.noted
            crawl.sources |= {ids[place]: file for place, file in files.items()}
        merging.write_missing_keys(store, crawl, space)
        crawl.loaded = sorted({*crawl.loaded, *hashes})
        _set_prefix(crawl, addition, added)
        if not catalog.exists(store) or crawls != catalog.read_catalog(store):
            catalog.write_catalog(store, crawls)
    return BuildResult(account, len(addition.inputs) - len(fresh), added, crawl.captures)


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


def upgrade(store: str, space: Workspace) -> int:
    """Give every segment its keys, and return how many lacked them."""
    catalog.read_catalog(store)
    with _changing(store):
        crawls = catalog.read_catalog(store).values()
        return sum(merging.write_missing_keys(store, crawl, space) for crawl in crawls)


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
        prints = dict(zip(files, pool.map(_content_hash, files), strict=True))
    fresh: list[str] = []
    hashes: set[str] = set()
    for name in indexes:
        if name not in prints:
            fresh.append(name)
        elif (sha256 := prints[name]) not in loaded and sha256 not in hashes:
            fresh.append(name)
            hashes.add(sha256)
    return fresh, hashes


def _content_hash(name: str) -> str:
    """An index is known by its lines. To list those of a WARC file would be half the build."""
    if not sources.is_warc(name):
        return fingerprint(name).sha256
    digest = hashlib.sha256()
    for chunk in inputs.stored_chunks(name):
        digest.update(chunk)
    return digest.hexdigest()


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
    is_draft = drafted_name(file) in (catalog.CATALOG, catalog.RULES)
    return is_draft or any(
        name.fullmatch(file) for name in (catalog.SEGMENT_NAME, catalog.KEYS_NAME)
    )


def _catalog_for(store: str, suffix_rules: str) -> catalog.Catalog:
    """The catalog as it is now. A new store gets its suffix rules, and keeps them for good."""
    if not catalog.exists(store):
        with open_text_output(os.path.join(store, catalog.RULES)) as file:
            file.write(suffix_rules)
        return {}
    if catalog.read_rules(store) != suffix_rules:
        raise CdxtallyError(f"{store}: the store was replaced during this build; run again")
    return catalog.read_catalog(store)


def _set_prefix(crawl: Crawl, addition: Addition, added: int) -> None:
    old, new = crawl.warc_prefix, addition.warc_prefix
    if old and new and old != new:
        if is_package(old) and is_package(new):
            if added and (is_url(old) or os.path.exists(old)):
                return  # one more package, which its own captures name
            crawl.sources = {
                key: new if file == old else file for key, file in crawl.sources.items()
            }
        messages.warn(
            f"all the WARC files of crawl {addition.crawl} are now sought in {shown(new)}, "
            f"and no longer in {shown(old)}"
        )
    crawl.warc_prefix = new or old
