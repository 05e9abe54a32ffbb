"""Inputs that are sound but unusual, and rare kinds of damage."""

import errno
import gzip
import json
import os
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cdxtally import Account, InputError, Options, Tally, read_captures, read_table, summarize
from cdxtally.captures import planning, splitting
from cdxtally.captures.containers import Opening
from cdxtally.captures.formats import arrays
from cdxtally.captures.iterating import read_batches
from cdxtally.captures.judging import DETAILS, Judge, Wants
from cdxtally.io import lines
from tests import twins
from tests.captures.test_files import CDX, RIGHT, WACZ
from tests.samples import Sample, expected, parsed, some_samples, zipped
from tests.servers import file_server
from tests.warc.making import record

HEADER = ["original", "timestamp", "statuscode"]


def row(number):
    return [f"http://a.lu/{number}", "20200101000000", "200"]


def counted(chunks):
    account = twins.scan(chunks)[1]
    return account.counted, account.rejected


@pytest.mark.parametrize("size", [11, 1000, 1 << 20])
@pytest.mark.parametrize(
    ("odd", "rejected"),
    [
        ([row(1)[:2], [*row(2), "x"]], 2),
        ([["http://a.lu/\t20200101000000", "200"]], 1),
        ([123456789012345.678], 1),
        ([[*row(1)[:2], 200], row("\t\r")], 0),
    ],
)
def test_an_arrays_odd_rows_count_alike_in_reads_of_any_size(size, odd, rejected):
    data = json.dumps([HEADER, *map(row, range(1100)), *odd, row(0), row(0)]).encode()
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    assert counted(chunks) == (1102 + len(odd) - rejected, rejected)


def test_an_arrays_endless_item_is_refused(monkeypatch):
    monkeypatch.setattr(arrays, "LINE_LIMIT", 1000)
    with pytest.raises(InputError, match="x:1: a record is damaged or longer"):
        counted([b'[["timestamp", "url"], ["', *[b"x" * 5000] * 3])


def test_json_may_have_many_brackets_if_it_is_not_deep():
    members = Sample().members() | {"links": [[]] * 600, "title": "[" * 600}
    line = f"{Sample().key} {Sample().date} {json.dumps(members)}\n".encode()
    with twins.in_python():
        assert counted([line]) == (1, 0)


def test_a_line_of_wide_spaces_is_blank_and_one_of_very_many_words_is_malformed():
    wordy = Sample(path="/" + "a; " * 201).cdx7()
    assert counted([f"{Sample().cdx7()}\u3000\xa0\n{wordy}".encode()]) == (1, 1)


@pytest.mark.parametrize("delimiter", ["¦", "{"])
def test_a_legend_may_have_any_delimiter(delimiter):
    assert parsed_cells(CDX.replace(" ", delimiter)) == parsed_cells(CDX)


def parsed_cells(text):
    return twins.scan([text.encode()])[0]


def test_counts_stay_right_when_the_known_types_are_forgotten(monkeypatch):
    text = "".join(map(Sample.cdx7, some_samples(20_000))).encode()
    chunks = [text[at : at + 100_000] for at in range(0, len(text), 100_000)]
    right = twins.scan(chunks)[0]
    monkeypatch.setattr(splitting, "_BOOK_LIMIT", 0)
    assert twins.scan(chunks)[0] == right


def test_utf_16_needs_no_mark_in_either_order():
    assert counted([Sample().cdx7().encode("utf-16-le")]) == (1, 0)


