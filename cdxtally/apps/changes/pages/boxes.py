"""Boxes whose content changes by itself: carousels, news boxes, widgets and the archive's own."""

import re

from cdxtally.apps.changes.model import Block, Filter, Region
from cdxtally.apps.changes.pages.blocks import INLINE, Container
from cdxtally.apps.changes.pages.layout import Layout
from cdxtally.apps.changes.pages.names import Hint
from cdxtally.apps.changes.text import noise

_NEWS = (
    r"news(room)?|headlines|stories|articles|(blog )?posts|blog( entries)?|events|tweets"
    r"|(press|news) releases|announcements|noticias|eventos"
)
_NEWS_HEADING = re.compile(
    rf"((the |our )?(\w+ )?(latest|recent|upcoming|top|featured|related|more|other|últimas) )?"
    rf"({_NEWS})( (and|&) \w+)?|(the )?latest( from .{{1,30}}| \w+)?|recent(ly)? (updates|added)"
    r"|in the news|what'?s (new|happening|hot)|(most )?(popular|viewed|read)( \w+)?"
    r"|trending( \w+)?|from (the|our) blog|you (may|might) also like|tweets by .{1,30}",
    re.IGNORECASE,
)
_ROTATING_HEADING = re.compile(
    r"(\w+ ){1,3}of the (day|week|month)|did you know|(in the )?spotlight|featured( \w+)?"
    r"|random \w+|(today'?s|daily) \w+",
    re.IGNORECASE,
)
_STAMP_LIMIT, _WIDGET_LIMIT = 120, 400  # characters
_BOX_HINTS = {
    Hint.CAROUSEL,
    Hint.FEATURE,
    Hint.FEED,
    Hint.NEWS,
    Hint.WIDGET,
    Hint.STAMP,
    Hint.COUNTER,
    Hint.NUMBER,
}
_FIXED = {
    Hint.SELECTED: Filter.SELECTOR,
    Hint.ARCHIVE: Filter.ARCHIVE,
}


def assign_boxes(layout: Layout) -> None:
    """Later steps are surer than earlier ones, and overwrite them."""
    for part in layout.unsure:
        _mark(layout.blocks_in(part), Filter.SIDE_BOX)
    for part in layout.containers:
        if _is_dated_list(layout, part):
            _mark(layout.blocks_in(part), Filter.ROLLING_LIST)
    _mark_by_heading(layout)
    for part in reversed(layout.hinted):
        if box := _box_of(layout, part):
            _mark(layout.blocks_in(part), box)
    for part in layout.hinted:
        if Hint.HIDDEN in part.hints and not _hides_whole_page(layout, part):
            _mark(layout.blocks_in(part), Filter.INVISIBLE)
    for part in layout.hinted:
        for hint, box in _FIXED.items():
            if hint in part.hints:
                _mark(layout.blocks_in(part), box)


def _box_of(layout: Layout, part: Container) -> Filter | None:
    if part.hints.isdisjoint(_BOX_HINTS):
        return None
    hints, share = part.hints, layout.prose_share(part)
    if layout.wraps_main(part) or (part.holds(layout.headline) and share > 0.5):
        return None
    if Hint.CAROUSEL in hints:
        return Filter.CAROUSEL
    if part.holds(layout.headline):
        return None
    blocks = layout.blocks_in(part)
    if Hint.FEED in hints and (share < 0.3 or any(block.links for block in blocks)):
        return Filter.NEWS_BOX
    if Hint.NEWS in hints and _are_teasers(blocks):
        # On a page that is nothing but news, an item that goes missing is a change.
        is_the_page = share > 0.7 and blocks[0].region == Region.MAIN
        return Filter.ROLLING_LIST if is_the_page else Filter.NEWS_BOX
    # A name such as "cost-sharing" or "climate-feedback" may just be a section's subject.
    is_content = any(b.region == Region.MAIN and noise.is_statement(b.text) for b in blocks)
    if Hint.WIDGET in hints and layout.prose_in(part) < _WIDGET_LIMIT and not is_content:
        return Filter.WIDGET
    if Hint.FEATURE in hints and any(block.links for block in blocks) and share < 0.5:
        return Filter.CAROUSEL
    if is_content:
        return None
    if layout.text_in(part) < _STAMP_LIMIT and blocks[0].box in (None, Filter.SIDE_BOX):
        if Hint.COUNTER in hints or (Hint.NUMBER in hints and not _is_statistic(layout, part)):
            return Filter.COUNTER
        if Hint.STAMP in hints:
            return Filter.DATE
    return None


