"""The records that the steps of a comparison hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, NamedTuple


class PageRegion(StrEnum):
    MAIN = "main"
    NAVIGATION = "navigation"
    HEADER = "header"
    FOOTER = "footer"
    SIDE = "side-box"


class Filter(StrEnum):
    """Why a change was demoted. Users see these names, in the CSV and the JSON."""

    INVISIBLE = "invisible"
    ARCHIVE = "archive-markup"
    SESSION_TOKEN = "session-token"
    DATE = "date"
    COUNTER = "counter"
    REORDERING = "reordering"
    CAROUSEL = "carousel"
    NEWS_BOX = "news-box"
    ROLLING_LIST = "rolling-list"
    WIDGET = "widget"
    NAVIGATION = "navigation"
    HEADER = "header"
    FOOTER = "footer"
    SIDE_BOX = "side-box"
    COPY_EDIT = "copy-edit"
    CONTACT = "contact"
    MOVED_FILE = "moved-file"
    DECORATION = "decoration"
    ASSET = "asset"
    ERROR_PAGE = "error-page"
    PARTIAL_CRAWL = "partial-crawl"
    CUT_SHORT = "cut-short"
    TEMPLATE = "template"
    REPEATED = "repeated"
    ALWAYS_CHANGING = "always-changing"
    SELECTOR = "selector"
    PATTERN = "pattern"
    KNOWN = "known-change"


# The filters that stand for the regions around the main content.
FURNITURE = (Filter.NAVIGATION, Filter.HEADER, Filter.FOOTER, Filter.SIDE_BOX)


class Unreadable(Exception):
    """One version cannot be compared. That costs a flagged row, not the run."""


class CutShort(Unreadable):
    """Only the start of a file was stored. That is the crawler's doing, and no new version."""


class Version(NamedTuple):
    """One capture of a URL, with its body if that is small enough to hold."""

    body: bytes
    url: str = ""
    status: int = 200
    media_type: str = ""  # the Content-Type header
    redirect: str = ""  # the Location header
    digest: str = ""  # of the whole body, when `body` is only its start
    robots: str = ""  # the X-Robots-Tag header
    time: str = ""  # of the capture, as 14 digits


class Link(NamedTuple):
    """Something that a block points at: a link, or an image or frame that it shows."""

    kind: Literal["link", "image"]
    text: str
    url: str
    key: str  # equal for addresses that lead to the same thing
    decoration: bool = False  # an icon, a spacer or a logo


@dataclass(slots=True)
class Block:
    """A paragraph, heading, list item or table row, as a reader sees it."""

    tag: str
    text: str
    links: tuple[Link, ...] = ()
    linked: int = 0  # how many of the text's characters are inside links
    region: PageRegion = PageRegion.MAIN
    box: Filter | None = None  # the kind of noisy box that holds it
    section: str = ""  # the heading above it
    position: int = 0  # among the page's blocks
    inward: int = 0  # how many of its characters link to a place on the same page
    is_step: bool = False  # it is in a numbered list
    is_code: bool = False
    spans: Sequence[str] = ()  # the short texts of its inline elements
    cells: tuple[str, ...] = ()  # of a table's row, with the empty ones
    columns: tuple[str, ...] = ()  # the cells of that table's header
    item: tuple[str, str] | None = None  # the link and headline of the teaser that it is part of

    @property
    def is_heading(self) -> bool:
        return self.tag in ("h1", "h2", "h3", "h4", "h5", "h6")

    @property
    def is_mostly_links(self) -> bool:
        return bool(self.links) and self.linked >= 0.7 * len(self.text)


class Page(NamedTuple):
    title: str
    headline: str
    blocks: list[Block]
    refresh: str = ""  # where a meta refresh sends the reader
    language: str = ""  # such as "fr", if the page says
    robots: str = ""  # what its meta tags tell search engines
    styles: frozenset[str] = frozenset()  # its class names


# What happened to a URL as a whole.
Event = Literal[
    "changed", "added", "removed", "renamed", "error", "recovered", "redirect", "unreadable"
]
Action = Literal["added", "removed", "replaced", "moved"]


@dataclass(slots=True)
class Change:
    kind: Literal["text", "link", "image", "title", "page", "file", "markup"]
    action: Action
    old: str
    new: str
    summary: str
    region: PageRegion = PageRegion.MAIN
    filter: Filter | None = None
    weight: float = 0.0
    terms: tuple[str, ...] = ()  # key terms that it adds or removes
    edits: tuple[tuple[str, str], ...] = ()  # the words that differ, old and new
    slot: str = ""  # its list of links, if that list took in new ones


@dataclass(slots=True)
class DiffRow:
    """One line of the side-by-side view."""

    old: Block | None
    new: Block | None
    moved: bool = False  # the same block, in another place
    changes: list[Change] = field(default_factory=list)
    is_displaced: bool = False  # it stands where the new block does, and the old one did not

    @property
    def first(self) -> Block:
        block = self.old or self.new
        assert block is not None
        return block

    @property
    def blocks(self) -> list[Block]:
        return [block for block in (self.old, self.new) if block]


@dataclass(slots=True)
class Comparison:
    title: str = ""
    url: str = ""
    event: Event = "changed"
    page_changes: list[Change] = field(default_factory=list)  # those that belong to no row
    rows: list[DiffRow] = field(default_factory=list)

    @property
    def changes(self) -> list[Change]:
        return self.page_changes + [change for row in self.rows for change in row.changes]

    def trimmed(self) -> "Comparison":
        """Without the menus and footers that did not change, which no diff page shows."""
        rows = [row for row in self.rows if row.changes or row.first.region == PageRegion.MAIN]
        return replace(self, rows=rows)
