"""Which visits count for a domain's rate, and which are inconclusive or broken."""

import pytest

from cdxtally.apps.visitor.aggregate import parse_aggregate, render
from cdxtally.apps.visitor.artifact import content_heuristics
from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.pages import LandingPage
from cdxtally.apps.visitor.records import encode
from cdxtally.apps.visitor.traces import cite_as_links
from cdxtally.apps.visitor.walls import is_consent_wall
from tests.support import ROOT, real_files, run
from tests.visitor.web import aggregate_of, observation, page, records, reply

DOI, URL, OTHER = "10.5555/a", "https://press.test/a", "https://press.test/b"
TAGGED, PLAIN = page(DOI), page(body="An abstract.")
BANNER = "<div><p>We use cookies to improve the site.</p><button>Accept all</button></div>"
WALL = page(head="<title>Press</title>", body=BANNER)
CHALLENGE = "<title>Just a moment...</title>"


def visit(http, browser=None):
    """Each method is a status, a body, and perhaps the URL."""
    seen = observation(DOI, [URL, PLAIN])
    for method, end in (("http", http), ("browser", browser)):
        status, body, url = [*(end or (None, None)), URL][:3]
        seen[f"{method}-trace"] = [{"url": url, "status": status, "body": body}] if end else []
    return extract(seen)


@pytest.mark.parametrize(
    ("http", "browser", "best", "inconclusive", "broken"),
    [
        ((429, PLAIN), None, None, "rate-limited", False),
        ((401, PLAIN), (401, PLAIN), None, "access-denied", False),
        ((403, PLAIN), None, None, "access-denied", False),
        ((503, PLAIN), None, None, "unavailable", False),
        ((200, WALL), (200, WALL), None, "consent-wall", False),
        ((403, CHALLENGE), None, None, "bot-challenge", False),
        ((401, TAGGED), None, "http", None, False),
        ((403, TAGGED), None, "http", None, False),
        ((401, page("10.5555/other")), None, None, None, False),
        ((403, CHALLENGE), (200, TAGGED), "browser", None, False),
        ((403, CHALLENGE), (200, PLAIN), None, None, False),
        ((200, PLAIN), (403, CHALLENGE), None, None, False),
        ((200, PLAIN), (200, WALL, OTHER), None, "consent-wall", False),
        ((200, PLAIN), (429, PLAIN), None, "rate-limited", False),
        ((200, TAGGED), (429, PLAIN), "http", None, False),
        ((404, TAGGED), (404, TAGGED), None, None, True),
        ((410, PLAIN), (403, CHALLENGE), None, None, True),
        ((500, TAGGED), None, None, None, True),
        ((404, TAGGED), (200, TAGGED), "browser", None, False),
    ],
)
def test_verdicts(http, browser, best, inconclusive, broken):
    found = visit(http, browser)
    assert (found["best"]["doi-roundtrip"], found["inconclusive"]) == (best, inconclusive)
    assert found["broken"] is broken


def test_inconclusive_visits_stay_out_of_the_rates():
    limited, denied = visit((429, PLAIN)), visit((401, PLAIN))
    aggregate = aggregate_of([limited, denied, denied])
    reasons = {"access-denied": 2, "rate-limited": 1}
    assert aggregate["inconclusive"] == {"press.test": {"total": 3, "reason-counts": reasons}}
    assert render(parse_aggregate(encode(aggregate))) == aggregate
    artifact = content_heuristics(aggregate)
    assert artifact["inconclusive-domains"] == artifact["all-domains"] == ["press.test"]
    assert not any(artifact["roundtrip-domains"].values())

    artifact = content_heuristics(aggregate_of([limited, denied, visit((200, TAGGED))]))
    assert artifact["roundtrip-domains"]["full"] == ["press.test"]
    assert artifact["methods"]["press.test"]["10.5555"]["samples"] == 1
    assert artifact["inconclusive-domains"] == []


