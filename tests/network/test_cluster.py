"""cdx-summarize --scheduler, on a real scheduler with two worker processes."""

import gzip
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from distributed import Client

from cdxtally import Options, messages, summarize
from cdxtally.errors import CdxtallyError
from cdxtally.execution import cluster
from cdxtally.execution.workers import open_pool
from tests.servers import Files, dask_cluster, serve, wait_until
from tests.sources.fakes import make_rows
from tests.support import free_port, run

FLAGS = ["--fullhost", "--monthly"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes")
    for number in range(6):
        text = b"".join(make_rows(500, seed=number)) + b"a line to reject\n"
        (folder / f"{number}.cdx.gz").write_bytes(gzip.compress(text))
    (folder / "big.cdx").write_bytes(text * 300)  # enough to be split
    return folder


@pytest.fixture(scope="module")
def dask():
    with dask_cluster() as dask:
        yield dask


class Gate(Files):
    """Holds the first two downloads halfway, so that the workers are in the middle of a task."""

    def __init__(self, folder):
        super().__init__(folder)
        self.held, self.opened = [], threading.Event()

    def __call__(self, request):
        self.held.append(request)
        if request not in self.held[:2]:
            super().__call__(request)
            return
        data = (self.folder / request.route[1:]).read_bytes()
        request.start(200, {"Content-Length": len(data)})
        request.wfile.write(data[:2000])
        self.opened.wait()
        request.wfile.write(data[2000:])


def run_with_accident(folder, dask, workers, accident, **options):
    gate = Gate(folder)
    with serve(gate) as url, ThreadPoolExecutor() as background:
        names = [f"{url}/{number}.cdx.gz" for number in range(6)]
        words = ["cdx-summarize", *names, *FLAGS, "--scheduler", dask.address]
        running = background.submit(run, *words, **options)
        try:
            wait_until(lambda: len(gate.held) >= workers or running.done())
            accident()
        finally:
            gate.opened.set()
        return running.result(), len(gate.held)


def test_the_same_bytes_as_a_local_run(folder, dask, tmp_path):
    results = []
    for where in [], ["--scheduler", dask.address]:
        files = ["--stats", tmp_path / "stats", "--rejects", tmp_path / "rejects"]
        done = run("cdx-summarize", folder, "-", *FLAGS, *files, *where, stdin=make_rows(1)[0])
        assert ("a pipe is read here" in done.err) == bool(where)
        said = [line for line in done.err.splitlines() if "a pipe is read here" not in line]
        results.append([done.out, said, *(path.read_bytes() for path in files[1::2])])
    assert results[0] == results[1]
    assert "big.cdx" in next(line for line in said if "count twice" in line)


def test_an_update_knows_its_batches(folder, dask, tmp_path):
    words = ["cdx-summarize", "--update", "total", "--scheduler", dask.address]
    refused = run(*words, "--keep-going", folder, cwd=tmp_path, status=3)
    assert "big.cdx: it has grown" in refused.err
    run(*words, "--remove", folder / "5.cdx.gz", cwd=tmp_path)
    rest = run("cdx-summarize", *(folder / f"{number}.cdx.gz" for number in range(5)))
    assert (tmp_path / "total").read_text() == rest.out


def test_an_error_in_a_worker_is_one_line(dask, tmp_path):
    (tmp_path / "cut.cdx.gz").write_bytes(gzip.compress(b"".join(make_rows(99)))[:-20])
    done = run("cdx-summarize", "cut.cdx.gz", "--scheduler", dask.address, cwd=tmp_path, status=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert "cut.cdx.gz: the gzip data is cut off" in done.err


def test_workers_of_another_version_are_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0")
    with pytest.raises(CdxtallyError, match="on every node"), open_pool(1, dask.address):
        pass


def test_a_scheduler_without_the_package_is_refused(dask, monkeypatch):
    ask = Client.run_on_scheduler
    monkeypatch.setattr(Client, "run_on_scheduler", lambda client, f, _: ask(client, f, "absent"))
    with pytest.raises(CdxtallyError, match="scheduler has no cdx"), open_pool(1, dask.address):
        pass


def test_workers_that_come_late_are_waited_for(dask, monkeypatch):
    real, early = Client.nthreads, [{}]
    monkeypatch.setattr(Client, "nthreads", lambda client: early.pop() if early else real(client))
    with open_pool(1, dask.address) as pool:
        assert pool.width == 2


def test_the_progress_bar_reaches_its_end(folder, dask, monkeypatch, tmp_path):
    steps = []
    monkeypatch.setattr(messages, "shows_progress", lambda: True)
    monkeypatch.setattr(messages, "progress", lambda total: nullcontext(steps.append))
    summarize(folder, tmp_path / "out", Options(scheduler=dask.address))
    assert sum(steps) == sum(path.stat().st_size for path in folder.iterdir())


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(CdxtallyError, match="no Dask scheduler answers"), open_pool(1, address):
        pass


@pytest.mark.parametrize("address", ["127.0.0.1", "nonsense://127.0.0.1", "127.0.0.1:port"])
def test_a_bad_address_is_one_line(folder, address):
    [said] = run("cdx-summarize", folder, "--scheduler", address, status=1).err.splitlines()
    assert said.endswith("write tcp://HOST:PORT")


@pytest.mark.parametrize("level", [logging.NOTSET, logging.INFO, 25, logging.CRITICAL])
def test_a_program_gets_its_logging_back(level):
    logger, levels = logging.Logger("program", 1), range(1, logging.CRITICAL + 1)
    logging.disable(level)
    try:
        with pytest.raises(CdxtallyError), open_pool(1, "127.0.0.1:port"):
            pass
        assert list(filter(logger.isEnabledFor, levels)) == list(levels[level:])
    finally:
        logging.disable(logging.NOTSET)


def test_a_worker_and_then_the_scheduler_are_killed_halfway(folder):
    expected = run("cdx-summarize", *sorted(folder.glob("*.gz")), *FLAGS).stdout
    with dask_cluster() as dask:
        done, downloads = run_with_accident(folder, dask, 2, dask.workers[0].kill)
        assert done.stdout == expected
        assert downloads > 6

        done, _ = run_with_accident(folder, dask, 1, dask.scheduler.kill, status=1)
        assert (done.out, done.err.count("\n")) == ("", 1)
        assert "scheduler went away" in done.err


def test_a_cluster_that_loses_all_its_workers(monkeypatch):
    def fails(words, task):
        with pytest.raises(CdxtallyError, match=words), open_pool(1, dask.address) as pool:
            list(pool.map(task, [1]))

    with dask_cluster(env={"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}) as dask:
        fails("killed every worker", os._exit)
        monkeypatch.setenv(cluster.WAIT_VARIABLE, "0")
        with pytest.raises(CdxtallyError, match="no workers"), open_pool(1, dask.address) as pool:
            dask.workers[0].kill()
            dask.workers[1].kill()
            with Client(dask.address, set_as_default=False) as client:
                wait_until(lambda: not client.nthreads())
            list(pool.map(abs, [1]))
        fails("no workers", abs)
