"""Plain lists of domains or URLs: a registry's export, a seed list, a zone file, a ranking."""

import csv
import re
from collections.abc import Iterable, Iterator

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.io.inputs import read_chunks
from cdxtally.io.lines import as_utf8, numbered_blocks
from cdxtally.names import shown
from cdxtally.urls import hosts

_SHOWN_SKIPS = 3
_PLAIN = re.compile(r"(?:[a-z0-9-]++\.)++[a-z]++")
_HOST = re.compile(r"(?:[a-z0-9_-]++\.)++[a-z][a-z0-9-]*+")
_SURT = re.compile(r"\+?(?:[a-z]+://\(|\(|(?=[\w-]+,[\w,:-]+\)))([\w-]+,[\w,-]*)", re.IGNORECASE)
_TITLE = re.compile(r"(?:domaine?|host|url|seed|(?:web)?site|fqdn)[ _-]?(?:name|url)?s?")
_COMMENT_STARTS = ("#", ";", "//", "$", "!", "sep=")


def read_hosts(name: str) -> Iterator[str]:
    """The hosts that a file, a URL or `-` lists, in its order and with its repeats."""
    return listed_hosts(shown(name), as_utf8(shown(name), read_chunks(name)))


def listed_hosts(place: str, chunks: Iterable[bytes]) -> Iterator[str]:
    """Each line's host, as a summary with full hosts would spell it."""
    column: tuple[str, int] | None = None  # the separator and position, once a header names them
    found = skipped = 0
    for number, line in _lines(place, numbered_blocks(place, chunks)):
        if host := _host_in(line, column):
            found += 1
            yield hosts.without_www(host)
        elif not found and (titled := titled_column(line)):
            column = titled
        elif line.strip(',;|"\t\x1a '):
            skipped += 1
            if skipped <= _SHOWN_SKIPS:
                messages.warn(f"{place}:{number}: no domain in {messages.excerpt(line)}; skipped")
    if skipped and not found:
        raise InputError(f"{place}: not a summary, totals or a list of domains; check the file")
    if skipped > _SHOWN_SKIPS:
        messages.warn(f"{place}: {skipped - _SHOWN_SKIPS:,} more lines have no domain")


def _lines(place: str, blocks: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, str]]:
    for first, block in blocks:
        for number, data in enumerate(block.split(b"\n"), first):
            try:
                line = data.decode()
            except UnicodeDecodeError:  # as Excel saves it in Western Europe
                line = data.decode("cp1252", "replace")
                text = f"{place}:{number}: not UTF-8; reading such lines as Windows-1252"
                messages.warn(text, once=f"encoding of {place}")
            line = line.lstrip("\ufeff").strip(" \r")
            if line.startswith("!incomplete"):
                raise InputError(f"{place}:{number}: its producer failed; run that command again")
            if line and not _is_comment(line):
                yield number, line


def _is_comment(line: str) -> bool:
    """`//a.lu/` is a URL, and `;a.lu` a row whose first cell is empty."""
    return line.startswith(_COMMENT_STARTS) and not re.match(r"(?://|;+)[^\s;]+\.", line)


def _host_in(line: str, column: tuple[str, int] | None) -> str | None:
    if column:
        separator, position = column
        cells = _cells(line, separator)
        if len(cells) > 1 or position:  # other columns may name a registrar or a name server
            return _first_host(cells[position]) if position < len(cells) else None
    return _first_host(line)


def _first_host(text: str) -> str | None:
    if _PLAIN.fullmatch(text):
        return text
    if surt := _SURT.match(text.strip('"')):
        return _as_host(".".join(surt[1].split(",")[::-1]))
    return next(filter(None, map(_as_host, re.split(r'[\s,;|"]+', text))), None)


def _as_host(word: str) -> str | None:
    word = word.strip("'<>()").lstrip("*.")
    if "@" in word and "/" not in word:  # an e-mail address
        return None
    host = hosts.url_host(word.removeprefix("//"))
    return host if host and (_HOST.fullmatch(host) or hosts.is_address(host)) else None


def titled_column(line: str) -> tuple[str, int] | None:
    """If the line is a header that names a column of hosts: its separator, and that column."""
    separator = max("\t;,|", key=line.count)
    titles = (cell.strip().lower() for cell in _cells(line, separator))
    position = next((at for at, title in enumerate(titles) if _TITLE.fullmatch(title)), None)
    return None if position is None else (separator, position)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return line.split(separator)
