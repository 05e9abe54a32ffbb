"""Loading indexes, and what a store survives."""

import fcntl
import gzip
import json
import shutil
import signal
import subprocess

import pytest

from cdxtally.apps.lookup.cli import main
from cdxtally.apps.lookup.storage import building, catalog
from tests.lookup.archive import LEGEND, build, contents, index_of, line, query
from tests.servers import wait_until
from tests.support import ROOT, environment, run

URLS = [f"http://{'a.' * (number % 2)}example.com/{number}" for number in range(20)]
STORED = ROOT / "tests/stored/lookup-store-1"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def index(tmp_path):
    (tmp_path / "index.cdx").write_text(index_of(URLS))
    return tmp_path / "index.cdx"


def test_the_same_captures_add_nothing_however_they_come(store, index, tmp_path):
    assert "20 captures added" in build(store, index).err
    before = contents(store)
    (copy := tmp_path / "copy.gz").write_bytes(gzip.compress(index.read_bytes()))
    assert "skipped" in build(store, copy).err
    said = build(store, index_of(URLS[::-1] * 2)).err
    assert "holds each only once: 40" in said and "0 captures added; crawl a has 20" in said
    assert contents(store) == before


def test_a_grown_index_adds_its_new_lines(store, index):
    build(store, index)
    index.write_text(index_of([*URLS, "http://b.example.com/new"]))
    assert " 1 captures added; crawl a has 21" in build(store, index).err
    assert [len(found) for found in query(store, "example", "--full")["data"].values()] == [1] * 21


def test_crawls_are_added_and_removed_without_touching_the_others(store, index):
    build(store, index)
    before, [segment] = contents(store), store.glob("*.sqlite")
    stamp = segment.stat().st_ino, segment.stat().st_mtime_ns
    build(store, index, crawl="../b")
    assert [crawl for crawl, _ in query(store, "example/0", "--full")["data"][URLS[0]]] == [
        "../b",
        "a",
    ]
    run("cdx-lookup", "remove", store, "--crawl", "../b")
    assert contents(store) == before
    assert (segment.stat().st_ino, segment.stat().st_mtime_ns) == stamp
    assert "no crawl 'c'" in run("cdx-lookup", "remove", store, "--crawl", "c", status=1).err


def test_many_small_builds_leave_few_segments(store, index):
    for number in range(40):
        index.write_text(index_of([f"http://example.com/{number}"]))
        assert main(["build", str(store), "--crawl", "a", "-j1", str(index)]) == 0
    assert len(list(store.glob("*.sqlite"))) <= 3
    assert len(query(store, "example")["unique_urls"]) == 40


def test_a_prefix_is_kept_until_another_is_given(store, index):
    def filename():
        return query(store, "example/0", "--full")["data"][URLS[0]][0][1]["filename"]

    build(store, index, prefix="http://reader:secret@127.0.0.1:1/warcs")
    build(store, index)
    assert filename() == "http://127.0.0.1:1/warcs/a.gz"
    done = build(store, index, prefix=".", cwd=index.parent)
    assert "no longer in http://127.0.0.1:1/warcs/" in done.err and "secret" not in done.err
    assert filename() == f"{index.parent}/a.gz"


def test_pieces_give_the_result_of_one_pass(tmp_path, index):
    """Legends change in mid-file, and far more is read than --memory holds."""
    text = LEGEND
    for part in range(4):
        urls = [f"http://example.com/{part}/{number}/{'x' * 100}" for number in range(3000)]
        text += index_of(urls) if part % 2 else " CDX b a\n" + "".join(f"2020 {u}\n" for u in urls)
    index.write_text(text + "junk\n" + line("dns:example.com") + line("http:///"))
    answers = []
    for flags in (["-j1"], ["-j2", "--memory", "100K"]):
        done = build(store := tmp_path / flags[0], index, *flags)
        assert f"{index}:12006: malformed" in done.err and f"{index}:12008: no_host" in done.err
        assert "12,003 lines read, 12,000 counted, 1 left out (non_web 1), 2 rejected" in done.err
        answers.append(query(store, "example", "--full", "--max-results", 20_000))
    assert answers[0] == answers[1] and len(answers[0]["data"]) == 12_000


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (gzip.compress(index_of(URLS * 50).encode())[:-20], [], "cut off"),
        (b"just some words\n", [], "not a capture index"),
        (index_of(["http://new.org/"]).encode() + b"!incomplete\n", [], ":3: its producer failed"),
        (index_of(["http://new.org/"]).encode() + b"junk\n", ["--strict"], ":3: malformed"),
    ],
    ids=["cut", "other", "incomplete", "strict"],
)
def test_a_failed_build_changes_nothing(store, index, tmp_path, content, flags, cause):
    (bad := tmp_path / "bad.cdx").write_bytes(content)
    assert cause in build(store, bad, *flags, status=1).err
    assert not store.exists()
    build(store, index)
    before = contents(store)
    build(store, bad, index, *flags, crawl="b", status=1)
    assert contents(store) == before


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_build_changes_nothing(store, index, tmp_path, stop):
    build(store, index)
    before = contents(store)
    (scratch := tmp_path / "scratch").mkdir()
    words = ["cdx-lookup", "build", store, "--crawl", "a", "--memory", "1M", "--tmp-dir", scratch]
    with subprocess.Popen(words, stdin=subprocess.PIPE, env=environment()) as child:
        child.stdin.write(index_of(f"http://example.com/x{n}" for n in range(30_000)).encode())
        child.stdin.flush()
        wait_until(lambda: any(scratch.glob("*/*")))
        child.send_signal(stop)
        assert child.wait(120) in (-stop, 128 + stop)
    assert contents(store) == before
    assert stop == signal.SIGKILL or not any(scratch.iterdir())


