"""Visits without a browser."""

import gzip
import json
import signal
import subprocess
import threading
import time
from contextlib import nullcontext
from itertools import pairwise

import pytest

from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.handles import Resolver
from cdxtally.apps.visitor.observer import observation_line
from cdxtally.apps.visitor.settings import VisitSettings
from cdxtally.errors import CdxtallyError
from cdxtally.io.lines import LINE_LIMIT
from cdxtally.net import addresses
from tests.servers import wait_until
from tests.support import environment, real_files, run
from tests.visitor.web import (
    HTML,
    endless,
    observation,
    only_our_hosts_resolve,
    page,
    records,
    redirect,
    reply,
    value,
)

DOI = "10.5555/a"


def visit(web, content, **changes):
    web.register(DOI, content)
    return web.visit_all(**changes)[DOI]


def test_every_kind_of_redirect(web):
    end = web.add("/dir/é nd", page(DOI), host=3)
    meta = f"<base href='{web.url('/dir/', 3)}'><META HTTP-EQUIV=Refresh content=\"2;URL='é nd'\">"
    web.add("/x/meta", page(head=meta))
    web.add("/x/é", reply("", headers={"Refresh": "0; url=meta"}))
    web.add("/x/308", redirect("é".encode().decode("latin-1"), 308))
    web.add("/307", redirect("y/../x/308", 307))
    web.add("/303", redirect(web.url("/307").removeprefix("http:"), 303))
    web.add("/302", redirect("/303?a=b#c"))
    seen = visit(web, redirect(web.url("/302"), 301))
    assert [step["status"] for step in seen["http-trace"]] == [301, 302, 303, 307, 308, *[200] * 3]
    assert (seen["http-outcome"], seen["http-url"], seen["http-status"]) == ("ok", end, 200)
    assert extract(seen)["http"]["redirects-count"] == 7
    assert extract(seen)["best"]["doi-roundtrip"] == "http"


@pytest.mark.parametrize(
    "head",
    [
        '<meta http-equiv="refresh" content="900; url=/logout">',
        '<meta http-equiv="refresh" content="5; url=#top">',
        '<meta http-equiv="refresh" content="0; url=javascript:go()">',
        '<noscript><meta http-equiv="refresh" content="0; url=/no-scripts"></noscript>',
    ],
)
def test_refreshes_that_are_no_redirects(web, head):
    seen = visit(web, page(DOI, head=head))
    assert (seen["http-outcome"], len(seen["http-trace"])) == ("ok", 1)


def test_a_location_that_is_not_utf8_keeps_its_bytes(web):
    assert visit(web, redirect("/caf\xe9"))["http-url"] == web.url("/caf%E9")


def test_cookies_last_for_one_visit(web):
    def wall(request):
        if request.headers.get("Cookie") == "seen=1":
            request.reply(page(), headers=HTML)
        else:
            redirect(request.path, **{"Set-Cookie": "seen=1"})(request)

    for doi in (DOI, "10.5555/b"):
        web.register(doi, wall)
    for seen in web.visit_all().values():
        assert [step["status"] for step in seen["http-trace"]] == [302, 200]


def cut_off(request):
    request.start(200, {**HTML, "Content-Length": 1000})
    request.drop()


@pytest.mark.parametrize(
    ("content", "outcome", "status"),
    [
        (reply(page(DOI), 401), "ok", 401),
        (reply(page(), 404), "http-error", 404),
        (reply("{}", 500, {"Content-Type": "application/json"}), "http-error", 500),
        (reply("", 302), "http-error", 302),
        (reply("%PDF-1.7", headers={"Content-Type": "application/pdf"}), "pdf", 200),
        (reply("%PDF-1.7"), "pdf", 200),
        (reply("PK", headers={"Content-Type": "application/zip"}), "not-html", 200),
        (reply("<title>Just a moment...</title>", 403), "bot-challenge", 403),
        (reply("", 403, {**HTML, "cf-mitigated": "challenge"}), "bot-challenge", 403),
        (lambda request: redirect(request.path)(request), "redirect-loop", 302),
        (lambda request: redirect(f"?{time.monotonic()}")(request), "redirect-loop", 302),
        (redirect("file:///nowhere"), "bad-url", None),
        (redirect("http://[broken"), "bad-url", None),
        (cut_off, "connection-error", 200),
        (lambda request: request.drop(), "connection-error", None),
        (reply("junk", headers={**HTML, "Content-Encoding": "gzip"}), "connection-error", 200),
    ],
)
def test_outcomes(web, content, outcome, status):
    seen = visit(web, content)
    assert (seen["http-outcome"], seen["http-status"]) == (outcome, status)
    assert extract(seen)["http"]["outcome"] == outcome


