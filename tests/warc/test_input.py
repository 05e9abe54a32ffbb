"""WARCs and crawl logs as the input of commands."""

import copyreg
import gzip
import io
import json
import random
import tracemalloc
import zipfile

import pytest
from cdxj_indexer.main import write_cdx_index

import cdxtally
from cdxtally.captures import parts, planning
from cdxtally.captures.containers import Opening
from cdxtally.io.compression import BadMember
from cdxtally.warc.errors import DamagedArchive
from tests.servers import dask_cluster
from tests.support import even_parts, real_files, run
from tests.warc.making import LOG, OK, PACKINGS, arc, exchange, gzipped, record

WARC = gzipped(record(url=f"https://warc.lu/{number}") for number in range(3))
INDEX = "lu,index)/ 20200101000000 http://index.lu/ text/html 200 A 1\n"


def summary(*words, **options):
    return run("cdx-summarize", "--compact", *words, **options)


def counts(done):
    rows = (line.split(" ", 1) for line in done.out.splitlines())
    return {host: sum(each["n_total"] for each in json.loads(row).values()) for host, row in rows}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def package(path, files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in files.items():
            file.writestr(name, data)
    return path


def test_real_files_give_the_summary_of_their_index(tmp_path):
    folder = real_files() / "warc"
    for path in sorted(folder.iterdir()):
        write_cdx_index(str(tmp_path / "index"), str(path), {})
        assert summarized(path)[0] == summarized(tmp_path / "index")[0] != ""


def test_real_packages_hold_what_their_index_says():
    for path in sorted((real_files() / "indexes/wacz").iterdir()):
        assert counts(summary("--input-format", "warc", path)) == counts(summary(path)), path


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_a_pipe_and_a_file_of_any_name(pack, tmp_path):
    write(tmp_path, {"download": (data := pack([record(), record()]))})
    assert counts(done := summary(stdin=data)) == {"shop.lu": 2}
    assert summary(tmp_path).out == done.out


def test_a_cut_off_file_fails_or_is_left_out(tmp_path):
    write(tmp_path, {"a.warc.gz": WARC[:-30], "b.arc": b"".join(arc()), "c.warc.gz": WARC[:20]})
    done = summary(tmp_path, status=1)
    assert (done.out, "a.warc.gz at offset" in done.err) == ("", True)
    done = summary("--keep-going", tmp_path, status=3)
    assert (counts(done), "c.warc.gz at offset 0" in done.err) == ({"shop.lu": 1}, True)


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
    ],
)
def test_a_crawl_log(saved, tmp_path):
    done = summary("--stats", tmp_path / "stats", stdin=saved(LOG))
    years = json.loads(done.out.removeprefix("a.lu "))
    assert (years["2023"]["n_html"], years["2024"]["s_pdf"]) == (1, 333)
    stats = json.loads((tmp_path / "stats").read_text())
    assert (stats["read"], stats["counted"], stats["size_unknown"]) == (7, 2, 1)
    assert set(stats["left_out"].values()) == {1}
    assert "unwritten" in stats["left_out"]


def test_a_broken_log_line_is_rejected_under_its_number():
    line = LOG.splitlines()[1]
    pieces = [line[:end] for end in range(1, line.index(" - 3t") + 1)]
    done = summary(stdin="\n".join([line, *pieces, ""]))
    assert counts(done) == {"a.lu": 1}
    assert "<stdin>:2: malformed" in done.err
    assert f"{len(pieces)} rejected" in done.err


