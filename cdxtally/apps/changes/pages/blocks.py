"""One walk over a parsed page: its blocks in reading order, and the elements that hold them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from selectolax.lexbor import LexborNode

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block, Filter, Link
from cdxtally.apps.changes.pages import names, tables
from cdxtally.apps.changes.pages.containers import Container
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
_STANDS_ALONE = {Hint.SELECTED, Hint.ARCHIVE, Hint.COUNTER, Hint.STAMP}
_DECORATION = re.compile(
    r"(?:^|[^a-z])(?:icons?|ico|spacer|bullet|button|btn|divider|sprite|avatar|captcha"
    r"|spinner|emoji)(?:[^a-z]|$)|^(?:[a-z]+[-_])?(?:pixel|blank|clear|transparent|arrow|badge|counter"
    r"|loading|loader)\.(?:gif|svg|cgi|php)"
)
_BADGE_TEXT = re.compile("(?i)(?:build|coverage|documentation) status")
_ICON_SIZE = 50
_STRUCK = ("s", "strike", "del")
_PLAIN_INLINE = INLINE.difference(_STRUCK)
_STRUCK_TEXT = re.compile("\ue001(.*?)\ue002(?!\\s*\ue001)", re.DOTALL)
_PERMALINK = re.compile(
    r"[¶#§🔗\uf0c1]|More\.\.\.|Permalink|(?:Permal|L)ink to this (?:section|heading|headline)"
)
_PIXELS = re.compile(r"(?<![\w-])(?:width|height)\s*[:=]\s*(\d{1,5})\s*(?:px|;|$)")
_NOTE_NUMBER = re.compile(r"\[?\d{1,3}\]?")
_NOTE_ADDRESS = re.compile(r"#.*(?:fn|ftn|note|cite|ref|id\d)", re.IGNORECASE)
_TABLE_ROLES: dict[str | None, str] = {
    "table": "table",
    "row": "tr",
    "cell": "td",
    "columnheader": "th",
    "rowheader": "th",
}
_PAGERS = ("prev", "previous", "next", "tag", "category tag")
_CONTROLS = ("submit", "button", "reset")
_NO_HINTS: frozenset[Hint] = frozenset()


def read_blocks(
    body: LexborNode, base: str, selected: Mapping[int, Hint]
) -> tuple[list[Block], Container, set[str]]:
    """Also gives the values of `class`. `selected` has hints for elements, by their `mem_id`."""
    reader = _Reader(base, selected, _click_targets(body), cache(_striking(body).search))
    root = reader.containers[0]
    # A stack of our own, because real pages nest deeper than Python recurses.
    stack: list[tuple[Iterator[LexborNode], str]] = [(body.iter(include_text=True), "block")]
    while stack:
        children, role = stack[-1]
        for node in children:
            tag = node.tag or "-comment"
            if tag == "-text":
                reader.add_text(text := node.text_content or "")
                if role != "block" and len(text) < 60:
                    reader.spans.append(text)
            elif tag == "svg":
                reader.add_mark(node, tag, node.attributes)
            elif tag not in UNSEEN and (opened := reader.enter(node, tag)):
                stack.append((node.iter(include_text=True), opened))
                break
        else:
            stack.pop()
            if role == "inline":
                continue
            if "link" in role:
                reader.close_link()
            if "struck" in role:
                reader.struck -= 1
            if "block" in role:
                reader.close_container()
    for position, block in enumerate(reader.blocks):
        block.position = position
    return reader.blocks, root, reader.classes


def _click_targets(body: LexborNode) -> set[str]:
    """The ids of tabs and folded sections, which are hidden but are content."""
    openers = body.css('a[href^="#"], [aria-controls], [data-target]')
    fields = ("aria-controls", "data-target", "href")
    return {(node.attributes.get(name) or "").lstrip("#") for node in openers for name in fields}


def _striking(body: LexborNode) -> re.Pattern[str]:
    """Finds a style or a class that strikes text out, by its name or by the page's own rules."""
    classes = ["strike", "struck"]
    for sheet in (body.parent or body).css("style"):
        if "line-through" in (rules := sheet.text()):
            for rule in rules.split("}"):
                selectors, _, style = rule.rpartition("{")
                if "line-through" in style:
                    classes += re.findall(r"(?:^|,)\s*\w*\.([\w-]+)\s*(?=,|$)", selectors)
    return re.compile(rf"line-through|strikethrough|\s(?:{'|'.join(classes[:50])})(?:\s|$)")


