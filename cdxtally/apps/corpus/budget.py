"""Keeps a run inside --memory, and its libraries from wasting time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cdxtally.execution.budget import restrain_arrow, usable_cores

# Python, Arrow and the suffix list. A forked worker shares most of that.
_FIRST_PROCESS, _EACH_WORKER = 105 << 20, 12 << 20
_USEFUL_WORKER = 48 << 20  # with less, more workers only repeat each other's work


def default_jobs(memory: int) -> int:
    """One for each core, as far as the memory goes round."""
    return max(1, min(usable_cores(), (memory - _FIRST_PROCESS) // _USEFUL_WORKER))


def for_data(memory: int, jobs: int) -> int:
    """What is left once the processes themselves are paid for, but no less than a quarter."""
    return max(memory // 4, memory - _FIRST_PROCESS - _EACH_WORKER * jobs)


@contextmanager
def lean_imports(with_arrow: bool = True) -> Iterator[None]:
    """Import what needs Arrow and NumPy, and load the suffix list, inside this block.

    The garbage collector is told to pass over all that. Walking it takes a tenth of a run, and
    makes each forked worker copy the pages.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        if with_arrow:
            _load_arrow()
        yield
    finally:
        gc.freeze()
        if enabled:
            gc.enable()


class _NoPandas:
    """An import hook."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _load_arrow() -> None:
    """At its first list Arrow looks for pandas, once. That would take 60 MB in every worker."""
    restrain_arrow()
    import pyarrow

    sys.meta_path.insert(0, hook := _NoPandas())
    try:
        pyarrow.array([0])
    finally:
        sys.meta_path.remove(hook)
