"""Counts the terms in one chunk of URLs.

The result is a sorted run of *postings*. A posting is a term, some of its domains, and the count
for each, with tabs between the three and spaces inside the two lists. A term may have any number
of postings, and a domain may come again: they add up. Where the words behind a term are
counted, they stand among its domains, each after WORD_MARK.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdxtally.apps.corpus import columns, tails
from cdxtally.apps.corpus.chunks import Chunk
from cdxtally.apps.corpus.columns import NumberArray, Numbered, Texts, numbers_of
from cdxtally.apps.corpus.lists import ListReader, ListReading
from cdxtally.apps.corpus.options import URLS, Counting
from cdxtally.apps.corpus.sites import sites_of, subdomain_of
from cdxtally.apps.corpus.words import CountedTerms, Vocabulary
from cdxtally.captures.account import Account
from cdxtally.execution.ranges import RunSpan, merge_spans
from cdxtally.execution.sorting import pack_run

WORD_COST = 80  # bytes of memory for a word in a table
WORD_MARK = b"~"  # which no domain has
_BYTES_PER_WORD = 6
_MOST_DOMAINS = 1000  # in one posting, so that no line grows with the input


class CountingSetup(NamedTuple):
    """What every worker is told."""

    vocabulary: Vocabulary
    counting: Counting
    reading: ListReading
    most_words: int  # in one table


class ChunkRun(NamedTuple):
    run: bytes
    account: Account
    rejects: bytes


def read_chunk(setup: CountingSetup, chunk: Chunk) -> ChunkRun:
    """The chunk's postings. To rank by URLs it is their keys, which `count_keys` takes later."""
    reader = ListReader(chunk, setup.reading)
    if setup.counting.rank_by == URLS:
        keys: set[bytes] = set()
        for lines in reader.batches():
            keys |= tails.as_keys(lines, setup.counting.parts, setup.vocabulary.drops_tokens)
        run = pack_run([sorted(keys)])
    else:
        run = _count(setup, reader.batches())
    return ChunkRun(run, reader.account, reader.rejects.getvalue())


def count_keys(setup: CountingSetup, keys: bytes) -> bytes:
    return _count(setup, tails.from_keys(keys))


def _count(setup: CountingSetup, batches: Iterable[tails.Lines]) -> bytes:
    tables: list[bytes] = []
    for names, paths in _tables(batches, setup):
        domains, labels = _sites(names, setup.counting)
        tables += _table_runs(pc.binary_join_element_wise(labels, paths, b" "), domains, setup)
    return tables[0] if len(tables) == 1 else pack_run(merge_spans(map(RunSpan, tables)))


def _table_runs(texts: Texts, domains: Numbered, setup: CountingSetup) -> Iterator[bytes]:
    found, places, urls = _occurrences(texts, setup.vocabulary)
    stems, numbers = columns.numbered_by_sorting(found.stems)
    terms = Numbered(stems, numbers[places])
    if setup.counting.show_words:
        words, numbers = columns.numbered_by_sorting(found.words)
        marked = pc.binary_join_element_wise(WORD_MARK, words, b"")
        yield _postings(terms, Numbered(marked, numbers[places]))
    if setup.counting.rank_by == URLS and len(stems):  # a term counts once for a URL
        urls, numbers = np.divmod(np.unique(urls * len(stems) + terms.numbers), len(stems))
        terms = Numbered(stems, numbers)
    yield _postings(terms, domains._replace(numbers=domains.numbers[urls]))


def _tables(batches: Iterable[tails.Lines], setup: CountingSetup) -> Iterator[tuple[Texts, Texts]]:
    """Hosts, and their paths as words between spaces, as many as may be counted at once."""
    names: list[Texts] = []
    paths: list[Texts] = []
    words = 0
    for some_hosts, some_tails in batches:
        text = b"\n".join(some_tails)
        if setup.vocabulary.drops_tokens:
            text = tails.without_tracking(text)
        text = tails.chosen_parts(text, setup.counting.parts).translate(setup.vocabulary.word_bytes)
        names.append(pa.array(some_hosts, pa.binary()))
        paths.append(columns.split(text, b"\n"))
        words += len(text) // _BYTES_PER_WORD + len(some_hosts)
        if words >= setup.most_words:
            yield _drained(names), _drained(paths)
            words = 0
    if names:
        yield _drained(names), _drained(paths)


def _drained(pieces: list[Texts]) -> Texts:
    """Empties the list, so that the pieces are not held beside the whole."""
    whole = pa.concat_arrays(pieces)
    pieces.clear()
    return whole


def _sites(names: Texts, counting: Counting) -> tuple[Numbered, Texts]:
    """Each URL's domain, and the words that its host gives."""
    encoded = names.dictionary_encode()
    domains, labels = sites_of(encoded.dictionary)
    if "domain" not in counting.parts:
        labels = pa.repeat(b"", len(labels))
    if "subdomain" in counting.parts:
        fronts = map(subdomain_of, encoded.dictionary.to_pylist(), domains.to_pylist())
        labels = pc.binary_join_element_wise(pa.array(fronts, pa.binary()), labels, b" ")
    distinct, numbers = columns.numbered_by_sorting(domains)
    return (
        Numbered(distinct, numbers[numbers_of(encoded.indices)]),
        labels.take(encoded.indices),
    )


def _occurrences(
    texts: Texts, vocabulary: Vocabulary
) -> tuple[CountedTerms, NumberArray, NumberArray]:
    """The terms, and for each occurrence its place among them and that of its URL in `texts`."""
    words = vocabulary.split(texts)
    urls, words = pc.list_parent_indices(words), words.flatten()
    # Much of a URL is short or a number. Those go before they cost a place in a hash table.
    is_long = pc.greater_equal(pc.binary_length(words), min(vocabulary.min_length, 3))
    keep = pc.and_not(is_long, pc.ascii_is_decimal(words.view(pa.string())))
    urls, words = urls.filter(keep), words.filter(keep).dictionary_encode()
    terms = vocabulary.terms(words.dictionary)
    starts = np.searchsorted(terms.owners, np.arange(len(words.dictionary)))
    found = columns.grouped(np.arange(len(terms.owners)), starts).take(words.indices)
    return terms, numbers_of(found.flatten()), numbers_of(urls.take(pc.list_parent_indices(found)))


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
