"""A PDF as a Page. Its blocks are sentences and short lines, which a new layout leaves alone."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from cdxtally.apps.changes.model import Block, Link, Page, PageRegion

PDF_LIMIT = 64 << 20
_EDGE = 2  # lines at the top and at the bottom of a sheet that may be a running head
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{2}[.!?])\s(?=[^a-z\d])|(?<=。)")
_PAGE_NUMBER = re.compile(
    r"\W*(?:page|seite|página)?\s?(?:\d+|[ivx]+)(?:\s?(?:of|/)\s?\d+)?\W*", re.I
)
_LEADER = re.compile(r"(?:\s?\.){4,}\W*\d+$")  # in a table of contents
_HYPHEN = re.compile(r"[\x02\ufffe]\s*")  # PDFium's mark for a word that a line's end broke
_SMALLEST_PICTURE = 100  # pixels a side


def is_pdf(body: bytes) -> bool:
    return b"%PDF-" in body[:1024]


def is_cut_off(*bodies: bytes) -> bool:
    """Whether one of some PDFs lacks the closing mark that another has."""
    is_held = all(is_pdf(body) and len(body) <= PDF_LIMIT for body in bodies)
    return is_held and len({b"%%EOF" in body.rstrip(b"\0")[-2048:] for body in bodies}) > 1


def read_pdf(body: bytes) -> Page | None:
    """None for a file that has no text to be had: a scan, or one that is locked or damaged."""
    import pypdfium2

    if len(body) > PDF_LIMIT:
        return None
    sheets: list[list[str]] = []
    pictures: list[Link] = []
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            title = document.get_metadata_value("Title")
            for number, sheet in enumerate(document, 1):
                with closing(sheet):
                    text = _HYPHEN.sub("", sheet.get_textpage().get_text_bounded())
                    sheets.append([" ".join(s.split()) for s in text.splitlines() if s.strip()])
                    pictures += _pictures(sheet, number)
    except (pypdfium2.PdfiumError, UnicodeError):
        return None
    if not any(sheets):
        return None
    heads, lines = _without_running_heads(sheets)
    blocks = [Block("p", head, region=PageRegion.HEADER) for head in heads]
    blocks += [Block("p", text) for text in _sentences(lines)]
    blocks += [Block("p", "", (link,)) for link in {link.key: link for link in pictures}.values()]
    for position, block in enumerate(blocks):
        block.position = position
    return Page(" ".join(title.split()), "", blocks)


def _pictures(sheet: Any, number: int) -> Iterator[Link]:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    for picture in sheet.get_objects([FPDF_PAGEOBJ_IMAGE]):
        if min(picture.get_px_size()) >= _SMALLEST_PICTURE:
            digest = hashlib.sha256(picture.get_data()).hexdigest()[:12]
            yield Link("image", f"on page {number}", digest, digest)


def _without_running_heads(sheets: list[list[str]]) -> tuple[list[str], list[str]]:
    """Each running head once, and the other lines. Page numbers go."""

    def shape(line: str) -> str:
        return re.sub(r"^\d+ | \d+(?: ?(?:of|/) ?\d+)?$", "", line)

    edges = Counter(s for sheet in sheets for s in set(map(shape, sheet[:_EDGE] + sheet[-_EDGE:])))
    heads = sorted(text for text, count in edges.items() if count >= max(2, min(4, len(sheets))))
    starts = Counter(sheet[0][:20] for sheet in sheets if sheet)
    lines = []
    for sheet in sheets:
        for at, line in enumerate(sheet):
            is_head = not _EDGE <= at < len(sheet) - _EDGE and shape(line) in heads
            # A head in capitals may name the section, and so differ from sheet to sheet.
            is_head |= at == 0 and line.isupper() and starts[line[:20]] > 1
            is_outermost = at in (0, len(sheet) - 1) and len(sheets) > 1
            if not (is_head or (is_outermost and _PAGE_NUMBER.fullmatch(line))):
                lines.append(line)
    return heads, lines


def _sentences(lines: list[str]) -> Iterator[str]:
    full = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    paragraph: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        paragraph.append(entry := _LEADER.sub("", line))
        goes_on = len(entry) >= max(40, 0.75 * full) or following[:1].islower()
        if not (following and goes_on and entry == line):
            yield from filter(None, _SENTENCE_END.split(" ".join(paragraph)))
            paragraph = []
