"""Boxes whose content changes by itself: carousels, news boxes, widgets and the archive's own."""

import re
from itertools import groupby

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, Filter, PageRegion
from cdxtally.apps.changes.pages import teasers
from cdxtally.apps.changes.pages.containers import Container
from cdxtally.apps.changes.pages.layout import PageLayout
from cdxtally.apps.changes.pages.names import Hint
from cdxtally.apps.changes.text import dates, noise, stamps

_NEWS = (
    r"news(room)?|headlines|stories|articles|(blog )?posts|blog( entries)?|events|tweets|noticias"
    r"|(press|news) releases|announcements|eventos|notizie|nieuws|nachrichten|nyheter|aktualności"
)
_NEWS_HEADING = re.compile(
    r"((the |our )?(\w+ )?(latest|recent|upcoming|top|featured|related|more|other|[uú]ltim\w+) )?"
    rf"({_NEWS})( (and|&) \w+)?|(the )?latest( from .{{1,30}}| \w+)?|recent(ly)? (updates|added)"
    r"|in the news|what'?s (new|happening|hot)|(most )?(popular|viewed|read)( \w+)?"
    r"|trending( \w+)?|from (the|our) blog|tweets by .{1,30}|(read|up) next|(keep|continue) reading"
    r"|recommended( for you| \w+)?|more (from|like) .{1,30}|meistgelesen|les plus lus|lo más leído"
    r"|à la une|(dernières |nos )?actualités|(derniers )?articles|aktuelles|новости",
    re.IGNORECASE,
)
# The stems of "related", "also" and "may interest you".
_RELATED_HEADING = re.compile(
    r"\b(?:relat(?:ed|er)|relaci|correlat|gerelateerd|simila|ähnlich|verwandt|associés|liés|connexes"
    r"|int[eé]ress?[aei]|(?:also|aussi|également|auch|también|também|anche|ook)\b|σχετικ|terkait"
    r"|också|også|myös|także|również|powiązan|podobn|souvisej|kapcsolódó|ilgili|также|похож|по теме"
    r"|même (?:sujet|thème)|zum thema|weiterlesen|further reading|aller plus loin|liên quan"
    r"|consultés récemment|recently viewed|(?:this|cette) section"
    r"|(?:weitere|neueste|autres|otr[oa]s|m[aá]i?s|altr[ie]) (?:art[ií]|beitr|meld|not[ií]|actu))"
    r"|関連|相关|相關|관련|ذات صلة",
    re.IGNORECASE,
)
# A list of these is drawn up by a program. One of "related links" is an editor's.
_ARTICLES = re.compile(r"(?i)art[ií][ck]|artigo|beitr|not[ií][czs]|стать|記事|文章|기사")
_ROTATING_HEADING = re.compile(
    r"(?i)(\w+ ){1,3}of the (day|week|month)|did you know|(in the )?spotlight|featured( \w+)?"
)
_COOKIES = re.compile(
    r"cookie|témoins|traceurs|services tiers|eväste|\bkakor|informasjonskaps|ciastecz|çerez"
    r"|\bsüti|kolačić|slapuk|küpsis|sīkdat|\bкуки|クッキー|쿠키|تعريف الارتباط|คุกกี้",
    re.IGNORECASE,
)
_PRIVACY = re.compile(
    r"privac|privatsph|vie privée|confidentialité|datenschutz|prywat|consent|einwillig", re.I
)
_ACCEPT = re.compile(
    r"^(?:\w+ ){0,2}(?:j')?(?:ac+e[pti]|akzept|akcept|akkoord|agree|allow|got it|ok\b|zustimm"
    r"|(?:close|dismiss|fermer|schließen|sluiten|cerrar|chiudi|fechar)$"
    r"|godkänn|(?:ein)?verstanden|entendi|rozumiem|hyväksy|souhlas|kabul|принять|согла|同意)[^.]*$",
    re.IGNORECASE,
)
_PAGE_ADDRESS = re.compile(r"(?i)\b(?:page?d?|p|seite|pagina|start|offset)[=/-]?\d")
_PAGES = re.compile(r"(?:[^\W\d]+)?\W*1\W+2\W+3\b[\W\d]*(?:[^\W\d]+\W*){0,2}")
_BANNER_LIMIT = 1500
_STAMP_LIMIT, _WIDGET_LIMIT = 120, 400  # characters
_FIXED = {Hint.SELECTED: Filter.SELECTOR, Hint.ARCHIVE: Filter.ARCHIVE}


