"""The extraction stage: what an observation shows about round trips and domains."""

from cdxtally.apps.visitor.dois import mentions_doi, mentions_prefix, prefix_of, same_doi
from cdxtally.apps.visitor.outcomes import Outcome, outcome_in, version_for
from cdxtally.apps.visitor.pages import CITE_AS, Claim, LandingPage
from cdxtally.apps.visitor.records import (
    METHODS,
    JsonRecord,
    checked_sample,
    items,
    optional,
    required,
)
from cdxtally.apps.visitor.traces import Step, page_outcome
from cdxtally.apps.visitor.urls import domain_of
from cdxtally.apps.visitor.verdicts import judged

_TRACES = [f"{method}-trace" for method in METHODS]


def extract(observation: JsonRecord) -> JsonRecord:
    sample = checked_sample(required(observation, "sample-input", dict))
    doi = sample["doi"]
    resource_domain = domain_of(optional(observation, "resource-url", str))
    resolved = Outcome.OK if observation.get("resource-url") else Outcome.NO_URL
    methods = {method: _trace_facts(observation, method, doi) for method in METHODS}
    domains = [resource_domain, *methods["http"]["domains"], *methods["browser"]["domains"]]
    without_traces = {name: value for name, value in observation.items() if name not in _TRACES}
    extraction = {
        "version": version_for(methods["http"]["outcome"], methods["browser"]["outcome"]),
        "id": optional(observation, "id", str) or sample["id"],
        "doi": doi,
        "source": sample["source"],
        "prefix": prefix_of(doi),
        "resource": {
            "outcome": outcome_in(observation, "resource-outcome") or resolved,
            "domain": resource_domain,
        },
        **methods,
        "union": {"distinct-domains": _distinct(domains)},
        "observation-input": {**without_traces, **_ends(observation), "sample-input": sample},
    }
    return judged(extraction)


def _ends(observation: JsonRecord) -> JsonRecord:
    """Where the traces end. Another program's observation may say so in the traces alone."""
    return {
        f"{method}-{name}": step.get(name)
        for method in METHODS
        for step in items(observation, f"{method}-trace", dict)[-1:]
        for name in ("url", "status")
    }


def _trace_facts(observation: JsonRecord, method: str, doi: str) -> JsonRecord:
    """The `http` or `browser` section. Only the page where the trace ends is read."""
    steps = items(observation, f"{method}-trace", dict)
    domains = [domain_of(required(step, "url", str)) for step in steps]
    last = steps[-1] if steps else {}
    page = LandingPage(optional(last, "body", str) or "", items(last, CITE_AS, str))
    outcome = outcome_in(observation, f"{method}-outcome")
    # Another program names no outcome, and an earlier release knew fewer.
    if last and outcome in (None, Outcome.OK):
        status = optional(last, "status", int) or (200 if outcome else None)
        outcome = page_outcome(Step(last["url"], status), {}, page)
    return {
        "outcome": outcome,
        "domain": domains[-1] if domains else None,
        "domains": _distinct(domains),
        "redirects-count": max(len(steps) - 1, 0),
        **_doi_roundtrip(page.claims, doi),
        **_prefix_roundtrip(page.claims, prefix_of(doi)),
        "text-doi-matches": mentions_doi(page.text, doi),
        "text-prefix-matches": mentions_prefix(page.text, prefix_of(doi)),
        "json-ld-dois": page.json_ld_dois,
        "json-ld-doi-matches": any(same_doi(named, doi) for named in page.json_ld_dois),
    }


def _doi_roundtrip(claims: list[Claim], doi: str) -> JsonRecord:
    correct = [claim._asdict() for claim in claims if same_doi(claim.doi, doi)]
    incorrect = [claim._asdict() for claim in claims if not same_doi(claim.doi, doi)]
    return {
        "correct-doi-meta-tags": correct,
        "incorrect-doi-meta-tags": incorrect,
        "doi-roundtrip": bool(correct) and not incorrect,
        "doi-roundtrip-result": _result(correct, incorrect),
    }


def _prefix_roundtrip(claims: list[Claim], prefix: str) -> JsonRecord:
    correct = [claim._asdict() for claim in claims if prefix_of(claim.doi) == prefix]
    incorrect = [claim._asdict() for claim in claims if prefix_of(claim.doi) != prefix]
    return {
        "correct-prefix-meta-tags": correct,
        "incorrect-prefix-meta-tags": incorrect,
        "prefix-roundtrip": bool(correct),  # unlike a DOI's, it survives a conflict
        "prefix-roundtrip-result": _result(correct, incorrect),
    }


def _result(correct: list[JsonRecord], incorrect: list[JsonRecord]) -> str:
    if correct:
        return "conflict" if incorrect else "correct"
    return "incorrect" if incorrect else "none"


def _distinct(domains: list[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, domains)))
