"""Chunks of bytes as whole lines, however the text was saved."""

import codecs
from collections.abc import Callable, Iterable, Iterator

from cdxtally.errors import InputError
from cdxtally.io.inputs import peek, read_chunks
from cdxtally.names import shown

LINE_LIMIT = 16 << 20
TOO_LONG = "the line is longer than the limit of 16 MB; check that this is text with line ends"
BOM = codecs.BOM_UTF8
_HEAD = 64 << 10
_SEAM_LIMIT = 256

# Given the text on both sides of a gzip member's end: does a line end there?
Seam = Callable[[bytes, bytes], bool]


class LineTooLong(Exception):
    """Raised where the line's number is not known. The caller adds it to TOO_LONG."""


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, by the byte-order mark or by the zeros between ASCII letters."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(start := head[:8]) == 8:
        if all(start[::2]) and not any(start[1::2]):
            return "utf-16-le"
        if all(start[1::2]) and not any(start[::2]):
            return "utf-16-be"
    return None


def as_utf8(name: str, chunks: Iterable[bytes], encoding: str | None = None) -> Iterator[bytes]:
    """Text as UTF-8 whose lines end in LF or CRLF. Stray bytes pass through."""
    head, chunks = peek(chunks, _HEAD, until=b"\n")
    encoding = wide_encoding(head) or (None if head.startswith(BOM) else encoding)
    if encoding and codecs.lookup(encoding).name != "utf-8":
        head, chunks = peek(_transcode(name, chunks, encoding), _HEAD, until=b"\n")
    if b"\r" in head and b"\n" not in head:  # classic Mac OS, and Excel's "CSV (Macintosh)"
        return (chunk.replace(b"\r", b"\n") for chunk in chunks)
    return chunks


def _transcode(name: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    try:
        for chunk in chunks:
            if (text := decoder.decode(chunk)) or not chunk:
                yield text.encode(errors="surrogateescape")
        yield decoder.decode(b"", final=True).encode(errors="surrogateescape")
    except UnicodeError as error:
        raise InputError(
            f"{name}: the text is cut off, or is not {encoding}; save it again as UTF-8"
        ) from error


def line_blocks(chunks: Iterable[bytes], seam: Seam | None = None) -> Iterator[memoryview]:
    """Blocks of whole lines, mostly uncopied. Only the last may lack its newline."""
    line = bytearray()  # the unfinished line
    seams: list[int] = []  # where members ended inside it
    for chunk in chunks:
        if not chunk:
            if seam and line and len(line) not in seams:
                yield from _split_at_seams(line, seams, seam)
                seams.append(len(line))
                del seams[:-_SEAM_LIMIT]
            continue
        first, last = chunk.find(b"\n") + 1, chunk.rfind(b"\n") + 1
        if len(line) + (first or len(chunk)) > LINE_LIMIT + 2:
            raise LineTooLong
        start = 0
        if line and first:
            line += chunk[:first]
            if seam:
                yield from _split_at_seams(line, seams, seam)
            yield memoryview(bytes(line))
            line, seams, start = bytearray(), [], first
        if start < last:
            yield memoryview(chunk)[start:last]
        line += chunk[last:]
    if line:
        yield memoryview(bytes(line))


def _split_at_seams(line: bytearray, seams: list[int], seam: Seam) -> Iterator[memoryview]:
    for at in seams:
        if seam(before := bytes(line[:at]), bytes(line[at:])):
            del line[:at]
            seams[:] = [later - at for later in seams if later > at]
            yield memoryview(before + b"\n")
            return


def split_lines(block: bytes | memoryview) -> list[bytes]:
    """A block's lines, without their LF."""
    lines = bytes(block).split(b"\n")
    if not lines[-1]:
        lines.pop()
    return lines


def join_lines(lines: Iterable[bytes]) -> bytes:
    """The inverse of `split_lines`."""
    return b"\n".join([*lines, b""])


def read_blocks(
    name: str, advance: Callable[[int], object] | None = None
) -> Iterator[tuple[int, bytes]]:
    """Any text input as blocks of whole lines, each with the number of its first line."""
    yield from numbered_blocks(shown(name), as_utf8(shown(name), read_chunks(name, advance)))


def numbered_blocks(place: str, chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """`read_blocks` for UTF-8 text that is already open."""
    number = 1
    try:
        for view in line_blocks(chunks):
            block = bytes(view)
            yield number, block
            number += block.count(b"\n")
    except LineTooLong:
        raise InputError(f"{place}:{number}: {TOO_LONG}") from None


def read_lines(
    name: str, advance: Callable[[int], object] | None = None
) -> Iterator[tuple[int, str]]:
    """The numbered lines of any text input, stripped, without the blank ones.

    Bytes that are not UTF-8 come as surrogate escapes.
    """
    for first, block in read_blocks(name, advance):
        for number, line in enumerate(block.decode(errors="surrogateescape").split("\n"), first):
            if line := line.lstrip("\ufeff").strip():
                yield number, line
