"""gzip, bzip2, xz and zstd: found by content when read, chosen by the ending when written."""

import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any, BinaryIO, cast

from cdxtally.errors import InputError

# Small enough to stay in a core's cache between the steps that handle it.
CHUNK = 512 << 10
MEMBER_END = b""
_SHORT_MEMBER = 2 << 10

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
MAGIC_LENGTH = 10
ENDINGS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd"}

# Data, and the stored offsets at which its member starts and ends, if it does so with this piece.
Piece = tuple[bytes, int | None, int | None]


class BadMember(Exception):
    """The text is the cause. The member starts at `start`, and breaks off at `end` if it does."""

    def __init__(self, cause: str, start: int, end: int | None = None) -> None:
        super().__init__(cause)
        self.start, self.end = start, end


def detect(head: bytes) -> str | None:
    found = _MAGIC.match(head)
    return found.lastgroup if found else None


def decompress(
    name: str, codec: str, chunks: Iterable[bytes], limit: int = CHUNK
) -> Iterator[bytes]:
    """Decompressed chunks of bounded size, with MEMBER_END after each member."""
    try:
        for plain, _, end in pieces(codec, chunks, limit=limit):
            if plain:
                yield plain
            if end is not None:
                yield MEMBER_END
    except BadMember as error:
        raise InputError(f"{name}: {error}; fetch or write the file again") from error.__cause__


def pieces(
    codec: str,
    chunks: Iterable[bytes],
    offset: int = 0,
    dictionary: bytes = b"",
    limit: int = CHUNK,
) -> Iterator[Piece]:
    """Chunks that start at `offset` of their file, decompressed. `dictionary` is for zstd."""
    member, origin, step = None, offset, 0
    start: int | None = None
    open_member = _opener(codec, dictionary)
    for chunk in chunks:
        view, at, size = memoryview(chunk), 0, len(chunk)
        while at < size:
            if member is None:
                if not chunk[at] and (at := size - len(chunk[at:].lstrip(b"\0"))) == size:
                    break  # tapes and xz pad with zeros
                start = origin = offset + at
                # What a member leaves unused gets copied, and ISA-L builds smaller tables for less
                # input. So a short member gets a slice that ends where the next seems to start.
                step = chunk.find(chunk[at : at + 3], at + 3, at + _SHORT_MEMBER) - at
                step = step if step > 0 else limit // 2
            data = view[at : at + step]
            at += len(data)
            while True:
                try:
                    member = member or open_member()
                    plain = member.decompress(data, limit)
                except MemoryError:
                    raise
                except Exception as error:  # each library has an error class of its own
                    raise BadMember(f"the {codec} data is corrupt ({error})", origin) from error
                if member.eof:
                    at, member = at - len(member.unused_data), None
                    yield plain, start, offset + at
                    break
                if plain:
                    yield plain, start, None
                    start = None
                if member.needs_input and len(plain) < limit:
                    step = limit // 2
                    break
                data = view[:0]
        offset += size
    if member is not None:
        raise BadMember(f"the {codec} data is cut off", origin, offset)


def compressing(file: BinaryIO, codec: str) -> BinaryIO:
    """A writer whose bytes depend on the data alone. Closing it leaves `file` open."""
    if codec == "gzip":
        gzip = _isal("igzip") or import_module("gzip")
        writer = gzip.GzipFile(filename="", mode="wb", fileobj=file, compresslevel=2, mtime=0)
    elif codec == "zstd":
        checked = {zstd_module().CompressionParameter.checksum_flag: 1}
        writer = zstd_module().ZstdFile(file, "wb", options=checked)
    else:
        writer = import_module("bz2" if codec == "bzip2" else "lzma").open(file, "wb")
    return cast(BinaryIO, writer)


def _opener(codec: str, dictionary: bytes) -> Callable[[], Any]:
    """Makes a decompressor for one member."""
    if codec == "gzip":
        isal = _isal("igzip_lib")
        return partial(isal.IgzipDecompressor, isal.DECOMP_GZIP) if isal else _Inflater
    if codec == "bzip2":
        return partial(import_module("bz2").BZ2Decompressor)
    if codec == "xz":
        return partial(import_module("lzma").LZMADecompressor)
    zstd = zstd_module()
    # By default zstd refuses the wide windows of `--long`. Only the part in use takes memory.
    window = zstd.DecompressionParameter.window_log_max
    try:
        shared = zstd.ZstdDict(dictionary) if dictionary else None
    except ValueError as error:
        raise BadMember("the zstd dictionary is corrupt", 0) from error
    return partial(zstd.ZstdDecompressor, shared, {window: window.bounds()[1]})


class _Inflater:
    """One gzip member, through zlib, behind the interface that the other libraries share."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(31)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: memoryview, limit: int) -> bytes:
        stream = self._stream
        plain: bytes = stream.decompress(data or stream.unconsumed_tail, limit)
        self.eof, self.unused_data = stream.eof, stream.unused_data
        self.needs_input = not stream.unconsumed_tail
        return plain


@cache
def _isal(module: str) -> Any:
    try:
        return import_module(f"isal.{module}")
    except ImportError:  # ISA-L has no build for this processor
        return None


def zstd_module() -> Any:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
