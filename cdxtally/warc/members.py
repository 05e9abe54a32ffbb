"""A stored file as pieces of unpacked data that know where each gzip member or zstd frame lies."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from cdxtally.io import compression, inputs
from cdxtally.warc.errors import DamagedArchive

# Data, and the stored offsets at which its member starts and ends, if it does so with this piece.
Piece = tuple[bytes, int | None, int | None]

DICTIONARY_FRAME = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 32 << 20
_PIECE = 96 << 10  # any larger, and malloc asks the kernel for each
_FIRST_SLICE, _LARGEST_SLICE = 16 << 10, 64 << 10


def unpacked(
    name: str, stored: Iterable[bytes], offset: int, dictionary: bytes
) -> tuple[bool, Iterator[Piece]]:
    """Whether the bytes are compressed, and their pieces. They start at `offset` of the file."""
    magic, chunks = inputs.peek(stored, compression.MAGIC_LENGTH)
    if not (codec := compression.detect(magic)):
        return False, ((chunk, None, None) for chunk in chunks)
    if magic.startswith(DICTIONARY_FRAME):
        frame, chunks = inputs.peek(chunks, _frame_length(name, magic))
        dictionary = read_dictionary(name, [frame])
    pieces = _members(name, codec, _opener(name, codec, dictionary), chunks, offset)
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


def _opener(name: str, codec: str, dictionary: bytes) -> Callable[[], Any]:
    if codec != "zstd" or not dictionary:
        return partial(compression._decompressor, codec)
    zstd = compression._zstd()
    try:
        return partial(zstd.ZstdDecompressor, zstd.ZstdDict(dictionary))
    except ValueError as error:
        raise _damaged(name, 0, "the zstd dictionary is corrupt") from error


def _members(
    name: str, codec: str, open_member: Callable[[], Any], chunks: Iterable[bytes], offset: int
) -> Iterator[Piece]:
    member, origin, step = None, offset, _FIRST_SLICE
    start: int | None = None
    for chunk in chunks:
        view, at, size = memoryview(chunk), 0, len(chunk)
        while at < size:
            if member is None:
                if not chunk[at] and (at := size - len(chunk[at:].lstrip(b"\0"))) == size:
                    break  # tapes and xz pad with zeros
                start = origin = offset + at
                step = _FIRST_SLICE
            # What a member leaves unused gets copied, so short members get short slices.
            data = view[at : at + step]
            at, step = at + len(data), _LARGEST_SLICE
            while True:
                try:
                    member = member or open_member()
                    plain = member.decompress(data, _PIECE)
                except MemoryError:
                    raise
                except Exception as error:  # each library has an error class of its own
                    raise _damaged(
                        name, origin, f"the {codec} data is corrupt ({error})"
                    ) from error
                if member.eof:
                    at, member = at - len(member.unused_data), None
                    if plain or start is None:
                        yield plain, start, offset + at
                    break
                if plain:
                    yield plain, start, None
                    start = None
                if member.needs_input and len(plain) < _PIECE:
                    break
                data = view[:0]
        offset += size
    if member is not None:
        raise _damaged(name, origin, f"the {codec} data is cut off at offset {offset}")


def _damaged(name: str, offset: int, cause: str) -> DamagedArchive:
    return DamagedArchive.at(f"{name} at offset {offset}", cause)
