"""Sketches: for each year, a sample of the hashes of an archive's URL keys and digests."""

import signal
from collections.abc import Iterable
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from cdxtally.captures.account import Account
from cdxtally.captures.digests import NO_DIGEST, canonical_digest
from cdxtally.compare.scanning import Indexes, Reading, Record, scan_indexes
from cdxtally.errors import require
from cdxtally.urls.keys import url_key

URL = "url"
# A sample keeps the 2**17 smallest hashes, in about 0.8 MB. A region that holds a tenth of the
# union then has a standard error under 0.9%.
LG_K = 17
_FULL_SIZE_ALGORITHMS = 3

# Serialised theta sketches, by year and kind. A kind is URL or a digest's algorithm.
Samples = dict[tuple[str, str], bytes]


class Sketch(NamedTuple):
    samples: Samples
    tlds: tuple[str, ...] = ()  # what it was limited to
    include: tuple[str, ...] = ()  # the rules that were switched off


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


def sketch_indexes(
    indexes: Indexes, reading: Reading | None = None, account: Account | None = None
) -> Sketch:
    """The sketch of the counted records of some indexes. `account` learns of every line."""
    library()  # fail before the work, and load it once for all workers
    reading = reading or Reading()
    samples: Samples = {}
    for part in scan_indexes(indexes, _sample, reading, account):
        _add_samples(samples, part)
    return Sketch(_within_size(samples), reading.scope.tlds, tuple(sorted(reading.include)))


def merge_sketches(sketches: Iterable[Sketch]) -> Sketch:
    """The sketch of all their records together. What several of them hold counts once."""
    samples: Samples = {}
    scopes, include = [], set[str]()
    for sketch in sketches:
        _add_samples(samples, sketch.samples)
        scopes.append(set(sketch.tlds))
        include.update(sketch.include)
    tlds = set[str]().union(*scopes) if all(scopes) else set()
    return Sketch(_within_size(samples), tuple(sorted(tlds)), tuple(sorted(include)))


def load(sample: bytes) -> Any:
    return library().compact_theta_sketch.deserialize(sample)


def union(thetas: Iterable[Any], lg_k: int = LG_K) -> Any:
    """Trimmed to the smallest hashes, so the result does not depend on how the work was cut up."""
    joined = library().theta_union(lg_k)
    for theta in thetas:
        joined.update(theta)
    return joined.get_result()


def _stored(thetas: Iterable[Any], lg_k: int = LG_K) -> bytes:
    return bytes(union(thetas, lg_k).serialize(compress=True))


def _add_samples(samples: Samples, more: Samples) -> None:
    for name, sample in more.items():
        samples[name] = _stored([load(samples[name]), load(sample)]) if name in samples else sample


def _within_size(samples: Samples) -> Samples:
    """A year stays under 4 MB: with many algorithms, each keeps fewer hashes."""
    for year in {year for year, _ in samples}:
        names = [name for name in samples if name[0] == year and name[1] not in (URL, NO_DIGEST)]
        if len(names) > _FULL_SIZE_ALGORITHMS:
            lg_k = LG_K - ((len(names) - 1) // _FULL_SIZE_ALGORITHMS).bit_length()
            samples.update({name: _stored([load(samples[name])], lg_k) for name in names})
    return samples


def _sample(records: Iterable[Record]) -> Samples:
    """A worker's task."""
    growing: dict[tuple[str, str], Any] = {}

    def start(name: tuple[str, str]) -> Any:
        return growing.setdefault(name, library().update_theta_sketch(LG_K))

    previous, key = ("", ""), ""
    for year, capture in records:
        if (named := (capture.key, capture.url)) != previous:  # a sorted index repeats its URLs
            previous, key = named, url_key(*named)
        algorithm, digest = canonical_digest(capture.digest)
        (growing.get((year, URL)) or start((year, URL))).update(key)
        (growing.get((year, algorithm)) or start((year, algorithm))).update(digest)
    return {name: _stored([growing.pop(name)]) for name in list(growing)}