def test_a_folder_gives_one_kind(tmp_path):
    write(
        tmp_path, {"logs/crawl.log": LOG, "logs/nonfatal-errors.log": LOG, "logs/crawl.log.lck": ""}
    )
    assert counts(summary(tmp_path)) == {"a.lu": 2}
    write(tmp_path, {"warcs/a.warc.gz": WARC, "warcs/b.warc.gz.open": WARC})
    assert counts(done := summary(tmp_path)) == {"warc.lu": 3}
    assert "passed over 1 crawl log (logs/crawl.log)" in done.err
    write(tmp_path, {"index.cdx": INDEX})
    assert counts(done := summary(tmp_path)) == {"index.lu": 1}
    assert "passed over 1 WARC file (warcs/a.warc.gz)" in done.err
    assert counts(summary("--input-format", "warc", tmp_path)) == {"warc.lu": 3}
    assert counts(summary("--format", "crawl-log", tmp_path)) == {"a.lu": 2}
    assert "no crawl log" in summary("--format", "crawl-log", tmp_path / "warcs", status=1).err


@pytest.mark.parametrize(
    ("form", "data", "said"),
    [
        ("warc", INDEX, "not a WARC"),
        ("crawl-log", INDEX, "not a Heritrix"),
        ("cdxj", WARC, "a WARC"),
    ],
    ids=range(3),
)
def test_a_named_format_refuses_the_others(form, data, said):
    assert said in summary("--input-format", form, stdin=data, status=1).err


def test_a_package_with_no_index_gives_its_warcs(tmp_path):
    files = {"archive/a.warc.gz": WARC, "__MACOSX/archive/._a.warc.gz": "junk"}
    bare = package(tmp_path / "bare.wacz", files, zipfile.ZIP_DEFLATED)
    assert summary(bare).out == summary(stdin=WARC).out
    assert {capture.filename for capture in cdxtally.read_captures(bare)} == {"a.warc.gz"}
    indexed = package(tmp_path / "indexed.wacz", files | {"indexes/index.cdx": INDEX})
    assert counts(summary(tmp_path)) == {"warc.lu": 3, "index.lu": 1}
    assert counts(summary("--input-format", "warc", tmp_path)) == {"warc.lu": 6}
    nested = package(tmp_path / "all", {path.name: path.read_bytes() for path in (bare, indexed)})
    assert counts(summary(nested)) == {"warc.lu": 3, "index.lu": 1}


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_package_that_unpacks_a_thousandfold_takes_little_memory(method, tmp_path):
    inner = package(tmp_path / "inner", {"a.warc": record(OK + bytes(24 << 20))}, method)
    outer = package(tmp_path / "outer", {"a.wacz": inner.read_bytes()}, method)
    tracemalloc.start()
    (capture,) = cdxtally.read_captures(outer)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (capture.filename, peak < 16 << 20) == ("a.warc", True)
    data = bytearray(inner.read_bytes())
    data[data.rindex(b"PK\1\2") + 16] ^= 1  # the checksum
    assert "corrupt" in summary(stdin=bytes(data), status=1).err


def test_a_table_is_read_whole_and_comes_last_in_a_folder(small_tasks, tmp_path):
    rows = "timestamp,url,status\n" + "20200101000000,http://table.lu/,200\n" * 2000
    write(tmp_path, {"in/a.csv": rows, "in/seeds.csv": "url,timestamp\nhttp://a.lu/,2020\n"})
    assert counts(summary(tmp_path / "in")) == {"table.lu": 2000}
    write(tmp_path, {"in/a.warc.gz": WARC, "a.tsv": rows.replace(",", "\t")})
    assert counts(done := summary(tmp_path / "in")) == {"warc.lu": 3}
    assert "passed over 1 CSV table (a.csv)" in done.err
    assert summarized(tmp_path / "a.tsv", jobs=2)[1]["counted"] == 2000


def test_an_update_knows_a_warc_under_any_name_and_packing(tmp_path):
    total, folder = tmp_path / "total", tmp_path / "in"
    write(tmp_path, {"in/a.warc.gz": WARC})
    run("cdx-summarize", "--update", total, folder)
    write(folder, {"copy.warc": gzip.decompress(WARC), "new.arc": b"".join(arc())})
    run("cdx-summarize", "--update", total, folder)
    assert counts(run("combine-summary", total)) == {"warc.lu": 3, "shop.lu": 1}


