"""cdx-corpus normalize: hosts or URLs in, sorted registered domains out."""

from collections import Counter
from contextlib import closing
from functools import partial
from typing import NamedTuple

from cdxtally import messages
from cdxtally.apps.corpus import budget, chunks
from cdxtally.apps.corpus.lists import ListReader, ListReading, judging
from cdxtally.apps.corpus.options import Job, ListInput
from cdxtally.captures.account import Account
from cdxtally.execution.sorting import Sorter, unique
from cdxtally.io.lines import join_lines, split_lines
from cdxtally.io.outputs import open_output
from cdxtally.io.scratch import scratch_folder
from cdxtally.urls import hosts, suffixes

_CHUNKS_IN_MEMORY = 60  # a worker's part of the memory, in chunk sizes


class DomainRow(NamedTuple):
    name: bytes
    unregistered: str = ""  # why the host stays as it is


class Normalized(NamedTuple):
    rows: bytes
    unregistered: Counter[str]
    account: Account
    rejects: bytes


def write_domains(job: Job, given: ListInput, registered_only: bool) -> None:
    memory = budget.for_data(job.memory, job.jobs)
    reading = ListReading(keep_rejects=bool(given.rejects), bare_words=True)
    work = partial(normalize_chunk, reading, registered_only)
    account, unregistered, written = Account(), Counter[str](), 0
    with open_output(job.output) as out, scratch_folder(job.tmp_dir) as folder:
        sorter = Sorter(folder, memory // 3)
        with (
            judging(job, given, account) as book,
            closing(chunks.map_chunks(work, given, job.jobs, memory // _CHUNKS_IN_MEMORY)) as parts,
        ):
            for part, _ in parts:
                book(part.account, part.rejects)
                unregistered += part.unregistered
                sorter.add(split_lines(part.rows))
        for batch in unique(sorter.sorted()):
            out.write(join_lines(batch))
            written += len(batch)
    if unregistered and not registered_only:
        details = ", ".join(f"{name} {count:,}" for name, count in sorted(unregistered.items()))
        kept = f"{unregistered.total():,} lines have no registered domain ({details})"
        messages.note(f"{kept}, so their hosts stay as they are; --registered-only drops them")
    account.report(f"{written:,} domains written")


def normalize_chunk(reading: ListReading, registered_only: bool, chunk: chunks.Chunk) -> Normalized:
    reader = ListReader(chunk, reading)
    lines: Counter[bytes] = Counter()
    for some_hosts, _ in reader.batches():
        lines.update(some_hosts)
    unregistered: Counter[str] = Counter()
    names = set()
    for host, count in lines.items():
        name, reason = row_of(host)
        if reason:
            unregistered[reason] += count
        if reason and registered_only:
            reader.account.leave_out(reason, count)
        else:
            names.add(name)
    return Normalized(
        b"\n".join(sorted(names)), unregistered, reader.account, reader.rejects.getvalue()
    )


def row_of(ascii_host: bytes) -> DomainRow:
    """The row that a summary with --aggregatehosts publicsuffixlist has for this host."""
    host = hosts.without_www(ascii_host.decode().lower())
    if hosts.is_address(host):
        return DomainRow(host.encode(), "address")
    label, suffix = suffixes.split_domain(host)
    if label and suffix:
        return DomainRow(f"{label}.{suffix}".encode())
    return DomainRow(host.encode(), "public_suffix" if suffix else "unknown_suffix")
