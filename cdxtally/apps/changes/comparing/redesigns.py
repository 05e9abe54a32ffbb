"""A page in a new template. All its trimmings differ, so only its running text is judged."""

import re

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing.scoring import COMMITMENT
from cdxtally.apps.changes.model import FURNITURE, Block, Change, DiffRow, Filter, Page, PageRegion
from cdxtally.apps.changes.text import words

_FEW_STYLES = 8
_KEPT_STYLES = 0.5  # of the class names
_CHOSEN_NAME = re.compile(r"(?!css-|sc-|jsx-)[a-z_-]+")
_LABEL, _PARAGRAPH, _ARTICLE = 30, 80, 300  # characters outside links
_GAP = 3  # rows between two paragraphs of one text
_PHRASE = 8  # words. So many say something new, even if each of them is on the other page
_DATA = ("li", "tr", "dt", "dd")
_SHORTCODE = re.compile(r'\[\w+(?: \w+="[^"]*")+\]')  # which one of the templates left as text


def is_redesigned(old: Page, new: Page) -> bool:
    """Most class names were replaced. A build may make up those with digits anew every day."""
    before, after = (set(filter(_CHOSEN_NAME.fullmatch, page.styles)) for page in (old, new))
    fewer, more = sorted((len(before), len(after)))
    return more >= _FEW_STYLES and len(before & after) < _KEPT_STYLES * max(fewer, 1)


def filter_redesign(rows: list[DiffRow], old: Page, new: Page) -> None:
    before, after, text = _Wording(old), _Wording(new), _running_text(rows)
    for row in rows:
        for change in row.changes:
            is_open = not change.filter and change.action != "moved"
            if change.kind == "image":
                is_template = is_open or change.filter in FURNITURE
            elif is_open and change.region == PageRegion.MAIN and not urls.is_document(change.old):
                is_template = not (id(row) in text and _is_news(change, before, after))
            else:
                continue
            if is_template:
                change.filter = Filter.TEMPLATE


class _Wording:
    """All that one version says, wherever it says it."""

    def __init__(self, page: Page) -> None:
        folded = words.fold(" ".join(block.text for block in page.blocks))
        self._text, self._words = f" {' '.join(folded)} ", set(folded)

    def has(self, phrase: list[str]) -> bool:
        if len(phrase) < _PHRASE:
            return self._words.issuperset(phrase)
        return f" {' '.join(phrase)} " in self._text


def _is_news(change: Change, before: _Wording, after: _Wording) -> bool:
    """Whether it takes out, or puts in, words that the other version does not have."""
    for edit in change.edits:
        is_affix = not all(edit) and change.action == "replaced" and "".join(edit).endswith(":")
        gone, come = (words.fold(_SHORTCODE.sub("", phrase)) for phrase in edit)
        if gone == come or (is_affix and len(gone + come) < 4):
            continue
        is_weighty = any(word in COMMITMENT or word[-1].isdigit() for word in gone + come)
        if (is_weighty and change.action == "replaced") or not (
            after.has(gone) and before.has(come)
        ):
            return True
    return False


def _is_trimming(block: Block) -> bool:
    """A caption, a control, or a label of a few words."""
    if block.tag in ("figcaption", "button", "label", "form"):
        return True
    is_text = block.tag in _DATA or block.is_code or block.is_heading or block.text.endswith(".")
    return not is_text and len(block.text) < _LABEL and not re.search(r"\d", block.text)


def _is_text(block: Block, shortest: int) -> bool:
    is_own = block.region == PageRegion.MAIN and not (block.box or block.is_heading)
    return is_own and len(block.text) - block.linked >= shortest and not _is_trimming(block)


def _running_text(rows: list[DiffRow]) -> set[int]:
    """The `id` of each row of the text: from the first paragraph that stayed to the last."""
    both = ((at, row.new) for at, row in enumerate(rows) if row.old and row.new)
    kept = [at for at, block in both if _is_text(block, _PARAGRAPH)]
    plain = [row for row in rows if not any(map(_is_trimming, row.blocks))]
    if sum(len(rows[at].first.text) for at in kept) < _ARTICLE:
        return set(map(id, plain))
    tags = {*_DATA, "pre", *(block.tag for at in kept for block in rows[at].blocks)}

    def end(at: int, step: int) -> int:
        """The text may have gained or lost paragraphs at either end."""
        other = at
        while 0 <= (other := other + step) < len(rows) and abs(other - at) <= _GAP:
            block = rows[other].first
            if _is_text(block, 0 if block.tag in tags - {"div"} else _PARAGRAPH):
                at = other
        return at

    def is_like_text(block: Block) -> bool:
        return block.tag in tags or block.is_heading or len(block.text) >= _PARAGRAPH

    inside = rows[end(kept[0], -1) : end(kept[-1], 1) + 1]
    return {id(row) for row in inside if is_like_text(row.first)}.intersection(map(id, plain))
