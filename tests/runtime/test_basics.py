"""The sorter, the decompressors and the workers."""

import gzip
import io
import random
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.captures.dates import within
from cdxtally.cli import options
from cdxtally.errors import InputError
from cdxtally.execution import sorting
from cdxtally.io import compression
from cdxtally.io.csv_columns import csv_cells
from cdxtally.io.outputs import csv_row
from cdxtally.native.columns import decoded

LINES = st.lists(st.binary(max_size=3).filter(lambda line: b"\n" not in line), max_size=30)


@given(st.lists(LINES, max_size=12), st.sampled_from([0, 300, 1 << 20]))
def test_the_sorter_sorts(tmp_path_factory, batches, memory):
    sorter = sorting.Sorter(str(tmp_path_factory.mktemp("runs")), memory)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "fan_in", lambda: 3)
        patch.setattr(sorting, "_RUN_CHUNK", 5)
        for batch in batches:
            sorter.add(batch)
        assert list(chain(*sorter.sorted())) == sorted(chain(*batches))
        assert list(chain(*sorting.unique(sorter.sorted()))) == sorted(set(chain(*batches)))


@pytest.mark.parametrize("isal", [True, False])
@pytest.mark.parametrize("step", [1, 3, 100, 1 << 20])
def test_gzip_in_any_pieces(monkeypatch, isal, step):
    if not isal:
        monkeypatch.setattr(compression, "_isal", lambda module: None)
    texts = [random.Random(1).randbytes(500), b"", b"a" * 3 * compression.CHUNK, b"end"]
    data = io.BytesIO()
    for text in texts:
        with gzip.GzipFile("a name", "wb", fileobj=data) as member:
            member.write(text)
    whole = data.getvalue()
    pieces = [whole[at : at + step] for at in range(0, len(whole), step)]
    chunks = list(compression.decompress("x", "gzip", pieces))
    assert b"".join(chunk or b"|" for chunk in chunks) == b"|".join([*texts, b""])
    assert max(map(len, chunks)) <= compression.CHUNK
    for damaged in (whole[:-1], whole + b"x", whole + b"trailing text", whole[:-8] + b"x" * 8):
        with pytest.raises(InputError):
            list(compression.decompress("x", "gzip", [damaged]))


def test_csv_text_stays_text():
    cells = ["=A1", "-x", -5, None, 'a"b', "a;b", "@x"]
    assert csv_row(cells, ";") == '\'=A1;\'-x;-5;;"a""b";"a;b";\'@x\n'


def test_sizes_and_dates():
    assert [options.byte_size(text) for text in ("7", "1.5k", "2GiB")] == [7, 1536, 2 << 30]
    start, end = options.date_digits("2020-03"), options.date_digits("2021")
    inside = [within(date, start, end) for date in ("202002", "2020", "20211231", "2022")]
    assert inside == [False, True, True, False]


def test_the_last_of_a_group_is_found_across_columns():
    stream = [[b"a 1", b"a 2"], [], [b"a 3"], [b"b 1", b"c 1"], [b"c 2"]]
    lasts = sorting.last_of_groups(stream, lambda lines: [line[:1] for line in lines])
    assert list(chain(*lasts)) == [b"a 3", b"b 1", b"c 2"]


@pytest.mark.parametrize("quote_all", [False, True])
@pytest.mark.parametrize("separator", [",", "\t", "::", "é"])
def test_a_column_is_spelt_as_a_row_is(separator, quote_all):
    texts = ["", "a", "a,b", 'a"b', "=1", " @a", " a", "-", "\ta", "a\nb", "a:b", "a::b", "è", "é"]
    texts += ["\udce9,", "=\udce9"]
    column = [text.encode(errors="surrogateescape") for text in texts]
    cells = decoded(csv_cells(column, separator.encode(), quote_all))
    assert cells == [csv_row([text], separator, quote_all)[:-1] for text in texts]
