"""Gets the record of a stored capture, and follows a revisit to its original."""

from typing import NamedTuple
from urllib.parse import urljoin

from cdxtally.apps.lookup.pages import candidates, locations
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.captures.capture import whole_number
from cdxtally.errors import InputError
from cdxtally.names import is_url
from cdxtally.net.http import Client
from cdxtally.urls.keys import url_key
from cdxtally.warc import ranges
from cdxtally.warc.errors import MissingArchive
from cdxtally.warc.heads import HttpHead
from cdxtally.warc.payloads import Payload, bare_digest
from cdxtally.warc.records import CAPTURE_TYPES, WarcRecord

_RECORD_TYPES = (*CAPTURE_TYPES, "conversion", "metadata")
_REDIRECTS = ("301", "302", "303", "307", "308")


class Fetched(NamedTuple):
    hit: Hit
    record: WarcRecord  # the capture's own, which may be a revisit
    payload: Payload  # of a revisit's original
    digest: str  # that the payload should have

    @property
    def http(self) -> HttpHead:
        """A revisit repeats a payload, but has its own head, unless that only says "as before"."""
        own = self.record.http
        return own if own.status not in ("", "304") else self.payload.http

    @property
    def redirect(self) -> str | None:
        """The whole URL that it redirects to."""
        if self.http.status not in _REDIRECTS or not (location := self.http.header("Location")):
            return None
        try:
            return urljoin(self.hit.url, location)
        except ValueError:
            return location


class RecordFetcher:
    """Threads may share one. `prefix` stands in for the prefix of every crawl."""

    def __init__(self, snapshot: Snapshot, client: Client, prefix: str | None = None) -> None:
        self.snapshot, self.client, self.prefix = snapshot, client, prefix

    def fetch(self, hit: Hit, with_request: bool = False) -> Fetched:
        """`with_request` is worth its extra reads from a server. From a disk it always is."""
        record = content = self._read(hit, with_request)
        holder = hit
        if record.type == "revisit":
            holder, content = self._original(hit, record)
        digest = content.header("WARC-Payload-Digest") or holder.digest
        return Fetched(hit, record, Payload(content), digest)

    def _read(self, hit: Hit, with_request: bool = False) -> WarcRecord:
        offset, length = whole_number(hit.offset), whole_number(hit.length)
        if offset is None or hit.filename == "-":
            raise InputError("its index gave no file name and offset; load one that has them")
        crawl = self.snapshot.crawls[hit.crawl]
        prefix, source = self.prefix or crawl.warc_prefix, crawl.source_of(hit.source)
        if not (prefix or source):
            raise InputError(
                f"crawl {hit.crawl} does not say where its WARC files are; give --warc-prefix"
            )
        failures = []
        for place in locations.places(prefix, source, hit.filename, only_prefix=bool(self.prefix)):
            archive = place._replace(client=self.client)
            wanted = with_request or not is_url(archive.name)
            try:
                record = ranges.read_record(archive, offset, length, with_request=wanted)
                # A file of the same name may be another crawl of the same pages.
                is_elsewhere = source is not None and not source.startswith(archive.name)
                return _checked(record, hit, by_time=is_elsewhere)
            except MissingArchive as error:
                failures.append(InputError(f"{error}, and give its place as --warc-prefix"))
            except InputError as error:
                failures.append(error)
        raise failures[0]

    def _original(self, hit: Hit, revisit: WarcRecord) -> tuple[Hit, WarcRecord]:
        named = revisit.original
        url, date = named.url or hit.url, named.timestamp or hit.timestamp[:14]
        digest = "" if named.not_modified else named.digest or hit.digest.strip("-")
        failure = None
        for candidate in candidates.originals(self.snapshot, url, digest, date):
            try:
                record = self._read(candidate, with_request=not digest)
            except InputError as error:
                if not digest:  # nothing would show that an older capture is the same
                    raise
                failure = failure or error
                continue
            if record.type != "revisit" and _is_original(record, candidate, digest):
                return candidate, record
        raise failure or InputError(
            f"the capture of {hit.timestamp} is a revisit, and the store lacks its original "
            f"({url}, digest {digest or 'unknown'}); load the index of the earlier crawl"
        )


def _is_original(record: WarcRecord, hit: Hit, digest: str) -> bool:
    if not digest:
        return record.type in CAPTURE_TYPES and record.method in ("", "GET")
    claimed = map(bare_digest, (hit.digest, record.header("WARC-Payload-Digest")))
    return bare_digest(digest) in claimed or bool(Payload(record).has_digest(digest))


def _checked(record: WarcRecord, hit: Hit, by_time: bool) -> WarcRecord:
    is_on_time = not by_time or record.timestamp == hit.timestamp[:14]
    if record.type in _RECORD_TYPES and _is_of(record, hit) and is_on_time:
        return record
    what = f"a {record.type or 'untyped'} record" + (f" of {record.url}" if record.url else "")
    raise InputError(f"{record.place}: this is {what}; check that the index belongs to this file")


def _is_of(record: WarcRecord, hit: Hit) -> bool:
    """Some indexers garble a URL's letters beyond ASCII. Then the digest must vouch for it."""
    if url_key("-", record.url) == url_key("-", hit.url):
        return True
    digest = bare_digest(record.header("WARC-Payload-Digest"))
    return not record.url.isascii() and digest == bare_digest(hit.digest)
