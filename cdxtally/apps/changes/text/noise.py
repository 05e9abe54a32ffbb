"""Text that changes without anyone meaning anything by it: stamps, counters and tokens.

Each mask blanks what it recognises. A change is noise if the masked texts are equal.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cdxtally.apps.changes.model import Filter
from cdxtally.apps.changes.text import counters, dates, stamps
from cdxtally.apps.changes.text.words import fold

_TOKEN = re.compile(
    r"\b(?:session|request|ray|trace|visitor|correlation|transaction|support|build|server|node)"
    r"\s?(?:id|token|key)\s?(?:is)?[:#]?\s?(?=[\w.-]*\d)[\w.-]{2,}"
    r"|\b(?:session|token|server|node|build):\s?(?!\d+(?:st|nd|rd|th))(?=[a-z.-]*\d)[\w.-]{4,}"
    r"|\b(?:commit|rev(?:ision)?|build|git|sha)\W{1,3}(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,}\b"
    r"(?:\W{1,2}?[“\x22].*[”\x22])?"  # with the commit's subject
    r"|\b0x[\da-f]{9,16}\b|/tmp/tmp\w{8}\b|\bline \d+(?= of file)"
    r"|(?<=\w)\.(?!com|org|net|gov|edu)[a-z]{1,4}(?::\d+$|, line \d+)"
    r"|\byour\sip(?:\saddress)?(?:\sis)?:?\s[\da-f.:]+|\bserved\sby:?\s[\w.-]*\d[\w.-]*"
    r"|(?<![\w/-])(?=[a-f.-]*\d)(?=[\d.-]*[a-f])[\da-f][\da-f.-]{19,}\b|^\d{17,}$"
    r"|\b(?:what\sis\s)?\d\d?\s?[+x*]\s?\d\d?\s?[=?](?=\W*$|\s?\()",
    re.IGNORECASE,
)
_CHECKSUM = re.compile(r"(?i)\b(?:sha-?(?:1|256|512)|md5|checksum|fingerprint|account number)")
_TELEPHONE = re.compile(r"\(?\b\d(?:[\s().-]{0,2}\d){8,14}\b")
_SPELLED_OUT = re.compile(r"\s?[\[({]\s?(?:(at)|dot)\s?[\])}]\s?", re.IGNORECASE)
_CONTROL = (
    r"(?:print|e-?mail|share|bookmark)(?: this)?(?: page| article)?|(?:back|return|go) to top"
    r"|loading|searching|no matches"
    r"|top(?: of page)?|new|updated|skip to .*|printer friendly(?: version)?|tweet"
    r"|exit(?: disclaimer)?|(?:expand|collapse)(?: all)?|close|previous|next|search|go"
    r"|(?:edit|improve) (?:this page|on \w+)|view (?:page )?source|copy(?: to clipboard| link)?"
    r"|suggest an edit|report an? (?:problem|issue|bug)(?: with this page)?"
    r"|edit(?: source)?|(?:table of )?contents|on this page|in this article|advertisement"
    r"|imprimer|partager|haut de page|drucken|teilen|nach oben|imprimir|compartir|condividi"
)
_CONTROLS = re.compile(f"(?:(?:{_CONTROL}) )+")
_PROMPT = re.compile(
    r"(?i)(?:(?:log|sign) ?(?:in|up)|subscribe|donate|create (?:an? |new |free )*account"
    r"|se connecter|s'abonner|je m'abonne|einloggen|abonnieren|spenden|iniciar sesión|suscr[ií]b\w+"
    r"|accedi|abbonati|inloggen|abonneer)(?: (?:now|today|for free))?\W*"
)
_FEEDBACK = re.compile(
    r"(?i)\b(?:this|cette|diese[rs]?|est[ae]|deze|questa) (?:page|p[aá]gina|seite|art[ií]\w+"
    r"|inform\w+|content|answer|guide)\b.{0,25}(?:helpful|useful|[uú]tile?|hilfreich|nuttig)\b"
    r"[^.]{0,10}\?|\? (?:edit|improve) this page"
)
_BROWSER_NOTICE = re.compile(r"(?i)(?:enable|a[ck]tiv\w+) javascript|up(?:grade|date) your browser")
_ABOUT_THE_VISIT = re.compile(
    r"\b(?:cookies?|this (?:page|site)|sign up|subscribe|log\s?in|click|visit\w*|views?|hits?)\b",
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
    spans: Sequence[str] = ()  # the texts that its markup sets apart


def is_control(text: str, has_link: bool = True) -> bool:
    """A label such as "Back to top", which is there to be clicked and not read."""
    if has_link and text.lstrip("«‹← ").startswith(("Previous:", "Next:")):
        return True
    if len(text) < 200 and _BROWSER_NOTICE.search(text):
        return True
    return len(text) < 60 and bool(_CONTROLS.fullmatch(" ".join(fold(text)) + " "))


def is_prompt(label: str) -> bool:
    """Whether a button or a link asks the reader to log in, subscribe or donate."""
    return bool(_PROMPT.fullmatch(label.replace("’", "'")))


def asks_for_feedback(text: str) -> bool:
    return len(text) < 100 and bool(_FEEDBACK.search(text))


def is_statement(text: str) -> bool:
    """A sentence about the page's subject, and not about the page or its reader."""
    is_sentence = text.endswith(".") and text.count(" ") >= 3
    return is_sentence and not _ABOUT_THE_VISIT.search(text)


