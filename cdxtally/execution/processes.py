"""Local worker processes, each behind a pair of pipes.

ProcessPoolExecutor takes a tenth of a short run to import and start, and has no public way to
end at once while a worker is sending its result.
"""

import os
import pickle
import select
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple, NoReturn, Self

from cdxtally import messages
from cdxtally.errors import CdxtallyError
from cdxtally.messages import Advance
from cdxtally.native import heap

_PROGRESS, _RESULT, _ERROR = range(3)
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_KILLED = (
    "a worker process was killed, perhaps for lack of memory; "
    "lower --memory or --jobs and run again"
)


class _Worker(NamedTuple):
    pid: int
    tasks: int  # the pipe that we write
    replies: int


class _Submitted:
    def __init__(self, processes: "Processes", message: bytes) -> None:
        self.message = message
        self.reply: tuple[int, Any] | None = None
        self._processes = processes

    def result(self) -> Any:
        while self.reply is None:
            self._processes.wait()
        kind, value = self.reply
        if kind == _ERROR:
            raise value
        return value


class Processes:
    """Use it in a `with` block. Workers get new tasks whenever the caller submits or waits."""

    def __init__(
        self, count: int, advance: Advance | None, report_to: Callable[[Advance | None], None]
    ) -> None:
        self._count, self._advance, self._report_to = count, advance, report_to
        self._workers: dict[int, _Worker] = {}  # by the pipe of their replies
        self._idle: list[_Worker] = []
        self._running: dict[int, _Submitted] = {}
        self._waiting: deque[_Submitted] = deque()
        self._poll = select.poll()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers.values():
            with suppress(ProcessLookupError):
                os.kill(worker.pid, signal.SIGKILL)
        for worker in self._workers.values():
            with suppress(ChildProcessError):  # the calling program may reap children itself
                os.waitpid(worker.pid, 0)
            os.close(worker.tasks)
            os.close(worker.replies)

    def submit(self, work: Callable[[Any], Any], task: Any) -> _Submitted:
        self._waiting.append(job := _Submitted(self, pickle.dumps((work, task))))
        if not self._idle and len(self._workers) < self._count:
            self._start()
        self.wait(0)
        return job

    def wait(self, milliseconds: int | None = None) -> None:
        """Take the replies that are there, and hand out tasks."""
        for pipe, _ in self._poll.poll(milliseconds):
            if (message := _receive(pipe)) is None:
                raise CdxtallyError(_KILLED)
            kind, value = reply = pickle.loads(message)
            if kind != _PROGRESS:
                self._running.pop(pipe).reply = reply
                self._idle.append(self._workers[pipe])
            elif self._advance:
                self._advance(value)
        while self._idle and self._waiting:
            worker, job = self._idle.pop(), self._waiting.popleft()
            self._running[worker.replies] = job
            try:
                _send(worker.tasks, job.message)
            except BrokenPipeError:
                raise CdxtallyError(_KILLED) from None

    def _start(self) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        setup = (their_tasks, their_replies, self._report_to if self._advance else None)
        # A signal must not find a worker that we do not know of, or one with our handlers.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            if sys.platform != "linux" or has_other_threads():  # or else a fork is safe, and quick
                pid = _spawn(*setup)
            elif not (pid := os.fork()):
                for pipe in (tasks, replies, *(w.tasks for w in self._workers.values())):
                    os.close(pipe)
                serve(*setup)
            self._workers[replies] = worker = _Worker(pid, tasks, replies)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        os.close(their_tasks)
        os.close(their_replies)
        self._idle.append(worker)
        self._poll.register(replies, select.POLLIN)


def has_other_threads() -> bool:
    """A lock that one of them holds would stay locked for ever in a forked worker."""
    return threading.active_count() > 1


def _spawn(tasks: int, replies: int, report_to: Callable[[Advance | None], None] | None) -> int:
    code = (
        f"import pickle, sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; "
        f"from cdxtally import messages; messages.configure(*{messages.settings()!r}); "
        f"serve({tasks}, {replies}, pickle.loads({pickle.dumps(report_to)!r}))"
    )
    for pipe in (tasks, replies):
        os.set_inheritable(pipe, True)
    return os.posix_spawn(sys.executable, [sys.executable, "-P", "-c", code], os.environ)


def serve(tasks: int, replies: int, report_to: Callable[[Advance | None], None] | None) -> NoReturn:
    """A worker's life. It leaves Ctrl-C to its parent, and ends with it, even in mid-task."""
    inbox, sending = SimpleQueue[bytes](), threading.Lock()

    def listen() -> None:
        while (message := _receive(tasks)) is not None:
            inbox.put(message)
        os._exit(1)

    def reply(kind: int, value: object) -> None:
        message = pickle.dumps((kind, value))
        with sending:
            _send(replies, message)

    try:
        for number in _STOPS:
            signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        heap.prepare_worker()
        if report_to:
            report_to(lambda amount: reply(_PROGRESS, amount))
        threading.Thread(target=listen, daemon=True).start()
        while True:
            try:
                work, task = pickle.loads(inbox.get())
                reply(_RESULT, work(task))
            except Exception as error:
                reply(_ERROR, _portable(error))
    finally:
        os._exit(1)


def _portable(error: Exception) -> Exception:
    """The error with its traceback, in a form that the parent can load."""
    import traceback

    story = "".join(traceback.format_exception(error))
    try:
        error.add_note(f"In a worker:\n{story}")
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(story)
    return error


def _send(pipe: int, message: bytes) -> None:
    data = memoryview(len(message).to_bytes(8) + message)
    while data:
        data = data[os.write(pipe, data) :]


def _receive(pipe: int) -> bytes | None:
    """The next message, or None if the other side has gone."""
    size = _read(pipe, 8)
    return size and _read(pipe, int.from_bytes(size))


def _read(pipe: int, size: int) -> bytes | None:
    chunks = []
    while size:
        if not (chunk := os.read(pipe, min(size, 1 << 16))):
            return None
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)
