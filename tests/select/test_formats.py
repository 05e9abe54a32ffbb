"""What cdx-select writes, and that it reads back."""

import csv
import gzip
import json
from datetime import datetime

import pyarrow.parquet as pq
import pytest

import cdxtally
from tests.samples import Sample, some_samples
from tests.select.running import READ_BACK, lines_from, selected, summary_of
from tests.support import real_files, run, shell
from tests.twins import assert_twins_agree

CDX = "lu,a)/x 20200102030405 http://www.a.lu/x text/html 301 D http://b.lu/ AF 10 0 a.warc.gz\n"
ROW = {
    "key": "lu,a)/x",
    "timestamp": "20200102030405",
    "url": "http://www.a.lu/x",
    "host": "a.lu",
    "mime": "text/html",
    "status": 301,
    "digest": "D",
    "length": 10,
    "offset": 0,
    "filename": "a.warc.gz",
    "redirect": "http://b.lu/",
}
AWKWARD = "".join(
    f"{key} {time} {json.dumps(members | {'status': members.get('status', 200)})}\n"
    for key, time, members in [
        ("lu,a)/1", "20200101000000", {"url": 'http://a.lu/a b,"c"\n\td\\é', "length": "007"}),
        ("lu,a)/2", "20200231990000123", {"url": "https://a.lu/2", "mime": "text/html charset"}),
        ("lu,a)/3", "202003", {"mime": '=HYPERLINK("x")', "filename": " @a b", "length": -1}),
        ("lu,a)/4", "20200101000000", {"url": "http://a.lu/4", "status": "0200", "length": 1}),
        ("lu,a)/5", "20200101000000", {"url": "http://a.lu/\udce9\ud800", "digest": ""}),
        ("https://b.lu/6", "20200101000000", {"mime": "application/pdf", "length": 2**40}),
        ("dns:a.lu", "0", {"url": "dns:a.lu", "mime": "text/dns", "status": None}),
    ]
)


def test_cdx_and_cdxj_lose_nothing(tmp_path):
    [cdxj] = lines_from(tmp_path, CDX)
    assert cdxj == (
        'lu,a)/x 20200102030405 {"url": "http://www.a.lu/x", "mime": "text/html", "status": "301", '
        '"digest": "D", "length": "10", "offset": "0", "filename": "a.warc.gz", '
        '"redirect": "http://b.lu/", "robotflags": "AF"}'
    )
    cdxj = cdxj.replace('"D"', '"sha1:D"')
    assert lines_from(tmp_path, cdxj + "\n", form="cdx") == [" CDX N b a m s k r M S V g", CDX[:-1]]


def test_unknown_members_stay(tmp_path):
    lines = [
        'lu,a)/ 20200101000000 {"mime": "text/html", "x": {"y": [1.50, null]}, "method": "PUT"}',
        'lu,a)/ 20200101000000 {"url": "http://a.lu/", "languages": "fra,ltz"}',
        "lu,a)/ 20200101000000 {}",
    ]
    assert lines_from(tmp_path, "\n".join(lines) + "\n") == lines


def test_tables(tmp_path):
    text = CDX + "lu,a)/ 20200101000000 - - - - -\n"
    bare = dict.fromkeys(ROW) | {"key": "lu,a)/", "timestamp": "20200101000000", "host": "a.lu"}
    assert list(map(json.loads, lines_from(tmp_path, text, form="jsonl"))) == [ROW, bare]
    assert list(csv.reader(lines_from(tmp_path, text, form="csv"))) == [
        list(ROW),
        list(map(str, ROW.values())),
        [value or "" for value in bare.values()],
    ]
    assert pq.read_table(selected(tmp_path, tmp_path / "index", form="parquet")).to_pylist() == [
        ROW | {"timestamp": datetime(2020, 1, 2, 3, 4, 5)},
        bare | {"timestamp": datetime(2020, 1, 1)},
    ]


@pytest.mark.parametrize(
    ("key", "url", "expected"),
    [
        ("lu,a)/p?__wb_method=post&x=1", "http://a.lu/p", "lu,a)/p?__wb_method=post&x=1"),
        ("a.lu:81/p?__wb_method=post&x=1", "http://a.lu:81/p", "lu,a:81)/p?__wb_method=post&x=1"),
        ("lu,a):81/p", "http://a.lu:81/p", "lu,a):81/p"),
        ("(lu,a,www,)/P", "http://www.a.lu/P", "lu,a)/p"),
        ("(lu,a,www,)/P", "-", "lu,a)/p"),
        ("a.lu/(p)", "https://www.A.lu/(p)/?b&a", "lu,a)/(p)?a&b"),
        ("10.0.0.1/", "http://10.0.0.1/", "1,0,0,10)/"),
        ("-", "http://bücher.lu/é", "lu,xn--bcher-kva)/%c3%a9"),
        ("http://a.lu/x", "-", "lu,a)/x"),
    ],
)
def test_keys(key, url, expected, tmp_path):
    [line] = lines_from(tmp_path, f'{key} 20200101000000 {{"url": "{url}"}}\n')
    assert line.split()[0] == expected


