"""A capture as the readers list it, and reading its body from where it lies in the archive."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from warcio.archiveiterator import ArchiveIterator

from cdxtally.apps.changes.archives import zips
from cdxtally.apps.changes.archives.payloads import CHUNK, payload_chunks
from cdxtally.apps.changes.model import Unreadable, Version
from cdxtally.apps.changes.pages.parsing import PAGE_LIMIT

NOT_MODIFIED = 304
_HASH_LIMIT = 256 << 20


class Location(NamedTuple):
    """A whole file, unless `member` or `record` says where in it."""

    path: str
    member: zips.Member | None = None
    record: int | None = None  # the offset of a WARC record
    sha256: str = ""  # of the whole body, when only its start lies here


class Capture(NamedTuple):
    url: str
    time: str  # 14 digits
    digest: str  # the archive's own; equal digests mean equal bodies
    location: Location | None  # None for a revisit, and when there is a problem
    status: int = 200  # 0 for a revisit that does not say
    media_type: str = ""
    redirect: str = ""
    problem: str = ""
    site: str = ""  # the site of the export's snapshot; empty for a WARC record
    snapshot: str = ""


def load(capture: Capture) -> Version:
    if not capture.location:
        raise Unreadable(capture.problem or "a revisit whose original is in none of the archives")
    version = hold(_chunks(capture.location), capture)
    return version._replace(digest=capture.location.sha256 or version.digest)


def hold(chunks: Iterable[bytes], capture: Capture, limit: int | None = _HASH_LIMIT) -> Version:
    """A body: all of it, or the start and a hash of what is too large to hold."""
    kept: list[bytes] = []
    size, sha = 0, hashlib.sha256()
    try:
        for chunk in chunks:
            sha.update(chunk)
            if size <= PAGE_LIMIT:
                kept.append(chunk)
            size += len(chunk)
            if limit and size > limit:
                sha.update(capture.digest.encode())  # the archive vouches for the rest
                break
    except (OSError, zlib.error) as error:
        raise Unreadable(f"the stored copy is damaged ({error})") from error
    status, digest = capture.status or 200, sha.hexdigest()
    return Version(
        b"".join(kept), capture.url, status, capture.media_type, capture.redirect, digest
    )


def _chunks(location: Location) -> Iterator[bytes]:
    if location.member:
        yield from zips.read_member(location.path, location.member)
        return
    with open(location.path, "rb") as file:
        if location.record is None:
            yield from iter(partial(file.read, CHUNK), b"")
        else:
            file.seek(location.record)
            yield from payload_chunks(next(ArchiveIterator(file)))
