"""What differs in each row: its text, its links and its images."""

import re
from collections import Counter
from urllib.parse import unquote

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing.alignment import regrouped
from cdxtally.apps.changes.model import Action, Block, Change, DiffRow, Filter, Link, PageRegion
from cdxtally.apps.changes.text import words
from cdxtally.apps.changes.text.words import shorten
from cdxtally.names import is_http

# What says nothing in a page's name: its ending, or the title that follows a long number.
_PAGE_ENDING = re.compile(r"\.(s?html?|php|aspx?|cfm|jsp)$|(?<=\d{9})-\D.*")
# What a site adds to an image's name: a size, an upload's number or a hash, and formats.
_IMAGE_SUFFIX = re.compile(
    r"[-_@](?:\d+x\d*|0|scaled)(?![^-_.])|(?:^|[-_.])(?=[a-z]*\d+[a-z]+\d)[a-z\d]{8,}.*"
    r"|_hu_?[\da-f]{8}.*|[-.](?=[a-z]*\d+[a-z])[a-z\d]{8}(?=\.)|\.[a-z]\w*"
)
# A link's target, and the part of the page that has it.
_Spot = tuple[str, PageRegion, Filter | None]


def find_changes(rows: list[DiffRow]) -> None:
    """Fill in each row's changes. Those that only the addresses explain get their filter here."""
    differing = [row for row in rows if _differs(row)]
    gone = _link_counts([row.old for row in differing if row.old and not row.moved])
    come = _link_counts([row.new for row in differing if row.new and not row.moved])
    travelled = {link for link in gone if gone[link] == come[link]}
    for row in differing:
        if row.moved and row.new:
            row.changes = [_move(row.new)]
            continue
        row.changes = _link_changes(row, travelled)
        if (text_change := _text_change(row)) and not _is_only_a_link(row):
            row.changes.insert(0, text_change)
    _note_regrouped_items(rows)
    _note_slots([row for row in differing if all(block.is_mostly_links for block in row.blocks)])


def _move(block: Block) -> Change:
    """Order is noise, except among numbered steps."""
    text, is_content = block.text, block.region == PageRegion.MAIN and not block.box
    summary = f"moved “{shorten(text)}”" if text else "moved an image"
    change = Change("text", "moved", text, text, summary, block.region, Filter.REORDERING)
    if is_content and text and block.is_step and not block.is_mostly_links:
        change.summary, change.filter = f"numbered step “{shorten(text)}” moved", None
        change.edits = ((text, text),)
    return change


def _note_regrouped_items(rows: list[DiffRow]) -> None:
    for row in regrouped(rows):
        old, new = row.blocks
        places = shorten(old.section), shorten(new.section)
        summary = f"“{shorten(new.text)}” moved from “{places[0]}” to “{places[1]}”"
        row.changes = [Change("text", "moved", old.text, new.text, summary, edits=(places,))]


def _note_slots(rows: list[DiffRow]) -> None:
    """Name the lists of links that took in new ones. A scan learns which do so on every page."""

    def slot(row: DiffRow) -> str:
        return f"{row.first.tag} under {row.first.section}"

    def has_new_link(row: DiffRow) -> bool:
        return any(c.kind != "text" and c.new and not c.filter for c in row.changes)

    restocked = {slot(row) for row in rows if has_new_link(row)}
    for row in rows:
        if slot(row) in restocked:
            for change in row.changes:
                change.slot = slot(row)


def _differs(row: DiffRow) -> bool:
    if row.moved or not (row.old and row.new):
        return True
    old, new = row.old, row.new
    return (old.text, old.links, old.cells) != (new.text, new.links, new.cells)


def _link_counts(blocks: list[Block]) -> Counter[_Spot]:
    return Counter((link.key, block.region, block.box) for block in blocks for link in block.links)


def _is_only_a_link(row: DiffRow) -> bool:
    """A block that came or went and is all link: the link's change says everything.

    So it does where a link's text is its own address, and nothing else differs.
    """
    if row.old and row.new:
        return bool(row.changes) and _without_addresses(row.old) == _without_addresses(row.new)
    if not row.changes or any(c.filter not in (None, Filter.WIDGET) for c in row.changes):
        return False
    return row.first.linked + len(row.first.links) > len(row.first.text)


