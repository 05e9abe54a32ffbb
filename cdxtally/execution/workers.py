"""The one way to run work in parallel: an Executor of local processes, or of Dask workers."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cdxtally.errors import CdxtallyError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task = TypeVar("Task")
Result = TypeVar("Result")

_advance: Callable[[int], object] | None = None


def report_progress(amount: int) -> None:
    """Called by a task. It reaches the pool's `advance`, except from a Dask worker."""
    if _advance:
        _advance(amount)


class Pool(NamedTuple):
    executor: "Executor | None"  # None: the work runs in this process
    width: int  # tasks that run at once
    remote: bool = False  # the workers do not share our temporary folder
    tick: Callable[[], None] | None = None  # passes on the workers' progress

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results in the order of the tasks, with few enough under way that memory stays flat.

        On Dask a task runs again when its worker dies, so it must do nothing but return.
        """
        if self.executor is None:
            yield from map(work, tasks)
            return
        pending: deque[Future[Result]] = deque()
        for task in tasks:
            pending.append(self.executor.submit(work, task))
            if len(pending) >= self.width * (2 if self.remote else 4):
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _result(self, future: "Future[Result]") -> Result:
        from concurrent.futures import wait

        while self.tick and wait([future], timeout=0.2).not_done:
            self.tick()
        return future.result()


@contextmanager
def open_pool(
    jobs: int, scheduler: str | None = None, advance: Callable[[int], object] | None = None
) -> Iterator[Pool]:
    """Workers that end with the block, at once if it fails."""
    global _advance
    _advance = advance
    if scheduler:
        from cdxtally.execution.cluster import dask_executor

        with dask_executor(scheduler) as (executor, width):
            yield Pool(executor, width, remote=True)
    elif jobs > 1:
        with _local_pool(jobs, advance) as pool:
            yield pool
    else:
        yield Pool(None, 1)


@contextmanager
def _local_pool(jobs: int, advance: Callable[[int], object] | None) -> Iterator[Pool]:
    import multiprocessing
    import sys
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A fork starts in a millisecond, but is only safe on Linux.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    others = set(multiprocessing.active_children())
    done: Any = context.Value("q", 0) if advance else None
    passed_on = 0

    def tick() -> None:
        nonlocal passed_on
        amount = done.get_obj().value - passed_on  # no lock: a killed worker may hold it
        passed_on += amount
        report_progress(amount)

    executor = ProcessPoolExecutor(jobs, context, _become_worker, (done,))
    try:
        yield Pool(executor, jobs, tick=tick if advance else None)
    except BaseException as error:
        workers = set(multiprocessing.active_children()) - others
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.join()
        # A worker that died while it sent a result leaves the executor's thread waiting for the
        # rest, until the last writing end of that pipe closes.
        executor._result_queue._writer.close()  # type: ignore[attr-defined]
        if isinstance(error, BrokenProcessPool):
            raise CdxtallyError(
                "a worker process was killed, perhaps for lack of memory; "
                "lower --memory or --jobs and run again"
            ) from error
        raise
    finally:
        executor.shutdown()


def _become_worker(done: Any) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed outright."""
    import multiprocessing
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    def add_progress(amount: int) -> None:
        with done.get_lock():
            done.value += amount

    global _advance
    _advance = add_progress if done else None
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
