"""Which blocks are the main content, and which are menus, headers, footers and side boxes.

Markup is believed only as far as the content agrees: a `sidebar` that holds the article is a
wrapper. In doubt a block counts as main content, since a missed change is the worse fault.
"""

import re
from itertools import accumulate

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, PageRegion
from cdxtally.apps.changes.pages.containers import Container
from cdxtally.apps.changes.pages.names import Hint
from cdxtally.apps.changes.text import stamps

_SENTENCE = 60  # characters outside links that make a block prose
_TAIL = 8  # blocks
_FEW_LINKS = 0.2  # of the text, in something that is there to be read
_FURNITURE = {Hint.HEADER, Hint.NAVIGATION, Hint.ASIDE, Hint.FOOTER}
_FOOTER_TEXT = re.compile(
    r"©|\bcopyright\b|all rights reserved|\b(privacy (policy|statement|notice)|site ?map|foia"
    r"|no fear act|terms of (use|service)|webmaster|usa\.gov|mentions légales|impressum|aviso legal"
    r"|datenschutz|droits réservés|derechos reservados)\b|\baccessibility\s*(\||$)",
    re.IGNORECASE,
)


class PageLayout:
    """A page's blocks, with quick answers about what any container holds."""

    def __init__(self, blocks: list[Block], root: Container, title: str, language: str) -> None:
        self.blocks, self.root, self.title, self.language = blocks, root, title, language
        self.containers = list(root.walk())
        self.hinted = [container for container in self.containers if container.hints]
        self.headline = _find_headline(blocks, self.hinted, title)
        self._text = [0, *accumulate(len(block.text) for block in blocks)]
        self._linked = [0, *accumulate(block.linked for block in blocks)]
        self.main = root
        # Parts of the main content that may be side boxes. They are judged by how they change.
        self.unsure: list[Container] = []

    def text_in(self, part: Container) -> int:
        return self._text[part.end] - self._text[part.start]

    def prose_in(self, part: Container) -> int:
        return self.text_in(part) - self._linked[part.end] + self._linked[part.start]

    def link_share(self, part: Container) -> float:
        text = self.text_in(part)
        return 1 - self.prose_in(part) / text if text else 1.0

    def prose_share(self, part: Container) -> float:
        """How much of the surrounding prose, the main content's or the page's, is in `part`."""
        whole = self.main if self.main.holds(part.start) else self.root
        return self.prose_in(part) / max(1, self.prose_in(whole))

    def blocks_in(self, part: Container) -> list[Block]:
        return self.blocks[part.start : part.end]

    def wraps_main(self, part: Container) -> bool:
        return part.start <= self.main.start and self.main.end <= part.end


def assign_regions(layout: PageLayout) -> None:
    mains = _declared_mains(layout)
    if mains:
        layout.main = Container("main", frozenset(), mains[0].start, mains[-1].end)
    _mark_furniture(layout, declared=bool(mains))
    if mains or (mains := _main_by_id(layout)):
        layout.main = Container("main", frozenset(), mains[0].start, mains[-1].end)
        _mark_outside(layout, mains)
    else:
        _mark_around_core(layout)
    _mark_after_small_print(layout)
    chosen = [part for part in mains if Hint.SELECTED_MAIN in part.hints]
    for part in chosen:
        _mark(layout.blocks_in(part), PageRegion.MAIN)
    if layout.headline is not None and not chosen:
        # A title and its lead paragraph often stand in a header, or just above `main`.
        headline, *lead = layout.blocks[layout.headline : layout.headline + 3]
        headline.region = PageRegion.MAIN
        for block in layout.blocks[max(0, layout.headline - 2) : layout.headline]:
            if block.links and len(re.findall(" [»›>/→] ", block.text)) > 1:  # breadcrumbs
                block.region = PageRegion.NAVIGATION
        for block in lead:
            is_prose = len(block.text) - block.linked >= 2 * _SENTENCE
            if is_prose and block.region == PageRegion.HEADER:
                block.region = PageRegion.MAIN


def _find_headline(blocks: list[Block], hinted: list[Container], title: str) -> int | None:
    """The heading that names the page. A site's name is often an `h1` too, in a header."""
    furniture = [part for part in hinted if not part.hints.isdisjoint(_FURNITURE)][:200]
    title = title.casefold()
    ranked = []
    for index, block in enumerate(blocks):
        if block.tag not in ("h1", "h2") or not block.text or block.is_mostly_links:
            continue
        text, is_h1 = block.text.casefold(), block.tag == "h1"
        if is_h1 or title.startswith(text):
            is_free = not any(part.holds(index) for part in furniture)
            ranked.append((text in title, is_free, is_h1, title.startswith(text), -index))
    return -max(ranked)[-1] if ranked else None


