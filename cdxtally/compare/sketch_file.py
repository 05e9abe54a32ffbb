"""The sketch format: a mark, a line of JSON, the theta sketches that it lists, and a checksum."""

import json
import re
import zlib
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

from cdxtally.captures import contents
from cdxtally.captures.digests import ALGORITHMS
from cdxtally.compare.sketches import URL, Samples, Sketch, load
from cdxtally.errors import InputError
from cdxtally.io import inputs
from cdxtally.names import shown

VERSION = 1
_CHECKSUM = 4


def write_sketch(out: BinaryIO, sketch: Sketch) -> None:
    names = sorted(sketch.samples)
    header = {
        "version": VERSION,
        "tlds": sketch.tlds,
        "include": sketch.include,
        "samples": [[year, kind, len(sketch.samples[year, kind])] for year, kind in names],
    }
    checksum = 0
    start = contents.SKETCH_MAGIC + json.dumps(header).encode() + b"\n"
    for piece in (start, *(sketch.samples[name] for name in names)):
        out.write(piece)
        checksum = zlib.crc32(piece, checksum)
    out.write(checksum.to_bytes(_CHECKSUM))


def read_sketch(name: str, keep: Callable[[str, str], bool] | None = None) -> Sketch:
    """From a path, a URL or `-`. With `keep`, only the years and kinds that it says yes to."""
    return parse_sketch(shown(name), inputs.read_chunks(name), keep)


def parse_sketch(
    place: str, chunks: Iterable[bytes], keep: Callable[[str, str], bool] | None = None
) -> Sketch:
    head, chunks = inputs.peek(chunks, len(contents.SKETCH_MAGIC))
    if not contents.is_sketch(head):
        raise InputError(f"{place}: not a sketch; make one from indexes with cdx-sketch -o FILE")
    data = bytearray()
    for chunk in chunks:
        data += chunk
    try:
        return _parsed(place, data, keep)
    except (ValueError, KeyError, TypeError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{place}: the sketch is cut off or damaged; copy it again as binary, or make it again"
        ) from error


def _parsed(place: str, data: bytearray, keep: Callable[[str, str], bool] | None) -> Sketch:
    at = data.index(b"\n") + 1
    header = json.loads(data[len(contents.SKETCH_MAGIC) : at])
    if header["version"] > VERSION:
        raise InputError(
            f"{place}: a sketch of version {header['version']}, and this cdxtally reads up to "
            f"{VERSION}; upgrade cdxtally"
        )
    if zlib.crc32(memoryview(data)[:-_CHECKSUM]) != int.from_bytes(data[-_CHECKSUM:]):
        raise ValueError("wrong checksum")
    samples: Samples = {}
    for year, kind, size in header["samples"]:
        if not re.fullmatch(r"[0-9]{4}", year) or kind not in (URL, *ALGORITHMS):
            raise ValueError("unknown sample")
        if keep is None or keep(year, kind):
            samples[year, kind] = bytes(memoryview(data)[at : at + size])
            load(samples[year, kind])  # fail here, where the file's name is known
        at += size
    if at + _CHECKSUM != len(data):
        raise ValueError("wrong length")
    return Sketch(samples, _words(header["tlds"]), _words(header["include"]))


def _words(values: Any) -> tuple[str, ...]:
    return tuple(map(str, values))
