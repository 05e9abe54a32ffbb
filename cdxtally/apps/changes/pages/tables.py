"""Tables of data: a row is one block, so that a value keeps its label and its column."""

import re

from selectolax.lexbor import LexborNode

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.model import Block
from cdxtally.apps.changes.pages.containers import Container
from cdxtally.apps.changes.pages.names import Attributes, Hint

_ROW_LIMIT, _HEADED_ROW_LIMIT = 600, 3000  # characters. A longer row lays out the page
_HARMLESS = {Hint.HEADER, Hint.COLUMN, Hint.STAMP}
_PICTURED_MARK = re.compile(
    r"(?<![a-z])(?:(?P<yes>check(?:mark)?|tick|yes)|cross|close|times|xmark)(?![a-z])|^no\b", re.I
)


def mark_of(node: LexborNode, tag: str, attributes: Attributes) -> str:
    """A tick or a cross that a cell shows as an icon, a picture or a checkbox."""
    get = attributes.get
    if tag == "input" and get("type") in ("checkbox", "radio"):
        return "☑" if "checked" in attributes else "☐"
    if tag == "img":
        name = urls.file_name(get("src") or "")
        names = f"{name} {get('alt') or ''}" if len(name) < 20 else ""
    elif tag == "svg" or (tag in ("i", "span") and not node.first_child):
        names = f"{get('aria-label') or ''} {get('class') or ''}".strip()
    elif "material-" in (get("class") or ""):  # a font that draws the word as an icon
        names = node.text()
    else:
        return ""
    found = _PICTURED_MARK.search(names)
    return ("✓" if found["yes"] else "✗") if found else ""


def join_cells(
    row: Container, blocks: list[Block], columns: tuple[str, ...], in_head: bool
) -> tuple[str, ...]:
    """Make the last blocks one if `row` holds data. Returns the table's header from now on."""
    cells, parts = row.children, blocks[row.start :]
    row.children = [cell for cell in cells if cell.end > cell.start or cell.has_icon]
    texts = tuple(" ".join(b.text for b in blocks[c.start : c.end] if b.text) for c in cells)
    is_header = in_head or all(cell.tag == "th" for cell in row.children)
    if len(cells) < 2 or not parts or not _is_data(row, parts, len(columns) == len(cells)):
        return columns
    block = Block(
        "tr",
        " | ".join(texts).strip() if any(texts) else "",
        tuple(link for part in parts for link in part.links),
        sum(part.linked for part in parts),
        # An icon with no name still fills its cell.
        cells=tuple(text or "•" * cell.has_icon for text, cell in zip(texts, cells, strict=True)),
    )
    blocks[row.start :] = [block]
    row.children = []
    if is_header:
        columns = texts
    block.columns = columns if len(columns) == len(texts) else ()
    return columns


def _is_data(row: Container, parts: list[Block], has_header: bool) -> bool:
    if not has_header and not (len(row.children) >= 2 and len(parts) <= 2 * len(row.children)):
        return False
    if sum(len(part.text) for part in parts) > (_HEADED_ROW_LIMIT if has_header else _ROW_LIMIT):
        return False
    if any(part.is_heading or part.tag == "tr" for part in parts):
        return False
    return all(inner.hints <= _HARMLESS for inner in row.walk() if inner is not row)
