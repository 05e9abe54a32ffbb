"""A capture as the readers list it, and reading its body from where it lies in the archive."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cdxtally.apps.changes.archives import zips
from cdxtally.apps.changes.model import CutShort, Unreadable, Version
from cdxtally.apps.changes.pages.parsing import PAGE_LIMIT
from cdxtally.apps.changes.pages.pdf import PDF_LIMIT, is_pdf
from cdxtally.errors import InputError
from cdxtally.io.inputs import stored_chunks
from cdxtally.warc.errors import PayloadError
from cdxtally.warc.payloads import Payload
from cdxtally.warc.ranges import Archive, read_record

NOT_MODIFIED = 304
_HASH_LIMIT = 256 << 20


class Location(NamedTuple):
    """A whole file, unless `member` or `record` says where in it."""

    path: str
    member: zips.Member | None = None
    record: int | None = None  # the offset of a WARC record
    span: tuple[int, int] | None = None  # the start and size of its WARC, inside a WACZ
    sha256: str = ""  # of the whole body, when only its start lies here


class StoredCapture(NamedTuple):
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
    robots: str = ""
    names: tuple[str, ...] = ()  # by which a revisit refers to it, or it to its original
    is_version: bool = True  # not the answer to a HEAD or a POST
    is_cut_short: bool = False


def load(capture: StoredCapture) -> Version:
    if capture.is_cut_short:
        raise CutShort(capture.problem)
    if not capture.location:
        raise Unreadable(capture.problem or "a revisit whose original is in none of the archives")
    try:
        version = hold(_chunks(capture.location), capture)
    except (OSError, InputError) as error:
        raise Unreadable(f"the stored copy cannot be read ({error})") from error
    return version._replace(digest=capture.location.sha256 or version.digest)


def hold(
    chunks: Iterable[bytes], capture: StoredCapture, limit: int | None = _HASH_LIMIT
) -> Version:
    """A body: all of it, or the start and a hash of what is too large to hold."""
    kept: list[bytes] = []
    size, sha = 0, hashlib.sha256()
    try:
        for chunk in chunks:
            sha.update(chunk)
            if size <= PAGE_LIMIT or (size <= PDF_LIMIT and is_pdf(kept[0])):
                kept.append(chunk)
            size += len(chunk)
            if limit and size > limit:
                sha.update(capture.digest.encode())  # the archive vouches for the rest
                break
    except PayloadError as error:
        raise Unreadable(error.cause) from error
    return Version(
        b"".join(kept),
        capture.url,
        capture.status or 200,
        capture.media_type,
        capture.redirect,
        sha.hexdigest(),
        capture.robots,
        capture.time,
    )


def _chunks(location: Location) -> Iterator[bytes]:
    if location.member:
        yield from zips.read_member(location.path, location.member)
    elif location.record is None:
        yield from stored_chunks(location.path)
    else:
        record = read_record(Archive(location.path, span=location.span), location.record)
        yield from Payload(record).decoded_chunks()
