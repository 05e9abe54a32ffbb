"""cdx-corpus terms: count chunks of URLs, merge the runs, rank the terms, write the CSV."""

import argparse
from contextlib import closing
from functools import partial

from cdxtally import messages
from cdxtally.apps.corpus import budget, chunks, postings, ranking, runs
from cdxtally.apps.corpus.checkpoint import Checkpoint, fingerprint, open_checkpoint
from cdxtally.apps.corpus.chunks import Position
from cdxtally.apps.corpus.lists import Reading, judging
from cdxtally.apps.corpus.words import Vocabulary, load_vocabulary
from cdxtally.execution.sorting import Sorter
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


def write_terms(args: argparse.Namespace) -> None:
    vocabulary = load_vocabulary(
        args.language, args.min_term_length, args.stopwords, args.default_stopwords
    )
    settings = {
        "--language": vocabulary.language,
        "--min-term-length": vocabulary.min_length,
        "--sample-rate": args.sample_rate,
        "stop words": fingerprint(sorted(vocabulary.stop_words)),
        "public suffix list": suffixes.list_version(),
    }
    memory = budget.for_data(args.memory, max(args.jobs, args.stage1_workers or 0))
    held = 0 if args.flush_threshold else int(memory * _HELD_SHARE)
    with (
        open_checkpoint(args, [args.input], settings, held) as checkpoint,
        open_text_output(args.output) as out,
    ):
        _count(args, vocabulary, checkpoint, memory)
        ranked = _rank(args, checkpoint, memory)
        occurrences = checkpoint.progress.get("occurrences", 0)
        written = ranking.write_csv(out, ranked.sorted(), occurrences, args.percentage)
    checkpoint.outcomes.report(f"{written:,} terms written")


def _count(
    args: argparse.Namespace, vocabulary: Vocabulary, checkpoint: Checkpoint, memory: int
) -> None:
    share = memory // args.jobs
    setup = postings.Setup(
        vocabulary,
        Reading(args.sample_rate, keep_rejects=bool(args.rejects)),
        most_words=args.flush_threshold or int(share * _TABLE_SHARE) // postings.WORD_COST + 1,
    )
    start = Position(*checkpoint.progress.get("position", chunks.START))
    occurrences = checkpoint.progress.get("occurrences", 0)
    count = partial(postings.count_chunk, setup)
    results = chunks.map_chunks(count, args, memory // _CHUNKS_IN_MEMORY, start)
    with judging(args, checkpoint.outcomes) as judge, closing(results):
        for counted, end in results:
            judge.take(counted.outcomes, counted.rejects)
            occurrences += counted.occurrences
            checkpoint.add(counted.run, {"position": end, "occurrences": occurrences})


def _rank(args: argparse.Namespace, checkpoint: Checkpoint, memory: int) -> Sorter:
    total = sum(map(runs.size, checkpoint.runs))
    jobs = min(args.stage1_workers or args.jobs, total // _SMALLEST_RANGE + 1)
    share = memory // jobs
    checkpoint.shrink(runs.fan_in(share // 2), jobs)
    most_bytes = min(share // _BATCHES_IN_MEMORY + 1, _LARGEST_BATCH)
    setup = ranking.Setup(
        args.max_domains, args.batch_size, most_bytes, checkpoint.folder, memory=share // 12
    )
    ranges = runs.key_ranges(checkpoint.runs, jobs * _RANGES_PER_WORKER)
    ranked = Sorter(checkpoint.folder, memory // 8)
    with messages.progress(total) as advance, open_pool(jobs, None, advance) as pool:
        for some in pool.map(partial(ranking.rank_range, setup), ranges):
            ranked.absorb(some)
    return ranked
