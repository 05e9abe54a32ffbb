"""Boxes whose content changes by itself: carousels, news boxes, widgets and the archive's own."""

import re
from itertools import groupby

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, Filter, PageRegion
from cdxtally.apps.changes.pages import teasers
from cdxtally.apps.changes.pages.blocks import INLINE
from cdxtally.apps.changes.pages.containers import Container
from cdxtally.apps.changes.pages.layout import PageLayout
from cdxtally.apps.changes.pages.names import Hint
from cdxtally.apps.changes.text import dates, noise

_NEWS = (
    r"news(room)?|headlines|stories|articles|(blog )?posts|blog( entries)?|events|tweets"
    r"|(press|news) releases|announcements|noticias|eventos"
)
_NEWS_HEADING = re.compile(
    rf"((the |our )?(\w+ )?(latest|recent|upcoming|top|featured|related|more|other|últimas) )?"
    rf"({_NEWS})( (and|&) \w+)?|(the )?latest( from .{{1,30}}| \w+)?|recent(ly)? (updates|added)"
    r"|in the news|what'?s (new|happening|hot)|(most )?(popular|viewed|read)( \w+)?"
    r"|trending( \w+)?|from (the|our) blog|you (may|might) also like|tweets by .{1,30}"
    r"|(read|up) next|(keep|continue) reading|recommended( for you| \w+)?|more (from|like) .{1,30}"
    r"|à la une|(dernières |nos )?actualités|(derniers )?articles|aktuelles|новости",
    re.IGNORECASE,
)
# The stems of "related", "also" and "may interest you".
_RELATED_HEADING = re.compile(
    r"\b(?:relat(?:ed|er)|relaci|correlat|gerelateerd|simila|ähnlich|verwandt|associés|liés|connexes"
    r"|int[eé]ress?[aei]|(?:also|aussi|également|auch|también|também|anche|ook)\b"
    r"|också|også|myös|także|również|powiązan|podobn|souvisej|kapcsolódó|ilgili|также|похож|по теме"
    r"|même (?:sujet|thème)"
    r"|zum thema|aller plus loin"
    r"|(?:weitere|neueste|autres|otr[oa]s|m[aá]i?s|altr[ie]) (?:art[ií]|beitr|meld|not[ií]|actu))"
    r"|関連|相关|相關|관련|ذات صلة",
    re.IGNORECASE,
)
_ROTATING_HEADING = re.compile(
    r"(\w+ ){1,3}of the (day|week|month)|did you know|(in the )?spotlight|featured( \w+)?"
    r"|random \w+|(today'?s|daily) \w+",
    re.IGNORECASE,
)
_COOKIES = re.compile(
    r"cookie|témoins|traceurs|eväste|\bkakor|informasjonskaps|ciastecz|çerez|\bsüti|kolačić|slapuk"
    r"|küpsis|sīkdat|\bкуки|クッキー|쿠키|تعريف الارتباط|คุกกี้",
    re.IGNORECASE,
)
_PRIVACY = re.compile(
    r"privac|privatsph|vie privée|confidentialité|datenschutz|prywat|consent|einwillig", re.I
)
_ACCEPT = re.compile(
    r"^(?:\w+ ){0,2}(?:j')?(?:ac+e[pti]|akzept|akcept|akkoord|agree|allow|got it|ok\b"
    r"|zustimm|godkänn"
    r"|einverstanden|verstanden|entendi|rozumiem|hyväksy|souhlas|kabul|принять|согла|同意)[^.]*$",
    re.IGNORECASE,
)
_BANNER_LIMIT = 1500
_STAMP_LIMIT, _WIDGET_LIMIT = 120, 400  # characters
_BOX_HINTS = {
    Hint.CAROUSEL,
    Hint.FEATURE,
    Hint.FEED,
    Hint.NEWS,
    Hint.WIDGET,
    Hint.DIALOG,
    Hint.RELATED,
    Hint.STAMP,
    Hint.COUNTER,
    Hint.NUMBER,
}
_FIXED = {
    Hint.SELECTED: Filter.SELECTOR,
    Hint.ARCHIVE: Filter.ARCHIVE,
}


def assign_boxes(layout: PageLayout) -> None:
    """Later steps are surer than earlier ones, and overwrite them."""
    for part in layout.unsure:
        _mark(layout.blocks_in(part), Filter.SIDE_BOX)
    for part in layout.containers:
        for item in teasers.items_of(layout, part):
            _mark_teaser(item, layout.language)
    _mark_by_heading(layout)
    _mark_contents(layout)
    _mark_consent_banners(layout)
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


def _box_of(layout: PageLayout, part: Container) -> Filter | None:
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
    if Hint.DIALOG in hints and _mentions_cookies(blocks):
        return Filter.WIDGET
    if Hint.RELATED in hints and teasers.are_teasers(blocks):
        return Filter.SIDE_BOX
    if Hint.NEWS in hints and teasers.are_teasers(blocks):
        # On a page that is nothing but news, an item that goes missing is a change.
        is_the_page = share > 0.7 and blocks[0].region == PageRegion.MAIN
        return Filter.ROLLING_LIST if is_the_page else Filter.NEWS_BOX
    # A name such as "cost-sharing" or "climate-feedback" may just be a section's subject.
    is_content = any(b.region == PageRegion.MAIN and noise.is_statement(b.text) for b in blocks)
    is_widget = (
        not hints.isdisjoint((Hint.WIDGET, Hint.DIALOG)) and layout.prose_in(part) < _WIDGET_LIMIT
    )
    if is_widget and (not is_content or (part.controls and Hint.WIDGET in hints)):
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