def test_a_killed_builds_draft_of_the_catalog_is_cleared_away(store, index):
    build(store, index)
    before = contents(store)
    (store / ".catalog.json.0123abcd.tmp").touch()
    build(store, index)
    assert contents(store) == before


def test_a_build_that_dies_at_its_last_step_changes_nothing(store, index, monkeypatch):
    def interrupt(*_):
        raise OSError("no more")

    build(store, index)
    before = contents(store)
    index.write_text(index_of(f"{url}/more" for url in URLS))
    with monkeypatch.context() as patch:
        patch.setattr(catalog, "write_catalog", interrupt)
        patch.setattr(building, "_sweep", lambda _: None)  # as after SIGKILL
        assert main(["build", str(store), "--crawl", "a", "-j1", str(index)]) == 1
    assert len(contents(store)) > len(before)
    assert sorted(query(store, "example")["unique_urls"]) == sorted(URLS)
    build(store, LEGEND)
    assert contents(store) == before


def test_builds_take_turns(store, index):
    build(store, index)
    with (store / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        commands = [["cdx-lookup", "build", store, "--crawl", name, index] for name in "bc"]
        children = [
            subprocess.Popen(words, stderr=subprocess.PIPE, env=environment()) for words in commands
        ]
        assert all(b"waiting" in child.stderr.readline() for child in children)
    assert all(b"20 captures added" in child.communicate(timeout=120)[1] for child in children)
    assert list(catalog.read_catalog(str(store))) == ["a", "b", "c"]


def test_other_files_are_never_taken_for_a_store(index):
    assert "holds other files" in build(index.parent, index, status=1).err
    assert "a store is a folder" in build(index, index, status=1).err
    for words in (["query", "x"], ["serve", "--port", 0], ["get", "x"], ["remove", "--crawl", "a"]):
        assert "no store" in run("cdx-lookup", words[0], index.parent, *words[1:], status=1).err
    assert list(index.parent.iterdir()) == [index]


def test_the_stored_sample_opens_and_keeps_its_own_suffix_rules(store):
    """Its rules know `uk` but not `co.uk`, so there `co` is a label."""
    shutil.copytree(STORED, store)
    assert query(store, "example.com/caf", "--full")["data"] == {
        "https://news.example.com:8443/café": [
            [
                "2020",
                {
                    "length": "9",
                    "offset:": "0",
                    "offset": "0",
                    "filename": "https://warcs.example/2020/a.gz",
                    "timestamp": "20200101000000",
                    "mime": "text/html",
                    "status": "200",
                    "digest": None,
                },
            ]
        ]
    }
    old = ["http://www.example.com/", "https://news.example.com:8443/café", "http://old.co.uk"]
    added = build(store, index_of([*old, "http://new.co.uk/"]), crawl="2020")
    assert " 1 captures added" in added.err
    assert sorted(query(store, "co")["unique_urls"]) == ["http://new.co.uk/", "http://old.co.uk"]


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        ("catalog.json", lambda data: data.replace(b'"version": 1', b'"version": 3'), "upgrade"),
        ("catalog.json", lambda data: data[:40], "damaged"),
        ("catalog.json", lambda data: b"[]", "damaged"),
        ("*.sqlite", lambda data: data[:5000], "damaged"),
        ("*.sqlite", lambda data: b"", "damaged"),
        ("*.sqlite", None, "missing"),
        ("suffixes.dat", None, "missing"),
    ],
)
def test_a_store_that_cannot_be_read_is_refused(store, pattern, change, cause):
    shutil.copytree(STORED, store)
    [path] = store.glob(pattern)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert cause in run("cdx-lookup", "query", store, "example", status=1).err


def test_likely_slips_are_named(store, index):
    assert "no space at its ends" in build(store, index, crawl="a ", status=2).err
    assert "nothing is there yet" in build(store, index, prefix=store.parent / "warks").err
    assert "no crawl 'b'" in run("cdx-lookup", "query", store, "example", "--crawl", "b").err
    run("cdx-lookup", "query", store, "example", "other", "--cursor", "x", status=2)


def test_a_batch_of_queries(store, index):
    build(store, index)
    batch = '\ufeffexample/19\r\n\r\n# a comment\r\n"nothing.org"\r\n/bad\r\nexample.com/18'
    done = run("cdx-lookup", "query", store, "-", stdin=batch, status=1)
    assert "<stdin>:5: '/bad' names no domain" in done.err
    done = run("cdx-lookup", "query", store, "--keep-going", stdin=batch, status=3)
    found = [json.loads(answer).get("unique_urls") for answer in done.out.splitlines()]
    assert found == [[URLS[19]], [], None, [URLS[18]]]
    assert "truncated" in run("cdx-lookup", "query", store, "example", "--max-results", 1).err
    run("cdx-lookup", "query", store, "/bad", status=2)
