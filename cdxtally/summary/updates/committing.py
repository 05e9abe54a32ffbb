"""Keeps a summary and its ledger in step, whenever a run is killed.

A commit writes both files as drafts, renames the summary, and then renames the ledger. The first
rename is the moment of commit: a ledger draft that describes the summary in place is the truth,
and any other draft is rubbish.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import NamedTuple

from cdxtally.errors import CdxtallyError
from cdxtally.io.outputs import drafting, exclusive, sync_folder
from cdxtally.summary import description
from cdxtally.summary.updates.ledger import Ledger, as_json, load


class Paths(NamedTuple):
    summary: str
    ledger: str
    lock: str
    summary_draft: str
    ledger_draft: str


def paths_for(summary: str) -> Paths:
    path = os.path.realpath(summary) if os.path.islink(summary) else summary
    folder, name = os.path.split(path)
    if not os.path.isdir(folder or "."):
        raise CdxtallyError(f"{path}: its folder does not exist; check the path")
    hidden = os.path.join(folder, f".{name}")
    return Paths(path, f"{path}.ledger", f"{hidden}.lock", f"{hidden}.new", f"{hidden}.ledger.new")


def sha256_if_any(path: str) -> str | None:
    try:
        return description.file_sha256(path)
    except FileNotFoundError:
        return None


@contextmanager
def locked(paths: Paths) -> Iterator[None]:
    """Wait for other updates, and settle a commit that was cut short, before and after."""
    with _lock(paths):
        _settle(paths)
        try:
            yield
        except BaseException:
            with suppress(OSError):  # the next run tries again
                _settle(paths)
            raise


def looking(paths: Paths) -> AbstractContextManager[None]:
    """Wait for other updates, where that takes no new file and no right that we lack."""
    return _lock(paths) if os.access(paths.lock, os.W_OK) else nullcontext()


def _lock(paths: Paths) -> AbstractContextManager[None]:
    return exclusive(paths.lock, f"{paths.summary}: waiting for another update to finish")


def current_ledger(paths: Paths) -> Ledger | None:
    """The ledger as of the last commit, even if that was cut short. It writes nothing."""
    return _committed_draft(paths) or (load(paths.ledger) if os.path.exists(paths.ledger) else None)


def _committed_draft(paths: Paths) -> Ledger | None:
    with suppress(FileNotFoundError, CdxtallyError):
        if (ledger := load(paths.ledger_draft)).summary_sha256 == sha256_if_any(paths.summary):
            return ledger
    return None


def _settle(paths: Paths) -> None:
    if _committed_draft(paths):
        os.replace(paths.ledger_draft, paths.ledger)
    for draft in (paths.ledger_draft, paths.summary_draft):
        with suppress(FileNotFoundError):
            os.unlink(draft)


def commit(paths: Paths, ledger: Ledger) -> None:
    """Put the ledger in place, together with the summary's draft if there is one."""
    folder = os.path.dirname(paths.summary)
    if has_summary := os.path.exists(paths.summary_draft):
        ledger.summary_sha256 = sha256_if_any(paths.summary_draft)
    with drafting(paths.ledger, paths.ledger_draft) as file:
        file.write(as_json(ledger).encode())
    sync_folder(folder)
    if has_summary:
        os.replace(paths.summary_draft, paths.summary)
        sync_folder(folder)
    os.replace(paths.ledger_draft, paths.ledger)
    sync_folder(folder)
