"""The cores and the memory that a run has unless it is told otherwise."""

import os

DEFAULT_MEMORY = 256 << 20


def usable_cores() -> int:
    """The cores that this process may use, which under Slurm or taskset is not all of them."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def restrain_arrow() -> None:
    """Call before Arrow is imported, which is when it reads this setting."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own hoards what is freed
