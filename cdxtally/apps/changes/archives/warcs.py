"""The captures in a WARC or ARC file, or in the WARC files of a WACZ."""

import base64
import hashlib
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr
from typing import Any, BinaryIO

from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from cdxtally.apps.changes.archives.captures import NOT_MODIFIED, Capture, Location, hold
from cdxtally.apps.changes.archives.payloads import CHUNK, header, payload_chunks
from cdxtally.apps.changes.model import Unreadable
from cdxtally.apps.changes.pages.decoding import is_html
from cdxtally.apps.changes.pages.parsing import PAGE_LIMIT
from cdxtally.errors import InputError
from cdxtally.io import compression
from cdxtally.io.inputs import stored_chunks, unpack
from cdxtally.io.scratch import set_aside
from cdxtally.names import is_http

_PARTIAL = 206


def is_warc(head: bytes) -> bool:
    return head.lstrip().startswith((b"WARC/", b"filedesc://"))


class _Window:
    """A stretch of a file, with the file's own offsets: a WARC may lie inside a WACZ."""

    def __init__(self, file: BinaryIO, start: int, length: int) -> None:
        self._file, self._end = file, start + length
        self.tell = file.tell
        file.seek(start)

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, self._end - self.tell()))


class _Stream:
    """Chunks as the file that warcio wants. It accepts reads of any length."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)

    def read(self, size: int) -> bytes:
        return next(self._chunks, b"")


def has_offsets(path: str, start: int) -> bool:
    """Whether the WARC is plain, or has each record in a gzip member of its own."""
    with open(path, "rb") as file:
        file.seek(start)
        head = file.read(CHUNK)
        if compression.detect(head) != "gzip":
            return is_warc(head)
    try:
        member = zlib.decompressobj(31).decompress(head, 16 * CHUNK)
    except zlib.error:
        return False
    length = re.search(rb"(?is)content-length: *(\d{1,18}).*?\r?\n\r?\n", member[:CHUNK])
    if not length or member.startswith(b"filedesc"):
        return False
    return len(member.rstrip()) <= length.end() + int(length[1])


def read_in_place(name: str, path: str, start: int, length: int) -> Iterator[Capture]:
    """Captures that are found again by their offset."""
    with open(path, "rb") as file:
        records = ArchiveIterator(_Window(file, start, length))
        last = start

        def locate(record: Any, capture: Capture) -> Capture:
            digest = capture.digest or _sha1(iter(lambda: record.raw_stream.read(CHUNK), b""))
            location = Location(path, record=records.get_record_offset())
            return capture._replace(digest=digest, location=location)

        for capture in _captures(name, records, locate):
            last = (capture.location and capture.location.record) or last
            yield capture
    # warcio takes a gzip member that is cut off for the end of the file.
    for _ in unpack(name, stored_chunks(path, last, start + length)):
        pass


def read_stream(name: str, chunks: Iterable[bytes], scratch: str) -> Iterator[Capture]:
    """Captures from a pipe, or a file compressed as a whole. Their pages are copied aside."""

    def locate(record: Any, capture: Capture) -> Capture:
        try:
            version = hold(payload_chunks(record), capture)
        except Unreadable as error:
            return capture._replace(problem=str(error))
        # Other files are compared by hash, so their first bytes are enough to keep.
        body = version.body if is_html(version.body, capture.media_type) else version.body[:256]
        location = Location(set_aside([body], scratch), sha256=version.digest)
        is_whole = len(version.body) <= PAGE_LIMIT
        digest = capture.digest or (_sha1([version.body]) if is_whole else version.digest)
        return capture._replace(digest=digest, location=location)

    return _captures(name, ArchiveIterator(_Stream(chunks)), locate)


def _captures(
    name: str, records: Any, locate: Callable[[Any, Capture], Capture]
) -> Iterator[Capture]:
    complaints = io.StringIO()  # warcio prints what it finds wrong, and carries on
    count = 0
    try:
        with redirect_stderr(complaints):
            for record in records:
                count += 1
                capture = _describe(record)
                if capture and record.rec_type != "revisit" and capture.status != NOT_MODIFIED:
                    capture = _truncated(record, capture) or locate(record, capture)
                records.read_to_end()
                if record.length is None or record.raw_stream.limit:
                    raise InputError(f"{name}: record {count} is cut off; fetch the file again")
                if capture:
                    yield capture
    except (ArchiveLoadFailed, StatusAndHeadersParserException, AttributeError) as error:
        raise InputError(
            f"{name}: record {count + 1} is damaged; fetch the file again, "
            "or try `warcio recompress` on it"
        ) from error
    if "decompressing" in complaints.getvalue():
        raise InputError(f"{name}: the gzip data is corrupt; fetch the file again")


def _truncated(record: Any, capture: Capture) -> Capture | None:
    """A page that the crawler cut short would look as if its end had been removed."""
    if record.rec_headers.get_header("WARC-Truncated") and "html" in capture.media_type.lower():
        return capture._replace(problem="the crawler stored only its start")
    return None


def _describe(record: Any) -> Capture | None:
    """None for a record that is not a whole answer for a web address."""
    fields = record.rec_headers
    url = (fields.get_header("WARC-Target-URI") or fields.get_header("uri") or "").strip("<>")
    if record.rec_type not in ("response", "revisit", "resource") or not is_http(url):
        return None
    date = fields.get_header("WARC-Date") or fields.get_header("archive-date") or ""
    time = re.sub(r"\D", "", date)[:14].ljust(14, "0")
    digest = fields.get_header("WARC-Payload-Digest") or ""
    if record.rec_type == "resource":
        return Capture(url, time, digest, None, 200, record.content_type or "")
    code = record.http_headers.get_statuscode() if record.http_headers else ""
    status = int(code) if re.fullmatch(r"[0-9]{3}", code) else 0
    if status == _PARTIAL or (status < 200 and record.rec_type != "revisit"):
        return None
    if "not-modified" in (fields.get_header("WARC-Profile") or ""):
        status = NOT_MODIFIED
    return Capture(
        url, time, digest, None, status, header(record, "Content-Type"), header(record, "Location")
    )


def _sha1(chunks: Iterable[bytes]) -> str:
    """A digest in the form that most crawlers write, so that their revisits find it."""
    sha = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        sha.update(chunk)
    return "sha1:" + base64.b32encode(sha.digest()).decode()
