"""Patience with a server: how often to ask it, and how long to go on after failures."""

import os
import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from cdxtally import messages
from cdxtally.errors import CdxtallyError, InputError

Result = TypeVar("Result")

DEFAULT_RETRIES = 5
DEFAULT_TIMEOUT = 60.0
FIRST_WAIT = 0.5
LONGEST_BACKOFF = 60.0
LONGEST_WAIT = 900.0


def whole_number_from(variable: str, default: int) -> int:
    """A limit on tries or seconds that only an environment variable sets."""
    text = os.environ.get(variable) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise CdxtallyError(f"{variable}: '{text}' is not a whole number; set it again")
    return int(text)


class HttpError(InputError):
    """A request failed. `status` is None if no status came, and `cause` is a few words."""

    def __init__(self, message: str, status: int | None = None, cause: str = "") -> None:
        super().__init__(message)
        self.status, self.cause = status, cause


class PassingError(HttpError):
    """A failure that may be gone next time. `wait` is what the server asked for, in seconds."""

    wait = 0.0


class RateLimit:
    """Keeps the requests of all threads `interval` seconds apart. Set it at any time."""

    def __init__(self, interval: float = 0.0) -> None:
        self.interval = interval
        self._next = 0.0
        self._lock = threading.Lock()

    def wait(self) -> None:
        """Return when it is the caller's turn."""
        while True:
            with self._lock:
                now = time.monotonic()
                if (delay := self._next - now) <= 0:
                    self._next = now + self.interval
                    return
            time.sleep(delay)

    def pause(self, seconds: float) -> None:
        """Give nobody a turn for this long."""
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


class Retries:
    """Counts failures in a row, and sleeps twice as long after each."""

    def __init__(self, limit: int = DEFAULT_RETRIES) -> None:
        self.limit, self.failures = limit, 0

    def progressed(self) -> None:
        self.failures = 0

    def failed(self, error: PassingError, rate: RateLimit | None = None) -> None:
        """Sleep until the next try. If there is none, raise the error as a final one."""
        if self.failures >= self.limit or error.wait > LONGEST_WAIT:
            tried = f" (tried {self.failures + 1} times)" if self.failures else ""
            raise HttpError(f"{error}{tried}", error.status, error.cause) from error
        backoff = min(FIRST_WAIT * 2 ** min(self.failures, 20), LONGEST_BACKOFF)
        delay = max(error.wait, backoff * random.uniform(0.75, 1))  # threads drift apart
        self.failures += 1
        if rate:
            rate.pause(error.wait)
        if delay >= 5:
            messages.note(f"{error.cause}; trying again in {delay:.0f} s")
        time.sleep(delay)


def persist(attempt: Callable[[], Result], back_off: Callable[[PassingError], None]) -> Result:
    """Call `attempt` until it raises no PassingError. `back_off` waits after each, or gives up."""
    while True:
        try:
            return attempt()
        except PassingError as error:
            back_off(error)
