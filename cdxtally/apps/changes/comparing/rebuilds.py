"""What a page suffers when its site is rebuilt, and which only shows across its rows.

The words are regrouped, labels come and go, and cross-references are lost, while the page says
what it said.
"""

import re
from itertools import groupby

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing.turnover import unclaimed
from cdxtally.apps.changes.model import Change, DiffRow, Filter, Page, PageRegion
from cdxtally.apps.changes.rules import Rules
from cdxtally.apps.changes.text import wording, words
from cdxtally.apps.changes.text.spelling import Lexicon

_UNLINKED = 3  # single words. An editor takes the links off fewer at once
_PHRASE = 4  # words that are too many to turn up elsewhere by chance
_LONGEST_RUN = 20_000  # characters
_SAME_WORDS = (Filter.INVISIBLE, Filter.COPY_EDIT)
_LIST_NUMBER = re.compile(r"(?<!\S)\d\d?[.)](?= [A-Z])")
_RELEASE = re.compile(r"\d+(?:\.\d+){2,}|(?:(?<=[a-z]-)|(?<=\bv))\d+\.\d+\b")


def filter_rebuilding(
    rows: list[DiffRow], old: Page, new: Page, rules: Rules, lexicon: Lexicon
) -> None:
    _filter_regrouped_text(rows, lexicon)
    _filter_moved_sentences(rows)
    _filter_moved_pictures(rows)
    _filter_cross_references(rows, rules)
    _filter_release_number(rows, old.title, new.title)


def _filter_regrouped_text(rows: list[DiffRow], lexicon: Lexicon) -> None:
    """The same words in other elements: a paragraph split in two, or a table made a grid."""
    for has_changes, group in groupby(rows, lambda row: bool(row.changes)):
        if not has_changes:
            continue
        run = list(group)
        texts = [change for change in unclaimed(run) if change.kind == "text"]
        is_in_place = all(row.old and row.new and row.old.tag == row.new.tag for row in run)
        if not texts or is_in_place:
            continue
        # Another filter may have claimed a piece of the text that, by itself, looks like noise.
        seen = [row for row in run if all(block.box != Filter.INVISIBLE for block in row.blocks)]
        found = _alike([c.old for c in texts], [c.new for c in texts], lexicon) or _alike(
            [row.old.text for row in seen if row.old],
            [row.new.text for row in seen if row.new],
            lexicon,
        )
        for change in texts:
            change.filter = found


def _alike(before: list[str], after: list[str], lexicon: Lexicon) -> Filter | None:
    old, new = (_LIST_NUMBER.sub("", " ".join(side)).strip() for side in (before, after))
    if words.fold(old) == words.fold(new):
        return Filter.INVISIBLE
    is_comparable = old and new and len(old) < _LONGEST_RUN
    return Filter.COPY_EDIT if is_comparable and wording.is_copy_edit(old, new, lexicon) else None


def _filter_moved_sentences(rows: list[DiffRow]) -> None:
    """Sentences that went from one paragraph to another. Two that traded places are news."""
    prose = [row for row in rows if not (row.first.is_step or row.first.is_code or row.first.cells)]
    texts = [c for c in unclaimed(prose) if c.kind == "text" and c.region == PageRegion.MAIN]
    sides = [(_sentences(change.old), _sentences(change.new)) for change in texts]
    gone = {sentence for old, new in sides for sentence in old - new}
    moved = gone.intersection(sentence for old, new in sides for sentence in new - old)
    for change, (old, new) in zip(texts, sides, strict=True):
        is_one_way = old < new or new < old
        if is_one_way and all(len(each) >= _PHRASE and each in moved for each in old ^ new):
            change.filter = Filter.REORDERING


def _sentences(text: str) -> set[tuple[str, ...]]:
    return {tuple(words.fold(part)) for part in re.split(r"(?<=[.!?])\s", text)} - {()}


def _filter_moved_pictures(rows: list[DiffRow]) -> None:
    """A picture that left one place and came to another, with its name and its description."""
    places: dict[tuple[str, ...], list[Change]] = {}
    for change in unclaimed(rows):
        if change.kind == "image" and change.action != "replaced":
            address = change.old or change.new
            name = urls.file_name(address), address.partition("?")[2]  # a query may pick it
            places.setdefault((*name, "".join(change.edits[0])), []).append(change)
    for changes in places.values():
        gone = [urls.editions_in(change.old) for change in changes if change.old]
        if gone == [urls.editions_in(change.new) for change in changes if change.new]:
            for change in changes:
                change.filter = Filter.MOVED_FILE


def _filter_cross_references(rows: list[DiffRow], rules: Rules) -> None:
    """Words that stayed became a link, or lost one that a program had made."""
    unlinked = []
    for row in rows:
        for change in unclaimed([row]):
            if change.kind != "link" or urls.is_document(change.old or change.new):
                continue
            old, new = change.edits[0]
            if change.action == "added" and new and _had_words(row, new):
                change.filter = Filter.COPY_EDIT
            elif change.action == "removed" and old and row.new and not rules.terms.count(old):
                if "#" in change.old and old in row.new.text:
                    change.filter = Filter.COPY_EDIT
                elif re.fullmatch(r"[!-~]+", old):
                    unlinked.append(change)
    for change in unlinked if len(unlinked) >= _UNLINKED else ():
        change.filter = Filter.COPY_EDIT


def _had_words(row: DiffRow, label: str) -> bool:
    """A whole line that became a link offers something new, as a link to a document does."""
    if any(c.kind == "text" and c.filter in _SAME_WORDS for c in row.changes):
        return True
    text = row.old.text if row.old else ""
    return label in text and (len(label) < 0.7 * len(text) or " " not in label)


def _filter_release_number(rows: list[DiffRow], old_title: str, new_title: str) -> None:
    """The version that the title gives is the site's, wherever else the page repeats it."""
    pairs = zip(_RELEASE.findall(old_title), _RELEASE.findall(new_title), strict=False)
    before, after = max(pairs, key=lambda pair: pair[0] != pair[1], default=("", ""))
    if not after:
        return
    title = " ".join(words.fold(new_title))
    for change in unclaimed(rows):
        if change.kind == "text" and after in change.new:
            is_label = not change.old and " ".join(words.fold(change.new)) in title
            if is_label or change.old.replace(before, after) == change.new:
                change.filter = Filter.DATE
