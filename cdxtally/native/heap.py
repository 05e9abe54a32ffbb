"""Spares a run the cost of asking the system for fresh pages, which is a tenth of a sort's time."""

from cdxtally.native import kernel

_LARGEST_KEPT = 8 << 20
_RESERVED, _LARGEST_IN_WORKER = 128 << 20, 31 << 20


def keep_freed_memory() -> None:
    """Have glibc reuse big blocks. It keeps those up to the largest that has been freed so far."""
    bytes(_LARGEST_KEPT)


def prepare_worker() -> None:
    """For a process of our own: a library's caller may have tuned its allocator otherwise."""
    reserve_heap(_RESERVED, _LARGEST_IN_WORKER)


@kernel
def reserve_heap(size: int, largest: int, /) -> None:
    """Serve blocks up to `largest` from addresses with huge pages. They take memory once used."""
