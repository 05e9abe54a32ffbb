"""One walk over a parsed page: its blocks in reading order, and the elements that hold them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, Link
from cdxtally.apps.changes.pages import names
from cdxtally.apps.changes.pages.names import Attributes, Hint


def tag_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


UNSEEN = tag_set(
    "script style template noscript noembed svg head title meta link base datalist textarea "
    "-comment -doctype"
)
INLINE = tag_set(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd label mark nobr picture "
    "q s samp small span strike strong sub sup time tt u var wbr map"
)
_LEAVES = tag_set("input select area img iframe frame embed object video audio source")
# An inline element with one of these hints stands alone, so that it can be judged alone.
_STANDS_ALONE = {Hint.SELECTED, Hint.ARCHIVE, Hint.COUNTER, Hint.NUMBER, Hint.STAMP}
_DECORATION = re.compile(
    r"(?:^|[^a-z])(?:icons?|ico|spacer|bullet|button|btn|divider|sprite|avatar|captcha"
    r"|spinner)(?:[^a-z]|$)|^(?:[a-z]+[-_])?(?:pixel|blank|clear|transparent|arrow|badge|counter"
    r"|loading|loader)\.(?:gif|svg|cgi|php)"
)
_ICON_SIZE = 50
_DATA_ROW_LIMIT = 600
_NO_HINTS: frozenset[Hint] = frozenset()


@dataclass(slots=True)
class Container:
    """An element, as the range of blocks that it holds."""

    tag: str
    hints: frozenset[Hint]
    start: int
    end: int = 0
    children: list["Container"] = field(default_factory=list)

    def walk(self) -> Iterator["Container"]:
        """This container and all inside it, outer ones first."""
        waiting = [self]
        while waiting:
            yield (container := waiting.pop())
            waiting += reversed(container.children)

    def holds(self, index: int | None) -> bool:
        return index is not None and self.start <= index < self.end


def read_blocks(
    body: LexborNode, base: str, selected: Mapping[int, Hint]
) -> tuple[list[Block], Container]:
    """`selected` gives hints for elements, by their `mem_id`."""
    reader = _Reader(base, selected, _click_targets(body))
    root = reader.containers[0]
    # A stack of our own, because real pages nest deeper than Python recurses.
    stack: list[tuple[Iterator[LexborNode], str]] = [(body.iter(include_text=True), "block")]
    while stack:
        children, role = stack[-1]
        for node in children:
            tag = node.tag or "-comment"
            if tag == "-text":
                reader.add_text(node.text_content or "")
            elif tag not in UNSEEN and (opened := reader.enter(node, tag)):
                stack.append((node.iter(include_text=True), opened))
                break
        else:
            stack.pop()
            if "link" in role:
                reader.close_link()
            if "block" in role:
                reader.close_container()
    return reader.blocks, root


def _click_targets(body: LexborNode) -> set[str]:
    """The ids of tabs and folded sections, which are hidden but are content."""
    openers = body.css('a[href^="#"], [aria-controls], [data-target]')
    fields = ("aria-controls", "data-target", "href")
    return {(node.attributes.get(name) or "").lstrip("#") for node in openers for name in fields}


class _Reader:
    def __init__(self, base: str, selected: Mapping[int, Hint], click_targets: set[str]) -> None:
        self.base, self.selected, self.click_targets = base, selected, click_targets
        self.blocks: list[Block] = []
        self.containers = [Container("body", _NO_HINTS, 0)]
        self._text: list[str] = []
        self._links: list[Link] = []
        self._linked = 0
        self._href: str | None = None  # of the open link
        self._link_text: list[str] = []
        self._link_is_listed = False

    def add_text(self, text: str) -> None:
        if not self._text and text.isspace():  # most text nodes only indent the markup
            return
        self._text.append(text)
        if self._href is not None:
            self._link_text.append(text)

    def enter(self, node: LexborNode, tag: str) -> str | None:
        """What the element is to the walk, or None if its children are not to be read."""
        attributes = node.attributes
        if not attributes and tag in INLINE and not self.selected:
            return "inline"
        hints = names.hints(tag, attributes)
        if Hint.HIDDEN in hints and (attributes.get("id") or None) in self.click_targets:
            hints -= {Hint.HIDDEN}
        if self.selected and (hint := self.selected.get(node.mem_id)):
            hints |= {hint}
        if tag in ("br", "hr"):
            self._end_block()
            return None
        if tag in _LEAVES:
            return self._read_leaf(node, tag, attributes, hints)
        if tag in INLINE and _STANDS_ALONE.isdisjoint(hints):
            if Hint.HIDDEN in hints:
                return None
            if tag == "a" and "href" in attributes:
                self._open_link(attributes["href"] or "")
                return "link"
            return "inline"
        self._open_container(tag, hints)
        if tag == "a" and "href" in attributes:
            self._open_link(attributes["href"] or "")
            return "link block"
        return "block"

    def _read_leaf(
        self, node: LexborNode, tag: str, attributes: Attributes, hints: frozenset[Hint]
    ) -> str | None:
        if Hint.HIDDEN in hints:
            return None
        stands_alone = Hint.SELECTED in hints or tag == "select"
        if stands_alone:
            self._open_container(tag, hints)
        if tag == "select":
            self.add_text(", ".join(option.text().strip() for option in node.css("option")))
        elif tag == "input":
            if attributes.get("type") in ("submit", "button", "reset"):
                self.add_text(f" {attributes.get('value') or ''} ")
        elif tag == "area":
            url, key = urls.resolve(self.base, attributes.get("href") or "")
            self._links.append(Link("link", attributes.get("alt") or "", url, key))
        else:
            self._add_image(attributes)
        if stands_alone:
            self.close_container()
            return None
        return "inline" if tag in ("video", "audio", "object") else None

    def _add_image(self, attributes: Attributes) -> None:
        # Pages that load images late keep a placeholder in `src`.
        sources = ("data-src", "data-lazy-src", "data-original", "src", "data")
        source = next(filter(None, map(attributes.get, sources)), "")
        source = source or (attributes.get("srcset") or "").strip().partition(" ")[0]
        url, key = urls.resolve(self.base, source)
        if not key or url == "about:blank":
            return
        sizes = [attributes.get(side) or "" for side in ("width", "height")]
        name = f"{urls.file_name(url)} {attributes.get('class') or ''}".lower()
        small = any(size.isdecimal() and float(size) <= _ICON_SIZE for size in sizes)
        text = " ".join((attributes.get("alt") or attributes.get("title") or "").split())
        self._links.append(Link("image", text, url, key, small or bool(_DECORATION.search(name))))

    def _open_link(self, href: str) -> None:
        self.close_link()
        self._href, self._link_is_listed = href, False

    def close_link(self) -> None:
        if self._href is not None:
            self._list_link(even_without_text=not self._link_is_listed)
            self._href = None

    def _list_link(self, even_without_text: bool) -> None:
        text = " ".join("".join(self._link_text).split())
        self._link_text = []
        self._linked += len(text)
        # A link with neither text nor picture shows as an icon, if at all.
        picture = self._links[-1] if self._links and self._links[-1].kind == "image" else None
        if text or (even_without_text and picture):
            url, key = urls.resolve(self.base, self._href or "")
            if key:
                icon = not text and picture is not None and picture.decoration
                self._links.append(Link("link", text, url, key, icon))
            self._link_is_listed = True

    def _open_container(self, tag: str, hints: frozenset[Hint]) -> None:
        self._end_block()
        self.containers.append(Container(tag, hints, len(self.blocks)))

    def close_container(self) -> None:
        self._end_block()
        container = self.containers.pop()
        if container.tag == "tr":
            self._join_cells(container)
        container.end = len(self.blocks)
        if self.containers and container.end > container.start:
            self.containers[-1].children.append(container)

    def _end_block(self) -> None:
        if not (self._text or self._links):
            return
        if self._href is not None:  # a link may wrap several blocks
            self._list_link(even_without_text=False)
        text = " ".join("".join(self._text).split())
        if text or self._links:
            tag = self.containers[-1].tag
            self.blocks.append(Block(tag, text, tuple(self._links), self._linked))
        self._text, self._links, self._linked = [], [], 0

    def _join_cells(self, row: Container) -> None:
        """A row of data is one block, so a value keeps its label. A row of layout is not."""
        cells = self.blocks[row.start :]
        if not 2 <= len(cells) <= 2 * len(row.children) or len(row.children) < 2:
            return
        if sum(len(cell.text) for cell in cells) > _DATA_ROW_LIMIT:
            return
        if any(cell.is_heading or cell.tag == "tr" for cell in cells):
            return
        if any(
            inner.hints - {Hint.HEADER, Hint.COLUMN, Hint.NARROW}
            for inner in row.walk()
            if inner is not row
        ):
            return
        text = " | ".join(cell.text for cell in cells if cell.text)
        links = tuple(link for cell in cells for link in cell.links)
        self.blocks[row.start :] = [Block("tr", text, links, sum(cell.linked for cell in cells))]
        row.children = []
