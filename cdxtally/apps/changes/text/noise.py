"""Text that changes without anyone meaning anything by it: stamps, counters and tokens.

Each mask blanks what it recognises. A change is noise if the masked texts are equal. A number is
never noise by itself: the words around it must say that it is a counter.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from cdxtally.apps.changes.model import Filter
from cdxtally.apps.changes.text import dates, stamps
from cdxtally.apps.changes.text.words import fold

_COUNT = r"\(?\d[\d,.]*\s?[km]?\)?(?!\w)"
_TALLIED = (
    r"(?:page\s?)?(?:views?|hits?)|likes?|shares?|tweets?|retweets?|followers|vues|partages"
    r"|aufrufe|zugriffe|vistas|visualiza(?:ciones|ções)|visualizzazioni|weergaven|wyświetle\w+"
    r"|просмотр\w*|浏览(?:量|次数)?|閲覧数|조회수?"
)
_ALSO_DATA = (
    r"visits?|visitors?|downloads?|comments?|reads?|replies|subscribers|users online|stars|forks"
    r"|visit[ae]s|visiteurs|besucher|com+ent(?:aires?|[aá]rios?|[io])|kommentare?|reacties"
)
_COUNTER_PHRASE = re.compile(
    rf"(?:(?:viewed|visited|accessed|downloaded|read|shared)\s{_COUNT}\stimes?"
    rf"|visitor\s(?:number|no\.?|#)\s?:?\s?{_COUNT}|you\sare\s(?:the\s|our\s)?(?:visitor\s)?\d[\w,]*"
    rf"|^\s+in\s{_COUNT}\s?(?:ms|sec(?:ond)?s?)\W*$"  # what a masked stamp left
    rf"|(?:generated|rendered|loaded|served)\sin\s\d[\d.]*\s?(?:m?s\b|sec(?:ond)?s?)"
    r"|(?:running|execution|elapsed)\stime\b[^\d]{0,20}(?:\d+\sminutes\s)?\d+\.\d+"
    rf"|{_COUNT}\s(?:out\sof\s{_COUNT}\s)?(?:people|users|readers)\s(?:found|like)\sthis"
    rf"|{_COUNT}\s(?:people|users|readers|visitors)\s(?:are\s)?(?:viewing|reading)\sthis"
    rf"|(?:page|site)\shas\s(?:had|received)\s{_COUNT}\s(?:visitors|visits|views|hits)"
    rf"|^{_COUNT}\s(?:(?:datasets|records|documents|items)\sfound|results\b(?=\sfound|\sfor|$))"
    rf"|(?:showing|displaying)\s(?:\w+\s)?\d+\s?(?:-|to)\s?\d+\sof\s{_COUNT}"
    rf"|\bpage\s\d+\sof\s\d+|\b\d+\smin\w*\.?\s(?:(?:to|de|di)\s)?(?:read|le[cit]+ur[ae]|lesezeit)"
    rf"|(?:reading\stime|lecture|lesezeit|lectura|lettura)\W+\d+(?=\s?min)"
    r"|\b(?:helpful|[uú]tile?|hilfreich|nuttig)\W+\d+\s\w+\s\d+$|^\d+\s\w+\s\d+\s.{0,30}hilfreich"
    rf"|(?:average\s)?rating:?\s{_COUNT}(?=\s?(?:stars|/\s?5|\())"
    r"|(?<![$\d.,])\d[\d.,]*\s?(?:[km]b|k|pp|pages)\b(?=[^()\[\]]{0,30}[)\]]))",
    re.IGNORECASE,
)


def _tally(nouns: str) -> re.Pattern[str]:
    label = (
        rf"(?:(?:number|no\.)\sof\s|total\s|unique\s|site\s|page\s)?(?:{nouns})(?:\scount(?:er)?)?"
    )
    since = (
        rf"(?:\s(?:today|now|so\sfar|this\s\w+|since\s(?:\w+\s){{0,2}}(?:\d+,\s)?{dates.YEAR}))?"
    )
    return re.compile(
        rf"\b{label}{since}\s?[:|]?\s?{_COUNT}|(?<![\w,.]){_COUNT}\s{label}\b{since}", re.IGNORECASE
    )


_TALLY, _TALLY_IN_TABLE = _tally(f"{_TALLIED}|{_ALSO_DATA}"), _tally(_TALLIED)
_COUNTER_LABEL = re.compile(rf"(?:total\s)?(?:{_TALLIED}):?", re.IGNORECASE)
_BYLINE_WORDS = frozenset(
    fold("by posted in on at author category categories tags print rate le par am von el por date")
)
# What is left of "By Ann Lee on 3 May" or "Paris, le 3 mai".
_DATELINE = re.compile(
    r"(?i:by|par|von|por|di|door)(?: [A-ZÀ-Þ][\w.-]+){1,3},? ?(?:on|le|am|el)?\s*"
    r"|[A-ZÀ-Þ][\w-]+, (?:le|den)\s*"
)
_BUILD = re.compile(r"\W*(?:v|version |revision |release )\d[\w.-]*\W*", re.IGNORECASE)
_TOKEN = re.compile(
    r"\b(?:session|request|ray|trace|visitor|correlation|transaction|support|build|server|node)"
    r"\s?(?:id|token|key)\s?(?:is)?[:#]?\s?(?=[\w.-]*\d)[\w.-]{2,}"
    r"|\b(?:session|token|server|node|build):\s?(?!\d+(?:st|nd|rd|th))(?=[a-z.-]*\d)[\w.-]{4,}"
    r"|\b(?:commit|rev(?:ision)?|build|git sha)\W{1,3}(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,}\b"
    r"|\b0x[\da-f]{9,16}\b|(?<=\w)\.[a-z]{1,4}:\d+$|\bline\s\d+(?=\sof\sfile)"
    r"|\byour\sip(?:\saddress)?(?:\sis)?:?\s[\da-f.:]+|\bserved\sby:?\s[\w.-]*\d[\w.-]*"
    r"|(?<![\w/-])(?=[a-f-]*\d)(?=[\d-]*[a-f])[\da-f][\da-f-]{19,}\b"
    r"|\b(?:what\sis\s)?\d\d?\s?[+x*]\s?\d\d?\s?[=?]\s?$",
    re.IGNORECASE,
)
_TELEPHONE = re.compile(r"\(?\b(\d{3})\)?[\s.-]\s?(\d{3})[\s.-](\d{4})\b")
_SPELLED_OUT = re.compile(r"\s?[\[({]\s?(?:(at)|dot)\s?[\])}]\s?", re.IGNORECASE)
_CONTROL = (
    r"(?:print|e-?mail|share|bookmark)(?: this)?(?: page| article)?|(?:back|return|go) to top"
    r"|loading|searching|no matches"
    r"|top(?: of page)?|new|updated|skip to .*|printer friendly(?: version)?|tweet"
    r"|exit(?: disclaimer| epa)?|(?:expand|collapse)(?: all)?|close|previous|next|search|go"
    r"|(?:edit|improve) (?:this page|on \w+)|view (?:page )?source|copy(?: to clipboard| link)?"
    r"|suggest an edit|report an? (?:problem|issue|bug)(?: with this page)?"
    r"|imprimer|partager|haut de page|drucken|teilen|nach oben|imprimir|compartir|condividi"
)
_CONTROLS = re.compile(f"(?:(?:{_CONTROL}) )+")
_ABOUT_THE_VISIT = re.compile(
    r"\b(?:your?|us|please|cookies?|(?:web\s?)?(?:page|site)|sign|subscribe|log\s?in|click"
    r"|visit\w*|view\w*|hits?|download\w*|comments?|share this)\b",
    re.IGNORECASE,
)
_MASK_LIMIT = 5000  # stamps and counters stand in short lines
_MASKED_WORDS = 20


class Setting(NamedTuple):
    """What a mask knows about the text besides its words."""

    label: str = ""  # the line or heading above it, or in a table the first row
    in_table: bool = False
    is_link: bool = False
    language: str = ""
    is_file: bool = False  # it links to a file by the file's own name
    links_to_commit: bool = False
    is_dated: bool = False


def is_control(text: str) -> bool:
    """A label such as "Back to top", which is there to be clicked and not read."""
    if text.lstrip("«‹← ").startswith(("Previous:", "Next:")):
        return True
    return len(text) < 60 and bool(_CONTROLS.fullmatch(" ".join(fold(text)) + " "))


def is_about_the_visit(text: str) -> bool:
    return bool(_ABOUT_THE_VISIT.search(text))


def is_statement(text: str) -> bool:
    """A sentence about the page's subject, and not about the page or its reader."""
    is_sentence = text.endswith(".") and text.count(" ") >= 3
    return is_sentence and not is_about_the_visit(text) and not dates.has_date(text)


