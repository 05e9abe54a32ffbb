"""A WARC record's body as the browser saw it: without chunking and compression."""

import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from warcio.bufferedreaders import ChunkedDataReader

from cdxtally.apps.changes.model import Unreadable
from cdxtally.errors import InputError, require
from cdxtally.io import compression
from cdxtally.io.inputs import peek

CHUNK = 64 << 10


def header(record: Any, name: str) -> str:
    return (record.http_headers and record.http_headers.get_header(name)) or ""


def payload_chunks(record: Any) -> Iterator[bytes]:
    """In pieces of bounded size, which warcio's own `content_stream` does not promise."""
    stream = record.raw_stream
    if "chunked" in header(record, "Transfer-Encoding").lower():
        stream = ChunkedDataReader(stream)
    head, chunks = peek(iter(partial(stream.read, CHUNK), b""), compression.MAGIC_LENGTH)
    coding = header(record, "Content-Encoding").lower().strip()
    # Some crawlers store the decoded body under the original headers, so the bytes decide.
    is_text = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"%PDF", b"{"))
    if coding in ("", "identity") or is_text or not head:
        yield from chunks
    elif codec := compression.detect(head):
        try:
            yield from filter(None, compression.decompress("the body", codec, chunks))
        except InputError as error:
            raise Unreadable(str(error).partition(";")[0]) from error
    elif coding == "deflate":
        has_wrapper = int.from_bytes(head[:2]) % 31 == 0 and head[0] & 0x0F == 8
        yield from inflate(chunks, zlib.MAX_WBITS if has_wrapper else -zlib.MAX_WBITS)
    elif coding == "br":
        yield from _unbrotli(chunks)
    else:
        yield from chunks


def inflate(chunks: Iterable[bytes], window: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj(window)
    for chunk in chunks:
        while not inflater.eof and (plain := inflater.decompress(chunk, CHUNK)):
            yield plain
            chunk = inflater.unconsumed_tail


def _unbrotli(chunks: Iterable[bytes]) -> Iterator[bytes]:
    brotli = require("brotli", "changes")
    decoder = brotli.Decompressor()
    try:
        for chunk in chunks:
            while plain := decoder.process(chunk, output_buffer_limit=CHUNK):
                yield plain
                chunk = b""
    except brotli.error as error:
        raise Unreadable("the body's Brotli data is corrupt") from error
