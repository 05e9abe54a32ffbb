"""Opens whatever holds captures as index lines: text, JSON, Parquet, a WARC, a log or a package."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, BinaryIO, NamedTuple, cast

from cdxtally.captures import refusals
from cdxtally.captures.formats.columns import FORMATS
from cdxtally.errors import InputError
from cdxtally.io import compression, inputs
from cdxtally.io.lines import as_utf8
from cdxtally.names import STDIN, is_http, is_url, shown
from cdxtally.warc import sniffing

if TYPE_CHECKING:
    from zipfile import ZipInfo

ZIP, PARQUET = (b"PK\x03\x04", b"PK\x05\x06"), b"PAR1"
HEAD = 4096
WARC, CRAWL_LOG = "warc", "crawl-log"
INPUT_FORMATS = (*FORMATS, WARC, CRAWL_LOG)
_LOG_LINE = (
    rb"(?m)^(?:\xef\xbb\xbf)?(?:\d{4}-\S+Z|\d{17})[ \t]+-?\d+[ \t]+[\d-]+[ \t].*[ \t]#\d+[ \t]"
)


class Opening(NamedTuple):
    """What the user says about the input. By default all of it is found from the content."""

    format: str | None = None  # one of INPUT_FORMATS
    encoding: str | None = None
    gzip: bool | None = None
    tmp_dir: str | None = None

    @property
    def layout(self) -> str | None:
        """The one form of index line to take, if the user named one."""
        return self.format if self.format in FORMATS else None

    def on_this_machine(self) -> "Opening":
        """For a cluster's worker, which may lack the folder that the client named."""
        return self if self.tmp_dir and os.path.isdir(self.tmp_dir) else self._replace(tmp_dir=None)


class Opened(NamedTuple):
    """An input that is being read already, such as a pipe that was looked into."""

    place: str  # its name in messages
    chunks: Iterable[bytes]  # as stored, compressed or not


Input = str | Opened  # a path, a URL or `-`


class Section(NamedTuple):
    """A text whose lines are numbered from 1."""

    place: str
    chunks: Iterator[bytes]
    is_member: bool = False  # of a package, whose other indexes must not cover for it
    # To read in place of `chunks`, where those are not what makes two inputs the same.
    content: Iterator[bytes] | None = None
    # For a part of a file that may run past its end: where the next must start, once this is read.
    next_start: Callable[[], int] | None = None


def is_array(head: bytes) -> bool:
    return b"[" in head[:64] and re.match(rb"(?:\xef\xbb\xbf)?\s*\[\s*[\[\]{]", head) is not None


def is_log(head: bytes) -> bool:
    """Whether a line of a Heritrix crawl log is among the first. `tail -c` cuts the very first."""
    return b"#" in head[:HEAD] and re.search(_LOG_LINE, head[:HEAD]) is not None


def open_sections(
    source: Input, opening: Opening, advance: Callable[[int], object] | None = None
) -> Iterator[Section]:
    if isinstance(source, Opened):
        name, (place, stored) = None, source
    else:
        name, place = source, shown(source)
        stored = inputs.stored_chunks(name, advance=advance)
    if name and is_url(name) and place.lower().endswith((".wacz", ".parquet")):
        # Fetch the parts that are needed, and not the whole.
        with inputs.open_seekable(name) as file:
            if (head := file.read(4)).startswith((*ZIP, PARQUET)):
                yield from _package(place, head, file, opening)
                return
    head, chunks = inputs.peek(stored, 10, until=b"\n")
    if opening.gzip and head and compression.detect(head) != "gzip":
        raise InputError(f"{place}: not gzip data; leave out --gz")
    if name and head.startswith((*ZIP, PARQUET)) and inputs.file_size(name):
        with inputs.open_seekable(name) as file:
            yield from _package(place, head, file, opening)
        return
    if opening.gzip is not False or not compression.detect(head):
        is_archive, chunks = sniffing.sniff(place, chunks)
        if is_archive and opening.format in (None, WARC):
            yield _archive_section(place, chunks, opening)
            return
    if opening.gzip is not False:
        head, chunks = inputs.peek(inputs.unpack(place, chunks), 10, until=b"\n")
    if head.startswith((*ZIP, PARQUET)):
        with _spooled(chunks, opening.tmp_dir) as file:
            yield from _package(place, head, file, opening)
    else:
        yield text_section(place, chunks, opening)


