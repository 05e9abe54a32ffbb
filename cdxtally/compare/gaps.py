"""Gaps: the domains that other archives hold and ours lacks, most wanted first."""

from collections.abc import Generator, Iterator, Sequence
from fractions import Fraction
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from cdxtally import messages
from cdxtally.compare.holdings import Columns, read_holdings
from cdxtally.compare.scope import EVERYTHING, Scope
from cdxtally.errors import InputError
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Sorter, Stream
from cdxtally.io.scratch import scratch_folder
from cdxtally.names import shown
from cdxtally.urls import hosts, suffixes

MISSING, STALE, THIN = "missing", "stale", "thin"
_BATCH = 2048
_DESCENDING = bytes.maketrans(b"0123456789", b"9876543210")

_Held = dict[int, tuple[int, int]]  # captures and last year, by the archive's position


class Holding(NamedTuple):
    """What one archive has of one domain. None: its file does not say, as a plain list does not."""

    captures: int | None
    last_year: int | None


class Gap(NamedTuple):
    domain: str
    reason: str  # MISSING, STALE or THIN
    holdings: tuple[Holding | None, ...]  # ours, then each other's; None if it lacks the domain

    @property
    def holders(self) -> int:
        """How many others hold it."""
        return sum(holding is not None for holding in self.holdings[1:])

    @property
    def captures(self) -> int:
        """How many captures the others have together."""
        return sum(holding.captures or 0 for holding in self.holdings[1:] if holding)


class _Input(NamedTuple):
    columns: Columns
    suffix_rows: set[str]  # such as `co.uk`
    has_long_rows: bool  # of three labels or more
    has_long_hosts: bool  # before the host rule


