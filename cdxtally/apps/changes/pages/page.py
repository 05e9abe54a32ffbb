"""A version's bytes as a Page: blocks that know their region and their box."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, Page, PageRegion, Unreadable
from cdxtally.apps.changes.pages.blocks import read_blocks
from cdxtally.apps.changes.pages.boxes import assign_boxes
from cdxtally.apps.changes.pages.layout import PageLayout, assign_regions
from cdxtally.apps.changes.pages.names import Hint
from cdxtally.apps.changes.rules import Rules
from cdxtally.names import is_http

_BLOCK_LIMIT = 50_000
_STEP_NUMBER = re.compile(r"(?:\w+ )?\d\d?(?:[.):] |[.):]?$)")
_ARCHIVE_MARKS = ("WAYBACK TOOLBAR", "FILE ARCHIVED ON", "wombat.js", "__wm.", "WB Insert")
# A refresh that waits half a minute or more reloads a page, and does not forward it.
_REFRESH = re.compile(r"""\s*[0-2]?\d\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)


def has_archive_markup(html: str) -> bool:
    return any(mark in html for mark in _ARCHIVE_MARKS)


def declared_url(tree: LexborHTMLParser) -> str:
    """Where the page says that it lives."""
    for selector in ("link[rel=canonical]", "base"):
        if is_http(url := _href(tree, selector)):
            return url
    return ""


def base_of(tree: LexborHTMLParser, url: str) -> str:
    return urls.resolve(url, _href(tree, "base"))[0] or url


def title_of(tree: LexborHTMLParser) -> str:
    title = tree.css_first("title:not(svg title)")
    return " ".join(title.text().split()) if title else ""


def read_page(tree: LexborHTMLParser, url: str, rules: Rules) -> Page:
    base, title = base_of(tree, url), title_of(tree)
    body = tree.body or tree.css_first("html")
    assert body is not None  # the parser always makes the root element
    blocks, root, classes = read_blocks(body, base, _selected(tree, rules))
    if len(blocks) > _BLOCK_LIMIT:
        raise Unreadable(f"the page has more than {_BLOCK_LIMIT} paragraphs and rows")
    language = _language(tree)
    layout = PageLayout(blocks, root, title, language)
    assign_regions(layout)
    assign_boxes(layout)
    _note_sections(blocks)
    _note_steps(blocks)
    headline = "" if layout.headline is None else blocks[layout.headline].text
    refresh, styles = _refresh_target(tree, base, url), frozenset(" ".join(classes).split())
    return Page(title, headline, blocks, refresh, language, _robots(tree), styles)


def _language(tree: LexborHTMLParser) -> str:
    root = tree.css_first("html")
    names = root.attributes if root else {}
    declared = (names.get("lang") or names.get("xml:lang") or "").lower()
    found = re.match(r"[a-z]{2,3}(?![a-z])", declared)
    return found[0] if found else ""


def _robots(tree: LexborHTMLParser) -> str:
    tags = tree.css('meta[name="robots" i], meta[name$="bot" i], meta[http-equiv="x-robots-tag" i]')
    return " ".join(tag.attributes.get("content") or "" for tag in tags)


def _href(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(f"{selector}[href]")
    return urls.original((node.attributes["href"] or "").strip()) if node else ""


def _selected(tree: LexborHTMLParser, rules: Rules) -> dict[int, Hint]:
    return {
        node.mem_id: hint
        for hint, selectors in ((Hint.SELECTED_MAIN, rules.main), (Hint.SELECTED, rules.selectors))
        for selector in selectors
        for node in tree.css(selector)
    }


def _refresh_target(tree: LexborHTMLParser, base: str, url: str) -> str:
    node = tree.css_first('meta[http-equiv="refresh" i]:not(noscript meta)')
    found = _REFRESH.match(node.attributes.get("content") or "") if node else None
    target = urls.resolve(base, found[1])[0] if found else ""
    return "" if urls.same_target(target, url) else target


def _note_sections(blocks: list[Block]) -> None:
    """A line that ends in a colon, or is all bold or capitals, heads the list below it."""
    heading = label = ""
    for block in blocks:
        is_item = block.tag in ("li", "tr", "dd")
        block.section = label if is_item and label else heading
        if block.is_heading and not (block.is_mostly_links and block.inward < block.linked):
            heading, label = block.text, ""
        elif not is_item:
            is_label = block.text.endswith(":") or block.tag in ("caption", "dt", "summary")
            is_label |= block.text.isupper() or (block.text in block.spans and not block.links)
            label = block.text if is_label and len(block.text) < 80 else ""


def _note_steps(blocks: list[Block]) -> None:
    """A step's number may be typed before its text, or stand in an element of its own."""
    for before, block in pairwise(b for b in blocks if b.region == PageRegion.MAIN):
        is_numbered = not block.is_heading and _STEP_NUMBER.match(block.text)
        block.is_step |= bool(is_numbered or _STEP_NUMBER.fullmatch(before.text))
