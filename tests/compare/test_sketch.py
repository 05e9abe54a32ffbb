"""cdx-sketch, and overlap --by on sketches and on indexes."""

import gzip
import hashlib
import json
import random
import sys
import zlib
from types import SimpleNamespace

import pytest

from cdxtally import Account, CdxtallyError, InputError
from cdxtally.captures.scan import ScanOptions
from cdxtally.compare import hashing, sketches
from cdxtally.compare.sketch_file import parse_sketch
from cdxtally.execution.workspace import open_workspace
from tests.compare.making import brute_force, exactly, line, overlap, sha1, write
from tests.samples import LEGEND
from tests.servers import dask_cluster, file_server
from tests.support import ROOT, run, shell


def sketch(folder, *words, **options):
    return run("cdx-sketch", *words, cwd=folder, **options)


@pytest.fixture(params=["indexes", "sketches"])
def given(request, tmp_path):
    """Writes archives, and returns the arguments that name them in one of the two ways."""

    def arguments(**archives):
        write(tmp_path, **archives)
        if request.param == "indexes":
            return list(archives)
        for name in archives:
            sketch(tmp_path, "-o", f"{name}.sketch", name)
        return [f"{name}={name}.sketch" for name in archives]

    return arguments


def test_small_sets_equal_a_calculation_with_sets(tmp_path, given):
    rng = random.Random(5)
    rows = {
        name: [
            (rng.choice(["2019", "2020"]), rng.randrange(900), rng.randrange(500), status)
            for status in rng.choices([200, 200, 404], k=2000)
        ]
        for name in "CAB"
    }
    archives = {
        name: [line(page, year, digest=sha1(body), status=code) for year, page, body, code in some]
        for name, some in rows.items()
    }
    words = given(**archives)
    for by, at in (("url", 1), ("digest", 2)):
        sets = {name: {(r[0], r[at]) for r in some if r[3] == 200} for name, some in rows.items()}
        assert overlap(tmp_path, "--by", by, "--memory", "100K", *words) == brute_force(sets)
    late = {name: {(0, value) for year, value in sets[name] if year == "2020"} for name in sets}
    ever = {name: {(0, value) for _, value in sets[name]} for name in sets}
    for flags, wanted in ((["--from", "2020"], late), ([], ever)):
        found = overlap(tmp_path, "--by", "digest", "-noyear", *flags, *words)
        assert found == {name: value[0] for name, value in brute_force(wanted).items()}


def test_dialects_and_spellings_match(tmp_path, given):
    value = hashlib.sha1(b"1").hexdigest()
    members = {"uri": "https://www.a.lu:8080/P?b=2&a=1", "hsc": 200, "sha": f"sha1:{value}"}
    words = given(
        A=f"lu,a):8080/p?a=1&b=2 20200101000000 http://a.lu:8080/p?a=1&b=2 - 200 {sha1(1)} 9\n",
        B=f"(lu,a,www,:8080)/P?b=2&a=1 2020-01-01T00:00:00Z response {json.dumps(members)}\n",
        C=f" CDX N b s k\na.lu:8080/p?b=2&a=1 20200101000000 200 {value}\n",
    )
    for by in ("url", "digest"):
        assert overlap(tmp_path, "--by", by, *words) == {"A AND B AND C": {"2020": exactly(1)}}


def md5_line(page, year):
    return line(page, year, digest=hashlib.md5(b"%d" % page).hexdigest())


def test_different_algorithms_are_not_comparable(tmp_path, given):
    first, *others = given(A=line(1), B=md5_line(1, 2020), C=line(1, digest="-"))
    for other, said in zip(others, ("A: sha1; B: md5", "A: sha1; C: none"), strict=True):
        done = run("overlap", "--by", "digest", first, other, cwd=tmp_path, status=1)
        assert f"not comparable ({said}) in 2020" in done.err
        assert done.out == ""


def test_what_is_comparable_is_kept_beside_what_is_not(tmp_path, given):
    ours = [md5_line(1, 2018), md5_line(2, 2019), line(3, 2019), line(4, 2020)]
    words = given(A=ours, B=[line(1, 2018), line(3, 2019), line(4, 2020)])
    done = run("overlap", "--by", "digest", *words, cwd=tmp_path)
    assert json.loads(done.out) == {"A AND B": {"2019": exactly(1), "2020": exactly(1)}}
    assert "(A: md5; B: sha1) in 2018; that is left out" in done.err
    assert "(A: md5, sha1; B: sha1) in 2019; only sha1 is counted" in done.err


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    write(folder, a=[line(1), line(2), line(1, host="b.be")], b=[line(2), line(3, "202011")])
    for name in "ab":
        sketch(folder, "-o", name.upper(), name)
    return folder


