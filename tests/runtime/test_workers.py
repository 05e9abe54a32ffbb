"""The local pool: order, errors, progress, and workers that die."""

import os
import signal
import sys

import pytest

from cdxtally.errors import CdxtallyError, InputError
from cdxtally.execution.workers import open_pool, report_progress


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
