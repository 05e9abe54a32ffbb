"""`cdx-changes diff`: one pair, as JSON or as a page."""

import json
from typing import Any

from cdxtally.apps.changes.archives.captures import StoredCapture, hold
from cdxtally.apps.changes.comparing.compare import compare
from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.diffpage import render_diff
from cdxtally.apps.changes.model import Change, Comparison
from cdxtally.apps.changes.rules import RuleBook
from cdxtally.apps.changes.web import api
from cdxtally.apps.changes.web.fetching import Document, fetch
from cdxtally.io.inputs import read_chunks
from cdxtally.names import is_http, shown


def read_document(given: str, source: str | None, allow_private: bool) -> Document:
    if source == "text":
        return api.from_text(given)
    if source == "url" or (source is None and is_http(given)):
        return fetch(given, allow_private)
    version = hold(read_chunks(given), StoredCapture("", "", "", None), limit=None)
    is_named_html = given.lower().endswith((".html", ".htm"))
    return Document(shown(given), version._replace(media_type="text/html" * is_named_html))


def compare_documents(old: Document, new: Document, url: str | None, book: RuleBook) -> Comparison:
    """Both count as versions of one address, so that their relative links compare as equal."""
    url = url or new.version.url
    return compare(old.version._replace(url=url), new.version._replace(url=url), book)


def as_json(comparison: Comparison, result: dict[str, Any] | None) -> str:
    verdict = judge(comparison.changes)
    fields = {
        "title": comparison.title,
        "url": comparison.url or None,
        "event": comparison.event,
        **verdict._asdict(),
        "changes": [_change_fields(change) for change in comparison.changes],
    }
    if result:
        fields["result"] = result
    return json.dumps(fields, ensure_ascii=False, indent=2) + "\n"


def _change_fields(change: Change) -> dict[str, object]:
    return {
        "kind": change.kind,
        "action": change.action,
        "summary": change.summary,
        "old": change.old,
        "new": change.new,
        "region": change.region,
        "filter": change.filter,
        "weight": round(change.weight, 3),
        "key_terms": change.terms,
    }


def as_page(comparison: Comparison, old: Document, new: Document) -> str:
    old_name, new_name = (shown(document.given)[-80:] for document in (old, new))
    return render_diff(comparison, judge(comparison.changes), (old_name, new_name))