def test_hosts_that_cannot_be_reached(web, monkeypatch):
    only_our_hosts_resolve(monkeypatch)
    web.add("/robots.txt", "User-agent: *\nDisallow: /closed")
    web.handles = {
        "10.1/connection-error": web.closed_port(),
        "10.1/tls-error": web.url("/").replace("http:", "https:"),
        "10.1/bad-url": web.url("/\ud800"),
        "10.1/dns-error": "http://gone.invalid/",
    }
    for doi, seen in web.visit_all().items():
        assert seen["http-outcome"] == doi.removeprefix("10.1/")


def test_silent_and_dripping_servers_time_out(web):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not finished.wait(0.1):
            request.wfile.write(b"x")

    finished = threading.Event()
    web.register("10.5555/drip", drip, host=3)
    web.register(DOI, lambda request: request.stall())
    outcomes = [seen["http-outcome"] for seen in web.visit_all(timeout=1.5).values()]
    finished.set()
    assert outcomes == ["timeout", "timeout"]


def test_huge_pages_are_cut_and_still_read(web):
    bomb = gzip.compress(page("10.5555/bomb").encode() + b" " * (20 << 20), 1)
    web.register("10.5555/bomb", reply(bomb, headers={**HTML, "Content-Encoding": "gzip"}))
    web.register("10.5555/endless", endless)
    for seen in web.visit_all(max_body=1000).values():
        assert (seen["http-outcome"], len(seen["http-trace"][0]["body"])) == ("too-large", 1000)
        assert extract(seen)["http"]["doi-roundtrip"]


def test_an_observation_always_fits_a_line():
    line = observation_line(observation(DOI, ["http://a.test/", page(DOI) + "\x01" * (4 << 20)]))
    assert len(line) <= LINE_LIMIT
    assert extract(json.loads(line))["http"]["outcome"] == "too-large"


def test_an_observation_with_no_page_to_cut_is_written_whole():
    given = observation(DOI, ["http://a.test/", ""], source="x" * LINE_LIMIT)
    assert json.loads(observation_line(given)) == given


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        ("é".encode(), "text/html; charset=nonsense"),
        ("é".encode("utf-16"), "text/html; charset=utf-8"),
        (b"\xe9", 'text/html; charset="ISO-8859-1"'),
        (b"<meta charset=windows-1252>\xe9", "text/html"),
        ("<meta charset=utf-16>é".encode(), ""),
    ],
)
def test_encodings(web, data, content_type):
    seen = visit(web, reply(data, headers={"Content-Type": content_type}))
    assert seen["http-trace"][0]["body"].endswith("é")


def test_the_resolvers_answers(web):
    url = web.register("10.5555/a#b?c<d>%/../e", page())
    web.handles |= {
        "10.5555/unknown": None,
        "10.5555/no-url": [value("EMAIL", "x")],
        "10.5555/alias": [value("HS_ALIAS", "10.5555/a#b?c<d>%/../e")],
        "10.5555/moved": [value("URL", "http://old.invalid/"), value("HS_ALIAS", "10.5555/alias")],
        "10.5555/circle": [value("HS_ALIAS", "10.5555/circle")],
        "10.5555/junk": reply("<html>"),
        "10.5555/proxy": reply("<html>Not found</html>", 404),
    }
    found = {
        doi: (seen["resource-outcome"], seen["resource-url"], seen["skip"])
        for doi, seen in web.visit_all().items()
    }
    assert found == {
        "10.5555/a#b?c<d>%/../e": ("ok", url, None),
        "10.5555/unknown": ("doi-not-found", None, "nil-resource"),
        "10.5555/no-url": ("no-url", None, "nil-resource"),
        "10.5555/alias": ("ok", url, None),
        "10.5555/moved": ("ok", url, None),
        "10.5555/circle": ("no-url", None, "nil-resource"),
        "10.5555/proxy": ("resolver-error", None, "nil-resource"),
        "10.5555/junk": ("resolver-error", None, "nil-resource"),
    }


def test_real_handle_replies(web):
    folder = real_files() / "doi"
    web.handles["10.1/found"] = reply((folder / "handle-found.json").read_bytes())
    web.handles["10.1/not"] = reply((folder / "handle-not-found.json").read_bytes(), 404)
    resolver = Resolver(VisitSettings(web.resolver))
    assert resolver.resolve("10.1/found").url.endswith("/re3data-science-europe/")
    assert resolver.resolve("10.1/not") == ("doi-not-found", None)