def _is_statistic(layout: PageLayout, part: Container) -> bool:
    """Whether the words that go with a number say that it counts something other than visits."""
    blocks = layout.blocks_in(part)
    if part.tag in INLINE:
        beside = layout.blocks[max(0, part.start - 1) : part.end + 1]
        blocks = [block for block in beside if block.tag in INLINE or len(block.text) < 40]
    label = " ".join(block.text for block in blocks if not block.is_heading)
    return any(map(str.isalpha, label)) and not noise.is_about_the_visit(label)


def _hides_whole_page(layout: PageLayout, part: Container) -> bool:
    """Some sites hide the page until a script has run."""
    is_declared_main = layout.main is not layout.root and layout.wraps_main(part)
    return is_declared_main or (part.holds(layout.headline) and layout.prose_share(part) > 0.8)


def _mark_teaser(blocks: list[Block], language: str) -> None:
    identity = teasers.identity_of(blocks, language)
    for block in blocks:
        block.box, block.item = Filter.ROLLING_LIST, identity


def _mark_contents(layout: PageLayout) -> None:
    """A table of contents is a run of links into the page, or of its headings, and a title."""
    blocks = layout.blocks
    headings = {block.text for block in blocks if block.is_heading}

    def is_entry(block: Block) -> bool:
        if block.tag == "li" and block.text in headings:
            return all("#" in link.url for link in block.links)
        if not block.inward or block.is_heading:
            return False
        return block.inward >= 0.7 * len(re.sub(r"^[\d. ]+|^[^:]{1,20}:|[,|·•] ", "", block.text))

    for is_contents, group in groupby(blocks, is_entry):
        run = list(group)
        if not is_contents:
            continue
        first, after = run[0], blocks[run[-1].position + 1 : run[-1].position + 2]
        before = blocks[first.position - 1] if first.position else first
        is_whole_list = first.tag == "li" and all(b.tag != "li" for b in (before, *after))
        entries = first.text.rpartition(": ")[2]
        is_link_bar = first.inward < len(entries) and re.search("[,|·•]", entries)
        if not (is_whole_list or (first.inward and (run[1:] or is_link_bar))):
            continue
        if before.position != layout.headline and _is_title(before):
            run.append(before)
        _mark(run, Filter.NAVIGATION)


def _is_title(block: Block) -> bool:
    is_short = len(block.text.split()) <= (8 if block.is_heading else 4)
    is_label = is_short and not re.search(r"\d|\.$", block.text)
    return is_label and not block.links and block.tag not in ("li", "tr", "dd")


def _mentions_cookies(blocks: list[Block]) -> bool:
    return any(_COOKIES.search(block.text) for block in blocks[:30])


def _mark_consent_banners(layout: PageLayout) -> None:
    """Whatever its name: a small box that speaks of cookies, and asks the reader to accept."""
    if _COOKIES.search(layout.title):
        return
    labels = (b for b in layout.blocks if len(b.text) < 80 and b.tag != "li")
    accepts = [block.position for block in labels if _ACCEPT.match(block.text)]
    for part in layout.containers:
        asks = bool(accepts) and any(part.start < at < part.end for at in accepts[-20:])
        if not (asks or part.controls) or not 0 < part.end - part.start <= 15:
            continue
        is_content = part.holds(layout.headline) or layout.wraps_main(part)
        if is_content or layout.text_in(part) > _BANNER_LIMIT:
            continue
        blocks = layout.blocks_in(part)
        is_at_edge = part.start < 3 or part.end > len(layout.blocks) - 3
        has_buttons = part.controls > (not is_at_edge)
        if _mentions_cookies(blocks[:2]):
            is_banner = asks or has_buttons
        else:
            offers_choice = has_buttons and (asks or (is_at_edge and part.controls > 1))
            is_banner = offers_choice and bool(_PRIVACY.search(blocks[0].text))
        if is_banner:
            _mark(blocks, Filter.WIDGET)


def _mark_by_heading(layout: PageLayout) -> None:
    for index, block in enumerate(layout.blocks):
        label, colon, rest = block.text[:300].partition(":")
        if colon and 0 < len(rest) - 2 <= block.linked and _RELATED_HEADING.search(label[:25]):
            block.box = block.box or Filter.SIDE_BOX  # "Read also: ..." between two paragraphs
        if len(block.text) > 50 or index == layout.headline:
            continue
        if not block.is_heading and (block.links or block.tag in ("li", "tr")):
            continue
        label = block.text.replace("’", "'").strip(" :?!»")
        if _NEWS_HEADING.fullmatch(label):
            section = _section_under(layout, index)
            is_aside = block.region != PageRegion.MAIN or block.box == Filter.SIDE_BOX
            is_list = "news" in label.lower() and all(item.tag == "li" for item in section[1:])
            if is_aside or is_list or teasers.are_teasers(section) or _are_dated(section[1:]):
                _mark(section, Filter.NEWS_BOX)
        elif _RELATED_HEADING.search(label) and (block.is_heading or label.count(" ") < 3):
            section = _section_under(layout, index)
            has_files = any(urls.is_document(link.url) for b in section for link in b.links)
            if teasers.are_teasers(section, least=1) and not has_files:
                _mark(section, Filter.SIDE_BOX)
        elif _ROTATING_HEADING.fullmatch(label):
            section = _section_under(layout, index)
            if len(section) <= 12:
                _mark(section, Filter.CAROUSEL)


def _are_dated(blocks: list[Block]) -> bool:
    dated = sum(block.tag == "li" and dates.has_date(block.text) for block in blocks)
    return dated >= 2 and dated >= len(blocks) - 1


def _section_under(layout: PageLayout, index: int) -> list[Block]:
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
