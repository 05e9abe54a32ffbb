"""Other machines, and failures of this one."""

import gzip
import os
import subprocess
import sys
import threading

import pytest

import cdx_summarize
from cdxtally import CdxtallyError, InputError, MimeCounter, native
from cdxtally.execution import budget, sorting
from cdxtally.io import compression, inputs, outputs
from cdxtally.urls import suffixes
from tests.servers import wait_until
from tests.support import environment, run


def fail_with(error):
    def fail(*_):
        raise error

    return fail


def test_a_lack_of_memory_is_not_called_corruption(command, tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(gzip.compress(b"text"))
    monkeypatch.setattr(compression, "_opener", lambda *_: fail_with(MemoryError()))
    assert "out of memory; lower --memory" in command("summarize a", status=1).err


def test_a_traceback_on_request(command, monkeypatch):
    monkeypatch.setenv("CDXTALLY_TRACEBACK", "1")
    with pytest.raises(CdxtallyError, match="gone"):
        command("summarize gone")


def test_an_error_is_told_although_standard_output_is_closed(tmp_path, monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert cdx_summarize.main([str(tmp_path / "gone")]) == 1
    assert "gone: No such file" in capfd.readouterr().err


def test_what_a_machine_may_lack(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.delenv("CDXTALLY_PURE", raising=False)
    for module in ("cdxtally._native", "isal.igzip", "publicsuffixlist"):
        monkeypatch.setitem(sys.modules, module, None)
    assert budget.usable_cores() == os.cpu_count()
    assert native.load.__wrapped__() is None
    assert compression._isal.__wrapped__("igzip") is None
    with pytest.raises(ModuleNotFoundError, match="publicsuffixlist"):
        suffixes.list_path()


def test_the_package_runs_as_a_module():
    assert "What do we hold?" in run(sys.executable, "-m", "cdxtally").out


def test_an_output_that_does_not_block_is_waited_for():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    counter = ["sh", "-c", "sleep 0.1; wc -c"]
    pipes = {"stdin": reading, "stdout": subprocess.PIPE, "env": environment()}
    with subprocess.Popen(counter, **pipes) as job:
        with outputs.writing(writing, "a pipe") as file:
            file.write(bytes(1 << 20))
        os.close(writing)
        os.close(reading)
        assert int(job.stdout.read()) == 1 << 20


def test_a_range_of_a_file_that_has_gone_or_shrunk(tmp_path):
    with pytest.raises(InputError, match="a: No such file"):
        inputs.open_seekable(name := str(tmp_path / "a"))
    (tmp_path / "a").write_text("short")
    with pytest.raises(InputError, match="a: the file shrank"):
        list(inputs.stored_chunks(name, 2, 10))


def test_reading_ahead_ends_with_its_reader():
    before = set(threading.enumerate())
    chunks = inputs.read_ahead(iter(lambda: b"endless", None))
    next(chunks)
    chunks.close()
    wait_until(lambda: set(threading.enumerate()) <= before)


def test_a_large_group_stays_in_one_column():
    stream = [[b"a", *[b"b"] * 5000], [b"b", b"c"]]
    sizes = [len(column) for column in sorting.whole_groups(stream, lambda lines: lines)]
    assert list(filter(None, sizes)) == [1, 5001, 1]


def test_a_counter_shows_what_is_not_zero():
    (counter := MimeCounter()).add("text/css", None, 0)
    assert repr(counter) == "MimeCounter(n_css=1, n_total=1)"
