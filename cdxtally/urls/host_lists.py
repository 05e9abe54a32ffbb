"""Plain lists of domains or URLs: a registry's export, a seed list, a zone file, a ranking."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.io.inputs import read_chunks
from cdxtally.io.lines import as_utf8, numbered_blocks
from cdxtally.names import shown
from cdxtally.urls import hosts
from cdxtally.urls.list_layouts import ListLayout, find_layout, hosts_in, titled_column
from cdxtally.urls.zone_files import NumberedLine, is_zone, zone_names

_SAMPLE_LINES = 300
_SAMPLE_WIDTH = 2000
_CELL_LINES = 10  # that a quoted cell may run on for
_SHOWN_SKIPS = 3
_COMMENT_STARTS = ("#", ";", "//", "!", "sep=")


def read_hosts(name: str) -> Iterator[str]:
    """The hosts that a file, a URL or `-` lists, in its order and with its repeats."""
    return listed_hosts(shown(name), as_utf8(shown(name), read_chunks(name)))


def listed_hosts(place: str, chunks: Iterable[bytes], expected: str = "a list") -> Iterator[str]:
    """The hosts in UTF-8 text, as a summary with full hosts would spell them."""
    found = skipped = 0
    for number, text, host in _entries(place, _lines(place, chunks)):
        if host:
            found += 1
            yield hosts.without_www(host)
        elif text.strip(',;|"\t\x1a '):
            skipped += 1
            if skipped <= _SHOWN_SKIPS:
                messages.warn(f"{place}:{number}: no domain in {messages.excerpt(text)}; skipped")
    if skipped and not found:
        raise InputError(f"{place}: not {expected} of domains; check the file")
    if skipped > _SHOWN_SKIPS:
        messages.warn(f"{place}: {skipped - _SHOWN_SKIPS:,} more lines have no domain")


def _entries(place: str, lines: Iterator[NumberedLine]) -> Iterator[tuple[int, str, str | None]]:
    """Each text that should name a host, with its line's number and that host."""
    head: list[NumberedLine] = []
    sample: list[str] = []
    for number, line in islice(lines, 10 * _SAMPLE_LINES):
        head.append((number, line))
        sample += [] if _is_comment(line) else [line[:_SAMPLE_WIDTH]]
        if len(sample) == _SAMPLE_LINES:
            break
    lines = chain(head, lines)
    if is_zone(sample):
        messages.note(f"{place}: a zone file; taking its domains, and not their name servers")
        names = zone_names(place, lines)
        return ((number, name, ListLayout().host_in(name)) for number, name in names)
    if len(sample) == len(head) == 1 and _is_enumeration(head[0][1]):
        return ((*head[0], host) for host in hosts_in(head[0][1]))
    layout = find_layout(sample, list(takewhile(_is_comment, (line for _, line in head))))
    if layout.is_reversed:
        messages.note(f"{place}: its names are reversed, so lu.example is read as example.lu")
    rows = ((number, line.strip(" ")) for number, line in lines if not _is_comment(line))
    return _rows(_whole_rows(rows, layout.separator) if layout.separator else rows, layout)


def _is_enumeration(line: str) -> bool:
    """A whole list on one line has three hosts or more. Two may be a domain and its server."""
    found = hosts_in(line)
    return len(found) > 2 and all(found)


def _rows(
    rows: Iterable[NumberedLine], layout: ListLayout
) -> Iterator[tuple[int, str, str | None]]:
    may_be_header = True
    for number, row in rows:
        host = layout.host_in(row)
        if may_be_header and (host or _is_header(row, layout.separator)):
            may_be_header = False
            if not host:
                continue
        yield number, row, host


def _is_header(row: str, separator: str | None) -> bool:
    return bool(titled_column(row) or (separator and separator in row.strip(separator)))


def _whole_rows(lines: Iterator[NumberedLine], separator: str) -> Iterator[NumberedLine]:
    """Joins the lines of a row in which a quoted cell, such as an address, has line breaks."""
    opening = re.compile(rf'(?:^|{re.escape(separator)})"(?:[^"]|"")*+\Z')
    waiting: list[NumberedLine] = []
    while waiting or (waiting := list(islice(lines, 1))):
        number, row = waiting.pop(0)
        if row.count('"') % 2 and opening.search(row):
            waiting += islice(lines, _CELL_LINES - len(waiting))
            closing = next((at for at, (_, line) in enumerate(waiting, 1) if '"' in line), 0)
            rest = [line for _, line in waiting[:closing]]
            if rest and re.match(rf'(?:[^"]|"")*+"(?:{re.escape(separator)}|\Z)', rest[-1]):
                waiting[:closing] = [(number, " ".join([row, *rest]))]
                continue
        yield number, row


def _lines(place: str, chunks: Iterable[bytes]) -> Iterator[NumberedLine]:
    """Those that are not blank. They keep their indent, which has a meaning in a zone file."""
    for first, block in numbered_blocks(place, chunks):
        for number, data in enumerate(block.split(b"\n"), first):
            try:
                line = data.decode()
            except UnicodeDecodeError:  # as Excel saves it in Western Europe
                line = data.decode("cp1252", "replace")
                text = f"{place}:{number}: not UTF-8; reading such lines as Windows-1252"
                messages.warn(text, once=f"encoding of {place}")
            line = line.lstrip("\ufeff").rstrip(" \r")
            if line.startswith("!incomplete"):
                raise InputError(f"{place}:{number}: its producer failed; run that command again")
            if line.strip():
                yield number, line


def _is_comment(line: str) -> bool:
    """`//a.lu/` is a URL, and `;a.lu` a row whose first cell is empty."""
    line = line.lstrip(" ")
    return line.startswith(_COMMENT_STARTS) and not re.match(r"(?://|;+)[^\s;]+\.", line)
