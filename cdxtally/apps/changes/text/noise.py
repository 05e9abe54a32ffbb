"""Text that changes without anyone meaning anything by it: stamps, counters and tokens.

Each mask blanks what it recognises. A change is noise if the masked texts are equal. A date or a
number is never noise by itself: the words around it must say that it is a stamp or a counter.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from cdxtally.apps.changes.model import Filter
from cdxtally.apps.changes.text.words import fold

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|enero|febrero|marzo|abril|mayo"
    r"|junio|julio|agosto|septiembre|octubre|noviembre|diciembre|janvier|février|mars|avril|mai"
    r"|juin|juillet|août|septembre|octobre|novembre|décembre|januar|februar|märz|juni|juli"
    r"|oktober|dezember)\b\.?"
)
_WEEKDAY = (
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|lunes|martes|miércoles"
    r"|jueves|viernes|sábado|domingo)\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th|er)?\b"
_YEAR = r"(?:19|20)\d\d\b"
_ZONE = r"(?:\s?(?:[ecmp][sd]?t|utc|gmt|bst|ces?t|z)\b)?(?:\s?[+-]\d\d:?\d\d)?"
_TIME = rf"(?:\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\b\.?)?|\d\d?\s?[ap]\.?m\b\.?){_ZONE}"
_CALENDAR_DATE = (
    rf"(?:{_MONTH}\s?{_DAY}(?:,?\s(?:{_TIME}\s)?{_YEAR})?|{_MONTH},?\s(?:de\s)?{_YEAR}"
    rf"|{_DAY}\.?[\s-](?:de\s|of\s)?{_MONTH}(?:,?[\s-](?:de\s)?(?:{_YEAR}|\d\d\b(?!:)))?"
    rf"|\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:t{_TIME}|\b)|\d\d?[-/]\d\d?[-/](?:{_YEAR}|\d\d\b)"
    rf"|\d\d?\.\d\d?\.{_YEAR})"
)
_AGO = (
    r"(?:(?:about\s)?(?:\d+|an?|one)\s(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year)s?\s)+ago"
    r"|yesterday|just now"
)
_MOMENT = rf"\b(?:(?:{_WEEKDAY},?\s)?{_CALENDAR_DATE}|{_TIME}|{_AGO})"
_WHEN = rf"{_MOMENT}(?:[\s,@|-]{{1,3}}(?:at\s)?{_MOMENT}){{0,2}}"
_DATE = re.compile(_WHEN, re.IGNORECASE)
_FULL_DATE = re.compile(rf"\b(?:{_CALENDAR_DATE}|{_AGO})", re.IGNORECASE)

_REVISED = r"updated?|modified|reviewed|revised|edited|changed|refreshed|checked|published"
# These mark a stamp wherever they stand.
_STAMP_CUE = (
    rf"(?:(?:this\s)?(?:web\s?)?(?:page|site|content)\s(?:was\s)?)?last\s(?:{_REVISED})"
    rf"(?:\sor\s\w+|/\w+|\sdate|\sby\s[\w .]{{1,30}}?)?"
    rf"|metadata\s(?:(?:{_REVISED})(?:\sdate)?|date)|page\s(?:was\s)?(?:{_REVISED}|generated)|date\s(?:{_REVISED})"
    r"|(?:current|accurate|valid)\sas\sof|today\sis|today's\sdate|accessed|retrieved"
    r"|(?:current|local|server)\s(?:date|time)(?:\sis)?|[úu]ltima\s(?:actualizaci|modificaci)[óo]n"
    r"|dernière\s(?:mise\sà\sjour|modification)|date\sde\smodification|zuletzt\s\w+\sam"
)
# These do so only in a line that says little else: "The standard was revised in May 2015" is news.
_WEAK_CUE = (
    rf"{_REVISED}|posted|generated|created|printed|rendered|submitted|as\sof|next\sreview"
    r"|actualizado|stand"
)
_GLUE = r"(?:\s(?:on|at|in|el|le))?[\s:|-]{0,4}"
_STAMP = re.compile(
    rf"\b(?:{_STAMP_CUE}){_GLUE}(?:{_WHEN}|{_YEAR}|{_WEEKDAY}|20\d{{6,12}}\b)", re.IGNORECASE
)
_GOES_ON = re.compile(r",?\s(?!by|at|and)[a-z]+\s[a-z]")
_WEAK_STAMP = re.compile(
    rf"(?:^|(?<=[.|(\[·•/-])\s?)(?:(?:data|information|content|(?:web\s?)?site)\s)?(?:{_WEAK_CUE})"
    rf"(?:\sby\s[\w .]{{1,30}}?)?{_GLUE}{_WHEN}(?!,?\s(?!by)(?-i:[a-z]+\s[a-z]))",
    re.IGNORECASE,
)
_COPYRIGHT = re.compile(
    rf"(?:©|\(c\)|\bcopyright)[\s©]*{_YEAR}(?:\s?[-,]\s?(?:{_YEAR}|\d\d\b))?", re.IGNORECASE
)
_RIGHTS = re.compile(r"^©|all rights reserved", re.IGNORECASE)
# Under such a label, a line with nothing but a date is the point of the page.
_DEADLINE = re.compile(
    r"deadline|effective|expir|hearing|meeting|compliance|schedule|period|timeline"
    r"|\b(?:due|clos(?:es?|ing)|opens|opening|when|hours|starts?|ends?|begins|dates)\b",
    re.IGNORECASE,
)
_STAMP_COLUMN = re.compile(r"(?:last\s|date\s)?(?:updated?|modified|refreshed|checked)", re.I)

_COUNT = r"\(?\d[\d,.]*\s?[km]?\)?(?!\w)"
_TALLIED = r"(?:page\s?)?(?:views?|hits?)|likes?|shares?|tweets?|retweets?|followers"
_ALSO_DATA = r"visits?|visitors?|downloads?|comments?|reads?|replies|subscribers|users online"
_COUNTER_PHRASE = re.compile(
    rf"(?:(?:viewed|visited|accessed|downloaded|read|shared)\s{_COUNT}\stimes?"
    rf"|visitor\s(?:number|no\.?|#)\s?:?\s?{_COUNT}|you\sare\s(?:the\s|our\s)?(?:visitor\s)?\d[\w,]*"
    rf"|^\s+in\s{_COUNT}\s?(?:ms|sec(?:ond)?s?)\W*$"  # what a masked stamp left
    rf"|(?:generated|rendered|loaded|served)\sin\s{_COUNT}\s?(?:ms|sec(?:ond)?s?)"
    rf"|(?:generated|rendered|loaded|served)\sin\s\d[\d.]*m?s"
    rf"|{_COUNT}\s(?:out\sof\s{_COUNT}\s)?(?:people|users|readers)\s(?:found|like)\sthis"
    rf"|{_COUNT}\s(?:people|users|readers|visitors)\s(?:are\s)?(?:viewing|reading)\sthis"
    rf"|(?:page|site)\shas\s(?:had|received)\s{_COUNT}\s(?:visitors|visits|views|hits)"
    rf"|^{_COUNT}\s(?:(?:datasets|records|documents|items)\sfound|results\b(?=\sfound|\sfor|$))"
    rf"|(?:showing|displaying)\s(?:\w+\s)?\d+\s?(?:-|to)\s?\d+\sof\s{_COUNT}"
    rf"|\bpage\s\d+\sof\s\d+|\b\d+\smin(?:ute)?s?\sread"
    rf"|(?:average\s)?rating:?\s{_COUNT}(?=\s?(?:stars|/\s?5|\())"
    r"|(?<![$\d.,])\d[\d.,]*\s?(?:[km]b|k|pp|pages)\b(?=[^()\[\]]{0,30}[)\]]))",
    re.IGNORECASE,
)


def _tally(nouns: str) -> re.Pattern[str]:
    label = (
        rf"(?:(?:number|no\.)\sof\s|total\s|unique\s|site\s|page\s)?(?:{nouns})(?:\scount(?:er)?)?"
    )
    since = rf"(?:\s(?:today|now|so\sfar|this\s\w+|since\s(?:{_MOMENT}|{_YEAR})))?"
    return re.compile(
        rf"\b{label}{since}\s?[:|]?\s?{_COUNT}|(?<![\w,.]){_COUNT}\s{label}\b{since}", re.IGNORECASE
    )


_TALLY, _TALLY_IN_TABLE = _tally(f"{_TALLIED}|{_ALSO_DATA}"), _tally(_TALLIED)
_COUNTER_LABEL = re.compile(rf"(?:total\s)?(?:{_TALLIED}):?", re.IGNORECASE)
_BYLINE_WORDS = frozenset(fold("by posted in on at author category categories tags print rate"))

_TOKEN = re.compile(
    r"\b(?:session|request|ray|trace|visitor|correlation|transaction|support|build|server|node)"
    r"\s?(?:id|token|key)\s?(?:is)?[:#]?\s?(?=[\w.-]*\d)[\w.-]{2,}"
    r"|\b(?:session|token|server|node|build):\s?(?!\d+(?:st|nd|rd|th))(?=[a-z.-]*\d)[\w.-]{4,}"
    r"|\byour\sip(?:\saddress)?(?:\sis)?:?\s[\da-f.:]+|\bserved\sby:?\s[\w.-]*\d[\w.-]*"
    r"|(?<![\w/-])(?=[a-f-]*\d)(?=[\d-]*[a-f])[\da-f][\da-f-]{19,}\b"
    r"|\b(?:what\sis\s)?\d\d?\s?[+x*]\s?\d\d?\s?[=?]\s?$",
    re.IGNORECASE,
)
_CONTACT = re.compile(
    r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\(?\b\d{3}\)?[\s.-]\s?\d{3}[\s.-]\d{4}\b(?:\s?(?:x|ext\.?)\s?\d+)?"
)
_HOTLINE = re.compile(r"hotline|helpline|emergenc|report|crisis", re.IGNORECASE)
_CONTROL = re.compile(
    r"(?:print|e-?mail|share|bookmark)(?: this)?(?: page| article)?|(?:back|return|go) to top"
    r"|top(?: of page)?|new|updated|loading|skip to .*|printer friendly(?: version)?|tweet"
    r"|exit(?: disclaimer| epa)?|(?:expand|collapse)(?: all)?|close|previous|next|search|go"
)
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


def has_date(text: str) -> bool:
    return bool(_FULL_DATE.search(text))


def is_copyright_line(text: str) -> bool:
    return len(text) < 160 and bool(_COPYRIGHT.search(text) or _RIGHTS.search(text))


def is_control(text: str) -> bool:
    """A label such as "Back to top", which is there to be clicked and not read."""
    if text.lstrip("«‹← ").startswith(("Previous:", "Next:")):
        return True
    return len(text) < 40 and bool(_CONTROL.fullmatch(" ".join(fold(text))))


def is_about_the_visit(text: str) -> bool:
    return bool(_ABOUT_THE_VISIT.search(text))


def is_statement(text: str) -> bool:
    """A sentence about the page's subject, and not about the page or its reader."""
    is_sentence = text.endswith(".") and text.count(" ") >= 3
    return is_sentence and not is_about_the_visit(text) and not has_date(text)


