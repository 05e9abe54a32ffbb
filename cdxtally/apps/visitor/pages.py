"""What an HTML page says: the DOIs that it claims, where it sends us, and whether it is a wall."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cdxtally.apps.visitor.dois import parse_doi

CLAIM_NAMES = ("citation_doi", "dc.identifier", "dc.identifier.doi", "prism.doi", "doi")
# A later refresh is a session running out, not a redirect.
LONGEST_REFRESH = 10

_REFRESH = re.compile(r"\s*(\d{1,9}|(?=\.))[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(.+)", re.I | re.S)
_NESTING_TAG = re.compile(r"<(/?)(?:div|span|section|article|blockquote|center|[duo]l)\b", re.I)
_DEEPEST = 10_000
_JSON_LD_IDENTITY = ("@id", "identifier", "doi", "url", "sameAs")
_JSON_LD_CONTAINERS = ("@graph", "mainEntity")
# Journals, publishers and funders have DOIs too.
_JSON_LD_OTHERS = re.compile("Periodical|Publication(Issue|Volume)|Organization|Person|WebSite")

_CHALLENGE_TITLES = (
    "just a moment",
    "attention required! | cloudflare",
    "client challenge",
    "ddos-guard",
    "making sure you're not a bot",
    "pardon our interruption",
    "radware bot manager captcha",
    "human verification",
)
_CHALLENGE_MARKS = (
    "_cf_chl_opt",
    "cf-browser-verification",
    "captcha-delivery.com",
    "Incapsula incident ID",
    "px-captcha",
    "anubis_challenge",
    "AwsWafIntegration",
)
_CHALLENGE_TEXT_LIMIT = 3000  # an article about these products is longer than their pages


class Claim(NamedTuple):
    """A meta tag that names a DOI. `name` and `content` are as the page spells them."""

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


class Page:
    def __init__(self, html: str) -> None:
        self._html = html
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
        tree = self._tree.clone()
        tree.strip_tags(["script", "style", "template"], recursive=True)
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
    def is_challenge(self) -> bool:
        """Whether a bot filter served this in place of the page."""
        if self.claims:
            return False
        title = self._tree.css_first("title")
        titled = title is not None and title.text().strip().lower().startswith(_CHALLENGE_TITLES)
        if not titled and not any(mark in self._html for mark in _CHALLENGE_MARKS):
            return False
        return len("".join(self.text.split())) < 2 * _CHALLENGE_TEXT_LIMIT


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