def crawl_with_a_crawl_inside(pack):
    """Most places where a record seems to start lie inside two downloads."""
    rng = random.Random(1)

    def pages(host, count):
        urls = (f"https://{host}/{number // 2}" for number in range(count))
        pairs = (exchange("POST", b"a", None, url, page=rng.randbytes(300)) for url in urls)
        return [part for pair in pairs for part in pair]

    inner = pack(pages("inner.lu", 300))
    downloads = [record(OK + inner), record(OK + inner[:-500])]
    records = [*pages("a.lu", 40), downloads[0], *pages("b.lu", 40), downloads[1]]
    if pack is gzipped:  # stored as it is, as deflate does with what it cannot shrink
        return b"".join(gzip.compress(each, 0) for each in [*records, *pages("c.lu", 40)])
    return pack([*records, *pages("c.lu", 40)])


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 10_000)


def summarized(path, **options):
    with cdxtally.Tally(cdxtally.Options(**options)) as tally:
        tally.add_indexes([path])
        tally.write(output := io.BytesIO())
    return output.getvalue().decode(), tally.account.as_dict()


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_parts_never_take_a_stored_warc_for_records(pack, small_tasks, tmp_path):
    (path := tmp_path / "a").write_bytes(crawl_with_a_crawl_inside(pack))
    cuts = {part.start for part in even_parts(path, 8)}
    assert len(cuts) > 2
    if pack is not PACKINGS["zstd"]:
        inner = {capture.offset for capture in cdxtally.read_captures(path)}
        assert any(str(cut) not in inner for cut in cuts)
    alone = summarized(path, jobs=1)
    assert (alone[1]["counted"], "inner.lu" in alone[0]) == (122, False)
    assert summarized(path, jobs=4) == alone
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(cdxtally.InputError, match="cut off"):
        summarized(path, jobs=4)


def test_a_parts_error_travels_without_its_cause(small_tasks, tmp_path, monkeypatch):
    """Dask makes errors pickle with their causes, and ISA-L's cannot be pickled."""

    def with_causes(error):
        return Exception, (), {"causes": (error.__cause__, error.__context__)}

    monkeypatch.setitem(copyreg.dispatch_table, BadMember, with_causes)
    monkeypatch.setitem(copyreg.dispatch_table, DamagedArchive, with_causes)
    (path := tmp_path / "a").write_bytes(crawl_with_a_crawl_inside(gzipped))
    assert summarized(path, jobs=4) == summarized(path, jobs=1)


def test_a_cluster_checks_its_parts_too(small_tasks, tmp_path):
    (path := tmp_path / "a").write_bytes(crawl_with_a_crawl_inside(gzipped))
    with dask_cluster(workers=1) as dask:
        assert summarized(path, scheduler=dask.address) == summarized(path, jobs=1)


@pytest.mark.parametrize("request_first", [False, True])
def test_parts_keep_requests_with_their_answers(request_first, tmp_path):
    pairs = (exchange("POST", b"%d" % number, request_first=request_first) for number in range(50))
    (path := tmp_path / "a").write_bytes(gzipped(part for pair in pairs for part in pair))

    def lines(some):
        return [b"".join(parts.sections(part, Opening())[0].chunks) for part in some]

    pieces = lines(even_parts(path, 20))
    assert len(pieces) > 10
    assert b"".join(pieces).count(b"__wb_method=post") == b"".join(pieces).count(b"\n") == 50


@pytest.mark.parametrize(
    "data",
    [LOG.encode() * 300, b"".join([arc()[0], *[arc()[1]] * 2000])],
    ids=["log", "arc"],
)
def test_logs_and_arcs_are_cut_too(data, small_tasks, tmp_path):
    (path := tmp_path / "a").write_bytes(data)
    assert len(even_parts(path, 4)) == 4
    assert summarized(path, jobs=2) == summarized(path, jobs=1)
