"""PageFreezer exports: an XML index of snapshots, beside a folder that holds their documents."""

import codecs
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from cdxtally.apps.changes.archives.captures import Location, StoredCapture
from cdxtally.apps.changes.model import Unreadable
from cdxtally.apps.changes.pages.decoding import mend
from cdxtally.errors import InputError
from cdxtally.io.lines import as_utf8, wide_encoding

DAY_FOLDER = re.compile(r"\d\d_\d\d_\d{4}")
_FOLDER_FORMAT = "%m_%d_%Y"  # month first, although the timestamps put the day first
_TIMESTAMP = re.compile(
    r"(\d\d?)-(\d\d?)-(\d{4})(?:\s+(\d\d?):(\d\d)(?::(\d\d))?\s*([AP]M)?)?", re.IGNORECASE
)
_ELEMENT_LIMIT = 4 << 20
_DEPTH_LIMIT = 20

# Finds a document by its path from the index's folder. None means that it is not there.
Finder = Callable[[str], Location | None]


def is_index(head: bytes) -> bool:
    return bool(re.search(r"<site[\s>]", head.decode(wide_encoding(head) or "utf-8", "ignore")))


def read_index(name: str, chunks: Iterable[bytes], find: Finder) -> Iterator[StoredCapture]:
    named_day = _day_in(posixpath.basename(name))
    site, snapshot, taken = "", 0, named_day
    for tag, attributes in _elements(name, chunks):
        if tag == "site":
            site = attributes.get("url", "").strip()
        elif tag == "snapshot":
            snapshot += 1
            taken = _parse_time(attributes.get("timestamp", "")) or named_day
        elif tag == "document" and (url := attributes.get("url", "").strip()):
            time = _parse_time(attributes.get("timestamp", "")) or taken
            if not time:
                raise InputError(f"{name}: {url} has no date; write it as 20-01-2017 06:22 PM")
            location, problem = None, ""
            try:
                folders = _folders(named_day, taken or time)
                location = _locate(attributes.get("filename", ""), folders, find)
            except Unreadable as error:
                problem = str(error)
            digest = attributes.get("hash", "").strip().lower()
            capture = StoredCapture(url, f"{time:%Y%m%d%H%M%S}", digest, location, problem=problem)
            yield capture._replace(site=site or url, snapshot=f"{name}#{snapshot}")


def _folders(named_day: datetime | None, taken: datetime) -> list[str]:
    """Where documents may be. A snapshot can be stamped after midnight on its folder's day."""
    is_named_day = named_day and timedelta(0) <= taken - named_day < timedelta(days=2)
    days = (named_day, taken) if is_named_day else (taken, named_day)
    return [*(day.strftime(_FOLDER_FORMAT) for day in days if day), ""]


def _locate(filename: str, folders: list[str], find: Finder) -> Location:
    path = posixpath.normpath(filename.replace("\\", "/"))
    if path.startswith(("/", "../")) or path == "..":
        raise Unreadable("its file name points outside the export")
    for folder in folders:
        if location := find(posixpath.join(folder, path)):
            return location
    raise Unreadable("the export lists it, but does not hold its file")


def _day_in(name: str) -> datetime | None:
    with suppress(ValueError, IndexError):
        return datetime.strptime(re.findall(r"(\d\d_\d\d_\d{4})\.", name)[-1], _FOLDER_FORMAT)
    return None


def _parse_time(text: str) -> datetime | None:
    """By hand, because `strptime` reads AM and PM in the locale's language."""
    with suppress(ValueError):
        if not (found := _TIMESTAMP.fullmatch(text.strip())):
            return datetime.fromisoformat(text.strip()).replace(tzinfo=None)
        day, month, year, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
        if found[7]:
            hour = hour % 12 + (12 if found[7].upper() == "PM" else 0)
        return datetime(year, month, day, hour, minute, second)
    return None


class _Collector:
    """A parser target that keeps no tree, so that an index of any length fits in memory."""

    def __init__(self) -> None:
        self.elements: list[tuple[str, dict[str, str]]] = []
        self.depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.elements.append((tag, attributes))
        self.depth += 1

    def end(self, tag: str) -> None:
        self.depth -= 1


def _elements(name: str, chunks: Iterable[bytes]) -> Iterator[tuple[str, dict[str, str]]]:
    collector = _Collector()
    parser = DefusedXMLParser(target=collector)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    started, unfinished = False, 0
    try:
        for chunk in as_utf8(name, chunks):
            text = mend(decoder.decode(chunk)).replace("\x1a", "").replace("\0", "")
            if text := text if started else text.lstrip("\ufeff \t\r\n"):
                started = True
                parser.feed(text)
            unfinished = 0 if collector.elements else unfinished + len(chunk)
            if unfinished > _ELEMENT_LIMIT or collector.depth > _DEPTH_LIMIT:
                raise InputError(f"{name}: an element is too long or too deep; check the export")
            yield from collector.elements
            collector.elements = []
        parser.close()
        yield from collector.elements
    except DefusedXmlException as error:
        raise InputError(f"{name}: the XML declares entities; remove its DOCTYPE") from error
    except ParseError as error:
        cause = str(error).partition(":")[0]
        raise InputError(
            f"{name}:{error.position[0]}: the XML is damaged ({cause}); fetch the export again"
        ) from error
