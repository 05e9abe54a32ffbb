"""cdx-corpus terms: count chunks of URLs, merge the runs, rank the terms, write the CSV."""

from contextlib import closing
from functools import partial

from cdxtally import messages
from cdxtally.apps.corpus import budget, chunks, postings, ranking
from cdxtally.apps.corpus.checkpoint import Checkpoint, fingerprint, open_checkpoint
from cdxtally.apps.corpus.chunks import ListPosition
from cdxtally.apps.corpus.lists import ListReading, judging
from cdxtally.apps.corpus.options import (
    DEFAULT_PARTS,
    URLS,
    Counting,
    Job,
    ListInput,
    TermsTable,
    TermsTuning,
)
from cdxtally.apps.corpus.postings import CountingSetup
from cdxtally.apps.corpus.words import Vocabulary
from cdxtally.execution.ranges import RunSpan, key_ranges, merge_spans
from cdxtally.execution.sorting import Sorter, pack_run, run_size, unique
from cdxtally.execution.workers import open_pool
from cdxtally.io.outputs import open_text_output
from cdxtally.urls import suffixes

# Shares of the memory for data. The rest is for the chunks and results that are under way.
_HELD_SHARE, _TABLE_SHARE = 0.1, 0.5
_CHUNKS_IN_MEMORY = 28  # a worker's part of the memory, in chunk sizes
_BATCHES_IN_MEMORY = 40  # likewise while it ranks, in batches of postings
_LARGEST_BATCH = 16 << 20
_RANGES_PER_WORKER = 4
_SMALLEST_RANGE = 1 << 20


def write_terms(
    job: Job,
    urls: ListInput,
    vocabulary: Vocabulary,
    counting: Counting,
    table: TermsTable,
    tuning: TermsTuning,
) -> None:
    memory = budget.for_data(job.memory, max(job.jobs, tuning.ranking_jobs))
    held = 0 if tuning.flush_threshold else int(memory * _HELD_SHARE)
    # Counting the words behind the stems takes a second table.
    share = memory // (2 if counting.show_words else 1)
    most_words = int(share // job.jobs * _TABLE_SHARE) // postings.WORD_COST + 1
    reading = ListReading(counting.sample_rate, keep_rejects=bool(urls.rejects))
    setup = CountingSetup(vocabulary, counting, reading, tuning.flush_threshold or most_words)
    with (
        open_checkpoint(job, [urls.name], _settings(vocabulary, counting), held) as checkpoint,
        open_text_output(job.output) as out,
    ):
        _read(job, urls, setup, checkpoint, share // _CHUNKS_IN_MEMORY)
        if counting.rank_by == URLS and not checkpoint.progress.get("keys counted"):
            _count_keys(job, urls, setup, checkpoint, share)
        ranked, total = _rank(counting, table, tuning, checkpoint, memory)
        written = ranking.write_csv(out, ranked.sorted(), total, table.share)
    checkpoint.account.report(f"{written:,} terms written")


def _settings(vocabulary: Vocabulary, counting: Counting) -> dict[str, object]:
    """All that shapes the runs. What the first format lacks is None while it has its default."""
    return {
        "--language": vocabulary.language,
        "--min-term-length": vocabulary.min_length,
        "--sample-rate": counting.sample_rate,
        "stop words": fingerprint(sorted(vocabulary.stop_words)),
        "public suffix list": suffixes.list_version(),
        "--rank-by": counting.rank_by == URLS or None,  # the other two rank the same postings
        "--parts": None if counting.parts == DEFAULT_PARTS else sorted(counting.parts),
        "--show-words": counting.show_words or None,
        "--split-case": vocabulary.splits_case or None,
        "--drop-tracking": vocabulary.drops_tokens or None,
    }


def _read(
    job: Job, urls: ListInput, setup: CountingSetup, checkpoint: Checkpoint, room: int
) -> None:
    start = ListPosition(*checkpoint.progress.get("position", chunks.START))
    results = chunks.map_chunks(partial(postings.read_chunk, setup), urls, job.jobs, room, start)
    with judging(job, urls, checkpoint.account) as book, closing(results):
        for counted, end in results:
            if checkpoint.progress.get("keys counted"):
                raise chunks.other_input(urls.name)
            book(counted.account, counted.rejects)
            checkpoint.add(counted.run, {"position": end})


def _count_keys(
    job: Job, urls: ListInput, setup: CountingSetup, checkpoint: Checkpoint, memory: int
) -> None:
    """Replace the runs of URLs by the postings of the distinct ones."""
    checkpoint.shrink(memory // 8, job.jobs)
    keys = (pack_run([lines]) for lines in unique(merge_spans(map(RunSpan, checkpoint.runs))))
    count, room = partial(postings.count_keys, setup), memory // _CHUNKS_IN_MEMORY
    with closing(chunks.map_text(count, keys, job.jobs, urls.scheduler, room)) as counted:
        checkpoint.replace(counted, checkpoint.progress | {"keys counted": True})


def _rank(
    counting: Counting, table: TermsTable, tuning: TermsTuning, checkpoint: Checkpoint, memory: int
) -> tuple[Sorter, int]:
    size = sum(map(run_size, checkpoint.runs))
    jobs = min(tuning.ranking_jobs, size // _SMALLEST_RANGE + 1)
    share = memory // jobs
    checkpoint.shrink(share // 2, jobs)
    most_bytes = min(share // _BATCHES_IN_MEMORY + 1, _LARGEST_BATCH)
    setup = ranking.RankingSetup(
        counting, table.max_domains, tuning.batch_size, most_bytes, checkpoint.folder, share // 12
    )
    ranges = key_ranges(checkpoint.runs, jobs * _RANGES_PER_WORKER)
    ranked, total = Sorter(checkpoint.folder, memory // 8), 0
    with messages.progress(size) as advance, open_pool(jobs, None, advance) as pool:
        for some, frequency in pool.map(partial(ranking.rank_range, setup), ranges):
            ranked.absorb(some)
            total += frequency
    return ranked, total
