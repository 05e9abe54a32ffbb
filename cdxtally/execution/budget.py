"""The cores and the memory that a run has unless it is told otherwise."""

import os

DEFAULT_MEMORY = 256 << 20
_KEPT_BLOCK = 8 << 20


def usable_cores() -> int:
    """The cores that this process may use, which under Slurm or taskset is not all of them."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def keep_freed_memory() -> None:
    """Have glibc reuse big blocks, and not ask the system for fresh pages for each batch.

    It takes the largest block freed so far as the size of those that it keeps.
    """
    bytes(_KEPT_BLOCK)


def restrain_arrow() -> None:
    """Call before Arrow or NumPy is imported, which is when they read these settings."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own hoards what is freed
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or a thread would spin on each core
