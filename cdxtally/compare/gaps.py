"""Gaps: the domains that other archives hold and ours lacks, most wanted first."""

from collections.abc import Generator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import compress, repeat
from operator import lt
from typing import NamedTuple

from cdxtally import messages
from cdxtally.compare.gap_inputs import GapOptions, GapQuestion, read_inputs
from cdxtally.compare.holdings import KnownFacts
from cdxtally.execution.sorting import Batch, Sorter
from cdxtally.io.scratch import scratch_folder
from cdxtally.summary import cells
from cdxtally.summary.columns import Numbers, as_columns, render, take
from cdxtally.summary.joining import Joined, join

MISSING, STALE, THIN = "missing", "stale", "thin"
_DESCENDING = bytes.maketrans(b"0123456789", b"9876543210")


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


class GapKind(NamedTuple):
    reason: str  # MISSING, STALE or THIN
    holders: tuple[int, ...]  # the positions of the archives that hold it; ours is 0


class GapColumns(NamedTuple):
    """A row for each of some gaps. A number is 0 where an archive lacks it, or does not say."""

    domains: list[bytes]
    kinds: list[GapKind]
    kind_ids: Numbers
    captures: list[Numbers]  # by archive, like the next two
    last_years: list[Numbers]
    facts: list[KnownFacts]


def find_gaps(
    names: Sequence[str],
    question: GapQuestion,
    options: GapOptions,
    advance: messages.Advance | None = None,
) -> Generator[GapColumns, None, None]:
    """What the first input lacks: by the number of holders, then by their captures, then by name.

    The inputs are summaries, totals or plain lists, in any order and of any size. A damaged one
    fails before the first gap is given.
    """
    with scratch_folder(options.tmp_dir) as folder:
        by_domain, by_rank = (Sorter(folder, options.memory // 4) for _ in range(2))
        facts, lumped = read_inputs(names, question, options.jobs, by_domain, advance)
        endings, undecided = tuple(f".{suffix}".encode() for suffix in lumped), 0
        for joined in join(cells.folded(by_domain.sorted()), len(names), width=1):
            kinds = _kinds(joined, question)
            rows = list(compress(range(len(kinds)), kinds))
            if endings:
                certain = [row for row in rows if not joined.hosts[row].endswith(endings)]
                undecided += len(rows) - len(certain)
                rows = certain
            by_rank.add(_ranked(joined, rows, take(kinds, rows)))
        if undecided:
            messages.warn(f"domains left out, since our bare suffixes may hold them: {undecided:,}")
        for batch in filter(None, by_rank.sorted()):
            yield _gap_columns(batch, facts)


def _kinds(joined: Joined, question: GapQuestion) -> list[bytes]:
    """Each row's reason and holders, such as `stale,0,2`. Empty for a row that is no gap."""
    if not (question.stale or question.thin):
        return take([_kind(held, False, False) for held in joined.holder_sets], joined.holder_ids)
    ratio = Fraction(str(question.thin or 0))
    ours, *others = (captures for [captures] in joined.counters)
    largest = map(max, repeat(0), *others)
    is_thin = map(lt, map(ratio.denominator.__mul__, ours), map(ratio.numerator.__mul__, largest))
    is_stale = map(lt, joined.last[0], repeat(question.stale or 0))
    return list(map(_kind, take(joined.holder_sets, joined.holder_ids), is_stale, is_thin))


@lru_cache(maxsize=4096)
def _kind(holders: tuple[int, ...], is_stale: bool, is_thin: bool) -> bytes:
    reason = MISSING if holders[0] else STALE if is_stale else THIN if is_thin else None
    return ",".join(map(str, [reason, *holders])).encode() if reason and holders[-1] else b""


def _ranked(joined: Joined, rows: list[int], kinds: list[bytes]) -> Batch:
    """Lines that sort by rank, in the form of cells: `rank|domain kind captures... years...`."""
    captures = [take(column, rows) for [column] in joined.counters]
    numbers = captures + [take(column, rows) for column in joined.last]
    holders = [len(held) - (held[0] == 0) for held in joined.holder_sets]
    theirs = captures[1] if len(captures) == 2 else map(sum, zip(*captures[1:], strict=True))
    ranks = list(map(_rank, take(holders, take(joined.holder_ids, rows)), theirs))
    pieces = [b"", b"|", *[b" "] * (1 + len(numbers)), b""]
    return render(pieces, [ranks, take(joined.hosts, rows), kinds, *numbers])


@lru_cache(maxsize=1 << 14)
def _rank(holders: int, captures: int) -> bytes:
    total = b"%d" % captures
    return (b"%06d%04d%b" % (holders, len(total), total)).translate(_DESCENDING)


def _gap_columns(ranked: Batch, facts: list[KnownFacts]) -> GapColumns:
    table = as_columns(ranked)
    domains = [name.partition(b"|")[2] for name in table.hosts]
    kinds = [
        GapKind(reason.decode(), tuple(map(int, holders)))
        for reason, *holders in (kind.split(b",") for kind in table.periods)
    ]
    captures, years = table.counters[: len(facts)], table.counters[len(facts) :]
    return GapColumns(domains, kinds, table.period_ids, captures, years, facts)
