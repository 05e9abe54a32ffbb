"""Two versions in, one Comparison out. The steps are in the order in which they run."""

import hashlib
import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing import events, scoring
from cdxtally.apps.changes.comparing.alignment import align_blocks
from cdxtally.apps.changes.comparing.differences import find_changes
from cdxtally.apps.changes.comparing.events import State, page_change
from cdxtally.apps.changes.comparing.filters import apply_filters, text_filter
from cdxtally.apps.changes.model import (
    Action,
    Block,
    Change,
    Comparison,
    CutShort,
    DiffRow,
    Filter,
    Page,
    Unreadable,
    Version,
)
from cdxtally.apps.changes.pages.decoding import decode, is_html
from cdxtally.apps.changes.pages.page import declared_url, has_archive_markup, read_page
from cdxtally.apps.changes.pages.parsing import PAGE_LIMIT, parse
from cdxtally.apps.changes.pages.pdf import is_cut_off, is_pdf, read_pdf
from cdxtally.apps.changes.rules import RuleBook, Rules
from cdxtally.apps.changes.text import stamps, words
from cdxtally.apps.changes.text.spelling import Lexicon

_NO_PAGE = Page("", "", [])


class _Source(NamedTuple):
    version: Version
    html: str
    tree: LexborHTMLParser | None  # None unless it is HTML
    url: str


def compare(old: Version, new: Version, book: RuleBook) -> Comparison:
    try:
        return _compare(_open(old), _open(new), book)
    except Unreadable as error:
        return unreadable(new.url, error)


def appearance(version: Version, action: Action, book: RuleBook) -> Comparison:
    """The comparison for a URL that was added or removed."""
    page = page_of(version, book)
    comparison = Comparison(_name(page, version.url), version.url)
    comparison.event = "added" if action == "added" else "removed"
    state = events.state_of(version, page)
    noun = "page" if page and not is_pdf(version.body) else "file"
    if state != State():
        change = page_change(action, f"{action} {state}", 0, Filter.ERROR_PAGE)
    elif not page and urls.is_asset(version.url, version.media_type):
        change = page_change(action, f"file {action}", 0, Filter.ASSET)
    elif action == "added":
        change = page_change(action, f"{noun} added: the earlier crawl does not have it", 0.5)
    else:
        change = page_change(action, f"{noun} removed: the later crawl does not have it", 0.8)
    if not change.filter:
        change.terms = tuple(book.for_url(version.url).terms.count(comparison.title))
        change.weight += 0.05 * bool(change.terms)
    comparison.page_changes = [change]
    for block in page.blocks if page else []:
        comparison.rows.append(DiffRow(None, block) if action == "added" else DiffRow(block, None))
    return comparison


def page_of(version: Version, book: RuleBook) -> Page | None:
    source = _open(version)
    return _read(source, source.url, book.for_url(source.url))


def unreadable(url: str, cause: object) -> Comparison:
    """What cannot be compared cannot be called harmless, so it ranks as just significant."""
    change = page_change("replaced", f"not compared: {cause}", scoring.SIGNIFICANT)
    if isinstance(cause, CutShort):
        scoring.demote(change, Filter.CUT_SHORT)
    return Comparison(_name(None, url), url, "unreadable", [change])


def _open(version: Version) -> _Source:
    if not is_html(version.body, version.media_type):
        return _Source(version, "", None, version.url)
    if len(version.body) > PAGE_LIMIT:
        raise Unreadable(f"the page is larger than {PAGE_LIMIT >> 20} MB")
    html = decode(version.body, version.media_type)
    tree = parse(html)
    return _Source(version, html, tree, version.url or declared_url(tree))


def _read(source: _Source, url: str, rules: Rules) -> Page | None:
    if source.tree:
        return read_page(source.tree, url, rules)
    return read_pdf(source.version.body) if is_pdf(source.version.body) else None


def _name(page: Page | None, url: str) -> str:
    names = (page.title, page.headline) if page else ()
    return words.shorten(next(filter(words.is_visible, names), urls.file_name(url)), 300)


