"""cdx-corpus domains and urls: scans the inputs, and keeps each one's lines for --resume."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, nullcontext
from typing import BinaryIO

from cdxtally import messages
from cdxtally.apps.corpus import accounts, budget
from cdxtally.apps.corpus.checkpoint import Checkpoint, fingerprint, open_checkpoint
from cdxtally.apps.corpus.crawls import Access
from cdxtally.apps.corpus.options import Job
from cdxtally.apps.corpus.selection import ValueSelection
from cdxtally.apps.corpus.sinks import ValueSink
from cdxtally.captures.containers import Opening
from cdxtally.captures.reading import LineError
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.errors import InputError
from cdxtally.execution.ranges import runs_in_ranges
from cdxtally.execution.sorting import Columns, unique
from cdxtally.execution.workspace import Workspace
from cdxtally.io import inputs
from cdxtally.io.marking import marking_failure
from cdxtally.io.outputs import open_output
from cdxtally.io.scratch import new_path
from cdxtally.names import STDIN, is_url, shown
from cdxtally.native.texts import render
from cdxtally.net.retries import HttpError, PassingError, Retries

_FILE_RETRIES = 2


def write_values(
    job: Job,
    names: list[str],
    selection: ValueSelection,
    is_unique: bool,
    access: Access,
    input_format: str | None,
) -> None:
    if any(shown(name).lower().endswith(".parquet") for name in names):
        with budget.lean_imports():  # once, for all workers
            import cdxtally.apps.corpus.columnar  # noqa: F401
    is_remote = any(map(is_url, names))
    memory = budget.for_data(job.memory, job.jobs)
    settings = {
        "--subset": selection.subset,
        "--tld": selection.tlds,
        "--limit-rows": selection.limit_rows,
        "--include": sorted(selection.include),
        "--strict": job.strict,
        "--unique": is_unique,
        "--input-format": input_format,
        "input files": fingerprint(list(map(_version, names))),
    }
    opening = Opening(input_format, tmp_dir=job.tmp_dir, open_table=access.open_table)
    options = ScanOptions(opening, selection.include, strict=job.strict, jobs=job.jobs)
    # What has gone down a pipe is not kept as well, unless that is asked for.
    keeps = job.output not in (None, STDIN) or is_unique or job.resume or job.keep_temp
    keeps = keeps and (len(names) > 1 or is_remote)  # or there is nothing to resume
    sorts, lines = is_unique or not selection.wants_urls, 0

    def counting(text: bytes) -> None:
        nonlocal lines
        write(text)
        lines += text.count(b"\n")

    with (
        open_checkpoint(job, names, settings, 0 if is_remote else memory // 4) as checkpoint,
        marking_failure(job.output) as write,
        messages.progress(len(names), " files") if is_remote else nullcontext() as advance,
        _ValueWriter(
            checkpoint,
            counting if sorts else write,
            advance,
            keeps,
            keeps and is_unique,
            memory // 12,
        ) as listing,
    ):

        def scan_the_rest() -> None:
            sink = ValueSink(Workspace(checkpoint.scratch, memory), selection, sorts, listing)
            sink.streams = not (sorts or is_remote)  # a download may have to be taken back
            scan(names[listing.files :], options, sink, checkpoint.account)

        _persist(scan_the_rest, names, listing, min(_FILE_RETRIES, access.patience.retries))
        listing.finish(memory // job.jobs, job.jobs)
        accounts.write_stats(checkpoint.account, job.stats)
    written = lines if sorts else checkpoint.account.counted
    checkpoint.account.report(f"{written:,} {'URLs' if selection.wants_urls else 'hosts'} written")


def _persist(
    attempt: Callable[[], None], names: list[str], listing: "_ValueWriter", limit: int
) -> None:
    """A download that arrives damaged, or changes meanwhile, is done again."""
    failures: dict[int, Retries] = {}
    while listing.files < len(names):
        try:
            attempt()
        except InputError as error:
            # A request has had its own retries, and a bad line will stay bad.
            if not is_url(names[listing.files]) or isinstance(error, HttpError | LineError):
                raise
            retries = failures.setdefault(listing.files, Retries(limit))
            retries.failed(PassingError(str(error), cause="a file arrived damaged"))


def _version(name: str) -> object:
    """What must not have changed when a run is resumed. A pipe never agrees."""
    if is_url(name):
        return shown(name)
    stamp = inputs.take_stamp(name)
    return (stamp.size, stamp.modified) if stamp else os.urandom(8).hex()


class _ValueWriter(ExitStack):
    """Passes the lines on, unless it `merges` them at the end, and `keeps` a run for each input."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        write: Callable[[bytes], None],
        advance: messages.Advance | None,
        keeps: bool,
        merges: bool,
        held: int,  # the largest run that stays in memory
    ) -> None:
        super().__init__()
        self._checkpoint, self._output, self._advance = checkpoint, write, advance
        self._keeps, self._merges, self._held = keeps, merges, held
        self.files: int = checkpoint.progress.get("files", 0)
        self._start = bytearray()  # of the run under way, until it gets a file
        self._file: tuple[str, BinaryIO] | None = None
        for run in () if merges else checkpoint.runs:
            self._pass_on([run] if isinstance(run, bytes) else inputs.read_chunks(run))

    def write(self, data: bytes, /) -> None:
        if not self._merges:
            self._pass_on([data])
        if self._file:
            self._file[1].write(data)
        elif self._keeps:
            self._start += data
            if len(self._start) >= self._held:  # one that will not be merged is compressed
                path = new_path(self._checkpoint.folder, ".run" if self._merges else ".run.gz")
                self._file = path, self.enter_context(open_output(path))
                self._file[1].write(self._start)

    def end_input(self) -> None:
        self.close()
        self.files += 1
        if self._keeps:
            run = self._file[0] if self._file else bytes(self._start)
            self._checkpoint.add(run, {"files": self.files})
        self._start, self._file = bytearray(), None
        if self._advance:
            self._advance(1)

    def finish(self, memory: int, jobs: int) -> None:
        if self._merges:
            self._checkpoint.shrink(memory, jobs)
            runs, space = self._checkpoint.runs, Workspace(self._checkpoint.scratch, memory)
            with runs_in_ranges(runs, _distinct_text, jobs, b"\n", space) as chunks:
                self._pass_on(chunks)

    def _pass_on(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            self._output(chunk)


def _distinct_text(stream: Columns) -> Iterator[bytes]:
    return (render([lines, b"\n"]) for lines in unique(stream))
