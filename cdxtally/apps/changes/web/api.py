"""The compare call: its parameters and its reply, in the shape of PageFreezer's."""

import hashlib
import time
from collections.abc import Mapping
from html import escape
from typing import Any, NamedTuple

from cdxtally import __version__
from cdxtally.apps.changes.comparing.compare import digest
from cdxtally.apps.changes.model import Unreadable, Version
from cdxtally.apps.changes.pages.decoding import decode, is_html
from cdxtally.apps.changes.pages.page import base_of, declared_url, title_of
from cdxtally.apps.changes.pages.parsing import PAGE_LIMIT, parse
from cdxtally.apps.changes.web import markup
from cdxtally.apps.changes.web.fetching import Document, fetch
from cdxtally.errors import UsageError

NO_HTML, BODY_ONLY, WITH_HEAD = range(3)
_SNIPPET_LIMIT = 100_000
_DIFF_FIELDS = ("old", "new", "change", "offset")


class DiffOptions(NamedTuple):
    diffmode: int = markup.AS_IS
    html: int = BODY_ONLY
    snippet: int = 200


def answer(parameters: Mapping[str, Any], allow_private: bool) -> dict[str, Any]:
    """The whole reply. Raises UsageError for a wrong parameter."""
    started = time.monotonic()
    source = parameters.get("source") or "url"
    if source not in ("url", "text"):
        raise UsageError("source: not known; give url or text")
    options = DiffOptions(
        _number(parameters, "diffmode", markup.NO_TAGS),
        _number(parameters, "html", WITH_HEAD),
        _number(parameters, "snippet", _SNIPPET_LIMIT),
    )
    given = []
    for name in ("url1", "url2"):
        if not isinstance(value := parameters.get(name), str):
            raise UsageError(f"{name}: missing; give a URL, or HTML with source=text")
        given.append(value)
    old, new = (
        fetch(value, allow_private) if source == "url" else from_text(value) for value in given
    )
    reply = result(old, new, source, options)
    return {"status": "ok", "result": reply, "elapsed": time.monotonic() - started}


def _number(parameters: Mapping[str, Any], name: str, most: int) -> int:
    value = parameters.get(name)
    if value is None or value == "":
        return int(DiffOptions._field_defaults[name])
    text = str(int(value) if isinstance(value, bool) else value)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) <= most):
        raise UsageError(f"{name}: not valid; give a whole number from 0 to {most}")
    return int(text)


def from_text(html: str) -> Document:
    return Document(html, Version(html.encode(errors="replace"), media_type="text/html"))


def result(old: Document, new: Document, source: str, options: DiffOptions) -> dict[str, Any]:
    started = time.monotonic()
    old_html, new_html = _html_of(old.version), _html_of(new.version)
    old_tokens, _ = _read(old_html, options)
    new_tokens, title = _read(new_html, options)
    start, end = "<body>", "</body>"
    if options.html == WITH_HEAD:
        start = f'<html><head><meta charset="utf-8"><title>{escape(title)}</title></head>{start}'
        end += "</html>"
    html, diffs, share = markup.mark_up(old_tokens, new_tokens, options.diffmode, start)
    html += end
    shown = "" if options.html == NO_HTML else html
    output = {
        "diffs": [{name: getattr(diff, name) for name in _DIFF_FIELDS} for diff in diffs],
        "snippets": _snippets(html, diffs, options.snippet),
        "html": shown,
        "html_hash": hashlib.sha256(shown.encode()).hexdigest(),
        "raw_html1": old_html,
        "raw_html2": new_html,
    }
    for number, document in enumerate((old, new), 1):
        if document.hops:
            output[f"http_return_code_doc{number}"] = document.version.status
            output[f"http_header_doc{number}"] = [hop.headers for hop in document.hops]
            output[f"http_history_doc{number}"] = [hop[:3] for hop in document.hops]
    return {
        "status": "ok",
        "time": time.monotonic() - started,
        "version": __version__,
        "delta_score": share,
        "input": {
            "doc1": old.given,
            "doc2": new.given,
            "mode": source,
            "diff_mode": options.diffmode,
            "html_output": options.html,
            "snippet_chars": options.snippet,
        },
        "output": output,
    }


def _html_of(version: Version) -> str:
    is_binary = b"\0" in version.body[:8192] or version.body.startswith(b"%PDF")
    if is_binary and not is_html(version.body, version.media_type):
        return f"<p>A file with the SHA-256 {digest(version)}</p>"
    if len(version.body) > PAGE_LIMIT:
        raise Unreadable(f"a page is larger than {PAGE_LIMIT >> 20} MB")
    return decode(version.body, version.media_type)


def _read(html: str, options: DiffOptions) -> tuple[list[markup.Token], str]:
    tree = parse(html)
    # Not the address that it was fetched from: two copies would differ in every relative link.
    base = base_of(tree, "") or declared_url(tree)
    return markup.tokens(tree.body, base, options.diffmode) if tree.body else [], title_of(tree)


def _snippets(html: str, diffs: list[markup.Diff], size: int) -> list[str]:
    """`size` characters on each side of a change. Changes that are that close share a snippet."""
    spans: list[slice] = []
    for diff in diffs if size else []:
        is_close = spans and diff.offset < spans[-1].stop
        start = spans.pop().start if is_close else max(0, diff.offset - size)
        spans.append(slice(start, diff.end + size))
    return [html[span] for span in spans]
