"""A trace: the URLs on the way to a landing page, and the rules that both methods share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cdxtally.apps.visitor.outcomes import Outcome
from cdxtally.apps.visitor.pages import Page
from cdxtally.apps.visitor.records import Record

REDIRECT_STATUSES = (300, 301, 302, 303, 307, 308)
_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
_PDF_TYPES = ("application/pdf", "application/x-pdf")


@dataclass
class Step:
    url: str
    status: int | None = None  # None until a reply comes


@dataclass
class Trace:
    steps: list[Step] = field(default_factory=list)
    body: str | None = None  # of the last step
    outcome: Outcome | None = None  # None while under way, or if never tried

    def fields(self, method: str) -> Record:
        """This trace's part of an observation."""
        last = self.steps[-1] if self.steps else None
        steps = [
            {"url": step.url, "status": step.status, "body": self.body if step is last else None}
            for step in self.steps
        ]
        return {
            f"{method}-outcome": self.outcome,
            f"{method}-url": last.url if last else None,
            f"{method}-status": last.status if last else None,
            f"{method}-trace": steps,
        }


def file_outcome(status: int, headers: Mapping[str, str]) -> Outcome | None:
    """The outcome of a reply whose headers show that it is no page. Names are in lower case."""
    media_type = headers.get("content-type", "").replace(",", ";").partition(";")[0].strip().lower()
    if media_type in _HTML_TYPES and status not in (204, 205):
        return None
    if not 200 <= status < 300:
        return Outcome.HTTP_ERROR
    named_pdf = ".pdf" in headers.get("content-disposition", "").lower()
    return Outcome.PDF if media_type in _PDF_TYPES or named_pdf else Outcome.NOT_HTML


def page_outcome(status: int | None, headers: Mapping[str, str], page: Page) -> Outcome:
    """The outcome of a trace that ends at this page."""
    if "cf-mitigated" in headers or "x-amzn-waf-action" in headers or page.is_challenge:
        return Outcome.BOT_CHALLENGE
    # Paywalls answer 401 with the landing page itself.
    arrived = status is not None and (200 <= status < 300 or status == 401)
    return Outcome.OK if arrived else Outcome.HTTP_ERROR