def test_numbers_of_other_writers_in_parquet(tmp_path):
    """Some keep a time as milliseconds, and pandas makes floats of a column with a null."""
    columns = {
        "url": ["http://a.lu/"] * 2,
        "fetch_time": [1_577_934_245_000] * 2,
        "length": [12_345_678_901.0, None],
        "offset": [0.5, 2.0],
    }
    pq.write_table(pa.table(columns), tmp_path / "a")
    found = [(c.timestamp, c.length, c.offset) for c in read_captures(tmp_path / "a")]
    assert found == [("20200102030405", "12345678901", "0.5"), ("20200102030405", "-", "2")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_with_no_place_to_cut_is_read_whole(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    samples = some_samples(3000)
    text = "".join(sample.cdx7().replace("\n", "\n\n") for sample in samples).replace("\n", " \n")
    (tmp_path / "a").write_bytes(pack(text.encode()))
    summarize(tmp_path / "a", tmp_path / "out", Options(jobs=3))
    assert parsed((tmp_path / "out").read_text()) == expected(samples)


def test_all_parts_of_a_file_that_fails_early_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    (tmp_path / "bad").write_text(CDX + "!incomplete no more\n" + CDX * 300)
    (tmp_path / "good").write_text(CDX)
    names = [tmp_path / "bad", tmp_path / "good"]
    account = summarize(names, tmp_path / "out", Options(jobs=2, keep_going=True))
    assert (parsed((tmp_path / "out").read_text()), account.failed) == (RIGHT, [str(names[0])])


def test_a_warc_on_a_server_keeps_its_own_name(tmp_path):
    with file_server(tmp_path) as files:
        (tmp_path / "a b.warc").write_bytes(record())
        (tmp_path / quote("a b.warc")).write_bytes(record())
        assert next(read_captures(f"{files.url}/a%20b.warc")).filename == "a b.warc"


@pytest.mark.parametrize(
    ("data", "flags", "said"),
    [
        (zipped({"readme": ""}), "--input-format crawl-log", "not a Heritrix crawl log"),
        (zipped({"a.wacz": zipped({"b.wacz": WACZ})}), "", "nested too deeply"),
    ],
    ids=["format", "depth"],
)
def test_packages_that_are_refused(command, tmp_path, data, flags, said):
    (tmp_path / "a").write_bytes(data)
    assert said in command(f"summarize {flags} a", status=1).err


def test_a_folders_damaged_file_is_told_of_whatever_its_name(command, tmp_path):
    (tmp_path / "a.cdx").write_text(CDX)
    (tmp_path / "other").write_bytes(WACZ[:-40])
    assert "warning: .: skipped 1 file that held no finished index" in command("summarize .").err
    (tmp_path / "other").write_text("!incomplete no more\n")
    assert "its producer failed" in command("summarize .", status=1).err


def test_a_folder_that_cannot_be_listed_fails(command, tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        assert ".: Permission denied; check its" in command("summarize .", status=1).err


def test_a_file_named_twice_draws_a_warning(command, tmp_path):
    (tmp_path / "a").write_text(CDX)
    assert "a is given more than once" in command("summarize a a").err


def test_strict_keeps_the_rejects_and_still_fails(command, tmp_path):
    (tmp_path / "a").write_text(CDX + "junk\n")
    done = command("stats a --strict --rejects kept", status=1)
    assert (done.out, (tmp_path / "kept").read_text()) == ("", "a:42\tmalformed\tjunk\n")


@pytest.mark.parametrize("words", ["summarize --files-from a", "combine a", "gaps ours a"])
def test_every_reader_has_the_limit_on_a_line(command, tmp_path, monkeypatch, words):
    monkeypatch.setattr(lines, "LINE_LIMIT", 1000)
    (tmp_path / "ours").write_text("a.lu 2020 1 1\n")
    (tmp_path / "a").write_text("x" * 2000)
    assert "a:1: the line is longer than the limit" in command(words, status=1).err


def test_the_library_names_the_values_that_it_takes():
    with pytest.raises(ValueError, match="host_rule takes only none, lvl2"):
        Tally(Options(host_rule="lvl3"))
    with pytest.raises(ValueError, match="input_format takes only cdxj"):
        read_table([], input_format="text")


def test_a_column_that_a_sink_called_unused_is_missing(tmp_path):
    (tmp_path / "a").write_text(Sample().cdx11())
    judge = Judge(Wants(unused=DETAILS))
    [batch] = read_batches(tmp_path / "a", judge, Account(), Opening())
    assert (list(batch.length), list(batch.filename)) == ([b"70"], [b"-"])