def assign_boxes(layout: PageLayout) -> None:
    """Later steps are surer than earlier ones, and overwrite them."""
    for part in layout.unsure:
        _mark(layout.blocks_in(part), Filter.SIDE_BOX)
    for part in layout.containers:
        for item in teasers.items_of(layout, part):
            _mark_teaser(item, layout.language)
    _mark_by_heading(layout)
    _mark_imprints(layout)
    _mark_contents(layout)
    _mark_letter_bars(layout)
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
    if not any(Hint.CAROUSEL <= hint <= Hint.COUNTER for hint in part.hints):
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
    if _is_consent_banner(part, blocks) or (Hint.COMMENT in hints and _has_dateline(blocks)):
        return Filter.WIDGET
    if Hint.RELATED in hints and teasers.are_teasers(blocks):
        return Filter.SIDE_BOX
    if Hint.NEWS in hints and teasers.are_teasers(blocks):
        # On a page that is nothing but news, an item that goes missing is a change.
        is_the_page = share > 0.7 and blocks[0].region == PageRegion.MAIN
        return Filter.ROLLING_LIST if is_the_page else Filter.NEWS_BOX
    # A name such as "cost-sharing" or "climate-feedback" may just be a section's subject.
    is_content = any(b.region == PageRegion.MAIN and noise.is_statement(b.text) for b in blocks)
    is_widget = Hint.WIDGET in hints or Hint.DIALOG in hints
    asks = part.controls > (Hint.DIALOG in hints)  # any dialog has a button that closes it
    if is_widget and layout.prose_in(part) < _WIDGET_LIMIT and (asks or not is_content):
        return Filter.WIDGET
    is_notice = len(blocks) == 1 and ". " in blocks[0].text
    if Hint.FEATURE in hints and share < 0.5 and any(b.links for b in blocks) and not is_notice:
        return Filter.CAROUSEL
    is_value = layout.text_in(part) < _STAMP_LIMIT and (not is_content or _has_dateline(blocks))
    if not is_value or blocks[0].box not in (None, Filter.SIDE_BOX):
        return None
    return Filter.COUNTER if Hint.COUNTER in hints else Filter.DATE if Hint.STAMP in hints else None


def _is_consent_banner(part: Container, blocks: list[Block]) -> bool:
    """A policy's section may be named after cookies too, but it has a heading."""
    is_bar = Hint.COOKIES in part.hints and len(blocks) < 4 and not blocks[0].is_heading
    is_bar = is_bar and bool(part.controls or any(block.links for block in blocks))
    return (is_bar or Hint.DIALOG in part.hints) and _mentions_cookies(blocks)


def _has_dateline(blocks: list[Block]) -> bool:
    return any(len(block.text) < 100 and dates.has_date(block.text) for block in blocks[:5])


def _hides_whole_page(layout: PageLayout, part: Container) -> bool:
    """Some sites hide the page until a script has run."""
    is_declared_main = layout.main is not layout.root and layout.wraps_main(part)
    return is_declared_main or (part.holds(layout.headline) and layout.prose_share(part) > 0.8)


def _mark_teaser(blocks: list[Block], language: str) -> None:
    identity = teasers.identity_of(blocks, language)
    for block in blocks:
        block.box, block.item = Filter.ROLLING_LIST, identity


