"""Gaps: the domains that other archives hold and ours lacks, most wanted first."""

from collections.abc import Generator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import repeat
from operator import lt
from typing import NamedTuple

from cdxtally import messages
from cdxtally.compare.gap_inputs import GapOptions, GapQuestion, read_inputs
from cdxtally.compare.holdings import KnownFacts
from cdxtally.execution.sorting import Sorter
from cdxtally.io.scratch import scratch_folder
from cdxtally.native import texts
from cdxtally.native.columns import (
    Column,
    Ids,
    Mask,
    both,
    negated,
    numbers_of,
    pick,
    take,
)
from cdxtally.native.groups import Memo
from cdxtally.summary import cells
from cdxtally.summary.columns import decimals, encode, separated, take_numbers
from cdxtally.summary.joining import Joined, join

MISSING, STALE, THIN = "missing", "stale", "thin"
_DESCENDING = bytes.maketrans(b"0123456789", b"9876543210")


class GapKind(NamedTuple):
    reason: str  # MISSING, STALE or THIN
    holders: tuple[int, ...]  # the positions of the archives that hold it; ours is 0


class GapColumns(NamedTuple):
    """A row for each of some gaps. Numbers are text, and 0 where an archive has or gives none."""

    domains: Column
    kinds: list[GapKind]
    kind_ids: Ids
    captures: list[Column]  # by archive, like the next two
    last_years: list[Column]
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
        endings, undecided = [f".{suffix}".encode() for suffix in lumped], 0
        ranks = Memo(_rank)
        for joined in join(cells.folded(by_domain.columns()), len(names), width=1):
            kinds = _kinds(joined, question)
            is_gap = negated(texts.equals(kinds, [b""]))
            if endings:
                may_be_ours = texts.ends_with(joined.hosts, endings)
                undecided += both(is_gap, may_be_ours).count(1)
                is_gap = both(is_gap, negated(may_be_ours))
            by_rank.add(_ranked(joined, kinds, is_gap, ranks))
        if undecided:
            messages.warn(f"domains left out, since our bare suffixes may hold them: {undecided:,}")
        for batch in filter(None, by_rank.columns()):
            yield _gap_columns(batch, facts)


def _kinds(joined: Joined, question: GapQuestion) -> Column:
    """Each row's reason and holders, such as `stale,0,2`. Empty for a row that is no gap."""
    if not (question.stale or question.thin):
        return pick(joined.holder_ids, [_kind(held, False, False) for held in joined.holder_sets])
    ratio = Fraction(str(question.thin or 0))
    ours, *others = (captures for [captures] in joined.counters)
    largest = map(max, repeat(0), *others)
    is_thin = map(lt, map(ratio.denominator.__mul__, ours), map(ratio.numerator.__mul__, largest))
    is_stale = map(lt, joined.last[0], repeat(question.stale or 0))
    holders = map(joined.holder_sets.__getitem__, numbers_of(joined.holder_ids))
    return list(map(_kind, holders, is_stale, is_thin))


@lru_cache(maxsize=4096)
def _kind(holders: tuple[int, ...], is_stale: bool, is_thin: bool) -> bytes:
    reason = MISSING if holders[0] else STALE if is_stale else THIN if is_thin else None
    return ",".join(map(str, [reason, *holders])).encode() if reason and holders[-1] else b""


def _ranked(joined: Joined, kinds: Column, is_gap: Mask, ranks: Memo[bytes]) -> Column:
    """Lines that sort by rank: `rank domain kind captures... years...`."""
    captures = [take_numbers(column, is_gap) for [column] in joined.counters]
    years = [take_numbers(column, is_gap) for column in joined.last]
    theirs = captures[1] if len(captures) == 2 else list(map(sum, zip(*captures[1:], strict=True)))
    counts = [_rank(b"%d" % (len(held) - (held[0] == 0))) for held in joined.holder_sets]
    rank = texts.join(
        [take(pick(joined.holder_ids, counts), is_gap), ranks.texts(decimals(theirs))]
    )
    names = take(joined.hosts, is_gap), take(kinds, is_gap)
    return separated(b" ", [rank, *names, *map(decimals, captures + years)])


def _rank(digits: bytes) -> bytes:
    """A text that sorts the sooner, the larger the number is."""
    return (b"%04d%b" % (len(digits), digits)).translate(_DESCENDING)


def _gap_columns(ranked: Column, facts: list[KnownFacts]) -> GapColumns:
    count = len(facts)
    domains, kinds, *numbers = (texts.fields(ranked, b" ", at, 1) for at in range(1, 3 + 2 * count))
    distinct, kind_ids = encode(kinds)
    parsed = [
        GapKind(reason.decode(), tuple(map(int, holders)))
        for reason, *holders in (kind.split(b",") for kind in distinct)
    ]
    return GapColumns(domains, parsed, kind_ids, numbers[:count], numbers[count:], facts)