def names_a_deadline(label: str) -> bool:
    return bool(_DEADLINE.search(label))


def _mask_stamp(stamp: re.Match[str]) -> str:
    """Not in "The rule was last revised in 2015", or in such a sentence that goes on."""
    text = stamp.string
    has_subject = text.endswith((" was ", " were "), 0, stamp.start())
    is_history = re.search(rf"\sin\s{_YEAR}$", stamp[0]) or _GOES_ON.match(text, stamp.end())
    return stamp[0] if has_subject and is_history else " "


def mask_dates(text: str, setting: Setting) -> str:
    text = _WEAK_STAMP.sub(" ", _STAMP.sub(_mask_stamp, _COPYRIGHT.sub(" ", text)))
    if setting.in_table:
        return _without_columns(text, setting.label, _STAMP_COLUMN)
    if names_a_deadline(setting.label):
        return text
    undated = _DATE.sub(" ", text)
    return undated if _says_nothing(_TALLY.sub(" ", undated)) else text


def mask_counters(text: str, setting: Setting) -> str:
    if setting.in_table:
        text = _without_columns(text, setting.label, _COUNTER_LABEL)
    elif re.fullmatch(_COUNT, text) and _COUNTER_LABEL.fullmatch(setting.label):
        return ""
    elif setting.is_link:  # a filter of a search page: "Oceans (120)"
        text = re.sub(rf"\((?!{_YEAR})[\d,]+\)$", " ", text)
    text = _COUNTER_PHRASE.sub(" ", text)
    # "1,200 comments" is a counter between separators, and a fact inside a sentence.
    tally = _TALLY_IN_TABLE if setting.in_table else _TALLY
    if _says_nothing(_DATE.sub(" ", rest := tally.sub(" ", text))):
        return rest
    parts = re.split(r"\s?[|·•/]\s?|\s-\s|(?<=[a-z\d])\.\s(?=[A-Z])", text)
    kept = [part for part in parts if not tally.fullmatch(part.strip(" ."))]
    return text if len(kept) == len(parts) else " | ".join(kept)


def _without_columns(row: str, titles: str, wanted: re.Pattern[str]) -> str:
    cells, names = row.split(" | "), titles.split(" | ")
    if len(cells) != len(names) or row == titles:
        return row
    pairs = zip(cells, names, strict=True)
    return " | ".join("" if wanted.fullmatch(name) else cell for cell, name in pairs)


def mask_tokens(text: str, setting: Setting) -> str:
    return _TOKEN.sub(" ", text)


def mask_contacts(text: str, setting: Setting) -> str:
    if _HOTLINE.search(text):
        return text
    return _CONTACT.sub(" contact ", text)


def mask_numbers(text: str) -> str:
    """For elements whose names say that they hold a stamp or a counter."""
    return re.sub(r"\d[\d,.]*", " ", _DATE.sub(" ", text))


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
