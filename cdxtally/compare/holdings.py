"""What one archive holds of each host, from a summary, a totals file or a plain list."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, takewhile
from operator import sub
from typing import NamedTuple

from cdxtally import messages
from cdxtally.compare import contents
from cdxtally.errors import InputError
from cdxtally.io import lines
from cdxtally.names import shown
from cdxtally.summary.cells import with_captures
from cdxtally.summary.parsing import NO_YEAR, YEARLY, CellParser, Periods
from cdxtally.summary.summary_file import SummaryParser
from cdxtally.summary.totals_file import TOTAL_KEYS, TotalsParser
from cdxtally.urls.host_lists import listed_hosts, titled_column
from cdxtally.urls.hosts import normalize_host

_HEAD = 4096
_SAMPLE_LINES = 50
_NORMAL_HOSTS = re.compile(r"[a-z0-9_-]++(?:[. ][a-z0-9_-]++)*+")
_GAP = r"""["']?[ \t,;|]++["']?"""
_NUMBER = r"\d[\d.,'’\xa0\u202f]{0,30}(?:[eE]\+?\d+)?"
_TOTALS_ROW = re.compile(
    rf"""[ \t,;|"]*+[^\s,;|"/]++(?P<year>{_GAP}(?:19|20)\d\d(?:\d\d)?)?"""
    rf"""(?P<totals>{_GAP}{_NUMBER}{_GAP}{_NUMBER})?[\s,;|"]*"""
)


class Columns(NamedTuple):
    """What an input tells about a host, beyond its name."""

    years: bool
    captures: bool


class Holdings(NamedTuple):
    columns: Columns
    # The host, its captures and its last year, each 0 if not known. A host may come up again.
    rows: Iterator[tuple[str, int, int]]


def read_holdings(name: str, advance: messages.Advance | None = None) -> Holdings:
    """The kind of input is found from its first lines."""
    place, blocks = shown(name), lines.read_blocks(name, advance)
    taken, head = [], b""
    for block in blocks:
        taken.append(block)
        head += block[1]
        if len(head) > _HEAD:
            break
    blocks = chain(taken, blocks)
    if contents.is_sketch(head):
        raise InputError(f"{place}: a sketch names no domains; give that archive's summary")
    if contents.is_index(head):
        raise InputError(f"{place}: a capture index; run cdx-summarize on it, and give the summary")
    parser: CellParser
    if contents.is_summary(head) or not head.strip():
        columns, parser = Columns(True, True), SummaryParser(place, Periods(YEARLY), TOTAL_KEYS)
    elif any(columns := _totals_columns(head)):
        periods = Periods(YEARLY if columns.years else NO_YEAR)
        parser = TotalsParser(place, periods, head, need_totals=columns.captures)
    else:
        messages.note(f"{place}: read as a plain list, with no counts or years")
        return Holdings(columns, ((host, 0, 0) for host in listed_hosts(place, blocks)))
    return Holdings(columns, chain.from_iterable(_rows(parser, blocks, columns)))


def _totals_columns(head: bytes) -> Columns:
    """Those that a header names, or else those that most of the first lines have."""
    sample = head[: 16 * _HEAD].decode(errors="replace").lstrip("\ufeff").split("\n")
    for line in takewhile(lambda line: "." not in line, sample):
        titles = set(re.findall(r"\w+", line.lower()))
        if "n_total" in titles:
            return Columns("year" in titles, True)
        if titled_column(line) and not titles & {"year", "captures", "urls"}:
            return Columns(False, False)  # a registry's numbers are not captures
    votes: Counter[Columns] = Counter()
    for line in [line for line in sample if "." in line or line.strip()[-1:].isdigit()]:
        row = _TOTALS_ROW.fullmatch(line[:500])
        votes[Columns(bool(row and row["year"]), bool(row and row["totals"]))] += 1
        if votes.total() == _SAMPLE_LINES:
            break
    return max(votes, key=lambda columns: (votes[columns], columns), default=Columns(False, False))


def _rows(
    parser: CellParser, blocks: Iterable[tuple[int, bytes]], columns: Columns
) -> Iterator[Iterator[tuple[str, int, int]]]:
    for number, text in blocks:
        cells = sorted(parser.parse(text, number))
        fields = b" ".join(with_captures(cells) if columns.captures else cells).split()
        hosts, years, counts = fields[::4], fields[1::4], map(int, fields[2::4])
        # Each host keeps the values of its last cell, which spares a loop over the cells.
        last_years = dict(zip(hosts, years, strict=True))
        running = dict(zip(hosts, accumulate(counts), strict=True)).values()
        captures = map(sub, running, chain([0], running))
        names = list(map(bytes.decode, last_years))
        if not _NORMAL_HOSTS.fullmatch(" ".join(names)):
            names = [normalize_host(name) or name for name in names]
        yield zip(names, captures, map(int, last_years.values()), strict=True)
