"""Extractions as documents for Elasticsearch or OpenSearch."""

from collections.abc import Iterable

from cdxtally.apps.visitor.records import METHODS, JsonRecord, required
from cdxtally.apps.visitor.tallying import facts_of
from cdxtally.net import bulk

_KEYWORD, _FLAG = {"type": "keyword", "ignore_above": 2048}, {"type": "boolean"}


def _group(fields: JsonRecord) -> JsonRecord:
    return {"properties": fields}


def _keywords(*names: str) -> JsonRecord:
    return dict.fromkeys(names, _KEYWORD)


_TAGS = _group(_keywords("name", "content", "doi"))
_METHOD = _group(
    {
        **_keywords("outcome", "domain", "domains", "json-ld-dois"),
        **_keywords("doi-roundtrip-result", "prefix-roundtrip-result"),
        "redirects-count": {"type": "integer"},
        "correct-doi-meta-tags": _TAGS,
        "incorrect-doi-meta-tags": _TAGS,
        "correct-prefix-meta-tags": _TAGS,
        "incorrect-prefix-meta-tags": _TAGS,
        "doi-roundtrip": _FLAG,
        "prefix-roundtrip": _FLAG,
        "text-doi-matches": _FLAG,
        "text-prefix-matches": _FLAG,
        "json-ld-doi-matches": _FLAG,
    }
)
MAPPING = {
    "dynamic": False,  # any other field is stored, but not searched
    "properties": {
        **_keywords("id", "doi", "source", "prefix", "inconclusive"),
        "broken": _FLAG,
        "resource": _group(_keywords("outcome", "domain")),
        **dict.fromkeys(METHODS, _METHOD),
        "union": _group(_keywords("distinct-domains")),
        "best": _group(_keywords("doi-roundtrip", "prefix-roundtrip")),
        "observation-input": _group(
            {
                **_keywords("resource-url", "http-url", "browser-url", "skip"),
                "timestamp": {"type": "date", "ignore_malformed": True},
                "http-status": {"type": "integer"},
                "browser-status": {"type": "integer"},
            }
        ),
    },
}


def document(extraction: JsonRecord) -> bulk.Document:
    facts_of(extraction)  # what could not be counted is not loaded either
    return required(extraction, "id", str), extraction


def load(url: str, index: str, documents: Iterable[bulk.Document]) -> int:
    return bulk.load(url, index, MAPPING, documents)
