"""Walking through WARC and ARC files, and reading the record at an offset."""

import bz2
import gzip
import io
import random
import tracemalloc
import zipfile

import pytest
from warcio import ArchiveIterator

from cdxtally.errors import InputError
from cdxtally.io import compression
from cdxtally.warc import heads
from cdxtally.warc.exchanges import exchanges
from cdxtally.warc.payloads import Payload
from cdxtally.warc.ranges import Archive, read_record
from cdxtally.warc.sniffing import sniff
from cdxtally.warc.walking import walk
from tests.support import real_files
from tests.warc.making import (
    OK,
    PACKINGS,
    URL,
    arc,
    exchange,
    gzipped,
    record,
    segments,
    zstd_packed,
)

packings = pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)


def read(data, step=1 << 30):
    return list(walk("a.warc", (data[at : at + step] for at in range(0, len(data), step))))


def body(found):
    return b"".join(Payload(found).decoded_chunks())


def saved(tmp_path, data):
    (tmp_path / "a.warc").write_bytes(data)
    return Archive(str(tmp_path / "a.warc"))


@packings
@pytest.mark.parametrize("step", [7, 1000, 1 << 30])
def test_records_come_back_byte_for_byte_in_order_and_by_offset(pack, step, tmp_path):
    long = random.Random(1).randbytes(300_000 if step > 7 else 300)
    inner = record(url="http://inner.example/")
    records = [record(), record(OK + long), record(b""), record(OK + inner + gzipped([inner]))]
    data = pack(records)
    found = read(data, step)
    assert [b"".join(each.stored_chunks()) for each in found] == records
    for each, expected in zip(found, records, strict=True):
        alone = saved(tmp_path, data[: each.offset + each.size])
        assert b"".join(read_record(alone, each.offset).stored_chunks()) == expected


def test_real_files_read_as_warcio_reads_them():
    for path in sorted((real_files() / "warc").iterdir()):
        with path.open("rb") as file:
            theirs = ArchiveIterator(file, arc2warc=True)
            for ours, other in zip(read(path.read_bytes()), theirs, strict=True):
                assert ours.type == other.rec_type
                if ours.type == "response":
                    assert body(ours) == other.content_stream().read(), ours.place
                    assert ours.offset == theirs.get_record_offset()
                    assert ours.size == theirs.get_record_length()


@pytest.mark.parametrize(
    "pack",
    [
        lambda records: gzip.compress(b"".join(records)),
        lambda records: bz2.compress(b"".join(records)),
        lambda records: gzip.compress(gzipped(records)),
    ],
)
def test_a_file_packed_as_a_whole_has_no_offsets(pack):
    data = pack([record(), record(), record()])
    assert sniff("a", [data])[0]
    assert [(each.offset, each.size) for each in read(data)] == [(None, None)] * 3


def test_a_dictionary_may_be_compressed():
    assert body(read(zstd_packed([record()], packed_dictionary=True))[0]) == b"the page"


def test_gzip_is_read_without_isal(monkeypatch):
    monkeypatch.setattr(compression, "_isal", lambda module: None)
    records = [record(OK + bytes(500_000)), record()]
    sizes = [len(gzipped([each])) for each in records]
    assert [each.size for each in read(gzipped(records), 100)] == sizes


@packings
def test_a_cut_inside_any_record_fails_and_names_its_offset(pack):
    data = pack([record(), record()])
    last = read(data)[-1]
    for end in range(last.offset + 1, last.offset + last.size):
        with pytest.raises(InputError, match=r"a\.warc at offset \d+: .*cut off") as caught:
            read(data[:end])
        assert last.offset <= int(str(caught.value).split()[3].rstrip(":")) <= end


FIRST = record()


@pytest.mark.parametrize(
    "data",
    [
        FIRST + b"junk\r\n" + record(),
        FIRST + bytes(4096),
        FIRST + record()[:60] + record(),
        FIRST + record().replace(b"Content-Length", b"Length"),
        FIRST + record().replace(b"WARC-Type", b"Type"),
        FIRST[:-20] + record() + record(),
        gzipped([FIRST])[:-6] + b"\0" * 6 + gzipped([record()]),
        gzipped([FIRST]) + b"junk after the end",
        gzipped([FIRST[:-20], record(), record()]),
    ],
    ids=range(9),
)
def test_damage_fails(data):
    with pytest.raises(InputError, match=r"a\.warc at offset \d+"):
        read(data)


@packings
def test_a_length_that_is_up_to_four_bytes_off_is_forgiven(pack):
    records = [record()[:-4] + b"\0\0\r\n\r\n", record()[:-2]]
    records += [record()[:-4] + b"more\r\n\r\n", record()[:-8] + b"\r\n\r\n", record()]
    assert [each.size > 0 for each in read(pack(records), 3)] == [True] * 5


