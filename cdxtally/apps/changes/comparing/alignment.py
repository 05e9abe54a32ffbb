"""Two pages' blocks side by side: which stayed, moved, were edited, came or went."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable

from rapidfuzz import fuzz
from rapidfuzz.distance import Postfix, Prefix

from cdxtally.apps.changes.model import Block, DiffRow, Filter, PageRegion
from cdxtally.apps.changes.text import words

_SIMILAR = 55
_REACH = 15  # how far from its own place a block looks for its edited self


def align_blocks(old: list[Block], new: list[Block]) -> list[DiffRow]:
    rows = _aligned(old, new, set())
    # An item that crossed a heading is what moved, although moving the heading is as short.
    crossed = {id(row.old) for row in regrouped(rows) if not row.moved}
    return _aligned(old, new, crossed) if crossed else rows


def regrouped(rows: list[DiffRow]) -> list[DiffRow]:
    """The items that went from one section to another, such as from "Banned" to "Allowed"."""
    if not any(row.moved for row in rows):
        return []
    lasting = {row.old.section for row in rows if row.old}
    lasting &= {row.new.section for row in rows if row.new}
    texts = Counter(row.new.text for row in rows if row.new)

    def has_crossed(old: Block, new: Block) -> bool:
        if old.section == new.section or not lasting >= {old.section, new.section}:
            return False
        is_item = new.tag in ("li", "tr", "dd") or (new.tag == "p" and len(new.text) < 60)
        is_content = new.region == PageRegion.MAIN and new.box in (None, Filter.ROLLING_LIST)
        is_named = old.text == new.text and texts[new.text] == 1 and old.section and new.section
        return bool(is_item and is_content and is_named)

    return [row for row in rows if row.old and row.new and has_crossed(row.old, row.new)]


def _aligned(old: list[Block], new: list[Block], movers: set[int]) -> list[DiffRow]:
    before = [id(block) if id(block) in movers else _identity(block) for block in old]
    runs = words.align(before, [_identity(block) for block in new])
    gone = [block for run in runs if not run.equal for block in old[run.old]]
    come = [block for run in runs if not run.equal for block in new[run.new]]
    origins = _match(gone, come, lambda block: (_identity(block), block.region == PageRegion.MAIN))
    moved = origins.keys() | {id(block) for block in origins.values()}

    def arrived(block: Block) -> DiffRow:
        return DiffRow(origins[id(block)], block, moved=True, is_displaced=True)

    rows: list[DiffRow] = []
    for run in runs:
        if run.equal:
            rows += map(DiffRow, old[run.old], new[run.new])
            continue
        edited = _pair_edits(
            [block for block in old[run.old] if id(block) not in moved],
            [block for block in new[run.new] if id(block) not in moved],
        )
        arrivals = deque(block for block in new[run.new] if id(block) in origins)
        for row in edited:
            while arrivals and row.new and arrivals[0].position < row.new.position:
                rows.append(arrived(arrivals.popleft()))
            rows.append(row)
        rows += map(arrived, arrivals)
    return _rejoin_strays(rows)


def _identity(block: Block) -> Hashable:
    """A paragraph that is now hidden, or only in a news box, is not the same paragraph.

    Nor is a heading the same as its entry in a menu.
    """
    box = None if block.box == Filter.ROLLING_LIST else block.box
    return block.text, box, block.is_heading, *[link.key for link in block.links]


def _match(
    old: list[Block], new: list[Block], key: Callable[[Block], Hashable]
) -> dict[int, Block]:
    """For the `id` of each new block that has one, an old block with the same key."""
    waiting: defaultdict[Hashable, deque[Block]] = defaultdict(deque)
    for block in old:
        waiting[key(block)].append(block)
    return {id(block): twins.popleft() for block in new if (twins := waiting.get(key(block)))}


def _pair_edits(old: list[Block], new: list[Block]) -> list[DiffRow]:
    rows: list[DiffRow] = []
    old_at = new_at = 0
    for old_next, new_next in [*_similar_pairs(old, new), (len(old), len(new))]:
        rows += _pair_by_place(old[old_at:old_next], new[new_at:new_next])
        if old_next < len(old):
            rows.append(DiffRow(old[old_next], new[new_next]))
        old_at, new_at = old_next + 1, new_next + 1
    return rows


def _similar_pairs(old: list[Block], new: list[Block]) -> list[tuple[int, int]]:
    """The most alike first, as long as they keep both pages' order."""
    candidates = []
    for at, block in enumerate(old):
        middle = at * len(new) // len(old)
        for other in range(max(0, middle - _REACH), min(len(new), middle + _REACH + 1)):
            if _are_peers(block, new[other]) and (score := _likeness(block, new[other])):
                candidates.append((-score, at, other))
    pairs: list[tuple[int, int]] = []
    for _, at, other in sorted(candidates):
        place = bisect_left(pairs, (at, -1))
        follows = place == 0 or pairs[place - 1][1] < other
        precedes = place == len(pairs) or (pairs[place][0] > at and pairs[place][1] > other)
        if follows and precedes:
            pairs.insert(place, (at, other))
    return pairs


def _likeness(old: Block, new: Block) -> float:
    if not (old.text or new.text):
        return fuzz.ratio(old.links[0].key[-200:], new.links[0].key[-200:], score_cutoff=_SIMILAR)
    before, after = old.text[:600], new.text[:600]
    shared_ends = Prefix.similarity(before, after) + Postfix.similarity(old.text, new.text)
    score = fuzz.ratio(before, after, score_cutoff=_SIMILAR)
    # A paragraph that grew a lot, or lost most of itself, still starts or ends the same.
    return max(score, _SIMILAR) + min(shared_ends, 60) / 4 if score or shared_ends > 25 else 0


def _are_peers(old: Block, new: Block) -> bool:
    if (old.box == Filter.INVISIBLE) != (new.box == Filter.INVISIBLE):
        return False
    if old.text == new.text:
        return True
    in_other_boxes = old.box and new.box and old.box != new.box
    return not in_other_boxes and (old.region == PageRegion.MAIN) == (new.region == PageRegion.MAIN)


def _pair_by_place(old: list[Block], new: list[Block]) -> list[DiffRow]:
    """Blocks that are not alike still pair up when one took exactly the other's place."""
    if len(old) == len(new):
        pairs = list(zip(old, new, strict=True))
        if all(a.tag == b.tag and a.box == b.box and _are_peers(a, b) for a, b in pairs):
            return [DiffRow(a, b) for a, b in pairs]
    return [DiffRow(block, None) for block in old] + [DiffRow(None, block) for block in new]


def _rejoin_strays(rows: list[DiffRow]) -> list[DiffRow]:
    """Pair blocks that moved while a number or a link in them changed."""

    def wording(block: Block) -> Hashable:
        letters = re.sub(r"[\W\d]+", "", block.text).casefold()
        is_telling = len(letters) >= 20
        return (letters, block.region, block.box) if is_telling else id(block)

    gone = [row.old for row in rows if row.old and not row.new]
    come = [row.new for row in rows if row.new and not row.old]
    origins = _match(gone, come, wording)
    taken = {id(block) for block in origins.values()}
    return [
        DiffRow(origins[id(row.new)], row.new, is_displaced=True) if id(row.new) in origins else row
        for row in rows
        if id(row.old) not in taken
    ]
