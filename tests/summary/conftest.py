import pytest

from tests.summary.updating import Nightly


@pytest.fixture
def nightly(command):
    return Nightly(command)
