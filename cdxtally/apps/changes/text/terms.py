"""Key terms: words whose coming or going raises a change's priority."""

from collections import Counter
from collections.abc import Iterable

from cdxtally.apps.changes.text.words import fold

# A start for watching environmental and health agencies. A rules file adds to it or replaces it.
DEFAULT_TERMS = (
    *("climate", "climate change", "global warming", "greenhouse gas", "carbon", "methane"),
    *("emission", "sea level", "adaptation", "resilience", "mitigation", "paris agreement"),
    *("fossil fuel", "coal", "fracking", "drilling", "renewable", "clean energy", "clean power"),
    *("pollution", "pollutant", "toxic", "hazardous", "contamination", "pesticide", "mercury"),
    *("air quality", "water quality", "drinking water", "clean air", "clean water", "wetland"),
    *("endangered", "threatened", "conservation", "sustainability", "public health", "vaccine"),
    *("environmental justice", "equity", "diversity", "gender", "tribal", "civil rights"),
    *("science", "scientific", "evidence", "peer review", "uncertainty", "human activity"),
    *("regulation", "enforcement", "executive order", "public comment", "dataset"),
    *("cambio climático", "calentamiento global", "contaminación", "justicia ambiental"),
)


class Terms:
    """Finds whole words and phrases, whatever their case, accents or plural."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._by_first_word: dict[str, dict[tuple[str, ...], str]] = {}
        for term in terms:
            if phrase := tuple(_stems(term)):
                self._by_first_word.setdefault(phrase[0], {})[phrase] = term

    def count(self, text: str) -> Counter[str]:
        found: Counter[str] = Counter()
        stems = _stems(text)
        for at, stem in enumerate(stems):
            for phrase, term in self._by_first_word.get(stem, {}).items():
                if tuple(stems[at : at + len(phrase)]) == phrase:
                    found[term] += 1
        return found


def _stems(text: str) -> list[str]:
    return [_singular(word) for word in fold(text)]


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith("ss"):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("gases", "sses", "xes", "ches", "shes")) else word[:-1]
