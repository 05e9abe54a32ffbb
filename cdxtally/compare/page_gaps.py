"""Page gaps: the URLs that other archives hold and ours does not.

Each held capture becomes a line, `domain key archive revisit time type address`, of which ours
keep only the first four fields. Sorted, a URL's lines lie together, with ours first.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import NamedTuple

from cdxtally.captures import derived
from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.filters import is_robots
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.captures.rules import COUNTED, Kind
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.captures.sink import SortingSink
from cdxtally.execution.ranges import in_ranges
from cdxtally.execution.sorting import (
    Columns,
    Sorter,
    last_of_groups,
    whole_groups,
)
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import (
    Column,
    Mask,
    both,
    chained,
    either,
    look_up,
    negated,
    replace,
    sort,
    take,
    take_items,
    to_list,
)
from cdxtally.native.groups import Memo
from cdxtally.native.stretches import stretch_ids
from cdxtally.native.texts import (
    LinePart,
    changes,
    choose,
    contains,
    cut,
    equals,
    escape,
    fields,
    gathered,
    has_any,
    join,
    starts_with,
)
from cdxtally.urls import hosts
from mime_counter import bare_type

TAG_WIDTH = 4
OURS_ALONE, THEIRS_ALONE, BOTH = 1, 2, 3

_OURS = b"0" * TAG_WIDTH
_HELD = Wants(frozenset([COUNTED, "revisit"]), unused=DETAILS)
_CONTROLS = {byte: b"%%%02X" % byte for byte in (*range(32), 127)}
_REST = 1 << 30  # fields: an address may hold spaces


class PageLines(NamedTuple):
    """The lines of some URLs: for each archive, its last capture and its last revisit."""

    lines: Column
    starts: Mask  # each URL's first line


class PageGaps(NamedTuple):
    domains: Column
    holders: Column  # the archives' positions, each in TAG_WIDTH digits
    times: Column  # of the last capture
    types: Column  # of the last capture that is no revisit
    addresses: Column


def read_pages(
    names: Sequence[str], host_rule: str, options: ScanOptions, space: Workspace, account: Account
) -> Sorter:
    """The first name is our archive, to which no filter applies."""
    sorter = Sorter(space.folder, space.memory // 4)
    for position, name in enumerate(names):
        sink = SortingSink(
            space, partial(_lines, host_rule, b"%0*d" % (TAG_WIDTH, position)), _HELD
        )
        scan([name], options if position else options._replace(filter=None), sink, account)
        sorter.absorb(sink.sorter)
    return sorter


def listed(
    sorter: Sorter, as_text: Callable[[Iterable[PageGaps]], Iterable[bytes]], jobs: int
) -> AbstractContextManager[Iterator[bytes]]:
    """The text of all that is missing. Workers share the merge, each with some domains."""
    return in_ranges(sorter, partial(_listed, as_text), jobs, b" ")


def _listed(
    as_text: Callable[[Iterable[PageGaps]], Iterable[bytes]], stream: Columns
) -> Iterable[bytes]:
    return as_text(missing(pages_in(stream)))


def pages_in(stream: Columns) -> Iterator[PageLines]:
    latest = last_of_groups(stream, lambda lines: fields(lines, b" ", 0, 4))
    groups = whole_groups(latest, _page_of)
    return (PageLines(lines, changes(_page_of(lines))) for lines in groups)


def missing(stream: Iterable[PageLines]) -> Iterator[PageGaps]:
    """By domain, and then by key."""
    for lines, starts in stream:
        lacked = negated(_ours(take(lines, starts)))
        if lines := take(lines, look_up(stretch_ids(starts), lacked)):
            yield _described(lines)


def coverage(stream: Iterable[PageLines]) -> Iterator[tuple[bytes, int, int, int]]:
    """For each domain: our URLs, those of the others, and those of the others that we lack."""
    domain, counts = b"", [0, 0, 0]
    for lines, starts in stream:
        first, last = take(lines, starts), take(lines, _ends(starts))
        codes = either(_ours(first), _ours(last).translate(bytes([THEIRS_ALONE]).ljust(256, b"\0")))
        for name, rows in _by_domain(fields(first, b" ", 0, 1)):
            if name != domain:
                yield domain, counts[0], counts[1], counts[2]
                domain, counts = name, [0, 0, 0]
            shared = codes.count(BOTH, *rows)
            lacked = codes.count(THEIRS_ALONE, *rows)
            counts[0] += codes.count(OURS_ALONE, *rows) + shared
            counts[1] += lacked + shared
            counts[2] += lacked
    yield domain, counts[0], counts[1], counts[2]


def best_of_each_domain(
    stream: Iterable[PageGaps], count: int, space: Workspace
) -> Iterator[PageGaps]:
    """Those that most archives hold, and of those the shortest."""
    sorter = Sorter(space.folder, space.memory // 4)
    for gaps in stream:
        sizes = zip(map(len, gaps.holders), map(len, gaps.addresses), strict=True)
        ranks = [b" %08d%08d" % (10**7 - holders, length) for holders, length in sizes]
        facts = (gaps.holders, b" ", gaps.times, b" ", gaps.types)
        sorter.add(join([gaps.domains, ranks, b" ", gaps.addresses, b"\t", *facts]))
    domain, room = b"", 0
    for lines in sorter.columns():
        kept = []
        for name, (start, stop) in _by_domain(fields(lines, b" ", 0, 1)):
            domain, room = name, room if name == domain else count
            kept.append(lines[start : min(stop, start + room)])
            room -= len(kept[-1])
        named, more = (fields(chained(kept), b"\t", at, 1) for at in (0, 1))
        holders, times, types = (fields(more, b" ", at, 1) for at in range(3))
        yield PageGaps(
            fields(named, b" ", 0, 1), holders, times, types, fields(named, b" ", 2, _REST)
        )


def _lines(host_rule: str, tag: bytes, batch: Batch) -> list[LinePart]:
    batch = batch.take(both(batch.held(), negated(is_robots(batch))))
    if tag == _OURS:  # one line for a URL will do, and an index has its captures side by side
        batch = batch.take(changes(batch.url_key))
    # The domain comes from the key, so that one URL cannot fall under two.
    sites = fields(batch.url_key, b"/", 0, 1)
    # Only a port or an address keeps the site from being a plain host.
    odd = either(has_any(sites, b":"), has_any(cut(sites, -1), b"0123456789"))
    domains = derived.domains(sites, bytes(len(batch)), host_rule)
    if 1 in odd:
        domains = replace(domains, odd, Memo(partial(_domain, host_rule)).texts(take(sites, odd)))
    start: list[LinePart] = [domains, b" ", batch.url_key, b" " + tag]
    if tag == _OURS:
        return [*start, b" 0"]
    time = escape(batch.timestamp, _CONTROLS | {32: b"%20"})
    kind = batch.kind.texts(_is_revisit), time, batch.kind.texts(_type_of)
    return [*start, *kind, _addresses(batch)]


def _domain(host_rule: str, authority: bytes) -> bytes:
    name = authority.decode()
    host = name[1:].partition("]")[0] if name.startswith("[") else name.partition(":")[0]
    return _row_rule(host_rule)(host).encode()


_row_rule = cache(hosts.row_rule)


def _is_revisit(kind: Kind) -> bytes:
    return b" 1 " if kind.is_revisit else b" 0 "


def _type_of(kind: Kind) -> bytes:
    bare = "" if kind.is_revisit or kind.mime == "-" else bare_type(kind.mime)
    return b" %b " % (bare if bare.isprintable() else "").encode()


def _addresses(batch: Batch) -> Column:
    """As captured. An index that has no URL, or no scheme, gives the likeliest address."""
    urls = batch.url
    if 0 in (usual := starts_with(urls, [b"http://", b"https://"])):
        odd = batch.take(negated(usual))
        bare = choose(starts_with(odd.url, [b"<"]), cut(odd.url, 1, -1), odd.url)
        bare = choose(equals(bare, [b"-", b""]), odd.url_key, bare)
        has_scheme = contains(cut(bare, 0, 8), [b"://"])
        urls = replace(urls, negated(usual), join([choose(has_scheme, b"", b"http://"), bare]))
    return escape(urls, _CONTROLS)


def _page_of(lines: Column) -> Column:
    return fields(lines, b" ", 0, 2)


def _ours(lines: Column) -> Mask:
    return equals(fields(lines, b" ", 2, 1), [_OURS])


def _ends(starts: Mask) -> Mask:
    return starts[1:] + b"\1"


def _described(lines: Column) -> PageGaps:
    pages = _page_of(lines)
    starts, by_archive = changes(pages), changes(fields(lines, b" ", 0, 3))
    tags = take(fields(lines, b" ", 2, 1), by_archive)
    holders = gathered(take_items(starts, by_archive), tags)
    # The same URLs have as many lines in any order of time, so `starts` still holds.
    by_time = sort(join([pages, b" ", fields(lines, b" ", 4, _REST)]))
    last, types = take(by_time, _ends(starts)), fields(by_time, b" ", 3, 1)
    typed = either(starts, negated(equals(types, [b""])))
    types = take(take(types, typed), _ends(take_items(starts, typed)))
    times, addresses = fields(last, b" ", 2, 1), fields(last, b" ", 4, _REST)
    return PageGaps(fields(last, b" ", 0, 1), holders, times, types, addresses)


def _by_domain(domains: Column) -> Iterator[tuple[bytes, tuple[int, int]]]:
    starts, at = changes(domains) + b"\1", 0
    for name in to_list(take(domains, starts[:-1])):
        yield name, (at, at := starts.index(1, at + 1))
