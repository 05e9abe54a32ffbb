"""Common Crawl's columnar index, as lines that the native scanner can take."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from cdxtally.errors import InputError, require

# Chosen by name, since later crawls added columns in the middle.
_COLUMNS = {
    "url_surtkey": "N",
    "fetch_time": "b",
    "url": "a",
    "content_mime_type": "m",
    "fetch_status": "s",
    "content_digest": "k",
    "warc_record_length": "S",
    "warc_record_offset": "V",
    "warc_filename": "g",
}


def as_lines(place: str, file: BinaryIO) -> Iterator[bytes]:
    """A legend, then one line a row."""
    arrow = require("pyarrow", "parquet")
    parquet = require("pyarrow.parquet", "parquet")
    compute = require("pyarrow.compute", "parquet")
    try:
        table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = [name for name in _COLUMNS if name in table.schema_arrow.names]
        if "fetch_time" not in names or not {"url", "url_surtkey"} & set(names):
            raise InputError(
                f"{place}: not a capture index but a Parquet table without the columns url and "
                "fetch_time; give files of Common Crawl's columnar index"
            )
        yield "\t".join(["\tCDX", *(_COLUMNS[name] for name in names)]).encode() + b"\n"
        for batch in table.iter_batches(8192, columns=names, use_threads=False):
            texts = [_text(arrow, compute, batch[name], name == "fetch_time") for name in names]
            if rows := compute.binary_join_element_wise(*texts, "\t").cast("binary").to_pylist():
                yield b"\n".join(rows) + b"\n"
    except (arrow.ArrowException, OSError) as error:
        raise InputError(
            f"{place}: the Parquet file is cut off or corrupt ({error}); fetch it again"
        ) from error


def _text(arrow: Any, compute: Any, column: Any, is_time: bool) -> Any:
    if is_time and (arrow.types.is_integer(column.type) or arrow.types.is_timestamp(column.type)):
        if arrow.types.is_integer(column.type):
            column = column.cast("int64").cast(arrow.timestamp("ms"))
        # Dropping the zone keeps UTC, and needs no time zone database.
        seconds = column.cast(arrow.timestamp("s"), safe=False).cast("string")
        return compute.replace_substring_regex(seconds, "[- :]", "").fill_null("-")
    text = column.cast("string").fill_null("-")
    if compute.any(compute.match_substring_regex(text, r"[\t\n\r{]")).as_py():
        for character in "\t\n\r{":  # these would break the line, or pass for CDXJ
            text = compute.replace_substring(text, character, f"%{ord(character):02X}")
    return text
