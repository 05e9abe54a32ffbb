"""A plain run warns of inputs that hold the same captures, and of no others."""

import gzip
import random
import zipfile

import pytest

from cdxtally import Options, Tally
from cdxtally.captures import planning
from cdxtally.native import samples
from tests.samples import LEGEND, Sample, expected, parsed, some_samples
from tests.support import run
from tests.twins import assert_twins_agree

CRAWL = some_samples(3000)
FOUR = [sample._replace(status="200") for sample in CRAWL[:4]]


def cdx(captures):
    return LEGEND + "".join(map(Sample.cdx11, captures))


def warnings(folder, texts, **options):
    for name, text in texts.items():
        (folder / name).write_text(text)
    with Tally(Options(**{"jobs": 1} | options)) as tally:
        tally.add_indexes([folder / name for name in texts])
    return [text.replace(f"{folder}/", "") for text in tally.account.warnings.values()]


def test_a_file_beside_its_compressed_copy(tmp_path):
    (tmp_path / "x.cdx").write_text(cdx(CRAWL))
    (tmp_path / "x.cdx.gz").write_bytes(gzip.compress(cdx(CRAWL).encode()))
    done = run("cdx-summarize", "--quiet", ".", cwd=tmp_path)
    assert parsed(done.out) == expected(CRAWL * 2)
    assert "x.cdx: all of its captures are also in ./x.cdx.gz" in done.err
    assert "name only one of the two" in done.err


def test_a_crawlers_folder(tmp_path):
    for at in range(0, len(CRAWL), 10):
        (tmp_path / f"rec-{at}.cdx").write_text(cdx(CRAWL[at : at + 10]))
    whole = "".join(map(Sample.cdxj, sorted(CRAWL))).replace('"digest": "', '"digest": "sha1:')
    (tmp_path / "index.cdxj").write_text(whole)
    with zipfile.ZipFile(tmp_path / "crawl.wacz", "w") as package:
        package.writestr("indexes/index.cdx.gz", gzip.compress(whole.encode()))
    done = run("cdx-summarize", "--quiet", ".", cwd=tmp_path)
    assert parsed(done.out) == expected(CRAWL * 3)
    [warning] = done.err.splitlines()
    assert all(name in warning for name in ("crawl.wacz", "index.cdxj", "rec-", "and others"))


@pytest.mark.parametrize(
    ("a", "b"),
    [(FOUR[:1], FOUR[:2]), (FOUR, FOUR), (CRAWL[500:600], CRAWL), (CRAWL[:2000], CRAWL[1000:])],
    ids=["tiny", "four", "day", "middle"],
)
def test_a_large_share_draws_a_warning(tmp_path, a, b):
    [warning] = warnings(tmp_path, {"a.cdx": cdx(a), "b.cdx": cdx(b)})
    assert "a.cdx" in warning
    assert "b.cdx" in warning


@pytest.mark.parametrize(
    "lines",
    [
        lambda n, at: Sample(f"h{n}.example", f"/{at}/index.html").cdx11(),
        lambda n, at: Sample(path=f"/{at}", date=f"20{n + 10}0304050607").cdx11(),
        lambda n, at: Sample(path=f"/{at}").cdx11().replace("765432", f"7654{n:02}"),
        lambda n, at: f" CDX N b\nexample,h{n})/{at}/index.html 20210304050607\n",
        lambda n, at: Sample(path=f"/{at}" if at < 3 else f"/{n}/{at}").cdx11() + "junk\n" * 2,
    ],
    ids=["host", "year", "digest", "no URL", "three in common"],
)
def test_look_alikes_draw_none(tmp_path, lines):
    texts = {f"{n}.cdx": "".join(lines(n, at) for at in range(40 * n + 40)) for n in range(12)}
    assert not [text for text in warnings(tmp_path, texts) if "twice" in text]


def test_workers_and_parts_give_the_same_warning(tmp_path, monkeypatch):
    texts = {"a.cdx": cdx(CRAWL), "b.cdx": cdx(CRAWL[1000:])}
    [alone] = warnings(tmp_path, texts)
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    assert warnings(tmp_path, texts, jobs=3) == [alone]


def test_an_input_that_is_left_out_is_no_double(tmp_path):
    texts = {"a.cdx": cdx(CRAWL), "b.cdx": cdx(CRAWL) + "!incomplete\n"}
    assert not warnings(tmp_path, texts, keep_going=True)


def test_many_findings_make_few_lines(tmp_path):
    texts = {f"{n}{copy}": cdx(CRAWL[n * 9 : n * 9 + 9]) for n in range(20) for copy in "ab"}
    assert warnings(tmp_path, texts)[3:] == ["the same goes for 17 more inputs"]


def test_the_kernels_equal_their_twins():
    rng = random.Random(1)
    columns = [[rng.randbytes(rng.randrange(50)) for _ in range(400)] for _ in range(4)]
    hashes = assert_twins_agree(samples.row_hashes, *columns[:3])
    assert len(set(assert_twins_agree(lambda: list(samples.hash_column(hashes))))) == 400
    assert list(samples.hash_column(b"")) == []
    assert_twins_agree(samples.hash_sum, hashes)
    every = samples.values_of(assert_twins_agree(samples.quick_hashes, *columns, 2**64 - 1))
    for limit in (0, 2**62, every[7], every[7] - 1):
        found = assert_twins_agree(samples.quick_hashes, *columns, limit)
        assert list(samples.values_of(found)) == [value for value in every if value <= limit]
