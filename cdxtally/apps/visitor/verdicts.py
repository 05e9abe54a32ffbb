"""What a visit proves. One that was kept from the page proves nothing; an error page is broken."""

from typing import NamedTuple

from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.apps.visitor.records import METHODS, JsonRecord, optional, required

ROUNDTRIPS = ("doi-roundtrip", "prefix-roundtrip")

_OBSTACLES = (
    Outcome.RATE_LIMITED,
    Outcome.ROBOTS_DISALLOWED,
    Outcome.ROBOTS_ERROR,
    Outcome.CONSENT_WALL,
    Outcome.BOT_CHALLENGE,
    Outcome.PRIVATE_ADDRESS,
    Outcome.BROWSER_CRASH,
)
# Statuses that are about the visitor or the moment, and not about the page.
_REFUSALS = {
    429: Outcome.RATE_LIMITED.value,
    **dict.fromkeys((401, 402, 403, 407, 451), "access-denied"),
    **dict.fromkeys((408, 502, 503, 504), "unavailable"),
}


class Ending(NamedTuple):
    """How one method fared."""

    url: str | None
    obstacle: str | None
    broken: bool
    arrived: bool  # at the landing page itself
    claims: bool


def judged(extraction: JsonRecord) -> JsonRecord:
    """An extraction with `best`, `inconclusive` and `broken`, and no round trip on an error page.

    It needs nothing that the extractions of earlier releases lack, so it upgrades those too.
    """
    observation = required(extraction, "observation-input", dict)
    sections = {method: required(extraction, method, dict) for method in METHODS}
    http, browser = endings = [_ending(observation, *named) for named in sections.items()]
    for method, ending in zip(METHODS, endings, strict=True):
        if ending.broken:
            sections[method] = sections[method] | dict.fromkeys(ROUNDTRIPS, False)
    broken = (http.broken or browser.broken) and not (http.arrived or browser.arrived)
    best = {
        roundtrip: next((method for method in METHODS if sections[method].get(roundtrip)), None)
        for roundtrip in ROUNDTRIPS
    }
    inconclusive = None if broken else _obstacle(http, browser)
    return {**extraction, **sections, "best": best, "inconclusive": inconclusive, "broken": broken}


def _ending(observation: JsonRecord, method: str, section: JsonRecord) -> Ending:
    outcome = optional(section, "outcome", str)
    status = optional(observation, f"{method}-status", int)
    claims = bool(section.get("correct-doi-meta-tags") or section.get("incorrect-doi-meta-tags"))
    refusal = outcome if outcome in _OBSTACLES else _REFUSALS.get(status or 0)
    broken = not refusal and (outcome == Outcome.HTTP_ERROR or (status or 0) >= 400)
    obstacle = None if claims else refusal  # paywalls send the landing page with their 401 or 403
    arrived = not broken and not obstacle and (claims or outcome == Outcome.OK)
    return Ending(optional(observation, f"{method}-url", str), obstacle, broken, arrived, claims)


def _obstacle(http: Ending, browser: Ending) -> str | None:
    if browser.arrived:
        return None
    if not http.arrived:
        return browser.obstacle or http.obstacle
    # A site that shows HTTP its page and turns browsers away must keep its failures, or only its
    # successes would count. That does not hold if the page led on, or the refusal will pass.
    passing = browser.obstacle in (Outcome.RATE_LIMITED, Outcome.BROWSER_CRASH, "unavailable")
    return browser.obstacle if not http.claims and (passing or browser.url != http.url) else None
