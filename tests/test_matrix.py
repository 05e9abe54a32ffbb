"""Every reader of captures, by every format, by every kind of damage.

A new reader is one entry in READERS, and a new format one in FORMATS.
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import re
import shlex
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cdxtally
from tests.samples import DIGEST, LEGEND, Sample, parsed, zipped
from tests.warc.making import OK, arc, gzipped, record, zstd_packed

COUNT = 12
# The last is not counted, and is not held.
SAMPLES = [Sample(f"s{number % 3}.lu", f"/{number}") for number in range(COUNT)]
SAMPLES.append(Sample("s0.lu", "/gone", status="404"))
OTHER = Sample("other.lu")
ERROR_PAGE = b"<!DOCTYPE html>\n<h1>503 Service Unavailable</h1>\n"


def lines(form, legend=""):
    return (legend + "".join(map(form, SAMPLES))).encode()


def log_line(sample):
    fields = f"{sample.status} 9 {sample.url} L - {sample.mime} #001 {sample.date}000+9"
    return f"2021-03-04T05:06:07.100Z   {fields} sha1:{DIGEST} - -\n"


def openwayback(sample):
    members = {"uri": sample.url, "mct": sample.mime, "hsc": int(sample.status), "sha": DIGEST}
    key = sample.key.replace(")", ",)")
    return f"({key} 2021-03-04T05:06:07Z response {json.dumps(members)}\n"


def block(sample):
    return OK.replace(b"200", sample.status.encode()) + sample.path.encode()


def table(delimiter):
    rows = [["timestamp", *SAMPLES[0].members()]]
    rows += [[sample.date, *sample.members().values()] for sample in SAMPLES]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


def parquet():
    rows = [
        {
            "url_surtkey": sample.key,
            "url": sample.url,
            "fetch_time": datetime.strptime(sample.date, "%Y%m%d%H%M%S"),
            "fetch_status": int(sample.status),
            "content_mime_type": sample.mime,
            "content_digest": DIGEST,
            "warc_record_length": sample.size,
        }
        for sample in SAMPLES
    ]
    pq.write_table(pa.Table.from_pylist(rows), data := io.BytesIO())
    return data.getvalue()


CDX, CDXJ = lines(Sample.cdx11, LEGEND), lines(Sample.cdxj)
ROWS = [["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]]
ROWS += [sample.cdx7().split() for sample in SAMPLES]
RECORDS = [record(block(sample), url=sample.url, date="2021-03-04") for sample in SAMPLES]
ARC = [arc()[0], *(arc("20210304050607 text/html", block(each), each.url)[1] for each in SAMPLES)]
# Real packages start with their WARCs and their list of pages, which looks like much else.
PAGES = {"pages/pages.jsonl": '{"format": "json-pages-1.0"}\n{"2021": {}}\n'}
WACZ = zipped({"archive/a.warc": b"".join(RECORDS), **PAGES, "indexes/index.cdx": CDXJ})

TEXTS = {
    "a.cdx": CDX,
    "wayback.cdx": lines(Sample.cdx7),
    "utf16.cdx": CDX.decode().replace("\n", "\r\n").encode("utf-16"),
    "a.cdxj": CDXJ,
    "openwayback.cdxj": lines(openwayback),
    "a.jsonl": lines(Sample.reply),
    "a.csv": table(","),
    "a.tsv": table("\t"),
    "crawl.log": lines(log_line),
}
# These show by themselves where they end.
CLOSED = {
    "a.json": json.dumps(ROWS).encode(),
    "a.parquet": parquet(),
    "a.wacz": WACZ,
    "all.wacz": zipped({"a.wacz": WACZ}),
    "bare.wacz": zipped({"archive/a.warc.gz": gzipped(RECORDS), **PAGES}),
    "a.warc": b"".join(RECORDS),
    "a.arc": b"".join(ARC),
}
PACKED = {
    "cdx-00000.gz": gzipped(CDXJ.splitlines(keepends=True)),
    "a.cdx.bz2": bz2.compress(CDX),
    "a.cdxj.xz": lzma.compress(CDXJ),
    "a.warc.gz": gzipped(RECORDS),
    "whole.warc.gz": gzip.compress(b"".join(RECORDS)),
    "a.warc.zst": zstd_packed(RECORDS),
    "a.arc.gz": gzipped(ARC),
}
FORMATS = TEXTS | CLOSED | PACKED


def flipped(data):
    return data[:-14] + bytes([data[-14] ^ 0x55]) + data[-13:]


CHECKED = PACKED | {f"{name}.gz": gzip.compress(data) for name, data in TEXTS.items()}
DAMAGED = {
    "cut off": {name: data[:-25] for name, data in (CLOSED | CHECKED).items()},
    "corrupt": {name: flipped(data) for name, data in CHECKED.items()},
    "a hole": {name: FORMATS[name].replace(OK, b"", 1) for name in ("a.warc", "a.arc")},
    "empty": {"a.cdx.gz": b"", "a.warc.gz": b""},
    "an error page": {
        **dict.fromkeys(["a.cdx", "a.warc.gz", "a.wacz", "a.parquet", "crawl.log"], ERROR_PAGE),
        "index.wacz": zipped({"indexes/a.cdx": CDX, "indexes/b.cdx": ERROR_PAGE}),
        "warc.wacz": zipped({"archive/a.warc": RECORDS[0], "archive/b.warc": ERROR_PAGE}),
    },
    "a producer's failure": {"a.cdx": CDX + b"!incomplete the server gave up\n"},
}


@pytest.fixture
def call(command):
    """Run a command line in this process. `{new}` is a path that is not there yet."""
    Path("other").mkdir()  # to compare with, under any --input-format
    Path("other/a.cdx").write_text(OTHER.cdx7())
    Path("other/a.warc").write_bytes(record(url=OTHER.url))
    Path("other/crawl.log").write_text(log_line(OTHER))
    numbers = count()

    def call(line):
        new = Path(f"new{next(numbers)}")
        done = command(*shlex.split(line.replace("{new}", str(new))), status=None)
        return SimpleNamespace(**vars(done), new=new, call=call)

    return call


@contextmanager
def piped(data):
    kept, (readable, writable) = os.dup(0), os.pipe()
    os.write(writable, data)  # every sample fits into a pipe
    os.close(writable)
    os.dup2(readable, 0)
    try:
        yield
    finally:
        os.dup2(kept, 0)
        os.close(kept)
        os.close(readable)


def total(summary):
    return sum(year["n_total"] for years in parsed(summary).values() for year in years.values())


def overlapping(done):
    region = json.loads(done.out)["a"]
    return region["estimate"] if isinstance(region, dict) else region[0]  # exact when so few


OVERLAP = "overlap --by url -noyear -nototal a={} b=other"
# Each command line, and how to tell from its result how many captures were counted.
READERS = {
    "cdx-summarize {}": lambda done: total(done.out),
    "cdx-summarize --update {new} {}": lambda done: total(done.new.read_text()),
    "cdx-select --counted --format urls {}": lambda done: len(done.out.split()),
    "cdx-stats --by none --format csv --columns urls {}": lambda done: int(done.out.split()[1]),
    "cdx-qa {}": lambda done: int(re.search(r"(\d+) counted", done.err)[1]),
    "cdx-sketch {} -o {new}": lambda done: overlapping(done.call(OVERLAP.format(done.new))),
    OVERLAP: overlapping,
    "cdx-gaps --by url --format seeds other {}": lambda done: len(done.out.split()),
    "cdx-corpus urls {}": lambda done: len(done.out.split()),
    # The store also keeps the 404.
    "cdx-lookup build {new} --crawl c {}": lambda done: (
        int(re.search(r"(\d+) captures added", done.err)[1]) - 1
    ),
}
LIBRARY = {
    "read_captures": lambda name: len(list(cdxtally.read_captures(name))) - 1,
    "counted_captures": lambda name: len(list(cdxtally.counted_captures(name))),
    "read_table": lambda name: cdxtally.read_table(name).read_all().num_rows - 1,
}
each_reader = pytest.mark.parametrize("reader", READERS, ids=lambda line: line.split(" {")[0])


def saved(name, data):
    """In a folder of its own."""
    path = Path(f"in{len(os.listdir())}", name)
    path.parent.mkdir()
    path.write_bytes(data)
    return path


def counted(call, reader, words):
    done = call(reader.replace("{}", str(words)))
    return done.err if done.status else READERS[reader](done)


@each_reader
@pytest.mark.parametrize("way", ["file", "folder", "pipe"])
def test_every_format_gives_the_same_captures(call, reader, way):
    results = {}
    for name, data in FORMATS.items():
        path = saved(name, data)
        with piped(data):
            results[name] = counted(
                call, reader, {"file": path, "folder": path.parent}.get(way, "-")
            )
    assert results == dict.fromkeys(FORMATS, COUNT)


@each_reader
@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_fails_with_one_line_that_names_the_file(call, reader, damage):
    for name, data in DAMAGED[damage].items():
        done = call(reader.replace("{}", str(path := saved(name, data))))
        errors = [line for line in done.err.splitlines() if ": error: " in line]
        assert (done.status, len(errors)) == (1, 1), (name, done.err)
        assert re.search(rf"{path}.*: .*; ", errors[0])
        assert "summary" not in errors[0]
        assert not done.new.is_file()


@each_reader
def test_a_bad_line_is_named_and_the_rest_is_counted(call, reader):
    for name in TEXTS.keys() - {"utf16.cdx"}:
        first, second, rest = TEXTS[name].split(b"\n", 2)
        path = saved(name, b"\n".join([first, second, b"not a record", rest]))
        done = call(reader.replace("{}", str(path)))
        assert f"{name}:3: malformed" in done.err
        assert READERS[reader](done) == COUNT, name


@each_reader
def test_the_advice_names_a_flag_that_the_command_has(call, reader):
    path = saved("a.cdx", lines(lambda sample: " ".join(sample.cdx7().split()[:5]) + "\n"))
    advice = re.search(r"add (--.*)", counted(call, reader, path))[1]
    assert READERS[reader](call(f"{reader.replace('{}', str(path))} {advice}")) == COUNT


@each_reader
def test_the_input_format_chooses_in_a_folder(call, reader):
    folder = saved("a.warc.gz", gzipped(RECORDS)).parent
    (folder / "index.cdxj").write_text(OTHER.cdxj())
    (folder / "crawl.log").write_bytes(TEXTS["crawl.log"])
    for form in ("warc", "crawl-log"):
        done = call(f"{reader.replace('{}', str(folder))} --input-format {form}")
        assert (done.status, READERS[reader](done)) == (0, COUNT)


@pytest.mark.parametrize("function", LIBRARY)
def test_the_library_reads_and_refuses_the_same(function, call):
    read = LIBRARY[function]
    results = {name: read(saved(name, data)) for name, data in FORMATS.items()}
    assert results == dict.fromkeys(FORMATS, COUNT)
    for name, data in (pair for files in DAMAGED.values() for pair in files.items()):
        with pytest.raises(cdxtally.InputError, match=name):
            read(saved(name, data))


@pytest.mark.parametrize(
    "line",
    [
        "combine-summary {}",
        "host-year-total {}",
        "summary2csv {}",
        "cdx-export {}",
        "overlap {} {}",
    ],
)
def test_readers_of_summaries_send_captures_to_the_summariser(call, line):
    said = {}
    # They cannot unpack a WARC that has a zstd dictionary, and say so.
    for name, data in (pair for pair in FORMATS.items() if pair[0] != "a.warc.zst"):
        done = call(line.format(saved(name, data), saved(name, data)))
        if done.status != 1 or not re.search(
            "(index|records); (run cdx-summarize|give .* summary)", done.err
        ):
            said[name] = done.err
    assert said == {}