def mask_dates(text: str, setting: Setting) -> str:
    is_deadline = stamps.names_a_deadline(setting.label)
    if setting.is_file and not is_deadline:
        text = stamps.without_file_facts(text, setting.language)
    if setting.in_table:
        text = _without_columns(
            text, setting.label, stamps.names_a_stamp, r"\d[^\d|]+\w|\w \d|day|ago"
        )
    stamped, text = text, stamps.without_stamps(text, setting.language, setting.links_to_commit)
    if text == stamped == dates.marked(text, setting.language):
        return text
    if not (setting.in_table or is_deadline or stamps.names_a_deadline(text)):
        undated = dates.without_dates(text, setting.language)
        rest = re.sub(r"\d+\s?min\b", " ", _COUNTER_PHRASE.sub(" ", _TALLY.sub(" ", undated)))
        if undated != stamped and _BUILD.fullmatch(rest):
            return ""
        is_clock = re.fullmatch(r"(?i)\W*time\W*", rest) and re.search(r"\d:\d\d:\d\d", text)
        is_apart = setting.is_dated or re.search(r"(?:^|[·•|])\s+(?:[·•|]|$)", undated)
        is_byline = is_apart and len(rest.split()) <= 8 and not re.search(r":|\.$", rest)
        if is_clock or is_byline or _says_nothing(rest) or _DATELINE.fullmatch(rest):
            return undated
    return dates.in_one_form(text, setting.language)


