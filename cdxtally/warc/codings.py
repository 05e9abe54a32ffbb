"""Undoes a content encoding in bounded memory. The bytes decide, as the header is often wrong.

Some crawlers store the decoded body under the server's headers, and servers mix up gzip and the
two forms of deflate.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import islice

from cdxtally.errors import InputError
from cdxtally.io import compression, inputs
from cdxtally.warc.records import CHUNK

Decoder = Callable[[Iterator[bytes]], Iterator[bytes]]

_GZIP = b"\x1f\x8b"
_WITH_MAGIC = ("gzip", "x-gzip", "zstd")
_PLAIN = re.compile(
    rb"[^\0-\x08\x0b\x0e-\x1a\x1c-\x1f]*\Z|\xff\xfe|\xfe\xff|%PDF|\x89PNG|GIF8|\xff\xd8\xff|RIFF|wOF"
    rb"|PK\x03\x04|\x00\x00\x01\x00|\x00\x01\x00\x00\x00|OTTO|\x00asm|\x00\x00\x00.ftyp"
)


class Undecodable(Exception):
    """The text says why."""


class EndsEarly(Undecodable):
    def __init__(self) -> None:
        super().__init__("it is cut off")


def decoded(codings: list[str], chunks: Iterator[bytes]) -> Iterator[bytes]:
    """`codings` are in the order in which the server applied them."""
    for coding in reversed(codings):
        head, chunks = inputs.peek(chunks, CHUNK)
        if decoder := choose(coding, head):
            chunks = decoder(chunks)
    yield from filter(None, chunks)


def choose(coding: str, head: bytes) -> Decoder | None:
    """The decoder for a body that starts with `head`, or None if the body is not encoded."""
    if not head:
        return None
    if head.startswith(_GZIP):
        return partial(_inflate, 16 + zlib.MAX_WBITS)
    if compression.detect(head) == "zstd":
        return _unzstd
    wrapped: Decoder = partial(_inflate, zlib.MAX_WBITS)
    if head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0 and _fits(wrapped, head):
        return wrapped
    if _PLAIN.match(head[:512]):
        return None
    bare: Decoder = partial(_inflate, -zlib.MAX_WBITS)
    if coding in _WITH_MAGIC:
        return bare if _fits(bare, head) else None
    if coding == "deflate":
        return bare
    if coding == "br":
        return _unbrotli
    raise Undecodable("it is of an unknown kind")


def _fits(decoder: Decoder, head: bytes) -> bool:
    """Whether the start of a body decodes to something, and with no error."""
    size = 0
    try:
        for chunk in islice(decoder(iter([head])), 16):
            size += len(chunk)
    except Undecodable as error:
        return isinstance(error, EndsEarly) and size > len(head)
    return True


def _inflate(window: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """As in browsers, bytes after the end are ignored, unless they are another gzip member."""
    stream, data = zlib.decompressobj(window), b""
    for chunk in chunks:
        data += chunk
        while True:
            if stream.eof:
                if len(data) < len(_GZIP):
                    break
                if window <= zlib.MAX_WBITS or not data.startswith(_GZIP):
                    return
                stream = zlib.decompressobj(window)
            try:
                plain = stream.decompress(data, CHUNK)
            except zlib.error as error:
                raise Undecodable("it is corrupt") from error
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
            if plain:
                yield plain
            elif not stream.eof:
                break
    if not stream.eof:
        raise EndsEarly


def _unzstd(chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from filter(None, compression.decompress("", "zstd", chunks))
    except InputError as error:
        raise (Undecodable("it is corrupt") if error.__cause__ else EndsEarly()) from error


def _unbrotli(chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        brotli = import_module("brotli")
    except ImportError as error:
        raise Undecodable("that needs `pip install brotli`") from error
    decoder = brotli.Decompressor()
    try:
        for chunk in chunks:
            while plain := decoder.process(chunk, output_buffer_limit=CHUNK):
                yield plain
                chunk = b""
    except brotli.error as error:
        raise Undecodable("it is corrupt") from error
    if not decoder.is_finished():
        raise EndsEarly
