"""The local pool: order, errors, progress, and workers that die."""

import os
import signal
import sys
import threading

import pytest

from cdxtally import messages
from cdxtally.errors import CdxtallyError, InputError
from cdxtally.execution import processes
from cdxtally.execution.workers import open_pool, report_progress

LOCK = threading.Lock()


def grow(size):
    report_progress(size)
    return os.getpid(), b"x" * size


def fail(how):
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    raise InputError("a: b; c") if how == "input" else ValueError(lambda: "cannot be pickled")


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_results_come_in_order_and_workers_end(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)  # elsewhere, workers are not forked
    sizes, steps = [3 << 20, 1, 0, 70_000, *range(20)], []
    with open_pool(3, advance=steps.append) as pool:
        pids, texts = zip(*pool.map(grow, sizes), strict=True)
    assert list(map(len, texts)) == sizes
    assert sorted(steps) == sorted(sizes)
    assert 1 < len(set(pids)) <= 3
    for pid in set(pids):
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.parametrize(
    ("how", "kind", "text"),
    [
        ("input", InputError, "a: b; c"),
        ("killed", CdxtallyError, "worker process was killed"),
        ("odd", RuntimeError, "ValueError"),
    ],
)
def test_a_failure_reaches_the_caller(how, kind, text):
    with pytest.raises(kind, match=text), open_pool(2) as pool:
        list(pool.map(fail, [how] * 3))


def look_around(_):
    return LOCK.locked(), messages.settings()


def test_no_worker_inherits_a_lock_from_another_thread(monkeypatch):
    monkeypatch.undo()
    messages.configure("a-command", quiet=True)
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        with LOCK, open_pool(2) as pool:
            assert list(pool.map(look_around, [0])) == [(False, ("a-command", True))]
    finally:
        done.set()
        messages.configure("cdxtally", quiet=False)


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_worker_that_dies_between_two_tasks(monkeypatch, is_seen):
    def send_too_late(pipe, message):
        kill()
        send(pipe, message)

    def kill():
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)

    send = processes._send
    with pytest.raises(CdxtallyError, match="worker process was killed"), open_pool(2) as pool:
        [(pid, _)] = pool.map(grow, [0])
        kill() if is_seen else monkeypatch.setattr(processes, "_send", send_too_late)
        list(pool.map(grow, [0]))


def test_a_worker_that_exits_never_returns_to_its_parents_code():
    with pytest.raises(CdxtallyError, match="worker process was killed"), open_pool(2) as pool:
        list(pool.map(sys.exit, [0]))