def _is_statistic(layout: Layout, part: Container) -> bool:
    """Whether the words that go with a number say that it counts something other than visits."""
    blocks = layout.blocks_in(part)
    if part.tag in INLINE:
        beside = layout.blocks[max(0, part.start - 1) : part.end + 1]
        blocks = [block for block in beside if block.tag in INLINE or len(block.text) < 40]
    label = " ".join(block.text for block in blocks if not block.is_heading)
    return any(map(str.isalpha, label)) and not noise.is_about_the_visit(label)


def _hides_whole_page(layout: Layout, part: Container) -> bool:
    """Some sites hide the page until a script has run."""
    is_declared_main = layout.main is not layout.root and layout.wraps_main(part)
    return is_declared_main or (part.holds(layout.headline) and layout.prose_share(part) > 0.8)


def _are_teasers(blocks: list[Block]) -> bool:
    """Linked headlines, perhaps with a date and a summary each. Not prose with links in it."""
    headlines = sum(
        (bool(block.linked) and block.linked >= 0.4 * len(block.text))
        or any(link.text and block.text.startswith(link.text) for link in block.links)
        for block in blocks
    )
    return headlines >= 2 and len(blocks) <= 6 * headlines


def _is_dated_list(layout: Layout, part: Container) -> bool:
    items = part.children
    if len(items) < 3 or not layout.link_share(part) > 0.1:
        return False
    if layout.blocks[part.start].region != Region.MAIN:
        return False
    sample = [item for item in items[:12] if item.tag == items[-2].tag]
    dated = 0
    for item in sample:
        blocks = layout.blocks_in(item)
        if len(blocks) <= 8 and any(block.linked for block in blocks):
            dated += any(noise.has_date(block.text[:200]) for block in blocks)
    return dated >= max(3, 0.75 * len(sample))


def _mark_by_heading(layout: Layout) -> None:
    for index, block in enumerate(layout.blocks):
        if len(block.text) > 50 or index == layout.headline:
            continue
        if not block.is_heading and (block.links or block.tag in ("li", "tr")):
            continue
        label = block.text.replace("’", "'").strip(" :?!»")
        if _NEWS_HEADING.fullmatch(label):
            section = _section_under(layout, index)
            is_aside = block.region != Region.MAIN or block.box == Filter.SIDE_BOX
            is_list = "news" in label.lower() and all(item.tag == "li" for item in section[1:])
            if is_aside or is_list or _are_teasers(section) or _are_dated(section[1:]):
                _mark(section, Filter.NEWS_BOX)
        elif _ROTATING_HEADING.fullmatch(label):
            section = _section_under(layout, index)
            if len(section) <= 12:
                _mark(section, Filter.CAROUSEL)


def _are_dated(blocks: list[Block]) -> bool:
    dated = sum(block.tag == "li" and noise.has_date(block.text) for block in blocks)
    return dated >= 2 and dated >= len(blocks) - 1


def _section_under(layout: Layout, index: int) -> list[Block]:
    """A heading and what it heads: up to its peer, or the end of the element that holds both."""
    parent = layout.root
    while inner := next((c for c in parent.children if c.start <= index < c.end - 1), None):
        parent = inner
    heading = layout.blocks[index]
    level = heading.tag if heading.is_heading else "h6"
    section = [heading]
    for block in layout.blocks[index + 1 : min(parent.end, index + 200)]:
        if block.region != heading.region:
            break
        if block.is_heading and block.tag <= level and not block.is_mostly_links:
            break
        # Prose that follows the list of headlines belongs to the page again.
        ends_list = section[-1].tag == "li" and block.tag == "p" and not block.is_mostly_links
        if ends_list and parent.start < index:
            break
        section.append(block)
    return section


def _mark(blocks: list[Block], box: Filter) -> None:
    for block in blocks:
        block.box = box