def _declared_mains(layout: PageLayout) -> list[Container]:
    if chosen := [part for part in layout.hinted if Hint.SELECTED_MAIN in part.hints]:
        return chosen
    mains: list[Container] = []
    for part in layout.hinted:
        if Hint.MAIN in part.hints and not (mains and mains[-1].holds(part.start)):
            mains.append(part)
    # Some templates put `main` on the title alone, as the target of a skip link.
    is_one_line = sum(part.end - part.start for part in mains) == 1
    return [] if is_one_line and layout.blocks[mains[0].start].is_heading else mains


def _mark_furniture(layout: PageLayout, declared: bool) -> None:
    articles = [part for part in layout.hinted if Hint.ARTICLE in part.hints][:100]
    for part in layout.hinted:
        if layout.wraps_main(part) or layout.blocks[part.start].region != PageRegion.MAIN:
            continue
        in_main = declared and layout.main.holds(part.start)
        in_article = any(other.holds(part.start) and other is not part for other in articles)
        if region := _region_of(layout, part, in_main, in_article):
            _mark(layout.blocks_in(part), region)


def _region_of(
    layout: PageLayout, part: Container, in_main: bool, in_article: bool
) -> PageRegion | None:
    hints, links, share = part.hints, layout.link_share(part), layout.prose_share(part)
    has_headline = part.holds(layout.headline)
    if has_headline and share > 0.6:
        return None
    if Hint.NAVIGATION in hints:
        return PageRegion.NAVIGATION
    if Hint.MENU in hints and links > 0.5 and not has_headline:
        return None if in_main and _is_amid_text(layout, part) else PageRegion.NAVIGATION
    if Hint.FOOTER in hints and not has_headline:
        if in_main or in_article:  # tags and bylines, but also sources and downloads
            layout.unsure.append(part)
        elif _ends_page(layout, part):
            return PageRegion.FOOTER
    is_title_block = has_headline and not links
    is_text = links < _FEW_LINKS and layout.prose_in(part) > _SENTENCE
    if Hint.HEADER in hints and not (in_main or in_article or is_title_block):
        return PageRegion.HEADER if _starts_page(layout, part) else None
    if Hint.ASIDE in hints or Hint.SIDEBAR in hints:
        if (has_headline and share > 0.2) or (Hint.ASIDE not in hints and share > 0.85):
            return None
        is_note = is_text or layout.blocks[part.end - 1].text.endswith(".")
        is_note = is_note and (in_main or (Hint.ASIDE in hints and _is_amid_text(layout, part)))
        if not (links < _FEW_LINKS and (is_note or in_article or share > 0.4)):
            return PageRegion.SIDE
        layout.unsure.append(part)  # perhaps the article's own box of key facts
    if Hint.COLUMN in hints and not has_headline and part.end - part.start > 1:
        is_beside_text = share < 0.35 and not (in_main or in_article or is_text)
        return PageRegion.SIDE if is_beside_text and part.tag not in ("ul", "tr") else None
    return None


def _is_amid_text(layout: PageLayout, part: Container) -> bool:
    before = layout.blocks[max(layout.main.start, part.start - 3) : part.start]
    after = layout.blocks[part.end : min(layout.main.end, part.end + 3)]
    return any(map(_is_content, before)) and any(map(_is_content, after))


def _starts_page(layout: PageLayout, part: Container) -> bool:
    """Whether it is no text itself, and none comes before it, as before a section's header."""
    if layout.headline is not None and layout.headline < part.start:
        return False
    before = [block for block in layout.blocks[: min(part.start, 500)] if _is_content(block)]
    is_long = (
        sum(map(_is_content, layout.blocks_in(part))) > 5 and layout.link_share(part) < _FEW_LINKS
    )
    return len(before) < 3 and not is_long and part.tag not in ("h1", "h2", "h3", "th", "tr")


def _ends_page(layout: PageLayout, part: Container) -> bool:
    if part.tag == "footer" or any(_FOOTER_TEXT.search(b.text) for b in layout.blocks_in(part)):
        return True
    return sum(map(_is_content, layout.blocks[part.end : part.end + 500])) < 2


def _is_content(block: Block) -> bool:
    return block.region == PageRegion.MAIN and len(block.text) - block.linked >= _SENTENCE


