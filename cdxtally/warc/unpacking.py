"""A stored file as pieces of unpacked data that know where each gzip member or zstd frame lies."""

from collections.abc import Iterable, Iterator
from itertools import chain

from cdxtally.io import compression, inputs
from cdxtally.io.compression import Piece
from cdxtally.warc.errors import DamagedArchive

DICTIONARY_FRAME = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 32 << 20
_PIECE = 96 << 10  # any larger, and malloc asks the kernel for each


def unpacked(
    name: str, stored: Iterable[bytes], offset: int, dictionary: bytes, size: int = _PIECE
) -> tuple[bool, Iterator[Piece]]:
    """Whether the bytes are compressed, and their pieces. They start at `offset` of the file."""
    magic, chunks = inputs.peek(stored, compression.MAGIC_LENGTH)
    if not (codec := compression.detect(magic)):
        return False, ((chunk, None, None) for chunk in chunks)
    if magic.startswith(DICTIONARY_FRAME):
        frame, chunks = inputs.peek(chunks, _frame_length(name, magic))
        dictionary = read_dictionary(name, [frame])
    pieces = _pieces(name, codec, chunks, offset, dictionary, size)
    first = next(pieces, (b"", None, None))
    pieces = chain([first], pieces)
    if compression.detect(first[0]):  # packed once more, for transport
        inner = inputs.unpack(name, (data for data, _, _ in pieces))
        return True, ((chunk, None, None) for chunk in inner)
    return True, pieces


def read_dictionary(name: str, stored: Iterable[bytes]) -> bytes:
    """The dictionary that a zstd WARC may start with. Empty if the file has none."""
    magic, chunks = inputs.peek(stored, 8)
    if not magic.startswith(DICTIONARY_FRAME):
        return b""
    length = _frame_length(name, magic)
    frame, _ = inputs.peek(chunks, length)
    if len(frame) < length:
        raise _damaged(name, 0, "the zstd dictionary is cut off")
    dictionary = frame[8:length]
    if compression.detect(dictionary):
        plain = compression.decompress(f"{name} at offset 0", "zstd", [dictionary])
        dictionary, _ = inputs.peek(plain, _LARGEST_DICTIONARY)
    return dictionary


def _frame_length(name: str, magic: bytes) -> int:
    if (length := int.from_bytes(magic[4:8], "little")) > _LARGEST_DICTIONARY:
        raise _damaged(name, 0, "the zstd dictionary is corrupt")
    return 8 + length


def _pieces(
    name: str, codec: str, chunks: Iterable[bytes], offset: int, dictionary: bytes, size: int
) -> Iterator[Piece]:
    try:
        yield from compression.pieces(codec, chunks, offset, dictionary, size)
    except compression.BadMember as error:
        cause = f"{error} at offset {error.end}" if error.end else str(error)
        raise _damaged(name, error.start, cause) from error


def _damaged(name: str, offset: int, cause: str) -> DamagedArchive:
    return DamagedArchive.at(f"{name} at offset {offset}", cause)
