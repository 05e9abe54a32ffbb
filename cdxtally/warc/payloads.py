"""What a record's server sent, without the HTTP head and the framing of the transfer."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import IO, NamedTuple

from cdxtally.warc import codings
from cdxtally.warc.errors import PayloadError
from cdxtally.warc.records import CHUNK, WarcRecord, chunks_from

_CHUNK_START = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*)?\r?\n")
_LINE_LIMIT = 1024
_NO_CODING = ("identity", "none")
_MOST_CODINGS = 5
_NO_BODY = ("204", "205", "304")
# By the length of a bare digest, in base 32 or in hexadecimal.
_ALGORITHMS = {32: "sha1", 40: "sha1", 52: "sha256", 64: "sha256"}


class _Framing(NamedTuple):
    chunked: bool
    finished: bool = True


class Payload:
    """Every stream comes in chunks of bounded size, and may be asked for again."""

    def __init__(self, record: WarcRecord) -> None:
        self.record = record
        self.http = record.http
        self.status = self.http.status  # empty for a record with no HTTP head

    def header(self, name: str) -> str:
        """An HTTP header by its name in any case. Empty if there is none."""
        return self.http.header(name)

    @property
    def media_type(self) -> str:
        """With its parameters. A resource has it in the WARC head."""
        declared = self.header("Content-Type") or self.record.header("Content-Type")
        return "" if declared.lower().startswith("application/http") else declared

    @cached_property
    def encoding(self) -> str:
        """The content encoding that `chunks` are in, such as `gzip`.

        Empty if there is none, or the header names one that the crawler had already undone.
        """
        if not (names := self._codings()):
            return ""
        try:
            is_encoded = codings.choose(names[-1], self._start()) is not None
        except codings.Undecodable:
            is_encoded = True
        return ", ".join(names) if is_encoded else ""

    def _codings(self) -> list[str]:
        names = self.http.tokens("Content-Encoding")
        return [name for name in names if name not in _NO_CODING][:_MOST_CODINGS]

    def _start(self) -> bytes:
        start = bytearray()
        for chunk in self.chunks():
            start += chunk
            if len(start) >= CHUNK:
                break
        return bytes(start)

    @cached_property
    def _framing(self) -> _Framing:
        if "chunked" not in self.http.tokens("Transfer-Encoding"):
            return _Framing(chunked=False)
        return _check_framing(self.record.block, self.http.end, self.record.length)

    def stored_chunks(self) -> Iterator[bytes]:
        """The bytes after the HTTP head, as they were stored."""
        return chunks_from(self.record.block, self.http.end)

    def chunks(self) -> Iterator[bytes]:
        """The payload as WARC defines it, which keeps the content encoding."""
        if self._framing.chunked:
            return _unframed(self.record.block, self.http.end)
        return self.stored_chunks()

    def decoded_chunks(self) -> Iterator[bytes]:
        """The content as a browser would see it. Raises PayloadError, after what can be decoded."""
        try:
            yield from codings.decoded(self._codings(), self.chunks())
        except codings.Undecodable as error:
            cause = f"cannot undo the content encoding '{self.encoding}', as {error}"
            failure = PayloadError(f"{self.record.place}: {cause}; get the payload undecoded")
            failure.cause = cause
            raise failure from error

    @cached_property
    def cut_short(self) -> str:
        """Why the payload is only the start of what the server meant to send. Empty if it is whole.

        A 206 answer that holds its whole range is whole. An encoded payload is decoded to tell.
        """
        record = self.record
        if record.type == "revisit":  # it has none, and its head may say so by WARC-Truncated
            return ""
        if reason := record.header("WARC-Truncated"):
            return f"the crawler stored only its start ({reason})"
        if record.lacks_segments:
            return "it goes on in segments that were not found"
        if record.method == "HEAD" or self.status in _NO_BODY or self.status.startswith("1"):
            return ""
        if not self._framing.finished:
            return "its transfer broke off"
        if self.encoding:
            try:
                for _ in codings.decoded(self._codings(), self.chunks()):
                    pass
                return ""
            except codings.EndsEarly:
                return f"its {self.encoding} data is cut off"
            except codings.Undecodable:
                pass
        return self._shortfall()

    def _shortfall(self) -> str:
        promised, held = self.header("Content-Length"), self.record.length - self.http.end
        # The length of a body that was encoded or framed says nothing of what the crawler stored.
        recoded = self.header("Transfer-Encoding") or (self._codings() and not self.encoding)
        if (held and recoded) or not re.fullmatch("[0-9]{1,18}", promised) or held >= int(promised):
            return ""
        return f"it has {held:,} of its {int(promised):,} bytes"

    def digest(self) -> str:
        """The record's own payload digest, or else one in the form that most crawlers write."""
        if given := self.record.header("WARC-Payload-Digest"):
            return given
        return f"sha1:{_spellings('sha1', self.stored_chunks())[1]}"

    def has_digest(self, digest: str) -> bool | None:
        """None if the digest is missing, or of a kind that we cannot compute."""
        value = bare_digest(digest)
        named = digest.rpartition(":")[0].lower().replace("-", "")
        algorithm = _ALGORITHMS.get(len(value))
        maybe_md5 = not named and re.fullmatch(r"[0-9A-F]{32}", value)
        if not algorithm or named not in ("", algorithm) or maybe_md5:
            return None
        # Crawlers disagree on whether the digest covers the framing of a chunked transfer.
        return value in _spellings(algorithm, self.stored_chunks()) or (
            self._framing.chunked and value in _spellings(algorithm, self.chunks())
        )


def bare_digest(digest: str) -> str:
    """Without the algorithm's name and the padding, in upper case."""
    return digest.rpartition(":")[2].rstrip("=").upper()


def _spellings(algorithm: str, chunks: Iterator[bytes]) -> tuple[str, str]:
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest().upper(), base64.b32encode(hasher.digest()).decode().rstrip("=")


def _check_framing(block: IO[bytes], start: int, end: int) -> _Framing:
    """Not chunked if the crawler undid the framing, and left the header standing."""
    block.seek(start)
    whole_chunks = 0
    while line := block.readline(_LINE_LIMIT):
        if not (found := _CHUNK_START.fullmatch(line)):
            broke_off = whole_chunks > 0 and block.tell() == end and not line.endswith(b"\n")
            return _Framing(chunked=broke_off, finished=not broke_off)
        if not (size := int(found[1], 16)):
            return _Framing(chunked=whole_chunks > 0 or block.read(3) in (b"\r\n", b"\n"))
        if block.tell() + size > end:  # a crawler's size limit ends the record inside a chunk
            chunked = whole_chunks > 0 or line.endswith(b"\r\n")
            return _Framing(chunked, finished=not chunked)
        block.seek(size, os.SEEK_CUR)
        if block.readline(2).strip(b"\r\n"):
            return _Framing(chunked=False)
        whole_chunks += 1
    return _Framing(chunked=whole_chunks > 0, finished=not whole_chunks)


def _unframed(block: IO[bytes], at: int) -> Iterator[bytes]:
    block.seek(at)
    while (found := _CHUNK_START.fullmatch(block.readline(_LINE_LIMIT))) and (
        left := int(found[1], 16)
    ):
        while left and (data := block.read(min(left, CHUNK))):
            left, at = left - len(data), block.tell()
            yield data
            block.seek(at)
        block.readline(2)
