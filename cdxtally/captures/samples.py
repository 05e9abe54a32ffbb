"""Samples of captures: the smallest of their hashes, which tell what two inputs have in common.

Every input picks by the same hash, so a capture that two inputs share is in both samples or in
neither, as far as both samples reach.
"""

from bisect import bisect_right
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.native.samples import HASH_SIZE, LARGEST_HASH, Hashes, row_hashes, values_of
from cdxtally.native.texts import cut

FEWEST_SHARED = 4
LARGE_SHARE = 0.1
_CLEAR_SHARE = 0.5  # what it takes where only a few sampled captures can be compared
_SECONDS = 14  # digits of a timestamp. Some indexers add milliseconds


class CaptureSample(NamedTuple):
    hashes: Hashes  # in order
    is_whole: bool  # it has every capture

    @property
    def size(self) -> int:
        return len(self.hashes) // HASH_SIZE

    @property
    def limit(self) -> int:
        """It has every hash up to this one."""
        return LARGEST_HASH if self.is_whole else values_of(self.hashes)[-1]

    @property
    def rate(self) -> float:
        return self.limit / LARGEST_HASH

    @property
    def captures(self) -> float:
        """About how many distinct captures the input has."""
        return self.size / self.rate


class Common(NamedTuple):
    """What two inputs have in common."""

    seen: int  # captures that are known to be in both
    estimate: float  # of all that are
    share: float  # of the smaller input

    @property
    def is_large(self) -> bool:
        least = LARGE_SHARE if self.seen >= FEWEST_SHARED else _CLEAR_SHARE
        return self.estimate >= FEWEST_SHARED and self.share >= least


def in_common(sample: CaptureSample, seen: int, other: CaptureSample) -> Common:
    """Given that `seen` of the sample's captures were found in the other input."""
    compared = sample.size
    if other.limit >= sample.limit:
        compared = min(compared, bisect_right(values_of(other.hashes), sample.limit))
    estimate = min(seen / sample.rate, other.captures) if seen else 0
    return Common(seen, estimate, seen / max(compared, seen, 1))


def capture_hashes(batch: Batch) -> Hashes:
    """Of each record's URL, time and digest, however its indexer spelt them."""
    return row_hashes(batch.url_key, cut(batch.timestamp, 0, _SECONDS), batch.digest_key)