def _compare(old: _Source, new: _Source, book: RuleBook) -> Comparison:
    if is_cut_off(old.version.body, new.version.body):
        raise CutShort("one copy of the PDF lacks its end")
    url = new.url or old.url
    rules = book.for_url(url)
    before, after = _read(old, old.url or url, rules), _read(new, url, rules)
    old_state, new_state = events.state_of(old.version, before), events.state_of(new.version, after)
    comparison = Comparison(_name(after if after and new_state == State() else before, url), url)
    if before or after:
        comparison.rows = align_blocks((before or _NO_PAGE).blocks, (after or _NO_PAGE).blocks)
    if old_state != State() or new_state != State():
        _compare_states(comparison, old_state, new_state, new.version)
    elif before and after:
        _compare_pages(comparison, before, after, rules, new.version.time)
        robots = f"{before.robots} {old.version.robots}", f"{after.robots} {new.version.robots}"
        comparison.page_changes += events.robots_changes(*robots)
    elif before and not new.version.body.strip():
        comparison.page_changes.append(page_change("removed", "all content removed", 0.9))
    elif (old_hash := digest(old.version)) != (new_hash := digest(new.version)):
        comparison.page_changes.append(_file_change(old_hash, new_hash, new.version))
    if not comparison.changes and old.html != new.html:
        comparison.page_changes.append(_markup_change(old, new, new_state))
    elif not (comparison.changes or old.tree) and before and old.version.body != new.version.body:
        comparison.page_changes.append(_same_text(old.version, new.version))
    return comparison


def _compare_states(comparison: Comparison, old: State, new: State, version: Version) -> None:
    if found := events.state_change(old, new, version):
        comparison.event, change = found
        if urls.is_asset(comparison.url):
            scoring.demote(change, Filter.ASSET)
        comparison.page_changes.append(change)


def _compare_pages(comparison: Comparison, old: Page, new: Page, rules: Rules, time: str) -> None:
    find_changes(comparison.rows)
    apply_filters(comparison.rows, old, new, rules, time)
    scoring.weigh_rows(comparison.rows, rules.terms, comparison.url)
    if old.title != new.title:
        comparison.page_changes.append(_title_change(old, new, comparison.url, rules))


def _title_change(old: Page, new: Page, url: str, rules: Rules) -> Change:
    summary = f"title: {words.describe(old.title, new.title)}"
    change = Change("title", "replaced", old.title, new.title, summary)
    change.edits = words.edits(old.title, new.title)
    lexicon = Lexicon(new.language)
    change.filter = text_filter(old.title, new.title, rules, lexicon, Block("title", ""))
    if not change.filter and _keeps_its_name(old, new, url):
        change.filter = Filter.HEADER
    scoring.weigh(change, rules.terms)
    return change


def _keeps_its_name(old: Page, new: Page, url: str) -> bool:
    """Whether only the site's name changed, around the part of the title that is the page's."""
    before, after = (set(re.split(r"\s+[|:»·•/–—-]+\s+|: ", page.title)) for page in (old, new))
    if stamps.without_versions(old.title) == stamps.without_versions(new.title):
        return True
    if old.headline and new.headline and old.headline != new.headline:
        return False
    name = old.headline or new.headline or urls.file_name(url).partition(".")[0]
    headline = set(words.fold(name))
    if any(set(words.fold(part)) == headline for part in after - before):
        return True  # the title took up the headline

    def likeness(part: str) -> float:
        named = set(words.fold(part))
        return len(named & headline) / max(1, len(named | headline))

    return any(
        likeness(part) >= max(0.3, *map(likeness, before | after)) for part in before & after
    )


def _same_text(old: Version, new: Version) -> Change:
    summary = "the PDF's text and pictures are the same; its drawings were not compared"
    change = Change("file", "replaced", digest(old), digest(new), summary)
    change.filter, change.weight = Filter.INVISIBLE, 0.2
    return change


def digest(version: Version) -> str:
    return version.digest or hashlib.sha256(version.body).hexdigest()


def _file_change(old_hash: str, new_hash: str, version: Version) -> Change:
    change = Change("file", "replaced", old_hash, new_hash, "the file's hash changed", weight=0.55)
    if urls.is_asset(version.url, version.media_type):
        scoring.demote(change, Filter.ASSET)
    return change


def _markup_change(old: _Source, new: _Source, state: State) -> Change:
    name, summary = Filter.INVISIBLE, "only markup, scripts or hidden fields changed"
    if state != State():
        name, summary = Filter.ERROR_PAGE, f"still {state}"
    elif has_archive_markup(old.html) or has_archive_markup(new.html):
        name, summary = Filter.ARCHIVE, "only markup changed, and the archive has added its own"
    change = Change("markup", "replaced", "", "", summary)
    scoring.demote(change, name)
    return change
