"""Stamps: dates that say when a page was touched, and nothing about its subject.

A date is never noise by itself. The words around it must say that it is a stamp, or be none.
"""

import re

from cdxtally.apps.changes.text import dates
from cdxtally.apps.changes.text.dates import MOMENT, TIME, YEAR

_WHEN = f"{MOMENT}+"
_REVISED = r"updated?|modified|reviewed|revised|edited|changed?|refreshed|checked|published|built"
# These mark a stamp wherever they stand.
_STAMP_CUE = (
    rf"(?:(?:this\s)?(?:web\s?)?(?:page|site|content)\s(?:was\s)?)?last\s(?:{_REVISED})"
    rf"(?:\sor\s\w+|/\w+|\sdate|\sby\s[\w .]{{1,30}}?)?"
    rf"|metadata\s(?:(?:{_REVISED})(?:\sdate)?|date)|page\s(?:was\s)?(?:{_REVISED}|generated)"
    rf"|date\s(?:{_REVISED})|(?:current|accurate|valid)\sas\sof|today\sis|today's\sdate|accessed"
    r"|retrieved|(?:current|local|server)\s(?:date|time)(?:\sis)?"
)
# These do so only in a line that says little else: "The standard was revised in May 2015" is news.
_WEAK_CUE = rf"{_REVISED}|posted|generated|created|printed|rendered|submitted|as\sof|next\sreview"
_GLUE = r"(?:\s(?:on|at|in))?[\s:|-]{0,4}"
_STAMP = re.compile(
    rf"\b(?:{_STAMP_CUE}){_GLUE}(?:{_WHEN}|{YEAR}|\w+day\b|20\d{{6,12}}\b|[\da-f]{{7,40}}$)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r",?\s(?!by|at|and)[a-z]+\s[a-z]")
_WEAK_STAMP = re.compile(
    rf"(?:^|(?<=[.|(\[·•/-])\s?)(?:(?:this\s)?(?:data|information|content|document(?:ation)?|file"
    rf"|report|(?:web\s?)?site)\s(?:was\s)?)?(?:automatically\s)?(?:{_WEAK_CUE})"
    rf"(?:\s(?:by|for|with)\s[\w .]{{1,30}}?)?{_GLUE}{_WHEN}+"
    rf"(?!,?\s(?!by|using|for\s\S+(?:\sby|$))(?-i:[a-z]+\s[a-z]))|^as\sof\s{_WHEN}(?=,)",
    re.IGNORECASE,
)
# The stems of "updated", "changed", "published" and "generated" in other languages.
_FOREIGN_CUE = re.compile(
    r"\b(?:mise?s? à jour|modifi(?:é|cad|cat[oa]\b|ca(?:tion|ci|ç|\b))|révis|vérifié"
    r"|publi(?:é|cad|cat\b)"
    r"|généré|a[ck]?tuali[sz]|revisad|genera(?:d|to)|aggiorna|pubblicat|(?:ge)?änder|bearbeite"
    r"|überarbeite|veröffentlich|erstellt|stand\s?:|bijgewerkt|gewijzigd|gepubliceerd|[uo]p+dater"
    r"|ändrad|ændret|endret|päivite|muokattu|z?aktualiz|z?modyfik|změn|frissít|módosít|güncelle"
    r"|diperbarui|cập nhật|обновл|измен[её]н|опублик|оновл|ενημ[έε]ρ|τροποπ)"
    r"|更新|修改|수정|업데이트|تحديث|עדכון|עודכן|अपडेट|อัปเดต|ปรับปรุง",
    re.IGNORECASE,
)
# A date, and the words on either side of it as far as a full stop or a separator.
_WORDS = rf"(?:(?!\s-\s|\.\s)[^|·•。(){MOMENT}]){{0,120}}"
_DATED_PHRASE = re.compile(rf"(?P<before>{_WORDS}){_WHEN}+(?=(?P<after>{_WORDS}))")
_PUBLISHED = re.compile(r"publi|posted|veröff", re.IGNORECASE)
_NAMES_THE_PAGE = re.compile(r"\b(?:page|página|pagina|seite|sid|stron|strán|страниц)", re.I)
_COMMIT = re.compile(r"(?<![\w.-])(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}\b|\(\d{7}\)")
_AUTHOR = re.compile(r"^[\s,]*(?:by|par|von|por|da|door)\s[\w@.'-]+(?:\s[A-Z][\w.'-]*){0,3}")
_COPYRIGHT = re.compile(
    rf"(?:©|\(c\)|\bcopyright)[\s©]*{YEAR}(?:\s?[-,]\s?(?:{YEAR}|\d\d\b))?", re.IGNORECASE
)
_SMALL_PRINT = re.compile(
    r"^©|all rights reserved|tous droits réservés|alle rechte vorbehalten|derechos reservados"
    r"|^\W*(?:(?:proudly\s)?powered by(?: [^\s%]+){1,3}$"
    r"|(?:built|made|created|generated) (?:with|using|by) (?-i:[\w-]+ v?\d+\.\d))"
    r"|^\w+/\d[\w.]* .*server at \S+ port \d+$",
    re.IGNORECASE,
)
# Under such a label, a line with nothing but a date is the point of the page.
_DEADLINE = re.compile(
    r"deadline|effective|expir|hearing|meeting|compliance|schedule|period|timeline"
    r"|\b(?:due|clos(?:es?|ing)|opens|opening|when|hours|starts?|ends?|begins|dates)\b"
    r"|l[ií]mite|échéance|clôture|vigueur|horaire|frist|termin|öffnungs|gültig|plazo|prazo|vigor"
    r"|séance|sitzung|réunion|reuni[oó]n|horario|scadenza|uiterlijk|срок|締切|期限|截止|마감",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(?i)\b(?:v|version\s|release\s)?\d+(?:\.(?:\d+|x))+\b")
_FILE_SIZE = re.compile(
    r"(?<![^\s|])(?:-|\d[\d.,]*\s?(?:[kmgt]?i?b?|bytes))(?=\s*(?:\||$)|\s\D)", re.I
)


def is_small_print(text: str) -> bool:
    """A copyright line, or the name of the software that made the page."""
    return len(text) < 160 and bool(_COPYRIGHT.search(text) or _SMALL_PRINT.search(text))


def names_a_deadline(label: str) -> bool:
    return bool(_DEADLINE.search(label))


def names_a_stamp(label: str) -> bool:
    """Whether a column's title, or the line above a date, says that the date is a stamp."""
    label = label.strip(" :")
    if re.fullmatch(
        rf"(?:last\s|date\s)?(?:{_REVISED})(?:\s(?:on|at))?|last commit.*", label, re.I
    ):
        return "publish" not in label.lower()
    return len(label) < 30 and bool(_FOREIGN_CUE.search(label))


def without_versions(text: str) -> str:
    return _VERSION.sub(" ", text)


def without_file_facts(text: str, language: str) -> str:
    """A line of a directory listing without its time and size. A bare date may be an edition."""
    if len(text) > 300 or not re.search(TIME, text, re.IGNORECASE):
        return text
    return _FILE_SIZE.sub(" ", dates.without_dates(text, language))


def without_stamps(text: str, language: str) -> str:
    text = _COPYRIGHT.sub(" ", text)
    marked = dates.marked(text, language)
    spans = [found.span() for found in _STAMP.finditer(marked) if not _is_history(found)]
    spans += [found.span() for found in _WEAK_STAMP.finditer(marked)]
    if MOMENT in marked:
        spans += [
            _foreign_span(found) for found in _DATED_PHRASE.finditer(marked) if _is_foreign(found)
        ]
    if not spans:
        return text
    # A line from version control goes on with the commit's subject, hash and author.
    if not marked[: min(spans)[0]].strip() and _COMMIT.search(marked):
        return ""
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces.append(text[done:start])
        author = None if _PUBLISHED.search(text, start, end) else _AUTHOR.match(text[end:])
        done = max(done, end + (author.end() if author else 0))
    return " ".join([*pieces, text[done:]])


def _is_history(stamp: re.Match[str]) -> bool:
    """As in "The rule was last revised in 2015", or in such a sentence that goes on."""
    text = stamp.string
    if not text.endswith((" was ", " were "), 0, stamp.start()):
        return False
    return bool(re.search(rf"\sin\s{YEAR}$", stamp[0]) or _GOES_ON.match(text, stamp.end()))


def _is_foreign(phrase: re.Match[str]) -> bool:
    """A cue close to a date, on either side of it, in a phrase that says little else."""
    before, after = phrase["before"], _AUTHOR.sub("", phrase["after"].partition(":")[0])
    if names_a_deadline(before) or re.search(r"\d|\S{21}", before):
        return False
    if not (cue := _FOREIGN_CUE.search(before)):
        cue = _FOREIGN_CUE.search(after)
        is_short = len(after) < 25 and len(before.split()) <= (
            6 if _NAMES_THE_PAGE.search(before) else 2
        )
        return bool(cue) and is_short
    # "La loi a été modifiée le ..." has a subject, and it is not the page.
    has_subject = len(before[: cue.start()].split()) > 3 and not _NAMES_THE_PAGE.search(before)
    return not has_subject and len(before[cue.end() :].split()) <= 6 and len(after.split()) < 2


def _foreign_span(phrase: re.Match[str]) -> tuple[int, int]:
    is_cued_after = not _FOREIGN_CUE.search(phrase["before"])
    return phrase.start(), phrase.end("after") if is_cued_after else phrase.end()
