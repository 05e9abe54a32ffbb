"""Counters: numbers that say how a page is used, and nothing about its subject.

A number is never noise by itself. Its phrase must name what a site counts, and say nothing else:
"1,200 comments" is a counter, and "the plan drew 1,200 comments" is a fact.
"""

import re

from cdxtally.apps.changes.text import dates

# Only a website counts these, so they are counters even in a table.
_OF_THE_WEB = re.compile(
    r"(?:page)?view(?:s|ed|ing)?|hits?|likes?|(?:re)?tweets?|followers|vues|affichages|visto|partages|aufrufe"
    r"|zugriffe|vistas|visuali[sz]+a\w+|weergaven|wyświetle\w+|odsłon|просмотр\w*|浏览\w*|閲覧数|조회수?"
)
_COUNTED = re.compile(
    rf"{_OF_THE_WEB.pattern}|visit\w*|besucher|(?:download|share)(?:s|e?d)|accesse[ds]|citations?|cited|mentions|altmetric|subscribers|forks"
    r"|[ck]om+ent\w*|responses|repl(?:y|ies)|reacties|комментари\w+"
    r"|stars?|rat(?:ings?|ed)|reviews?|vot(?:es?|os?|i)|avis|bewertung\w*|sternen?|étoiles|estrellas|folgen|aiment|stimmen|stemmen|recensioni"
    r"|avaliaç\w+|valoraci\w+|helpful|useful|[uú]tile?|hilfreich|nuttig|online|contributors?"
    r"|reads?|lu|le[cit]+ur[ae]|lesezeit"
    r"|results?|résultats?|resultados?|ergebnisse|treffer|found|showing|displaying|page"
)
# These count only time: "served in 3 ms", but not "people served".
_TIMED = re.compile(
    rf"{_COUNTED.pattern}|generated|rendered|loaded|served|running|execution|elapsed|build|load"
    r"|query|cached|reading|words|cpu|wall|sys"
)
_DURATION = re.compile(r"(?i)\d\s?(?:[mµn]?s|sec(?:ond)?s?|min(?:ute)?s?)\b|\btime\b")
_GLUE = re.compile(
    r"k|m|s|ms|sec(?:ond)?s?|min\w{0,4}|times?|total|unique|number|no|count(?:er)?|average|based|all"
    r"|today|date|now|so|far|this|week|month|since|site|article|post|script|datasets|records|documents|items"
    r"|join|other|people|users?|readers?|you|are|it|ha[sd]|been|was|the|our|of|out|from|to|in|on|by|for|st|nd|rd|th"
    r"|utilisateurs|qui|ils|ont|trouvé|cela|sur|de|di|su|van|von|aus|personen|personnes|ça|fanden|dies|vond(?:en)?|dit|temps|tiempo|fois|veces|liczba|nr|sie|sind"
)
# A byline, or a title in quotes, may stand in the phrase.
_ASIDE = re.compile(
    r"(?i:\b(?:posted )?(?:by|par|por))(?: [A-ZÀ-Þ][^\s\d]*(?!\S)){1,3}|[“\"«].*[”\"»]"
)
_SEPARATOR = re.compile(r"(\s?[|·•]\s?|\s[-/]\s(?!\d+\b(?! \D))|(?<=[a-z\d])\.\s(?=[A-Z]))")
_NUMBER = re.compile(r"\d[\d.,]*")
_FILE_SIZE = re.compile(
    r"(?<![$\d.,])\d[\d.,]*\s?(?:[km]b|k|pp|pages)\b(?=[^()\[\]]{0,30}[)\]])", re.IGNORECASE
)
_WHO_IS_ONLINE = re.compile(
    r"(?i)^(?:\w+ ){0,4}\d+ (?:guests?|visit\w+|invit\w+|gäste|gasten) (?:\w+ ){0,5}"
    r"(?:online|en ligne|en línea)$"
)
_RENDER_TIME = re.compile(r"\b0[.,]\d{3,}\s?(?:s|se[ckg]\w*|сек\w*)\b\W*$")


def without_counters(text: str, language: str, in_table: bool = False) -> str:
    text = _WHO_IS_ONLINE.sub(" ", _FILE_SIZE.sub(" ", text))
    nouns = _OF_THE_WEB if in_table else _TIMED if _DURATION.search(text) else _COUNTED
    phrases = [text] if _is_counter(text, language, nouns) else _SEPARATOR.split(text)
    text = "".join(" " if _is_counter(phrase, language, nouns) else phrase for phrase in phrases)
    return text if in_table else _RENDER_TIME.sub(" ", text)


def names_a_counter(label: str) -> bool:
    """Whether a column's title, or the line beside a number, says that the number is a counter."""
    return _is_counter(f"{label} 0", "", _OF_THE_WEB)


def _is_counter(phrase: str, language: str, nouns: re.Pattern[str]) -> bool:
    if len(phrase) > 200 or not _NUMBER.search(phrase):
        return False
    phrase = dates.without_dates(_ASIDE.sub(" ", phrase), language).lower()
    phrase = re.sub(r"%(?=.*(?:helpful|useful|[uú]til|hilfreich|nuttig))", "", phrase)
    telling = [
        word for word in re.findall(r"[^\W\d_]+|[%$€£]", phrase) if not _GLUE.fullmatch(word)
    ]
    return bool(telling and _NUMBER.search(phrase)) and all(map(nouns.fullmatch, telling))
