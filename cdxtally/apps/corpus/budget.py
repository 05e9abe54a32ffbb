"""Keeps a run inside --memory, and its libraries from wasting time."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from cdxtally.execution.budget import usable_cores

# Python, Arrow and the suffix list. A forked worker shares most of that.
_FIRST_PROCESS, _EACH_WORKER = 105 << 20, 12 << 20
_USEFUL_WORKER = 48 << 20  # with less, more workers only repeat each other's work
_LEAN_LIBRARIES = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own allocator hoards what is freed
    "OPENBLAS_NUM_THREADS": "1",  # NumPy would start a spinning thread for each core
}


def default_jobs(memory: int) -> int:
    """One for each core, as far as the memory goes round."""
    return max(1, min(usable_cores(), (memory - _FIRST_PROCESS) // _USEFUL_WORKER))


def for_data(memory: int, jobs: int) -> int:
    """What is left once the processes themselves are paid for, but no less than a quarter."""
    return max(memory // 4, memory - _FIRST_PROCESS - _EACH_WORKER * jobs)


@contextmanager
def lean_imports() -> Iterator[None]:
    """Import Arrow and NumPy, and load the suffix list, inside this block.

    The garbage collector is told to pass over all that. Walking it takes a tenth of a run, and
    makes each forked worker copy the pages.
    """
    for name, value in _LEAN_LIBRARIES.items():
        os.environ.setdefault(name, value)
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if enabled:
            gc.enable()
