"""Outputs that appear whole or not at all, and CSV whose text stays text."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, BinaryIO, TextIO

from cdxtally import messages
from cdxtally.errors import CdxtallyError, UsageError, explain
from cdxtally.io import compression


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
    """Standard output, or a file that replaces `path` only if the block succeeds."""
    path = "-" if path is None else os.fspath(path)
    if path in ("-", "/dev/stdout"):
        if sys.stdout:  # a program that calls us may have printed
            sys.stdout.flush()
        with writing(1, "standard output") as file:
            yield file
        return
    if path.startswith(("/dev/fd/", "/dev/std")) or (
        os.path.exists(path) and not os.path.isfile(path)
    ):
        # A device or a pipe cannot be replaced.
        with writing(path, path, "a") as raw, _encoded(raw, path, compress) as file:
            yield file
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.tmp")
    try:
        with drafting(path, draft, compress) as file:
            yield file
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)
    sync_folder(folder)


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


def protect_inputs(names: Sequence[str], outputs: Iterable[str | None]) -> None:
    """Refuse an output that would replace an input, or another output."""
    paths = [path for path in outputs if path and path != "-" and not path.startswith("/dev/")]
    for position, path in enumerate(paths):
        if os.path.realpath(path) in map(os.path.realpath, paths[:position]):
            raise UsageError(f"{path} is named for two outputs; choose another name for one")
        if os.path.isfile(path) and any(
            os.path.isfile(name) and os.path.samefile(name, path) for name in names
        ):
            raise UsageError(f"{path} is both an input and an output; choose another name")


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
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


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
