"""The stages that only compute, run over blocks of lines in worker processes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from cdxtally.apps.visitor.records import JsonRecord, at_place, convert_lines, encode
from cdxtally.apps.visitor.tallying import Facts, PathCounts, facts_of, tally_of
from cdxtally.execution.workers import open_pool
from cdxtally.io.lines import read_blocks

_OBSERVATIONS_AT_ONCE = 4  # each may hold megabytes of pages


class LineBlock(NamedTuple):
    name: str
    first: int  # the number of its first line
    block: bytes

    def lines(self) -> Iterator[tuple[int, str]]:
        text = self.block.decode(errors="surrogateescape")
        for number, line in enumerate(text.split("\n"), self.first):
            if line := line.lstrip("\ufeff").strip():
                yield number, line


def read_batches(names: Iterable[str]) -> Iterator[LineBlock]:
    for name in names:
        for first, block in read_blocks(name):
            yield LineBlock(name, first, block)


def extract_batches(batches: Iterable[LineBlock], output: BinaryIO, jobs: int) -> int:
    """Write the extraction of each observation, in order, and return their number."""
    count = 0
    with open_pool(jobs) as pool:
        for lines in pool.map(_extract_batch, batches):
            output.writelines(lines)
            count += len(lines)
    return count


def tally_batches(batches: Iterable[LineBlock], jobs: int) -> PathCounts:
    with open_pool(jobs) as pool:
        return tally_of(pool.map(_count_batch, batches))


def extract_and_tally(
    observations: Iterable[tuple[str, JsonRecord]], output: BinaryIO, jobs: int
) -> PathCounts:
    """Both stages at once, for observations that are parsed already. Each comes with its place."""

    def written(results: Iterable[tuple[list[bytes], Counter[Facts]]]) -> Iterator[Counter[Facts]]:
        for lines, facts in results:
            output.writelines(lines)
            yield facts

    rest = iter(observations)
    groups = iter(lambda: list(islice(rest, _OBSERVATIONS_AT_ONCE)), [])
    with open_pool(jobs) as pool:
        return tally_of(written(pool.map(_extract_and_count, groups)))


def _extract_and_count(group: list[tuple[str, JsonRecord]]) -> tuple[list[bytes], Counter[Facts]]:
    from cdxtally.apps.visitor.extract import extract

    extractions = []
    for place, observation in group:
        with at_place(place):
            extractions.append(extract(observation))
    return list(map(encode, extractions)), Counter(map(facts_of, extractions))


def _extract_batch(batch: LineBlock) -> list[bytes]:
    from cdxtally.apps.visitor.extract import extract  # aggregating needs no HTML parser

    return list(map(encode, convert_lines(batch.name, batch.lines(), "observation", extract)))


def _count_batch(batch: LineBlock) -> Counter[Facts]:
    return Counter(convert_lines(batch.name, batch.lines(), "extraction", facts_of))
