"""cdx-corpus domains and urls: each file is read by one worker, and the results keep its order."""

import argparse
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from cdxtally import messages
from cdxtally.apps.corpus import budget, crawls, runs
from cdxtally.apps.corpus.checkpoint import Checkpoint, fingerprint, open_checkpoint
from cdxtally.apps.corpus.options import Job
from cdxtally.apps.corpus.outcomes import Outcomes
from cdxtally.apps.corpus.selection import Selection
from cdxtally.apps.corpus.values import Access, looks_like_parquet, read_values
from cdxtally.captures.planning import is_shareable
from cdxtally.captures.reader import LineError
from cdxtally.cli.request_flags import patience_from
from cdxtally.errors import InputError
from cdxtally.execution.sorting import Sorter, merge, unique
from cdxtally.execution.workers import open_pool
from cdxtally.io import inputs
from cdxtally.io.lines import join_lines, line_blocks, split_lines
from cdxtally.io.outputs import open_output
from cdxtally.io.scratch import new_path
from cdxtally.names import is_url, shown
from cdxtally.net.retries import HttpError, PassingError, Retries
from cdxtally.sources.output import write_lines
from cdxtally.sources.services import CREDENTIALS

_DOWNLOADS = 4
_FILE_RETRIES = 2
_RANGE = 1 << 20  # bytes of lines that a worker merges at a time


class Setup(NamedTuple):
    """What every worker is told."""

    selection: Selection
    access: Access
    unique: bool
    folder: str
    memory: int  # for one worker


def write_values(
    args: argparse.Namespace, job: Job, selection: Selection, names: list[str]
) -> None:
    is_remote = any(map(is_url, names))
    jobs = args.jobs or (_DOWNLOADS if is_remote else budget.default_jobs(args.memory))
    jobs = min(jobs, len(names))
    if not all(map(is_shareable, names)):
        jobs = 1  # a pipe is ours alone
    if any(map(looks_like_parquet, names)):
        with budget.lean_imports():  # once, for all workers
            import cdxtally.apps.corpus.columnar  # noqa: F401
    memory = budget.for_data(args.memory, jobs)
    patience = patience_from(args)._replace(delay=args.delay and args.delay * jobs)
    access = Access(patience, CREDENTIALS if crawls.names_a_crawl(args) else None, args.tmp_dir)
    settings = {
        "--subset": selection.subset,
        "--tld": selection.tlds,
        "--limit-rows": selection.limit_rows,
        "--include": sorted(selection.include),
        "--strict": selection.strict,
        "--unique": args.unique,
        "input files": fingerprint(list(map(_version, names))),
    }
    with open_checkpoint(job, names, settings, 0 if is_remote else memory // 4) as checkpoint:
        setup = Setup(selection, access, args.unique, checkpoint.folder, memory // jobs)
        written = write_lines(_blocks(args, names, setup, checkpoint, jobs), args.output)
    checkpoint.outcomes.report(f"{written:,} {'URLs' if selection.wants_urls else 'hosts'} written")


def _version(name: str) -> object:
    """What must not have changed when a run is resumed. A pipe never agrees."""
    if is_url(name):
        return shown(name)
    if (size := inputs.file_size(name)) is None:
        return os.urandom(8).hex()
    return size, os.stat(name).st_mtime_ns


def _blocks(
    args: argparse.Namespace, names: list[str], setup: Setup, checkpoint: Checkpoint, jobs: int
) -> Generator[bytes, None, None]:
    # What has gone down a pipe is not kept as well, unless that is asked for.
    keeps = args.output not in (None, "-") or args.unique or args.resume or args.keep_temp
    if len(names) == 1 and not is_url(names[0]):  # nothing to share, retry or resume
        yield from _file_blocks(setup, names[0], checkpoint.outcomes)
    else:
        done = checkpoint.progress.get("files", 0)
        if not setup.unique:
            yield from chain.from_iterable(map(_run_blocks, checkpoint.runs))
        with closing(_results(setup, names[done:], jobs)) as results:
            for number, (run, outcomes) in enumerate(results, done + 1):
                checkpoint.outcomes.add(outcomes)
                if keeps:
                    checkpoint.add(run, {"files": number})
                if not setup.unique:
                    yield from _run_blocks(run)
                if not keeps and isinstance(run, str):
                    os.unlink(run)
        if setup.unique:
            checkpoint.shrink(runs.fan_in(setup.memory), jobs)
            yield from _merged(checkpoint.runs, setup.memory, jobs)
    checkpoint.outcomes.write_stats(args.stats)


def _merged(sorted_runs: list[runs.Run], memory: int, jobs: int) -> Iterator[bytes]:
    """The runs' distinct lines. Workers share the merge if their results are sure to fit."""
    total = sum(map(runs.size, sorted_runs))
    if jobs > 1 and 2 * _RANGE < total < memory // 2:
        with open_pool(jobs) as pool:
            yield from pool.map(_merge_range, runs.key_ranges(sorted_runs, total // _RANGE))
    else:
        yield from map(join_lines, unique(merge([runs.read(run) for run in sorted_runs])))


def _merge_range(spans: list[runs.Span]) -> bytes:
    return runs.pack(unique(merge([runs.read(*span) for span in spans])))


def _results(
    setup: Setup, names: list[str], jobs: int
) -> Generator[tuple[runs.Run, Outcomes], None, None]:
    with messages.progress(len(names), " files") as advance, open_pool(jobs) as pool:
        for result in pool.map(partial(extract_file, setup), names):
            advance(1)
            yield result


def extract_file(setup: Setup, name: str) -> tuple[runs.Run, Outcomes]:
    """One file's lines. A download that arrives damaged, or changes meanwhile, is done again."""
    retries = Retries(min(_FILE_RETRIES, setup.access.patience.retries))
    while True:
        outcomes = Outcomes()
        try:
            return _stored(setup, _file_blocks(setup, name, outcomes)), outcomes
        except InputError as error:
            # A request has had its own retries, and a bad line will stay bad.
            if not is_url(name) or isinstance(error, HttpError | LineError):
                raise
            retries.failed(PassingError(str(error), cause="a file arrived damaged"))


def _file_blocks(setup: Setup, name: str, outcomes: Outcomes) -> Iterator[bytes]:
    blocks = read_values(name, setup.selection, setup.access, outcomes)
    if setup.selection.wants_urls and not setup.unique:
        yield from blocks
        return
    first = list(islice(blocks, 2))
    if len(first) < 2 and not setup.selection.wants_urls:
        yield from first
        return
    sorter = Sorter(setup.folder, setup.memory // 3)
    try:
        for block in chain(first, blocks):
            sorter.add(split_lines(block))
        yield from map(join_lines, unique(sorter.sorted()))
    finally:
        for run in sorter.runs:
            with suppress(FileNotFoundError):
                os.unlink(run)


def _stored(setup: Setup, blocks: Iterator[bytes]) -> runs.Run:
    """In memory if it is small. A file that will not be merged is compressed."""
    limit = setup.memory // 12
    head, blocks = inputs.peek(blocks, limit)
    if len(head) < limit:
        return head
    path = new_path(setup.folder, ".run" if setup.unique else ".run.gz")
    with open_output(path) as file:
        for block in blocks:
            file.write(block)
    return path


def _run_blocks(run: runs.Run) -> Iterable[bytes]:
    if isinstance(run, str) and run.endswith(".gz"):
        return map(bytes, line_blocks(inputs.read_chunks(run)))
    return map(join_lines, runs.read(run))