def test_awkward_text_stays_text(tmp_path):
    rows = list(csv.DictReader(lines_from(tmp_path, AWKWARD, form="csv")))
    assert rows[0]["url"] == 'http://a.lu/a b,"c"%0A%09d\\é'
    assert (rows[2]["mime"], rows[2]["filename"]) == ('\'=HYPERLINK("x")', "' @a b")
    assert [row["length"] for row in rows[:3]] == ["7", "", ""]
    objects = list(map(json.loads, lines_from(tmp_path, AWKWARD, form="jsonl")))
    assert objects[0]["url"] == 'http://a.lu/a b,"c"\n\td\\é'
    pq.read_table(selected(tmp_path, tmp_path / "index", form="parquet")).validate(full=True)
    urls = selected(tmp_path, tmp_path / "index", form="urls").read_bytes().split(b"\n")
    assert urls[0].decode() == 'http://a.lu/a%20b,"c"%0A%09d\\é'
    assert (urls[2], urls[5]) == (b"http://a.lu/3", b"https://b.lu/6")


@pytest.mark.parametrize("form", READ_BACK)
def test_awkward_records_keep_their_summary(form, tmp_path):
    (index := tmp_path / "index").write_text(AWKWARD)
    assert_twins_agree(lambda: selected(tmp_path, index, form=form).read_bytes())
    output = selected(tmp_path, index, form=form)
    assert summary_of(output, tmp_path) == summary_of(index, tmp_path)
    assert len(list(cdxtally.read_captures(output))) == 7


@pytest.mark.parametrize("form", READ_BACK)
def test_real_files_keep_their_summary(form, tmp_path):
    files = [*real_files().glob("indexes/*/*"), *real_files().glob("warc/*")]
    files = [file for file in files if file.suffix not in (".idx", ".loc")]
    assert len(files) > 50
    for file in files:
        statusless = any(capture.status is None for capture in cdxtally.read_captures(file))
        output = selected(tmp_path, "-j1", file, form=form)
        after = summary_of(output, tmp_path, ["no_status"] * statusless)
        assert after == summary_of(file, tmp_path), file.name


def test_no_status_is_made_up():
    line = "http://a.lu/ 10.0.0.1 20040511211249 image/jpeg 6345 a.arc 6950\n"
    done = run("cdx-select", stdin=line)
    assert "status" not in done.out
    assert "--include no_status" in done.err


@pytest.mark.parametrize("form", [*READ_BACK, "urls"])
def test_nothing_chosen(form, tmp_path):
    (index := tmp_path / "index").write_text(CDX)
    output = selected(tmp_path, index, "--tld", "be", "--sort", form=form)
    assert list(cdxtally.read_captures(output)) == []


def test_counted_and_the_account(tmp_path):
    samples = some_samples(200)
    (index := tmp_path / "index").write_text("".join(map(Sample.cdx11, samples)) + "junk\n")
    words = ["--tld", "lu", "--stats", tmp_path / "stats", "--format", "urls"]
    done = run("cdx-select", index, *words, "-o", output := tmp_path / "out.csv.gz")
    chosen = [sample for sample in samples if sample.host.endswith(".lu")]
    assert gzip.decompress(output.read_bytes()).decode().split() == [each.url for each in chosen]
    assert f"{len(chosen)} records written" in done.err
    stats = json.loads((tmp_path / "stats").read_text())
    assert (stats["read"], stats["left_out"]["filter"]) == (201, 200 - len(chosen))
    urls = selected(tmp_path, index, "--counted", form="urls").read_text().split()
    assert urls == [sample.url for sample in samples if sample.status != "404"]


@pytest.mark.parametrize("form", READ_BACK)
def test_a_failure_fails_the_next_command_too(form, tmp_path):
    (tmp_path / "a").write_text(CDX)
    (tmp_path / "b").write_bytes(gzip.compress(CDX.encode())[:-9])
    done = shell(f"cdx-select --format {form} a b > out", cwd=tmp_path, status=1)
    assert done.err.count("\n") == 1
    with pytest.raises(cdxtally.InputError):
        list(cdxtally.read_captures(tmp_path / "out"))
