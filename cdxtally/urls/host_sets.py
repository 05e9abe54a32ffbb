"""A list of hosts, held so that a batch can be tested against it and a worker can be sent it."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from typing import Any, NamedTuple

from cdxtally import messages
from cdxtally.names import Names, as_names, shown
from cdxtally.native.columns import Column, Mask, either, lines_of, sort, take
from cdxtally.native.groups import Dictionary, dictionary_of
from cdxtally.native.texts import changes, last_fields, render


class HostSet(NamedTuple):
    lines: bytes  # sorted, and each once
    sha256: str  # of those
    depths: tuple[int, ...]  # how many labels they have

    def __hash__(self) -> int:
        return hash(self.sha256)

    def covers(self, hosts: Column) -> Mask:
        """The hosts that are listed, or lie below one that is."""
        known = _dictionary(self)
        masks = (known.holds(last_fields(hosts, b".", depth)) for depth in self.depths)
        return reduce(either, masks, bytes(len(hosts)))

    def description(self) -> dict[str, Any]:
        return {"hosts": self.lines.count(b"\n"), "sha256": self.sha256}


def read_host_set(lists: Names) -> HostSet | None:
    """The hosts of some files or URLs together, or None if none is named."""
    if not (names := [] if lists is None else as_names(lists)):
        return None
    return as_host_set(host for name in names for host in _listed(name))


def _listed(name: str) -> Iterator[str]:
    from cdxtally.urls.host_lists import read_hosts

    host = None
    for host in read_hosts(name):
        yield host
    if host is None:
        messages.warn(f"{shown(name)}: the list has no hosts")


def as_host_set(names: Iterable[str]) -> HostSet:
    """From hosts in their normal spelling."""
    from hashlib import sha256

    text, depths = bytearray(), set()
    for host in names:
        text += host.encode() + b"\n"
        depths.add(host.count(".") + 1)
    hosts = sort(lines_of([bytes(text)]))
    lines = render([take(hosts, changes(hosts)), b"\n"])
    return HostSet(lines, sha256(lines).hexdigest(), tuple(sorted(depths)))


@lru_cache(2)  # those to keep, and those to leave out
def _dictionary(hosts: HostSet) -> Dictionary:
    return dictionary_of(lines_of([hosts.lines]))
