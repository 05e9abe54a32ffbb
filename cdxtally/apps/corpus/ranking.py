"""Adds up each term's postings, finds its top domains, and orders the terms by frequency.

A *ranked line* is the frequency's complement, the term and the domains, with tabs between them,
so that byte order is falling frequency and then term.
"""

import heapq
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby
from math import ceil
from operator import itemgetter
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdxtally.apps.corpus import columns
from cdxtally.apps.corpus.columns import NumberArray, Numbered, Texts, numbers_of
from cdxtally.apps.corpus.options import DOMAINS, Counting
from cdxtally.apps.corpus.postings import WORD_MARK
from cdxtally.execution import workers
from cdxtally.execution.ranges import RunSpan, merge_spans
from cdxtally.execution.sorting import Sorter
from cdxtally.io.outputs import csv_row
from cdxtally.native.columns import to_list

_CEILING = 2 * 10**13 - 1  # less any frequency, this still has 14 digits


class RankingSetup(NamedTuple):
    """What every worker is told."""

    counting: Counting
    max_domains: int
    most_terms: int  # in one batch
    most_bytes: int  # of postings in one batch
    folder: str
    memory: int  # for a sorter


class _Postings:
    """Deals out a sorted stream of postings in batches that do not divide a term."""

    def __init__(self, stream: Iterable[list[bytes]], setup: RankingSetup) -> None:
        self.stream, self.setup = filter(None, stream), setup
        self.lines: list[bytes] = []

    def fill(self) -> bool:
        """Read ahead by about a batch. False when nothing is left."""
        size = sum(map(len, self.lines))
        while size < self.setup.most_bytes and len(self.lines) <= self.setup.most_terms:
            if not (more := next(self.stream, None)):
                break
            self.lines += more
            size += sum(map(len, more))
        return bool(self.lines)

    def whole_terms(self) -> list[bytes]:
        """The terms before the last that was read, which may go on. There may be none."""
        last = self.lines[min(len(self.lines) - 1, self.setup.most_terms)]
        return self._take_before(_term_of(last))

    def first_term(self) -> Iterator[list[bytes]]:
        """All postings of the next term, however many."""
        beyond = _term_of(self.lines[0]) + b"\n"  # which sorts just after the tab
        while self.fill() and (lines := self._take_before(beyond)):
            yield lines

    def _take_before(self, key: bytes) -> list[bytes]:
        cut = bisect_left(self.lines, key)
        taken = self.lines[:cut]
        del self.lines[:cut]
        return taken


def rank_range(setup: RankingSetup, spans: list[RunSpan]) -> tuple[Sorter, int]:
    """The ranked lines of one range of terms, and the sum of their frequencies."""
    ranked, total = Sorter(setup.folder, setup.memory), 0
    postings = _Postings(map(to_list, merge_spans(spans)), setup)
    while postings.fill():
        if lines := postings.whole_terms():
            lines, frequency = _rank_batch(lines, setup)
        else:
            term = _term_of(postings.lines[0])
            lines, frequency = _rank_big_term(term, postings.first_term(), setup)
        ranked.add(lines)
        total += frequency
    workers.report_progress(sum(span.size for span in spans))
    return ranked, total


def _term_of(posting: bytes) -> bytes:
    return posting[: posting.index(b"\t")]


class _Totals(NamedTuple):
    """One entry for each pair of term and domain, in that order."""

    terms: Numbered
    domains: Numbered
    counts: NumberArray

    def only(self, keep: NDArray[np.bool_]) -> "_Totals":
        terms, domains = (one._replace(numbers=one.numbers[keep]) for one in self[:2])
        return _Totals(terms, domains, self.counts[keep])

    def top(self, most: int) -> tuple[Texts, NumberArray]:
        """Each term's domains with the highest counts, and where each term's start."""
        terms = self.terms.numbers
        order = np.lexsort((-self.counts, terms))  # stable, so equal domains stay in order
        top = order[columns.places_in_groups(terms) < most]
        starts = columns.group_starts(terms[top])
        return self.domains.distinct.take(self.domains.numbers[top]), starts