def _without_addresses(block: Block) -> str:
    text = block.text
    for link in block.links:
        if is_http(link.text) and urls.same_target(link.text, link.url):
            text = text.replace(link.text, "")
    return text


def _region(row: DiffRow) -> PageRegion:
    regions = [block.region for block in row.blocks]
    return PageRegion.MAIN if PageRegion.MAIN in regions else regions[0]


def _action(old: object, new: object) -> Action:
    return "replaced" if old and new else "removed" if old else "added"


def _text_change(row: DiffRow) -> Change | None:
    old, new = row.old.text if row.old else "", row.new.text if row.new else ""
    if row.old and row.new and (shift := _column_shift(row.old, row.new)):
        return Change("text", "moved", old, new, shift, _region(row), edits=words.edits(old, new))
    if old == new:
        return None
    summary, edits = words.describe(old, new), words.edits(old, new)
    return Change("text", _action(old, new), old, new, summary, _region(row), edits=edits)


def _column_shift(old: Block, new: Block) -> str:
    """What to say of a row whose value left its column for an empty one, if that happened."""
    if len(old.cells) != len(new.cells) or old.columns != new.columns:
        return ""
    before, after = ([cell.strip("-–— ") for cell in block.cells] for block in (old, new))
    pairs = list(enumerate(zip(before, after, strict=True)))
    left = [at for at, (was, now) in pairs if was and not now]
    filled = [at for at, (was, now) in pairs if now and not was]
    if not (left and filled) or sorted(before) != sorted(after):
        return ""
    source, target = (
        f"“{shorten(new.columns[at], 30)}”" if new.columns else f"column {at + 1}"
        for at in (left[0], filled[0])
    )
    summary = f"“{shorten(before[left[0]], 30)}” moved from {source} to {target}"
    return f"{summary} in the row “{shorten(after[0], 30)}”" if after[0] and filled[0] else summary


def _link_changes(row: DiffRow, travelled: set[_Spot]) -> list[Change]:
    """`travelled` has the links that left one block and turned up in another."""
    region, box = _region(row), row.first.box
    changes = []
    for old, new in _pair_links(row.old.links if row.old else (), row.new.links if row.new else ()):
        link = old or new
        assert link is not None
        change = _link_change(old, new, link, region)
        if old and new and (old.key == new.key or urls.same_target(old.url, new.url)):
            if old.url == new.url:
                continue
            change.filter = Filter.SESSION_TOKEN if _token_differs(old, new) else Filter.INVISIBLE
        elif old and new and old.text == new.text and urls.is_signed_anew(old.url, new.url):
            change.filter = Filter.SESSION_TOKEN
        elif all((side.key, region, box) in travelled for side in (old, new) if side):
            change.filter = Filter.REORDERING
        elif all(side.decoration for side in (old, new) if side):
            change.filter = Filter.DECORATION
        elif all(urls.is_share_link(side.url) for side in (old, new) if side):
            change.filter = Filter.WIDGET
        elif old and new and old.key.startswith(("mailto:", "tel:")):
            is_same = _contact(old.url) == _contact(new.url)
            change.filter = Filter.CONTACT if is_same or region != PageRegion.MAIN else None
        elif old and new and _is_same_file(old, new):
            change.filter = Filter.MOVED_FILE
        changes.append(change)
    return changes


def _pair_links(
    old: tuple[Link, ...], new: tuple[Link, ...]
) -> list[tuple[Link | None, Link | None]]:
    """Links with the same target pair up first, then those with the same text, then by place."""
    pairs: list[tuple[Link | None, Link | None]] = []
    left, right = list(old), list(new)
    for field in ("key", "text", "kind"):
        waiting: dict[tuple[str, str], list[Link]] = {}
        for link in reversed(right):
            waiting.setdefault((link.kind, getattr(link, field)), []).append(link)
        unpaired = []
        for link in left:
            if twins := waiting.get((link.kind, getattr(link, field))):
                pairs.append((link, twins.pop()))
            else:
                unpaired.append(link)
        left, right = unpaired, [link for twins in waiting.values() for link in reversed(twins)]
    return pairs + [(link, None) for link in left] + [(None, link) for link in right]


