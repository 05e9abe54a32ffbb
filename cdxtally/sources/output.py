"""Writing fetched lines so that a fetch that fails also fails the next command in the pipe."""

from collections.abc import Generator
from contextlib import closing

from cdxtally import messages
from cdxtally.io.marking import marking_failure


def write_lines(blocks: Generator[bytes, None, None], path: str | None) -> int:
    """Write blocks of whole lines and count them. A stream that fails ends in `!incomplete`."""
    count = 0
    with (
        marking_failure(path, "the fetch") as write,
        messages.progress(None, " lines") as advance,
        closing(blocks),
    ):
        for block in blocks:
            write(block)
            count += (lines := block.count(b"\n"))
            advance(lines)
    return count