def text_section(place: str, chunks: Iterable[bytes], opening: Opening) -> Section:
    head, chunks = inputs.peek(as_utf8(place, chunks, opening.encoding), HEAD)
    if what := refusals.certainly_other(head):
        raise InputError(refusals.refusal(place, what))
    if opening.format in (None, CRAWL_LOG) and is_log(head):
        from cdxtally.captures.formats import crawl_log

        return Section(place, crawl_log.as_lines(chunks), content=chunks)
    if opening.format and not opening.layout and head.strip():
        raise _other_format(place, opening.format)
    if is_array(head):
        from cdxtally.captures.formats import arrays

        chunks = arrays.as_lines(place, chunks)
    return Section(place, chunks)


def _other_format(place: str, wanted: str) -> InputError:
    what = "a WARC or ARC file" if wanted == WARC else "a Heritrix crawl log"
    return InputError(f"{place}: not {what}; check the file, or leave out --input-format")


def _archive_section(place: str, stored: Iterator[bytes], opening: Opening) -> Section:
    from cdxtally.captures.formats import warc

    records = warc.read_records(place, stored, opening.tmp_dir)
    lines = warc.as_lines(records, file_name(place))
    return Section(place, lines, content=warc.as_lines(records, None))


def file_name(place: str) -> str:
    """What an index calls a WARC: its name without any folder or package. Empty for a pipe."""
    if place == shown(STDIN) or place.startswith(("/dev/", "/proc/")):
        return ""
    name = re.sub(r"(?is).*(/|\.(wacz|zip)!)", "", place)
    if is_http(place) and "%" in name:
        from urllib.parse import unquote

        return unquote(name)
    return name


def _package(place: str, head: bytes, file: BinaryIO, opening: Opening) -> Iterator[Section]:
    if head.startswith(PARQUET):
        if opening.format and not opening.layout:
            raise _other_format(place, opening.format)
        from cdxtally.captures.formats import parquet

        yield Section(place, parquet.as_lines(place, file))
        return
    import zipfile

    with _zip_errors(place), zipfile.ZipFile(file) as package:
        members = _members_to_read(package.infolist(), opening)
        if not members:
            what = (
                "a ZIP file with no indexes/ folder and no WARC; unpack it, or give a WACZ package"
            )
            raise InputError(refusals.refusal(place, what))
        for member in members:
            inner = f"{place}!{member.filename}"
            with package.open(member) as stored:
                if sniffing.has_archive_name(member.filename):
                    yield _archive_section(inner, _chunks(inner, stored), opening)
                elif not member.filename.endswith(".wacz"):
                    text = inputs.unpack(inner, _chunks(inner, stored))
                    yield text_section(inner, text, opening)._replace(is_member=True)
                elif ".wacz!" not in inner.partition("!")[2]:  # a package of packages
                    yield from _package(inner, ZIP[0], cast(BinaryIO, stored), opening)
                else:
                    raise InputError(f"{inner}: packages are nested too deeply; unpack them")


def _members_to_read(members: "list[ZipInfo]", opening: Opening) -> "list[ZipInfo]":
    """The packages in a package, and its indexes or else its WARCs."""
    found = [member for member in members if holds_captures(member.filename)]
    packages = [member for member in found if member.filename.endswith(".wacz")]
    if opening.format != WARC and (opening.format or len(found) > len(packages)):
        return found
    return packages + [
        member
        for member in members
        if sniffing.has_archive_name(member.filename)
        and not os.path.basename(member.filename).startswith(".")  # macOS adds ._a.warc
    ]


def holds_captures(path: str) -> bool:
    *folders, name = path.split("/")
    if not name or name.startswith(".") or name.endswith((".idx", ".loc")):
        return False
    return "indexes" in folders or name.endswith(".wacz")


def _chunks(place: str, file: IO[bytes]) -> Iterator[bytes]:
    with _zip_errors(place):
        while chunk := file.read(compression.CHUNK):
            yield chunk


@contextmanager
def _zip_errors(place: str) -> Iterator[None]:
    import zipfile
    import zlib

    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise InputError(
            f"{place}: the ZIP package is cut off, corrupt or encrypted ({error}); fetch it again"
        ) from error


@contextmanager
def _spooled(chunks: Iterable[bytes], tmp_dir: str | None) -> Iterator[BinaryIO]:
    """ZIP and Parquet keep their table of contents at the end, where a pipe cannot jump."""
    import tempfile

    with tempfile.TemporaryFile(dir=tmp_dir) as file:
        file.writelines(chunks)
        file.seek(0)
        yield file
