"""Guesses where records start in the middle of a file.

A block may hold a WARC of its own, so only a walk from a true start can confirm a guess.
"""

import re
from collections.abc import Iterator

from cdxtally.io import compression

_MARKS = {
    "gzip": re.compile(rb"\x1f\x8b\x08"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd"),
    "warc": re.compile(rb"WARC/[01]\.[0-9]{1,2}\r?\n"),
    "arc": re.compile(rb"(?<=\n)[a-z]{3,6}:\S++ [0-9.]{7,15} [0-9]{14} "),
}


def likely_starts(sample: bytes, window: bytes) -> Iterator[int]:
    """Places in `window`, for a file in which one record starts with `sample`."""
    kind = compression.detect(sample) or ("warc" if sample.lstrip().startswith(b"WARC/") else "arc")
    if mark := _MARKS.get(kind):
        yield from (found.start() for found in mark.finditer(window))
