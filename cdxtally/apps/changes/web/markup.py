"""The compare API's word diff: the new page's text and plain tags, with `ins` and `del` marks."""

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.pages.blocks import INLINE, UNSEEN, tag_set
from cdxtally.apps.changes.text import words
from cdxtally.names import is_http

AS_IS, NO_EXTRA_SPACE, NO_SPACE, NO_TAGS = range(4)
REMOVED, REPLACED, ADDED = -1, 0, 1

# A client will show the result, so only tags that can neither run nor fetch are kept.
_KEPT = tag_set(
    "a abbr article aside b blockquote br caption code dd div dl dt em figcaption figure footer h1 "
    "h2 h3 h4 h5 h6 header hr i img li main nav ol p pre section small span strong sub sup table "
    "tbody td tfoot th thead tr u ul"
)
_VOID = ("br", "hr", "img")


class Token(NamedTuple):
    html: str  # a tag, or an escaped word
    space: str = ""  # what follows it

    @property
    def is_structure(self) -> bool:
        return self.html.startswith("<") and not self.html.startswith("<img")


class Diff(NamedTuple):
    old: str
    new: str
    change: int
    offset: int  # of its first mark
    end: int


def tokens(body: LexborNode, base: str, mode: int) -> list[Token]:
    pieces = _pieces(body, base, keep_tags=mode != NO_TAGS)
    found = []
    for html, space in re.findall(r"(<[^>]*>|[^<\s]+)(\s*)", "".join(pieces)):
        found.append(Token(html, space if mode == AS_IS else " " * bool(space)))
    return found


def _pieces(body: LexborNode, base: str, keep_tags: bool) -> Iterator[str]:
    stack = [(body.iter(include_text=True), "")]
    while stack:
        children, closing = stack[-1]
        for node in children:
            tag = node.tag or "-comment"
            if tag == "-text":
                yield escape(node.text_content or "", quote=False)
            elif tag not in UNSEEN:
                opening = ending = "" if tag in INLINE else " "
                if keep_tags and tag in _KEPT:
                    opening, ending = (
                        _start_tag(node, tag, base),
                        "" if tag in _VOID else f"</{tag}>",
                    )
                yield opening
                stack.append((node.iter(include_text=True), ending))
                break
        else:
            stack.pop()
            yield closing


def _start_tag(node: LexborNode, tag: str, base: str) -> str:
    if tag == "img":
        source = urls.resolve(base, node.attributes.get("src") or "")[0]
        return f'<img alt="{escape(node.attributes.get("alt") or "")}" data-src="{escape(source)}">'
    if tag == "a" and (target := urls.resolve(base, node.attributes.get("href") or "")[0]):
        is_harmless = is_http(target) or ":" not in target.partition("/")[0]
        return f'<a {"href" if is_harmless else "data-href"}="{escape(target)}">'
    return f"<{tag}>"


def mark_up(
    old: list[Token], new: list[Token], mode: int, start: str
) -> tuple[str, list[Diff], float]:
    """The marked-up HTML, which begins with `start`; its diffs; the share of tokens that differ."""
    keys = [[token if mode == AS_IS else token.html for token in side] for side in (old, new)]
    parts, length, diffs, differing = [start], len(start), [], 0
    for run in words.align(*keys):
        before, after = old[run.old], new[run.new]
        if run.equal or (mode == NO_SPACE and _unspaced(before) == _unspaced(after)):
            html = _joined(after)
        else:
            change = REPLACED if before and after else ADDED if after else REMOVED
            html = _marks(before, after, "diff modified" if change == REPLACED else "diff")
            offset = length + min(at for mark in ("<del ", "<ins ") if (at := html.find(mark)) >= 0)
            diffs.append(Diff(_joined(before), _joined(after), change, offset, length + len(html)))
            differing += len(before) + len(after)
        parts.append(html)
        length += len(html)
    return "".join(parts), diffs, differing / max(1, len(old) + len(new))


def _joined(run: list[Token]) -> str:
    return "".join(token.html + token.space for token in run)


def _unspaced(run: list[Token]) -> str:
    return "".join(token.html for token in run)


def _marks(old: list[Token], new: list[Token], classes: str) -> str:
    """The old page's tags are dropped and the new page's stay outside the marks, so all nest."""
    html = ""
    if old:
        text = "".join(token.space if token.is_structure else _joined([token]) for token in old)
        html = f'<del class="{classes}">{text}</del>'
    if new and all(token.is_structure for token in new):
        html += f'<ins class="{classes}"></ins>'
    for is_structure, group in groupby(new, lambda token: token.is_structure):
        text = _joined(list(group))
        html += text if is_structure else f'<ins class="{classes}">{text}</ins>'
    return html