def test_a_first_reply_that_is_junk_does_not_condemn_the_resolver(web):
    web.handles[DOI] = reply("<html>")
    assert web.visit_all()[DOI]["resource-outcome"] == "resolver-error"


def test_a_resolver_that_is_down_fails_the_run(web):
    words = ["observe", "--no-browser", "--resolver", web.closed_port()]
    done = run("doi-visit", *words, stdin=DOI, status=1)
    assert "check --resolver" in done.err
    assert not done.out


@pytest.mark.parametrize("is_down", [False, True])
def test_failures_in_a_row_end_the_run_only_if_the_resolver_is_down(web, is_down):
    web.handles = {"10.1/failing": reply("", 400), "10.1000/1": reply("", 400) if is_down else None}
    resolver = Resolver(VisitSettings(web.resolver))
    with pytest.raises(CdxtallyError, match="resolver fails") if is_down else nullcontext():
        for _ in range(120):
            assert resolver.resolve("10.1/failing").outcome == "resolver-error"


def test_a_wrong_path_to_the_resolver_marks_no_doi_unknown(web):
    words = ["observe", "--no-browser", "--resolver", web.url("/wrong")]
    done = run("doi-visit", *words, stdin=DOI, status=1)
    assert "no handle record" in done.err and "check --resolver" in done.err
    assert not done.out


def test_private_addresses_need_the_flag(web):
    web.register(DOI, page(DOI))
    done = run("doi-visit", "observe", "--no-browser", "--resolver", web.resolver, stdin=DOI)
    assert records(done.stdout)[0]["http-outcome"] == "private-address"
    assert "--allow-private" in done.err
    assert not web.hits


def test_a_redirect_to_a_private_address_is_not_followed(web, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.2")
    seen = visit(web, redirect(web.add("/inner", page(), host=3)), allow_private=False)
    assert seen["http-outcome"] == "private-address"
    assert [hit.host for hit in web.hits] == ["127.0.0.2"]


def test_hosts_work_at_once_behind_a_long_queue_for_one(web):
    def meet(request):  # answers only while both hosts have a request open
        if not met.is_set():
            barrier.wait(60)
            met.set()
        request.reply(page())

    barrier, met = threading.Barrier(2), threading.Event()
    for number in range(20):
        web.register(f"10.5555/{number}", meet)
    web.register("10.6666/last", meet, host=3)
    assert {seen["http-outcome"] for seen in web.visit_all(jobs=2).values()} == {"ok"}
    assert {hit.host for hit in web.hits[:2]} == {"127.0.0.2", "127.0.0.3"}


def test_the_delay_holds_for_a_host_that_redirects_lead_to(web):
    end = web.add("/end", page(), host=9)
    for host in (2, 3, 4):
        web.register(f"10.5555/{host}", redirect(end), host)
    web.visit_all(delay=0.2)
    times = [hit.time for hit in web.hits if hit.route == "/end"]
    assert len(times) == 3
    assert all(later - earlier >= 0.2 for earlier, later in pairwise(times))


def test_the_contact_address_is_sent(web):
    web.register(DOI, page())
    web.observe("--no-browser", "--mailto", "me@example.org")
    assert "mailto:me@example.org" in web.hits[0].headers["User-Agent"]


def test_rejected_lines_are_counted(web):
    done = run("doi-visit", "observe", "--no-browser", *web.flags, stdin=DOI + "\njunk" * 7)
    assert "7 lines were rejected" in done.err


def test_visits_before_a_damaged_sample_are_not_lost(web):
    web.register(DOI, page())
    done = run("doi-visit", "observe", "--no-browser", *web.flags, stdin=DOI + "\n{", status=1)
    assert len(records(done.stdout)) == 1
    assert "<stdin>:2:" in done.err


def test_results_stream_and_a_signal_ends_the_wait(web):
    web.register(DOI, page())
    web.register("10.5555/stuck", lambda request: request.stall(), host=3)
    words = ["doi-visit", "observe", "--no-browser", "--timeout", "600", *web.flags]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, env=environment(), bufsize=0, **pipes) as child:
        child.stdin.write(web.dois().encode())
        assert json.loads(child.stdout.readline())["http-outcome"] == "ok"
        wait_until(lambda: len(web.hits) == 2)
        child.terminate()
        assert child.wait(60) == 128 + signal.SIGTERM
        assert child.stderr.read() == b""
