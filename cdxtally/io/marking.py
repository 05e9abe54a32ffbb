"""An output whose failure also fails the next command in the pipe."""

import os
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cdxtally import messages
from cdxtally.io.outputs import open_output

_MARKER_SECONDS = 2.0  # for a reader that has stalled, after Ctrl-C


@contextmanager
def marking_failure(path: str | None, work: str = "the run") -> Iterator[Callable[[bytes], None]]:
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
            _mark(file.fileno(), error, mid_line, work)  # a file is dropped, and the mark with it
            raise


def _mark(descriptor: int, error: BaseException, mid_line: bool, work: str) -> None:
    interrupted = isinstance(error, KeyboardInterrupt)
    reason = f"{work} was interrupted" if interrupted else str(error) or type(error).__name__
    line = f"!incomplete {messages.printable(reason)[:900]}\n".encode()
    with suppress(OSError):
        if select.select([], [descriptor], [], _MARKER_SECONDS if interrupted else None)[1]:
            os.write(descriptor, b"\n" + line if mid_line else line)
