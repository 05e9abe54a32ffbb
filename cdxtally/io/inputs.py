"""The one opener: a path, a pipe, `-` or a URL, as decompressed chunks of bytes."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO, NamedTuple, TypeVar, cast

from cdxtally.errors import InputError, explain
from cdxtally.io import compression, guard
from cdxtally.io.compression import CHUNK
from cdxtally.names import STDIN, is_url, shown

Chunk = TypeVar("Chunk")

_NESTING_LIMIT = 3
_CHUNKS_AHEAD = 8


class Stamp(NamedTuple):
    """Tells whether a file is still the same. Its identity means nothing on another machine."""

    identity: tuple[int, int]
    size: int
    modified: int  # in nanoseconds


def take_stamp(name: str) -> Stamp | None:
    """The stamp of a regular file, which any process can read again. Otherwise None.

    This also makes `name` an input for the guard, even if a worker is the one to open it.
    """
    if is_url(name):
        return None
    try:
        status = os.stat(0 if name == STDIN else name)
    except OSError as error:
        raise InputError(f"{shown(name)}: {explain(error)}") from error
    guard.check_input(name, status)
    ours_alone = name == STDIN or name.startswith(("/dev/fd/", "/dev/std", "/proc/self/"))
    return None if ours_alone else _stamp(status)


def check_stamp(name: str, stamp: Stamp | None) -> None:
    """Fail if the file has been replaced, cut or written to since `stamp` was taken."""
    if stamp:
        _compare(name, stamp, take_stamp(name))


def _stamp(status: os.stat_result) -> Stamp | None:
    if not stat.S_ISREG(status.st_mode):
        return None
    return Stamp((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns)


def _compare(name: str, old: Stamp, new: Stamp | None) -> None:
    if new == old:
        return
    if not new or new.identity != old.identity:
        what = "was replaced"
    else:
        what = "shrank" if new.size < old.size else "grew" if new.size > old.size else "changed"
    raise InputError(
        f"{shown(name)}: the file {what} while it was read; run again when it is whole"
    )


class _StampedFile(io.FileIO):
    """An open input that knows what it was like at first."""

    def __init__(self, name: str, stamp: Stamp | None) -> None:
        super().__init__(0 if name == STDIN else name, closefd=name != STDIN)
        self._name = name
        try:
            guard.check_input(name, status := os.fstat(self.fileno()))
            self._stamp = _stamp(status)
            if stamp:
                _compare(name, stamp, self._stamp)
        except BaseException:
            self.close()
            raise

    def check(self) -> None:
        if self._stamp:
            _compare(self._name, self._stamp, _stamp(os.fstat(self.fileno())))
            with suppress(OSError):  # moved away or deleted: what we read is still whole
                _compare(self._name, self._stamp, _stamp(os.stat(self.name)))


class _Seekable(io.BufferedReader):
    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        try:
            # A change also explains why the content seemed corrupt.
            if not self.closed and (kind is None or issubclass(kind, Exception)):
                cast(_StampedFile, self.raw).check()
        finally:
            self.close()


def file_size(name: str) -> int | None:
    """The size that `take_stamp` finds, if any."""
    stamp = take_stamp(name)
    return stamp.size if stamp else None


def total_size(names: Iterable[str]) -> int | None:
    """What a progress bar counts up to, if every size is known."""
    sizes = [file_size(name) for name in names]
    return None if None in sizes else sum(filter(None, sizes))


def open_seekable(name: str, stamp: Stamp | None = None, may_grow: bool = False) -> BinaryIO:
    """A file or URL for formats that are read out of order, such as ZIP and Parquet.

    Its `with` block fails if the file has changed. `may_grow` waives that, for taking one record
    from a file that a crawler still writes.
    """
    if is_url(name):
        from cdxtally.net import remote

        return remote.open_seekable(name)
    try:
        return (io.BufferedReader if may_grow else _Seekable)(_StampedFile(name, stamp))
    except OSError as error:
        raise InputError(f"{name}: {explain(error)}") from error


def stored_chunks(
    name: str,
    start: int = 0,
    end: int | None = None,
    advance: Callable[[int], object] | None = None,
    stamp: Stamp | None = None,
    size: int = CHUNK,
) -> Iterator[bytes]:
    """An input's bytes as they are stored. Only a regular file takes `start` and `end`.

    It fails at the end if the file has changed since it was opened, or since `stamp`.
    """
    if is_url(name):
        from cdxtally.net import remote

        chunks = remote.download(name)
    else:
        chunks = _file_chunks(name, start, end, stamp, size)
    for chunk in chunks:
        if advance:
            advance(len(chunk))
        yield chunk


def _file_chunks(
    name: str, start: int, end: int | None, stamp: Stamp | None, size: int
) -> Iterator[bytes]:
    left = sys.maxsize if end is None else end - start
    try:
        # Unbuffered, so that a thread that waits on a pipe holds no lock when Python exits.
        with _StampedFile(name, stamp) as file:
            if start:
                file.seek(start)
            elif not file.seekable():
                _widen_pipe(file.fileno())
            while left and (chunk := _read(file.fileno(), min(size, left))):
                left -= len(chunk)
                yield chunk
            file.check()
    except OSError as error:
        raise InputError(f"{shown(name)}: {explain(error)}") from error
    if left and end is not None:
        raise InputError(f"{name}: the file shrank while it was read; run again when it is whole")


def _read(descriptor: int, size: int) -> bytes:
    while True:
        try:
            return os.read(descriptor, size)
        except BlockingIOError:  # some parents hand over a non-blocking pipe
            import select

            select.select([descriptor], [], [])


def _widen_pipe(descriptor: int) -> None:
    import fcntl

    with suppress(OSError, AttributeError):  # only Linux can, and only for pipes
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


def peek(chunks: Iterable[bytes], size: int, until: bytes = b"") -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes or more (fewer once `until` shows), and all the chunks again."""
    rest, taken, length = iter(chunks), [], 0
    for chunk in rest:
        taken.append(chunk)
        length += len(chunk)
        if length >= size or (until and until in chunk):
            break
    return b"".join(taken), chain(taken, rest)


def unpack(name: str, chunks: Iterable[bytes], limit: int = CHUNK) -> Iterator[bytes]:
    """Undo any compression. An empty chunk marks the end of a compressed member."""
    for layer in range(_NESTING_LIMIT):
        head, chunks = peek(chunks, compression.MAGIC_LENGTH, until=b"\n")
        if not (codec := compression.detect(head)):
            if not layer and not head[1:] and name.endswith(tuple(compression.ENDINGS)):
                raise InputError(
                    f"{name}: the file is cut off at its start; fetch or write it again"
                )
            break
        chunks = compression.decompress(name, codec, chunks, limit)
    return iter(chunks)


def read_chunks(name: str, advance: Callable[[int], object] | None = None) -> Iterator[bytes]:
    """An input's decompressed content. `advance` is told of the stored bytes that are read."""
    return unpack(shown(name), stored_chunks(name, advance=advance))


def read_ahead(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Produce chunks in a thread, so that inflating or downloading overlaps with their use."""
    from queue import SimpleQueue
    from threading import Thread

    ready: SimpleQueue[Chunk | BaseException | None] = SimpleQueue()
    room: SimpleQueue[bool] = SimpleQueue()

    def produce() -> None:
        try:
            for chunk in chunks:
                ready.put(chunk)
                if not room.get():
                    break
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    for _ in range(_CHUNKS_AHEAD):
        room.put(True)
    Thread(target=produce, daemon=True).start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            room.put(True)
            yield item
    finally:
        room.put(False)
