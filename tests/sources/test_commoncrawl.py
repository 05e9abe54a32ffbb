import gzip
import json
import random
from itertools import chain, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.sources import commoncrawl
from cdxtally.sources.services import Patience
from cdxtally.sources.zipnum import BlockList
from cdxtally.urls import patterns
from tests.servers import file_server
from tests.sources.fakes import as_cdxj, in_dates, make_rows, row, write_zipnum
from tests.support import real_files, run

OLD, NEW = "CC-MAIN-2024-9", "CC-MAIN-2024-30"
PORTS = [row("lu,bnl:8080)/", 20200101000000), row("lu:81)/", 20200101000000)]
LINES = [as_cdxj(line) for line in sorted(make_rows(2000) + PORTS)]
LU = b"".join(line for line in LINES if line.startswith((b"lu)", b"lu,", b"lu:")))


def indexes(root, crawl=NEW):
    return root / "cc-index/collections" / crawl / "indexes"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(commoncrawl, "PAGE_BYTES", 4000)
    root = tmp_path / "site"
    for crawl in OLD, NEW:
        write_zipnum(indexes(root, crawl), LINES, block_rows=25, shard_blocks=30)
    crawls = [{"id": crawl} for crawl in ("CC-MAIN-2008-2009", OLD, NEW, "CC-MAIN-2012")]
    (root / "collinfo.json").write_text(json.dumps(crawls))
    return root


@pytest.fixture
def slice_of(fetch):
    def slice_of(files, *words, status=0):
        where = ["--base-url", files.url, "--api", files.url]
        return fetch("commoncrawl", *where, "-j", 1, *words, status=status)

    return slice_of


@pytest.mark.parametrize(
    "pattern, starts",
    [
        ("*.lu", ["lu)", "lu,", "lu:"]),
        ("*.BNL.lu", ["lu,bnl)", "lu,bnl,", "lu,bnl:"]),
        ("https://www.bnl.lu/*", ["lu,bnl)", "lu,bnl:"]),
        ("bnl.lu/P1*", ["lu,bnl)/p1"]),
        ("bnl.lu/%701/*", ["lu,bnl)/p1 "]),
        ("*.de", ["de,"]),
        ("*.uk", ["uk,"]),
        ("*", [""]),
        ("*.aa", []),
        ("*.fr", []),
        ("*.zz", []),
    ],
)
def test_a_slice(site, slice_of, pattern, starts):
    wanted = [line for line in LINES if line.decode().startswith(tuple(starts))]
    with file_server(site) as files:
        done = slice_of(files, NEW, "--match", pattern)
    assert done.out == b"".join(wanted)
    assert ("no captures" in done.err) == (not wanted)


@pytest.mark.parametrize(
    "text", ["lu", "", "*lu", "*.", "*.lu/a*", "a.lu/x", "a.lu:80", "10.0.0.1"]
)
def test_patterns_that_could_mislead_are_refused(text):
    with pytest.raises(ValueError):
        patterns.key_prefixes(text)


def test_international_patterns():
    assert patterns.key_prefixes("bücher.lu/é*") == (b"lu,xn--bcher-kva)/%c3%a9",)


def test_several_crawls_and_patterns_in_parallel(site):
    with file_server(site, [None] * 5 + [503, "drop"] * 2) as files:
        where = ["--base-url", files.url, "--api", f"{files.url}/collinfo.json"]
        matches = ["--match", "*.lu", "--match", "*.bnl.lu"]
        done = run("cdx-fetch", "commoncrawl", OLD, "latest", NEW, *matches, *where)
    assert done.stdout == LU + LU


def test_dates(site, slice_of):
    wanted = [
        line for line in LU.splitlines(True) if in_dates(line, {"from": "2010", "to": "201206"})
    ]
    with file_server(site) as files:
        done = slice_of(files, NEW, "--match", "*.lu", "--from", 2010, "--to", "2012-06")
    assert done.out == b"".join(wanted)


def test_a_slice_costs_little_more_than_itself(tmp_path, slice_of):
    chance = random.Random(1)
    lines = [
        b"%b,a)/%05d 20240101000000 {%b}\n" % (tld, number, chance.randbytes(40).hex().encode())
        for tld, count in ((b"com", 30000), (b"lu", 3000), (b"org", 30000))
        for number in range(count)
    ]
    write_zipnum(indexes(tmp_path), lines, block_rows=30)
    with file_server(tmp_path) as files:
        done = slice_of(files, NEW, "--match", "*.lu")
    assert done.out == b"".join(lines[30000:33000])
    assert files.sent < 1.15 * (indexes(tmp_path) / "cdx-00000.gz").stat().st_size * 3 / 63
    assert len(files.log) < 25


def test_an_interrupted_slice_resumes(site, slice_of, tmp_path):
    command = [NEW, "--match", "*.lu", "--out-dir", tmp_path / "pages"]
    with file_server(site) as whole:
        slice_of(whole, NEW, "--match", "*.lu")
    with file_server(site, chain([None] * (len(whole.log) - 2), repeat(503))) as files:
        slice_of(files, *command, status=1)
    with file_server(site) as files:
        assert slice_of(files, *command).out == LU
    assert sum(route.endswith(".gz") for route, _ in files.log) == 2


