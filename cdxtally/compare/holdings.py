"""What one archive holds of each host, from a summary, a totals file or a plain list."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from cdxtally import messages
from cdxtally.captures import contents
from cdxtally.names import shown
from cdxtally.native.columns import Column
from cdxtally.native.texts import join
from cdxtally.summary.cells import NO_PERIOD, collapse, with_captures
from cdxtally.summary.parsing import NO_YEAR, YEARLY, CellParser, Periods
from cdxtally.summary.reading import HEAD, open_text, parse_text
from cdxtally.summary.summary_file import SummaryParser
from cdxtally.summary.totals_file import TotalsParser
from cdxtally.urls.host_lists import listed_hosts
from cdxtally.urls.list_layouts import titled_column

_BATCH = 8192
_SAMPLE_LINES = 50
_GAP = r"""["']?[ \t,;|]++["']?"""
_NUMBER = r"\d[\d.,'’\xa0\u202f]{0,30}(?:[eE]\+?\d+)?"
_TOTALS_ROW = re.compile(
    rf"""[ \t,;|"]*+[^\s,;|"/]++(?P<year>{_GAP}(?:19|20)\d\d(?:\d\d)?)?"""
    rf"""(?P<totals>{_GAP}{_NUMBER}{_GAP}{_NUMBER})?[\s,;|"]*"""
)


class KnownFacts(NamedTuple):
    """What an input tells about a host, beyond its name."""

    years: bool
    captures: bool


class Holdings(NamedTuple):
    facts: KnownFacts
    # `host last_year captures`, with 0 for what is not known. A host may come up again.
    cells: Iterator[Column]


def read_holdings(name: str, tag: bytes, advance: messages.Advance | None = None) -> Holdings:
    """The kind of input is found from its first lines."""
    place = shown(name)
    head, chunks = open_text(name, advance)
    parser: CellParser
    if contents.is_summary(head) or not head.strip():
        parser = SummaryParser(place, Periods(YEARLY), ["n_total"], tag)
        facts = KnownFacts(True, True)
    elif any(facts := _facts_of_totals(head)):
        periods = Periods(YEARLY if facts.years else NO_YEAR)
        parser = TotalsParser(place, periods, head, need_totals=facts.captures, tag=tag)
    else:
        messages.note(f"{place}: read as a plain list, with no counts or years")
        hosts = listed_hosts(place, chunks, expected="a summary, totals or a list")
        return Holdings(facts, _listed_cells(hosts, tag))
    batches = (block.cells for block in parse_text(parser, chunks))
    return Holdings(
        facts, map(collapse, map(with_captures, batches) if facts.captures else batches)
    )


def _listed_cells(names: Iterator[str], tag: bytes) -> Iterator[Column]:
    rest = b" %b%b 0" % (NO_PERIOD, tag)
    while hosts := list(map(str.encode, islice(names, _BATCH))):
        yield join([hosts, rest])


def _facts_of_totals(head: bytes) -> KnownFacts:
    """Those that a header names, or else those that most of the first lines have."""
    sample = head[: 16 * HEAD].decode(errors="replace").lstrip("\ufeff").split("\n")
    for line in takewhile(lambda line: "." not in line, sample):
        titles = set(re.findall(r"\w+", line.lower()))
        if "n_total" in titles:
            return KnownFacts("year" in titles, True)
        if titled_column(line) and not titles & {"year", "captures", "urls"}:
            return KnownFacts(False, False)  # a registry's numbers are not captures
    votes: Counter[KnownFacts] = Counter()
    for line in [line for line in sample if "." in line or line.strip()[-1:].isdigit()]:
        row = _TOTALS_ROW.fullmatch(line[:500])
        votes[KnownFacts(bool(row and row["year"]), bool(row and row["totals"]))] += 1
        if votes.total() == _SAMPLE_LINES:
            break
    return max(votes, key=lambda facts: (votes[facts], facts), default=KnownFacts(False, False))
