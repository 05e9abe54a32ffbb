"""The aggregation stage: extractions counted by prefix and by domain.

A tally maps the path of each number in the aggregate to that number, so tallies add up, and
their size depends on the distinct domains and prefixes alone.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from cdxtally.runtime.inputs import shown
from cdxtally.runtime.lines import read_lines
from cdxtally.visitor.dois import prefix_of
from cdxtally.visitor.outcomes import Outcome
from cdxtally.visitor.records import (
    METHODS,
    VERSION,
    Record,
    at_place,
    damaged,
    decode,
    items,
    optional,
    required,
)

Path = tuple[str, ...]
Tally = Counter[Path]

NO_METHOD = "NULL"
BEST_METHODS = (*METHODS, NO_METHOD)
# Each section, with the methods whose pages speak for a domain there.
DOMAIN_SECTIONS = {
    "resource-domains": METHODS,
    "http-domains": ("http",),
    "browser-domains": ("browser",),
    "union-domains": METHODS,
}
ROUNDTRIPS = ("doi-roundtrip", "prefix-roundtrip")
SECTIONS = ("prefixes", *DOMAIN_SECTIONS, *ROUNDTRIPS)

# The paths below each part of an aggregate. None stands for any name.
_SHAPES: dict[str, list[tuple[str | None, ...]]] = {
    "samples": [()],
    "outcome-counts": [(None, None)],
    "prefixes": [(None, "total"), (None, "source-counts", None)],
    **{
        section: [(None, "total"), (None, "source-counts", None), (None, "prefix-counts", None)]
        for section in DOMAIN_SECTIONS
    },
    **{
        section: [(None, "best-roundtrip-counts", None), (None, "prefixes", None, None)]
        for section in ROUNDTRIPS
    },
}
_DEEPEST = 5


def counted_paths(extraction: Record) -> list[Path]:
    """The numbers that one extraction raises, each by one."""
    prefix = required(extraction, "prefix", str)
    sample = required(required(extraction, "observation-input", dict), "sample-input", dict)
    source = required(sample, "source", str)
    parts = {name: required(extraction, name, dict) for name in ("resource", *METHODS)}
    paths: list[Path] = [
        ("samples",),
        ("prefixes", prefix, "total"),
        ("prefixes", prefix, "source-counts", source),
    ]

    reached = []
    for name, part in parts.items():
        paths.append(("outcome-counts", name, optional(part, "outcome", str) or "not-tried"))
        if domain := optional(part, "domain", str):
            reached.append((f"{name}-domains", domain))
    union = required(extraction, "union", dict)
    reached += [("union-domains", domain) for domain in set(items(union, "distinct-domains", str))]

    claimed = {method: _claimed_prefixes(parts[method]) for method in METHODS}
    for section, domain in reached:
        paths += [(section, domain, "total"), (section, domain, "source-counts", source)]
        claims: set[str] = set()
        for method in DOMAIN_SECTIONS[section]:
            if parts[method].get("domain") == domain:  # a redirector claims nothing
                claims |= claimed[method]
        paths += [(section, domain, "prefix-counts", claim) for claim in claims]

    best = required(extraction, "best", dict)
    for roundtrip in ROUNDTRIPS:
        method = optional(best, roundtrip, str) or NO_METHOD
        if method not in BEST_METHODS:
            raise damaged(roundtrip)
        if domain := _landing_domain(parts, method):
            paths.append((roundtrip, domain, "best-roundtrip-counts", method))
            paths.append((roundtrip, domain, "prefixes", prefix, method))
    return paths


def _claimed_prefixes(part: Record) -> set[str]:
    tags = items(part, "correct-doi-meta-tags", dict) + items(part, "incorrect-doi-meta-tags", dict)
    return {prefix_of(required(tag, "doi", str)) for tag in tags}


def _landing_domain(parts: dict[str, Record], method: str) -> str | None:
    """Where the best method ended. With none, as far as any got, so that failures count too."""
    if method != NO_METHOD:
        order = [method]
    elif parts["browser"].get("outcome") == Outcome.OK:
        order = ["browser", "http", "resource"]
    else:
        order = ["http", "browser", "resource"]
    return next(filter(None, (parts[name].get("domain") for name in order)), None)


def render(tally: Tally) -> Record:
    """The aggregate. The same extractions give the same bytes, in whatever order they came."""
    aggregate: Record = {"version": VERSION, "samples": 0, "outcome-counts": {}}
    aggregate |= {section: {} for section in SECTIONS}
    for path in sorted(tally):
        node = aggregate
        for depth, name in enumerate(path[:-1], 1):
            if name not in node:
                node[name] = _blank(path[0], depth)
            node = node[name]
        node[path[-1]] = tally[path]
    return aggregate


def _blank(section: str, depth: int) -> Record:
    """A new part of the aggregate, with the fields that are there even when nothing is counted."""
    if depth == 2 and section == "prefixes":
        return {"total": 0, "source-counts": {}}
    if depth == 2 and section in DOMAIN_SECTIONS:
        return {"total": 0, "source-counts": {}, "prefix-counts": {}}
    if depth == 2 and section in ROUNDTRIPS:
        return {"best-roundtrip-counts": dict.fromkeys(BEST_METHODS, 0), "prefixes": {}}
    if depth == 4 and section in ROUNDTRIPS:
        return dict.fromkeys(BEST_METHODS, 0)
    return {}


def parse_aggregate(text: str | bytes) -> Tally:
    """The inverse of `render`."""
    aggregate = decode(text, "aggregate")
    tally = Tally()
    for part, shapes in _SHAPES.items():
        if part not in SECTIONS and part not in aggregate:
            continue
        for path, count in _numbers(aggregate.get(part), (part,)):
            if not any(_fits(path[1:], shape) for shape in shapes):
                raise damaged("/".join(path))
            tally[path] = count
    return +tally


def read_aggregate(name: str) -> Tally:
    text = "\n".join(line for _, line in read_lines(name))
    return at_place(shown(name), lambda: parse_aggregate(text))


def _numbers(node: Any, path: Path) -> Iterator[tuple[Path, int]]:
    if isinstance(node, dict) and len(path) < _DEEPEST:
        for name, child in node.items():
            yield from _numbers(child, (*path, name))
    elif type(node) is int and node >= 0:
        yield path, node
    else:
        raise damaged("/".join(path))


def _fits(path: Path, shape: tuple[str | None, ...]) -> bool:
    if len(path) != len(shape):
        return False
    return all(wanted in (None, name) for name, wanted in zip(path, shape, strict=True))
