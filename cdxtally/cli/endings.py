"""The format that the name of an output asks for."""

import os
from collections.abc import Mapping

from cdxtally.errors import UsageError
from cdxtally.io import compression

# A file with one of these endings is opened by a program that takes nothing else.
_PROMISING = "cdx cdxj csv htm html json jsonl ndjson ods parquet pdf tsv wacz warc xls xlsx"


def ending_of(output: str | None) -> str:
    """In lower case, without its dot, and before that of any compression."""
    stem, ending = os.path.splitext((output or "").lower())
    return (os.path.splitext(stem)[1] if ending in compression.ENDINGS else ending)[1:]


def format_by_ending(output: str | None, formats: Mapping[str, str], default: str) -> str:
    """`formats` is keyed by ending. A name that promises any other format is refused."""
    ending = ending_of(output)
    if ending not in formats and ending in _PROMISING.split():
        known = ", ".join(f".{each}" for each in formats)
        raise UsageError(
            f"{output}: this command writes no .{ending} files; "
            f"end the name in one of {known}, or give --format"
        )
    return formats.get(ending, default)