def _unclaimed_prose(layout: PageLayout) -> list[int]:
    sizes = (len(block.text) - block.linked if _is_content(block) else 0 for block in layout.blocks)
    return [0, *accumulate(sizes)]


def _main_by_id(layout: PageLayout) -> list[Container]:
    """The outermost `#content` or the like that holds most of the prose."""
    prose = _unclaimed_prose(layout)
    for part in layout.hinted:
        if Hint.MAIN_ID in part.hints and part.end - part.start < len(layout.blocks):
            held = prose[part.end] - prose[part.start]
            if held >= 0.6 * prose[-1] and part.end - part.start > 1:
                return [part]
            if part.holds(layout.headline) and held >= 0.3 * prose[-1] > 0:
                return [part]
    return []


def _mark_outside(layout: PageLayout, mains: list[Container]) -> None:
    inside = {index for part in mains for index in range(part.start, part.end)}
    for index, block in enumerate(layout.blocks):
        if block.region == PageRegion.MAIN and index not in inside:
            block.region = PageRegion.HEADER if index < mains[0].start else PageRegion.SIDE


def _mark_around_core(layout: PageLayout) -> None:
    """With no help from markup: find the element with the prose, and judge what is around it."""
    prose = _unclaimed_prose(layout)
    core, around = layout.root, list[Container]()
    while inner := _core_child(layout, core, prose):
        around += [child for child in core.children if child is not inner]
        core = inner
    for part in around:
        if region := _guess_region(layout, part, core):
            _mark_unclaimed(layout.blocks_in(part), region)
        elif core.holds(layout.headline) and layout.link_share(part) > 0.2:
            layout.unsure.append(part)
    _mark_edges(layout)


def _core_child(layout: PageLayout, parent: Container, prose: list[int]) -> Container | None:
    needs_headline = parent.holds(layout.headline) and parent.tag != "tr"
    for child in parent.children:
        if child.end - child.start < 2:
            continue
        held = prose[child.end] - prose[child.start]
        if child.holds(layout.headline) and held >= 0.4 * prose[-1]:
            return child
        if held > 0.65 * prose[-1] and not needs_headline:
            return child
    return None


def _guess_region(layout: PageLayout, part: Container, core: Container) -> PageRegion | None:
    blocks, links = layout.blocks_in(part), layout.link_share(part)
    is_prose = any(map(_is_content, blocks)) and links < 0.3
    if part.end <= core.start:
        if is_prose and part.tag != "td":
            return None
        return PageRegion.NAVIGATION if links > 0.5 else PageRegion.HEADER
    if part.tag == "td":  # a column beside the text
        return None if is_prose and layout.prose_share(part) > 0.3 else PageRegion.SIDE
    if layout.prose_in(part) < 600 and any(_FOOTER_TEXT.search(block.text) for block in blocks):
        return PageRegion.FOOTER
    return None


def _mark_edges(layout: PageLayout) -> None:
    """Flat pages start with a line of links, and end with the small print."""
    first = next((i for i, block in enumerate(layout.blocks) if _is_content(block)), 0)
    if layout.headline is not None:
        first = min(first, layout.headline) if first else layout.headline
    for block in layout.blocks[:first]:
        if block.region != PageRegion.MAIN or not block.text:
            continue
        if block.is_mostly_links or (len(block.links) > 1 and not _is_content(block)):
            block.region = PageRegion.NAVIGATION
        elif block.is_heading or layout.headline is None:
            break
    for block in layout.blocks[max(first + 1, len(layout.blocks) - 3) :]:
        is_link_bar = block.is_mostly_links and _FOOTER_TEXT.search(block.text)
        if block.region == PageRegion.MAIN and is_link_bar:
            block.region = PageRegion.FOOTER


def _mark_after_small_print(layout: PageLayout) -> None:
    """The text has ended at its copyright or licence, if only a few links and labels follow."""
    main = [block for block in layout.blocks if block.region == PageRegion.MAIN]
    for at in range(len(main) - 1, max(2, len(main) - _TAIL), -1):
        if stamps.is_small_print(main[at].text):
            _mark(main[at + 1 :], PageRegion.FOOTER)
        if _is_content(main[at]) or any(urls.is_document(link.url) for link in main[at].links):
            return


def _mark(blocks: list[Block], region: PageRegion) -> None:
    for block in blocks:
        block.region = region


def _mark_unclaimed(blocks: list[Block], region: PageRegion) -> None:
    _mark([block for block in blocks if block.region == PageRegion.MAIN], region)
