"""Cuts a big index, log or WARC into parts that workers can read on their own."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import BinaryIO, NamedTuple

from cdxtally.captures import containers, refusals
from cdxtally.captures.containers import CRAWL_LOG, WARC, Input, Opened, Opening, Section
from cdxtally.captures.formats.columns import Layout, parse_legend
from cdxtally.captures.formats.parser import LineParser, starts_as_index
from cdxtally.errors import InputError
from cdxtally.io import compression, inputs
from cdxtally.io.lines import wide_encoding
from cdxtally.warc import sniffing

_TEXT_WINDOW = 64 << 10
_GZIP_WINDOW = 2 << 20  # some ZipNum blocks
_MEMBER_LIMIT = 16 << 20


class Part(NamedTuple):
    """An input, or a range of its stored bytes that starts and ends with a line or record."""

    name: str
    start: int = 0
    end: int | None = None  # None: the whole input
    # The legend in force at `start`. It is a guess, taken from the top of the file: the caller
    # must compare it with the legend that the part before ended on.
    legend: Layout | None = None
    gzipped: bool = False
    stamp: inputs.Stamp | None = None  # of the file when it was cut
    opened: Opened | None = None
    # WARC or CRAWL_LOG, if a range holds no index lines. A WARC's `start` is a guess as well: the
    # caller must compare it with the `next_start` of the part before.
    form: str | None = None


def whole(source: Input) -> Part:
    return Part(source.place, opened=source) if isinstance(source, Opened) else Part(source)


def sections(
    part: Part, opening: Opening, advance: Callable[[int], object] | None = None
) -> Iterable[Section]:
    if part.end is None:
        return containers.open_sections(part.opened or part.name, opening, advance)
    if part.form == WARC:
        return [_archive_section(part, part.end, opening, advance)]
    chunks = inputs.stored_chunks(part.name, part.start, part.end, advance, size=opening.chunk_size)
    if part.gzipped:
        chunks = compression.decompress(part.name, "gzip", chunks)
    if part.form == CRAWL_LOG:
        from cdxtally.captures.formats import crawl_log

        chunks = crawl_log.as_lines(chunks)
    return [Section(part.name, chunks)]


def _archive_section(
    part: Part, end: int, opening: Opening, advance: Callable[[int], object] | None
) -> Section:
    from cdxtally.captures.formats import warc
    from cdxtally.warc import cuts

    if part.start >= end:  # the part before has read all of it
        return Section(part.name, iter(()), next_start=lambda: part.start)
    with inputs.open_seekable(part.name) as file:
        dictionary, size = cuts.read_dictionary(part.name, file), file.seek(0, os.SEEK_END)
    stored = inputs.stored_chunks(part.name, part.start, size, advance)
    records = warc.read_records(part.name, stored, opening.tmp_dir, part.start, dictionary)
    stretch = cuts.Stretch(records, end)
    lines = warc.as_lines(stretch, containers.file_name(part.name))
    return Section(part.name, lines, next_start=lambda: stretch.next_start or size)


def next_start(part: Part, read: Iterable[Section]) -> int | None:
    """Where a part really ended, given its sections once they are read."""
    if part.form == WARC:
        return next(section.next_start() for section in read if section.next_start)
    return part.end


def split(name: str, stamp: inputs.Stamp, offsets: Sequence[int], opening: Opening) -> list[Part]:
    """A regular file, plain or compressed in many members, cut soon after each of the offsets."""
    uncut, size = [Part(name)], stamp.size
    if not offsets or opening.encoding or opening.gzip is not None:
        return uncut
    with inputs.open_seekable(name, stamp) as file:
        if sniffing.sniff(name, iter(partial(file.read, _TEXT_WINDOW), b""))[0]:
            return (
                _split_archive(name, file, stamp, offsets)
                if opening.format in (None, WARC)
                else uncut
            )
        file.seek(0)
        head = file.read(_TEXT_WINDOW)
        if gzipped := compression.detect(head) == "gzip":
            with suppress(InputError):  # reading it for real will say what is wrong
                head = next(compression.decompress(name, "gzip", [head]), head)
        form = CRAWL_LOG if containers.is_log(head) else None
        is_wanted = opening.format in (None, form) or (opening.layout and not form)
        if not (is_wanted and _is_plain_text(head) and (form or starts_as_index(head))):
            return uncut
        find = _member_end if gzipped else _line_end
        cuts: set[int] = set()
        for offset in offsets:
            if (cut := find(file, offset)) and cut < size:
                cuts.add(cut)
            elif not cuts:
                return uncut
    lines = head.decode(errors="replace").split("\n", 20)[:-1]
    legend = next(filter(None, (parse_legend(line.rstrip("\r")) for line in lines)), None)
    if opening.layout:  # no legend changes it
        legend = LineParser(None, opening.layout).legend
    edges = pairwise([0, *sorted(cuts), size])
    return [
        Part(name, at, end, legend if at else None, gzipped, stamp, form=form) for at, end in edges
    ]


def _split_archive(
    name: str, file: BinaryIO, stamp: inputs.Stamp, offsets: Sequence[int]
) -> list[Part]:
    from cdxtally.warc.cuts import find_cuts

    if not (cuts := find_cuts(name, file, offsets)):
        return [Part(name)]
    edges = pairwise([0, *cuts, stamp.size])
    return [Part(name, at, end, stamp=stamp, form=WARC) for at, end in edges]


def _is_plain_text(head: bytes) -> bool:
    return b"\n" in head and not (
        compression.detect(head)
        or head.startswith((*containers.ZIP, containers.PARQUET))
        or wide_encoding(head)
        or containers.is_array(head)
        or containers.table_header(head)
        or refusals.certainly_other(head)
    )


def _ends_record(text: bytes) -> bool:
    """A resume key is known by the blank line before it, so never cut after one."""
    return text.endswith(b"\n") and b" " < text[:-1].rstrip(b"\r")[-1:] <= b"~"


def _line_end(file: BinaryIO, offset: int) -> int | None:
    file.seek(offset)
    for _ in range(100):
        if _ends_record(file.readline(_TEXT_WINDOW)):
            return file.tell()
    return None


def _member_end(file: BinaryIO, offset: int) -> int | None:
    """The end of a member after `offset` that passes its checksum and ends with a line."""
    import zlib

    file.seek(offset)
    window, start = file.read(_GZIP_WINDOW), -1
    for _ in range(20):
        if (start := window.find(b"\x1f\x8b\x08", start + 1)) < 0:
            break
        member = zlib.decompressobj(31)
        with suppress(zlib.error):
            text = member.decompress(window[start:], _MEMBER_LIMIT)
            if member.eof and _ends_record(text):
                return offset + len(window) - len(member.unused_data)
    return None
