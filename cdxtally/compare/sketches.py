"""Sketches: for each year, a sample of the hashes of an archive's URL keys and digests."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from cdxtally import native
from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.containers import Input
from cdxtally.captures.digests import NO_DIGEST
from cdxtally.captures.filters import Filters
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.captures.sink import Sink
from cdxtally.compare.hashing import NO_LIMIT, HashSample, library
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, both, decoded, take
from cdxtally.native.groups import Dictionary
from cdxtally.native.texts import cut, fields, starts_with

URL = "url"
# A sample keeps the 2**17 smallest hashes, in about 0.8 MB. A region that holds a tenth of the
# union then has a standard error under 0.9%.
LG_K = 17
_FULL_SIZE_ALGORITHMS = 3
_CENTURY = 1900

# Serialised theta sketches, by year and kind. A kind is URL or a digest's algorithm.
Samples = dict[tuple[str, str], bytes]


class Sketch(NamedTuple):
    samples: Samples
    tlds: tuple[str, ...] = ()  # what it was limited to
    include: tuple[str, ...] = ()  # the rules that were switched off
    urls: tuple[float, bool] | None = None  # what `distinct_urls` gives, where it is known


_Hashes = dict[tuple[str, str], bytes]


class SketchSink(Sink[_Hashes]):
    wants = Wants(unused=DETAILS)

    def __init__(self, space: Workspace, limits: dict[tuple[str, str], int] | None = None) -> None:
        super().__init__(space)
        self.samples: dict[tuple[str, str], HashSample] = {}
        self._limits = limits or {}

    def recipe(self) -> Callable[[Workspace], "SketchSink"]:
        """A later task drops at once the hashes that earlier ones have ruled out."""
        limits = {name: sample.limit for name, sample in self.samples.items()}
        return partial(SketchSink, limits=limits)

    def add(self, batch: Batch) -> None:
        years, digests = batch.month.codes(_year_code), batch.digest_key
        kinds = [(URL, batch.url_key, b"\1" * len(batch))]
        for algorithm in decoded(Dictionary().encode(fields(digests, b":", 0, 1))[1]):
            label = f"{algorithm}:".encode()
            kinds.append((algorithm, cut(digests, len(label)), starts_with(digests, [label])))
        for code in set(years):
            in_year = years.translate(bytes(code) + b"\1" + bytes(255 - code))
            for kind, texts, of_kind in kinds:
                self._add(str(_CENTURY + code), kind, take(texts, both(in_year, of_kind)))

    def finish(self) -> _Hashes:
        return {name: sample.hashes() for name, sample in self.samples.items()}

    def merge(self, result: _Hashes) -> None:
        for name, hashes in result.items():
            self._sample(name).add_hashes(hashes)

    def _add(self, year: str, kind: str, texts: Column) -> None:
        if texts:
            self._sample((year, kind)).add(texts)

    def _sample(self, name: tuple[str, str]) -> HashSample:
        if name not in self.samples:
            self.samples[name] = HashSample(1 << LG_K, self._limits.get(name, NO_LIMIT))
        return self.samples[name]


def _year_code(month: str) -> int:
    return (int(month[:4]) - _CENTURY) % 256 if month.isascii() and month.isdigit() else 0


def sketch_indexes(
    indexes: Iterable[Input], options: ScanOptions, space: Workspace, account: Account
) -> Sketch:
    """The sketch of the counted records of some indexes."""
    if not native.load():
        library()  # the twins need it, so fail before the work
    scan(indexes, options, sink := SketchSink(space), account)
    thinned = {name: sink.samples[name].thinned(1 << k) for name, k in _crowded(sink.samples)}
    samples = {name: sample.stored() for name, sample in (sink.samples | thinned).items()}
    urls = HashSample(1 << LG_K)
    for (_, kind), sample in sink.samples.items():
        urls.add_hashes(sample.hashes() if kind == URL else b"")
    tlds = options.filter.tlds if isinstance(options.filter, Filters) else ()
    return Sketch(samples, tlds, tuple(sorted(options.include)), urls.distinct())


def merge_sketches(sketches: Iterable[Sketch]) -> Sketch:
    """The sketch of all their records together. What several of them hold counts once."""
    samples: Samples = {}
    scopes, include = [], set[str]()
    for sketch in sketches:
        _add_samples(samples, sketch.samples)
        scopes.append(set(sketch.tlds))
        include.update(sketch.include)
    tlds = set[str]().union(*scopes) if all(scopes) else set()
    samples |= {name: _stored([load(samples[name])], lg_k) for name, lg_k in _crowded(samples)}
    return Sketch(samples, tuple(sorted(tlds)), tuple(sorted(include)))


def distinct_urls(sketch: Sketch) -> tuple[float, bool]:
    """In all years together, and whether that is exact."""
    if sketch.urls:
        return sketch.urls
    urls = union(load(sample) for (_, kind), sample in sketch.samples.items() if kind == URL)
    return urls.get_estimate(), not urls.is_estimation_mode()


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


def _crowded(samples: Collection[tuple[str, str]]) -> Iterator[tuple[tuple[str, str], int]]:
    """The samples to thin out, with their LG_K. So a year of many algorithms stays under 4 MB."""
    for year in {year for year, _ in samples}:
        names = [name for name in samples if name[0] == year and name[1] not in (URL, NO_DIGEST)]
        if len(names) > _FULL_SIZE_ALGORITHMS:
            lg_k = LG_K - ((len(names) - 1) // _FULL_SIZE_ALGORITHMS).bit_length()
            yield from ((name, lg_k) for name in names)
