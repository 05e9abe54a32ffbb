"""Which kind of archive a path is, and the captures in it."""

import os
import posixpath
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from cdxtally.apps.changes.archives import folders, pagefreezer, warcs, zips
from cdxtally.apps.changes.archives.captures import Location, StoredCapture
from cdxtally.apps.changes.archives.folders import Folder
from cdxtally.apps.changes.database import scratch_database
from cdxtally.apps.changes.model import Unreadable
from cdxtally.errors import InputError
from cdxtally.io import inputs
from cdxtally.io.scratch import set_aside
from cdxtally.names import shown
from cdxtally.warc.sniffing import sniff

_WARC_NAME = re.compile(r"\.w?arc(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_ZIP_NAME = re.compile(r"\.(zip|wacz)$", re.IGNORECASE)
_DOCUMENT_PATH = re.compile(r"(^|/)\d\d_\d\d_\d{4}/https?_[^/]*/")
_HEAD = 4096
# An index or a WARC inside a zip is read to its end. Real ones shrink some tenfold.
_EXPANSION_LIMIT = 200
_ALWAYS_ALLOWED = 64 << 20
_UNZIP = "fetch the zip again, or unzip it and name the folder"
_KINDS = "name a PageFreezer zip or folder, a WARC or WACZ file, or folders of pages"


def find_archives(
    names: Iterable[str], as_pages: bool = False, url: str | None = None
) -> list[str | Folder]:
    """The files named, those in the folders named, and the folders of pages. Each comes once."""
    files: dict[str, str] = {}
    of_pages: dict[str, str] = {}
    for name in names:
        inside = [] if as_pages else list(_in_folder(name)) if os.path.isdir(name) else [name]
        if as_pages and not os.path.isdir(name):
            raise InputError(f"{shown(name)}: not a folder; leave out --input-format pages")
        if as_pages or (
            os.path.isdir(name) and not any(map(_is_archive, inside)) and folders.has_pages(name)
        ):
            of_pages.setdefault(os.path.realpath(name), name)
        elif not inside:
            raise InputError(f"{name}: the folder holds no archive and no page; {_KINDS}")
        else:
            for file in inside:
                files.setdefault(os.path.realpath(file), file)
    crawls = folders.as_crawls(list(of_pages.values()), url)
    if files and crawls and not (crawls[0].is_dated and crawls[0].base):
        raise InputError(
            f"{crawls[0].path}: pages need a date and an address to be compared with archives; "
            "name the folder like 2024-05-31 and give --url, or pass --input-format pages"
        )
    return [*files.values(), *crawls]


def _is_archive(path: str) -> bool:
    """Not a zip that a site merely offers for download."""
    if not (path.lower().endswith(".zip") and os.path.isfile(path)):
        return True
    with suppress(Unreadable), open(path, "rb") as file:
        return any(_is_part(path, *entry) for entry in zips.members(file))
    return True  # reading it will say what is wrong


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


def read_archive(name: str | Folder, scratch: str) -> Iterator[StoredCapture]:
    if isinstance(name, Folder):
        return folders.read_folder(name)
    place, size = shown(name), inputs.file_size(name)
    is_warc, stored = sniff(place, inputs.stored_chunks(name))
    if is_warc:
        return warcs.read_warc(place, stored, scratch, Location(name) if size else None)
    head, chunks = inputs.peek(inputs.unpack(place, stored), _HEAD)
    if head.startswith(b"PK"):
        return _read_zip(place, name if size else set_aside(chunks, scratch), scratch)
    if size and (pagefreezer.is_index(head[:_HEAD]) or _names_an_index(name)):
        folder = os.path.realpath(os.path.dirname(name))
        return pagefreezer.read_index(name, chunks, partial(_find_file, folder))
    raise InputError(f"{place}: {'not an archive' if head else 'the file is empty'}; {_KINDS}")


def _find_file(folder: str, relative: str) -> Location | None:
    path = os.path.realpath(os.path.join(folder, relative))
    if os.path.commonpath([folder, path]) != folder:
        raise Unreadable("its file is a link to a place outside the export")
    return Location(path) if os.path.isfile(path) else None


def _read_zip(place: str, path: str, scratch: str) -> Iterator[StoredCapture]:
    with _zip_directory(place, path, scratch) as directory:

        def find(folder: str, relative: str) -> Location | None:
            query = "SELECT * FROM members WHERE name = ?"
            row = directory.execute(query, (posixpath.join(folder, relative),)).fetchone()
            return Location(path, zips.Member(*row[1:])) if row else None

        parts = 0
        for name, *fields in directory.execute("SELECT * FROM members"):
            member = zips.Member(*fields)
            try:
                if _is_part(path, name, member):
                    parts += 1
                    finder = partial(find, posixpath.dirname(name))
                    yield from _read_part(f"{place}/{name}", path, member, finder, scratch)
            except Unreadable as error:
                raise InputError(f"{place}/{name}: {error}; {_UNZIP}") from error
    if not parts:
        raise InputError(f"{place}: the zip holds no export index and no WARC; {_KINDS}")


@contextmanager
def _zip_directory(place: str, path: str, scratch: str) -> Iterator[sqlite3.Connection]:
    """The zip's entries, to be looked up by name."""
    columns = ", ".join(f'"{field}" INT' for field in zips.Member._fields)
    schema = f"CREATE TABLE members (name TEXT PRIMARY KEY, {columns}) WITHOUT ROWID"
    with scratch_database(scratch, schema) as directory, open(path, "rb") as file:
        rows = ((name, *member) for name, member in zips.members(file))
        try:
            directory.executemany("REPLACE INTO members VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        except Unreadable as error:
            raise InputError(f"{place}: {error}; fetch the file again") from error
        yield directory


def _is_part(path: str, name: str, member: zips.Member) -> bool:
    """Whether a zip's entry is an index or a WARC, and not one of an export's documents."""
    if "__MACOSX/" in name:
        return False
    if _names_an_index(name):
        return True
    if _DOCUMENT_PATH.search(name):
        return False
    if name.lower().endswith(".xml"):
        return pagefreezer.is_index(next(zips.read_member(path, member), b"")[:_HEAD])
    return bool(_WARC_NAME.search(name))


def _read_part(
    place: str, path: str, member: zips.Member, find: pagefreezer.Finder, scratch: str
) -> Iterator[StoredCapture]:
    if member.size > max(_ALWAYS_ALLOWED, _EXPANSION_LIMIT * member.stored_size):
        raise Unreadable(f"it expands over {_EXPANSION_LIMIT}-fold")
    if not _WARC_NAME.search(place):
        return pagefreezer.read_index(place, zips.read_member(path, member), find)
    if member.method != zips.STORED:
        return warcs.read_warc(place, zips.read_member(path, member), scratch, None)
    with open(path, "rb") as file:
        span = zips.data_start(file, member), member.stored_size
    return warcs.read_warc(
        place, zips.read_member(path, member), scratch, Location(path, span=span)
    )
