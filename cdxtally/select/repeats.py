"""Drops each record that repeats an earlier one, exactly and in flat memory."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from cdxtally.captures.batch import Batch
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, both, lines_of, negated, replace, take
from cdxtally.native.groups import Dictionary
from cdxtally.native.spelling import as_json, numbered
from cdxtally.native.texts import (
    changes,
    choose,
    contains,
    cut,
    equals,
    fields,
    last_fields,
    render,
)
from cdxtally.select.fields import is_missing

_TO_THE_SECOND = 14  # some indexers add milliseconds
# A dialect with no member for the method has it only in the key.
_METHOD_IN_KEY = re.compile(rb"[?&]__wb_(?:method=([A-Za-z]+)|post_data=)")
_IDENTITY_SHARE, _REPEAT_SHARE = 0.4, 0.15  # of the memory


def identities(batch: Batch) -> bytes:
    """A line for each record, which is the same for the same capture in any dialect."""
    time = as_json(cut(batch.timestamp, 0, _TO_THE_SECOND))
    return render([batch.url_key, b" ", time, b" ", batch.digest_key, b" ", _methods(batch), b"\n"])


def _methods(batch: Batch) -> Column:
    methods = choose(is_missing(batch.method), b"GET", batch.method)
    if 1 in (odd := negated(equals(methods, [b"GET"]))):
        methods = replace(methods, odd, as_json([text.upper() for text in take(methods, odd)]))
    if 1 in (marked := both(is_missing(batch.method), contains(batch.key, [b"__wb_"]))):
        methods = replace(methods, marked, list(map(_method_in, take(batch.key, marked))))
    return methods


def _method_in(key: bytes) -> bytes:
    found = _METHOD_IN_KEY.search(key)
    return (found[1] or b"POST").upper() if found else b"GET"


def without_repeats(
    lines: Iterable[bytes], identities: Iterable[bytes], space: Workspace
) -> Iterator[Column]:
    """The lines whose identity no earlier line has, in their order. Both come in chunks."""
    repeats = filter(None, _repeats(identities, space).columns())
    waiting: Column = []
    for some, numbers in _numbered(lines):
        dropped, last = Dictionary(), numbers[-1]
        while (waiting := waiting or next(repeats, [])) and (count := bisect_right(waiting, last)):
            dropped.encode(waiting[:count])
            waiting = waiting[count:]
        yield take(some, negated(dropped.holds(numbers)))


def _repeats(identities: Iterable[bytes], space: Workspace) -> Sorter:
    """The numbers of the lines to drop. Only identities are sorted, and not the longer lines."""
    by_identity = Sorter(space.folder, int(space.memory * _IDENTITY_SHARE))
    for some, numbers in _numbered(identities):
        by_identity.add_block(render([some, b"\t", numbers, b"\n"]), len(some))
    repeats, previous = Sorter(space.folder, int(space.memory * _REPEAT_SHARE)), b""
    for some in filter(None, by_identity.columns()):
        names = fields(some, b"\t", 0, 1)
        repeated = bytes([names[0] == previous]) + negated(changes(names))[1:]
        repeats.add(last_fields(take(some, repeated), b"\t", 1))
        previous = names[-1]
    return repeats


def _numbered(chunks: Iterable[bytes]) -> Iterator[tuple[Column, Column]]:
    """Lines with their numbers. Escapes can make one longer than `io.lines` allows of an input."""
    first, rest = 0, b""
    for chunk in chunks:
        block, newline, rest = (rest + chunk).rpartition(b"\n")
        if newline:
            some = lines_of([block + newline])
            yield some, numbered(first, len(some))
            first += len(some)
