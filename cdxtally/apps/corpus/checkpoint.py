"""A run's own folder, and the record in it from which --resume carries on.

The folder's name follows from the command, its inputs and its output, so the same command finds
it again. The record names only files that are whole and on disk, and is replaced in one step,
so that work is either in it once or done again.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from cdxtally import messages
from cdxtally.apps.corpus import accounts
from cdxtally.apps.corpus.options import Job
from cdxtally.captures.account import Account
from cdxtally.errors import CdxtallyError
from cdxtally.execution.ranges import RunSpan, merge_spans, most_spans
from cdxtally.execution.sorting import Run, merge_surplus, pack_run, run_size, write_run
from cdxtally.io.outputs import drafted_name, open_output, remove_drafts
from cdxtally.io.scratch import set_aside
from cdxtally.names import STDIN, is_url, shown

FORMAT = 2  # the first had only postings in the runs of `terms`, and no words among them
RECORD, _LOCK, _SCRATCH = "checkpoint.json", "lock", "scratch"
_RUN_NAME = r"[0-9a-f]{16}\.run(\.gz)?"
_OUR_FILE = rf"{_RUN_NAME}|{re.escape(RECORD)}"
_START_AGAIN = "leave out --resume to start again"


class Checkpoint:
    """The runs so far, in the input's order, and how far the input has been read.

    `settings` are the options that shape the runs. Runs stay in memory up to `memory` bytes.
    """

    def __init__(self, folder: str, settings: dict[str, Any], memory: int) -> None:
        self.folder, self.memory = folder, memory
        self.settings = json.loads(json.dumps(settings))
        self.runs: list[Run] = []
        self.progress: dict[str, Any] = {}
        self.account = Account()
        self.scratch = os.path.join(folder, _SCRATCH)  # for files that no record will name
        self.saved = 0  # how many of the runs the record names
        self._held = 0
        self._needed: set[str] | None = None  # the files to spare, once that is known

    def add(self, run: Run, progress: dict[str, Any]) -> None:
        """Take a run, once `account` includes its lines."""
        self.progress = progress
        self.runs.append(run)
        if isinstance(run, bytes):
            self._held += len(run)
        if self._held >= self.memory or self.saved or isinstance(run, str):
            self.runs[self.saved :] = map(self._on_disk, self.runs[self.saved :])
            # The record grows with the runs, so a long one is written less often.
            if len(self.runs) - self.saved > self.saved // 200:
                self._save()

    def replace(self, new_runs: Iterable[bytes], progress: dict[str, Any]) -> None:
        """Put runs that are made from the present ones in their place, all or none."""
        taken: list[Run] = []
        for run in new_runs:
            self._held += len(run)
            taken.append(self._on_disk(run) if self.saved or self._held >= self.memory else run)
        self.runs, self.progress = taken, progress
        if self.saved or self._held >= self.memory:
            self.runs = list(map(self._on_disk, taken))
            self._save()
            self.tidy()

    def shrink(self, memory: int, jobs: int) -> None:
        """Merge sorted runs until a process with this much memory can merge the rest."""
        most = most_spans(memory)
        while not self.saved and len(self.runs) > most:
            self.runs = [*self.runs[most:], pack_run(merge_spans(map(RunSpan, self.runs[:most])))]
        if self.saved:
            files = list(map(self._on_disk, self.runs))
            merge_surplus(files, most, jobs, partial(_merge_to_file, self.folder), self._take_up)

    def load(self) -> bool:
        """Take up the folder's record, if it has one."""
        path = os.path.join(self.folder, RECORD)
        try:
            with open(path, "rb") as file:
                record = json.load(file)
            if record["format"] > FORMAT:
                raise CdxtallyError(
                    f"{path}: a newer cdxtally wrote this; upgrade, or {_START_AGAIN}"
                )
            self._compare(record["settings"])
            self.runs = [self._whole_run(name, size) for name, size in record["runs"]]
            self.progress = dict(record["progress"])
            self.account = accounts.from_json(record["outcomes"])
        except FileNotFoundError:
            return False
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CdxtallyError(f"{path}: this file is damaged; {_START_AGAIN}") from None
        self.saved = len(self.runs)
        self._needed = {RECORD, *(name for name, _ in record["runs"])}
        return True

    def tidy(self) -> None:
        """Remove the files of ours that the record does not name."""
        if self._needed:
            _remove_ours(self.folder, self._needed)

    def _take_up(self, runs: list[str]) -> None:
        self.runs = [*runs]
        self._save()

    def _compare(self, earlier: dict[str, Any]) -> None:
        for name, value in self.settings.items():
            if earlier.get(name) != value:
                raise CdxtallyError(
                    f"{self.folder}: the interrupted run differs from this one in its {name}; "
                    f"make them agree, or {_START_AGAIN}"
                )

    def _whole_run(self, name: str, size: int) -> str:
        path = os.path.join(self.folder, name)
        if not (re.fullmatch(_RUN_NAME, name) and os.path.isfile(path) and run_size(path) == size):
            raise CdxtallyError(f"{path}: this file is missing or cut off; {_START_AGAIN}")
        return path

    def _on_disk(self, run: Run) -> str:
        return run if isinstance(run, str) else synced(set_aside([run], self.folder, ".run"))

    def _save(self) -> None:
        sizes = {os.path.basename(str(run)): run_size(run) for run in self.runs}
        record = {
            "format": FORMAT,
            "settings": self.settings,
            "runs": list(sizes.items()),
            "progress": self.progress,
            "outcomes": accounts.to_json(self.account),
        }
        self._needed = None  # if we are stopped now, either record may be the one in place
        with open_output(os.path.join(self.folder, RECORD)) as file:
            file.write(json.dumps(record).encode() + b"\n")
        self.saved, self._needed = len(self.runs), {RECORD, *sizes}


