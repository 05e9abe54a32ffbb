"""gzip, bzip2, xz and zstd: found by content when read, chosen by the ending when written."""

import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import Any, BinaryIO, cast

from cdxtally.errors import InputError

# Small enough to stay in a core's cache between the steps that handle it.
CHUNK = 512 << 10
MEMBER_END = b""
_FIRST_SLICE, _LARGEST_SLICE = 4 << 10, 256 << 10

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
MAGIC_LENGTH = 10
ENDINGS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd"}


def detect(head: bytes) -> str | None:
    found = _MAGIC.match(head)
    return found.lastgroup if found else None


def decompress(name: str, codec: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Decompressed chunks of bounded size, with MEMBER_END after each member."""
    member, step = None, _FIRST_SLICE
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            if member is None:
                if (at := _skip_padding(chunk, at)) == len(chunk):
                    break
                member, step = _decompressor(codec), _FIRST_SLICE
            # What a member leaves unused gets copied, so short members get short slices.
            data = chunk[at : at + step]
            at, step = at + len(data), min(4 * step, _LARGEST_SLICE)
            yield from _feed(name, codec, member, data)
            if member.eof:
                at, member = at - len(member.unused_data), None
                yield MEMBER_END
    if member is not None:
        raise InputError(f"{name}: the {codec} data is cut off; fetch or write the file again")


def _skip_padding(chunk: bytes, at: int) -> int:
    """Tapes and xz pad with zeros."""
    return at if chunk[at] else len(chunk) - len(chunk[at:].lstrip(b"\0"))


def _feed(name: str, codec: str, member: Any, data: bytes) -> Iterator[bytes]:
    while True:
        try:
            plain = member.decompress(data, CHUNK)
        except MemoryError:
            raise
        except Exception as error:  # each library has an error class of its own
            raise InputError(
                f"{name}: the {codec} data is corrupt ({error}); fetch or write the file again"
            ) from error
        if plain:
            yield plain
        if member.eof or (member.needs_input and len(plain) < CHUNK):
            return
        data = b""


def compressing(file: BinaryIO, codec: str) -> BinaryIO:
    """A writer whose bytes depend on the data alone. Closing it leaves `file` open."""
    if codec == "gzip":
        gzip = _isal("igzip") or import_module("gzip")
        writer = gzip.GzipFile(filename="", mode="wb", fileobj=file, compresslevel=2, mtime=0)
    elif codec == "zstd":
        checked = {_zstd().CompressionParameter.checksum_flag: 1}
        writer = _zstd().ZstdFile(file, "wb", options=checked)
    else:
        writer = import_module("bz2" if codec == "bzip2" else "lzma").open(file, "wb")
    return cast(BinaryIO, writer)


def _decompressor(codec: str) -> Any:
    if codec == "gzip":
        isal = _isal("igzip_lib")
        return isal.IgzipDecompressor(flag=isal.DECOMP_GZIP) if isal else _Inflater()
    if codec == "bzip2":
        return import_module("bz2").BZ2Decompressor()
    if codec == "xz":
        return import_module("lzma").LZMADecompressor()
    # By default zstd refuses the wide windows of `--long`. Only the part in use takes memory.
    window = _zstd().DecompressionParameter.window_log_max
    return _zstd().ZstdDecompressor(options={window: window.bounds()[1]})


class _Inflater:
    """One gzip member, through zlib, behind the interface that the other libraries share."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(31)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, limit: int) -> bytes:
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


def _zstd() -> Any:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
