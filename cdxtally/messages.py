"""Everything that goes to standard error: notes, warnings and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Advance = Callable[[int], object]  # moves a progress bar

_command = "cdxtally"
_quiet = False
_said: set[str] = set()
_withheld: list[str] | None = None


def configure(command: str, quiet: bool) -> None:
    global _command, _quiet
    _command, _quiet = command, quiet
    _said.clear()


def settings() -> tuple[str, bool]:
    """What `configure` was given."""
    return _command, _quiet


def printable(text: str) -> str:
    """Outside text on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def excerpt(text: str | bytes, width: int = 60) -> str:
    """The start of a line, quoted, for a message."""
    start = text[:width]
    if isinstance(start, bytes):
        start = start.decode(errors="replace")
    return f"'{start}{'...' if len(text) > width else ''}'"


def some(count: int, noun: str, plural: str | None = None) -> str:
    """`1 file`, `1,200 files`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def say(text: str) -> None:
    """Print one line, even with --quiet."""
    line = f"{_command}: {printable(text)}"
    with suppress(OSError):  # a closed standard error must not cost the result
        if bars := sys.modules.get("tqdm"):
            bars.tqdm.write(line, file=sys.stderr)
        elif sys.stderr:
            print(line, file=sys.stderr, flush=True)


def note(text: str) -> None:
    """Report progress or a tally. --quiet drops it."""
    if not _quiet:
        say(text)


def warn(text: str, once: str | None = None) -> None:
    """Report something that bears on the result. Warnings with the same `once` appear once."""
    if _withheld is not None:
        if text not in _withheld:
            _withheld.append(text)
        return
    if once not in _said:
        say(f"warning: {text}")
    if once:
        _said.add(once)


@contextmanager
def withheld() -> Iterator[list[str]]:
    """Collect the block's warnings, for a caller that shows them beside the result."""
    global _withheld
    outer, _withheld = _withheld, []
    try:
        yield _withheld
    finally:
        _withheld = outer


def shows_progress() -> bool:
    return not _quiet and sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress(total: int | None, unit: str = "B") -> Iterator[Advance]:
    """A function that advances a bar. The bar shows on a terminal only."""
    if not shows_progress():
        yield lambda _: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would be running when workers are forked
    with tqdm(total=total, unit=unit, unit_scale=True, leave=False, file=sys.stderr) as bar:
        yield bar.update
