"""robots.txt, Crawl-delay and busy hosts. Pauses are checked from below only."""

import asyncio
import json
import time
from itertools import pairwise

import pytest

from cdxtally.apps.visitor import pacing, robots
from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.settings import VisitSettings
from tests.servers import wait_until
from tests.support import chromium, run
from tests.visitor.web import (
    HTML,
    adding_tag,
    in_browser,
    in_turn,
    page,
    records,
    redirect,
    reply,
    scripted_redirect,
    value,
)

TEXT = {"Content-Type": "text/plain"}


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_BACKOFF", 0.05)


def busy(seconds=None, status=429):
    return reply("", status, HTML | ({"Retry-After": seconds} if seconds else {}))


def gaps(hits):
    return [later.time - earlier.time for earlier, later in pairwise(hits)]


def outcomes(seen, method="http"):
    return {doi: one[f"{method}-outcome"] for doi, one in seen.items()}


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_holds_for_the_whole_host(web, status):
    answers = in_turn(busy(1, status), reply(page()))
    for number in range(4):
        web.register(f"10.1/{number}", answers)
    web.register("10.1/by-link", redirect(web.add("/end", answers)), host=3)
    assert set(outcomes(web.visit_all(jobs=1)).values()) == {"ok"}
    hits = [hit for hit in web.hits if hit.host == "127.0.0.2"]
    assert len(hits) == 6 and gaps(hits)[0] >= 1


def test_a_waiting_visit_leaves_its_place_to_others(web):
    def answer(request):  # busy until the other host has had its visit
        seen_other = any(hit.host == "127.0.0.3" for hit in web.hits)
        (reply(page()) if seen_other else busy())(request)

    def resolve_late(request):
        wait_until(lambda: web.hits)
        request.reply(json.dumps({"responseCode": 1, "values": [value("URL", other)]}))

    other = web.add("/other", page(), host=3)
    web.register("10.1/busy", answer)
    web.handles["10.1/other"] = resolve_late
    assert set(outcomes(web.visit_all(jobs=1, retries=8)).values()) == {"ok"}


def test_pauses_double_and_a_host_that_stays_busy_is_left_alone(web, capsys):
    for number in range(10):
        web.handles[f"10.1/{number}"] = web.add("/start", redirect(web.add("/end", busy())))
    seen = web.visit_all(retries=1)
    assert set(outcomes(seen).values()) == {"rate-limited"}
    refused = [hit for hit in web.hits if hit.route == "/end"]
    assert len(refused) == 4
    assert all(gap >= least for gap, least in zip(gaps(refused), (0.05, 0.1, 0.2), strict=True))
    assert "127.0.0.2 answers 429" in capsys.readouterr().err
    assert {extract(one)["inconclusive"] for one in seen.values()} == {"rate-limited"}


def test_one_page_that_is_always_refused_costs_no_other(web):
    web.register("10.1/refused", busy(status=503))
    web.register("10.1/fine", page())
    assert outcomes(web.visit_all()) == {"10.1/refused": "http-error", "10.1/fine": "ok"}
    assert len(web.hits) == 4


def test_a_long_retry_after_is_left_to_the_next_run(web, tmp_path):
    def visit():
        words = ["run", "--out-dir", tmp_path, "--no-browser", *web.flags]
        run("doi-visit", *words, stdin=web.dois())
        return json.loads((tmp_path / "content-heuristics.json").read_text())

    answers = in_turn(busy("Fri, 01 Jan 2100 00:00:00 GMT"), reply(page("10.1/a")))
    web.register("10.1/a", answers)
    web.register("10.1/b", answers)
    artifact = visit()
    assert (artifact["inconclusive-domains"], len(web.hits)) == (["127.0.0.2"], 1)
    assert not any(artifact["roundtrip-domains"].values())
    assert visit()["roundtrip-domains"]["medium"] == ["127.0.0.2"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (reply("User-agent: *\nDisallow: /art", 200, TEXT), "robots-disallowed"),
        (reply("\ufeffUser-agent: cdxtally\r\nDisallow: /*.html$\r\n"), "robots-disallowed"),
        (reply("User-agent: doi-visit\nDisallow: /".encode("utf-16")), "robots-disallowed"),
        (reply("User-agent: *\nCrawl-delay: 86400"), "robots-disallowed"),
        (reply("User-agent: *\nDisallow: /\nAllow: /article"), "ok"),
        (reply("User-agent: *\nDisallow: /\n\nUser-agent: cdxtally\nDisallow:"), "ok"),
        (reply("User-agent: other\nDisallow: /"), "ok"),
        (reply("User-agent: *\nDisallow: /", 403), "ok"),
        (reply(page(body="Welcome")), "ok"),
        (redirect("/robots.txt"), "ok"),
        (redirect("mailto:a@example.org"), "ok"),
        (redirect("/moved.txt"), "robots-disallowed"),
        (reply("", 500), "robots-error"),
        (busy(), "rate-limited"),
        (in_turn(busy(), reply("")), "ok"),
        (lambda request: request.drop(), "connection-error"),
    ],
)
def test_answers_for_robots_txt(web, answer, outcome):
    web.add("/robots.txt", answer)
    web.add("/moved.txt", "User-agent: *\nDisallow: /")
    web.handles["10.1/a"] = web.add("/article.html", page())
    assert outcomes(web.visit_all()) == {"10.1/a": outcome}
    assert any(hit.route == "/article.html" for hit in web.hits) == (outcome == "ok")


