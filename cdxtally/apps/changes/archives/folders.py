"""Plain folders of pages, as wget or a git checkout leaves them. Each is one crawl."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple
from urllib.parse import quote

from cdxtally.apps.changes.archives.captures import Location, StoredCapture
from cdxtally.apps.changes.pages.decoding import is_html
from cdxtally.errors import InputError, explain

_PAGE_NAME = re.compile(r"\.[sx]?html?$", re.IGNORECASE)
_HOST = re.compile(r"(?:(?:[\w-]+\.)+[a-z][a-z\d-]+|localhost|\d+(?:\.\d+){3})(?:[:+]\d+)?")
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[T_-]?(\d{6}))?(?!\d)")


class Folder(NamedTuple):
    path: str
    time: str  # 14 digits. Without a date they only count, to keep the folders in their order
    is_dated: bool
    base: str  # the address of its top. Empty if unknown, and `http:/` above folders of hosts


def has_pages(top: str) -> bool:
    for name in _files(top):
        if _PAGE_NAME.search(name) or name.lower().endswith(".pdf"):
            return True
        with suppress(OSError), open(os.path.join(top, name), "rb") as file:
            if is_html(file.read(1024)):
                return True
    return False


def as_crawls(paths: list[str], url: str | None) -> list[Folder]:
    """Dated by their names if each has a date of its own. A file's time says when it was copied."""
    times = [_time_in(path) for path in paths]
    is_dated = all(times) and len(set(times)) == len(times)
    base = url.rstrip("/") if url else _base(paths)
    return [
        Folder(path, time if is_dated else f"{number:014}", is_dated, base)
        for number, (path, time) in enumerate(zip(paths, times, strict=True), 1)
    ]


def _time_in(path: str) -> str:
    for year, month, day, time in reversed(_DAY.findall(path)):
        with suppress(ValueError):
            return f"{date(int(year), int(month), int(day)):%Y%m%d}{time:0<6}"
    return ""


def _base(paths: list[str]) -> str:
    names = {os.path.basename(os.path.abspath(path)) for path in paths}
    entries = [entry for path in paths for entry in os.scandir(path) if entry.name[0] != "."]
    folders = [entry.name for entry in entries if entry.is_dir()]
    has_pages_on_top = any(_PAGE_NAME.search(entry.name) for entry in entries)
    if folders and all(map(_HOST.fullmatch, folders)) and not has_pages_on_top:
        return "http:/"
    return f"http://{min(names)}" if len(names) == 1 and _HOST.fullmatch(min(names)) else ""


def _files(top: str) -> Iterator[str]:
    """Paths from `top`. Not those of version control, or of links that lead out of it."""

    def fail(error: OSError) -> None:  # or else the folder's pages would count as removed
        raise InputError(f"{error.filename}: {explain(error)}") from error

    root = os.path.realpath(top)
    for folder, subfolders, names in os.walk(top, onerror=fail):
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." or name == ".well-known"
        )
        for name in sorted(names):
            path = os.path.join(folder, name)
            if name[0] == "." or name.endswith(".orig") or not os.path.isfile(path):
                continue
            if not os.path.islink(path) or os.path.realpath(path).startswith(root + os.sep):
                yield os.path.relpath(path, top)


def read_folder(folder: Folder) -> Iterator[StoredCapture]:
    for name in _files(folder.path):
        if folder.base == "http:/" and os.sep not in name:
            continue  # wget's log, beside the hosts' folders
        url = f"{folder.base}/{quote(os.fsencode(name), safe='/?=&;:,+@%~()!')}"
        # Folders with no date meet no archive, so a host that is gone from one is missed too.
        site = "/".join(url.split("/")[:3]) if folder.is_dated and folder.base else "/"
        media_type = "text/html" if _PAGE_NAME.search(name) else ""
        capture = StoredCapture(
            url, folder.time, "", None, 200, media_type, site=site, snapshot=folder.path
        )
        path = os.path.join(folder.path, name)
        try:
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha1").hexdigest()
            yield capture._replace(digest=digest, location=Location(path))
        except OSError as error:
            yield capture._replace(problem=explain(error))
