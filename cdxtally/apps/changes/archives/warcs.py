"""The records of a WARC or ARC file as captures."""

import base64
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cdxtally.apps.changes.archives.captures import NOT_MODIFIED, Location, StoredCapture, hold
from cdxtally.apps.changes.model import Unreadable
from cdxtally.apps.changes.pages.decoding import is_html
from cdxtally.apps.changes.pages.pdf import is_pdf
from cdxtally.io.scratch import set_aside
from cdxtally.names import is_http
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.payloads import Payload, bare_digest
from cdxtally.warc.records import WarcRecord
from cdxtally.warc.walking import walk

_PARTIAL = 206


def read_warc(
    place: str, stored: Iterable[bytes], scratch: str, whole: Location | None
) -> Iterator[StoredCapture]:
    """`whole` says where the file lies. Without it, or offsets in it, pages are copied aside."""
    tmp_dir = os.path.dirname(scratch)
    for record in exchanges(walk(place, stored, tmp_dir=tmp_dir), tmp_dir=tmp_dir):
        payload = Payload(record)
        if not (capture := _describe(record, payload)):
            continue
        if record.type == "revisit" or capture.status == NOT_MODIFIED:
            yield _as_revisit(capture, record)
            continue
        capture = capture._replace(digest=digest_key(payload.digest()))
        if capture.status < 300 and payload.cut_short:
            yield capture._replace(problem=payload.cut_short, is_cut_short=True)
            continue
        names = record.header("WARC-Record-ID"), f"{record.timestamp} {record.url}"
        capture = capture._replace(names=names)
        if whole and record.offset is not None:
            yield capture._replace(location=whole._replace(record=record.offset))
        else:
            yield _copied(capture, payload, scratch)


def _describe(record: WarcRecord, payload: Payload) -> StoredCapture | None:
    """None for a record that is not a whole answer for a web address."""
    status = int(payload.status) if re.fullmatch("[0-9]{3}", payload.status) else 0
    if record.type == "resource":
        status = 200
    if not is_http(record.url) or status == _PARTIAL or (status < 200 and record.type != "revisit"):
        return None
    return StoredCapture(
        record.url,
        record.timestamp.ljust(14, "0"),
        "",
        None,
        status,
        payload.media_type,
        payload.header("Location"),
        robots=payload.header("X-Robots-Tag"),
        is_version=record.method in ("", "GET"),
    )


def _as_revisit(capture: StoredCapture, record: WarcRecord) -> StoredCapture:
    original = record.original
    names = original.record_id, f"{original.timestamp} {original.url or record.url}"
    if original.not_modified or capture.status == NOT_MODIFIED:
        return capture._replace(status=NOT_MODIFIED, names=names)
    return capture._replace(digest=digest_key(original.digest), names=names)


def _copied(capture: StoredCapture, payload: Payload, scratch: str) -> StoredCapture:
    try:
        version = hold(payload.decoded_chunks(), capture)
    except Unreadable as error:
        return capture._replace(problem=str(error))
    # Other files are compared by hash, so their first bytes are enough to keep.
    is_read = is_html(version.body, capture.media_type) or is_pdf(version.body)
    path = set_aside([version.body if is_read else version.body[:256]], scratch)
    return capture._replace(location=Location(path, sha256=version.digest))


def digest_key(digest: str) -> str:
    """One spelling of a digest, which crawlers write in base 16, 32 or 64, labelled or not."""
    bare, given = bare_digest(digest), digest.rpartition(":")[2]
    with suppress(ValueError):
        if len(bare) in (27, 43):
            return base64.b64decode(given.replace("-", "+").replace("_", "/") + "==").hex()
        if not re.fullmatch("[0-9A-F]*", bare):
            return base64.b32decode(bare + "=" * (-len(bare) % 8)).hex()
    return bare.lower()