def test_formats(small):
    def shown(*flags):
        return run("overlap", "--by", "url", *flags, "A", "B", cwd=small).out.splitlines()

    assert shown("--format", "tidy")[:2] == [
        "year,region,holders,estimate,low,high",
        "2020,A,1,2,2,2",
    ]
    assert shown("--format", "table")[2].split() == ["2020", "A", "2", "2", "2", "50.0%"]
    assert shown("-csv")[:3] == ["Estimate:", '"Year","A","A AND B","B"', '"2020","2","1","1"']
    assert shown("--pairs", "-csv")[1] == "2020,A,B,3,2,1,0.25,0.333333,0.5"


def test_filters_on_indexes_are_exact(small):
    found = overlap(small, "--by", "url", "--tld", "lu", "--to", "2020-10-31", "a", "b")
    assert found == {"a": {"2020": exactly(1)}, "a AND b": {"2020": exactly(1)}}


def test_a_sketch_of_one_tld(small, tmp_path):
    only = tmp_path / "lu"
    sketch(small, "--tld", "lu", "-o", only, "a")
    assert overlap(small, "--by", "url", "--tld", "lu", f"lu={only}", "a") == {
        "lu AND a": {"2020": exactly(2)}
    }
    assert "different --tld" in run("overlap", "--by", "url", only, "B", cwd=small).err
    assert "empty" in sketch(small, "--tld", "fr", "-o", only, "a").err


def test_pipes_folders_and_urls(small, tmp_path):
    wanted = overlap(small, "--by", "url", "A", "B")
    write(tmp_path, **{"b.cdx.gz": gzip.compress((small / "b").read_bytes())})
    for script in (
        "cdx-sketch < a | overlap --by url A=- B",
        "overlap --by url A=<(gzip < a) B=- < b",
        f"overlap --by url A B='{tmp_path}'",
    ):
        assert json.loads(shell(script, cwd=small).out) == wanted
    with file_server(small) as files:
        assert overlap(small, "--by", "url", f"A={files.url}/A", f"B={files.url}/b") == wanted


def test_merged_parts_equal_the_whole_even_with_repeats(small):
    whole = sketch(small, "a", "b").stdout
    assert sketch(small, "--merge", "B", "A", "B").stdout == whole
    assert b"a.lu" not in whole
    assert sha1(1).encode() not in whole


def test_merge_into_one_of_the_inputs(small, tmp_path):
    write(tmp_path, all=(small / "A").read_bytes())
    sketch(tmp_path, "--merge", "-o", "all", "all", small / "B")
    assert overlap(tmp_path, "--by", "url", "all") == {"all": {"2020": exactly(4)}}


def test_every_line_is_accounted_for_as_in_a_summary(tmp_path):
    odd = [
        line(1),
        line(2, status=301),
        line(3, status="-"),
        line(4, "1850"),
        line(5).replace("text/html", "warc/revisit"),
        line(6).replace("http://", "metadata://"),
        "- 20200101000000 - text/html 200 - 9\n",
        "junk\n",
    ]
    write(tmp_path, a=odd)
    for flags in ([], ["--include", "revisit,no_status,non_web"]):
        summarized = run("cdx-summarize", *flags, "a", cwd=tmp_path).err
        sketched = sketch(tmp_path, *flags, "a").err
        assert sketched.startswith(summarized.replace("cdx-summarize:", "cdx-sketch:"))
    assert "a:4: bad_date" in sketch(tmp_path, "--strict", "a", status=1).err


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """Large enough to be cut in parts. Its layout changes on the way, and one line is junk."""
    folder = tmp_path_factory.mktemp("big")
    padding = "x" * 900
    first = [line(n).replace("\n", f" - 0 - {padding}\n") for n in range(3000)]
    second = [f"{padding} 20210101000000 http://a.lu/{n}\n" for n in range(9000)]
    write(folder, index=[LEGEND, *first, " CDX g b a\n", *second, "junk\n"], other=line(7))
    return folder, sketch(folder, "-j", 1, "index", "other")


BIG_OVERLAP = {
    "index": {"2020": exactly(2999), "2021": exactly(9000)},
    "index AND other": {"2020": exactly(1)},
}


def assert_same_in_parallel(big, *flags):
    folder, alone = big
    done = sketch(folder, *flags, "index", "other")
    assert done.stdout == alone.stdout
    assert "index:12003: malformed" in done.err
    assert "12,002 lines read, 12,001 counted" in done.err
    assert overlap(folder, "--by", "url", *flags, "index", "other") == BIG_OVERLAP
    assert "index:12003: malformed" in sketch(folder, *flags, "--strict", "index", status=1).err


def test_jobs(big):
    assert_same_in_parallel(big, "-j", 3)


