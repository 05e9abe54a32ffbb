"""Pages that moved: a URL that went and one that came, with much the same main text.

Each such page gets a sketch: the smallest hashes of its runs of four words. Pages that share
many of them are the same page. Runs that other pages have too are the site's template.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from functools import partial
from hashlib import blake2b

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.archives.captures import StoredCapture, load
from cdxtally.apps.changes.comparing.compare import page_of
from cdxtally.apps.changes.model import PageRegion, Unreadable
from cdxtally.apps.changes.rules import RuleBook
from cdxtally.apps.changes.scanning.catalog import Catalog, capture_by_id
from cdxtally.apps.changes.scanning.containment import contained
from cdxtally.apps.changes.text import words
from cdxtally.execution.workers import Pool

_SKETCH_SIZE = 96
_RUN = 4
_TEMPLATE_SAMPLE = 12  # pages that stayed, read to learn the template
_TEMPLATE = 0  # stands for them in the `stray` column
_COMMON = 4  # a run that more strays than this share tells none of them apart
_ALIKE = 0.2
_ALIKE_WITH_A_CLUE = 0.1

_Page = tuple[int, int, StoredCapture]  # the crawl, the stray, and its capture


def find_renames(catalog: Catalog, pool: Pool, book: RuleBook) -> None:
    """Set the `partner` of each stray that has one. The most alike choose first."""
    for crawl, stray, features in pool.map(partial(_sketch, book=book), _candidates(catalog)):
        rows = ((crawl, feature, stray) for feature in features)
        catalog.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", rows)
    catalog.execute(
        f"""UPDATE strays SET size = (SELECT count(*) FROM features f WHERE stray = strays.id
            AND {_IS_TELLING})"""
    )
    departures = "SELECT id, capture, successor, size FROM strays WHERE has_left AND size"
    for departure in catalog.execute(departures):
        likenesses = _likenesses(catalog, *departure)
        catalog.executemany("INSERT INTO likenesses VALUES (?, ?, ?)", likenesses)
    for _, departure, arrival in catalog.execute("SELECT * FROM likenesses"):
        taken = "SELECT 1 FROM strays WHERE id IN (?, ?) AND partner"
        if not catalog.execute(taken, (departure, arrival)).fetchone():
            update = "UPDATE strays SET partner = ? WHERE id = ?"
            catalog.executemany(update, [(departure, arrival), (arrival, departure)])


_SHARERS = "SELECT stray FROM features WHERE crawl = f.crawl AND feature = f.feature"
_IS_TELLING = (
    f"NOT EXISTS ({_SHARERS} AND stray = {_TEMPLATE}) "
    f"AND NOT EXISTS ({_SHARERS} LIMIT 1 OFFSET {_COMMON})"
)


def _candidates(catalog: Catalog) -> Iterator[_Page]:
    both_ways = "SELECT crawl FROM strays GROUP BY crawl HAVING min(has_left) < max(has_left)"
    for (crawl,) in catalog.execute(both_ways):
        strays = """SELECT s.id, c.id FROM strays s JOIN captures c ON c.id = s.capture
                    WHERE s.crawl = :crawl AND NOT is_asset"""
        stayers = f"""SELECT {_TEMPLATE}, id FROM captures c
            WHERE crawl = :crawl AND is_live AND NOT is_asset
            AND EXISTS (SELECT 1 FROM captures WHERE crawl = :crawl - 1 AND key = c.key)
            LIMIT {_TEMPLATE_SAMPLE}"""
        for query in (strays, stayers):
            for stray, number in catalog.execute(query, {"crawl": crawl}):
                yield crawl, stray, capture_by_id(catalog, number)


def _sketch(task: _Page, book: RuleBook) -> tuple[int, int, list[int]]:
    crawl, stray, capture = task
    try:
        with contained():
            version = load(capture)
            page = page_of(version, book)
    except Unreadable:  # its own row will say so
        return crawl, stray, []
    runs: set[str] = set()
    for block in page.blocks if page else []:
        if block.region == PageRegion.MAIN and not block.box and (text := words.fold(block.text)):
            starts = range(max(1, len(text) - _RUN + 1))
            runs.update(" ".join(text[start : start + _RUN]) for start in starts)
    size = _SKETCH_SIZE * (8 if stray == _TEMPLATE else 1)
    return crawl, stray, heapq.nsmallest(size, map(_hash, runs or [version.digest]))


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


def _likenesses(
    catalog: Catalog, departure: int, capture: int, successor: int | None, size: int
) -> list[tuple[float, int, int]]:
    shared = Counter(
        catalog.execute(
            f"""SELECT s.id, s.capture, s.size FROM features f
                JOIN features other ON other.crawl = f.crawl AND other.feature = f.feature
                JOIN strays s ON s.id = other.stray
                WHERE f.stray = ? AND NOT s.has_left AND {_IS_TELLING}""",
            (departure,),
        )
    )
    old_url = capture_by_id(catalog, capture).url
    redirect = capture_by_id(catalog, successor).redirect if successor else ""
    target = urls.page_key(urls.resolve(old_url, redirect)[0])
    found = []
    for (arrival, other_capture, other_size), count in shared.most_common(3):
        new_url = capture_by_id(catalog, other_capture).url
        score = count / max(size, other_size)
        has_same_name = urls.file_name(new_url) == urls.file_name(old_url)
        has_clue = has_same_name or urls.page_key(new_url) == target
        if score >= (_ALIKE_WITH_A_CLUE if has_clue else _ALIKE):
            found.append((score + has_clue, departure, arrival))
    return found