def test_an_error_page_with_the_right_tag_is_broken():
    aggregate = aggregate_of([visit((404, TAGGED))])
    assert aggregate["broken"]["press.test"]["reason-counts"] == {"claims-a-doi": 1}
    artifact = content_heuristics(aggregate)
    assert artifact["broken-domains"] == artifact["roundtrip-domains"]["zero"] == ["press.test"]
    assert artifact["recommended-domains"] == []


def test_released_records_are_judged_anew():
    stored = ROOT / "tests" / "stored" / "visitor-1"

    def first_with(name, status):
        line = (stored / name).read_text().splitlines()[0]
        return records(line.replace('status": 200', f'status": {status}'))[0]

    old = first_with("extractions.jsonl", 404)
    assert old["best"]["doi-roundtrip"] == "http"
    for extraction in (old, extract(first_with("observations.jsonl", 404))):
        artifact = content_heuristics(aggregate_of([extraction]))
        assert artifact["broken-domains"] == artifact["roundtrip-domains"]["zero"] == ["press.test"]


def test_stored_files_of_version_2_still_open():
    stored = ROOT / "tests" / "stored" / "visitor-2"
    for verb, source, result in (
        ("extract", "observations.jsonl", "extractions.jsonl"),
        ("aggregate", "extractions.jsonl", "aggregate.json"),
    ):
        assert run("doi-visit", verb, stored / source).stdout == (stored / result).read_bytes()


@pytest.mark.parametrize(
    ("url", "html", "is_wall"),
    [
        (URL, WALL, True),
        (URL, "<title>Before you continue</title><form><input type=submit value=OK></form>", True),
        (URL, "<h1>Ihre Privatsphäre</h1><p>Bitte wählen Sie.<a href=?ok>Zustimmen</a>", True),
        (URL, "<p>This site requires cookies. Please enable them.", True),
        ("https://consent.press.test/?next=/a", "<p>Un instant", True),
        ("https://press.test/action/cookieAbsent", "<h1>Error</h1>", True),
        (URL, f"<h1>On moths</h1><p>An abstract.{BANNER}", False),
        (URL, f"<p>{'An abstract. ' * 20}</p>{BANNER}", False),
        (URL, f"<title>Informed consent in trials</title><h1>Informed consent</h1>{BANNER}", False),
        (URL, f"<h1>Cookie banners</h1><p>{'An abstract. ' * 300}{BANNER}", False),
        (URL, f"<h1>Cookie banners</h1><p>doi:{DOI}{BANNER}", False),
        (URL, page(DOI, body=BANNER), False),
        (URL, "<title>A cookie recipe</title><frameset><frame src=a></frameset>", False),
        (URL, "<h1>A cookie recipe</h1><p>Flour and butter.", False),
    ],
)
def test_consent_walls(url, html, is_wall):
    assert is_consent_wall(LandingPage(html), url) is is_wall


def test_no_real_landing_page_is_a_consent_wall():
    pages = [one for one in (real_files() / "doi").glob("*.html") if "challenge" not in one.name]
    assert pages
    for path in pages:  # even without the tags that would settle it
        html = path.read_text(errors="replace").replace("<meta", "<br")
        assert not is_consent_wall(LandingPage(html), URL), path.name


@pytest.mark.parametrize(
    ("header", "targets"),
    [
        ('<a>; rel="item"; title="x, <y>; rel=cite-as", <b;2,3> ; REL=Cite-As', ["b;2,3"]),
        ('<a>; rel="canonical cite-as"', ["a"]),
        ('<a>; rel=cite-as; anchor="/another"', []),
        ("junk", []),
    ],
)
def test_link_headers(header, targets):
    assert cite_as_links({"link": header}) == targets


def test_a_file_can_claim_its_doi_in_a_header(web):
    headers = {"Content-Type": "application/pdf", "Link": f"<https://doi.org/{DOI}>; rel=cite-as"}
    web.register(DOI, reply("%PDF-1.7", 200, headers))
    assert extract(web.visit_all()[DOI])["best"]["doi-roundtrip"] == "http"
