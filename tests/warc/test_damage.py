"""Rare kinds of damage to records, their payloads and their packages."""

import errno
import gzip
import json
import random
import sys
import zipfile

import pytest

from cdxtally import Options, summarize
from cdxtally.captures import planning
from cdxtally.errors import InputError
from cdxtally.warc import heads, ranges
from cdxtally.warc.errors import MissingArchive, PayloadError
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.payloads import Payload
from cdxtally.warc.ranges import Archive, read_record
from cdxtally.warc.unpacking import DICTIONARY_FRAME
from tests.samples import parsed
from tests.warc.making import OK, exchange, gzipped, indexed, record, segments, zstd_packed
from tests.warc.test_records import body, read, saved

NOISE = random.Random(1).randbytes(600_000)


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (record(OK + NOISE)[:-1000], "offset 0: the record is cut off"),
        (record() + b"WARC/1.0\r\n" + b"a: b\r\n" * 200_000, "no record starts where"),
        (DICTIONARY_FRAME + b"\xff" * 20, "the zstd dictionary is corrupt"),
        (zstd_packed([record()])[:100], "the zstd dictionary is cut off"),
        (DICTIONARY_FRAME + b"\2\0\0\0ab" + zstd_packed([record()]), "dictionary is corrupt"),
    ],
    ids=["long block", "endless head", "dictionary's length", "dictionary's end", "dictionary"],
)
def test_it_fails(data, said):
    with pytest.raises(InputError, match=said):
        read(data)


def test_many_blank_lines_may_follow_a_record():
    assert len(read(record() + b"\r\n" * 50 + record(), step=9)) == 2


def test_a_zone_cannot_be_applied_to_a_day_that_does_not_exist():
    assert heads.timestamp("2023-02-30T10:00:00+01:00") == ""


def test_joined_segments_tell_that_the_last_was_truncated():
    *first, last = segments()
    last = last.replace(b"Content-Type", b"WARC-Truncated: length\r\nContent-Type")
    [joined] = exchanges(read(b"".join([*first, last])))
    assert Payload(joined).cut_short == "the crawler stored only its start (length)"


@pytest.mark.parametrize(("has_library", "said"), [(True, "corrupt"), (False, "install brotli")])
def test_brotli_that_cannot_be_undone(monkeypatch, has_library, said):
    if not has_library:
        monkeypatch.setitem(sys.modules, "brotli", None)
    [found] = read(record(b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n\x11\0\1\2\3\4\5"))
    with pytest.raises(PayloadError, match=said):
        body(found)


@pytest.mark.parametrize(
    ("head", "sent", "query"),
    [
        (b"Content-Length: many", b"a=1", ""),
        (b"Content-Length: 3\r\nContent-Encoding: br", b"\x11\0\1", "__wb_post_data=EQAB"),
    ],
)
def test_a_damaged_request_still_gives_its_capture_a_key(head, sent, query):
    request = b"POST /p HTTP/1.1\r\n%b\r\n\r\n%b" % (head, sent)
    line = indexed([record(Record_ID="<a>"), record(request, "request", Concurrent_To="<a>")])
    assert json.loads(line.split(b" ", 2)[2])["requestBody"] == query


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(record() * 2 + record(OK + NOISE)),
        gzip.compress(record(OK + NOISE) + record() * 2),
        gzipped([record(), record(), record(OK + NOISE)]),
        record(OK + NOISE[:200_000]) * 3,
    ],
    ids=["packed whole", "long first record", "long last record", "long records"],
)
def test_a_file_that_is_hard_to_cut_is_counted_whole(tmp_path, monkeypatch, data):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    summarize(saved(tmp_path, data).name, tmp_path / "out", Options(jobs=2))
    assert parsed((tmp_path / "out").read_text())["shop.lu"]["2024"]["n_total"] == 3


def test_the_first_record_of_a_shared_member_is_read_by_offset(tmp_path):
    first = gzipped([record()])
    archive = saved(tmp_path, first + gzip.compress(record(OK + b"wanted") + record()))
    found = read_record(archive, len(first))
    assert (found.offset, body(found)) == (len(first), b"wanted")


def test_a_request_that_is_named_but_absent(tmp_path):
    first, answer = record(), exchange("POST", request_first=True)[1]
    assert read_record(saved(tmp_path, first + answer), len(first), with_request=True).method == ""


def test_a_file_that_is_shorter_than_its_package_said(tmp_path):
    archive = saved(tmp_path, record()[:-20])._replace(span=(0, 5000))
    with pytest.raises(InputError, match="the record is cut off"):
        read_record(archive, 0)


def test_a_disk_that_fails(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(ranges, "_file_chunks", fail)
    with pytest.raises(InputError, match=r"a\.warc: Input/output error"):
        read_record(saved(tmp_path, record()), 0)


def test_packages_that_cannot_be_read_by_offset(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.wacz", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("a.warc", record())
    for member, said in (("b.warc", "it holds no b.warc"), ("a.warc", "compresses a.warc")):
        with pytest.raises(MissingArchive, match=said):
            read_record(Archive(str(path), member), 0)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="the package is cut off"):
        read_record(Archive(str(path), "a.warc"), 0)