def _added_up(postings: list[bytes]) -> _Totals:
    fields = columns.split(b"\t".join(postings), b"\t")
    names, domains, counts = (fields.take(np.arange(at, len(fields), 3)) for at in range(3))
    terms = names.dictionary_encode()  # in order, as the postings are
    lists = pc.split_pattern(domains, b" ")
    distinct, domain = columns.numbered(lists.flatten())
    pairs = numbers_of(terms.indices.take(pc.list_parent_indices(lists))) * len(distinct) + domain
    counts = pc.split_pattern(counts, b" ").flatten().view(pa.string()).cast(pa.int64())
    order = np.argsort(pairs, kind="stable")
    starts = columns.group_starts(pairs[order])
    term, domain = np.divmod(pairs[order[starts]], len(distinct))
    totals = np.add.reduceat(numbers_of(counts)[order], starts)
    return _Totals(Numbered(terms.dictionary, term), Numbered(distinct, domain), totals)


def _rank_batch(postings: list[bytes], setup: RankingSetup) -> tuple[list[bytes], int]:
    totals = _added_up(postings)
    names = totals.terms.distinct
    if setup.counting.show_words:
        is_word = np.asarray(pc.starts_with(totals.domains.distinct, WORD_MARK))
        is_word = is_word[totals.domains.numbers]
        names = pc.replace_substring(totals.only(is_word).top(1)[0], WORD_MARK, b"")
        totals = totals.only(~is_word)
    counts = np.ones_like(totals.counts) if setup.counting.rank_by == DOMAINS else totals.counts
    frequencies = np.add.reduceat(counts, columns.group_starts(totals.terms.numbers))
    lists = columns.joined(*totals.top(setup.max_domains), b",")
    complements = columns.as_texts(_CEILING - frequencies)
    lines = pc.binary_join_element_wise(complements, names, lists, b"\t")
    return list(lines.to_numpy(False)), int(frequencies.sum())


def _rank_big_term(
    term: bytes, postings: Iterable[list[bytes]], setup: RankingSetup
) -> tuple[list[bytes], int]:
    """In a whole crawl, a common term has more domains than memory holds."""
    sorter, frequency = Sorter(setup.folder, setup.memory), 0
    words: list[tuple[int, bytes]] = []
    for batch in postings:
        _, domains, counts = _added_up(batch)
        lines = pc.binary_join_element_wise(domains.distinct, columns.as_texts(counts), b" ")
        sorter.add(list(lines.to_numpy(False)))

    def totals() -> Iterator[tuple[int, bytes]]:
        nonlocal frequency
        entries = map(bytes.split, chain.from_iterable(sorter.sorted()))
        for name, same in groupby(entries, itemgetter(0)):
            total = sum(int(count) for _, count in same)
            if name.startswith(WORD_MARK):
                words.append((-total, name.removeprefix(WORD_MARK)))
            else:
                frequency += 1 if setup.counting.rank_by == DOMAINS else total
                yield -total, name

    top = [domain for _, domain in heapq.nsmallest(setup.max_domains, totals())]
    for run in sorter.runs:
        os.unlink(run)
    shown = min(words)[1] if words else term
    return [b"%d\t%b\t%b" % (_CEILING - frequency, shown, b",".join(top))], frequency


def write_csv(out: TextIO, ranked: Iterable[list[bytes]], total: int, share: Fraction) -> int:
    """Write terms until they make up `share` of all frequencies. Returns how many."""
    out.write(csv_row(["term", "frequency", "domains"]))
    left, written = ceil(total * share), 0
    for line in chain.from_iterable(ranked):
        if left <= 0:
            break
        complement, term, domains = line.decode().split("\t")
        frequency = _CEILING - int(complement)
        out.write(csv_row([term, frequency, domains]))
        left -= frequency
        written += 1
    return written