@pytest.mark.parametrize("pack", [b"".join, gzipped])
@pytest.mark.parametrize(
    "oddity",
    [
        {},
        {"slack": 1},
        {"slack": -1},
        {"slack": -68},
        {"line": "20010616061332 text/html; charset=iso-8859-1"},
        {"line": "20010616061332 text/html 200 0f9a - 115 a.arc"},
        {"line": "20010616061332"},
        {"block": b"HTTP 200 Document follows\nContent-type: text/html\n\nthe page"},
        {"block": b"the page"},
    ],
)
def test_old_arc_files(pack, oddity):
    description, page = read(pack(arc(**oddity)))
    assert (description.type, page.type, page.url) == ("warcinfo", "response", URL)
    assert (page.timestamp, body(page)) == ("20010616061332", b"the page")
    as_warc = next(ArchiveIterator(io.BytesIO(b"".join(page.stored_chunks()))))
    assert as_warc.rec_headers["WARC-Date"] == "2001-06-16T06:13:32Z"


def test_an_arc_description_may_count_a_blank_line_that_it_lacks():
    assert body(read(gzipped(arc(slack=1, blank=b"")))[1]) == b"the page"


def test_an_arc_url_may_hold_spaces_and_its_date_may_be_short():
    page = read(b"".join(arc("200106 text/html", url="http://a.lu/a b 2001 c")))[1]
    assert (page.url, page.timestamp) == ("http://a.lu/a%20b%202001%20c", "20010601000000")


def test_heads_in_any_case_with_folds_and_bare_line_feeds():
    block = b"HTTP/1.1 100 Continue\n\nHTTP/1.1 103 Hints\nLink: <a>\n\n"
    block += b"HTTP/1.1 200 OK\ncontent-type:\n text/html;\n\tcharset=x\nX: caf\xe9\n\nthe page"
    head = (
        b"WARC/1.1\nwarc-type: Response\nwarc-target-uri:\n <http://a.lu/>\ncontent-length: %d\n\n"
    )
    (found,) = read(head % len(block) + block)
    assert (found.type, found.url, found.http.status) == ("response", "http://a.lu/", "200")
    assert found.http.headers() == [("content-type", "text/html; charset=x"), ("X", "café")]
    assert body(found) == b"the page"


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("2024", "20240101000000"),
        ("2024-05", "20240501000000"),
        ("2024-05-02", "20240502000000"),
        ("2024-05-02T10:11Z", "20240502101100"),
        ("2024-05-02T10:11:12.123456789Z", "20240502101112"),
        ("2024-01-01T00:30:00+01:00", "20231231233000"),
        ("20240502101112345", "20240502101112"),
        ("yesterday", ""),
    ],
)
def test_dates_of_any_precision(date, expected):
    assert heads.timestamp(date) == expected


@packings
@pytest.mark.parametrize("request_first", [False, True])
def test_each_answer_knows_its_method(pack, request_first, tmp_path):
    methods = ["GET", "POST", "HEAD", "GET"]
    records = [part for name in methods for part in exchange(name, request_first=request_first)]
    data = pack([*records[:3], record(b"a: b", "metadata"), *records[3:], record()])
    answers = list(exchanges(read(data)))
    assert [each.method for each in answers] == [*methods, ""]
    archive = saved(tmp_path, data)
    by_offset = [read_record(archive, each.offset, with_request=True) for each in answers]
    assert [each.method for each in by_offset] == [*methods, ""]


def test_a_revisit_names_its_original():
    fields = {"Refers_To_Target_URI": "<http://a.lu/>", "Refers_To_Date": "2020-01-02"}
    (found,) = read(record(OK, "revisit", Refers_To="<b>", Payload_Digest="sha1:A", **fields))
    assert found.original == ("http://a.lu/", "20200102000000", "<b>", "sha1:A", False)


@packings
def test_segments_are_joined(pack, tmp_path):
    data = pack([*segments(), record()])
    walked, _ = exchanges(read(data))
    for joined in (walked, read_record(saved(tmp_path, data), walked.offset)):
        (again,) = read(b"".join(joined.stored_chunks()))
        for each in (joined, again):
            assert (body(each), Payload(each).cut_short) == (b"the page", "")


@pytest.mark.parametrize("lost", [1, 2])
def test_a_lost_segment_is_told(lost, tmp_path):
    data = b"".join(each for number, each in enumerate(segments()) if number != lost)
    for found in (*exchanges(read(data)), read_record(saved(tmp_path, data), 0)):
        assert "segments" in Payload(found).cut_short


def test_a_record_in_a_package(tmp_path):
    first = gzipped([record(OK + b"another")])
    with zipfile.ZipFile(tmp_path / "a.wacz", "w") as package:
        package.writestr("archive/a.warc.gz", first + gzipped([record()]))
    archive = Archive(str(tmp_path / "a.wacz"), "archive/a.warc.gz")
    assert body(read_record(archive, len(first))) == b"the page"
    with pytest.raises(InputError, match=r"a\.warc\.gz at offset 5: no WARC or ARC record"):
        read_record(archive, 5)
    with zipfile.ZipFile(tmp_path / "all.wacz", "w") as package:
        package.writestr("datapackage.json", "{}")
        package.write(tmp_path / "a.wacz", "a.wacz")
    nested = Archive(str(tmp_path / "all.wacz"), "a.wacz!archive/a.warc.gz")
    assert body(read_record(nested, len(first))) == b"the page"


def test_a_long_block_takes_little_memory():
    data = gzipped([record(OK + bytes(30 << 20))])
    tracemalloc.start()
    size = sum(map(len, Payload(read(data)[0]).decoded_chunks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (size, peak < 4 << 20) == (30 << 20, True)
