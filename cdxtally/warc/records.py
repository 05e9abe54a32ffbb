"""One WARC or ARC record. It has been read to its end and checked before anyone sees it."""

import io
import weakref
from collections.abc import Iterator
from typing import IO, NamedTuple

from cdxtally.warc import heads
from cdxtally.warc.heads import HttpHead

CAPTURE_TYPES = ("response", "revisit", "resource")
CHUNK = 64 << 10
_IN_MEMORY = 1 << 20


class Original(NamedTuple):
    """What a revisit says of the record that has its payload. Empty where it says nothing."""

    url: str
    timestamp: str
    record_id: str
    digest: str  # empty after a 304, where any digest may be that of the empty reply
    not_modified: bool


class WarcRecord:
    """`head` and `block` are the stored bytes, but that an ARC record gets a WARC head."""

    def __init__(self, name: str, position: int, head: bytes, kind: str, length: int) -> None:
        self.name = name
        self.position = position  # in the unpacked data
        self.head = head
        self.type = kind  # in lower case
        self.length = length  # of the block
        self.start = b""  # of the block: all of a short one, and of a long one its HTTP head
        # Where the record can be read on its own, and how many stored bytes it takes.
        # Both are None in a file that is compressed as a whole.
        self.offset: int | None = None
        self.size: int | None = None
        self.request: WarcRecord | None = None  # set by `exchanges` and `read_record`
        self._url: str | None = None
        self._file: IO[bytes] | None = None

    @property
    def place(self) -> str:
        return place(self.name, self.offset, self.position)

    def header(self, name: str) -> str:
        """A WARC header by its name in any case. Empty if the record has none."""
        return heads.field(self.head, name)

    @property
    def url(self) -> str:
        if self._url is None:
            self._url = _clean_url(heads.field(self.head, "WARC-Target-URI"))
        return self._url

    @property
    def timestamp(self) -> str:
        """14 digits, or empty if the record has no date that can be read."""
        return heads.timestamp(heads.field(self.head, "WARC-Date"))

    @property
    def http(self) -> HttpHead:
        if self.type == "request":
            return heads.request_head(self.start)
        if self.type in ("response", "revisit"):
            return heads.response_head(self.start)
        return heads.NO_HEAD

    @property
    def method(self) -> str:
        """Of the request that this record answers, in upper case. Empty if it was not found."""
        if not self.request:
            return ""
        return "GET" if self.request.start[:4] == b"GET " else self.request.http.method

    @property
    def original(self) -> Original:
        not_modified = "server-not-modified" in self.header("WARC-Profile")
        return Original(
            _clean_url(self.header("WARC-Refers-To-Target-URI")),
            heads.timestamp(self.header("WARC-Refers-To-Date")),
            self.header("WARC-Refers-To"),
            "" if not_modified else self.header("WARC-Payload-Digest"),
            not_modified,
        )

    @property
    def lacks_segments(self) -> bool:
        """Whether the block goes on in other records, which were not found."""
        return bool(self.header("WARC-Segment-Number")) and not self.header(
            "WARC-Segment-Total-Length"
        )

    @property
    def block(self) -> IO[bytes]:
        """A file, at no certain position."""
        if self._file is None:
            assert len(self.start) == self.length, "the walk was told not to keep this block"
            self._file = io.BytesIO(self.start)
        return self._file

    def new_block(self, tmp_dir: str | None) -> IO[bytes]:
        """An empty file that stands for the block from now on."""
        self._file = spool(self, tmp_dir)
        return self._file

    def stored_chunks(self) -> Iterator[bytes]:
        """The whole record, as it would stand in a plain WARC file."""
        yield self.head
        yield from chunks_from(self.block, 0)
        yield b"\r\n\r\n"

    def write(self, file: IO[bytes]) -> None:
        for chunk in self.stored_chunks():
            file.write(chunk)


def place(name: str, offset: int | None, position: int) -> str:
    if offset is None:
        return f"{name} at offset {position} of the unpacked data"
    return f"{name} at offset {offset}"


def _clean_url(text: str) -> str:
    """wget writes `<http://...>`, and some crawlers leave spaces in."""
    return (text[1:-1] if text[:1] == "<" and text[-1] == ">" else text).replace(" ", "%20")


def spool(owner: object, tmp_dir: str | None = None) -> IO[bytes]:
    """A buffer that moves to disk when it grows large, and lasts as long as its owner."""
    from tempfile import SpooledTemporaryFile

    file = SpooledTemporaryFile(_IN_MEMORY, dir=tmp_dir)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


def chunks_from(file: IO[bytes], start: int) -> Iterator[bytes]:
    """Others may use the file between two chunks."""
    while file.seek(start) >= 0 and (chunk := file.read(CHUNK)):
        start += len(chunk)
        yield chunk
