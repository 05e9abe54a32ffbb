"""What each extraction adds to the aggregations.

A tally maps the path of each number in the aggregate to that number, so tallies add up, and
their size depends on the distinct domains and prefixes alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cdxtally.apps.visitor.dois import prefix_of
from cdxtally.apps.visitor.outcomes import Outcome, outcome_in
from cdxtally.apps.visitor.records import METHODS, JsonRecord, damaged, items, optional, required
from cdxtally.apps.visitor.verdicts import judged

Path = tuple[str, ...]
PathCounts = Counter[Path]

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
    obstacle: str | None  # which made the visit inconclusive
    broken: bool


def facts_of(extraction: JsonRecord) -> Facts:
    if "broken" not in extraction:  # an earlier release wrote it
        extraction = judged(extraction)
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
        optional(extraction, "inconclusive", str),
        required(extraction, "broken", bool),
    )


def tally_of(groups: Iterable[Mapping[Facts, int]]) -> PathCounts:
    """Equal facts are counted together first, since each raises some twenty numbers."""
    tally = PathCounts()
    waiting: Counter[Facts] = Counter()
    for group in groups:
        waiting.update(group)
        if len(waiting) >= _MOST_WAITING:
            _spread(waiting, tally)
    _spread(waiting, tally)
    return tally


def _end(section: JsonRecord) -> End:
    tags = items(section, "correct-doi-meta-tags", dict)
    tags = tags + items(section, "incorrect-doi-meta-tags", dict)
    return End(
        outcome_in(section, "outcome") or "not-tried",
        optional(section, "domain", str),
        frozenset([prefix_of(required(tag, "doi", str)) for tag in tags]),
    )


def _method(best: JsonRecord, roundtrip: str) -> str:
    method = optional(best, roundtrip, str) or NO_METHOD
    if method not in BEST_METHODS:
        raise damaged(roundtrip)
    return method


def _spread(waiting: Counter[Facts], tally: PathCounts) -> None:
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

    if facts.obstacle:
        yield from _trouble_paths("inconclusive", facts, facts.obstacle)
        return
    if facts.broken:
        claims = facts.http.claimed_prefixes or facts.browser.claimed_prefixes
        yield from _trouble_paths("broken", facts, "claims-a-doi" if claims else "claims-nothing")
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
    if domain := _landing_domain(facts, method):
        yield section, domain, "best-roundtrip-counts", method
        yield section, domain, "prefixes", facts.prefix, method


def _trouble_paths(section: str, facts: Facts, reason: str) -> Iterator[Path]:
    if domain := _landing_domain(facts, NO_METHOD):
        yield section, domain, "total"
        yield section, domain, "reason-counts", reason


def _landing_domain(facts: Facts, method: str) -> str | None:
    """A sample counts where its best method ended. With none, as far as any method got."""
    browser_got_further = facts.browser.outcome == Outcome.OK or facts.obstacle
    browser_first = method == "browser" or (method == NO_METHOD and browser_got_further)
    first, second = (facts.browser, facts.http) if browser_first else (facts.http, facts.browser)
    return first.domain or second.domain or facts.resource.domain
