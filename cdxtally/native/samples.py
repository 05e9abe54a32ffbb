"""Kernels that hash captures and keep samples. *Hashes* are 64-bit words, end to end."""

from array import array
from collections.abc import Iterable, Sequence

from cdxtally.native import kernel
from cdxtally.native.columns import Column

Hashes = bytes

HASH_SIZE = 8
LARGEST_HASH = 2**64 - 1
_LOW_HALF = 2**32 - 1
_FIRST, _SECOND = 0x87C37B91114253D5, 0x4CF5AD432745937F


def as_hashes(numbers: Iterable[int]) -> Hashes:
    return array("Q", numbers).tobytes()


def values_of(hashes: Hashes) -> Sequence[int]:
    return memoryview(hashes).cast("Q")


@kernel
def smallest(hashes: Hashes, count: int, /) -> Hashes:
    """In order, and each once."""
    return as_hashes(sorted(set(values_of(hashes)))[:count])


@kernel
def hash_column(hashes: Hashes, /) -> Column:
    """Each hash as a text, for the kernels over columns."""
    return [hashes[at : at + HASH_SIZE] for at in range(0, len(hashes), HASH_SIZE)]


@kernel
def hash_sum(hashes: Hashes, /) -> int:
    return sum(values_of(hashes)) & LARGEST_HASH


@kernel
def row_hashes(first: Column, second: Column, third: Column, /) -> Hashes:
    """One for each row's three texts. Ledgers store these, so they must not change."""
    return as_hashes(map(_row_hash, first, second, third))


@kernel
def quick_hashes(
    keys: Column, urls: Column, timestamps: Column, digests: Column, limit: int, /
) -> Hashes:
    """Those of the captures' hashes that are at most `limit`, from the fields as they are written.

    The high half comes from two words alone, so few captures need be hashed whole.
    """
    found = []
    for key, url, timestamp, digest in zip(keys, urls, timestamps, digests, strict=True):
        address, time = url if len(url) > 1 else key, timestamp[:14]
        high = (_word(address[-8:]) ^ _word(time[-8:]) * _FIRST) & LARGEST_HASH
        high = (high ^ high >> 32) * _SECOND & (LARGEST_HASH - _LOW_HALF)
        if high <= limit:
            # A digest's end is the same with and without a label such as `sha1:`.
            found.append(high | _row_hash(address, time, digest[-16:]) & _LOW_HALF)
    return as_hashes(value for value in found if value <= limit)


def _row_hash(first: bytes, second: bytes, third: bytes) -> int:
    return _murmur(third, _murmur(second, _murmur(first, 0)))


def _murmur(text: bytes, seed: int) -> int:
    """The first half of MurmurHash3's 128-bit hash for 64-bit machines."""
    a = b = seed
    for at in range(0, len(text) + 1, 16):
        a ^= _rotated(_word(text[at : at + 8]) * _FIRST, 31) * _SECOND
        other = _rotated(_word(text[at + 8 : at + 16]) * _SECOND, 33) * _FIRST
        if at + 16 <= len(text):
            a = (_rotated(a, 27) + b) * 5 + 0x52DCE729
            b = (_rotated(b ^ other, 31) + a) * 5 + 0x38495AB5
        else:
            b ^= other
    a, b = a ^ len(text), b ^ len(text)
    return (_mixed(a + b) + _mixed(a + 2 * b)) & LARGEST_HASH


def _word(text: bytes) -> int:
    return int.from_bytes(text, "little")


def _rotated(word: int, bits: int) -> int:
    word &= LARGEST_HASH
    return (word << bits | word >> (64 - bits)) & LARGEST_HASH


def _mixed(word: int) -> int:
    word &= LARGEST_HASH
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        word = (word ^ word >> 33) * factor & LARGEST_HASH
    return word ^ word >> 33
