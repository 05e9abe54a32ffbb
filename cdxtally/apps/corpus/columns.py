"""Small steps on Arrow and NumPy arrays, which keep Python from touching each term."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts = Any  # an Arrow array of binary
NumberArray = NDArray[np.int64]

_HEAD_MASKS = np.array([2**64 - 256 ** (8 - length) for length in range(9)], np.uint64)


class Numbered(NamedTuple):
    """Texts, as numbers that sort as they do."""

    distinct: Texts  # in byte order
    numbers: NumberArray


def numbers_of(array: Any) -> NumberArray:
    return np.asarray(array, dtype=np.int64)


def numbered(texts: Texts) -> Numbered:
    """For texts with many repeats, which are quicker to find by hashing than by sorting."""
    encoded = texts.dictionary_encode()
    distinct, numbers = numbered_by_sorting(encoded.dictionary)
    return Numbered(distinct, numbers[numbers_of(encoded.indices)])


def numbered_by_sorting(texts: Texts) -> Numbered:
    order = _byte_order(texts)
    ordered = texts.take(order)
    is_new = np.ones(len(texts), bool)
    is_new[1:] = pc.not_equal(ordered[1:], ordered[:-1])
    numbers = np.empty_like(order)
    numbers[order] = np.cumsum(is_new) - 1
    return Numbered(ordered.filter(is_new), numbers)


def _byte_order(texts: Texts) -> NumberArray:
    """Sorts by the first eight bytes as a number, and compares whole texts only where those tie."""
    keys = _heads(texts)
    order = np.argsort(keys)
    same = np.flatnonzero(np.diff(keys[order]) == 0)
    tied = np.zeros(len(texts), bool)
    tied[same] = tied[same + 1] = True
    order[tied] = order[tied][numbers_of(pc.sort_indices(texts.take(order[tied])))]
    return order


def _heads(texts: Texts) -> NDArray[np.uint64]:
    """Each text's first eight bytes as a number, with zeros after a shorter text."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    padded = b"".join([data or b"", bytes(8)])
    windows = np.ndarray(len(padded) - 7, ">u8", padded, strides=(1,))
    heads: NDArray[np.uint64] = windows[bounds[:-1]] & _HEAD_MASKS[np.minimum(np.diff(bounds), 8)]
    return heads


def group_starts(keys: NumberArray) -> NumberArray:
    """Where each stretch of equal keys starts."""
    is_new = np.ones(len(keys), bool)
    is_new[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(is_new)


def places_in_groups(keys: NumberArray) -> NumberArray:
    """0, 1, 2... along each stretch of equal keys."""
    starts = group_starts(keys)
    return np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))


def grouped(values: Any, starts: NumberArray) -> Any:
    """An array of lists, each from its start to the next."""
    return pa.ListArray.from_arrays(np.append(starts, len(values)).astype(np.int32), values)


def joined(texts: Texts, starts: NumberArray, separator: bytes) -> Texts:
    return pc.binary_join(grouped(texts, starts), separator)


def as_lines(texts: Texts) -> bytes:
    whole = pa.ListArray.from_arrays([0, len(texts)], texts.cast(pa.binary()))
    return b"".join([pc.binary_join(whole, b"\n")[0].as_buffer(), b"\n"])


def as_texts(numbers: NumberArray) -> Texts:
    return pa.array(numbers).cast(pa.string()).view(pa.binary())


def split(text: bytes, separator: bytes) -> Texts:
    """At a separator of one byte. Arrow's own splitting is slower on long pieces."""
    cuts = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(separator))
    data = text.replace(separator, b"")
    offsets = np.concatenate([[0], cuts - np.arange(len(cuts)), [len(data)]]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(cuts) + 1, buffers)
