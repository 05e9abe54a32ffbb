"""Opens whatever holds index lines: text, a JSON array, a WACZ package or a Parquet file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, NamedTuple, cast

from cdxtally.captures import refusals
from cdxtally.captures.formats.columns import FORMATS
from cdxtally.errors import InputError
from cdxtally.io import compression, inputs
from cdxtally.io.lines import as_utf8
from cdxtally.names import is_url, shown

ZIP, PARQUET = (b"PK\x03\x04", b"PK\x05\x06"), b"PAR1"
HEAD = 4096
INPUT_FORMATS = tuple(FORMATS)


class Opening(NamedTuple):
    """What the user says about the input. By default all of it is found from the content."""

    format: str | None = None  # one of INPUT_FORMATS
    encoding: str | None = None
    gzip: bool | None = None
    tmp_dir: str | None = None

    def on_this_machine(self) -> "Opening":
        """For a cluster's worker, which may lack the folder that the client named."""
        return self if self.tmp_dir and os.path.isdir(self.tmp_dir) else self._replace(tmp_dir=None)


class Opened(NamedTuple):
    """An input that is being read already, such as a pipe that was looked into."""

    place: str  # its name in messages
    chunks: Iterable[bytes]  # compressed or not


Input = str | Opened  # a path, a URL or `-`


class Section(NamedTuple):
    """A text whose lines are numbered from 1."""

    place: str
    chunks: Iterator[bytes]
    is_member: bool = False  # of a package, whose other indexes must not cover for it


def is_array(head: bytes) -> bool:
    return b"[" in head[:64] and re.match(rb"(?:\xef\xbb\xbf)?\s*\[\s*[\[\]{]", head) is not None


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
    if is_array(head):
        from cdxtally.captures.formats import arrays

        chunks = arrays.as_lines(place, chunks)
    return Section(place, chunks)


def _package(place: str, head: bytes, file: BinaryIO, opening: Opening) -> Iterator[Section]:
    if head.startswith(PARQUET):
        from cdxtally.captures.formats import parquet

        yield Section(place, parquet.as_lines(place, file))
        return
    import zipfile

    with _zip_errors(place), zipfile.ZipFile(file) as package:
        members = [member for member in package.infolist() if holds_captures(member.filename)]
        if not members:
            what = "a ZIP file with no indexes/ folder; unpack it, or give a WACZ package"
            raise InputError(refusals.refusal(place, what))
        for member in members:
            inner = f"{place}!{member.filename}"
            with package.open(member) as stored:
                if not member.filename.endswith(".wacz"):
                    text = inputs.unpack(inner, _chunks(inner, stored))
                    yield text_section(inner, text, opening)._replace(is_member=True)
                elif ".wacz!" not in inner.partition("!")[2]:  # a package of packages
                    yield from _package(inner, ZIP[0], cast(BinaryIO, stored), opening)
                else:
                    raise InputError(f"{inner}: packages are nested too deeply; unpack them")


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
