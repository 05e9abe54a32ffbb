"""Blocking network calls, in threads that do not hold up the end of the program.

A ThreadPoolExecutor is joined at exit, so Ctrl-C would wait for the slowest server.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")
Inbox = SimpleQueue[Callable[[], None]]

# Threads are used again, since starting one stalls the event loop until the system has run it.
_idle: deque[Inbox] = deque()
os.register_at_fork(after_in_child=_idle.clear)  # a child has none of those threads


def start(
    work: Callable[Arguments, Result], *args: Arguments.args, **options: Arguments.kwargs
) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*args, **options))
        except BaseException as error:
            future.set_exception(error)

    try:
        inbox = _idle.popleft()
    except IndexError:
        inbox = Inbox()
        Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put(run)
    return future


def _serve(inbox: Inbox) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


async def call(
    work: Callable[Arguments, Result], *args: Arguments.args, **options: Arguments.kwargs
) -> Result:
    import asyncio

    return await asyncio.wrap_future(start(work, *args, **options))


def each(work: Callable[[Item], Result], items: Iterable[Item], width: int) -> Iterator[Result]:
    """Results in the order of the items, with `width` calls under way."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(start(work, item))
        while pending and (len(pending) >= width or pending[0].done()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
