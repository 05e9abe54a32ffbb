"""The page for people: a search box, captures by year, and a download for each."""

import mimetypes
import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from flask import Response, render_template, request

from cdxtally.apps.lookup import dates, listing
from cdxtally.apps.lookup.listing import KeyEntry
from cdxtally.apps.lookup.pages import candidates, choosing
from cdxtally.apps.lookup.pages.fetching import Fetched, RecordFetcher
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.store import Snapshot, Store
from cdxtally.apps.lookup.storage.urls import split_url
from cdxtally.apps.lookup.web import playback, replies
from cdxtally.apps.lookup.web.cdx_results import Allowance
from cdxtally.captures.rules import REVISIT
from cdxtally.errors import InputError
from cdxtally.net.http import Client

MOST_COUNTED = 100_000
MOST_LISTED = 100
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'"


class CaptureRow(NamedTuple):
    when: str
    url: str
    status: str
    kind: str
    crawl: str
    token: str | None  # None if there is nothing to download


def show(snapshot: Snapshot, seconds: float) -> Response:
    text, year = request.args.get("url", "").strip(), request.args.get("year", "")
    facts: dict[str, Any] = {"text": text, "year": year, "crawls": snapshot.crawls}
    try:
        facts |= _search(snapshot, text, year, seconds) if text else {}
    except BadQuery as error:
        facts["problem"] = str(error)
    reply = Response(render_template("front.html", **facts), 400 if "problem" in facts else 200)
    reply.headers["Content-Security-Policy"] = _POLICY
    return reply


def _search(snapshot: Snapshot, text: str, year: str, seconds: float) -> dict[str, Any]:
    crawls = list(snapshot.crawls)
    for pattern in _readings(snapshot, text):
        match = listing.parse_match(snapshot, pattern)
        if any(listing.entries(snapshot, crawls, match)):
            break
    else:
        return {"years": {}}
    every = listing.entries(snapshot, crawls, match)
    years = Counter(hit.timestamp[:4] for _, hit in islice(every, MOST_COUNTED))
    token = request.args.get("start")
    start = listing.read_token(token, "start") if token else None
    entries = Allowance(seconds).spent_on(listing.entries(snapshot, crawls, match, start))
    wanted = (entry for entry in entries if entry.hit.timestamp.startswith(year))
    rows = [_row(entry) for entry in islice(wanted, MOST_LISTED)]
    following = next(wanted, None)
    return {
        "pattern": pattern,
        "wider": f"{pattern}*" if match.exact else None,
        "years": dict(sorted(years.items())),
        "more_than_counted": any(every),
        "rows": rows,
        "following": following and listing.write_token(following),
    }


def _readings(snapshot: Snapshot, text: str) -> list[str]:
    """As typed, and then ever wider."""
    if "*" in text:
        return [text]
    start, path = split_url(text)
    host = start.rpartition("/")[2]
    return [text, f"{text}*"] if path.strip("/") else [text, f"{text}*", f"*.{host}"]


def _row(entry: KeyEntry) -> CaptureRow:
    hit = entry.hit
    when = dates.moment(hit.timestamp)
    kind = "unchanged (revisit)" if hit.mime == REVISIT else hit.mime
    return CaptureRow(
        when.isoformat(" ") if when else hit.timestamp,
        hit.url,
        hit.status,
        f"{kind}, not from a GET" if hit.request_key else kind,
        hit.crawl,
        listing.write_token(entry) if candidates.is_located(hit) else None,
    )


def download(store: Store, client: Client) -> Response:
    """One very capture, as a file: its payload, or with `record` its WARC records."""
    snapshot = store.snapshot()
    entry = listing.read_token(request.args.get("capture", ""), "capture")
    if not listing.holds(snapshot, entry):  # or the asker could name any offset in any file
        return replies.refusal(404, "the store has no such capture; search for it again")
    try:
        fetched = RecordFetcher(snapshot, client).fetch(entry.hit)
    except InputError as error:
        return playback.unreadable(error)
    name = _file_name(fetched)
    if "record" in request.args:
        records = dict.fromkeys([fetched.payload.record, fetched.record])
        chunks = (chunk for record in records for chunk in record.stored_chunks())
        reply, name = Response(chunks, content_type="application/warc"), f"{name}.warc"
    else:
        flaw = choosing.find_flaw(fetched)
        reply = playback.payload_reply(fetched, flaw)
        if flaw and flaw.severity is not choosing.Severity.OTHER_THING:
            name = f"partial-{name}"
    reply.headers.set("Content-Disposition", "attachment", filename=name)
    return reply


def _file_name(fetched: Fetched) -> str:
    """Such as `20200331120000-example.com-report.pdf`."""
    start, rest = split_url(fetched.hit.url)
    last = unquote(rest.partition("?")[0]).rstrip("/").rpartition("/")[2]
    words = [fetched.hit.timestamp[:14], re.split("[/@]", start)[-1], last[-80:]]
    name = re.sub(r"[^A-Za-z0-9._-]+", "_", "-".join(filter(None, words)))
    media_type = fetched.payload.media_type.partition(";")[0].strip().lower()
    if last and mimetypes.guess_type(last)[0] == media_type:
        return name
    return name + (mimetypes.guess_extension(media_type) or "")
