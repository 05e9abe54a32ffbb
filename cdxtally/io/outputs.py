"""Outputs that appear whole or not at all, and CSV whose text stays text."""

import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, BinaryIO, TextIO

from cdxtally import messages
from cdxtally.errors import CdxtallyError, explain
from cdxtally.io import compression, guard

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_DRAFT = re.compile(r"(?s)\.(.+)\.[0-9a-f]{8}\.tmp")


class _NamedFile(io.FileIO):
    """A file whose failed writes name the place that the user asked for."""

    place = ""

    def write(self, data: Any) -> int:
        try:
            while (written := super().write(data)) is None:  # a non-blocking pipe is full
                import select

                select.select([], [self], [])
            return written
        except OSError as error:
            error.filename = self.place
            raise


@contextmanager
def writing(target: str | int, place: str, mode: str = "w") -> Iterator[BinaryIO]:
    """A buffered file that is not flushed once its block has failed."""
    try:
        raw = _NamedFile(target, mode, closefd=isinstance(target, str))
    except OSError as error:
        error.filename = error.filename or place
        raise
    raw.place = place
    with raw:
        file = io.BufferedWriter(raw, 64 << 10)
        yield file
        if not file.closed:
            file.flush()


@contextmanager
def open_output(path: str | os.PathLike[str] | None, compress: bool = True) -> Iterator[BinaryIO]:
    """Standard output, or a file that replaces `path` only if the block succeeds.

    It is refused if it is also an input: see `guard`.
    """
    path = "-" if path is None else os.fspath(path)
    opener = _appending if guard.is_stream(path) else _replacing
    with guard.checked_output(path), opener(path, compress) as file:
        yield file


@contextmanager
def _appending(path: str, compress: bool) -> Iterator[BinaryIO]:
    if path in ("-", "/dev/stdout"):
        if sys.stdout:  # a program that calls us may have printed
            sys.stdout.flush()
        with writing(1, "standard output") as file:
            yield file
    else:
        with writing(path, path, "a") as raw, _encoded(raw, path, compress) as file:
            yield file


@contextmanager
def _replacing(path: str, compress: bool) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{_draft_stem(name)}.{os.urandom(4).hex()}.tmp")
    try:
        with drafting(path, draft, compress) as file:
            yield file
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)
    sync_folder(folder)


def remove_drafts(path: str) -> None:
    """Delete what killed runs left of the output `path`. No other run may be writing it."""
    folder, name = os.path.split(os.path.realpath(path))
    with suppress(FileNotFoundError):
        for found in os.listdir(folder):
            if drafted_name(found) == _draft_stem(name):
                os.unlink(os.path.join(folder, found))


def drafted_name(file: str) -> str | None:
    """If a file is named as the draft of an output, that output's name. A long one is shortened."""
    return found[1] if (found := _DRAFT.fullmatch(file)) else None


def _draft_stem(name: str) -> str:
    """Short enough for any file system, and shared with no other name."""
    if len(stored := os.fsencode(name)) <= 100:
        return name
    import hashlib

    return f"{name[:25]}~{hashlib.sha256(stored).hexdigest()[:16]}"


@contextmanager
def open_text_output(path: str | None, compress: bool = True) -> Iterator[TextIO]:
    """`open_output` for UTF-8 text with LF, whatever the locale."""
    with open_output(path, compress) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="\n")
        yield text
        text.detach()


@contextmanager
def drafting(path: str, draft: str, compress: bool = True) -> Iterator[BinaryIO]:
    """Write and sync a new file `draft`, which is to be renamed to `path`."""
    try:
        with writing(draft, path, "x") as raw:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            with _encoded(raw, path, compress) as file:
                yield file
            raw.flush()
            os.fsync(raw.fileno())
    except OSError as error:
        if error.filename == draft:
            raise CdxtallyError(f"{path}: cannot write here: {explain(error)}") from error
        raise


def _encoded(file: BinaryIO, path: str, compress: bool) -> AbstractContextManager[BinaryIO]:
    codec = compression.ENDINGS.get(os.path.splitext(path)[1].lower())
    return compression.compressing(file, codec) if codec and compress else nullcontext(file)


@contextmanager
def exclusive(lock_path: str, while_waiting: str) -> Iterator[None]:
    """Hold a lock that ends with the process, however that dies."""
    import fcntl

    with open(lock_path, "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            messages.note(while_waiting)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def sync_folder(folder: str) -> None:
    """Make a rename survive a power cut, where the file system allows it."""
    with suppress(OSError):
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def defuse(text: str) -> str:
    """A text cell that no spreadsheet runs as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def csv_row(cells: Iterable[object], separator: str = ",", quote_all: bool = False) -> str:
    """One CSV line with LF. Text cells are defused, and None is an empty cell.

    The csv module takes one-letter separators only, and `-outsep` takes any.
    """
    texts = []
    for cell in cells:
        text = defuse(cell) if isinstance(cell, str) else "" if cell is None else str(cell)
        if quote_all or separator in text or '"' in text or "\n" in text or "\r" in text:
            text = '"' + text.replace('"', '""') + '"'
        texts.append(text)
    return separator.join(texts) + "\n"
