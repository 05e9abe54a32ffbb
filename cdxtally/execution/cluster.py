"""A Dask distributed cluster as an Executor."""

import logging
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from importlib import metadata
from typing import Any

from cdxtally import __version__, messages
from cdxtally.errors import CdxtallyError, require
from cdxtally.net.retries import whole_number_from

WAIT_VARIABLE = "CDXTALLY_WORKER_WAIT"
_DEFAULT_WAIT = 30  # seconds without any worker
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5


@contextmanager
def dask_executor(scheduler: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a running scheduler, and the number of tasks that it runs at once."""
    distributed = require("distributed", "cluster")
    patience = whole_number_from(WAIT_VARIABLE, _DEFAULT_WAIT)
    finished, deserted = threading.Event(), threading.Event()
    no_workers = CdxtallyError(
        f"{scheduler}: it has had no workers for {patience} s; start some with "
        f"'dask worker {scheduler}', or raise {WAIT_VARIABLE}"
    )
    with _silenced(), _connected(distributed, scheduler) as client:
        try:
            if not (width := _await_workers(client, patience, finished)):
                raise no_workers
            _check_versions(client, scheduler)
            watch = (client, patience, finished, deserted)
            threading.Thread(target=_watch_workers, args=watch, daemon=True).start()
            yield client.get_executor(pure=False), width
        except distributed.KilledWorker as error:
            raise CdxtallyError(
                f"{scheduler}: one task killed every worker that ran it, perhaps for lack of "
                "memory; lower --memory or give the workers more"
            ) from error
        except Exception as error:
            if deserted.is_set():
                raise no_workers from error
            # Dask has no one class for a lost scheduler.
            lost = isinstance(error, CancelledError | distributed.comm.CommClosedError)
            if lost or client.status != "running":
                raise CdxtallyError(
                    f"{scheduler}: the scheduler went away or cancelled the work; run again"
                ) from error
            raise
        finally:
            finished.set()


@contextmanager
def _connected(distributed: Any, scheduler: str) -> Iterator[Any]:
    try:
        # A client that is given a bad address hangs when it is collected, and prints a traceback.
        distributed.comm.resolve_address(scheduler)
    except (ValueError, OSError) as error:
        raise CdxtallyError(
            f"{scheduler}: no Dask scheduler can be there ({error}); write tcp://HOST:PORT"
        ) from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # OSError, ValueError, RuntimeError and more, by address and peer
        raise CdxtallyError(
            f"{scheduler}: no Dask scheduler answers there; "
            "check the address, or start one with 'dask scheduler'"
        ) from error
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=2)


def _await_workers(client: Any, patience: int, finished: threading.Event) -> int:
    """The workers' threads, or 0 if there was none for `patience` seconds."""
    deadline = time.monotonic() + patience
    if not (threads := sum(client.nthreads().values())):
        messages.note(f"waiting up to {patience} s for a Dask worker")
    while not threads and time.monotonic() < deadline and not finished.wait(_POLL_SECONDS):
        threads = sum(client.nthreads().values())
    return int(threads)


def _watch_workers(
    client: Any, patience: int, finished: threading.Event, deserted: threading.Event
) -> None:
    """Dask would wait for ever once the last worker is gone. Closing cancels the tasks."""
    with suppress(Exception):  # a lost scheduler also shows in the tasks
        while not finished.wait(_POLL_SECONDS * 4):
            if not _await_workers(client, patience, finished) and not finished.is_set():
                deserted.set()
                client.close()
                return


def _check_versions(client: Any, scheduler: str) -> None:
    """Another version may count by other rules. The scheduler must unpack the tasks too."""
    found = client.run(metadata.version, "cdxtally", on_error="return")
    try:
        found["the scheduler"] = client.run_on_scheduler(metadata.version, "cdxtally")
    except metadata.PackageNotFoundError as error:
        found["the scheduler"] = error
    for place, version in found.items():
        # Any other error is a worker that has just died.
        if isinstance(version, str | ImportError) and version != __version__:
            has = f"cdxtally {version}" if isinstance(version, str) else "no cdxtally"
            raise CdxtallyError(
                f"{scheduler}: {place} has {has}; install version {__version__} on every node"
            )


@contextmanager
def _silenced() -> Iterator[None]:
    """Dask logs tracebacks of the failures that we report in one line."""
    # Nothing returns the level that `logging.disable` was given, but a logger shows it.
    probe = logging.Logger("probe", 1)
    before = sum(not probe.isEnabledFor(level) for level in range(1, logging.CRITICAL + 1))
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed|dask")
            yield
    finally:
        logging.disable(before)
