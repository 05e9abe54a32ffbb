"""Keeps the smallest hashes of some texts, as a theta sketch of Apache DataSketches does.

The library takes one Python object at a time, so only the finished sample is handed to it.
Hashes travel as 64-bit words, end to end.
"""

import signal
import struct
import sys
from array import array
from functools import cache
from types import ModuleType
from typing import Any

from cdxtally.errors import require
from cdxtally.native import kernel
from cdxtally.native.columns import Column
from cdxtally.native.samples import smallest

NO_LIMIT = 2**63 - 1
_SEED = 9001  # the library's default
_WORD = 8
# Its compact form, version 3: three words of preamble; read-only, compact and ordered.
_PREAMBLE = struct.Struct("<BBBxxBHIxxxxQ")


@cache
def library() -> ModuleType:
    """It swallows a Ctrl-C or SIGTERM that comes while it loads, so those wait until it has."""
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    )
    try:
        return require("datasketches", "sketch")
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@kernel
def hashes_below(texts: Column, limit: int, seed: int, /) -> bytes:
    """Those of the texts' hashes that are below the limit, in any order and perhaps repeated."""
    sketch = library().update_theta_sketch(max(5, len(texts).bit_length()), seed=seed)
    for text in texts:
        sketch.update(text.decode())
    return array("Q", [value for value in sketch if value < limit]).tobytes()


class HashSample:
    """The `size` smallest hashes so far, and the next one, which tells the rate of sampling."""

    def __init__(self, size: int, limit: int = NO_LIMIT) -> None:
        self.limit = limit  # no hash from here on can matter
        self._count = size + 1
        self._pieces: list[bytes] = []
        self._bytes = 0

    def add(self, texts: Column) -> None:
        self.add_hashes(hashes_below(texts, self.limit, _SEED))

    def add_hashes(self, hashes: bytes) -> None:
        self._pieces.append(hashes)
        self._bytes += len(hashes)
        if self._bytes > 2 * _WORD * self._count:
            self.hashes()

    def hashes(self) -> bytes:
        kept = smallest(b"".join(self._pieces), self._count)
        self._pieces, self._bytes = [kept], len(kept)
        if len(kept) == _WORD * self._count:
            self.limit = int.from_bytes(kept[-_WORD:], sys.byteorder) + 1
        return kept

    def as_theta(self) -> Any:
        words = array("Q", self.hashes())
        theta = words.pop() if len(words) == self._count else NO_LIMIT
        seed_hash = library().update_theta_sketch(5).get_seed_hash()
        if sys.byteorder == "big":
            words.byteswap()
        preamble = _PREAMBLE.pack(3, 3, 3, 2 | 8 | 16, seed_hash, len(words), theta)
        return library().compact_theta_sketch.deserialize(preamble + words.tobytes())
