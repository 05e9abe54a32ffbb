"""The filters: each names the reason why a change is probably noise. None removes a change."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from urllib.parse import unquote

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing.rebuilds import filter_rebuilding
from cdxtally.apps.changes.comparing.redesigns import filter_redesign, is_redesigned
from cdxtally.apps.changes.comparing.turnover import (
    box_of,
    filter_prompts,
    filter_turnover,
    unclaimed,
)
from cdxtally.apps.changes.model import Block, Change, DiffRow, Filter, Link, Page, PageRegion
from cdxtally.apps.changes.rules import Rules
from cdxtally.apps.changes.text import counters, dates, noise, stamps, wording, words
from cdxtally.apps.changes.text.spelling import Lexicon

_ALWAYS_NOISE = (Filter.SELECTOR, Filter.ARCHIVE, Filter.INVISIBLE, Filter.NAVIGATION)
_COMMIT_ADDRESS = re.compile(r"(/commits?)?[/=]([\da-f]{7})[\da-f]*/?$")


def apply_filters(rows: list[DiffRow], old: Page, new: Page, rules: Rules, captured: str) -> None:
    lexicon = _lexicon(rows, new.language or old.language)
    label = ""
    for row, previous in zip(rows, [None, *rows], strict=False):
        label = _label(row.first, previous.first if previous else None, label)
        if row.changes:
            _filter_row(row, label, rules, lexicon, captured)
    _filter_labelled_counters(rows)
    filter_turnover(rows)
    filter_prompts(rows)
    filter_rebuilding(rows, old, new, rules, lexicon)
    if is_redesigned(old, new):
        filter_redesign(rows, old, new)
    for change in unclaimed(rows):
        if change.region != PageRegion.MAIN:
            change.filter = Filter(change.region)


def _label(block: Block, previous: Block | None, previous_label: str) -> str:
    """What says what a bare value means: its table's first row, the line before, or the heading."""
    if block.columns:
        return " | ".join(block.columns)
    if block.tag == "tr":
        return previous_label if previous and previous.tag == "tr" else block.text
    line = previous.text if previous and len(previous.text) < 60 else ""
    if line.endswith(":") or (previous and not previous.links and stamps.names_a_deadline(line)):
        return line
    if previous and previous.tag in ("dt", "th", "td"):
        return previous.text[:200]
    return block.section


def _filter_labelled_counters(rows: list[DiffRow]) -> None:
    """A bare number with a line such as "Followers" above or below it."""
    for pair in pairwise(rows):
        for number, label in (pair, pair[::-1]):
            if not number.changes or label.changes or label.first.is_heading:
                continue
            is_bare = all(re.fullmatch(r"\d[\d,. ]*[KM]?", block.text) for block in number.blocks)
            if is_bare and counters.names_a_counter(label.first.text):
                for change in unclaimed([number]):
                    change.filter = Filter.COUNTER


def _lexicon(rows: list[DiffRow], language: str) -> Lexicon:
    @cache  # gathered only if a spelling fix is suspected
    def lasting_words() -> set[str]:
        old = words.fold(" ".join(row.old.text for row in rows if row.old))
        return set(old).intersection(words.fold(" ".join(r.new.text for r in rows if r.new)))

    return Lexicon(language, lambda word: "".join(words.fold(word)) in lasting_words())


def _filter_row(row: DiffRow, label: str, rules: Rules, lexicon: Lexicon, captured: str) -> None:
    box, block = box_of(row), row.first
    for change in row.changes:
        if box in _ALWAYS_NOISE or (box == Filter.NEWS_BOX and block.region != PageRegion.MAIN):
            change.filter = box
        elif change.action == "moved":
            continue
        elif change.kind == "text" and not change.filter:
            change.filter = text_filter(change.old, change.new, rules, lexicon, block, label)
            is_step = row.is_displaced and block.is_heading  # a numbered one, which changed places
            if is_step and wording.is_renumbered(change.old, change.new):
                change.filter = None
            if row.old and row.new and row.old.cells and row.new.cells:
                change.filter = _cell_filter(row.old, row.new, change.filter)
            is_date = change.filter == Filter.DATE
            if is_date and stamps.announces(change.old, change.new, lexicon.language, captured):
                change.filter = None  # an event's date, however like a byline
        elif _is_sign(row, change):
            change.filter = None
        elif not change.filter:
            change.filter = _link_filter(change, rules) or _stamp_link(row, change, lexicon)
        if box == Filter.WIDGET:  # last, since "date" or "counter" tells the analyst more
            change.filter = change.filter or box


def _is_sign(row: DiffRow, change: Change) -> bool:
    """An icon that says something else of the words beside it, as a tick or a cross does."""
    if change.filter != Filter.DECORATION or not all(change.edits[0]) or not row.first.text:
        return False
    is_alone = all(len(block.links) == 1 for block in row.blocks)
    old, new = map(words.fold, change.edits[0])
    return is_alone and old != new and not urls.is_badge(change.new)


