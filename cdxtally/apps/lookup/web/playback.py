"""A capture as an HTTP reply: its own bytes, under only those of its headers that are harmless."""

import re

from flask import Response, request

from cdxtally.apps.lookup.pages.choosing import Flaw
from cdxtally.apps.lookup.pages.fetching import Fetched
from cdxtally.apps.lookup.web import replies
from cdxtally.errors import InputError

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_MOST_HEADERS, _LONGEST_HEADER = 80, 4000  # Python's HTTP client refuses over 100 headers


def replay(fetched: Fetched, flaw: Flaw | None) -> Response:
    """Cookies, policies and the like would act on this server's origin, so they are renamed."""
    reply, http = payload_reply(fetched, flaw), fetched.http
    if re.fullmatch("[2-5][0-9][0-9]", http.status):
        reply.status_code = int(http.status)
    if http.status == "206":
        reply.headers["Content-Range"] = _value(http.header("Content-Range"))
    for name, value in http.headers()[:_MOST_HEADERS]:
        if _HEADER_NAME.fullmatch(name):
            reply.headers.add(f"X-Archive-Orig-{name}", _value(value))
    return reply


def payload_reply(fetched: Fetched, flaw: Flaw | None) -> Response:
    payload = fetched.payload
    media_type = fetched.http.header("Content-Type") or payload.media_type
    reply = Response(
        payload.chunks(), content_type=_value(media_type) or "application/octet-stream"
    )
    reply.content_length = sum(map(len, payload.chunks()))
    if payload.encoding:
        reply.headers["Content-Encoding"] = _value(payload.encoding)
    if flaw:
        reply.headers["X-Archive-Warning"] = _value(f"the capture {flaw.text}")
    return reply


def unreadable(error: InputError) -> Response:
    """Not a 500, which some clients retry without end: the next try would fail too."""
    replies.log_failure(request.full_path, error)
    reply = replies.refusal(424, f"the capture is listed, but cannot be read: {error}")
    reply.headers["X-Archive-Wayback-Runtime-Error"] = "the capture cannot be read"
    return reply


def _value(text: str) -> str:
    """One line, in the bytes that WSGI wants."""
    line = re.sub(r"[\x00-\x1f\x7f]", " ", text[:_LONGEST_HEADER]).strip()
    return line.encode(errors="replace").decode("latin-1")
