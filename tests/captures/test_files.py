"""Whole inputs: containers, compression, ways of saving, and what is not an index."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from cdxtally import Account, InputError, counted_captures, read_captures
from cdxtally.captures import planning
from cdxtally.captures.containers import Opening
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.execution.workers import Pool
from cdxtally.execution.workspace import open_workspace
from cdxtally.io.compression import zstd_module
from cdxtally.summary.counting import CellSink
from tests.samples import LEGEND, Sample, expected, parsed, some_samples, summarized, zipped
from tests.support import real_files, run, shell

SAMPLES = some_samples(40)
RIGHT = expected(SAMPLES)
CDX = LEGEND + "".join(sample.cdx11() for sample in SAMPLES)
CDXJ = "".join(sample.cdxj() for sample in SAMPLES)
OBJECTS = [json.loads(sample.reply()) for sample in SAMPLES]
ROWS = [["length", "statuscode", "original", "timestamp", "mimetype"]] + [
    [sample.size, sample.status, sample.url, sample.date, sample.mime] for sample in SAMPLES
]


def tarred(content):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        entry = tarfile.TarInfo("a.cdx")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def zstd(data):
    return zstd_module().compress(data)


def members_of(pieces):
    return b"".join(gzip.compress(piece) for piece in pieces)


BLOCK_INDEX = '!meta 0 {"format": "cdxj-gzip-1.0"}\nlu,a)/ 20200101 {"offset": 0, "length": 9}\n'
WACZ = zipped({"indexes/index.cdx.gz": gzip.compress(CDXJ.encode()), "indexes/a.idx": BLOCK_INDEX})
OUTBACKCDX_FAILED = b"output may be incomplete, error occurred processing captures\n"
SAVED = {
    "bom and crlf": b"\xef\xbb\xbf" + CDX.replace("\n", "\r\n\r\n").encode(),
    "cr": CDX.replace("\n", "\r").encode(),
    "utf-16": CDX.encode("utf-16"),
    "utf-16 with no mark": CDXJ.encode("utf-16-be"),
    "utf-32 in gzip": gzip.compress(CDXJ.encode("utf-32")),
    "stray bytes": CDX.encode().replace(b"crawl", b"cr\xe2wl"),
    "gzip twice": gzip.compress(gzip.compress(CDX.encode())),
    "padded gzip": gzip.compress(CDX.encode()) + bytes(512),
    "bzip2 streams": bz2.compress(CDX[:500].encode()) + bz2.compress(CDX[500:].encode()),
    "xz": lzma.compress(CDX.encode()),
    "zstd frames": zstd(CDX[:500].encode()) + zstd(CDX[500:].encode()),
    "members with no newline": members_of(CDX.encode().splitlines()),
    "array of arrays": json.dumps([*ROWS, [], ["resume"]]).encode(),
    "two pages": (json.dumps(ROWS[:9], indent=1) + json.dumps(ROWS[:1] + ROWS[9:])).encode(),
    "array of objects": json.dumps(OBJECTS, indent=2).encode("utf-8-sig"),
    "wacz": WACZ,
    "wacz of wacz": zipped({"archive/a.wacz": WACZ}),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_give_the_clean_result(tmp_path, name):
    (tmp_path / "index").write_bytes(SAVED[name])
    assert summarized("--strict", tmp_path / "index") == RIGHT
    assert summarized("--strict", "-j1", stdin=SAVED[name]) == RIGHT


@pytest.mark.parametrize("text", [CDX, CDXJ, "".join(sample.cdx7() for sample in SAMPLES)])
def test_gzip_members_may_end_anywhere(tmp_path, text):
    data, path = text.encode(), tmp_path / "index"
    path.write_bytes(data)
    right = list(read_captures(path))
    rng = random.Random(3)
    cuts = [[at] for at in range(400)] + [rng.sample(range(len(data)), 300) for _ in range(10)]
    for places in cuts:
        edges = [0, *sorted(places), len(data)]
        path.write_bytes(members_of(data[a:b] for a, b in pairwise(edges)))
        assert list(read_captures(path)) == right, places


@pytest.mark.parametrize("name", ["utf-32 in gzip", "bzip2 streams", "xz", "zstd frames", "wacz"])
def test_damage_fails(tmp_path, name):
    data, path = SAVED[name], tmp_path / "index"
    flipped = data[:99] + bytes([data[99] ^ 255]) + data[100:]
    for damaged in [data[:-1], data[:-30], data[:20], *([] if "zstd" in name else [flipped])]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"index.*(cut off|corrupt)"):
            list(read_captures(path))


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"WARC/1.1\r\n" + CDX.encode(), "the record is cut off"),
        (BLOCK_INDEX.encode(), "block index"),
        (BLOCK_INDEX.partition("\n")[2].encode(), "block index"),
        (b"lu,a)/ 20200101000000\tcdx-00000.gz\t0\t9\t1\n", "ZipNum block index"),
        (b'a.lu {"2020": {"n_total": 1}}\n', "a summary"),
        (b"a.lu 2020 1 10\n", "a totals file"),
        (b"<!DOCTYPE html>\n<h1>Busy</h1>\n", "error page"),
        (b'{"message": "No Captures found"}', "error message"),
        (gzip.compress(tarred(CDX.encode())), "tar archive"),
        (gzip.compress(gzip.compress(SAVED["gzip twice"])), "over three layers"),
        (zipped({"readme": "hello"}), "no indexes/ folder"),
        (bytes(range(256)), "binary data"),
        (json.dumps(ROWS).encode()[:-1], "cut off"),
        (json.dumps(OBJECTS).encode()[:-50], "cut off"),
        (b"[" * 100_000, "nested deeper"),
        (CDX.encode() + b"!incomplete the server gave up\n", ":42: its producer failed"),
        (CDXJ.encode()[:-9] + b"warning: " + OUTBACKCDX_FAILED, ":40: its producer failed"),
        (zipped({"indexes/a.cdx": CDX, "indexes/b.cdx": "<html>"}), "b.cdx: not a capture"),
        (b"a.cdx:1\tbad_date\t" + CDXJ.encode(), "list of rejects"),
        (CDX.encode("utf-16")[:-1], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_say_what_it_is(data, said):
    done = run("cdx-summarize", stdin=data, status=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert said in done.err


def test_an_endless_summary_is_refused():
    done = shell("""cdx-summarize < <(yes 'a.lu {"2020": {"n_total": 1}}')""", status=1)
    assert "but a summary" in done.err


def test_endless_line_is_refused():
    done = shell("tr '\\0' x < /dev/zero | (ulimit -v 1000000; cdx-summarize)", status=1)
    assert "<stdin>:1: the line is longer than the limit of 16 MB" in done.err


@pytest.mark.parametrize("text", ["", LEGEND, "[]", "\n\n"])
def test_empty_inputs(text):
    assert summarized(stdin=text) == {}


def test_joined_tables_each_go_by_their_own_header():
    first = "url,timestamp,status,length\nhttp://a.lu/,20200101000000,200,404\n"
    second = '"URL","Timestamp","Length","Status"\nhttp://a.lu/,20200101000000,200,404\n'
    assert summarized("--strict", stdin=first + second) == summarized(stdin=first)


@pytest.mark.parametrize("legend", ["", LEGEND])
@pytest.mark.parametrize("form", [None, "cdxNbams", "cdxNbamskrMSVg"])
def test_no_part_is_read_twice_under_one_legend(tmp_path, monkeypatch, legend, form):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    (index := tmp_path / "a.cdx").write_text(legend + CDX.removeprefix(LEGEND) * 200)
    rounds, pool_map = [], Pool.map
    monkeypatch.setattr(Pool, "map", lambda *args: rounds.append(1) or pool_map(*args))
    with open_workspace() as space:
        options = ScanOptions(Opening(form), jobs=2)
        account = scan([str(index)], options, CellSink(space, "none", False))
    assert (account.read, len(rounds)) == (200 * len(SAMPLES), 1)


def test_warnings():
    assert "<stdin>:41: the last line has no newline" in run("cdx-summarize", stdin=CDX[:-1]).err
    done = run("cdx-summarize", stdin=" CDX N b\nuk,co,a)/ 20200101\nuk,org,b)/ 20200101\n")
    assert done.err.count("no status column") == done.err.count("publicsuffixlist") == 1


def test_forced_reading():
    assert summarized("--format", "cdxNbamskrMSVg", "--gz", stdin=SAVED["padded gzip"]) == RIGHT
    sizeless = expected([sample._replace(size=0) for sample in SAMPLES])
    assert summarized("--format", "cdxNbams", stdin=CDX) == sizeless
    latin = Sample("bücher.lu").cdx7().encode("latin-1")
    assert list(summarized("--encoding", "latin-1", stdin=latin)) == ["xn--bcher-kva.lu"]
    run("cdx-summarize", "--format", "cdxj", stdin=CDX, status=1)
    assert "--gz" in run("cdx-summarize", "--gz", stdin=CDX, status=1).err
    assert "--nogz" in run("cdx-summarize", "--nogz", stdin=SAVED["padded gzip"], status=1).err


@pytest.mark.parametrize("old_schema", [False, True])
def test_parquet(tmp_path, old_schema):
    arrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    times = [datetime.strptime(s.date, "%Y%m%d%H%M%S").replace(tzinfo=UTC) for s in SAMPLES]
    other = [sample.mime.startswith("application/vnd") for sample in SAMPLES]
    columns = {
        "warc_record_length": [sample.size for sample in SAMPLES],
        "url": [sample.url + "\t\n {" for sample in SAMPLES],
        "url_surtkey": [sample.key for sample in SAMPLES],
        "fetch_time": arrow.array(times, arrow.timestamp("ms", "UTC")),
        "fetch_status": arrow.array([int(sample.status) for sample in SAMPLES], "int16"),
        "content_mime_type": [None if o else s.mime for o, s in zip(other, SAMPLES, strict=True)],
    } | ({} if old_schema else {"content_truncated": ["length"] * len(SAMPLES)})
    path = tmp_path / "part.gz.parquet"
    parquet.write_table(
        arrow.table(columns), path, row_group_size=7, use_deprecated_int96_timestamps=old_schema
    )
    assert summarized("--strict", path) == summarized(stdin=path.read_bytes()) == RIGHT
    assert "cut off" in run("cdx-summarize", stdin=path.read_bytes()[:-9], status=1).err


def test_folders_and_lists(tmp_path):
    folder = tmp_path / "indexes"
    (folder / "deep").mkdir(parents=True)
    names = ["a.cdxj", "deep/odd name", "deep/part-r-00000.gz", "z.cdx"]
    for position, name in enumerate(names):
        text = "".join(sample.cdxj() for sample in SAMPLES[position::4]).encode()
        (folder / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    for name, text in {
        ".a.cdxj.Xy": CDX,
        "b.cdx.part": CDX,
        "i.idx": BLOCK_INDEX,
        "README": "Hi",
    }.items():
        (folder / name).write_text(text)
    (folder / "deep/loop").symlink_to(folder)
    (folder / "latest.cdx").symlink_to("z.cdx")
    done = run("cdx-summarize", folder)
    assert parsed(done.out) == RIGHT
    assert "skipped 4 files" in done.err
    assert summarized("--files-from", "-", stdin="\r\n".join(names), cwd=folder) == RIGHT
    (tmp_path / "empty").mkdir()
    assert "no capture index" in run("cdx-summarize", tmp_path / "empty", status=1).err


@pytest.mark.parametrize("content", [b"<html>503</html>\n", b"", bytes(99)])
def test_a_failed_download_in_a_folder_fails(tmp_path, content):
    (tmp_path / "part-00.gz").write_bytes(gzip.compress(CDX.encode()))
    (tmp_path / "package.zip").write_bytes(WACZ)
    (tmp_path / "unknown").write_bytes(content)
    done = run("cdx-summarize", "--quiet", tmp_path)
    assert parsed(done.out) == expected(SAMPLES * 2)
    assert "skipped 1 file that held no finished index (unknown)" in done.err
    (tmp_path / "part-01.gz").write_bytes(content)
    assert "part-01.gz: " in run("cdx-summarize", tmp_path, status=1).err


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_folder_gives_an_index_whose_first_record_comes_late(tmp_path, pack):
    comments = "".join(f"# {random.Random(line).randbytes(900).hex()}\n" for line in range(19))
    (tmp_path / "batch").write_bytes(pack((comments + CDX).encode()))
    assert summarized(tmp_path) == RIGHT


def test_a_file_in_a_folder_fails_if_damage_follows_a_garbled_start(tmp_path):
    (tmp_path / "a.cdx").write_text(CDX)
    noise = "".join(f"{random.Random(line).random()}\n" for line in range(2000))
    (tmp_path / "batch").write_bytes(gzip.compress(noise.encode())[:-20])
    assert "batch: " in run("cdx-summarize", tmp_path, status=1).err


def test_real_indexes():
    folder = real_files()
    summaries = sorted((folder / "expected").rglob("*.summary"))
    assert summaries
    for summary in summaries:
        index = folder / "indexes" / summary.relative_to(folder / "expected").with_suffix("")
        right = parsed(summary.read_text())
        assert summarized(index) == right, index
        counted = sum(c["n_total"] for periods in right.values() for c in periods.values())
        assert len(list(counted_captures(index, Account()))) == counted, index


def test_real_common_crawl_lines_take_the_fast_path(tmp_path):
    for index in (real_files() / "indexes/cc").iterdir():
        run("cdx-summarize", index, "--stats", tmp_path / "stats")
        assert json.loads((tmp_path / "stats").read_text())["fast_path"] >= 0.99, index
