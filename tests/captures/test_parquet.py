"""The Parquet reader: other writers' tables, and batches that stay small."""

import io
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cdxtally import read_captures
from cdxtally.captures.formats import parquet
from cdxtally.errors import InputError
from tests.support import run

TIME = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
LONG = "http://a.lu/" + "x" * 100_000
TEXT_TYPES = [pa.string(), pa.large_string()]
if pa.cpp_version_info.major >= 21:  # an older Arrow cannot write views to Parquet
    TEXT_TYPES.append(pa.string_view())


def table_of(urls, **options):
    times = pa.array([TIME] * len(urls), pa.timestamp("ms", "UTC"))
    table = pa.table({"url": urls, "fetch_time": times})
    pq.write_table(table, file := io.BytesIO(), compression="zstd", store_schema=False, **options)
    return parquet.ParquetTable("table", file)


@pytest.mark.parametrize("text", TEXT_TYPES)
@pytest.mark.parametrize("time", [TIME, "20200102030405", 20200102030405])
def test_the_columns_of_cdx_select(tmp_path, text, time):
    columns = {
        "key": pa.array(["lu,a)/{x}", None], text),
        "timestamp": [time] * 2,
        "url": pa.array(["http://a.lu/{x} y", "http://b.lu/\t\r\n"], text),
        "host": ["a.lu", "b.lu"],
        "mime": pa.array(["text/html", None]).dictionary_encode(),
        "status": pa.array([200, None], pa.int16()),
        "digest": pa.nulls(2),
        "length": [12, None],
        "offset": [1 << 40, None],
        "filename": ["a.warc.gz", ""],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "select.parquet")
    first, second = read_captures(path)
    assert first[:5] == ("lu,a)/{x}", "20200102030405", "http://a.lu/{x} y", "text/html", "200")
    assert first[5:] == ("-", "12", str(1 << 40), "a.warc.gz")
    assert second[:5] == ("-", "20200102030405", "http://b.lu/%09%0D%0A", "-", "-")


@pytest.mark.parametrize(
    ("distinct", "options"),
    [
        (0, {}),
        (300, {}),  # so that the column is too large to be read as a dictionary
        (0, {"use_dictionary": False}),
        (0, {"use_dictionary": False, "column_encoding": {"url": "DELTA_BYTE_ARRAY"}}),
    ],
)
def test_long_repeated_urls_come_in_small_pieces(monkeypatch, distinct, options):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 1 << 20)
    monkeypatch.setattr(parquet, "_PREFIXED_ROWS", 8)
    monkeypatch.setattr(parquet, "_SMALL_CHUNK", 200_000)
    urls = [LONG] * 100 + [f"http://a.lu/{number:01000}" for number in range(distinct)]
    _, *pieces = table_of(urls, **options).lines()
    assert max(map(len, pieces)) < 1.1 * (1 << 20)
    assert [line.split("\t")[1] for line in b"".join(pieces).decode().splitlines()] == urls


def test_a_column_that_inflates_beyond_reason_is_refused(monkeypatch):
    monkeypatch.setattr(parquet, "_LARGEST_CHUNK", 1 << 20)
    with pytest.raises(InputError, match="table: the column url would inflate"):
        list(table_of([LONG] * 100, use_dictionary=False).lines())


def test_an_empty_table_has_only_its_legend():
    assert list(table_of(pa.array([], pa.string())).lines()) == [b"\tCDX\tb\ta\n"]


def test_a_program_keeps_its_threads_for_linear_algebra():
    script = (
        "import os; os.environ.pop('OPENBLAS_NUM_THREADS', None); "
        "import cdxtally.captures.formats.parquet; print('OPENBLAS_NUM_THREADS' in os.environ)"
    )
    assert run(sys.executable, "-c", script).out == "False\n"
