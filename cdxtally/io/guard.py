"""Keeps an output from destroying an input. Files are compared by identity, not by name.

The openers in `inputs` and `outputs` report here. An input is always refused while an output to
the same file is open. Within `one_run`, an output is also refused if the file was read before.
Each thread of a calling program is judged alone, so one may read what another is renewing.
"""

import os
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cdxtally.errors import UsageError
from cdxtally.names import STDIN, is_url, shown

_Identity = tuple[int, int]


class _Output(NamedTuple):
    target: str | int  # a path, or the descriptor of standard output
    identity: _Identity | None  # None: no file is there that could lose anything
    appended: bool  # and not replaced


class _Run:
    def __init__(self, remembers: bool, planned: Iterable[_Output] = ()) -> None:
        self.remembers = remembers
        self.planned = list(planned)
        self.open: list[_Output] = []
        self.inputs: dict[_Identity, str] = {}
        self.rewritable: set[_Identity | None] = set()


class _Thread(threading.local):
    run: _Run | None = None


_thread = _Thread()
_main_run: _Run | None = None  # for the threads that a command starts


@contextmanager
def one_run(outputs: Iterable[str] = ()) -> Iterator[None]:
    """A command's work. `outputs` are those known beforehand, so that a clash shows at once."""
    global _main_run
    run = _Run(remembers=True)
    for path in outputs:
        _plan(run, path)
    is_main = threading.current_thread() is threading.main_thread()
    outer = _main_run
    if is_main:
        _main_run = run
    try:
        with _entered(run):
            yield
    finally:
        if is_main:
            _main_run = outer


def plan_output(path: str) -> None:
    """Announce one more output of this run, which is written later or by other means."""
    _plan(_current(), path)


def plan_inputs(names: Iterable[str]) -> None:
    """Announce inputs that may be opened late or never, so that a clash shows at once."""
    for name in names:
        if status := _status(name):
            check_input(name, status)


def allow_rewriting(*names: str) -> None:
    """Let this run replace these inputs, since the output carries on what they hold."""
    if (run := _current()).remembers:
        run.rewritable.update(_identity(_status(name)) for name in names if not is_url(name))


@contextmanager
def only_looking() -> Iterator[None]:
    """What is opened here does not become an input, as when a folder is searched for indexes."""
    with _entered(_Run(remembers=False)):
        yield


def check_input(name: str, status: os.stat_result) -> None:
    """Refuse an input that an output would destroy."""
    if not (identity := _identity(status)):
        return
    run = _current()
    for output in (*run.planned, *run.open):
        if output.identity == identity:
            _refuse(run, name, output)
    if run.remembers:
        run.inputs[identity] = name


@contextmanager
def checked_output(path: str) -> Iterator[None]:
    """Refuse an output that would destroy an input or an open output, and watch it meanwhile."""
    run, output = _current(), _output(path)
    _check_output(run, output, run.open)
    run.open.append(output)
    try:
        yield
    finally:
        run.open.remove(output)


def is_stream(path: str) -> bool:
    """Whether an output is a descriptor, a device or a pipe, which cannot be replaced."""
    return (
        path == "-"
        or path.startswith(("/dev/fd/", "/dev/std"))
        or (os.path.exists(path) and not os.path.isfile(path))
    )


def _current() -> _Run:
    if run := _thread.run or _main_run:
        return run
    _thread.run = _Run(remembers=False)
    return _thread.run


@contextmanager
def _entered(run: _Run) -> Iterator[None]:
    outer, _thread.run = _thread.run, run
    try:
        yield
    finally:
        _thread.run = outer


def _plan(run: _Run, path: str) -> None:
    _check_output(run, output := _output(path), run.planned)
    if run.remembers:
        run.planned.append(output)


def _output(path: str) -> _Output:
    target = 1 if path in ("-", "/dev/stdout") else path
    return _Output(target, _identity(_status(target)), is_stream(path))


def _check_output(run: _Run, output: _Output, others: Iterable[_Output]) -> None:
    for other in others:
        if not (output.appended or other.appended) and _real(other) == _real(output):
            raise UsageError(
                f"{output.target} is named for two outputs; choose another name for one"
            )
    if output.identity and (name := run.inputs.get(output.identity)):
        _refuse(run, name, output)


def _real(output: _Output) -> str:
    return os.path.realpath(str(output.target))


def _refuse(run: _Run, name: str, output: _Output) -> None:
    status = _status(output.target)
    # A deleted file's identity passes to a new one, so look at both again.
    if not status or not _identity(status) == _identity(_status(name)) == output.identity:
        return
    if output.appended and stat.S_ISREG(status.st_mode) and not status.st_size:
        return  # as in `combine-summary * > all`, where the shell has emptied it
    if not output.appended and output.identity in run.rewritable:
        return
    if output.target == 1:
        raise UsageError(f"{shown(name)} is both an input and an output; redirect to another file")
    alias = "" if name == output.target else f" (it is read as {shown(name)})"
    raise UsageError(f"{output.target} is both an input and an output{alias}; choose another name")


def _status(name: str | int) -> os.stat_result | None:
    try:
        return os.stat(0 if name == STDIN else name)
    except (OSError, ValueError):
        return None


def _identity(status: os.stat_result | None) -> _Identity | None:
    """Only of what holds data: a terminal or /dev/null may well be read and written."""
    if status and (stat.S_ISREG(status.st_mode) or stat.S_ISBLK(status.st_mode)):
        return status.st_dev, status.st_ino
    return None
