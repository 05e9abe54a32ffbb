"""The ledger beside a summary: which batches it holds, and the commit that keeps the two in step.

A commit writes both files as drafts, renames the summary, and then renames the ledger. The first
rename is the moment of commit: a ledger draft that describes the summary in place is the truth,
and any other draft is rubbish.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cdxtally import __version__
from cdxtally.captures.fingerprint import Fingerprint
from cdxtally.errors import CdxtallyError
from cdxtally.io.outputs import drafting, exclusive, sync_folder

FORMAT, VERSION = "cdxtally-ledger", 1


class Batch(NamedTuple):
    content: Fingerprint
    name: str  # where it was first seen
    added: str  # when, in UTC
    counted: bool  # False: recorded by --mark-seen


@dataclass
class Ledger:
    options: dict[str, Any]
    suffix_list_version: str
    summary_sha256: str | None = None
    hosts: int = 0
    batches: dict[str, Batch] = field(default_factory=dict)  # by SHA-256
    # For each path, its `stamp` when it was last read, and the SHA-256 that it had then.
    files: dict[str, tuple[str, str]] = field(default_factory=dict)


class Paths(NamedTuple):
    summary: str
    ledger: str
    lock: str
    summary_draft: str
    ledger_draft: str


def paths_for(summary: str) -> Paths:
    path = os.path.realpath(summary) if os.path.islink(summary) else summary
    folder, name = os.path.split(path)
    hidden = os.path.join(folder, f".{name}")
    return Paths(path, f"{path}.ledger", f"{hidden}.lock", f"{hidden}.new", f"{hidden}.ledger.new")


def stamp(path: str) -> str:
    """Changes when the file does. Unlike the modification time, no program can set the ctime."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def file_sha256(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


@contextmanager
def locked(paths: Paths) -> Iterator[None]:
    """Wait for other updates, and settle a commit that was cut short, before and after."""
    if not os.path.isdir(os.path.dirname(paths.summary) or "."):
        raise CdxtallyError(f"{paths.summary}: its folder does not exist; check the path")
    with exclusive(paths.lock, f"{paths.summary}: waiting for another update to finish"):
        _settle(paths)
        try:
            yield
        except BaseException:
            with suppress(OSError):  # the next run tries again
                _settle(paths)
            raise


def _settle(paths: Paths) -> None:
    if os.path.exists(paths.ledger_draft):
        try:
            committed = load(paths.ledger_draft).summary_sha256 == file_sha256(paths.summary)
        except CdxtallyError:
            committed = False
        if committed:
            os.replace(paths.ledger_draft, paths.ledger)
        else:
            os.unlink(paths.ledger_draft)
    with suppress(FileNotFoundError):
        os.unlink(paths.summary_draft)


def commit(paths: Paths, ledger: Ledger) -> None:
    """Put the ledger in place, together with the summary's draft if there is one."""
    folder = os.path.dirname(paths.summary)
    if has_summary := os.path.exists(paths.summary_draft):
        ledger.summary_sha256 = file_sha256(paths.summary_draft)
    with drafting(paths.ledger, paths.ledger_draft) as file:
        file.write(_as_json(ledger).encode())
    sync_folder(folder)
    if has_summary:
        os.replace(paths.summary_draft, paths.summary)
        sync_folder(folder)
    os.replace(paths.ledger_draft, paths.ledger)
    sync_folder(folder)


def load(path: str) -> Ledger:
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        if stored["format"] != FORMAT:
            raise ValueError("another format")
        if stored["version"] > VERSION:
            raise CdxtallyError(
                f"{path}: the ledger has version {stored['version']}, and this cdxtally reads "
                f"up to {VERSION}; upgrade cdxtally"
            )
        return Ledger(
            dict(stored["options"]),
            stored["suffix_list_version"],
            stored["summary"]["sha256"],
            int(stored["summary"]["hosts"]),
            {batch["sha256"]: _batch(batch) for batch in stored["batches"]},
            {path: (seen["stamp"], seen["sha256"]) for path, seen in stored["files"].items()},
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise CdxtallyError(
            f"{path}: the ledger is damaged ({error}); restore it from a backup, or delete it "
            "and run with --adopt --mark-seen on the batches that the summary holds"
        ) from error


def _batch(stored: dict[str, Any]) -> Batch:
    samples = tuple(stored["first"]), tuple(stored["last"])
    content = Fingerprint(stored["sha256"], int(stored["size"]), *samples)
    return Batch(content, stored["name"], stored["added"], stored["counted"])


def _as_json(ledger: Ledger) -> str:
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "tool_version": __version__,
        "suffix_list_version": ledger.suffix_list_version,
        "options": ledger.options,
        "summary": {"sha256": ledger.summary_sha256, "hosts": ledger.hosts},
        "batches": [
            {"name": name, "added": added, "counted": counted, **content._asdict()}
            for content, name, added, counted in ledger.batches.values()
        ],
        "files": {
            path: {"stamp": seen, "sha256": sha256} for path, (seen, sha256) in ledger.files.items()
        },
    }
    return json.dumps(stored) + "\n"
