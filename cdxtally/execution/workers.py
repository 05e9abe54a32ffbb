"""The one way to run work in parallel: in local processes, or on Dask workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_advance: Callable[[int], object] | None = None


def report_progress(amount: int) -> None:
    """Called by a task. It reaches the pool's `advance`, except from a Dask worker."""
    if _advance:
        _advance(amount)


def _report_to(advance: Callable[[int], object] | None) -> None:
    global _advance
    _advance = advance


class Pending(Protocol):
    def result(self) -> Any: ...


class Pool(NamedTuple):
    submit: Callable[..., Pending] | None  # None: the work runs in this process
    width: int  # tasks that run at once
    remote: bool = False  # the workers do not share our temporary folder

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results in the order of the tasks, with few enough under way that memory stays flat.

        On Dask a task runs again when its worker dies, so it must do nothing but return.
        """
        if self.submit is None:
            yield from map(work, tasks)
            return
        pending: deque[Pending] = deque()
        for task in tasks:
            pending.append(self.submit(work, task))
            if len(pending) >= self.width * (2 if self.remote else 4):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def open_pool(
    jobs: int, scheduler: str | None = None, advance: Callable[[int], object] | None = None
) -> Iterator[Pool]:
    """Workers that end with the block, at once if it fails."""
    outer = _advance
    _report_to(advance)
    try:
        if scheduler:
            from cdxtally.execution.cluster import dask_executor

            with dask_executor(scheduler) as (executor, width):
                yield Pool(executor.submit, width, remote=True)
        elif jobs > 1:
            from cdxtally.execution.processes import Processes

            with Processes(jobs, advance, _report_to) as processes:
                yield Pool(processes.submit, jobs)
        else:
            yield Pool(None, 1)
    finally:
        _report_to(outer)
