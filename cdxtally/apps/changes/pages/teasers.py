"""Lists of teasers: cards and headlines that lead elsewhere, and that a site swaps by itself.

They are told by their shape, which is the same in every language.
"""

from itertools import pairwise

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, Link, PageRegion
from cdxtally.apps.changes.pages.containers import Container
from cdxtally.apps.changes.pages.layout import PageLayout
from cdxtally.apps.changes.text import dates

_CARD_BLOCKS = 8
_SAMPLE = 12
_ARTICLE = 300  # characters of prose


def are_teasers(blocks: list[Block], least: int = 2) -> bool:
    """Linked headlines, perhaps with a date and a summary each. Not prose with links in it."""
    # Links that only a style sheet sets one below the other are one block.
    headlines = sum(len(b.links) if b.is_mostly_links else 1 for b in blocks if _is_headline(b))
    return headlines >= least and len(blocks) <= 6 * headlines


def _is_headline(block: Block) -> bool:
    if block.linked >= 0.4 * len(block.text) and any(k.kind == "link" for k in block.links):
        return True
    return any(link.text and block.text.startswith(link.text) for link in block.links)


def items_of(layout: PageLayout, part: Container) -> list[list[Block]]:
    """The teasers that `part` lists, if they are dated, pictured, or follow the page's article."""
    if len(part.children) < 2 or layout.blocks[part.start].region != PageRegion.MAIN:
        return []
    items = _items(part)
    sample = [layout.blocks_in(i) for i in items[:_SAMPLE] if i.end - i.start <= _CARD_BLOCKS]
    cards = [blocks for blocks in sample if _is_card(blocks, layout.link_share(part))]
    enough = max(2 if all(len(card) > 1 for card in cards) else 3, 0.75 * len(items[:_SAMPLE]))
    if len(cards) < enough or any(item.holds(layout.headline) for item in items):
        return []
    if any((lead := _lead_of(card)) and urls.is_document(lead.url) for card in cards):
        return []
    is_dated = sum(bool(_date_of(card, layout.language)) for card in cards) >= enough
    is_pictured = len(cards) > 2 and all(map(_has_picture, cards))
    has_headlines = sum(map(_has_headline, cards)) >= len(cards) / (3 if is_pictured else 2)
    if is_dated or (has_headlines and (is_pictured or _follows_article(layout, part))):
        return [layout.blocks_in(item) for item in items]
    return []


def _items(part: Container) -> list[Container]:
    """The children that are alike, or a flat list in stretches: heading, date, heading, date."""
    children = part.children
    for opener in ("dt", "h4", "h3", "h2") if len(children) > 5 else ():
        places = [at for at, child in enumerate(children) if child.tag == opener]
        sizes = {after - at for at, after in pairwise(places)}
        if len(places) > 2 and len(sizes) == 1 and (size := sizes.pop()) > 1:
            stretches = (children[at : at + size] for at in places)
            return [Container(opener, frozenset(), s[0].start, s[-1].end) for s in stretches]
    tag = children[-2 if len(children) > 2 else -1].tag
    return [child for child in children if child.tag == tag]


def _is_card(blocks: list[Block], link_share: float) -> bool:
    if len(blocks) == 1:
        return bool(blocks[0].linked) and link_share > 0.1
    return any(block.is_mostly_links or block.tag in ("h3", "h4", "h5") for block in blocks)


def _date_of(card: list[Block], language: str) -> str:
    """A card with no link needs a line for its date, or any section that names a day would do."""
    width = 200 if _lead_of(card) else 30
    lines = [block.text[:width] for block in card if width == 200 or len(block.text) <= width]
    lines.append(" ".join(line for line in lines if len(line) < 5))  # a calendar's leaf
    return next((line for line in lines if dates.has_date(line, language)), "")


def identity_of(card: list[Block], language: str) -> tuple[str, str]:
    """A teaser is the same one while either stays: its link or else its date, and its headline."""
    if lead := _lead_of(card):
        return lead.key, lead.text
    return _date_of(card, language), next((block.text for block in card if block.is_heading), "")


def _lead_of(blocks: list[Block]) -> Link | None:
    """The link that a teaser is about, as opposed to those to its tags and author."""
    links = [(b.is_heading, len(k.text), k) for b in blocks for k in b.links if k.kind == "link"]
    return max(links, key=lambda link: link[:2])[2] if links else None


def _has_picture(card: list[Block]) -> bool:
    return any(link.kind == "image" and not link.decoration for b in card for link in b.links)


def _has_headline(card: list[Block]) -> bool:
    """A person's or a tool's name is shorter than a headline."""
    lead = _lead_of(card)
    if not lead or card[0].tag == "tr":
        return False
    return max(len(lead.text.split()), 0 if lead.text.isascii() else len(lead.text) // 8) >= 4


def _follows_article(layout: PageLayout, part: Container) -> bool:
    before = Container("", frozenset(), min(layout.main.start, part.start), part.start)
    after = layout.blocks[part.end : min(layout.main.end, part.end + 50)]
    has_more = any(b.region == PageRegion.MAIN and len(b.text) - b.linked > 150 for b in after)
    lead_in = layout.blocks[part.start - 1].text if part.start else ""
    is_announced = len(lead_in) > 40 and lead_in.endswith(":")  # the article's own list
    return layout.prose_in(before) >= _ARTICLE and not has_more and not is_announced
