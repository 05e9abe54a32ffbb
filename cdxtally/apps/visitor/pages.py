"""What an HTML page says: the DOIs that it claims, its text, and where it sends us."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cdxtally.apps.visitor.dois import parse_doi

CLAIM_NAMES = (
    "citation_doi",
    "bepress_citation_doi",
    "dc.identifier",
    "dc.identifier.doi",
    "dcterms.identifier",
    "prism.doi",
    "doi",
)
CITE_AS = "cite-as"  # the link relation of RFC 8574
# A later refresh is a session running out, not a redirect.
LONGEST_REFRESH = 10

_REFRESH = re.compile(r"\s*(\d{1,9}|(?=\.))[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(.+)", re.I | re.S)
_NESTING_TAG = re.compile(r"<(/?)(?:div|span|section|article|blockquote|center|[duo]l)\b", re.I)
_DEEPEST = 10_000
_BLOCKS = "address, br, button, dd, div, dt, form, h1, h2, h3, h4, h5, h6, li, p, section, td, th"
_JSON_LD_IDENTITY = ("@id", "identifier", "doi", "url", "sameAs")
_JSON_LD_CONTAINERS = ("@graph", "mainEntity")
# Journals, publishers and funders have DOIs too.
_JSON_LD_OTHERS = re.compile("Periodical|Publication(Issue|Volume)|Organization|Person|WebSite")


class Claim(NamedTuple):
    """A meta tag or link that names a DOI. `name` and `content` are as the page spells them."""

    name: str
    content: str
    doi: str


class Refresh(NamedTuple):
    seconds: int
    target: str


def parse_refresh(value: str) -> Refresh | None:
    """The redirect in a Refresh header or meta tag, if it is one."""
    found = _REFRESH.fullmatch(value)
    if not found or (seconds := int(found[1] or 0)) > LONGEST_REFRESH:
        return None
    target = found[2].strip()
    if target.startswith(("'", '"')):
        target = target[1:].partition(target[0])[0]
    return Refresh(seconds, target) if target.lower() not in ("", ";", "url=") else None


class LandingPage:
    """`cite_as` are the targets of the reply's Link headers with that relation."""

    def __init__(self, html: str, cite_as: Sequence[str] = ()) -> None:
        self.html, self._cite_as = html, cite_as
        self._tree = LexborHTMLParser(_within_depth(html).encode(errors="replace"))

    @cached_property
    def claims(self) -> list[Claim]:
        claims = []
        for tag in self._tree.css("meta[content]"):
            attributes = tag.attributes
            content = attributes["content"] or ""
            for name in (attributes.get("name"), attributes.get("property")):
                if name and name.strip().lower() in CLAIM_NAMES and (doi := parse_doi(content)):
                    claims.append(Claim(name, content, doi))
                    break
        links = self._tree.css(f'link[rel~="{CITE_AS}" i][href]')
        for target in [*(link.attributes["href"] or "" for link in links), *self._cite_as]:
            if doi := parse_doi(target):
                claims.append(Claim(CITE_AS, target, doi))
        return claims

    @cached_property
    def json_ld_dois(self) -> list[str]:
        """The DOIs by which JSON-LD identifies the page's own subject, not the works it cites."""
        dois: list[str] = []
        for script in self._tree.css('script[type*="ld+json" i]'):
            text = script.text().strip().removeprefix("<![CDATA[").removesuffix("]]>")
            try:
                dois += _subject_dois(json.loads(text, strict=False))
            except (ValueError, RecursionError):
                continue  # broken JSON-LD is common, and identifies nothing
        return list(dict.fromkeys(dois))

    @cached_property
    def text(self) -> str:
        """The text that a reader sees, in lower case, twice.

        A tag may split a DOI (`10.1000/<wbr>1`) or end it (`10.1000/1</td><td>2`), so one copy
        has nothing between elements, and the other has a space.
        """
        tree = self._visible
        return f"{tree.text(separator='')}\n{tree.text(separator=' ')}".lower()

    @cached_property
    def refresh(self) -> Refresh | None:
        for tag in self._tree.css('meta[http-equiv="refresh" i]'):
            # Some landing pages send clients without scripts away to an apology.
            if self.claims and _in_noscript(tag):
                continue
            if refresh := parse_refresh(tag.attributes.get("content") or ""):
                return refresh
        return None

    @cached_property
    def base(self) -> str:
        tag = self._tree.css_first("base[href]")
        return (tag.attributes["href"] or "") if tag else ""

    @cached_property
    def title(self) -> str:
        return _words(self._tree.css_first("title"))

    @cached_property
    def heading(self) -> str:
        return _words(self._visible.css_first("h1"))

    @cached_property
    def has_form(self) -> bool:
        return self._visible.css_first("form, button") is not None

    @cached_property
    def passages(self) -> list[str]:
        """The body's text in lower case, cut where a block starts or ends."""
        if not (body := self._visible.clone().body):
            return []
        for block in body.css(_BLOCKS):
            block.insert_before("\f")
            block.insert_after("\f")
        return [" ".join(part.split()) for part in body.text().lower().split("\f") if part.strip()]

    @cached_property
    def _visible(self) -> LexborHTMLParser:
        tree = self._tree.clone()
        tree.strip_tags(["script", "style", "template"], recursive=True)
        return tree


def _words(node: LexborNode | None) -> str:
    return " ".join(node.text().lower().split()) if node else ""


def _within_depth(html: str) -> str:
    """A page up to where its nesting runs away: parsing takes the square of the depth."""
    if html.count("<") > _DEEPEST:
        depth = 0
        for tag in _NESTING_TAG.finditer(html):
            depth = max(depth - 1, 0) if tag[1] else depth + 1
            if depth > _DEEPEST:
                return html[: tag.start()]
    return html


def _in_noscript(tag: LexborNode) -> bool:
    return tag.parent is not None and tag.parent.tag == "noscript"


def _subject_dois(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _subject_dois(item)
    elif isinstance(node, dict):
        if not _JSON_LD_OTHERS.search(str(node.get("@type"))):
            for name in _JSON_LD_IDENTITY:
                yield from _identifier_dois(node.get(name))
        for name in _JSON_LD_CONTAINERS:
            yield from _subject_dois(node.get(name))


def _identifier_dois(value: Any) -> Iterator[str]:
    """An identifier is text, a PropertyValue, or a list of those."""
    if isinstance(value, str):
        if doi := parse_doi(value):
            yield doi
    elif isinstance(value, list):
        for item in value:
            yield from _identifier_dois(item)
    elif isinstance(value, dict):
        yield from _identifier_dois([value.get(name) for name in ("value", "@value", "@id", "url")])
