"""Taking turns at each host."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from cdxtally.apps.visitor.urls import domain_of


@dataclass
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    members: int = 0


class HostTurns:
    """One turn at a time for each host, with a pause of `delay` seconds after each."""

    def __init__(self, delay: float = 0.0) -> None:
        self._delay = delay
        self._queues: dict[str | None, _Queue] = {}  # of the hosts in use only

    @asynccontextmanager
    async def turn(self, url: str) -> AsyncIterator[None]:
        host = domain_of(url)
        queue = self._queues.setdefault(host, _Queue())
        queue.members += 1
        await queue.lock.acquire()
        try:
            yield
        finally:
            asyncio.get_running_loop().call_later(self._delay, self._pass_on, host)

    def _pass_on(self, host: str | None) -> None:
        queue = self._queues[host]
        queue.lock.release()
        queue.members -= 1
        if not queue.members:
            del self._queues[host]