class _Reader:
    def __init__(
        self,
        base: str,
        selected: Mapping[int, Hint],
        click_targets: set[str],
        strikes_out: Callable[[str], object],
    ) -> None:
        self.base, self.selected, self.click_targets = base, selected, click_targets
        self.strikes_out = strikes_out
        self.blocks: list[Block] = []
        self.containers = [Container("body", _NO_HINTS, 0)]
        self.classes: set[str] = set()
        self.struck = 0  # how many of the open elements strike their text out
        self.spans: list[str] = []  # the short texts of the open block's inline elements
        self._text: list[str] = []
        self._links: list[Link] = []
        self._linked = self._inward = 0
        self._href: str | None = None  # of the open link
        self._link_text: list[str] = []
        self._link_is_listed = False
        self._link_start = 0
        self._is_pager = False  # the open block links to the next page, or to the page's tags
        self._open: dict[str, int] = defaultdict(int)  # the tags of the open containers
        self._is_listing = False  # in a `pre` whose lines are entries
        self._columns: list[tuple[str, ...]] = [()]  # the header of each open table

    def add_text(self, text: str) -> None:
        if self._is_listing and "\n" in text:
            *lines, text = text.split("\n")
            for line in lines:
                self.add_text(line)
                self._end_block()
        if not self._text and text.isspace():  # most text nodes only indent the markup
            return
        if self._href is not None:
            if "#" in self._href and _PERMALINK.fullmatch(text.strip()):
                return
            if _NOTE_ADDRESS.match(self._href) and _NOTE_NUMBER.fullmatch(text):
                return  # one new footnote renumbers all that follow
            self._link_text.append(text)
        self._text.append(f"\ue001{text}\ue002" if self.struck and text.strip() else text)

    def add_mark(self, node: LexborNode, tag: str, attributes: Attributes) -> bool:
        if not self._open["td"]:
            return False
        if tag in ("img", "svg") or (tag in ("i", "span") and "class" in attributes):
            self.containers[-1].has_icon = True
        if mark := tables.mark_of(node, tag, attributes):
            self.add_text(f" {mark} ")
        return bool(mark)

    def enter(self, node: LexborNode, tag: str) -> str | None:
        """What the element is to the walk, or None if its children are not to be read."""
        attributes = node.attributes
        if not attributes and tag in _PLAIN_INLINE and not self.selected:
            return "inline"
        if "data-cfemail" in attributes:
            self.add_text(urls.uncloaked(attributes["data-cfemail"] or ""))
            return None
        if tag == "a" and attributes.get("role") == "button" and attributes.get("href", "#") == "#":
            tag = "button"
        elif tag in ("div", "span"):
            tag = _TABLE_ROLES.get(attributes.get("role"), tag)
        role = self._role(node, tag, attributes)
        self.classes.add(classes := attributes.get("class") or "")
        looks = f"{attributes.get('style')} {classes}"
        if role and (tag in _STRUCK or self.strikes_out(looks)):
            self.struck += 1
            return f"{role} struck"
        return role

    def _role(self, node: LexborNode, tag: str, attributes: Attributes) -> str | None:
        hints = names.hints(tag, attributes)
        if Hint.HIDDEN in hints and (attributes.get("id") or None) in self.click_targets:
            hints -= {Hint.HIDDEN}
        if Hint.FOOTER in hints and self._open["blockquote"]:  # it names who is quoted
            hints -= {Hint.FOOTER}
        if self.selected and (hint := self.selected.get(node.mem_id)):
            hints |= {hint}
        if tag in ("br", "hr"):
            self._end_block()
            return None
        if self._open["td"] and self.add_mark(node, tag, attributes):
            return None
        if tag == "button" or attributes.get("role") == "button" or "onclick" in attributes:
            self.containers[-1].controls += 1
        if tag in _LEAVES:
            return self._read_leaf(node, tag, attributes, hints)
        if tag in INLINE and _STANDS_ALONE.isdisjoint(hints):
            if Hint.HIDDEN in hints:
                return None
            if tag == "a" and "href" in attributes:
                self._is_pager |= attributes.get("rel") in _PAGERS
                self._is_pager |= attributes.get("class") in _PAGERS
                self._open_link(attributes["href"] or "")
                return "link"
            return "inline"
        self._open_container(tag, hints)
        if tag == "pre":
            self._is_listing = len(node.css("a[href]")) > 1 and not node.css_first("code, span")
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
            if attributes.get("type") in _CONTROLS:
                self.containers[-1].controls += 1
                self.add_text(f" {attributes.get('value') or ''} ")
            elif attributes.get("type") == "checkbox" and "disabled" in attributes:  # a task list
                self.add_text("☑ " if "checked" in attributes else "☐ ")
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
        if not source or source.startswith("data:"):
            choices = attributes.get("data-srcset") or attributes.get("srcset") or ""
            source = choices.strip().partition(" ")[0] or source
        url, key = urls.resolve(self.base, source)
        if not key or url == "about:blank":
            return
        sizes = ";".join(f"{name}={attributes.get(name)}" for name in ("width", "height", "style"))
        name = f"{urls.file_name(url)} {attributes.get('class') or ''}".lower()
        is_small = any(int(size) <= _ICON_SIZE for size in _PIXELS.findall(sizes))
        text = " ".join((attributes.get("alt") or attributes.get("title") or "").split())
        is_badge = urls.is_badge(url) or _BADGE_TEXT.fullmatch(text)
        is_decoration = is_small or is_badge or _DECORATION.search(name)
        self._links.append(Link("image", text, url, key, bool(is_decoration)))

    def _open_link(self, href: str) -> None:
        self.close_link()
        self._href, self._link_is_listed, self._link_start = href, False, len(self.blocks)
        if href == "#" or href.startswith("javascript:"):
            self.containers[-1].controls += 1

    def close_link(self) -> None:
        if self._href is None:
            return
        self._list_link(even_without_text=not self._link_is_listed)
        self._href = None
        if len(self.blocks) - self._link_start > 1:  # a card that is one link
            self._end_block()
            self.containers[-1].wrap("a", self._link_start, len(self.blocks))

    def _list_link(self, even_without_text: bool) -> None:
        text = " ".join("".join(self._link_text).split())
        self._link_text = []
        self._linked += len(text)
        if self._href and "#" in self._href and self._is_inward(self._href):
            self._inward += len(text)
        # A link with neither text nor picture shows as an icon, if at all.
        picture = self._links[-1] if self._links and self._links[-1].kind == "image" else None
        if text or (even_without_text and picture):
            url, key = urls.resolve(self.base, self._href or "")
            if key:
                icon = not text and picture is not None and picture.decoration
                self._links.append(Link("link", text, url, key, icon))
            self._link_is_listed = True

    def _is_inward(self, href: str) -> bool:
        address, _, place = href.partition("#")
        if not place or place.startswith(("/", "!")):
            return False
        return not address or urls.resolve(self.base, address)[1] == urls.resolve("", self.base)[1]

    def _open_container(self, tag: str, hints: frozenset[Hint]) -> None:
        self._end_block()
        self.containers.append(Container(tag, hints, len(self.blocks)))
        self._open[tag] += 1
        if tag == "table":
            self._columns.append(())

    def close_container(self) -> None:
        self._end_block()
        container = self.containers.pop()
        tag = container.tag
        self._open[tag] -= 1
        if tag == "tr":
            self._columns[-1] = tables.join_cells(
                container, self.blocks, self._columns[-1], bool(self._open["thead"])
            )
        elif tag == "table":
            self._columns.pop()
        elif tag == "pre":
            self._is_listing = False
        container.end = len(self.blocks)
        if self.containers:
            parent = self.containers[-1]
            parent.controls += container.controls
            parent.has_icon |= container.has_icon
            # An empty cell keeps the cells after it in their columns.
            if container.end > container.start or (parent.tag == "tr" and tag in ("td", "th")):
                parent.children.append(container)

    def _end_block(self) -> None:
        if not (self._text or self._links):
            return
        if self._href is not None:  # a link may wrap several blocks
            self._list_link(even_without_text=False)
        text = unicodedata.normalize("NFC", "".join(self._text))
        if "\u0336" in text:  # a stroke through each letter
            text = re.sub("(?:.\u0336)+", lambda run: f"\ue001{run[0][::2]}\ue002", text)
        if "\ue001" in text:
            text = _STRUCK_TEXT.sub(lambda run: f"[struck out: {run[1].strip()}] ", text)
            text = re.sub("[\ue001\ue002]", "", text)
        text = " ".join(text.split())
        if text or self._links:
            block = Block(self.containers[-1].tag, text, tuple(self._links), self._linked)
            block.inward, block.spans = self._inward, self.spans
            block.is_code = bool(self._open["pre"]) and not self._is_listing
            block.is_step = bool(self._open["ol"]) and self._innermost_list() == "ol"
            is_all_link = self._linked > max(0, len(text) - 30)
            if is_all_link and (self._is_pager or text.startswith(("←", "‹"))):
                block.box = Filter.NAVIGATION
            self.blocks.append(block)
        self._is_pager, self.spans = False, []
        self._text, self._links, self._linked, self._inward = [], [], 0, 0

    def _innermost_list(self) -> str:
        return next((part.tag for part in self.containers[:-9:-1] if part.tag in ("ol", "ul")), "")
