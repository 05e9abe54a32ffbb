"""The HTML parser, behind limits that keep one page from costing the run."""

import re
from collections import Counter

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from cdxtally.apps.changes.model import Unreadable

PAGE_LIMIT = 10 << 20
_TAG_LIMIT = 400_000
_ATTRIBUTE_LIMIT = 5000
# At each tag the parser may walk the open elements, and copy the open formatting elements.
_STEP_LIMIT = 200_000_000
_COPY_LIMIT = 1_000_000

_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)([^<>]*)")
_LONG_TAG = re.compile(r"<[a-zA-Z][^<>]{20000,}")
_FORMATTING = re.compile(r"b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u")
_FORMATTING_TAG = re.compile(rf"<(?:{_FORMATTING.pattern})[\s>]", re.IGNORECASE)
_NEEDS_NO_END = re.compile(r"a|p|li|d[dt]|t[dhr]|option|[bh]r|img|input|meta|link|area|col|path")


def parse(html: str) -> LexborHTMLParser:
    _check_cost(html)
    # Mutation events only serve scripts, and make long option lists quadratic.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _check_cost(html: str) -> None:
    for tag in _LONG_TAG.findall(html):
        if len(re.sub(r"\"[^\"]*\"|'[^']*'", "", tag).split()) > _ATTRIBUTE_LIMIT:
            raise Unreadable(f"an element has more than {_ATTRIBUTE_LIMIT} attributes")
    count = html.count("<")
    if count > _TAG_LIMIT:
        raise Unreadable(f"the page has more than {_TAG_LIMIT} tags")
    # Most pages would be within the limits even if nothing in them were ever closed.
    if count**2 > _STEP_LIMIT or count * len(_FORMATTING_TAG.findall(html)) > _COPY_LIMIT:
        _check_nesting(html)


def _check_nesting(html: str) -> None:
    unclosed: Counter[str] = Counter()
    formatting: list[str] = []
    depth = steps = copies = 0
    for closing, name, attributes in _TAG.findall(html.lower()):
        steps += depth
        if _NEEDS_NO_END.fullmatch(name):
            copies += len(formatting)
        elif not closing:
            unclosed[name] += 1
            depth += 1
            # The parser forgets repeats of one formatting element.
            if _FORMATTING.fullmatch(name) and name + attributes not in formatting:
                formatting.append(name + attributes)
        elif unclosed[name]:
            unclosed[name] -= 1
            depth -= 1
            if formatting and _FORMATTING.fullmatch(name):
                formatting.pop()
            copies += len(formatting)
        if steps > _STEP_LIMIT or copies > _COPY_LIMIT or len(formatting) > 1000:
            raise Unreadable("the page's elements are nested too deeply")