def mask_tokens(text: str, setting: Setting) -> str:
    is_vouched_for = _CHECKSUM.search(f"{setting.label} {text}")
    return text if is_vouched_for else _TOKEN.sub(" ", text)


def mask_dates(text: str, setting: Setting) -> str:
    language = setting.language
    if setting.in_table:
        moment = r"\d[^\d|]+\w|\w \d|day|ago"
        text = _without_columns(text, setting.label, stamps.names_a_stamp, moment)
    is_deadline = stamps.names_a_deadline(setting.label)
    if setting.is_file and not is_deadline:
        text = stamps.without_file_facts(text, language)
    unstamped = stamps.without_stamps(text, language, setting.links_to_commit)
    if not (is_deadline or stamps.names_a_deadline(unstamped)):
        undated = dates.without_dates(unstamped, language)
        rest = counters.without_counters(undated, language)
        if undated != text and not setting.in_table:
            is_apart = any(dates.is_date(span, language) for span in setting.spans)
            if stamps.is_byline(rest, is_apart):
                return undated
        if not text.endswith("."):
            unstamped = dates.without_clock_readings(unstamped, language)
    return dates.in_one_form(unstamped, language)


def mask_counters(text: str, setting: Setting) -> str:
    if setting.in_table:
        text = _without_columns(text, setting.label, counters.names_a_counter, r"\d")
        text = _without_columns(text, setting.label, "Size".__eq__, r"\d\s?[KMG]i?B?\b")
    elif found := re.fullmatch(r"(\d+\.\dk)|[\d,.]+[kKM]?", text):  # "1.2k" is a machine's way
        is_rounded = found[1] or (setting.is_link and text.endswith("k"))
        return "" if is_rounded or counters.names_a_counter(setting.label) else text
    elif setting.is_link:  # a filter of a search page: "Oceans (120)"
        text = re.sub(rf"\((?!{dates.YEAR})[\d,]+\)$", " ", text)
    for span in () if text.endswith(".") else setting.spans:
        if span.strip() and not counters.without_counters(span, setting.language).strip():
            text = re.sub(r"[\d.,]+".join(map(re.escape, re.split(r"\d[\d.,]*", span))), " ", text)
    return counters.without_counters(text, setting.language, setting.in_table)


def _without_columns(row: str, titles: str, is_wanted: Callable[[str], object], figure: str) -> str:
    cells, names = row.split("|"), titles.split("|")
    if len(cells) != len(names) or row == titles:
        return row
    pairs = zip(cells, names, strict=True)
    return "|".join(
        " " if is_wanted(name.strip()) and re.search(figure, cell) else cell for cell, name in pairs
    )


def mask_contacts(text: str, setting: Setting) -> str:
    """Only another way to write the same number or address. Another address is news."""
    text = _SPELLED_OUT.sub(lambda found: "@" if found[1] else ".", text)
    return _TELEPHONE.sub(lambda number: re.sub(r"\D", "", number[0]), text)


def mask_numbers(text: str, language: str) -> str:
    """For elements whose names say that they hold a stamp or a counter."""
    return re.sub(r"\d[\d,.]*", " ", dates.without_dates(text, language))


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
