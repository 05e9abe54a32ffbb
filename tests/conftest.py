import os
from types import SimpleNamespace

import pytest
import requests
from hypothesis import HealthCheck, settings

from cdxtally.__main__ import main
from cdxtally.execution import processes
from tests.support import missing

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    """CI must have all that the tests need, however they ask for it."""
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def forked_workers(monkeypatch):
    """Workers must see what a test has patched, whatever threads earlier tests have left."""
    monkeypatch.setattr(processes, "has_other_threads", lambda: False)


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Like `support.run`, but in this process and in `tmp_path`, which is ten times as quick."""
    monkeypatch.chdir(tmp_path)

    def call(*words, status=0):
        try:
            code = main([*words[0].split(), *map(str, words[1:])])
        except SystemExit as stop:
            code = stop.code
        out, err = capfd.readouterr()
        assert status in (None, code), err
        return SimpleNamespace(status=code, out=out, err=err)

    return call


@pytest.fixture
def opensearch():
    """A real server's address, and the name of an index that is deleted afterwards."""
    if not (url := os.environ.get("CDXTALLY_TEST_OPENSEARCH")):
        missing("CDXTALLY_TEST_OPENSEARCH does not name a server")
    index = f"cdxtally-test-{os.urandom(4).hex()}"
    yield url, index
    requests.delete(f"{url}/{index}", timeout=120)
