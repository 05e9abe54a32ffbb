import os

import pytest

from cdxtally import messages
from tests.visitor.web import open_web


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """A developer's settings would point the tests at real services."""
    for name in list(os.environ):
        if name.startswith(("VISITOR_", "GLOBAL_KAFKA_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    messages.configure("doi-visit", quiet=False)  # some warnings come once in a process


@pytest.fixture
def web():
    with open_web() as opened:
        yield opened
