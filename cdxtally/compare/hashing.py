"""Keeps the smallest hashes of some texts, as a theta sketch of Apache DataSketches does.

The library takes one Python object at a time, and is slow to load. It defines the kernels here,
so with the C built a sketch is made without it.
Hashes travel as 64-bit words, end to end.
"""

import signal
import struct
import sys
from array import array
from functools import cache
from types import ModuleType

from cdxtally.errors import CdxtallyError, require
from cdxtally.native import kernel
from cdxtally.native.columns import Column
from cdxtally.native.samples import smallest

NO_LIMIT = 2**63 - 1
_SEED, _SEED_HASH = 9001, 0x93CC  # the library's default, and how its files name it
_WORD = 8
# Its compact form, version 3: three words of preamble; read-only, compact and ordered.
_PREAMBLE = struct.Struct("<BBBxxBHIxxxxQ")
_FLAGS, _EMPTY = 2 | 8 | 16, 4
# With one hash or none, it has only the first word, and is never compressed.
_SHORT_PREAMBLE = struct.Struct("<BBBxxBH")


@cache
def library() -> ModuleType:
    """It swallows a Ctrl-C or SIGTERM that comes while it loads, so those wait until it has."""
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    )
    try:
        return require("datasketches", "sketch")
    except CdxtallyError as error:
        if sys.version_info < (3, 14):
            raise
        raise CdxtallyError(
            f"{error} (it has no wheel for this Python, so that needs CMake and a C++ compiler; "
            "or else use Python 3.13)"
        ) from error
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@kernel
def hashes_below(texts: Column, limit: int, seed: int, /) -> bytes:
    """Those of the texts' hashes that are below the limit, in any order and perhaps repeated."""
    sketch = library().update_theta_sketch(max(5, len(texts).bit_length()), seed=seed)
    for text in texts:
        sketch.update(text.decode())
    return array("Q", [value for value in sketch if value < limit]).tobytes()


@kernel
def compressed_theta(hashes: bytes, theta: int, seed_hash: int, /) -> bytes:
    """The stored form of two or more hashes in order."""
    preamble = _PREAMBLE.pack(3, 3, 3, _FLAGS, seed_hash, len(hashes) // _WORD, theta)
    sketch = library().compact_theta_sketch.deserialize(preamble + _little_endian(hashes))
    return bytes(sketch.serialize(compress=True))


def _little_endian(hashes: bytes) -> bytes:
    words = memoryview(hashes).cast("Q")
    return struct.pack(f"<{len(words)}Q", *words)


class HashSample:
    """The `size` smallest hashes so far, and the next one, which tells the rate of sampling."""

    def __init__(self, size: int, limit: int = NO_LIMIT) -> None:
        self.limit = limit  # no hash from here on can matter
        self._count = size + 1
        self._pieces: list[bytes] = []
        self._bytes = 0
        self._is_tidy = False  # the one piece is in order, and no longer than it may be

    def add(self, texts: Column) -> None:
        self.add_hashes(hashes_below(texts, self.limit, _SEED))

    def add_hashes(self, hashes: bytes) -> None:
        self._pieces.append(hashes)
        self._bytes += len(hashes)
        self._is_tidy = False
        if self._bytes > 2 * _WORD * self._count:
            self.hashes()

    def hashes(self) -> bytes:
        if self._is_tidy:
            return self._pieces[0]
        kept = smallest(b"".join(self._pieces), self._count)
        self._is_tidy = True
        self._pieces, self._bytes = [kept], len(kept)
        if len(kept) == _WORD * self._count:
            self.limit = int.from_bytes(kept[-_WORD:], sys.byteorder) + 1
        return kept

    def stored(self) -> bytes:
        hashes, theta = self._below_theta()
        if len(hashes) > _WORD:
            return compressed_theta(hashes, theta, _SEED_HASH)
        flags = _FLAGS if hashes else _FLAGS | _EMPTY
        return _SHORT_PREAMBLE.pack(1, 3, 3, flags, _SEED_HASH) + _little_endian(hashes)

    def thinned(self, size: int) -> "HashSample":
        (smaller := HashSample(size)).add_hashes(self.hashes())
        return smaller

    def distinct(self) -> tuple[float, bool]:
        """How many distinct texts there were, and whether that is exact."""
        hashes, theta = self._below_theta()
        return len(hashes) // _WORD * (NO_LIMIT / theta), theta == NO_LIMIT

    def _below_theta(self) -> tuple[bytes, int]:
        hashes = self.hashes()
        if len(hashes) < _WORD * self._count:
            return hashes, NO_LIMIT
        return hashes[:-_WORD], self.limit - 1
