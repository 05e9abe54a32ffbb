"""Gaps written out: as a CSV table, as bare domains, or as seeds for a crawler."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cdxtally import messages
from cdxtally.compare.gaps import GapColumns, GapKind
from cdxtally.io.csv_columns import csv_cells
from cdxtally.io.lines import join_lines
from cdxtally.io.outputs import csv_row
from cdxtally.native.columns import Column, pick, to_list
from cdxtally.native.texts import choose, equals, render
from cdxtally.summary.columns import separated
from cdxtally.urls import hosts, suffixes

# A name that can be looked up. Only the labels left of the domain are the owner's to choose.
_SITE = re.compile(
    rb"(?=.{,253}\Z)(?:[a-z0-9-][a-z0-9_-]{,62}\.)*[a-z0-9][a-z0-9-]{,62}(?<!-)\.[a-z][a-z0-9-]{1,62}"
)
_SHOWN = 3


def as_csv(gaps: Iterable[GapColumns], labels: Sequence[str]) -> Iterator[bytes]:
    """The header waits for the first gap, so that a damaged input leaves none behind."""
    titles = [f"{label}_{what}" for label in labels for what in ("captures", "last_year")]
    header = _csv(["domain", "reason", "holders", "held_by", *titles]) + b"\n"
    for batch in gaps:
        yield header + render([_csv_lines(batch, labels), b"\n"])
        header = b""
    yield header


def _csv_lines(gaps: GapColumns, labels: Sequence[str]) -> Column:
    def described(kind: GapKind) -> bytes:
        others = [labels[at] for at in kind.holders if at]
        return _csv([kind.reason, len(others), " AND ".join(others)])

    columns = [csv_cells(gaps.domains), pick(gaps.kind_ids, list(map(described, gaps.kinds)))]
    for at, (facts, years) in enumerate(zip(gaps.facts, gaps.last_years, strict=True)):
        uncounted = [b"" if at in kind.holders else b"0" for kind in gaps.kinds]
        columns.append(gaps.captures[at] if facts.captures else pick(gaps.kind_ids, uncounted))
        columns.append(choose(equals(years, [b"0"]), b"", years))
    return separated(b",", columns)


def _csv(values: Sequence[object]) -> bytes:
    return csv_row(values)[:-1].encode(errors="backslashreplace")


def as_hosts(gaps: Iterable[GapColumns]) -> Iterator[bytes]:
    return (render([batch.domains, b"\n"]) for batch in gaps)


def as_seeds(gaps: Iterable[GapColumns], cut_to_two_labels: bool) -> Iterator[bytes]:
    """Plain HTTP, since a site on HTTPS redirects there, and the reverse does not hold."""
    examples: list[str] = []
    skipped = 0
    for batch in gaps:
        seeds = []
        for domain in to_list(batch.domains):
            name = domain.decode()
            if _SITE.fullmatch(domain) and not (cut_to_two_labels and suffixes.is_shared_row(name)):
                seeds.append(b"http://%b/" % domain)
            elif _is_real_address(name):
                seeds.append((b"http://[%b]/" if ":" in name else b"http://%b/") % domain)
            else:
                examples += [name][: _SHOWN - len(examples)]
                skipped += 1
        yield join_lines(seeds)
    if skipped:
        messages.warn(
            f"no seed for {messages.some(skipped, 'row')} that cannot be crawled, such as "
            f"{', '.join(examples)}; --format hosts lists every row"
        )


def _is_real_address(name: str) -> bool:
    from ipaddress import ip_address

    try:
        return hosts.is_address(name) and not ip_address(name).is_unspecified
    except ValueError:
        return False
