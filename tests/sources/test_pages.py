"""--out-dir, and how a fetch ends."""

import json
import shutil
import signal
import subprocess
import threading
from itertools import chain, repeat

import pytest

import cdx_summarize
from cdxtally.sources.pages import STATE_FILE, Pages
from tests.servers import serve
from tests.sources.fakes import Wayback, as_cdx7, make_rows
from tests.support import ROOT, environment, shell

ROWS = make_rows(300)
LINES = b"".join(map(as_cdx7, ROWS))


@pytest.mark.parametrize("counts_pages", [True, False])
def test_an_interrupted_download_resumes(fetch, call, summary_of, tmp_path, counts_pages):
    server = Wayback(ROWS, chain([None] * 4, repeat(500)), cap=60, counts_pages=counts_pages)
    folder = tmp_path / "pages"
    with serve(server) as url:
        command = ["server", url, "*.lu", "--out-dir", folder]
        fetch(*command, status=1)
        call(cdx_summarize.main, folder, status=1)
        done_before = server.queries[1:5]
        server.faults, server.queries = iter([]), []
        assert fetch(*command).out == LINES
    assert not any(query in server.queries for query in done_before)
    assert call(cdx_summarize.main, folder).out == summary_of(ROWS)
    assert fetch(*command).out == LINES  # with the server gone


@pytest.mark.parametrize("counts_pages", [True, False])
def test_a_lost_page_is_fetched_again(fetch, tmp_path, counts_pages):
    with serve(Wayback(ROWS, cap=60, counts_pages=counts_pages)) as url:
        fetch("server", url, "*.lu", "--out-dir", tmp_path)
        (tmp_path / "page-000002.cdx.gz").unlink()
        assert fetch("server", url, "*.lu", "--out-dir", tmp_path).out == LINES


def test_pages_of_another_query_or_index_are_refused(fetch, tmp_path):
    server = Wayback(ROWS, [None, 400])
    with serve(server) as url:
        fetch("server", url, "*.lu", "--out-dir", tmp_path, status=1)
        assert "another query" in fetch("server", url, "*.de", "--out-dir", tmp_path, status=1).err
        server.lines *= 2
        assert "has changed" in fetch("server", url, "*.lu", "--out-dir", tmp_path, status=1).err


def test_a_folder_without_pages_takes_a_corrected_query(fetch, tmp_path):
    with serve(Wayback(ROWS, [400])) as url:
        fetch("server", url, "*.ul", "--out-dir", tmp_path, status=1)
        assert fetch("server", url, "*.lu", "--out-dir", tmp_path).out == LINES


@pytest.mark.parametrize(
    "state, word", [(json.dumps({"format": 2}), "newer"), ("{", "damaged"), (None, "unknown")]
)
def test_a_folder_that_cannot_be_trusted(fetch, tmp_path, state, word):
    (tmp_path / "page-000000.cdx.gz").touch()
    if state:
        (tmp_path / STATE_FILE).write_text(state)
    with serve(Wayback(ROWS)) as url:
        assert word in fetch("server", url, "*.lu", "--out-dir", tmp_path, status=1).err


def test_a_file_is_no_folder(fetch):
    with serve(Wayback(ROWS)) as url:
        assert "is a file" in fetch("server", url, "*.lu", "--out-dir", __file__, status=1).err


def test_a_folder_of_format_1_opens(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/fetch-pages-1", tmp_path / "pages")
    query = {"crawls": ["CC-MAIN-2024-30"], "keys": ["lu,bnl)", "lu,bnl:"]}
    pages = Pages(str(folder), query | {"start": None, "end": None})
    assert b"".join(pages.fetch(pytest.fail)).startswith(b"lu,bnl)/ 20240701000000 {")


@pytest.mark.parametrize(
    "flags, doubtful",
    [([], False), (["--page-size", 9], True), (["--paging=resume-keys", "--from", 2001], True)],
)
def test_a_folder_of_the_first_edition_opens_and_owns_up(fetch, tmp_path, flags, doubtful):
    with serve(Wayback(ROWS)) as url:
        command = ["server", url, "*.lu", *flags, "--out-dir", tmp_path]
        fetch(*command)
    assert "rows may be missing" not in fetch(*command).err
    state = json.loads((tmp_path / STATE_FILE).read_text())
    del state["edition"]
    (tmp_path / STATE_FILE).write_text(json.dumps(state))
    done = fetch(*command)
    assert (done.out, "rows may be missing" in done.err) == (LINES, doubtful)


def test_no_secret_is_kept_or_shown(fetch, tmp_path):
    with serve(Wayback(ROWS, [None, 401])) as url:
        url = url.replace("//", "//ann:secret@") + "/cdx?key=secret"
        done = fetch("server", url, "*.lu", "--out-dir", tmp_path, status=1)
    assert "secret" not in done.err + done.out.decode() + (tmp_path / STATE_FILE).read_text()


def test_an_output_file_is_whole_or_absent(fetch, tmp_path):
    with serve(Wayback(ROWS, [None, 400])) as url:
        fetch("server", url, "*.lu", "-o", tmp_path / "out.cdx", status=1)
        assert not list(tmp_path.iterdir())
        fetch("server", url, "*.lu", "-o", tmp_path / "out.cdx")
    assert (tmp_path / "out.cdx").read_bytes() == LINES


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_marks_the_output(stop):
    stalled = threading.Event()

    def faults():
        yield None
        stalled.set()
        yield "stall"

    with serve(Wayback(ROWS, faults())) as url:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = subprocess.Popen(["cdx-fetch", "server", url, "*.lu"], env=environment(), **pipes)
        stalled.wait(120)
        child.send_signal(stop)
        out, err = child.communicate()
    assert out.endswith(b"\n!incomplete the fetch was interrupted\n")
    assert (child.returncode, err) == (128 + stop, b"")


def test_a_closed_pipe_is_quiet():
    with serve(Wayback(make_rows(6000), block_rows=200)) as url:
        done = shell(f"cdx-fetch server {url} '*.lu' | head -1", status=141)
    assert done.err == ""
