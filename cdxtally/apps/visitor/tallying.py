"""What each extraction adds to the seven aggregations.

A tally maps the path of each number in the aggregate to that number, so tallies add up, and
their size depends on the distinct domains and prefixes alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cdxtally.apps.visitor.dois import prefix_of
from cdxtally.apps.visitor.outcomes import Outcome, outcome_in
from cdxtally.apps.visitor.records import METHODS, Record, damaged, items, optional, required

Path = tuple[str, ...]
Tally = Counter[Path]

NO_METHOD = "NULL"
BEST_METHODS = (*METHODS, NO_METHOD)
_MOST_WAITING = 20_000  # distinct facts, before they are spread over their paths


class End(NamedTuple):
    """Where the resolver, the HTTP trace or the browser got to."""

    outcome: str
    domain: str | None
    claimed_prefixes: frozenset[str]


class Facts(NamedTuple):
    """All that is counted of an extraction. The DOIs of one publisher mostly share them."""

    prefix: str
    source: str
    resource: End
    http: End
    browser: End
    domains: frozenset[str]
    best_for_doi: str
    best_for_prefix: str


def facts_of(extraction: Record) -> Facts:
    sample = required(required(extraction, "observation-input", dict), "sample-input", dict)
    best = required(extraction, "best", dict)
    return Facts(
        required(extraction, "prefix", str),
        required(sample, "source", str),
        _end(required(extraction, "resource", dict)),
        _end(required(extraction, "http", dict)),
        _end(required(extraction, "browser", dict)),
        frozenset(items(required(extraction, "union", dict), "distinct-domains", str)),
        _method(best, "doi-roundtrip"),
        _method(best, "prefix-roundtrip"),
    )


def tally_of(groups: Iterable[Mapping[Facts, int]]) -> Tally:
    """Equal facts are counted together first, since each raises some twenty numbers."""
    tally = Tally()
    waiting: Counter[Facts] = Counter()
    for group in groups:
        waiting.update(group)
        if len(waiting) >= _MOST_WAITING:
            _spread(waiting, tally)
    _spread(waiting, tally)
    return tally


def _end(section: Record) -> End:
    tags = items(section, "correct-doi-meta-tags", dict)
    tags = tags + items(section, "incorrect-doi-meta-tags", dict)
    return End(
        outcome_in(section, "outcome") or "not-tried",
        optional(section, "domain", str),
        frozenset([prefix_of(required(tag, "doi", str)) for tag in tags]),
    )


def _method(best: Record, roundtrip: str) -> str:
    method = optional(best, roundtrip, str) or NO_METHOD
    if method not in BEST_METHODS:
        raise damaged(roundtrip)
    return method


def _spread(waiting: Counter[Facts], tally: Tally) -> None:
    for facts, count in waiting.items():
        for path in _paths(facts):
            tally[path] += count
    waiting.clear()


def _paths(facts: Facts) -> Iterator[Path]:
    yield ("samples",)
    yield "outcome-counts", "resource", facts.resource.outcome
    yield "outcome-counts", "http", facts.http.outcome
    yield "outcome-counts", "browser", facts.browser.outcome
    yield "prefixes", facts.prefix, "total"
    yield "prefixes", facts.prefix, "source-counts", facts.source

    both = facts.http, facts.browser
    yield from _domain_paths("resource-domains", facts.resource.domain, facts.source, both)
    yield from _domain_paths("http-domains", facts.http.domain, facts.source, [facts.http])
    yield from _domain_paths("browser-domains", facts.browser.domain, facts.source, [facts.browser])
    for domain in facts.domains:
        yield from _domain_paths("union-domains", domain, facts.source, both)

    yield from _roundtrip_paths("doi-roundtrip", facts, facts.best_for_doi)
    yield from _roundtrip_paths("prefix-roundtrip", facts, facts.best_for_prefix)


def _domain_paths(
    section: str, domain: str | None, source: str, ends: Iterable[End]
) -> Iterator[Path]:
    if not domain:
        return
    yield section, domain, "total"
    yield section, domain, "source-counts", source
    # Only the pages that a domain served speak for it: a redirector claims nothing.
    own_pages = [end for end in ends if end.domain == domain]
    for prefix in {prefix for end in own_pages for prefix in end.claimed_prefixes}:
        yield section, domain, "prefix-counts", prefix


def _roundtrip_paths(section: str, facts: Facts, method: str) -> Iterator[Path]:
    """A sample counts where its best method ended. With none, as far as any method got."""
    browser_first = method == "browser" or (
        method == NO_METHOD and facts.browser.outcome == Outcome.OK
    )
    first, second = (facts.browser, facts.http) if browser_first else (facts.http, facts.browser)
    if domain := first.domain or second.domain or facts.resource.domain:
        yield section, domain, "best-roundtrip-counts", method
        yield section, domain, "prefixes", facts.prefix, method