def test_robots_txt_is_read_once_and_holds_after_a_redirect(web):
    web.add("/robots.txt", "User-agent: *\nDisallow: /closed\nCrawl-delay: 0.3", host=9)
    for host, route in enumerate(["/closed", "/open", "/open"], 2):
        web.register(f"10.1/{host}", redirect(web.add(route, page(), host=9)), host)
    seen = web.visit_all()
    assert outcomes(seen) == {"10.1/2": "robots-disallowed", "10.1/3": "ok", "10.1/4": "ok"}
    assert [seen[doi]["version"] for doi in web.handles] == [2, 1, 1]
    hits = [hit for hit in web.robots_hits + web.hits if hit.host == "127.0.0.9"]
    assert [hit.route for hit in hits] == ["/robots.txt", "/open", "/open"]
    assert min(gaps(hits)) >= 0.3


def test_robots_txt_is_read_again_when_it_is_old(web, monkeypatch):
    monkeypatch.setattr(robots, "_LIFETIME", 0)
    web.add("/robots.txt", in_turn(reply(""), reply("User-agent: *\nDisallow: /")))
    web.register("10.1/a", page())
    web.register("10.1/b", page())
    assert sorted(outcomes(web.visit_all()).values()) == ["ok", "robots-disallowed"]


def test_only_so_much_of_robots_txt_is_kept(web, monkeypatch):
    monkeypatch.setattr(robots, "_MOST_KEPT", 0)
    web.register("10.1/a", page())
    web.register("10.1/b", page())
    assert set(outcomes(web.visit_all()).values()) == {"ok"} and len(web.robots_hits) == 2


def test_a_host_is_remembered_while_it_is_closed_and_no_longer():
    async def refused_and_rested():
        turns = pacing.HostTurns(VisitSettings(max_wait=0.01))
        start = time.monotonic()
        turns.replied("http://a.test/", 429, "0.3")
        while not await turns.rested("http://a.test/"):
            await asyncio.sleep(0.01)
        assert time.monotonic() - start >= 0.3
        while turns._paces:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(refused_and_rested(), 120))


def test_robots_txt_can_be_ignored(web):
    web.add("/robots.txt", "User-agent: *\nDisallow: /")
    web.register("10.1/a", page())
    assert outcomes(web.observe("--no-browser", "--ignore-robots")) == {"10.1/a": "ok"}
    assert not web.robots_hits


def test_the_browser_is_as_polite(web):
    chromium()
    web.add("/robots.txt", "User-agent: *\nDisallow: /closed", host=3)
    closed = web.add("/closed", page(), host=3)
    web.handles["10.1/closed"] = closed
    web.register("10.1/script", scripted_redirect(closed))
    web.register("10.1/redirect", in_browser(redirect(closed)), host=4)
    web.register("10.1/busy", in_browser(in_turn(busy(2), reply(page("10.1/busy")))), host=5)
    web.add("/robots.txt", "User-agent: *\nCrawl-delay: 1", host=6)
    cited = reply(page(), 200, HTML | {"Link": '<https://doi.org/10.1/slow>; rel="cite-as"'})
    web.register("10.1/slow", in_browser(redirect(web.add("/end", cited, host=6))), host=6)
    seen = web.visit_all(browser=True, settle=0.3, timeout=100)
    assert outcomes(seen, "browser") == {
        "10.1/closed": None,
        "10.1/script": "robots-disallowed",
        "10.1/redirect": "robots-disallowed",
        "10.1/busy": "ok",
        "10.1/slow": "ok",
    }
    assert [step["status"] for step in seen["10.1/redirect"]["browser-trace"]] == [302, None]
    assert extract(seen["10.1/script"])["inconclusive"] == "robots-disallowed"
    assert extract(seen["10.1/slow"])["best"]["doi-roundtrip"] == "browser"
    pages = [hit for hit in web.hits if hit.route != "/favicon.ico"]
    assert not [hit for hit in pages if hit.host == "127.0.0.3"]
    assert gaps([hit for hit in pages if hit.host == "127.0.0.5"])[1] >= 2
    assert min(gaps([hit for hit in pages if hit.host == "127.0.0.6"])) >= 1


def test_the_browser_starts_only_where_http_fails(web):
    web.register("10.1/plain", page("10.1/plain"))
    words = ["observe", *web.flags, "--browser-fallback", "--chromium", "false"]
    (seen,) = records(run("doi-visit", *words, stdin=web.dois()).stdout)
    assert (seen["skip"], seen["browser-outcome"]) == ("http-roundtrip", None)

    chromium()
    web.register("10.1/added", adding_tag("10.1/added"))
    seen = web.visit_all(browser=True, browser_fallback=True, timeout=100)
    assert outcomes(seen, "browser") == {"10.1/plain": None, "10.1/added": "ok"}