def mask_counters(text: str, setting: Setting) -> str:
    if setting.in_table:
        text = _without_columns(text, setting.label, _COUNTER_LABEL.fullmatch, r"\d")
    elif re.fullmatch(_COUNT, text) and _COUNTER_LABEL.fullmatch(setting.label):
        return ""
    elif setting.is_link:  # a filter of a search page: "Oceans (120)"
        text = re.sub(rf"\((?!{dates.YEAR})[\d,]+\)$", " ", text)
    text = _COUNTER_PHRASE.sub(" ", text)
    # "1,200 comments" is a counter between separators, and a fact inside a sentence.
    tally = _TALLY_IN_TABLE if setting.in_table else _TALLY
    if _says_nothing(dates.without_dates(rest := tally.sub(" ", text), setting.language)):
        return rest
    parts = re.split(r"\s?[|·•/]\s?|\s-\s|(?<=[a-z\d])\.\s(?=[A-Z])", text)
    kept = [part for part in parts if not tally.fullmatch(part.strip(" ."))]
    return text if len(kept) == len(parts) else " | ".join(kept)


def _without_columns(row: str, titles: str, is_wanted: Callable[[str], object], figure: str) -> str:
    cells, names = row.split("|"), titles.split("|")
    if len(cells) != len(names) or row == titles:
        return row
    pairs = zip(cells, names, strict=True)
    return "|".join(
        " " if is_wanted(name.strip()) and re.search(figure, cell) else cell for cell, name in pairs
    )


def mask_tokens(text: str, setting: Setting) -> str:
    return _TOKEN.sub(" ", text)


def mask_contacts(text: str, setting: Setting) -> str:
    """Only another way to write the same number or address. Another address is news."""
    text = _SPELLED_OUT.sub(lambda found: "@" if found[1] else ".", text)
    return _TELEPHONE.sub(r"\1\2\3", text)


def mask_numbers(text: str, language: str) -> str:
    """For elements whose names say that they hold a stamp or a counter."""
    return re.sub(r"\d[\d,.]*", " ", dates.without_dates(text, language))


def _says_nothing(text: str) -> bool:
    return _BYLINE_WORDS.issuperset(fold(text))


def is_maskable(old: str, new: str) -> bool:
    """A quick test that spares the masks most edits of prose."""
    if max(len(old), len(new)) > _MASK_LIMIT:
        return False
    return len(set(old.split()) ^ set(new.split())) <= _MASKED_WORDS


MASKS: dict[Filter, Callable[[str, Setting], str]] = {
    Filter.SESSION_TOKEN: mask_tokens,
    Filter.DATE: mask_dates,
    Filter.COUNTER: mask_counters,
    Filter.CONTACT: mask_contacts,
}
