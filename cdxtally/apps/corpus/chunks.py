"""Cuts a list of URLs into chunks for workers, and proves on --resume that it is the same list."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from cdxtally import messages
from cdxtally.apps.corpus.options import ListInput
from cdxtally.captures import containers, contents
from cdxtally.errors import InputError
from cdxtally.execution.workers import Pool, open_pool
from cdxtally.io import inputs
from cdxtally.io.lines import read_blocks
from cdxtally.names import shown
from cdxtally.warc.sniffing import is_archive

Task = TypeVar("Task")
Result = TypeVar("Result")

_SMALLEST_CHUNK = 32 << 10
_LARGEST_CHUNK = 32 << 20
_WORTH_A_PROCESS = 1 << 20


class Chunk(NamedTuple):
    place: str
    first_line: int
    text: bytes  # whole lines, each with its newline


class ListPosition(NamedTuple):
    """How far a list has been read, after decompression."""

    size: int = 0
    lines: int = 0
    digest: str = hashlib.sha256().hexdigest()


START = ListPosition()


def map_chunks(
    work: Callable[[Chunk], Result],
    given: ListInput,
    jobs: int,
    room: int,
    start: ListPosition = START,
) -> Generator[tuple[Result, ListPosition], None, None]:
    """Each chunk's result, in order, with the position at its end.

    `room` is the size of one chunk for each worker, taken together.
    """
    ends: deque[ListPosition] = deque()

    def noted(pairs: Iterator[tuple[Chunk, ListPosition]]) -> Iterator[Chunk]:
        for chunk, end in pairs:
            ends.append(end)
            yield chunk

    by_lines = bool(given.total_lines)
    total = given.total_lines or inputs.file_size(given.name)
    with (
        messages.progress(total, " lines" if by_lines else "B") as advance,
        open_pool(jobs, given.scheduler) as pool,
    ):
        size = _chunk_size(inputs.file_size(given.name), room, pool.width)
        chunks = noted(_read_chunks(given.name, size, None if by_lines else advance, start))
        lines = 0
        for result in _mapped(pool, work, chunks):
            end = ends.popleft()
            if by_lines:
                advance(end.lines - lines)
            lines = end.lines
            yield result, end


def map_text(
    work: Callable[[bytes], Result],
    blocks: Iterator[bytes],
    jobs: int,
    scheduler: str | None,
    room: int,
) -> Generator[Result, None, None]:
    """The same for lines of our own making."""
    with open_pool(jobs, scheduler) as pool:
        yield from _mapped(pool, work, _regrouped(b"", blocks, _chunk_size(None, room, pool.width)))


def other_input(name: str) -> InputError:
    return InputError(
        f"{shown(name)}: this is not the input that the interrupted run read; "
        "give that input, or leave out --resume to start again"
    )


def _mapped(pool: Pool, work: Callable[[Task], Result], tasks: Iterator[Task]) -> Iterator[Result]:
    first = deque(islice(tasks, 2))
    if not pool.remote:  # it would queue four tasks a worker; chunks are big, and two are enough
        pool = pool._replace(width=(pool.width + 1) // 2)
    apply = pool.map if len(first) > 1 or pool.remote else map  # one chunk needs no process
    return apply(work, chain((first.popleft() for _ in range(len(first))), tasks))


def _chunk_size(size: int | None, room: int, width: int) -> int:
    """As much as there is room for, unless a worker would then get none."""
    limit = min(room // width, _LARGEST_CHUNK)
    if size:
        limit = min(limit, max(_WORTH_A_PROCESS, size // width + _SMALLEST_CHUNK))
    return max(_SMALLEST_CHUNK, limit)


def _read_chunks(
    name: str, size: int, advance: messages.Advance | None, start: ListPosition
) -> Iterator[tuple[Chunk, ListPosition]]:
    """The chunks after `start`, each with the position at its end.

    What lies before `start` is read and compared, since a pipe has no size or date to go by.
    """
    place = shown(name)
    blocks = _text_blocks(name, advance)
    digest = hashlib.sha256()
    rest, left = b"", start.size
    while left and (block := next(blocks, b"")):
        digest.update(block[:left])
        rest, left = block[left:], max(0, left - len(block))
    if digest.hexdigest() != start.digest:
        raise other_input(name)
    position = start
    for text in _regrouped(rest, blocks, size):
        digest.update(text)
        chunk = Chunk(place, position.lines + 1, text)
        position = ListPosition(
            position.size + len(text), position.lines + text.count(b"\n"), digest.hexdigest()
        )
        yield chunk, position


def slices(text: bytes, size: int) -> Iterator[bytes]:
    """Whole lines, about `size` bytes at a time."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + size) + 1 or len(text)
        yield text[start:end]
        start = end


def _regrouped(start: bytes, blocks: Iterator[bytes], size: int) -> Iterator[bytes]:
    pieces, length = [start], len(start)
    for block in blocks:
        for piece in slices(block, max(_SMALLEST_CHUNK, size // 8)):
            if length >= size:
                yield b"".join(pieces)
                pieces, length = [], 0
            pieces.append(piece)
            length += len(piece)
    if length:
        yield b"".join(pieces)


def _text_blocks(name: str, advance: messages.Advance | None) -> Iterator[bytes]:
    place = shown(name)
    for number, block in read_blocks(name, advance):
        if number == 1 and (what := _not_a_list(block)):
            raise InputError(f"{place}: not a list of hosts or URLs but {what}")
        if not block.endswith(b"\n"):
            messages.warn(f"{place}:{number}: the last line has no newline; it may be cut off")
            block += b"\n"
        yield block


def _not_a_list(head: bytes) -> str | None:
    """Files that are too big to reject line by line."""
    if is_archive(head):
        return "a WARC file; pipe it through cdx-corpus urls"
    if contents.is_index(head):
        return "a capture index; pipe it through cdx-corpus urls"
    if head.startswith(containers.ZIP):
        return "a ZIP file; if it is an index, pipe it through cdx-corpus urls"
    return None
