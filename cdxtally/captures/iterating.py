"""Captures for a program that pulls them, one batch or one record at a time, in its own process."""

from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.capture import Capture
from cdxtally.captures.containers import Opening, open_sections
from cdxtally.captures.finding import find_indexes
from cdxtally.captures.formats.parser import LineParser
from cdxtally.captures.judging import Judge, Wants
from cdxtally.captures.reading import PartReader
from cdxtally.captures.rules import RECORDS
from cdxtally.captures.splitting import Gatherer
from cdxtally.names import Names, as_names
from cdxtally.native.columns import decoded

AS_FOUND = Opening()
EVERY_CAPTURE = Wants(RECORDS | {"bad_date", "no_host"}, all_count=True)


class Counted(NamedTuple):
    """A capture that a summary counts, with what it is counted under."""

    capture: Capture
    host: str
    month: str  # YYYYMM


def read_batches(
    names: Names,
    judge: Judge,
    account: Account | None = None,
    opening: Opening = AS_FOUND,
    advance: Callable[[int], object] | None = None,
) -> Generator[Batch, None, None]:
    """What a sink would get. Without an account, rejects are reported as warnings."""
    total, gatherer = account or Account(), Gatherer(judge)
    for name in (
        find_indexes(given, input_format=opening.format) if (given := as_names(names)) else ()
    ):
        own = Account(total.strict)
        own.rejects_file = total.rejects_file
        parser = LineParser(None, opening.layout, judge.wants.others)
        reader = PartReader(parser, judge, own, gatherer)
        try:
            yield from reader.batches(open_sections(name, opening, advance))
            reader.close()
        finally:  # also when the caller stops early
            total.add(own)
    if account is None:
        total.warn()


def read_captures(
    name: Names,
    account: Account | None = None,
    opening: Opening = AS_FOUND,
    advance: Callable[[int], object] | None = None,
) -> Iterator[Capture]:
    """Every capture of a path, a folder, a URL, `-` or a list of them, whatever its status or date.

    `account` gets them as counted, and the malformed lines as rejected. Without an account,
    rejects are reported as warnings. A damaged input raises InputError.
    """
    with closing(read_batches(name, Judge(EVERY_CAPTURE), account, opening, advance)) as batches:
        for batch in batches:
            yield from batch.captures()


def counted_captures(
    name: Names,
    account: Account | None = None,
    include: Collection[str] = (),
    opening: Opening = AS_FOUND,
    advance: Callable[[int], object] | None = None,
) -> Iterator[Counted]:
    """Like `read_captures`, but only the captures that a summary counts, with host and month."""
    judge = Judge(Wants(), frozenset(include))
    with closing(read_batches(name, judge, account, opening, advance)) as batches:
        for batch in batches:
            yield from map(Counted, batch.captures(), decoded(batch.host), batch.month.each())
