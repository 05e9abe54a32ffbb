"""A trace: the URLs on the way to a landing page, and the rules that both methods share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cdxtally.apps.visitor.outcomes import BUSY_STATUSES, Outcome, is_rate_limit
from cdxtally.apps.visitor.pages import CITE_AS, LandingPage
from cdxtally.apps.visitor.records import JsonRecord
from cdxtally.apps.visitor.walls import is_challenge, is_consent_wall

REDIRECT_STATUSES = (300, 301, 302, 303, 307, 308)
_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
_PDF_TYPES = ("application/pdf", "application/x-pdf")
_LINK = re.compile(r'<([^<>]*)>((?:[^,"<]|"[^"]*")*)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^\s;]*))')


@dataclass
class Step:
    url: str
    status: int | None = None  # None until a reply comes
    cite_as: list[str] = field(default_factory=list)


@dataclass
class Trace:
    steps: list[Step] = field(default_factory=list)
    body: str | None = None  # of the last step
    outcome: Outcome | None = None  # None while under way, or if never tried

    @property
    def met_busy_host(self) -> bool:
        refused = self.outcome == Outcome.HTTP_ERROR and self.steps[-1].status in BUSY_STATUSES
        return refused or self.outcome == Outcome.RATE_LIMITED

    def fields(self, method: str) -> JsonRecord:
        """This trace's part of an observation."""
        last = self.steps[-1] if self.steps else None
        steps: list[JsonRecord] = [
            {"url": step.url, "status": step.status, "body": self.body if step is last else None}
            for step in self.steps
        ]
        if last and last.cite_as:
            steps[-1][CITE_AS] = last.cite_as
        return {
            f"{method}-outcome": self.outcome,
            f"{method}-url": last.url if last else None,
            f"{method}-status": last.status if last else None,
            f"{method}-trace": steps,
        }


def cite_as_links(headers: Mapping[str, str]) -> list[str]:
    """The targets of Link headers that say how to cite this resource, and not another."""
    targets = []
    for target, rest in _LINK.findall(headers.get("link", "")):
        given = {name.lower(): a or b for name, a, b in _LINK_PARAMETER.findall(rest)}
        if CITE_AS in given.get("rel", "").lower().split() and not given.get("anchor"):
            targets.append(target)
    return targets


def file_outcome(status: int, headers: Mapping[str, str]) -> Outcome | None:
    """The outcome of a reply whose headers show that it is no page. Names are in lower case."""
    media_type = headers.get("content-type", "").replace(",", ";").partition(";")[0].strip().lower()
    if media_type in _HTML_TYPES and status not in (204, 205):
        return None
    if not 200 <= status < 300:
        return _error_outcome(status, headers)
    named_pdf = ".pdf" in headers.get("content-disposition", "").lower()
    return Outcome.PDF if media_type in _PDF_TYPES or named_pdf else Outcome.NOT_HTML


def page_outcome(step: Step, headers: Mapping[str, str], page: LandingPage) -> Outcome:
    """The outcome of a trace that ends at this page."""
    if "cf-mitigated" in headers or "x-amzn-waf-action" in headers or is_challenge(page):
        return Outcome.BOT_CHALLENGE
    # Paywalls answer 401 with the landing page itself.
    if step.status is not None and (200 <= step.status < 300 or step.status == 401):
        return Outcome.CONSENT_WALL if is_consent_wall(page, step.url) else Outcome.OK
    return _error_outcome(step.status, headers)


def _error_outcome(status: int | None, headers: Mapping[str, str]) -> Outcome:
    return Outcome.RATE_LIMITED if is_rate_limit(status, headers) else Outcome.HTTP_ERROR
