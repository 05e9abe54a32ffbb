"""cdx-fetch server against a real pywb, from the virtual environment in CDXTALLY_PYWB."""

import json
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.servers import process
from tests.sources.fakes import as_cdxj, folder_rows, in_dates, make_rows, write_zipnum
from tests.support import free_port, missing

MANY = 100_500  # above pywb's silent limit
ROWS = [as_cdxj(line) for line in make_rows(400)]
LU = [line for line in ROWS if line.startswith(b"lu,")]
SMALL = ["flat", "zip", "unnumbered"]


def write_collection(root, name, lines, block_rows=None, numbered=True):
    folder = root / "collections" / name / "indexes"
    folder.mkdir(parents=True, exist_ok=True)
    (folder.parent / "archive").mkdir(exist_ok=True)
    if block_rows:
        write_zipnum(folder, lines, block_rows, numbered=numbered)
        (folder / "cluster.loc").write_text(f"cdx-00000.gz\t{folder / 'cdx-00000.gz'}\n")
    else:
        (folder / "index.cdxj").write_bytes(b"".join(lines))


@contextmanager
def start_pywb(root, config=""):
    program = Path(os.environ.get("CDXTALLY_PYWB", "")) / "bin/wayback"
    if not program.is_file():
        missing("CDXTALLY_PYWB does not name a virtual environment with pywb")
    for name, block_rows in ("flat", None), ("zip", 5), ("unnumbered", 5):
        write_collection(root, name, ROWS, block_rows, numbered=name == "zip")
    if config:
        (root / "config.yaml").write_text(config)
    port, offline = free_port(), {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}
    with process(program, "-b", "127.0.0.1", "-p", port, port=port, env=offline, cwd=root):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("pywb")


@pytest.fixture(scope="module")
def pywb(root):
    with start_pywb(root) as url:
        yield url


def captures(lines):
    """pywb adds members of its own."""
    parts = (line.split(b" ", 2) for line in lines)
    return sorted((key, when, json.loads(rest)["length"]) for key, when, rest in parts)


@pytest.mark.parametrize("name", SMALL)
def test_every_row_once(pywb, fetch, summary_of, name):
    found = fetch("server", f"{pywb}/{name}/cdx", "*.lu").out.splitlines(True)
    assert captures(found) == captures(LU)
    assert summary_of(found) == summary_of(LU)


@pytest.mark.parametrize("name", SMALL)
def test_dates(pywb, fetch, name):
    done = fetch("server", f"{pywb}/{name}/cdx", "*.lu", "--from", 2005, "--to", "2005-09")
    wanted = [line for line in LU if in_dates(line, {"from": "2005", "to": "200509"})]
    assert captures(done.out.splitlines()) == captures(wanted) != []


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("pattern", ["*.fr", "bnl.lu/p1?_=123"])
def test_no_captures(pywb, fetch, name, pattern):
    done = fetch("server", f"{pywb}/{name}/cdx", pattern)
    assert done.out == b""
    assert "no captures" in done.err


@pytest.mark.parametrize("name, block_rows", [("path-flat", None), ("path-zip", 2)])
def test_a_path_includes_its_own_page(pywb, root, fetch, name, block_rows):
    wanted, lines = ([as_cdxj(line) for line in part] for part in folder_rows())
    write_collection(root, name, lines, block_rows)
    found = fetch("server", f"{pywb}/{name}/cdx", "bnl.lu/%7Een/*").out.splitlines()
    assert captures(found) == captures(wanted)


def test_a_misspelt_collection_is_not_an_empty_one(pywb, fetch):
    assert "no collection 'flta'" in fetch("server", f"{pywb}/flta/cdx", "*.lu", status=1).err


def test_a_flat_index_beside_a_zipnum_one(pywb, root, fetch):
    write_collection(root, "mixed", ROWS[::2], block_rows=5)
    write_collection(root, "mixed", ROWS[1::2])
    found = fetch("server", f"{pywb}/mixed/cdx", "*.lu").out.splitlines()
    assert captures(found) == captures(LU)


def test_a_damaged_index_fails(pywb, root, fetch):
    write_collection(root, "damaged", [*LU[:100], LU[100][:-9] + b"\n", *LU[101:]])
    done = fetch("server", f"{pywb}/damaged/cdx", "*.lu", "--retries", 1, status=1)
    assert done.out.count(b"\n") <= 101


@pytest.mark.parametrize("name, block_rows", [("big-flat", None), ("big-zip", 10_010)])
def test_more_rows_than_the_silent_limit(pywb, root, fetch, name, block_rows):
    """The ZipNum index has two pages, and the first of them is also above the limit."""
    lines = [b'lu,a)/%06d 20200101000000 {"length": "1"}\n' % number for number in range(MANY)]
    write_collection(root, name, lines, block_rows)
    found = fetch("server", f"{pywb}/{name}/cdx", "*.lu", "--timeout", 600).out.splitlines()
    assert [line[:12] for line in found] == [line[:12] for line in lines]


def test_an_operators_limit_is_noticed(tmp_path, fetch):
    with start_pywb(tmp_path, "query_limit: 30\n") as url:
        for name in "flat", "zip":
            assert "at 30 rows" in fetch("server", f"{url}/{name}/cdx", "*.lu", status=1).err
        paged = fetch("server", f"{url}/zip/cdx", "*.lu", "--page-size", 6)
        few = fetch("server", f"{url}/flat/cdx", "bnl.lu/p1")
    assert captures(paged.out.splitlines()) == captures(LU)
    assert few.out.count(b"\n") == sum(line.startswith(b"lu,bnl)/p1 ") for line in ROWS) > 0
