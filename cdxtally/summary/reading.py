"""The one reader of summaries and totals: a file in, batches of cells out."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cdxtally.captures import containers, contents
from cdxtally.errors import InputError
from cdxtally.io import inputs, lines
from cdxtally.messages import Advance
from cdxtally.names import shown
from cdxtally.native.columns import Column
from cdxtally.summary import cells
from cdxtally.summary.description import is_description
from cdxtally.summary.host_rules import HostSurvey
from cdxtally.summary.parsing import CellParser, Periods
from cdxtally.summary.relabelling import by_host_rule, sift_hosts
from cdxtally.summary.summary_file import SummaryParser
from cdxtally.summary.totals_file import TOTAL_KEYS, TotalsParser
from mime_counter import KEYS

HEAD = 4096  # enough to tell what kind of file it is


class Source(NamedTuple):
    """One file, and what to take from it."""

    name: str
    periods: Periods
    keys: Sequence[str] = KEYS  # with TOTAL_KEYS and a `separator`, it may be a totals file
    separator: str | None = None
    need_totals: bool = True
    tag: bytes = b""  # appended to each period
    change: Callable[[Column], Column] | None = None  # may drop cells and alter them
    host_rule: str = "none"  # applied after `change`
    survey: HostSurvey | None = None  # is shown the rows as the file has them


class SourceBlock(NamedTuple):
    cells: Column
    text: memoryview
    number: int  # of its first line
    parser: CellParser


def open_text(
    name: str, advance: Advance | None, first_line: bool = False
) -> tuple[bytes, Iterator[bytes]]:
    """The start of a file's text, and all of it in chunks. Files of other kinds are refused.

    With `first_line` the start may be no more than that, so that a slow pipe is not waited for.
    """
    place = shown(name)
    chunks = lines.as_utf8(place, inputs.read_chunks(name, advance))
    head, chunks = inputs.peek(chunks, HEAD, until=b"\n" if first_line else b"")
    head = head[: head.rfind(b"\n") + 1 or len(head)] if len(head) >= HEAD else head
    if contents.is_sketch(head):
        raise InputError(f"{place}: a sketch names no hosts; give that archive's summary")
    if is_description(head):
        raise InputError(f"{place}: the description of a summary; give the summary itself")
    if contents.is_index(head) and not contents.is_summary(head):
        raise InputError(f"{place}: a capture index; run cdx-summarize on it, and give the summary")
    if head.startswith((b"WARC/", b"filedesc://")):
        raise InputError(f"{place}: a crawl's records; give the summary that cdx-summarize makes")
    if head.startswith(containers.ZIP):
        raise InputError(
            f"{place}: a ZIP file; unpack it, or if it is a spreadsheet save it as CSV"
        )
    return head, chunks


def parse_text(parser: CellParser, chunks: Iterator[bytes]) -> Iterator[SourceBlock]:
    try:
        for text in lines.line_blocks(chunks):
            number = parser.number
            yield SourceBlock(parser.parse(text), text, number, parser)
    except lines.LineTooLong:
        raise InputError(f"{parser.place}:{parser.number}: {lines.TOO_LONG}") from None


def read_source(source: Source, advance: Advance | None = None) -> Iterator[SourceBlock]:
    """A source's cells in the order of its lines."""
    place, may_be_totals = shown(source.name), source.separator is not None
    head, chunks = open_text(source.name, advance, first_line=not may_be_totals)
    parser: CellParser
    if source.separator is None or re.match(rb'\s*[^\n]*\{\s*(?:"\d|\}\s)', head):
        parser = SummaryParser(place, source.periods, source.keys, source.tag)
    else:
        assert source.keys == TOTAL_KEYS
        how = (source.separator, source.need_totals, source.tag)
        parser = TotalsParser(place, source.periods, head, *how)
    changes = list(filter(None, [source.change, by_host_rule(source.host_rule)]))
    if may_be_totals and parser.kind == "summary":
        changes.insert(0, cells.with_captures)  # as its totals would be
    for block in parse_text(parser, chunks):
        batch = block.cells
        if source.survey:
            source.survey.add(sift_hosts(batch))
        for change in changes:
            batch = change(batch)
        yield block._replace(cells=batch)
