"""The same change on many pages of a site, found by counting and without any rule.

Each change has marks: hashes of the edit alone, of the edit with its whole paragraph, and of its
place. The scan counts the pages that have each mark, which is that mark's spread.
"""

from collections.abc import Mapping
from hashlib import blake2b
from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing import scoring
from cdxtally.apps.changes.model import Change, Comparison, Filter

_MARKED_CHANGES = 300  # a page with more was rewritten, and its lighter changes do not decide
_GROUP_PAGES = 3
# A paragraph that changed alike on this many pages belongs to the template.
_TEMPLATE_PAGES, _TEMPLATE_SHARE, _SURELY_TEMPLATE = 5, 0.25, 50
_SLOT_PAGES, _SLOT_SHARE = 20, 0.5
# Each page has its own date, count or token, so for these only the kind of change is shared.
_NEVER_ALIKE = (Filter.DATE, Filter.COUNTER, Filter.SESSION_TOKEN, Filter.INVISIBLE, Filter.ASSET)

Spread = Mapping[str, int]


class Group(NamedTuple):
    name: str
    summary: str


class _Marks(NamedTuple):
    edit: str
    whole: str  # empty where it does not apply, like the two below
    slot: str
    kind: str


def site_mark(url: str) -> str:
    """The mark that all the pages of a site have, changed or not."""
    return _mark(urls.host(url))


def marks_of(comparison: Comparison) -> set[str]:
    return {mark for _, marks in _marked(comparison) for mark in marks if mark}


def _mark(*parts: object) -> str:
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
    if not any(sides):
        edit = ((change.summary, ""),)
    edit_mark = _mark(site, change.kind, change.action, edit)
    if change.filter:
        kind = _mark(site, change.filter.value)
        return _Marks("" if change.filter in _NEVER_ALIKE else edit_mark, "", "", kind)
    whole = _mark(site, "whole", sides) if change.kind not in ("page", "file") else ""
    return _Marks(edit_mark, whole, _mark(site, "slot", change.slot) if change.slot else "", "")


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
    live = [(change, marks) for change, marks in marked if not change.filter]
    return _group_of_edit(live, spread) if live else _group_of_noise(marked, spread)


def _group_of_edit(live: list[tuple[Change, _Marks]], spread: Spread) -> Group | None:
    """A page with a change of its own is in no group, since groups get skimmed."""
    change, marks = min(live, key=lambda item: (spread.get(item[1].edit, 0), item[1].edit))
    return Group(marks.edit, change.summary) if spread.get(marks.edit, 0) >= _GROUP_PAGES else None


def _group_of_noise(marked: list[tuple[Change, _Marks]], spread: Spread) -> Group | None:
    candidates = []
    for change, marks in marked:
        alike, general = spread.get(marks.edit, 0), marks.kind or marks.slot
        # A box that draws its items at random would otherwise make a group of each item.
        if alike >= max(_GROUP_PAGES, spread.get(general, 0) / 5):
            group = Group(marks.edit, f"{change.filter}: {change.summary}")
            candidates.append((change.filter == Filter.REPEATED, True, alike, change.weight, group))
        elif (pages := spread.get(general, 0)) >= _GROUP_PAGES:
            group = Group(general, f"{change.filter}: such as {change.summary}")
            candidates.append(
                (change.filter == Filter.REPEATED, False, pages, change.weight, group)
            )
    return max(candidates)[-1] if candidates else None
