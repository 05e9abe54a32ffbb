"""The content-heuristics artifact: which domains are worth a round trip, and by which method."""

from collections.abc import Mapping

from cdxtally.apps.visitor.aggregate import DOMAIN_SECTIONS
from cdxtally.apps.visitor.records import VERSION, JsonRecord
from cdxtally.apps.visitor.tallying import BEST_METHODS
from cdxtally.apps.visitor.verdicts import ROUNDTRIPS

# `low` is the least rate at which a domain is recommended. It bounds no class.
THRESHOLDS = {"low": 0.25, "medium": 0.5, "high": 0.75}
CLASSES = ("zero", "low", "medium", "high", "full")

MethodCounts = Mapping[str, int]  # samples by their best method


def content_heuristics(aggregate: JsonRecord) -> JsonRecord:
    roundtrips = aggregate["doi-roundtrip"]
    domains = {domain for name in (*DOMAIN_SECTIONS, *ROUNDTRIPS) for domain in aggregate[name]}
    return {
        "version": VERSION,
        "artifact": "content-heuristics",
        "samples": aggregate["samples"],
        "thresholds": THRESHOLDS,
        "prefixes": sorted(aggregate["prefixes"]),
        "all-domains": sorted(domains),
        "roundtrip-domains": _classified(roundtrips),
        "prefix-roundtrip-domains": _classified(aggregate["prefix-roundtrip"]),
        "inconclusive-domains": sorted(aggregate["inconclusive"].keys() - roundtrips.keys()),
        "broken-domains": sorted(aggregate["broken"]),
        "recommended-domains": [
            domain
            for domain, entry in sorted(roundtrips.items())
            if _rate(entry["best-roundtrip-counts"]) >= THRESHOLDS["low"]
        ],
        "methods": {
            domain: {prefix: _advice(counts) for prefix, counts in entry["prefixes"].items()}
            for domain, entry in sorted(roundtrips.items())
        },
    }


def domain_list(artifact: JsonRecord, recommended: bool = False) -> bytes:
    """One domain a line, in byte order."""
    domains = artifact["recommended-domains" if recommended else "all-domains"]
    return "".join(f"{domain}\n" for domain in domains).encode(errors="backslashreplace")


def roundtrip_class(counts: MethodCounts) -> str:
    rate = _rate(counts)
    if rate == 0:
        return "zero"
    if rate == 1:
        return "full"
    if rate >= THRESHOLDS["high"]:
        return "high"
    return "medium" if rate >= THRESHOLDS["medium"] else "low"


def _samples(counts: MethodCounts) -> int:
    return sum(counts[method] for method in BEST_METHODS)


def _rate(counts: MethodCounts) -> float:
    successes = counts["http"] + counts["browser"]
    return successes / _samples(counts) if successes else 0.0


def _classified(roundtrips: JsonRecord) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {name: [] for name in CLASSES}
    for domain, entry in sorted(roundtrips.items()):
        classes[roundtrip_class(entry["best-roundtrip-counts"])].append(domain)
    return classes


def _advice(counts: MethodCounts) -> JsonRecord:
    """The method that was best most often (the cheaper on a tie), and the rate of success."""
    preferred = "browser" if counts["browser"] > counts["http"] else "http"
    return {
        "preferred-method": preferred if counts[preferred] else None,
        "proportion": _rate(counts),
        "samples": _samples(counts),
    }
