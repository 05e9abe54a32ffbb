"""The stages that only compute, run over files in worker processes."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from cdxtally.runtime.lines import read_lines
from cdxtally.runtime.workers import open_pool
from cdxtally.visitor.aggregate import Tally, counted_paths
from cdxtally.visitor.records import convert_lines, encode

_BATCH_SIZE = 512 << 10


class Batch(NamedTuple):
    name: str
    lines: list[tuple[int, str]]


def read_batches(names: Iterable[str]) -> Iterator[Batch]:
    for name in names:
        yield from batches_of(name, read_lines(name))


def batches_of(name: str, lines: Iterable[tuple[int, str]]) -> Iterator[Batch]:
    batch, size = Batch(name, []), 0
    for numbered in lines:
        batch.lines.append(numbered)
        size += len(numbered[1])
        if size >= _BATCH_SIZE:
            yield batch
            batch, size = Batch(name, []), 0
    if batch.lines:
        yield batch


def extract_batches(batches: Iterable[Batch], output: BinaryIO, jobs: int) -> int:
    """Write the extraction of each observation, in order, and return their number."""
    count = 0
    with open_pool(jobs) as pool:
        for lines in pool.map(_extract_batch, batches):
            output.writelines(lines)
            count += len(lines)
    return count


def tally_batches(batches: Iterable[Batch], jobs: int) -> Tally:
    tally = Tally()
    with open_pool(jobs) as pool:
        for part in pool.map(_tally_batch, batches):
            tally.update(part)
    return tally


def _extract_batch(batch: Batch) -> list[bytes]:
    from cdxtally.visitor.extract import extract  # aggregating needs no HTML parser

    return list(map(encode, convert_lines(batch.name, batch.lines, "observation", extract)))


def _tally_batch(batch: Batch) -> Tally:
    tally = Tally()
    for paths in convert_lines(batch.name, batch.lines, "extraction", counted_paths):
        tally.update(paths)
    return tally