def _mark_imprints(layout: PageLayout) -> None:
    main = [block for block in layout.blocks if block.region == PageRegion.MAIN and block.text]
    for at, block in enumerate(main):
        is_at_edge = not 3 <= at < len(main) - 2 and block.tag not in ("li", "tr")
        if stamps.is_imprint(block.text, layout.language, is_at_edge):
            block.box = block.box or Filter.DATE


def _mark_contents(layout: PageLayout) -> None:
    """A table of contents is a run of links into the page, or of its headings, and a title."""
    blocks = layout.blocks
    headings = {_unnumbered(block.text) for block in blocks if block.is_heading} - {""}

    def is_entry(block: Block) -> bool:
        if block.is_heading or len(block.text) > 1000:
            return False
        if block.inward:
            entries = re.sub(r"^[^:]{1,20}:|[,|·•] ", "", _unnumbered(block.text))
            return block.inward >= 0.7 * len(entries)
        return _unnumbered(block.text) in headings and all("#" in link.url for link in block.links)

    for is_contents, group in groupby(blocks, is_entry):
        run = list(group)
        if not is_contents:
            continue
        first, after = run[0], blocks[run[-1].position + 1 : run[-1].position + 2]
        before = blocks[first.position - 1] if first.position else first
        is_whole_list = first.tag == "li" and all(b.tag != "li" for b in (before, *after))
        entries = first.text.rpartition(": ")[2]
        is_link_bar = 0 < first.inward < len(entries) and re.search("[,|·•]", entries)
        if not (is_whole_list or is_link_bar or (run[1:] and (first.inward or first.tag != "li"))):
            continue
        if before.position != layout.headline and _is_title(before):
            run.append(before)
        _mark(run, Filter.NAVIGATION)


def _mark_letter_bars(layout: PageLayout) -> None:
    """The A to Z of an index, or the numbers of a list's pages."""
    for is_bar, group in groupby(layout.blocks, lambda b: 0 < b.linked == len(b.text) < 3):
        if is_bar and len(run := list(group)) > 4:
            _mark(run, Filter.NAVIGATION)
    for block in layout.blocks:
        is_row = len(block.links) > 2 and len(block.text) < 100 and _PAGES.fullmatch(block.text)
        if is_row and _PAGE_ADDRESS.search(block.links[-1].url):  # and no parts of a report
            block.box = Filter.NAVIGATION


def _unnumbered(text: str) -> str:
    return text.lstrip("0123456789.| ")


def _is_title(block: Block) -> bool:
    is_short = len(block.text.split()) <= (8 if block.is_heading else 4)
    is_label = is_short and not re.search(r"\d(?!\d*\))|\.$", block.text)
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
            if is_aside or teasers.are_teasers(section):
                _mark(section, Filter.NEWS_BOX)
            elif all(item.tag == "li" for item in section[1:]):
                _mark(section, Filter.SIDE_BOX)
        elif _RELATED_HEADING.search(label) and (block.is_heading or label.count(" ") < 3):
            section = _section_under(layout, index)
            has_files = any(urls.is_document(link.url) for b in section for link in b.links)
            if teasers.are_teasers(section, least=1) and not has_files:
                _mark(section, Filter.NEWS_BOX if _ARTICLES.search(label) else Filter.SIDE_BOX)
        elif _ROTATING_HEADING.fullmatch(label):
            section = _section_under(layout, index)
            if len(section) <= 12:
                _mark(section, Filter.CAROUSEL)


def _section_under(layout: PageLayout, index: int) -> list[Block]:
    """A heading and what it heads: up to its peer, or the end of the element that holds both."""
    parent = layout.root
    while inner := next((c for c in parent.children if c.start <= index < c.end - 1), None):
        parent = inner
    heading = layout.blocks[index]
    level = heading.tag if heading.is_heading else "h6"
    section = [heading]
    for block in layout.blocks[index + 1 : min(parent.end, index + 200)]:
        is_peer = block.is_heading and block.tag <= level and not block.is_mostly_links
        if is_peer or block.region != heading.region:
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