def test_scheduler(big):
    with dask_cluster() as dask:
        assert_same_in_parallel(big, "--scheduler", dask.address)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda data: data[:-9], "cut off or damaged"),
        (lambda data: data[:30], "cut off or damaged"),
        (lambda data: data[:-9] + b"?" + data[-8:], "cut off or damaged"),
        (lambda data: data + data, "cut off or damaged"),
        (lambda data: data.replace(b"\n", b"\r\n"), "cut off or damaged"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "upgrade cdxtally"),
    ],
)
def test_a_damaged_or_newer_sketch_is_refused(small, tmp_path, change, said):
    write(tmp_path, bad=change((small / "A").read_bytes()))
    assert said in run("overlap", "--by", "url", "bad", cwd=tmp_path, status=1).err


@pytest.mark.parametrize(("old", "new"), [(b'"url"', b'"uri"'), (b"\n", b"\n\0")])
def test_a_sketch_that_was_written_wrongly(small, old, new):
    data = (small / "A").read_bytes()[:-4].replace(old, new, 1)
    with pytest.raises(InputError, match="damaged"):
        parse_sketch("x", [data, zlib.crc32(data).to_bytes(4)], keep=lambda *_: False)


def test_the_stored_sketch_opens_and_its_hashes_still_match():
    stored = ROOT / "tests" / "stored"
    for by in ("url", "digest"):
        found = overlap(stored, "--by", by, "old=v1.sketch", "new=v1.sketch.cdx")
        assert found == {"old AND new": {"2019": exactly(1), "2020": exactly(3)}}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("overlap A B", 1, "add --by url"),
        ("overlap --by url --tld lu A B", 2, "cdx-sketch --tld lu"),
        ("overlap --by url --include revisit A B", 2, "cdx-sketch --include"),
        ("cdx-gaps A B", 1, "a sketch names no hosts"),
        ("cdx-sketch A", 1, "add --merge"),
        ("cdx-sketch --merge a", 1, "a: not a sketch"),
        ("cdx-sketch --merge --tld lu A", 2, "cannot go with --merge"),
        ("cdx-sketch -o a a", 2, "both an input and an output"),
        ("cdx-sketch a nowhere", 1, "nowhere: No such file"),
    ],
)
def test_mistakes_get_one_line(small, words, status, said):
    done = run(*words.split(), cwd=small, status=status)
    assert said in done.err
    assert (done.stdout, done.err.count("\n")) == (b"", 1)


def test_without_the_extra_a_sketch_is_made_but_not_read(small, tmp_path):
    write(tmp_path, **{"sitecustomize.py": "import sys; sys.modules['datasketches'] = None"})
    env = {"PYTHONPATH": str(tmp_path)}
    sizes = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}
    many = [line(1, digest=f"{name}:{'a' * size}") for name, size in sizes.items()]
    for index in (small / "a").read_text(), "".join(many):
        made = sketch(small, stdin=index, env=env).stdout
        assert made == sketch(small, "--merge", stdin=made).stdout
        assert made == sketch(small, stdin=index, env={"CDXTALLY_PURE": "1"}).stdout
    for words in ("cdx-sketch --merge A", "overlap --by url A B"):
        assert "pip install '.[sketch]'" in run(*words.split(), cwd=small, env=env, status=1).err
    assert overlap(small, "--by", "url", "b", env=env) == {"b": {"2020": exactly(2)}}


def test_a_python_without_a_wheel_is_told_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasketches", None)
    monkeypatch.setattr(hashing, "sys", SimpleNamespace(version_info=(3, 14)))
    with pytest.raises(CdxtallyError, match=r"\[sketch\].*compiler; or else use Python 3\.13"):
        hashing.library.__wrapped__()


def test_a_signal_is_not_lost_while_the_library_loads(small, tmp_path):
    swallowing = "import contextlib, signal\nwith contextlib.suppress(BaseException):\n"
    write(tmp_path, **{"datasketches.py": swallowing + "    signal.raise_signal(signal.SIGTERM)"})
    done = sketch(small, "--merge", "A", env={"PYTHONPATH": str(tmp_path)}, status=143)
    assert (done.stdout, done.err) == (b"", "")


def test_a_year_of_many_algorithms_is_thinned_as_a_merge_thins_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sketches, "LG_K", 8)
    names = ["md5", "sha1", "sha256", "sha512"]
    pages = [(name, b"%d" % page) for name in names for page in range(600)]
    index = [line(1, digest=f"{name}:{hashlib.new(name, p).hexdigest()}") for name, p in pages]
    write(tmp_path, index=index)

    def made():
        with open_workspace() as space:
            sources = [str(tmp_path / "index")]
            return sketches.sketch_indexes(sources, ScanOptions(jobs=1), space, Account())

    thinned = made()
    with monkeypatch.context() as patch:
        patch.setattr(sketches, "_FULL_SIZE_ALGORITHMS", 4)
        whole = made()
    assert thinned.samples == sketches.merge_sketches([whole]).samples != whole.samples