def _cell_filter(old: Block, new: Block, found: Filter | None) -> Filter | None:
    """In a table, place carries meaning, and so does a sign that prose would pass over."""
    if old.columns != new.columns and old.columns and new.columns:
        before, after = (sorted(zip(b.columns, b.cells, strict=True)) for b in (old, new))
        return Filter.REORDERING if before == after else found
    if found not in (Filter.COPY_EDIT, Filter.REORDERING) or len(old.cells) != len(new.cells):
        return found
    signs = [["" if words.fold(c) else c.strip("-–—") or "-" for c in b.cells] for b in (old, new)]
    return found if found == Filter.COPY_EDIT and signs[0] == signs[1] else None


def _stamp_link(row: DiffRow, change: Change, lexicon: Lexicon) -> Filter | None:
    """A stamp's links lead to its commit, its author or the page's history."""
    if row.first.is_mostly_links and row.first.region != PageRegion.MAIN:  # a menu's item
        return None

    def is_in_stamp(block: Block) -> bool:
        rest = stamps.without_stamps(block.text, lexicon.language, _links_to_commit(block))
        is_left = words.fold(rest) and (change.edits[0][0] or change.edits[0][1]) in rest
        return rest != block.text and not (is_left or urls.is_document(change.old))

    if all(len(block.text) < 400 and is_in_stamp(block) for block in row.blocks):
        return Filter.DATE
    return Filter.FOOTER if all(stamps.is_small_print(b.text) for b in row.blocks) else None


def text_filter(
    old: str, new: str, rules: Rules, lexicon: Lexicon, block: Block, label: str = ""
) -> Filter | None:
    """Masks add up, so a line whose date and counter both changed is still explained."""
    old, new = words.plain(old), words.plain(new)
    if old == new:
        return Filter.INVISIBLE
    found = None
    for name, masked_old, masked_new in _masked(old, new, rules, block, label, lexicon.language):
        if _blanks(old, masked_old) != _blanks(new, masked_new):
            found = name
        old, new = masked_old, masked_new
        if found and words.fold(old) == words.fold(new):
            return found
    is_new_button = block.tag == "button" and not old and len(new) < 30
    has_link = bool(block.links)
    if is_new_button or all(noise.is_control(text, has_link) for text in (old, new) if text):
        return Filter.WIDGET
    if all(stamps.is_small_print(text) for text in (old, new) if text):
        return Filter.FOOTER
    if (block.is_heading or block.tag == "title" or old[:1].isalpha()) and wording.is_renumbered(
        old, new
    ):
        return Filter.COPY_EDIT
    if block.is_code:
        return Filter.COPY_EDIT if wording.is_same_code(old, new) else None
    if wording.is_reordering(old, new):
        return Filter.REORDERING
    is_whole_block = not (old and new)
    if is_whole_block and words.fold(old or new):
        return None
    return (found or Filter.COPY_EDIT) if wording.is_copy_edit(old, new, lexicon) else None


def _blanks(text: str, masked: str) -> list[str]:
    """The words that a mask took out."""
    if text == masked:
        return []
    before, after = words.fold(text), words.fold(masked)
    return [word for run in words.align(before, after) if not run.equal for word in before[run.old]]


def _masked(
    old: str, new: str, rules: Rules, block: Block, label: str, language: str
) -> Iterator[tuple[Filter, str, str]]:
    for known in rules.known:
        old, new = known.cancel(old, new)
    yield Filter.KNOWN, old, new
    for pattern in rules.patterns:
        old, new = pattern.sub(" ", old), pattern.sub(" ", new)
    yield Filter.PATTERN, old, new
    links_to_commit = _links_to_commit(block)
    if links_to_commit or noise.is_maskable(old, new):
        is_link = block.linked > len(block.text) / 3
        is_file = any(map(_is_named_as_its_file, block.links))
        setting = noise.Setting(
            label, block.tag == "tr", is_link, language, is_file, links_to_commit, block.spans[:20]
        )
        for name, mask in noise.MASKS.items():
            old, new = mask(old, setting), mask(new, setting)
            if name == Filter.DATE:
                old, new = dates.with_order_of(new, old), dates.with_order_of(old, new)
            yield name, old, new
    if block.box in (Filter.DATE, Filter.COUNTER):
        old, new = noise.mask_numbers(old, language), noise.mask_numbers(new, language)
        yield block.box, old, new


def _links_to_commit(block: Block) -> bool:
    """In a list or a table, commits are the content."""
    return block.tag not in ("li", "tr") and any(
        (found := _COMMIT_ADDRESS.search(link.url)) and (found[1] or found[2] in link.text)
        for link in block.links
    )


def _is_named_as_its_file(link: Link) -> bool:
    """Listings cut a long name short, and end a folder's with a slash."""
    name = link.text.rstrip("/.>").rpartition("/")[2]
    own = unquote(urls.file_name(link.url.removesuffix("index.html")))
    return bool(name) and own.startswith(name)


def _link_filter(change: Change, rules: Rules) -> Filter | None:
    addresses, labels = (change.old, change.new), change.edits[0]
    for known in rules.known:
        for sides in (addresses, labels):
            old, new = known.cancel(*sides)
            if (old, new) != sides and words.fold(old) == words.fold(new):
                return Filter.KNOWN
    for pattern in rules.patterns:
        old, new = (pattern.sub("", side) for side in addresses)
        is_explained = change.action != "replaced" or old == new
        if is_explained and all(pattern.search(side) for side in addresses if side):
            return Filter.PATTERN
    if all(noise.is_control(label) for label in labels if label) and any(labels):
        return Filter.WIDGET
    return None
