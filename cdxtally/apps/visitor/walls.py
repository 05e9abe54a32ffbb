"""Pages that stand in front of a landing page: a bot filter's challenge, or a consent wall."""

import re
from urllib.parse import unquote

from cdxtally.apps.visitor.pages import LandingPage

_LONGEST_TEXT = 3000  # an article about these things is longer than their pages

_CHALLENGE_TITLES = (
    "just a moment",
    "attention required! | cloudflare",
    "client challenge",
    "ddos-guard",
    "making sure you're not a bot",
    "pardon our interruption",
    "radware bot manager captcha",
    "human verification",
)
_CHALLENGE_MARKS = (
    "_cf_chl_opt",
    "cf-browser-verification",
    "captcha-delivery.com",
    "Incapsula incident ID",
    "px-captcha",
    "anubis_challenge",
    "AwsWafIntegration",
)

# The word "cookie" is the same in nearly every language. "Consent" alone is also a research topic.
_CONSENT_TOPIC = re.compile(
    r"cookie|\bgdpr\b|\bdsgvo\b|\brgpd\b|\byour (privacy|consent|data)|before you continue|"
    r"privacy (choices|settings|preferences)|^consent( required)?$|datenschutz|privatsphäre|"
    r"vie privée|privacidad"
)
_CONSENT_ADDRESS = re.compile(
    r"//(consent|cookies?|cookiewall|gdpr|guce|myprivacy)\.|"
    r"/(consent|gdpr|cookies?([-_]?(absent|consent|wall|check|error|disabled))?)(\.\w+)?([/?#]|$)|"
    r"cookies?_not_supported"
)
_DEMAND = re.compile(
    r"accept|agree|\ballow|\benable|\brequire|akzeptier|zustimm|einverstanden|acept|accett|aceit|"
    r"akkoord|godkänn|akcept|принять|同意"
)
_ANY_DOI = re.compile(r"\b10\.\d{4,}/")
_LONGEST_ASIDE = 80  # characters on other things, in a wall that has no heading


def is_challenge(page: LandingPage) -> bool:
    marked = page.title.startswith(_CHALLENGE_TITLES) or any(
        mark in page.html for mark in _CHALLENGE_MARKS
    )
    return marked and _is_bare(page)


def is_consent_wall(page: LandingPage, url: str) -> bool:
    """Whether the page is a demand for consent and nothing else, unlike one with a banner."""
    at_wall = _CONSENT_ADDRESS.search(unquote(url).lower())
    if page.claims or not (at_wall or _CONSENT_TOPIC.search(f"{page.title}\n{page.text}")):
        return False
    if not _is_bare(page) or _ANY_DOI.search(page.text):
        return False
    if at_wall:
        return True
    if not (page.has_form or _DEMAND.search(page.text)):
        return False
    if any(map(_CONSENT_TOPIC.search, [page.title, page.heading])):
        return True
    aside = [line for line in (page.title, *page.passages) if not _CONSENT_TOPIC.search(line)]
    return not page.heading and len("".join(aside)) <= _LONGEST_ASIDE


def _is_bare(page: LandingPage) -> bool:
    return not page.claims and len("".join(page.passages)) < _LONGEST_TEXT
