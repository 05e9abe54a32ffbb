"""Which kind of archive a path is, and the captures in it."""

import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial

from cdxtally.changes import pagefreezer, warcs
from cdxtally.changes.captures import Capture, Location, member_location, member_start, set_aside
from cdxtally.changes.model import Unreadable
from cdxtally.changes.payloads import CHUNK
from cdxtally.runtime import inputs
from cdxtally.runtime.errors import InputError

_WARC_NAME = re.compile(r"\.w?arc(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_ZIP_NAME = re.compile(r"\.(zip|wacz)$", re.IGNORECASE)
_HEAD = 4096
# An index or a WARC inside a zip is read to its end. Real ones shrink some tenfold.
_EXPANSION_LIMIT = 200
_ALWAYS_ALLOWED = 64 << 20
_KINDS = "name a PageFreezer zip or folder, or a WARC or WACZ file"


def find_archives(names: Iterable[str]) -> list[str]:
    """The files to read: those named, and those in the folders named. Each comes once."""
    found: dict[str, str] = {}
    for name in names:
        if os.path.isdir(name):
            files = list(_in_folder(name))
            if not files:
                raise InputError(f"{name}: the folder holds no archive; {_KINDS}")
        else:
            files = [name]
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _in_folder(top: str) -> Iterator[str]:
    for folder, subfolders, names in os.walk(top):
        paths = [os.path.join(folder, name) for name in sorted(names) if not name.startswith(".")]
        paths = [path for path in paths if os.path.isfile(path)]
        indexes = [path for path in paths if path.lower().endswith(".xml") and _is_index(path)]
        yield from indexes
        yield from (path for path in paths if _WARC_NAME.search(path) or _ZIP_NAME.search(path))
        # An export's documents include zips and XML files, which are not archives to read.
        subfolders[:] = sorted(
            name for name in subfolders if not (indexes and pagefreezer.DAY_FOLDER.fullmatch(name))
        )


def _is_index(path: str) -> bool:
    with open(path, "rb") as file:
        return _names_an_index(path) or pagefreezer.is_index(file.read(_HEAD))


def _names_an_index(path: str) -> bool:
    """So that an index that is damaged from its first byte is reported, not passed over."""
    return bool(re.fullmatch(r"https?_.*_\d\d_\d\d_\d{4}\.xml", os.path.basename(path)))


def read_archive(name: str, scratch: str) -> Iterator[Capture]:
    place, size = inputs.shown(name), inputs.file_size(name)
    if size and warcs.has_offsets(name, 0):
        return warcs.read_in_place(place, name, 0, size)
    head, chunks = inputs.peek(inputs.read_chunks(name), _HEAD)
    if warcs.is_warc(head):
        return warcs.read_stream(place, chunks, scratch)
    if head.startswith(b"PK"):
        return _read_zip(place, name if size else set_aside(chunks, scratch).path, scratch)
    if size and (pagefreezer.is_index(head[:_HEAD]) or _names_an_index(name)):
        folder = os.path.realpath(os.path.dirname(name))
        return pagefreezer.read_index(name, chunks, partial(_find_file, folder))
    raise InputError(f"{place}: {'not an archive' if head else 'the file is empty'}; {_KINDS}")


def _find_file(folder: str, relative: str) -> Location | None:
    path = os.path.realpath(os.path.join(folder, relative))
    if os.path.commonpath([folder, path]) != folder:
        raise Unreadable("its file is a link to a place outside the export")
    return Location("plain", path, 0, os.path.getsize(path)) if os.path.isfile(path) else None


def _read_zip(place: str, path: str, scratch: str) -> Iterator[Capture]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {_member_name(member): member for member in archive.infolist()}
            parts = [name for name in members if _is_part(archive, members, name)]
            if not parts:
                raise InputError(f"{place}: the zip holds no export index and no WARC; {_KINDS}")
            for name in parts:
                yield from _read_part(f"{place}/{name}", archive, members, name, scratch)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise InputError(
            f"{place}: the zip is damaged or cut off ({error}); fetch the file again"
        ) from error


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not (name.isascii() or member.flag_bits & 0x800):  # most tools write UTF-8 and do not say so
        name = name.encode("cp437", "replace").decode(errors="replace")
    return posixpath.normpath(name.replace("\\", "/"))


def _is_part(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], name: str) -> bool:
    if re.search(r"(^|/)(__MACOSX/|\._|\d\d_\d\d_\d{4}/https?_[^/]*/)", name):
        return _names_an_index(name) and "__MACOSX" not in name
    if _WARC_NAME.search(name) or _names_an_index(name):
        return True
    if not name.lower().endswith(".xml") or not _is_readable(members[name]):
        return False
    with archive.open(members[name]) as file:
        return pagefreezer.is_index(file.read(_HEAD))


def _is_readable(member: zipfile.ZipInfo) -> bool:
    """`zipfile` puts no bound on what one read of a bzip2 or LZMA member expands to."""
    is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return is_plain and not member.flag_bits & 1


def _read_part(
    place: str,
    archive: zipfile.ZipFile,
    members: dict[str, zipfile.ZipInfo],
    name: str,
    scratch: str,
) -> Iterator[Capture]:
    def find(relative: str) -> Location | None:
        document = members.get(posixpath.join(posixpath.dirname(name), relative))
        return member_location(archive, document) if document else None

    member, path = members[name], str(archive.filename)
    if not _is_readable(member):
        raise InputError(f"{place}: encrypted, or not packed with Deflate; unzip it into a folder")
    if member.file_size > max(_ALWAYS_ALLOWED, _EXPANSION_LIMIT * member.compress_size):
        raise InputError(
            f"{place}: it expands over {_EXPANSION_LIMIT}-fold; if you trust it, unzip it first"
        )
    with archive.open(member) as file:
        chunks = iter(partial(file.read, CHUNK), b"")
        if not _WARC_NAME.search(name):
            yield from pagefreezer.read_index(place, chunks, find)
            return
        with open(path, "rb") as outer:
            start = member_start(outer, member.header_offset)
        if member.compress_type == zipfile.ZIP_STORED and warcs.has_offsets(path, start):
            yield from warcs.read_in_place(place, path, start, member.file_size)
        else:
            yield from warcs.read_stream(place, inputs.unpack(place, chunks), scratch)
