"""--sort, --unique, and the same output from any number of workers."""

import gzip
import json
import random

import pytest

from cdxtally.captures import planning
from cdxtally.select import parquet
from tests.samples import DIGEST, Sample, some_samples
from tests.select.running import lines_from, selected
from tests.servers import dask_cluster
from tests.support import run

SAMPLES = some_samples(12_000)
CDX_LINES = sorted(map(Sample.cdx11, SAMPLES))


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(planning, "SMALLEST_TASK", 100 << 10)
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 300 << 10)


def write(path, lines):
    path.write_text("".join(lines))
    return path


@pytest.mark.parametrize("form", ["cdxj", "cdx", "csv", "jsonl", "urls"])
def test_sorted_and_unsorted_inputs(form, tmp_path, small_tasks):
    late = [*CDX_LINES[100:], *CDX_LINES[:100]]  # its disorder shows only at its end
    parts = [CDX_LINES[::3], list(map(Sample.cdxj, SAMPLES)), late, [], CDX_LINES[::-1] * 2]
    files = [write(tmp_path / str(number), lines) for number, lines in enumerate(parts)]
    lines = selected(tmp_path, *files, "-j1", form=form).read_bytes().splitlines()
    start = form in ("cdx", "csv")
    output = selected(tmp_path, *files, "--sort", "--memory", "1M", "-j2", form=form)
    assert output.read_bytes().splitlines() == lines[:start] + sorted(lines[start:])
    assert len(lines) == start + sum(map(len, parts))


def test_sorted_inputs_need_no_temporary_space(tmp_path):
    # In CDXJ these ties come in another order, and the shards are more than may be open at once.
    ties = [Sample(mime=mime).cdx11() for mime in ("-", "a/b", "text/html")] * 2000
    files = [write(tmp_path / "ties", sorted(ties)), write(tmp_path / "all", CDX_LINES)]
    for start in range(0, len(CDX_LINES), 100):
        files.append(shard := tmp_path / f"{start}.gz")
        shard.write_bytes(gzip.compress("".join(CDX_LINES[start : start + 100]).encode(), 1))
    command = ["prlimit", "--nofile=64", "cdx-select", "--sort", "--memory", "64K"]
    nowhere = {"TMPDIR": str(files[0] / "not a folder")}
    lines = run(*command, *files, env=nowhere).stdout.splitlines()
    assert lines == sorted(lines)
    assert len(lines) == len(ties) + 2 * len(CDX_LINES)
    assert (
        "--tmp-dir"
        in run(*command, write(files[1], CDX_LINES[::-1] * 2), env=nowhere, status=1).err
    )


def test_a_sort_accounts_for_each_line_once(tmp_path):
    good = write(tmp_path / "good", [*CDX_LINES[:9], "junk\n"])
    (cut := tmp_path / "cut").write_bytes(gzip.compress("".join(CDX_LINES).encode(), 1)[:-20])
    words = [good, cut, "--sort", "--stats", stats := tmp_path / "stats"]
    for more in [], ["--rejects", tmp_path / "rejects"]:
        output = selected(tmp_path, *words, "--keep-going", *more, form="cdx", status=3)
        assert output.read_text().splitlines(True)[1:] == CDX_LINES[:9]
        assert json.loads(stats.read_text())["read"] == 10
    assert (tmp_path / "rejects").read_text() == f"{good}:10\tmalformed\tjunk\n"
    output.unlink()
    assert not selected(tmp_path, good, "--sort", "--strict", form="cdx", status=1).exists()


def test_what_is_a_repeat(tmp_path):
    def cdxj(key="lu,a)/", time="20200101000000", **changes):
        return f"{key} {time} {json.dumps({'url': 'http://a.lu/', 'digest': DIGEST} | changes)}\n"

    post = "lu,a)/?__wb_method=post"
    distinct = [cdxj(), cdxj(time="20200101000001"), cdxj(digest="E"), cdxj(post, method="POST")]
    repeats = [
        cdxj("a.lu/", "20200101000000123", url="https://www.A.lu", method="get"),
        cdxj(digest=f"sha1:{DIGEST}", filename="copy.warc"),
        f"{post} 20200101000000 http://a.lu/ text/html 200 {DIGEST} 1\n",
    ]
    kept = lines_from(tmp_path, "".join(distinct + repeats), "--unique")
    assert kept == [line[:-1] for line in distinct]


@pytest.mark.parametrize("order", [[], ["--sort"]])
def test_the_first_of_each_stays(order, tmp_path, small_tasks):
    rng = random.Random(2)
    drawn = [rng.choice(SAMPLES)._replace(size=size) for size in range(20_000)]
    firsts = {}
    for sample in drawn:
        firsts.setdefault(sample.path, sample.cdx11())
    index = write(tmp_path / "index", map(Sample.cdx11, drawn))
    output = selected(tmp_path, index, "--unique", *order, "--memory", "1M", "-j2", form="cdx")
    assert output.read_text().splitlines(True)[1:] == (sorted if order else list)(firsts.values())


def test_any_workers_write_the_same(tmp_path, small_tasks):
    files = [write(tmp_path / "a", map(Sample.cdxj, SAMPLES)), write(tmp_path / "b", CDX_LINES)]
    hosts = write(tmp_path / "hosts", ["s1.lu\n", "a.s2.test\n"])
    with dask_cluster(1) as dask:
        for form, *words in [["cdxj"], ["parquet"], ["parquet", "--sort"], ["csv", "--unique"]]:
            words += ["--exclude-hosts", hosts]
            outputs = {
                selected(tmp_path, *files, *words, *how, form=form).read_bytes()
                for how in (["-j1"], ["-j3"], ["--scheduler", dask.address])
            }
            assert len(outputs) == 1, (form, words)
