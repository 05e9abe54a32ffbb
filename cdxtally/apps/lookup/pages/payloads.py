"""What a record's server sent, without the HTTP headers and the framing of the transfer."""

import base64
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from typing import IO

import urllib3
from warcio.statusandheaders import StatusAndHeadersParser

from cdxtally.apps.lookup.pages.records import Record, spool
from cdxtally.errors import InputError
from cdxtally.io.compression import CHUNK

_CHUNK_START = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*)?\r?\n")
_LINE_LIMIT = 1024
# By the length of a bare digest, in base 32 or in hexadecimal.
_ALGORITHMS = {32: "sha1", 40: "sha1", 52: "sha256", 64: "sha256"}


class Payload:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.status, self._headers = "", {}
        block = record.block
        block.seek(0)
        is_http = record.type == "response" and block.read(5).upper() == b"HTTP/"
        block.seek(0)
        if is_http:
            parsed = StatusAndHeadersParser([], verify=False).parse(block)
            self.status = parsed.get_statuscode()
            self._headers = {name.lower(): value for name, value in parsed.headers}
        self._stored = self._body = (block, block.tell())
        if "chunked" in self.header("transfer-encoding").lower():
            joined = spool(self)
            if _join_chunks(block, joined):
                self._body = (joined, 0)

    def header(self, name: str) -> str:
        """An HTTP header by its name in lower case. Empty if there is none."""
        value: str = self._headers.get(name, "")
        return value

    @property
    def encoding(self) -> str:
        """The content encoding, such as `gzip`. Empty if there is none."""
        encoding = self.header("content-encoding").strip().lower()
        return "" if encoding in ("identity", "none") else encoding

    def chunks(self) -> Iterator[bytes]:
        """The payload as WARC defines it, which keeps the content encoding."""
        return _chunks_from(*self._body)

    def decoded_chunks(self) -> Iterator[bytes]:
        known = urllib3.HTTPResponse.CONTENT_DECODERS
        problem = f"{self.record.place}: cannot undo the content encoding '{self.encoding}'"
        if self.encoding and any(step.strip() not in known for step in self.encoding.split(",")):
            fix = "install brotli" if self.encoding == "br" else "get the payload undecoded"
            raise InputError(f"{problem}; {fix}")
        file, start = self._body
        file.seek(start)
        headers = {"content-encoding": self.encoding}
        reply = urllib3.HTTPResponse(file, headers, preload_content=False, auto_close=False)
        try:
            while chunk := reply.read(CHUNK, decode_content=True):
                yield chunk
        except urllib3.exceptions.HTTPError as error:
            raise InputError(f"{problem}, as it is corrupt; get the payload undecoded") from error

    def text(self, limit: int) -> str:
        """Decoded by the charset of the HTTP header or a meta tag, or else as UTF-8."""
        data = bytearray()
        for chunk in self.decoded_chunks():
            data += chunk
            if len(data) > limit:
                raise InputError(f"the page has over {limit:,} bytes; fetch it by its location")
        message = Message()
        message["content-type"] = self.header("content-type")
        meta = re.search(rb"(?i)<meta[^>]+charset=[\"']?([\w-]+)", data[:1024])
        if charset := message.get_content_charset() or (meta and meta[1].decode()):
            with suppress(LookupError, ValueError):
                return data.decode(charset, "replace")
        return data.decode(errors="replace")

    def has_digest(self, digest: str) -> bool | None:
        """None if the digest is missing, or of a kind that we cannot compute."""
        value = bare_digest(digest)
        named = digest.rpartition(":")[0].lower().replace("-", "")
        algorithm = _ALGORITHMS.get(len(value))
        maybe_md5 = not named and re.fullmatch(r"[0-9A-F]{32}", value)
        if not algorithm or named not in ("", algorithm) or maybe_md5:
            return None
        # Crawlers disagree on whether the digest covers the framing of a chunked transfer.
        spans = dict.fromkeys([self._body, self._stored])
        return any(value in _spellings(algorithm, _chunks_from(*span)) for span in spans)


def bare_digest(digest: str) -> str:
    """Without the algorithm's name and the padding, in upper case."""
    return digest.rpartition(":")[2].rstrip("=").upper()


def _spellings(algorithm: str, chunks: Iterator[bytes]) -> tuple[str, str]:
    hasher = hashlib.new(algorithm)
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest().upper(), base64.b32encode(hasher.digest()).decode().rstrip("=")


def _chunks_from(file: IO[bytes], start: int) -> Iterator[bytes]:
    file.seek(start)
    while chunk := file.read(CHUNK):
        yield chunk


def _join_chunks(body: IO[bytes], joined: IO[bytes]) -> bool:
    """Undo a chunked transfer. False if the crawler had done so, and left the header standing.

    warcio's reader decides that chunk by chunk, and takes trailers for a part of the payload.
    """
    whole_chunks = 0
    while line := body.readline(_LINE_LIMIT):
        if not (found := _CHUNK_START.fullmatch(line)):
            return False
        if not (left := int(found[1], 16)):
            return whole_chunks > 0 or body.read(3) in (b"\r\n", b"\n")
        while left and (data := body.read(min(left, CHUNK))):
            joined.write(data)
            left -= len(data)
        if left:  # a crawler's size limit ends the record inside a chunk
            return whole_chunks > 0 or line.endswith(b"\r\n")
        if body.readline(2).strip(b"\r\n"):
            return False
        whole_chunks += 1
    return True
