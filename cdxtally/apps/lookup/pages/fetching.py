"""Gets the record of a stored capture, and follows a revisit to its original."""

import re
from contextlib import closing
from typing import NamedTuple

from cdxtally.apps.lookup.pages import choosing, locations, ranges, records
from cdxtally.apps.lookup.pages.payloads import Payload, bare_digest
from cdxtally.apps.lookup.pages.records import Record
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.captures.capture import whole_number
from cdxtally.errors import InputError
from cdxtally.net.http import Client

_CAPTURE_TYPES = ("response", "resource", "revisit", "conversion", "metadata")


class Fetched(NamedTuple):
    hit: Hit  # of the record that has the content
    payload: Payload
    revisit: Record | None = None  # the record that led there

    def digest_problem(self) -> str | None:
        record = self.payload.record
        digest = record.header("WARC-Payload-Digest") or self.hit.digest
        if self.payload.has_digest(digest) is False:
            return f"{record.place}: the payload does not have the digest {digest}"
        return None


class Fetcher:
    """Threads may share one. `prefix` stands in for the prefix of every crawl."""

    def __init__(self, snapshot: Snapshot, client: Client, prefix: str | None = None) -> None:
        self.snapshot, self.client, self.prefix = snapshot, client, prefix

    def fetch(self, hit: Hit) -> Fetched:
        record = self._read(hit)
        if record.type == "revisit":
            return self._original(hit, record)
        return Fetched(hit, Payload(record))

    def _read(self, hit: Hit) -> Record:
        offset = whole_number(hit.offset)
        if offset is None or hit.filename == "-":
            raise InputError("its index gave no file name and offset; load one that has them")
        if not (prefix := self.prefix or self.snapshot.crawls[hit.crawl].warc_prefix):
            raise InputError(
                f"crawl {hit.crawl} does not say where its WARC files are; give --warc-prefix"
            )
        place = f"{locations.public_name(prefix, hit.filename)} at offset {offset}"
        length = whole_number(hit.length)
        stored = ranges.stored_chunks(prefix, hit.filename, offset, length, self.client)
        with closing(stored):
            record = records.read_record(place, stored)
        if record.type not in _CAPTURE_TYPES or not _is_of(record, hit):
            raise records.wrong_record(record)
        if record.header("WARC-Segment-Number"):
            raise InputError(f"{place}: the record goes on in others; join them with a WARC tool")
        return record

    def _original(self, hit: Hit, revisit: Record) -> Fetched:
        url = revisit.header("WARC-Refers-To-Target-URI").strip("<>") or hit.url
        date = re.sub(r"\D", "", revisit.header("WARC-Refers-To-Date")) or hit.timestamp
        digest = revisit.header("WARC-Payload-Digest") or hit.digest.strip("-")
        if "server-not-modified" in revisit.header("WARC-Profile"):
            digest = ""  # if there is one, it may be that of the empty reply
        failure = None
        for candidate in choosing.originals(self.snapshot, url, digest, date[:14]):
            try:
                record = self._read(candidate)
            except InputError as error:
                if not digest:  # nothing would show that an older capture is the same
                    raise
                failure = failure or error
                continue
            if record.type == "revisit":  # its index did not say so
                continue
            payload = Payload(record)
            claimed = map(bare_digest, (candidate.digest, record.header("WARC-Payload-Digest")))
            if not digest or bare_digest(digest) in claimed or payload.has_digest(digest):
                return Fetched(candidate, payload, revisit)
        raise failure or InputError(
            f"the capture of {hit.timestamp} is a revisit, and the store lacks its original "
            f"({url}, digest {digest or 'unknown'}); load the index of the earlier crawl"
        )


def _is_of(record: Record, hit: Hit) -> bool:
    """Some indexers garble a URL's letters beyond ASCII. Then the digest must vouch for it."""
    if choosing.same_page(record.url, hit.url):
        return True
    digest = bare_digest(record.header("WARC-Payload-Digest"))
    return not record.url.isascii() and digest == bare_digest(hit.digest)
