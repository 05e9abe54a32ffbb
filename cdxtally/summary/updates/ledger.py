"""The ledger beside a summary: which batches it holds, and how they were counted."""

import json
import os
import struct
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from cdxtally import __version__
from cdxtally.captures.fingerprint import Fingerprint
from cdxtally.captures.rules import INCLUDABLE
from cdxtally.captures.samples import CaptureSample
from cdxtally.errors import CdxtallyError
from cdxtally.native.samples import HASH_SIZE, as_hashes, values_of
from cdxtally.urls.hosts import HOST_RULES

FORMAT, VERSION = "cdxtally-ledger", 2

# What reading JSON of another shape can raise.
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    struct.error,
)


class Standing(StrEnum):
    COUNTED = "counted"
    SEEN = "seen"  # by --mark-seen, as a batch that the summary holds
    SKIPPED = "skipped"  # by --mark-seen, after it was refused: the summary may lack some of it
    REMOVED = "removed"


class BatchSurvey(NamedTuple):
    """What a batch's captures are."""

    sample: CaptureSample
    first_day: str  # YYYYMMDD, or empty if it has no captures
    last_day: str
    counted: int
    checksum: str  # of what each counted capture adds to which row

    def meets(self, first_day: str, last_day: str) -> bool:
        return self.first_day <= last_day and first_day <= self.last_day


class LedgerEntry(NamedTuple):
    content: Fingerprint
    name: str  # where it was first seen
    added: str  # when, in UTC
    standing: Standing
    survey: BatchSurvey | None  # None for a batch of version 1 that has not been read since
    # For a batch of version 1, whose survey does not tell how it was counted: the suffix list then.
    old_suffix_list: str | None = None

    @property
    def is_old(self) -> bool:
        return self.old_suffix_list is not None


@dataclass
class Ledger:
    options: dict[str, Any]
    suffix_list_version: str
    summary_sha256: str | None = None
    hosts: int = 0
    batches: dict[str, LedgerEntry] = field(default_factory=dict)  # by SHA-256
    # For each path, its `stamp` when it was last read, and the SHA-256 that it had then.
    files: dict[str, tuple[str, str]] = field(default_factory=dict)
    excluded_hosts: list[str] = field(default_factory=list)
    compact: bool = False
    # What the description is made from, so that one that a crash left stale can be made again.
    archive: str | None = None
    account: dict[str, Any] | None = None  # None: it is not known for all of the summary

    def is_unchanged(self, name: str) -> bool:
        """Whether it knows this very file, so that it need not be opened."""
        seen = self.files.get(os.path.abspath(name))
        return seen is not None and os.path.isfile(name) and seen[0] == stamp(name)

    def copies(self, wanted: set[str]) -> dict[str, str]:
        """A path for each of these batches whose file is still as it was."""
        paths = (path for path, (_, sha256) in self.files.items() if sha256 in wanted)
        return {self.files[path][1]: path for path in paths if self.is_unchanged(path)}

    def forget(self, sha256s: set[str]) -> None:
        self.batches = {key: entry for key, entry in self.batches.items() if key not in sha256s}
        self.files = {path: seen for path, seen in self.files.items() if seen[1] not in sha256s}


def stamp(path: str) -> str:
    """Changes when the file does. Unlike the modification time, no program can set the ctime."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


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
        return _from_document(_from_version_1(stored) if stored["version"] == 1 else stored)
    except _DAMAGE as error:
        raise CdxtallyError(
            f"{path}: the ledger is damaged ({error}); restore it from a backup, or delete it "
            "and run with --adopt --mark-seen on the batches that the summary holds"
        ) from error


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    for batch in stored["batches"]:
        batch["standing"] = Standing.COUNTED if batch["counted"] else Standing.SEEN
        batch["old_suffix_list"] = stored["suffix_list_version"]
    stored["options"]["filters"] = {}
    stored["summary"] |= {"compact": False, "archive": None, "account": None}
    return stored | {"excluded_hosts": []}


def _from_document(stored: dict[str, Any]) -> Ledger:
    summary = stored["summary"]
    return Ledger(
        _options(stored["options"]),
        stored["suffix_list_version"],
        summary["sha256"],
        int(summary["hosts"]),
        {batch["sha256"]: _entry(batch) for batch in stored["batches"]},
        {path: (seen["stamp"], seen["sha256"]) for path, seen in stored["files"].items()},
        [host.strip() for host in stored["excluded_hosts"]],
        summary["compact"],
        summary["archive"],
        summary["account"],
    )


def _options(stored: dict[str, Any]) -> dict[str, Any]:
    options = {name: stored[name] for name in ("aggregatehosts", "monthly", "include", "filters")}
    if options["aggregatehosts"] not in HOST_RULES or set(options["include"]) - set(INCLUDABLE):
        raise ValueError("unknown options")
    for value in options["filters"].values():
        if isinstance(value, dict):
            is_sound = isinstance(value["hosts"], int) and isinstance(value["sha256"], str)
        else:
            is_sound = not isinstance(value, list) or all(isinstance(word, str) for word in value)
        if not is_sound:
            raise ValueError("unknown filters")
    return options


def _entry(stored: dict[str, Any]) -> LedgerEntry:
    ends = tuple(stored["first"]), tuple(stored["last"])
    return LedgerEntry(
        Fingerprint(stored["sha256"], int(stored["size"]), *ends),
        stored["name"],
        stored["added"],
        Standing(stored["standing"]),
        _survey(stored["captures"]) if "captures" in stored else None,
        stored.get("old_suffix_list"),
    )


def _survey(stored: dict[str, Any]) -> BatchSurvey:
    packed = b64decode(stored["sample"], validate=True)
    hashes = as_hashes(struct.unpack(f"<{len(packed) // HASH_SIZE}Q", packed))
    sample = CaptureSample(hashes, stored["sample_is_whole"] or not hashes)
    days = str(stored["first_day"]), str(stored["last_day"])
    return BatchSurvey(sample, *days, int(stored["counted"]), stored["checksum"])


def as_json(ledger: Ledger) -> str:
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "tool_version": __version__,
        "suffix_list_version": ledger.suffix_list_version,
        "options": ledger.options,
        "excluded_hosts": ledger.excluded_hosts,
        "summary": {
            "sha256": ledger.summary_sha256,
            "hosts": ledger.hosts,
            "compact": ledger.compact,
            "archive": ledger.archive,
            "account": ledger.account,
        },
        "batches": list(map(_stored_entry, ledger.batches.values())),
        "files": {
            path: {"stamp": seen, "sha256": sha256} for path, (seen, sha256) in ledger.files.items()
        },
    }
    return json.dumps(stored) + "\n"


def _stored_entry(entry: LedgerEntry) -> dict[str, Any]:
    stored: dict[str, Any] = {"name": entry.name, "added": entry.added, "standing": entry.standing}
    stored |= entry.content._asdict()
    if entry.is_old:
        stored["old_suffix_list"] = entry.old_suffix_list
    if survey := entry.survey:
        packed = struct.pack(f"<{survey.sample.size}Q", *values_of(survey.sample.hashes))
        stored["captures"] = survey._asdict() | {
            "sample": b64encode(packed).decode(),
            "sample_is_whole": survey.sample.is_whole,
        }
    return stored
