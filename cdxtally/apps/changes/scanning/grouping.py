"""The same change on many pages of a site, found by counting and without any rule.

Each change has marks: hashes of the edit alone, of the edit with its whole paragraph, and of its
place. The scan counts the pages that have each mark, which is that mark's spread.
"""

from collections.abc import Mapping
from hashlib import blake2b
from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing import scoring
from cdxtally.apps.changes.model import FURNITURE, Change, Comparison, Filter
from cdxtally.apps.changes.text import words

_MARKED_CHANGES = 300  # a page with more was rewritten, and its lighter changes do not decide
_GROUP_PAGES = 3
# A paragraph that changed alike on this many pages belongs to the template.
_TEMPLATE_PAGES, _TEMPLATE_SHARE, _SURELY_TEMPLATE = 5, 0.25, 50
_SLOT_PAGES, _SLOT_SHARE = 20, 0.5
# Each page has its own date, count or token, so for these only the kind of change is shared.
_NEVER_ALIKE = (Filter.DATE, Filter.COUNTER, Filter.SESSION_TOKEN, Filter.INVISIBLE, Filter.ASSET)
# These guess at an editor's work, so one page's is not hidden behind another's.
_EDITORIAL = (Filter.COPY_EDIT, Filter.CONTACT, Filter.MOVED_FILE, Filter.REORDERING)

Spread = Mapping[str, int]


class Group(NamedTuple):
    name: str
    summary: str  # true of each of its pages
    is_one_edit: bool = True  # and not just one kind of event, such as a page's removal


class _Marks(NamedTuple):
    edit: str
    whole: str  # empty where it does not apply, like the two below
    slot: str
    kind: str


def site_mark(url: str) -> str:
    """The mark that all the pages of a site have, changed or not."""
    return mark(urls.host(url))


def marks_of(comparison: Comparison) -> set[str]:
    return {mark for _, marks in _marked(comparison) for mark in marks if mark}


def mark(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def _marked(comparison: Comparison) -> list[tuple[Change, _Marks]]:
    site = urls.host(comparison.url)
    changes = sorted(comparison.changes, key=lambda change: -change.weight)[:_MARKED_CHANGES]
    return [(change, _marks(site, change)) for change in changes]


def _marks(site: str, change: Change) -> _Marks:
    sides = change.old, change.new
    if change.kind in ("link", "image"):
        sides = urls.resolve("", change.old)[1], urls.resolve("", change.new)[1]
    edit = change.edits if change.kind in ("text", "title") else sides
    if not any(sides) or (change.kind in ("text", "title") and not _speaks_for_itself(change)):
        edit = ((change.summary, ""), *change.edits)
    edit_mark = mark(site, change.kind, change.action, edit)
    if change.filter:
        kind = mark(site, change.filter.value)
        return _Marks("" if change.filter in _NEVER_ALIKE else edit_mark, "", "", kind)
    whole = mark(site, "whole", sides) if change.kind not in ("page", "file") else ""
    return _Marks(edit_mark, whole, mark(site, "slot", change.slot) if change.slot else "", "")


def _speaks_for_itself(change: Change) -> bool:
    """Whether the same edit in other sentences is the same change. "10" to "50" is not."""
    if change.action == "moved":
        return False
    edited = words.fold(" ".join(old + " " + new for old, new in change.edits))
    return any(word.isalpha() and (len(word) > 4 or not word.isascii()) for word in edited)


def _shared_summary(change: Change) -> str:
    """Without the words around the edit, which are one page's own."""
    if change.kind not in ("text", "title") or not _speaks_for_itself(change):
        return change.summary
    old, new = max(change.edits, key=lambda edit: len(edit[0] + edit[1]))
    more = f" and {len(change.edits) - 1} more" if len(change.edits) > 1 else ""
    if old and new:
        return f"“{words.shorten(old)}” became “{words.shorten(new)}”{more}"
    return words.describe(old, new) + more


def settle(comparison: Comparison, spread: Spread) -> Group | None:
    """Demote the changes that belong to the site's template, and name the page's group."""
    site_pages = spread.get(site_mark(comparison.url), 0)
    marked = _marked(comparison)
    for change, marks in marked:
        pages = spread.get(marks.whole, 0)
        if pages >= min(_SURELY_TEMPLATE, max(_TEMPLATE_PAGES, _TEMPLATE_SHARE * site_pages)):
            scoring.demote(change, Filter.REPEATED)
            change.summary += f" (the same on {pages} pages)"
        elif spread.get(marks.slot, 0) >= max(_SLOT_PAGES, _SLOT_SHARE * site_pages):
            scoring.demote(change, Filter.REPEATED)
            change.summary += f" (this box changed on {spread[marks.slot]} pages)"
    if any(_is_its_own(change, marks, spread, site_pages) for change, marks in marked):
        return None  # groups get skimmed
    live = [(change, marks) for change, marks in marked if not change.filter]
    return _group_of_edits(live) if live else _group_of_noise(marked, spread)


def _is_its_own(change: Change, marks: _Marks, spread: Spread, site_pages: int) -> bool:
    if spread.get(marks.edit, 0) >= _GROUP_PAGES:
        return False
    if change.filter in FURNITURE:  # unless that part differs on most pages
        return spread.get(marks.kind, 0) < max(_SLOT_PAGES, _SLOT_SHARE * site_pages)
    return not change.filter or change.filter in _EDITORIAL


def _group_of_edits(live: list[tuple[Change, _Marks]]) -> Group:
    """The pages of a group have all their edits in common, so that one can stand for them."""
    edits = {marks.edit: change for change, marks in live}
    first = max(sorted(edits), key=lambda name: edits[name].action == "removed")
    others = f"; {len(edits) - 1} more in the content" if len(edits) > 1 else ""
    name = mark(*sorted(edits)) if others else first
    return Group(name, _shared_summary(edits[first]) + others, edits[first].kind != "page")


def _group_of_noise(marked: list[tuple[Change, _Marks]], spread: Spread) -> Group | None:
    candidates = []
    for change, marks in marked:
        is_template = change.filter == Filter.REPEATED
        alike, general = spread.get(marks.edit, 0), marks.kind or marks.slot
        # A box that draws its items at random would otherwise make a group of each item.
        if alike >= max(_GROUP_PAGES, spread.get(general, 0) / 5):
            group = Group(marks.edit, f"{change.filter}: {_shared_summary(change)}")
            candidates.append((is_template, True, alike, change.weight, group))
        elif (pages := spread.get(general, 0)) >= _GROUP_PAGES and change.filter not in _EDITORIAL:
            group = Group(general, f"{change.filter}: not alike on all; on one, {change.summary}")
            candidates.append((is_template, False, pages, change.weight, group))
    return max(candidates)[-1] if candidates else None
