"""How much each change weighs, and the priority that a page's changes add up to.

The kind of the gravest change sets the priority, and the extent of all of them raises it: one
removed link can matter more than a few new captions.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import FURNITURE, Change, DiffRow, Filter, PageRegion
from cdxtally.apps.changes.text import words
from cdxtally.apps.changes.text.terms import Terms

SIGNIFICANT = 0.5
_DEMOTED_CEILING = 0.45
_WEIGHTS = {
    ("text", "removed"): 0.6,
    ("text", "replaced"): 0.55,
    ("text", "added"): 0.52,
    ("text", "moved"): 0.52,
    ("title", "replaced"): 0.65,
    ("link", "removed"): 0.62,
    ("link", "replaced"): 0.53,
    ("link", "added"): 0.5,
    ("image", "removed"): 0.6,
    ("image", "replaced"): 0.52,
    ("image", "added"): 0.5,
}
# Filters that guess keep more weight than those that know, so their rows are read first.
_DEMOTED_WEIGHTS = {
    Filter.TEMPLATE: 0.34,
    Filter.ALWAYS_CHANGING: 0.32,
    Filter.CUT_SHORT: 0.35,
    Filter.PARTIAL_CRAWL: 0.3,
    Filter.REPEATED: 0.3,
    Filter.CONTACT: 0.25,
    Filter.COPY_EDIT: 0.2,
    Filter.MOVED_FILE: 0.2,
    Filter.SIDE_BOX: 0.2,
    Filter.NAVIGATION: 0.2,
    Filter.ROLLING_LIST: 0.2,
    Filter.HEADER: 0.15,
    Filter.FOOTER: 0.15,
    Filter.ERROR_PAGE: 0.15,
    Filter.CAROUSEL: 0.12,
    Filter.NEWS_BOX: 0.12,
    Filter.REORDERING: 0.1,
    Filter.ASSET: 0.1,
    Filter.INVISIBLE: 0.01,
    Filter.ARCHIVE: 0.01,
    Filter.SESSION_TOKEN: 0.01,
}
_SURE_WEIGHT = 0.05
COMMITMENT = frozenset(
    words.fold(
        """not no never cannot dont must shall will may might should required prohibited all only
        without optional mandatory free pas jamais doit doivent peut interdit obligatoire sans
        nicht kein keine muss müssen darf kann verboten ohne nunca debe puede prohibido sin
        não deve pode non niet geen moet не нет"""
    )
)
_AMOUNT = re.compile(r"[$€£¥%]")
_ARCHIVE_NOTICE = re.compile(
    r"no longer (?:being )?(?:updated|maintained|available|supported)|historical material"
    r"|(?:page|site|content|information) (?:is|has been) (?:archived|discontinued|retired)"
    r"|archived? (?:content|page)|will be (?:decommissioned|retired|discontinued)",
    re.IGNORECASE,
)
_REASON_LIMIT = 3


class Verdict(NamedTuple):
    priority: float
    significant: bool
    reasons: list[str]
    filters: list[str]


def weigh_rows(rows: list[DiffRow], terms: Terms, page_url: str) -> None:
    _restore_furniture(rows, terms, page_url)
    for row in rows:
        for change in row.changes:
            weigh(change, terms)


def weigh(change: Change, terms: Terms) -> None:
    old, new = (change.old, change.new) if change.kind in ("text", "title") else change.edits[0]
    if change.filter and change.filter not in FURNITURE:
        change.weight = demoted_weight(change.filter)
        return
    before, after = terms.count(old), terms.count(new)
    lost, gained = before - after, after - before
    change.terms = tuple(sorted(lost + gained))
    if change.filter:
        change.weight = demoted_weight(change.filter) + (0.1 if lost else 0.03 if gained else 0)
        return
    boost = 0.6 * math.sqrt(lost.total()) + 0.2 * math.sqrt(gained.total())
    boost += 0.05 * math.sqrt((before & after).total())  # an edit beside a key term
    boost += _boost_for_content(change)
    change.weight = _raised(_WEIGHTS[change.kind, change.action], boost)


def _boost_for_content(change: Change) -> float:
    """A few words that alter what a sentence states outrank many that only add to the page."""
    if change.kind == "link":
        is_contact = change.old.startswith(("mailto:", "tel:"))
        return 0.25 if urls.is_document(change.old) or "data" in change.old or is_contact else 0.0
    if change.kind == "image":
        return 0.0
    if change.action == "moved":
        return 0.6
    differing = _differing_words(change.edits)
    # Words that only changed places, and the scraps of labels and buttons, add little.
    boost = 0.1 * math.log1p(len(differing))
    is_statement = max(len(change.old), len(change.new)) >= 30 or " | " in change.new
    if change.action == "replaced":
        has_number = any(word[-1].isdigit() for word in differing)
        boost += has_number * (0.4 if is_statement or _AMOUNT.search(change.new) else 0.05)
        boost += 0.4 * (not COMMITMENT.isdisjoint(differing) or "struck" in differing)
        boost += 0.3 * (words.addresses(change.old) != words.addresses(change.new))
    elif is_statement:
        boost += 0.1 + 0.15 * (not COMMITMENT.isdisjoint(differing))
    return boost


def demoted_weight(name: Filter) -> float:
    return _DEMOTED_WEIGHTS.get(name, _SURE_WEIGHT)


def demote(change: Change, name: Filter) -> None:
    change.filter = name
    change.weight = demoted_weight(name) + (0.1 if change.terms else 0)


def _raised(weight: float, boost: float, ceiling: float = 1.0) -> float:
    """Move part of the way to the ceiling. More is always higher, and never too high."""
    return weight + (ceiling - weight) * boost / (1 + boost)


def _restore_furniture(rows: list[DiffRow], terms: Terms, page_url: str) -> None:
    """Menus and side boxes churn, but what is taken out and not replaced is no churn."""
    unboxed = [row for row in rows if row.changes and row.first.box in (None, Filter.SIDE_BOX)]
    furniture = [c for row in unboxed for c in row.changes if c.filter in FURNITURE]
    if not furniture:
        return
    churning = {change.region for change in furniture if change.action != "removed"}
    targets = {link.key for row in rows if row.new for link in row.new.links}
    own_key = urls.resolve("", page_url)[1]
    for change in furniture:
        is_taken_out = change.action == "removed" and change.region not in churning
        if _is_new_notice(change) or (is_taken_out and _is_a_loss(change, terms, targets, own_key)):
            change.filter = None


def _is_new_notice(change: Change) -> bool:
    if change.kind != "text" or _ARCHIVE_NOTICE.search(change.old):
        return False
    return bool(_ARCHIVE_NOTICE.search(change.new))


def _is_a_loss(change: Change, terms: Terms, targets: set[str], own_key: str) -> bool:
    if change.kind == "text":
        return change.region == PageRegion.SIDE and len(change.old.split()) >= 15
    key = urls.resolve("", change.old)[1]
    if key in targets:
        return False
    if change.kind == "image":
        is_logo = "logo" in f"{urls.file_name(key)} {change.edits[0][0]}".lower()
        return change.region != PageRegion.FOOTER and not is_logo
    if key == own_key:
        change.summary += ", the menus' link to this page"
        return True
    is_in_margin = change.region in (PageRegion.SIDE, PageRegion.NAVIGATION)
    return (is_in_margin and urls.is_document(change.old)) or bool(terms.count(change.edits[0][0]))


def judge(changes: list[Change]) -> Verdict:
    """No amount of noise adds up to a significant change."""
    ranked = sorted(changes, key=lambda change: -change.weight)
    live = [change for change in ranked if not change.filter]
    filters = Counter(change.filter.value for change in ranked if change.filter)
    if live:
        priority = _raised(live[0].weight, _boost_for_extent(live))
    elif ranked:
        priority = _raised(ranked[0].weight, 0.02 * (len(filters) - 1), _DEMOTED_CEILING)
    else:
        priority = 0.0
    priority = round(priority, 3)
    return Verdict(priority, priority >= SIGNIFICANT, _reasons(ranked, live), list(filters))


def _boost_for_extent(live: list[Change]) -> float:
    """One edit made in ten places counts once, and words that only changed places not at all."""
    distinct = {(change.kind, change.edits): change.weight for change in reversed(live)}
    others = sum(weight - 0.48 for weight in sorted(distinct.values())[:-1])
    edits = [edit for change in live if change.kind == "text" for edit in change.edits]
    return 0.25 * math.sqrt(others) + 0.1 * math.sqrt(len(_differing_words(edits)))


def _differing_words(edits: Sequence[tuple[str, str]]) -> set[str]:
    old, new = (set(words.fold(" ".join(edit[side] for edit in edits))) for side in (0, 1))
    return old ^ new


def _reasons(ranked: list[Change], live: list[Change]) -> list[str]:
    live = sorted(live, key=lambda change: change.kind != "page")
    reasons = [
        change.summary
        if change.region == PageRegion.MAIN
        else f"{change.summary} ({change.region})"
        for change in live[:_REASON_LIMIT]
    ]
    if len(live) > _REASON_LIMIT:
        reasons.append(f"{len(live) - _REASON_LIMIT} more in the content")
    if terms := list(dict.fromkeys(term for change in live for term in change.terms)):
        reasons.append(f"key terms: {', '.join(terms[:8])}")
    examples: dict[Filter, Change] = {}
    for change in ranked:
        if change.filter:
            examples.setdefault(change.filter, change)
    if live and examples:
        reasons.append(f"also filtered: {', '.join(examples)}")
    elif examples:
        reasons += [f"demoted by {name}: {change.summary}" for name, change in examples.items()]
    return reasons or ["the two versions are identical"]
