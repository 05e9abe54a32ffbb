"""The query that stands for a POST or PUT request's body in its capture's key.

A replay tool makes the same query of the request that a page sends, and so finds the answer. These
are the rules of cdxj-indexer's `--post-append`, except that a Flash (AMF) body counts as bytes.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from typing import Any
from urllib.parse import unquote_plus, urlencode

from cdxtally.io import inputs
from cdxtally.warc import heads
from cdxtally.warc.errors import PayloadError
from cdxtally.warc.payloads import Payload
from cdxtally.warc.records import WarcRecord

_LONGEST_QUERY = 4096
_UNSTATED_LENGTH = 8192
_LONGEST_BODY = 8 << 20


def keyed_url(url: str, method: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}__wb_method={method}{query and '&'}{query}"


def body_query(request: WarcRecord) -> str:
    payload = Payload(request)
    stated = payload.header("Content-Length") or str(_UNSTATED_LENGTH)
    if not re.fullmatch("[0-9]{1,18}", stated):
        return ""
    length = min(int(stated), _LONGEST_BODY)
    try:
        body, _ = inputs.peek(payload.decoded_chunks(), length)
    except PayloadError:
        body, _ = inputs.peek(payload.chunks(), length)
    return _query(payload.header("Content-Type"), body[:length])[:_LONGEST_QUERY]


def _query(media_type: str, body: bytes) -> str:
    with suppress(ValueError, RecursionError):  # the body is not what its type says
        if media_type.startswith("application/x-www-form-urlencoded"):
            return unquote_plus(body.decode())
        if media_type.startswith(("application/json", "text/plain")):
            return _json_query(body)
    if media_type.startswith("application/json"):
        return ""
    if media_type.startswith("multipart/") and (
        boundary := re.search(r'boundary="?([^";]+)', media_type)
    ):
        return urlencode(list(_form_fields(body, boundary[1].encode())))
    return "__wb_post_data=" + base64.b64encode(body[:_LONGEST_QUERY]).decode()


def _json_query(body: bytes) -> str:
    try:
        documents = [json.loads(body)]
    except json.JSONDecodeError:
        documents = [json.loads(line) for line in body.split(b"\n")]
    fields: dict[str, str] = {}
    repeats: dict[str, int] = {}
    for name, value in _leaves("", documents):
        if name in fields:
            repeats[name] = repeats.get(name, 1) + 1
            name = f"{name}.{repeats[name]}_"
        fields[name] = str(value)
    return urlencode(fields)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each plain value, with the name of the innermost member that holds it."""
    if isinstance(value, dict):
        for member in value.items():
            yield from _leaves(*member)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(name, item)
    elif name:
        yield name, value


def _form_fields(body: bytes, boundary: bytes) -> Iterator[tuple[str, bytes]]:
    # No more of them can show in a query, as each takes two letters or more.
    parts = re.split(rb"(?:\A|\r?\n)--" + re.escape(boundary), body, maxsplit=_LONGEST_QUERY // 2)
    for part in parts[1:]:
        if part.startswith(b"--") or not (blank := heads.BLANK_LINE.search(part)):
            return
        head = HeaderParser().parsestr(part[: blank.end()].lstrip().decode(errors="replace"))
        name = collapse_rfc2231_value(head.get_param("name", "", "Content-Disposition"))
        yield name, part[blank.end() : blank.end() + _LONGEST_QUERY]
