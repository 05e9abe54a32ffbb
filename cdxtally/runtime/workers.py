"""The one way to run work in parallel: an Executor of local processes, or of Dask workers."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cdxtally.runtime.errors import CdxtallyError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Task = TypeVar("Task")
Result = TypeVar("Result")


class Pool(NamedTuple):
    executor: "Executor | None"  # None: the work runs in this process
    width: int  # tasks that run at once
    remote: bool = False  # the workers do not share our temporary folder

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
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def open_pool(jobs: int, scheduler: str | None = None) -> Iterator[Pool]:
    """Workers that end with the block, at once if it fails."""
    if scheduler:
        from cdxtally.runtime.cluster import dask_executor

        with dask_executor(scheduler) as (executor, width):
            yield Pool(executor, width, remote=True)
    elif jobs > 1:
        with _local_executor(jobs) as executor:
            yield Pool(executor, jobs)
    else:
        yield Pool(None, 1)


@contextmanager
def _local_executor(jobs: int) -> Iterator["Executor"]:
    import multiprocessing
    import sys
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A fork starts in a millisecond, but is only safe on Linux.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    others = set(multiprocessing.active_children())
    executor = ProcessPoolExecutor(jobs, context, initializer=_become_worker)
    try:
        yield executor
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


def _become_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed outright."""
    import multiprocessing
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
