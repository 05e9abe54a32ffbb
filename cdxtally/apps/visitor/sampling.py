"""Spreading samples over a registry's members or prefixes, so that small publishers show too."""

import math
import random
from collections.abc import Iterator

from cdxtally import messages
from cdxtally.apps.visitor.records import JsonRecord, new_sample
from cdxtally.apps.visitor.registries import Groups, Registry
from cdxtally.net.retries import HttpError

LEAST_SHARE, LARGEST_SHARE = 10, 100  # Crossref gives no more than 100 at a time
_MOST_FAILURES = 5  # in a row


def sample_round(registry: Registry, groups: Groups) -> Iterator[JsonRecord]:
    """Some DOIs of every group: 100 of the largest, and of the others in proportion."""
    largest = max((size or 0 for size in groups.values()), default=0) or 1
    drawer = _Drawer(registry)
    for group in _shuffled(groups):
        share = max(LEAST_SHARE, LARGEST_SHARE * (groups[group] or 0) // largest)
        yield from drawer.draw(group, share, share, seen=set())
    drawer.finish()


def sample_count(registry: Registry, groups: Groups, count: int) -> Iterator[JsonRecord]:
    """`count` different DOIs, shared as evenly as the groups' sizes allow."""
    seen: set[str] = set()
    drawer = _Drawer(registry)
    taken = dict.fromkeys(_shuffled(groups), 0)  # of the groups that may have more
    while taken and len(seen) < count:
        for groups_left, group in zip(range(len(taken), 0, -1), list(taken), strict=True):
            if len(seen) == count:
                break
            share = math.ceil((count - len(seen)) / groups_left)
            # Enough that the DOIs which we have already cannot fill the reply.
            asked = min(LARGEST_SHARE, share + taken[group])
            samples = drawer.draw(group, asked, share, seen)
            taken[group] += len(samples)
            if not samples or taken[group] == groups[group]:
                del taken[group]
            yield from samples
    drawer.finish()
    if len(seen) < count:
        messages.warn(f"the registry gave only {len(seen)} of the {count} DOIs asked for")


def _shuffled(groups: Groups) -> list[str]:
    return random.sample(list(groups), len(groups))


class _Drawer:
    """Goes on when one group's request fails, but not when they all do."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._failures: list[HttpError] = []  # since the last success
        self._succeeded = False

    def draw(self, group: str, asked: int, kept: int, seen: set[str]) -> list[JsonRecord]:
        try:
            dois = self._registry.random_dois(group, asked)
        except HttpError as error:
            self._failures.append(error)
            if len(self._failures) >= _MOST_FAILURES:
                raise
            messages.warn(f"{group} is left out of the sample: {error}")
            return []
        self._failures, self._succeeded = [], True
        fresh = [doi for doi in dict.fromkeys(dois) if doi not in seen][:kept]
        seen.update(fresh)
        return [new_sample(doi, self._registry.source) for doi in fresh]

    def finish(self) -> None:
        if self._failures and not self._succeeded:
            raise self._failures[-1]
