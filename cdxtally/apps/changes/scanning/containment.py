"""Whatever one page does to the parsers, it costs a flagged row and the run goes on."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from cdxtally.apps.changes.model import Unreadable

CPU_SECONDS = 30.0


@contextmanager
def contained() -> Iterator[None]:
    """Turn any failure of the block into Unreadable, and so too its running for too long."""

    def give_up(*_: object) -> None:
        raise Unreadable(f"it took more than {CPU_SECONDS:g} seconds")

    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread may set a timer
            before = signal.signal(signal.SIGVTALRM, give_up)
            stack.callback(signal.signal, signal.SIGVTALRM, before)
            stack.callback(signal.setitimer, signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
        try:
            yield
        except Unreadable:
            raise
        except Exception as error:
            raise Unreadable(f"{type(error).__name__}: {error}") from error
