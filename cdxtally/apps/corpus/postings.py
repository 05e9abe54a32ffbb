"""Counts the terms in one chunk of URLs.

The result is a sorted run of *postings*. A posting is a term, some of its domains, and the count
for each, with tabs between the three and spaces inside the two lists. A term may have any number
of postings, and a domain may come again: they add up.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdxtally.apps.corpus import columns, runs
from cdxtally.apps.corpus.chunks import Chunk
from cdxtally.apps.corpus.columns import Numbered, Numbers, Texts, numbers_of
from cdxtally.apps.corpus.lists import ListReader, Reading
from cdxtally.apps.corpus.outcomes import Outcomes
from cdxtally.apps.corpus.sites import sites_of
from cdxtally.apps.corpus.words import WORD_BYTES, Vocabulary
from cdxtally.execution.sorting import merge

WORD_COST = 80  # bytes of memory for a word in a table
_FRAGMENT = re.compile(rb"#.*")
_BYTES_PER_WORD = 6
_MOST_DOMAINS = 1000  # in one posting, so that no line grows with the input


class Setup(NamedTuple):
    """What every worker is told."""

    vocabulary: Vocabulary
    reading: Reading
    most_words: int  # in one table


class Counted(NamedTuple):
    run: bytes
    occurrences: int
    outcomes: Outcomes
    rejects: list[bytes]


def count_chunk(setup: Setup, chunk: Chunk) -> Counted:
    reader = ListReader(chunk, setup.reading)
    tables, occurrences = [], 0
    for names, paths in _tables(reader, setup.most_words):
        domains, labels = _sites(names)
        terms, urls = _terms(pc.binary_join_element_wise(labels, paths, b" "), setup.vocabulary)
        tables.append(_postings(terms, domains._replace(numbers=domains.numbers[urls])))
        occurrences += len(urls)
    run = tables[0] if len(tables) == 1 else runs.pack(merge([runs.read(run) for run in tables]))
    return Counted(run, occurrences, reader.outcomes, reader.rejects)


def _tables(reader: ListReader, most_words: int) -> Iterator[tuple[Texts, Texts]]:
    """Hosts, and their paths as words between spaces, as many as may be counted at once."""
    names: list[Texts] = []
    paths: list[Texts] = []
    words = 0
    for some_hosts, some_paths in reader.batches():
        text = _FRAGMENT.sub(b"", b"\n".join(some_paths)).translate(WORD_BYTES)
        names.append(pa.array(some_hosts, pa.binary()))
        paths.append(columns.split(text, b"\n"))
        words += len(text) // _BYTES_PER_WORD + len(some_hosts)
        if words >= most_words:
            yield _drained(names), _drained(paths)
            words = 0
    if names:
        yield _drained(names), _drained(paths)


def _drained(pieces: list[Texts]) -> Texts:
    """Empties the list, so that the pieces are not held beside the whole."""
    whole = pa.concat_arrays(pieces)
    pieces.clear()
    return whole


def _sites(names: Texts) -> tuple[Numbered, Texts]:
    """Each URL's domain and label."""
    encoded = names.dictionary_encode()
    domains, labels = sites_of(encoded.dictionary)
    distinct, numbers = columns.numbered_by_sorting(domains)
    return (
        Numbered(distinct, numbers[numbers_of(encoded.indices)]),
        labels.take(encoded.indices),
    )


def _terms(texts: Texts, vocabulary: Vocabulary) -> tuple[Numbered, Numbers]:
    """Each occurrence's term, and the place in `texts` of its URL."""
    words = pc.split_pattern(texts, b" ")
    urls, words = pc.list_parent_indices(words), words.flatten()
    # Much of a URL is short or a number. Those go before they cost a place in a hash table.
    is_long = pc.greater_equal(pc.binary_length(words), min(vocabulary.min_length, 3))
    keep = pc.and_not(is_long, pc.ascii_is_decimal(words.view(pa.string())))
    urls, words = urls.filter(keep), words.filter(keep).dictionary_encode()
    terms, owners = vocabulary.terms(words.dictionary)
    distinct, numbers = columns.numbered_by_sorting(terms)
    starts = np.searchsorted(owners, np.arange(len(words.dictionary)))
    found = columns.grouped(numbers, starts).take(words.indices)
    urls = urls.take(pc.list_parent_indices(found))
    return Numbered(distinct, numbers_of(found.flatten())), numbers_of(urls)


def _postings(terms: Numbered, domains: Numbered) -> bytes:
    if not len(terms.numbers):
        return b""
    return columns.as_lines(pc.binary_join_element_wise(*_fields(terms, domains), b"\t"))


def _fields(terms: Numbered, domains: Numbered) -> tuple[Texts, Texts, Texts]:
    """Each posting's term, domains and counts."""
    width = len(domains.distinct)
    pairs, counts = np.unique(terms.numbers * width + domains.numbers, return_counts=True)
    term, domain = np.divmod(pairs, width)
    starts = np.flatnonzero(columns.places_in_groups(term) % _MOST_DOMAINS == 0)
    names = terms.distinct.take(term[starts])
    lists = columns.joined(domains.distinct.take(domain), starts, b" ")
    return names, lists, columns.joined(columns.as_texts(counts), starts, b" ")
