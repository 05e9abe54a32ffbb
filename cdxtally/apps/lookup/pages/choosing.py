"""Finds the page among a URL's captures. Often only the record shows that one is something else."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from cdxtally.apps.lookup import hints
from cdxtally.apps.lookup.pages import candidates
from cdxtally.apps.lookup.pages.candidates import Wish
from cdxtally.apps.lookup.pages.fetching import Fetched, RecordFetcher
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.errors import InputError

MOST_REDIRECTS = 20
_CONTENT_RANGE = re.compile(r"bytes[ =]+([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})")


class Severity(IntEnum):
    TRUNCATED = 1
    RANGE = 2
    OTHER_THING = 3


class Flaw(NamedTuple):
    severity: Severity
    text: str  # goes on from "the capture"


class Choice(NamedTuple):
    fetched: Fetched
    flaw: Flaw | None
    passed_over: str = ""  # why a nearer capture was not taken, if that may surprise


def find_flaw(fetched: Fetched) -> Flaw | None:
    """What keeps a capture from being the whole page."""
    record, payload, http = fetched.record, fetched.payload, fetched.http
    if record.type in ("metadata", "conversion"):
        return Flaw(Severity.OTHER_THING, f"is a {record.type} record, and not the page")
    if record.method not in ("", "GET") or fetched.hit.request_key:
        method = record.method or "POST or the like"
        return Flaw(Severity.OTHER_THING, f"is the answer to a {method}, and not the page")
    if http.status == "304":
        return Flaw(Severity.OTHER_THING, "says only that the page was not modified")
    if http.status == "206" and not _is_all(content_range := http.header("Content-Range")):
        return Flaw(Severity.RANGE, f"is only a range ({content_range or 'status 206'})")
    if payload.cut_short and not fetched.redirect:
        # With no body at all, it most likely answers a HEAD whose request was not stored.
        severity = Severity.TRUNCATED if any(payload.chunks()) else Severity.OTHER_THING
        return Flaw(severity, f"is truncated: {payload.cut_short}")
    return None


def _is_all(content_range: str) -> bool:
    found = _CONTENT_RANGE.fullmatch(content_range)
    return found is not None and int(found[1]) == 0 and int(found[2]) + 1 == int(found[3])


def best_of(
    fetcher: RecordFetcher,
    groups: Iterable[list[Hit]],
    refuses: Callable[[Fetched], bool] = lambda _: False,
) -> Choice | None:
    """The first capture that is the whole page, or else the one that comes nearest to that."""
    flawed: list[tuple[Flaw, Fetched]] = []
    for hit, has_rivals in ((hit, len(group) > 1) for group in groups for hit in group):
        try:
            fetched = fetcher.fetch(hit, with_request=has_rivals or bool(flawed))
        except InputError:
            if not flawed or min(flaw for flaw, _ in flawed).severity is Severity.OTHER_THING:
                raise
            continue
        if refuses(fetched):
            continue
        if not (flaw := find_flaw(fetched)):
            return Choice(fetched, None, _first_truncated(flawed))
        flawed.append((flaw, fetched))
    if not flawed:
        return None
    flaw, fetched = min(flawed, key=lambda pair: pair[0].severity)
    return Choice(fetched, flaw)


def _first_truncated(flawed: list[tuple[Flaw, Fetched]]) -> str:
    """A truncated capture may be a newer version than the whole one."""
    for flaw, fetched in flawed:
        if flaw.severity is Severity.TRUNCATED:
            return f"the capture of {fetched.hit.timestamp} {flaw.text}"
    return ""


def choose(fetcher: RecordFetcher, crawls: Sequence[str], wish: Wish) -> Choice:
    if choice := best_of(fetcher, candidates.of_url(fetcher.snapshot, crawls, wish)):
        return choice
    raise InputError(f"the store has no capture of it; {hints.for_url(wish.url)}")


def follow(fetcher: RecordFetcher, crawls: Sequence[str], wish: Wish) -> Iterator[Choice]:
    """A capture, and those that its redirects lead to.

    None is taken twice: `http://a` may redirect to `https://a`, which is a spelling of itself.
    """
    choice: Choice | None = choose(fetcher, crawls, wish)
    seen: set[tuple[str, ...]] = set()

    def is_seen(fetched: Fetched) -> bool:
        return candidates.identity(fetched.hit) in seen

    while choice:
        yield choice
        if not (target := choice.fetched.redirect):
            return
        hit = choice.fetched.hit
        seen.add(candidates.identity(hit))
        if len(seen) > MOST_REDIRECTS:
            raise InputError(f"it redirects over {MOST_REDIRECTS} times; get it without --follow")
        step = Wish(target, wish.at and hit.timestamp[:14], names_capture=False)
        choice = best_of(fetcher, candidates.of_url(fetcher.snapshot, crawls, step), is_seen)
    is_loop = any(candidates.of_url(fetcher.snapshot, crawls, step))
    problem = "and so in a loop" if is_loop else "of which the store has no capture"
    raise InputError(f"it redirects to {target}, {problem}; get it without --follow")