def find_gaps(
    ours: str,
    others: Sequence[str],
    host_rule: str = "lvl2",
    stale: int | None = None,
    thin: Fraction | float | None = None,
    scope: Scope = EVERYTHING,
    memory: int = DEFAULT_MEMORY,
    tmp_dir: str | None = None,
    advance: messages.Advance | None = None,
) -> Generator[Gap, None, None]:
    """Gaps by their holders, then by their captures, then by name.

    The inputs are summaries, totals or plain lists, in any order and of any size. A damaged one
    fails before the first gap is given. Of `scope`, only the TLDs apply.
    """
    with scratch_folder(tmp_dir) as folder:
        by_domain, by_rank = Sorter(folder, memory // 4), Sorter(folder, memory // 4)
        read = [_add_input(ours, 0, host_rule, scope, by_domain, advance)]
        _check_ours(ours, read[0].columns, stale, thin)
        for position, name in enumerate(others, 1):
            read.append(_add_input(name, position, host_rule, scope, by_domain, advance))
        lumped = _lumped_rows(ours, read[0], read[1:])
        ratio = Fraction(str(thin or 0))
        _add_all(by_rank, _ranked(by_domain.sorted(), lumped, stale or 0, ratio))
        columns = [each.columns for each in read]
        for line in chain.from_iterable(by_rank.sorted()):
            yield _gap(line, columns)


def _check_ours(
    name: str, columns: Columns, stale: int | None, thin: Fraction | float | None
) -> None:
    if (stale and not columns.years) or (thin and not columns.captures):
        lack, flag = ("years", "--stale") if stale and not columns.years else ("counts", "--thin")
        raise InputError(f"{shown(name)}: it has no {lack} for {flag}; give our summary")


def _add_all(sorter: Sorter, lines: Iterator[bytes]) -> int:
    count = 0
    while batch := list(islice(lines, _BATCH)):
        sorter.add(batch)
        count += len(batch)
    return count


def _add_input(
    name: str,
    position: int,
    host_rule: str,
    scope: Scope,
    sorter: Sorter,
    advance: messages.Advance | None,
) -> _Input:
    """Adds lines that read `domain position captures last_year`."""
    columns, rows = read_holdings(name, advance)
    to_row = hosts.row_rule(host_rule)
    bare: set[str] = set()
    has_long_hosts = has_long_rows = False

    def lines() -> Iterator[bytes]:
        nonlocal has_long_hosts, has_long_rows
        for host, captures, year in rows:
            row = host
            if host.count(".") > 1 and not hosts.is_address(host):  # no rule changes the others
                row, has_long_hosts = to_row(host), True
                has_long_rows = has_long_rows or row.count(".") > 1
            if host == hosts.UNKNOWN_HOST or (scope.tlds and not scope.takes_host(host)):
                continue
            if suffixes.is_shared_row(row):
                bare.add(row)
            yield f"{row} {position} {captures} {year}".encode()

    if not _add_all(sorter, lines()):
        messages.warn(f"{shown(name)}: no domains{' within --tld' if scope.tlds else ''}")
    if bare:
        _warn_of_suffixes(name, sorted(bare), host_rule)
    return _Input(columns, bare, has_long_rows, has_long_hosts)


def _lumped_rows(name: str, ours: _Input, others: Sequence[_Input]) -> set[str]:
    """Our rows that stand for every domain below them, since our hosts were cut to two labels."""
    # A list of names is taken as it stands, unless a bare suffix shows that it was cut too.
    is_cut = (any(ours.columns) or ours.suffix_rows) and not ours.has_long_hosts
    if not (is_cut and any(other.has_long_rows for other in others)):
        return set()
    messages.warn(
        f"{shown(name)}: no row has more than two labels, so it may hold longer names "
        "unseen; use --aggregatehosts lvl2, or summarise again with --fullhost"
    )
    return ours.suffix_rows


def _warn_of_suffixes(name: str, rows: list[str], host_rule: str) -> None:
    some = ", ".join(rows[:3]) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")
    where = "here and in cdx-summarize" if host_rule == "lvl2" else "in cdx-summarize"
    messages.warn(
        f"{shown(name)}: a row that is a bare public suffix ({some}) may stand for many "
        f"sites; --aggregatehosts publicsuffixlist, {where}, keeps them apart"
    )


def _ranked(stream: Stream, lumped: set[str], stale: int, thin: Fraction) -> Iterator[bytes]:
    """A line for each gap, which starts with its rank."""
    undecided = 0
    for domain, group in groupby(map(bytes.split, chain.from_iterable(stream)), itemgetter(0)):
        rows = list(group)
        if rows[0][1] == b"0" and (rows[-1][1] == b"0" or not (stale or thin)):
            continue  # we hold it, and that settles it
        held: _Held = {}
        for _, archive, count, year in rows:
            captures, last_year = held.get(position := int(archive), (0, 0))
            held[position] = captures + int(count), max(last_year, int(year))
        theirs = [captures for position, (captures, _) in held.items() if position]
        if not (reason := _reason(held.get(0), max(theirs), stale, thin)):
            continue
        if lumped and reason == MISSING and hosts.second_level(domain.decode()) in lumped:
            undecided += 1
            continue
        total = b"%d" % sum(theirs)
        rank = (b"%06d%04d%b" % (len(theirs), len(total), total)).translate(_DESCENDING)
        numbers = [b"%d %d %d" % (position, *counts) for position, counts in held.items()]
        yield b" ".join([rank, domain, reason.encode(), *numbers])
    if undecided:
        messages.warn(f"domains left out, since our bare suffixes may hold them: {undecided:,}")


def _reason(ours: tuple[int, int] | None, largest: int, stale: int, thin: Fraction) -> str | None:
    if ours is None:
        return MISSING
    captures, last_year = ours
    if last_year < stale:
        return STALE
    return THIN if captures * thin.denominator < largest * thin.numerator else None


def _gap(line: bytes, columns: Sequence[Columns]) -> Gap:
    _, domain, reason, *numbers = line.decode().split(" ")
    holdings: list[Holding | None] = [None] * len(columns)
    for at in range(0, len(numbers), 3):
        position, captures, year = map(int, numbers[at : at + 3])
        holdings[position] = Holding(captures if columns[position].captures else None, year or None)
    return Gap(domain, reason, tuple(holdings))
