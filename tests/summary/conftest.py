import pytest

from tests.summary.updating import Nightly


@pytest.fixture
def nightly(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return Nightly(capfd)
