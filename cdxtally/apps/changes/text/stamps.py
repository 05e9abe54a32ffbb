"""Stamps: dates that say when a page was touched, and nothing about its subject.

A date is never noise by itself. The words around it must say that it is a stamp, or be none.
"""

import re
from datetime import date
from itertools import pairwise

from cdxtally.apps.changes.text import dates
from cdxtally.apps.changes.text.dates import MOMENT, TIME, YEAR

# The stems of "updated", "changed", "checked", "published" and "generated", in many languages.
_CUE = re.compile(
    r"\b(?:updat|modif|revi(?:s|ew)|edit(?:ed|[óa])|changed|refreshed|checked|publi(?:sh|é|ca)"
    r"|posted|last (?:change|edit|build|commit|sync)|built(?: from)?|compiled|genera[td]|created"
    r"|(?<=last )(?:deploy|fetch|verif|knit|touch|scrap|import)|editor'?s draft|snapshot taken"
    r"|printed|rendered|submitted|accessed|retrieved|committed|as of|today(?:'s date| is)|metadata"
    r"|(?:current|local|server) (?:date|time)|version du|mise?s? à jour|révis|vérifié|généré|édit"
    r"|données au|consulté|créé|maj\b|(?:mise?|entrée) en ligne|a[ck]?tuali[tsz]|aggiorna|pubblicat"
    r"|(?:ge)?änder|bearbeite|überarbeite|veröffentlich|erstellt|verfasst|abgerufen|edytow"
    r"|(?:daten)?stand\b|bewerkt|bijgewerkt|geplaatst|(?:ge)?wijzig|gepubliceerd|[ou]p+dater"
    r"|ändrad|granskad|ændret|endret|päivite|muutettu|отредакт"
    r"|muokattu|zaktualiz|z?modyfik|změn|frissít|módosít|güncelle|diperbarui|cập nhật|diweddar"
    r"|обновл|измен[её]н|опублик|оновл|ενημ[έε]ρ|τροποπ|تحديث|עדכון|עודכן|अपडेट|อัปเดต|ปรับปรุง"
    r")\w{0,8}|[^\W\d]{0,8}(?:更新|修改|发布|發布|수정|업데이트)[^\W\d]{0,8}",
    re.IGNORECASE,
)
_PAGE = (
    r"(?:web)?(?:page|site)|p[áa]gina|seite|sidan?|sivu\w*|stron\w|стран\w+|conten[tu]\w*"
    r"|do[ck]ument\w*|article|report|story"
)
_ABOUT_THE_PAGE = re.compile(rf"(?i:\b(?:{_PAGE})\b|\bth(?:is|ese) .*last |as of $)| Last ")
_IS_TO_COME = re.compile(r"\b(?:be|to|not|after|ab|bis|dès|ser[aáo]\w*|wird)\b")
_SETS_A_RULE = re.compile(r".*\b(?:must|will|shall|may|required?|no longer|banned|prohibited)\b")
# The other words of a stamp: "last", "date", and short ones that only join them.
_STAMP_WORD = re.compile(
    rf"{_PAGE}|dat[ae](?:set)?|datum|fecha|дата|information|file|post|this|cette|diese"
    r"|esta|wurde|pour|fois|commit|automatically|current|accurate|valid|next|last|derni\w+"
    rf"|(?:zu)?letzt\w*|[uú]ltim\w+|laatst\w*|(?!not?$)[^\W\d]{{1,3}}",
    re.IGNORECASE,
)
_PHRASE = re.compile(r"(?:(?!\s-\s|\.\s)[^|·•。()])+")
_KEYWORD = re.compile(r"\$(?:Id|Date|Revision): .* \$")  # of CVS or Subversion
_COMMIT = r"(?<![\w.-])(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}\b|\([\da-f]{7,12}\)"
# These say when, but only beside a cue.
_ROUGH_MOMENT = re.compile(
    rf"{_COMMIT}|\b[12]\d{{7,13}}\b|(?<=is )[A-Z]\w+day\b|(?<=[Rr]evision )\d+\b"
    r"|\b(?:today|this week|aujourd'hui|hier|cette semaine|heute|gestern|hoy|ayer|oggi|ieri)\W*$"
    r"|\b\d\d\.\d\d\.\d\d\b"
    rf"|\b\d\d?/{YEAR}|\b{YEAR}-\d\d\b|(?:(?<=[dw]ed )|(?<=ated )|(?<=ed: )){YEAR}(?=\W*$)"
)
_CREDIT = r"(?i:by|par|von|por|da|di|door|av)"
_AUTHOR = re.compile(rf"\b(?:{_CREDIT}|with)\s(?:the\s\w+\s)?[\w@.'-]+(?:\s[A-Z][\w.'-]*){{0,3}}")
_CREDITED = re.compile(
    rf"^\W*(?:\w+(?:ed|en|[éto]) )?{_CREDIT}:? [A-ZÀ-Þ]|^[A-ZÀ-Þ][\w-]+, (?:le|den)\s*$"
)
# A sentence, a label with its value, or a date that sets a limit.
_IS_NO_BYLINE = re.compile(r"(?i)\b(?:by|from|before|after|ab|bis|dès|desde)\W*$|[.:]\s*$")
_BYLINE_WORDS = re.compile(r"(?:\b(?:in|on|at|le|am|el|date|time|print)\b|\d+\s?min\b|\W)*", re.I)
_GOES_ON = re.compile(
    rf",?\s(?!(?:{_CREDIT}|using|for|from|and|dans|edit|last)\b)[^\W\dA-Z]+\s[^\W\d]"
)
_PUBLISHED = re.compile(r"publi|posted|veröff", re.IGNORECASE)
_SAYS_MORE = re.compile(rf"(?i:{_PUBLISHED.pattern}).*{_AUTHOR.pattern}|{MOMENT} ?: ?\w")
_GENERATED = re.compile(r"generat|généré|built|created (?:by|with|using)", re.IGNORECASE)
_COPYRIGHT = re.compile(
    rf"(?:©|\(c\)|\bcopyright)[\s©]*{YEAR}(?:\s?[-,]\s?(?:{YEAR}|\d\d\b))?|{YEAR}\s?©",
    re.IGNORECASE,
)
_SMALL_PRINT = re.compile(
    r"^©|all rights reserved|tous droits réservés|alle rechte vorbehalten|derechos reservados"
    r"|\b(?:page|document|content|text|work|site) is (?:licen[sc]ed|available) under"
    r"|^\W*(?:(?:proudly\s)?powered by(?: [^\s%]+){1,3}$"
    r"|(?:built|made|created|generated) (?:with|using|by) [\w-]+ v?\d+\.\d)"
    r"|^\w+/\d[\w.]* .*server at \S+ port \d+$",
    re.IGNORECASE,
)
# Under such a label, a line with nothing but a date is the point of the page.
_DEADLINE = re.compile(
    r"deadline|effective|expir|hearing|meeting|compliance|schedule|period|timeline"
    r"|\b(?:due|clos(?:es?|ing)|opens|opening|when|hours|starts?|ends?|begins|dates)\b"
    r"|l[ií]mite|échéance|clôture|vigueur|horaire|frist|termin|öffnungs|gültig|plazo|prazo|vigor"
    r"|\b(?:until|apply|register)\b|prochain|nächst|próxim|jusqu|avant le|schluss|hasta"
    r"|séance|sitzung|réunion|reuni[oó]n|horario|scadenza|uiterlijk|срок|締切|期限|截止|마감",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(?i)\b(?:v|version\s|release\s)?\d+(?:\.(?:\d+|x))+\b")
_EDITION = re.compile(
    r"(?i)\b(?:v|(?:version|revision|release):? )\d+\.\d|(?<![\d.])\d\d?(?:\.\d\d?){2,3}(?!\.?\d)"
)
_FILE_SIZE = re.compile(
    r"(?<![^\s|])(?:-|\d[\d.,]*\s?(?:[kmgt]?i?b?|bytes))(?=\s*(?:\||$)|\s\D)", re.I
)


def is_small_print(text: str) -> bool:
    """A copyright line, or the name of the software that made the page."""
    return len(text) < 200 and bool(_COPYRIGHT.search(text) or _SMALL_PRINT.search(text))


def names_a_deadline(label: str) -> bool:
    return bool(_DEADLINE.search(label))


def names_a_stamp(label: str) -> bool:
    """Whether a column's title, or the line above a date, says that the date is a stamp."""
    has_cue = _CUE.search(label) and not _PUBLISHED.search(label)
    return bool(has_cue) and _has_only_stamp_words(label)


def is_byline(rest: str, is_apart: bool) -> bool:
    """Whether the rest of a dated line is a credit, a few words apart from the date, or nothing."""
    if _BYLINE_WORDS.fullmatch(rest):
        return True
    if len(rest.split()) > 10 or _IS_NO_BYLINE.search(rest):
        return False
    is_apart = is_apart or bool(re.search(r"(?:^|[·•|])\s+(?:[·•|]|$)", rest))
    return bool(_CREDITED.search(rest)) or (is_apart and ":" not in rest)


def announces(old: str, new: str, language: str, captured: str) -> bool:
    """Whether a text gained a date in the two years after its capture. Time zones get a day."""
    if _CUE.search(new):  # such as the next review's
        return False
    try:
        today = date.fromisoformat(captured[:8])
    except ValueError:  # a single pair has no time, and undated folders are only numbered
        return False
    before, after = (dates.days_in(text, language) for text in (old, new))
    return any(1 < (day - today).days < 730 for day in after - before)


def is_imprint(text: str, language: str, is_at_edge: bool) -> bool:
    """A line that only says which version of a site or page this is.

    English stamps are known by their words. In other languages, a label and a date at the top or
    the end of the content will do.
    """
    if len(text) > 100 or text[0].isdigit() or is_small_print(text):
        return False
    if version := _EDITION.search(text):
        is_label = not re.search(r"(?i)latest|current|stable|new|requir|affect|fix|minim|\.$", text)
        is_label = is_label and not re.search(r"(?: [a-z]+){4}", text[version.end() :])
        is_alone = not (version.start() or re.search(r"[a-z]{4}", text[version.end() :]))
        return is_label and (is_alone or (is_at_edge and len(text.split()) < 7))
    if not is_at_edge or language in ("", "en") or names_a_deadline(text):
        return False
    label = dates.without_dates(text, language).strip(" .")
    return text.startswith(f"{label} ") and label.count(" ") < 3 and not re.search(r"\d", label)


def without_versions(text: str) -> str:
    return _VERSION.sub(" ", text)


def without_file_facts(text: str, language: str) -> str:
    """A line of a directory listing without its time and size. A bare date may be an edition."""
    if len(text) > 300 or not re.search(rf"{TIME}|\bago\b", text, re.IGNORECASE):
        return text
    return _FILE_SIZE.sub(" ", dates.without_dates(text, language))


def without_stamps(text: str, language: str, links_to_commit: bool = False) -> str:
    text = _COPYRIGHT.sub(" ", text)
    if _KEYWORD.fullmatch(text) or (links_to_commit and len(text) < 130 and text[-1:] != "."):
        return ""
    if not _CUE.search(text):
        return text
    marked = _ROUGH_MOMENT.sub(dates.covered, dates.marked(text, language))
    marked = re.sub(rf"(?<=\w) \| (?={MOMENT})", " : ", marked)  # a label's cell, and its value
    for phrase in reversed([found for found in _PHRASE.finditer(marked) if _is_stamp(found[0])]):
        start, end = phrase.span()
        if len(text) < 400 and (links_to_commit or re.search(_COMMIT, text[start:])):
            text = text[:start]  # it goes on with the commit's subject and author
            continue
        # Words that are not a stamp's stay, so that a change in them is seen.
        says_more = _SAYS_MORE.search(phrase[0])
        rest = (phrase[0] if says_more else _AUTHOR.sub(" ", phrase[0])).replace(MOMENT, "")
        rest = rest if says_more or not _has_only_stamp_words(rest) else ""
        text = f"{text[:start]} {rest} {text[end:]}"
        if _GENERATED.search(phrase[0]) and ":" not in rest:
            text = without_versions(text)
    return text


def _is_stamp(phrase: str) -> bool:
    gaps = re.split(f"{MOMENT}+", phrase)
    if _IS_TO_COME.search(gaps[0]) or names_a_deadline(gaps[0].replace("review due", "")):
        return False
    return any(_stamps_the_page(before, after) for before, after in pairwise(gaps))


def _stamps_the_page(before: str, after: str) -> bool:
    """Takes the words around a date. "The rule was revised on" has a subject of its own."""
    if not _CUE.search(before + after) or (_SETS_A_RULE.match(after) and "as of" in before.lower()):
        return False
    if _ABOUT_THE_PAGE.search(before):
        return True
    if not _CUE.search(before):  # in some languages it follows the date
        return _has_only_stamp_words(_AUTHOR.sub(" ", f"{before} {after}"))
    clause = before.rpartition(", ")[2]
    lead = _AUTHOR.sub(" ", clause if _CUE.search(clause) else before)
    is_label = len(re.findall(r"\w[\w']*", lead)) <= 3 or _has_only_stamp_words(lead)
    return is_label and not _GOES_ON.match(after)


def _has_only_stamp_words(text: str) -> bool:
    return all(map(_STAMP_WORD.fullmatch, re.findall(r"\w+", _CUE.sub(" ", text))))