def _link_change(old: Link | None, new: Link | None, link: Link, region: PageRegion) -> Change:
    name = f"{link.kind} “{shorten(link.text or urls.file_name(link.url), 50)}”"
    if old and new:
        summary = f"{name} now leads to {shorten(new.url, 90)}"
        if link.kind == "image" or old.text != new.text:
            summary = f"{name} became “{shorten(new.text or urls.file_name(new.url), 50)}”"
        if link.kind == "image" and old.text == new.text:
            summary = f"{name} is now {shorten(urls.file_name(new.url), 50)}"
    else:
        summary = f"{_action(old, new)} {name}"
    edits = ((old.text if old else "", new.text if new else ""),)
    old_url, new_url = old.url if old else "", new.url if new else ""
    return Change(link.kind, _action(old, new), old_url, new_url, summary, region, edits=edits)


def _token_differs(old: Link, new: Link) -> bool:
    return any(mark in old.url + new.url for mark in "?;(") or "*" in new.key


def _contact(url: str) -> str:
    """Without a mail's subject, or a number's spaces and dashes."""
    address = unquote(url).partition("?")[0].lower()
    return address if "@" in address else re.sub(r"\D", "", address)[-9:]


def _is_same_file(old: Link, new: Link) -> bool:
    """The same thing at another address, unless that is an archive or an edition."""
    suffix = _IMAGE_SUFFIX if old.kind == "image" else _PAGE_ENDING
    old_name, new_name = (suffix.sub("", urls.file_name(link.key)) for link in (old, new))
    stems = [urls.file_name(link.url).partition(".")[0] for link in (old, new)]
    if old.kind == "image" and (all(map(urls.is_opaque, stems)) or not (old_name or new_name)):
        # Made-up names say nothing, and a long one is a token. A PDF's picture has only a hash.
        is_token = len(stems[0]) > 40
        return old.text == new.text and stems[0] != old.url and bool(old.text or is_token)
    is_same_edition = urls.editions_in(old.key) == urls.editions_in(new.key)
    if urls.asks_for_another(old.key, new.key) or not is_same_edition:
        return False
    if old.kind == "image":
        shorter, longer = sorted((old.key, new.key), key=len)
        if old.text == new.text:
            return old_name == new_name or longer.startswith(f"{shorter}/")
        is_beside = old.key.rpartition("/")[0] == new.key.rpartition("/")[0]
        return old_name == new_name and (is_beside or not (old.text and new.text))
    if any(map(urls.is_opaque, set(old.url.split("/")) ^ set(new.url.split("/")))):
        return False  # the folder is the document's id
    if ("archive" in new.key or "snapshot" in new.key) and "archive" not in old.key:
        return False
    old_site, new_site = (urls.host(link.url).split(".")[-2:] for link in (old, new))
    if old_name == new_name and old_site == new_site:
        return True
    if "/" not in new.key.rstrip("/"):  # a site's front door, which only another one stands for
        return old.text == new.text and "/" not in old.key.rstrip("/") and _is_named(old, new)
    if is_http(old.text) and is_http(new.text):
        return old_name == new_name
    return old.text == new.text and (old_name == new_name or _has_same_subject(old, new))


def _has_same_subject(old: Link, new: Link) -> bool:
    """Whether a page's new address names the same section as the old, or the link's words."""
    if urls.is_document(old.url) or urls.is_document(new.url):
        return False
    before, after = (link.url.partition("#")[2] for link in (old, new))
    if before == after and re.search(r"[^\W\d]{4}|\w{20}", after) and "=" not in after:
        return True
    had, has = (re.findall(r"\d+", urls.file_name(link.url)) for link in (old, new))
    return has in (had, []) and _is_named(old, new)


def _is_named(old: Link, new: Link) -> bool:
    """Whether most of the link's words are in its new address, and none was lost from the old."""
    label, before, after = (set(words.fold(unquote(text))) for text in (new.text, old.url, new.url))
    return len(label & after) > len(label) / 2 and label & before <= after