@pytest.mark.parametrize(
    "fault, words",
    [(403, "blocked"), (404, "404"), ("ignore-range", "byte ranges"), ("wrong-range", "asked for")],
)
def test_a_block_that_is_not_served(site, slice_of, fault, words):
    with file_server(site) as whole:
        slice_of(whole, NEW, "--match", "*.lu")
    with file_server(site, [None] * (len(whole.log) - 1) + [fault]) as files:
        assert words in slice_of(files, NEW, "--match", "*.lu", status=1).err


@pytest.mark.parametrize(
    "name, damage",
    [
        ("cdx-00001.gz", lambda data: data[:5000] + b"xxxx" + data[5004:]),
        ("cdx-00001.gz", lambda data: data[:-9]),
        ("cluster.idx", lambda data: data[:-5]),
        ("cluster.idx", lambda data: b""),
        ("cluster.idx", lambda data: data.replace(b"\t0\t", b"\t-1\t")),
        ("cluster.idx", lambda data: b"<html>\n"),
    ],
)
def test_damaged_files(site, slice_of, name, damage):
    path = indexes(site) / name
    path.write_bytes(damage(path.read_bytes()))
    with file_server(site) as files:
        assert name in slice_of(files, NEW, "--match", "*", status=1).err


def test_a_block_list_needs_no_last_newline(site, slice_of):
    path = indexes(site) / "cluster.idx"
    path.write_bytes(path.read_bytes().rstrip())
    with file_server(site) as files:
        assert slice_of(files, NEW, "--match", "*").out == b"".join(LINES)


def test_a_block_that_is_not_lines(tmp_path, slice_of):
    write_zipnum(indexes(tmp_path), [b"lu,a)/ 2020 " + bytes(17 << 20)], block_rows=1)
    with file_server(tmp_path) as files:
        assert "longer than the limit" in slice_of(files, NEW, "--match", "*", status=1).err


def test_workers_share_the_delay():
    assert [Patience(delay).shared_by(4).delay for delay in (None, 0.5)] == [None, 2]


@pytest.mark.parametrize("text", ["[]", '{"error": "busy"}'])
def test_another_reply_is_no_list_of_crawls(site, slice_of, text):
    (site / "collinfo.json").write_text(text)
    with file_server(site) as files:
        assert "not a list of crawls" in slice_of(files, "--list", status=1).err


def test_the_list_may_be_anywhere(site, fetch):
    (site / "collinfo.json").rename(site / "crawls")
    with file_server(site, [400]) as files:
        fetch("commoncrawl", "--list", "--api", f"{files.url}/crawls", status=1)
        assert NEW.encode() in fetch("commoncrawl", "--list", "--api", f"{files.url}/crawls").out


def test_list_and_unknown_crawls(site, slice_of):
    with file_server(site) as files:
        listed = slice_of(files, "--list").out.decode().split()
        assert "--list" in slice_of(files, "CC-MAIN-1999", "--match", "*.lu", status=1).err
        slice_of(files, NEW, status=2)
        slice_of(files, NEW, "--list", status=2)
        slice_of(files, "--match", "*.lu", status=2)
    assert listed == [NEW, OLD, "CC-MAIN-2012", "CC-MAIN-2008-2009"]


def test_shards(site, slice_of):
    paths = [f"cc-index/{name}" for name in ("cdx-00000.gz", "cluster.idx", "metadata.yaml")]
    (site / "crawl-data" / NEW).mkdir(parents=True)
    listing = gzip.compress("\n".join(paths).encode())
    (site / "crawl-data" / NEW / "cc-index.paths.gz").write_bytes(listing)
    with file_server(site) as files:
        assert slice_of(files, "latest", "--shards").out.decode() == f"{files.url}/{paths[0]}\n"
        (site / "crawl-data" / NEW / "cc-index.paths.gz").write_text(paths[1])
        assert "names no index files" in slice_of(files, NEW, "--shards", status=1).err


def block_list(data):
    return BlockList("idx", len(data), lambda offset, length: data[offset : offset + length])


@given(st.lists(st.text("ab,", min_size=1, max_size=6), min_size=1), st.text("ab,", max_size=3))
def test_the_search_finds_exactly_the_blocks_that_can_match(keys, prefix):
    keys.sort()
    data = "".join(
        f"{key} {'9' * 200}\tshard\t{n}\t1\t{n}\n" for n, key in enumerate(keys)
    ).encode()
    below = [n for n, key in enumerate(keys) if key < prefix]
    inside = [n for n, key in enumerate(keys) if key.startswith(prefix)]
    spans = block_list(data).spans([prefix.encode()], longest=1)
    assert [span.offset for span in spans] == below[-1:] + inside


def test_a_real_block_list():
    blocks = block_list((real_files() / "other/cc-2017-34-cluster.idx").read_bytes())
    assert blocks.spans([b"10,"], 1 << 20) == [("cdx-00000.gz", 185534, 198910 + 195929)]
