"""Opens whatever holds captures as index lines: text, a table, a WARC, a log or a package."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from cdxtally.captures import refusals
from cdxtally.captures.formats.columns import FORMATS
from cdxtally.errors import InputError
from cdxtally.io import compression, inputs
from cdxtally.io.lines import as_utf8
from cdxtally.names import STDIN, is_http, is_url, shown
from cdxtally.warc import sniffing

if TYPE_CHECKING:
    from cdxtally.captures.formats.parquet import ParquetTable
    from cdxtally.captures.formats.tables import Header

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
    # Opens a URL that is named `.parquet`, for a caller with its own credentials or patience.
    open_table: Callable[[str], AbstractContextManager[BinaryIO]] | None = None
    chunk_size: int = compression.CHUNK  # about a batch: with its columns it fits a 1 MB cache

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
    table: "ParquetTable | None" = None  # what `chunks` are made from, if it is Parquet


def is_array(head: bytes) -> bool:
    return b"[" in head[:64] and re.match(rb"(?:\xef\xbb\xbf)?\s*\[\s*[\[\]{]", head) is not None


def is_log(head: bytes) -> bool:
    """Whether a line of a Heritrix crawl log is among the first. `tail -c` cuts the very first."""
    return b"#" in head[:HEAD] and re.search(_LOG_LINE, head[:HEAD]) is not None


def table_header(head: bytes) -> "Header | None":
    """The header of captures in CSV or TSV. The first test keeps csv out of most runs."""
    if not re.search(rb"(?i)timestamp|fetch_time", head[:HEAD]):
        return None
    from cdxtally.captures.formats import tables

    return tables.find_header(head[:HEAD])


def is_table_of_captures(head: bytes) -> bool:
    """Beyond doubt: a list of seeds may have URLs and times too, but has no status."""
    header = table_header(head)
    return header is not None and "s" in header.legend.split()


def open_sections(
    source: Input, opening: Opening, advance: Callable[[int], object] | None = None
) -> Iterator[Section]:
    if isinstance(source, Opened):
        name, (place, stored) = None, source
    else:
        name, place = source, shown(source)
        stored = inputs.stored_chunks(name, advance=advance, size=opening.chunk_size)
    if name and opening.open_table and is_url(name) and place.lower().endswith(".parquet"):
        with opening.open_table(name) as file:
            yield from _package(place, PARQUET, file, opening)
        return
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
        head, chunks = inputs.peek(
            inputs.unpack(place, chunks, opening.chunk_size), 10, until=b"\n"
        )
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
    elif not opening.format and (header := table_header(head)):
        from cdxtally.captures.formats import tables

        chunks = tables.as_lines(chunks, header)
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
    if place == shown(STDIN) or place.startswith(("/dev/fd/", "/dev/std", "/proc/")):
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
        from cdxtally.captures.formats.parquet import ParquetTable

        table = ParquetTable(place, file)
        yield Section(place, table.lines(), table=table)
    else:
        yield from _zip_sections(place, file, opening)


def _zip_sections(place: str, file: BinaryIO, opening: Opening) -> Iterator[Section]:
    """A package's indexes or else its WARCs, and those of the packages in it."""
    import zipfile

    from cdxtally.captures import packages

    with packages.errors(place), zipfile.ZipFile(file) as package:
        indexes = [] if opening.format == WARC else packages.indexes(package)
        archives = (
            [] if indexes or opening.format not in (None, WARC) else packages.archives(package)
        )
        inside = list(filter(packages.is_package, package.infolist()))
        if not (indexes or archives or inside):
            if opening.format and not opening.layout:
                raise _other_format(place, opening.format)
            what = "a ZIP file with no indexes/ folder and no WARC; unpack it, or give a WACZ"
            raise InputError(refusals.refusal(place, what))
        for member in indexes or archives:
            name = f"{place}!{member.filename}"
            chunks = packages.member_chunks(name, package, member)
            if archives:
                yield _archive_section(name, chunks, opening)
            else:
                text = text_section(name, inputs.unpack(name, chunks), opening)
                yield text._replace(is_member=True)
        for member in inside:
            name = f"{place}!{member.filename}"
            if ".wacz!" in name.partition("!")[2]:
                raise InputError(f"{name}: packages are nested too deeply; unpack them")
            with (
                package.open(member)
                if packages.opens_safely(member)
                else _spooled(packages.member_chunks(name, package, member), opening.tmp_dir)
            ) as inner:
                yield from _zip_sections(name, cast(BinaryIO, inner), opening)


@contextmanager
def _spooled(chunks: Iterable[bytes], tmp_dir: str | None) -> Iterator[BinaryIO]:
    """ZIP and Parquet keep their table of contents at the end, where a pipe cannot jump."""
    import tempfile

    with tempfile.TemporaryFile(dir=tmp_dir) as file:
        file.writelines(chunks)
        file.seek(0)
        yield file
