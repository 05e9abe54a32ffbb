"""Writing fetched lines so that a fetch that fails also fails the next command in the pipe."""

import os
import select
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress

from cdxtally import messages
from cdxtally.io.outputs import open_output

_MARKER_SECONDS = 2.0  # for a reader that has stalled, after Ctrl-C


def write_lines(blocks: Generator[bytes, None, None], path: str | None) -> int:
    """Write blocks of whole lines and count them. A stream that fails ends in `!incomplete`."""
    count = 0
    with (
        marking_failure(path) as write,
        messages.progress(None, " lines") as advance,
        closing(blocks),
    ):
        for block in blocks:
            write(block)
            count += (lines := block.count(b"\n"))
            advance(lines)
    return count


@contextmanager
def marking_failure(path: str | None) -> Iterator[Callable[[bytes], None]]:
    """A function that writes text at once. If the block fails, a stream ends in `!incomplete`."""
    mid_line = False

    def write(text: bytes) -> None:
        nonlocal mid_line
        if text:
            mid_line = True
            file.write(text)
            file.flush()
            mid_line = not text.endswith(b"\n")

    with open_output(path) as file:
        try:
            yield write
        except BaseException as error:
            _mark(file.fileno(), error, mid_line)  # a file is dropped, and its marker with it
            raise


def _mark(descriptor: int, error: BaseException, mid_line: bool) -> None:
    interrupted = isinstance(error, KeyboardInterrupt)
    reason = "the fetch was interrupted" if interrupted else str(error) or type(error).__name__
    line = f"!incomplete {messages.printable(reason)[:900]}\n".encode()
    with suppress(OSError):
        if select.select([], [descriptor], [], _MARKER_SECONDS if interrupted else None)[1]:
            os.write(descriptor, b"\n" + line if mid_line else line)
