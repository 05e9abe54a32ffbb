"""A Dask distributed cluster as an Executor."""

import logging
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from typing import Any

from cdxtally.runtime.errors import CdxtallyError, require

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def dask_executor(scheduler: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a running scheduler, and the number of tasks that it runs at once."""
    distributed = require("distributed", "cluster")
    with _silenced():
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise CdxtallyError(
                f"{scheduler}: no Dask scheduler answers there; "
                "check the address, or start one with: dask scheduler"
            ) from error
        try:
            yield client.get_executor(pure=False), _width(client, scheduler)
        except distributed.KilledWorker as error:
            raise CdxtallyError(
                f"{scheduler}: one task killed every worker that ran it, perhaps for lack of "
                "memory; lower --memory or give the workers more"
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise CdxtallyError(
                f"{scheduler}: the scheduler went away or cancelled the work; run again"
            ) from error
        finally:
            with suppress(OSError):
                client.close(timeout=2)


def _width(client: Any, scheduler: str) -> int:
    deadline = time.monotonic() + WORKER_SECONDS
    while not (threads := sum(client.nthreads().values())):
        if time.monotonic() > deadline:
            raise CdxtallyError(
                f"{scheduler}: no worker joined in {WORKER_SECONDS} s; "
                f"start some with: dask worker {scheduler}"
            )
        time.sleep(0.2)
    return int(threads)


@contextmanager
def _silenced() -> Iterator[None]:
    """Dask logs tracebacks of the failures that we report in one line."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed|dask")
            yield
    finally:
        logging.disable(logging.NOTSET)
