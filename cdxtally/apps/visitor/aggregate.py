"""The aggregate as a JSON document: made from a tally, and read back into one."""

from collections.abc import Iterator
from typing import Any

from cdxtally.apps.visitor.records import VERSION, JsonRecord, at_place, damaged, decode
from cdxtally.apps.visitor.tallying import BEST_METHODS, Path, PathCounts
from cdxtally.apps.visitor.verdicts import ROUNDTRIPS
from cdxtally.io.inputs import read_chunks
from cdxtally.io.lines import as_utf8
from cdxtally.names import shown

DOMAIN_SECTIONS = ("resource-domains", "http-domains", "browser-domains", "union-domains")
TROUBLES = ("inconclusive", "broken")
_REQUIRED = ("prefixes", *DOMAIN_SECTIONS, *ROUNDTRIPS)  # earlier releases wrote no more
SECTIONS = (*_REQUIRED, *TROUBLES)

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
    **{section: [(None, "total"), (None, "reason-counts", None)] for section in TROUBLES},
}
_DEEPEST = 5


def render(tally: PathCounts) -> JsonRecord:
    """The aggregate. The same extractions give the same bytes, in whatever order they came."""
    aggregate: JsonRecord = {"version": VERSION, "samples": 0, "outcome-counts": {}}
    aggregate |= {section: {} for section in SECTIONS}
    for path in sorted(tally):
        node = aggregate
        for depth, name in enumerate(path[:-1], 1):
            if name not in node:
                node[name] = _blank(path[0], depth)
            node = node[name]
        node[path[-1]] = tally[path]
    return aggregate


def _blank(section: str, depth: int) -> JsonRecord:
    """A new part of the aggregate, with the fields that are there even when nothing is counted."""
    if depth == 2 and section == "prefixes":
        return {"total": 0, "source-counts": {}}
    if depth == 2 and section in DOMAIN_SECTIONS:
        return {"total": 0, "source-counts": {}, "prefix-counts": {}}
    if depth == 2 and section in ROUNDTRIPS:
        return {"best-roundtrip-counts": dict.fromkeys(BEST_METHODS, 0), "prefixes": {}}
    if depth == 2 and section in TROUBLES:
        return {"total": 0, "reason-counts": {}}
    if depth == 4 and section in ROUNDTRIPS:
        return dict.fromkeys(BEST_METHODS, 0)
    return {}


def parse_aggregate(text: str | bytes) -> PathCounts:
    """The inverse of `render`."""
    aggregate = decode(text, "aggregate")
    tally = PathCounts()
    for part, shapes in _SHAPES.items():
        if part not in _REQUIRED and part not in aggregate:
            continue
        for path, count in _numbers(aggregate.get(part), (part,)):
            if not any(_fits(path[1:], shape) for shape in shapes):
                raise damaged("/".join(path))
            tally[path] = count
    return +tally


def read_aggregate(name: str) -> PathCounts:
    """Not by lines: the one line of a large aggregate is longer than their limit."""
    text = b"".join(as_utf8(shown(name), read_chunks(name)))
    with at_place(shown(name)):
        return parse_aggregate(text)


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