@contextmanager
def open_checkpoint(
    job: Job, names: Sequence[str], settings: dict[str, Any], memory: int
) -> Iterator[Checkpoint]:
    """Under a command's --tmp-dir, --resume and --keep-temp. A failure keeps what is recorded."""
    parent = os.path.abspath(job.tmp_dir or os.environ.get("TMPDIR") or "/tmp")
    os.makedirs(parent, exist_ok=True)
    identity = [os.getuid(), job.verb, *map(_absolute, [job.output or "-", *names])]
    folder = os.path.join(parent, f"cdx-corpus-{fingerprint(identity)}")
    was_there = os.path.isdir(folder)
    lock = _claim(folder)
    if not (resumable := lock is not None):
        if job.resume:
            raise CdxtallyError(
                f"{folder}: another run or user has this folder; wait, or choose another --tmp-dir"
            )
        folder = f"{folder}-{os.urandom(4).hex()}"
        os.mkdir(folder, 0o700)
    elif was_there and job.output:
        remove_drafts(job.output)
    checkpoint = Checkpoint(folder, settings, 0 if job.resume or job.keep_temp else memory)
    keep = True
    try:
        if job.resume and checkpoint.load():
            messages.note(f"resuming after {checkpoint.account.read:,} lines")
            checkpoint.tidy()
        else:
            if job.resume:
                messages.note(f"there is nothing to resume in {parent}; starting at the beginning")
            _remove_ours(folder, set())
        yield checkpoint
        keep = False
    except BaseException as error:
        recorded = os.path.exists(os.path.join(folder, RECORD))
        keep = resumable and recorded and not isinstance(error, BrokenPipeError)
        if keep and checkpoint.saved:
            messages.note(f"the work so far is kept in {folder}; --resume carries on from it")
        raise
    finally:
        if job.keep_temp:
            messages.note(f"the temporary files are in {folder}")
        elif keep:
            checkpoint.tidy()
        else:
            _remove_folder(folder)
        if lock is not None:
            os.close(lock)


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def synced(path: str) -> str:
    """The record must not reach the disk before a file that it names."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())
    return path


def _merge_to_file(folder: str, group: list[str]) -> str:
    return synced(write_run(folder, merge_spans(map(RunSpan, group))))


def _absolute(name: str) -> str:
    is_path = not (name == STDIN or is_url(name))
    return os.path.abspath(name) if is_path else shown(name)


def _claim(folder: str) -> int | None:
    """The open lock of a folder that is ours alone. Its name can be guessed, so check."""
    with suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    path, lock = os.path.join(folder, _LOCK), None
    with suppress(FileNotFoundError, BlockingIOError, PermissionError):
        status = os.lstat(folder)
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
            lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            # Unlike flock, this is not inherited by workers, which outlive a kill for a moment.
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock), os.stat(path)):  # not removed meanwhile
                return lock
    if lock is not None:
        os.close(lock)
    return None


def _remove_ours(folder: str, spared: set[str]) -> None:
    # The record goes first: without it, a half-emptied folder is just empty.
    for name in sorted(os.listdir(folder), key=lambda name: name != RECORD):
        if re.fullmatch(_OUR_FILE, drafted_name(name) or name) and name not in spared:
            os.unlink(os.path.join(folder, name))
    shutil.rmtree(os.path.join(folder, _SCRATCH), ignore_errors=True)


def _remove_folder(folder: str) -> None:
    with suppress(OSError):  # the folder stays if someone has put a file of theirs in it
        _remove_ours(folder, set())
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, _LOCK))
        os.rmdir(folder)
