"""Stamps: dates that say when a page was touched, and nothing about its subject.

A date is never noise by itself. The words around it must say that it is a stamp, or be none.
"""

import re

from cdxtally.apps.changes.text import dates
from cdxtally.apps.changes.text.dates import MOMENT, TIME, YEAR

# The stems of "updated", "changed", "checked", "published" and "generated", in many languages.
_CUE = re.compile(
    r"\b(?:updat|modif|revi(?:s|ew)|edit(?:ed|[óa])|édit|edytow|changed|refreshed|checked|publi(?:sh|é|ca)|posted"
    r"|last (?:change|edit|build|commit|sync)|built(?: from)?|compiled|genera[td]|created"
    r"|printed|rendered|submitted|accessed|retrieved|as of|today(?:'s date| is)"
    r"|(?:current|local|server) (?:date|time)"
    r"|metadata|version du|mise?s? à jour|révis|vérifié|généré|données au|a[ck]?tuali[sz]|aggiorna"
    r"|pubblicat|(?:ge)?änder|bearbeite|überarbeite|veröffentlich|erstellt|(?:daten)?stand\b"
    r"|créé|maj\b|mise? en ligne|bewerkt|muutettu|отредакт"
    r"|bijgewerkt|(?:ge)?wijzig|gepubliceerd|[ou]p+dater|ändrad|granskad|ændret|endret|päivite"
    r"|muokattu|zaktualiz|z?modyfik|změn|frissít|módosít|güncelle|diperbarui|cập nhật|diweddar"
    r"|обновл|измен[её]н|опублик|оновл|ενημ[έε]ρ|τροποπ|تحديث|עדכון|עודכן|अपडेट|อัปเดต|ปรับปรุง"
    r"|\w{0,8}(?:更新|修改|发布|發布|수정|업데이트))\w{0,8}",
    re.IGNORECASE,
)
_PAGE = (
    r"(?:web)?(?:page|site)|p[áa]gina|seite|sidan?|sivu\w*|stron\w|стран\w+|conten[tu]\w*"
    r"|do[ck]ument\w*"
)
_IS_TO_COME = r"be|to|not?|ab|bis|dès|ser[aá]\w*|wird"
# The other words of a stamp: "last", "date", and short ones that only join them.
_STAMP_WORD = re.compile(
    rf"{_PAGE}|dat[ae](?:set)?|datum|fecha|дата|information|file|post|report|this|cette|diese|esta"
    r"|wurde|pour|fois|commit|automatically|current|accurate|valid|next|last|derni\w+"
    rf"|(?:zu)?letzt\w*|[uú]ltim\w+|laatst\w*|(?!(?:{_IS_TO_COME})$)[^\W\d]{{1,3}}",
    re.IGNORECASE,
)
# A date, and the words on either side of it as far as a full stop or a separator.
_WORDS = rf"(?:(?!\s-\s|\.\s)[^|·•。(){MOMENT}]){{0,120}}"
_DATED_PHRASE = re.compile(rf"(?P<before>{_WORDS}){MOMENT}++(?=(?P<after>{_WORDS}))")
_COMMIT = r"(?<![\w.-])(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}\b|\([\da-f]{7,12}\)"
# These say when, but only beside a cue.
_ROUGH_MOMENT = re.compile(
    rf"{_COMMIT}|\b20\d{{6,12}}\b|(?<=is )[A-Z]\w+day\b|(?<=[Rr]evision )\d+\b|\b\d\d\.\d\d\.\d\d\b"
    rf"|\b\d\d?/{YEAR}|\b{YEAR}-\d\d\b|(?:(?<=[dw]ed )|(?<=ated )|(?<=ed: )){YEAR}(?=\W*$)"
)
_CREDIT = r"(?i:by|par|von|por|da|di|door|av)"
_AUTHOR = re.compile(rf"^[\s,]*{_CREDIT}\s[\w@.'-]+(?:\s[A-Z][\w.'-]*){{0,3}}")
_MAKER = re.compile(r"\s(?:by|for|with)\s[\w .-]{1,35}?(?=\s(?:on|at|in)\s|[\s:]*$)")
_GOES_ON = re.compile(rf",?\s(?!(?:{_CREDIT}|using|for|and|dans|edit)\b)[^\W\dA-Z]+\s[^\W\d]")
_PUBLISHED = re.compile(r"publi|posted|veröff", re.IGNORECASE)
_GENERATED = re.compile(r"generat|généré|built|created (?:by|with|using)", re.IGNORECASE)
_COPYRIGHT = re.compile(
    rf"(?:©|\(c\)|\bcopyright)[\s©]*{YEAR}(?:\s?[-,]\s?(?:{YEAR}|\d\d\b))?|{YEAR}\s?©",
    re.IGNORECASE,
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
    r"|jusqu|avant le|schluss|hasta"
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
    words = re.findall(r"\w+", _CUE.sub(" ", label))
    has_cue = _CUE.search(label) and not _PUBLISHED.search(label)
    return bool(has_cue) and all(map(_STAMP_WORD.fullmatch, words))


def without_versions(text: str) -> str:
    return _VERSION.sub(" ", text)


def without_file_facts(text: str, language: str) -> str:
    """A line of a directory listing without its time and size. A bare date may be an edition."""
    if len(text) > 300 or not re.search(rf"{TIME}|\bago\b", text, re.IGNORECASE):
        return text
    return _FILE_SIZE.sub(" ", dates.without_dates(text, language))


def without_stamps(text: str, language: str, links_to_commit: bool = False) -> str:
    text = _COPYRIGHT.sub(" ", text)
    if re.fullmatch(r"\$(?:Id|Date|Revision): .* \$", text):  # a keyword of CVS or Subversion
        return ""
    if links_to_commit and re.fullmatch(r".{0,100}\([\da-f]{7,12}\)", text):
        return ""
    if not _CUE.search(text):
        return text
    marked = _ROUGH_MOMENT.sub(dates.covered, dates.marked(text, language))
    marked = re.sub(rf"(?<=\w) \| (?={MOMENT})", " : ", marked)  # a label's cell, and its value
    spans = [span for phrase in _DATED_PHRASE.finditer(marked) if (span := _stamp_in(phrase))]
    if not spans:
        return text
    # A program's line goes on with its version, or with a commit's subject, hash and author.
    start, end = spans[0]
    if len(text) < 400 and (links_to_commit or re.search(_COMMIT, text)):
        return text[:start]
    if not start and _GENERATED.search(text, 0, end) and not text[end:].startswith(":"):
        return dates.without_dates(without_versions(text[end:]), language)
    pieces, done = [], 0
    for start, end in spans:
        pieces.append(text[done:start])
        author = None if _PUBLISHED.search(text, start, end) else _AUTHOR.match(text[end:])
        done = max(done, end + (author.end() if author else 0))
    return " ".join([*pieces, text[done:]])


def _stamp_in(phrase: re.Match[str]) -> tuple[int, int] | None:
    """The date, and the cue that stands before it or, in some languages, after it."""
    before, after = phrase["before"], phrase["after"].partition(":")[0]
    if names_a_deadline(before.replace("review due", "")):
        return None
    if _CUE.search(before):
        if _GOES_ON.match(after) and before.lower() != "as of ":
            return None
        if (start := _start_of_stamp(before)) is not None:
            return phrase.start() + start, phrase.end()
        # Words that are not known stay, so that a change in them is still seen.
        is_stamp = len(before.split()) <= 3 or re.search(rf"(?i)\b(?:{_PAGE})\b", before)
        if is_stamp and not re.search(rf"\b(?:{_IS_TO_COME})\b", before):
            return phrase.end("before"), phrase.end()
        return None
    if len(after) < 25 and names_a_stamp(before + _AUTHOR.sub("", after)):
        return phrase.start(), phrase.end("after")
    return None


def _start_of_stamp(before: str) -> int | None:
    """Read back from the date. "The rule was revised on" has a subject, and it is not the page."""
    text = _CUE.sub(dates.covered, _MAKER.sub(lambda found: " " * len(found[0]), before))
    start = len(text)
    for word in reversed(list(re.finditer(rf"\w+|{MOMENT}+", text))):
        if MOMENT not in word[0] and not _STAMP_WORD.fullmatch(word[0]):
            break
        if "," in text[word.end() : start] and MOMENT in text[start:]:
            break
        start = word.start()
    subject = text[:start].rstrip()
    is_apart = not subject[-1:].isalpha() or " " not in subject or " Last " in before
    return start if is_apart and MOMENT in text[start:] else None
