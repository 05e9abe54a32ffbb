import pytest

from cdxtally.net import retries


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the code would have slept, on a clock that only sleeping moves."""

    class Clock(list):
        sleep = list.append

        def monotonic(self):
            return sum(self)

    monkeypatch.setattr(retries, "time", clock := Clock())
    return clock
