"""Visits in a real Chromium."""

import asyncio
import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.observer import open_observer
from cdxtally.apps.visitor.records import new_sample
from cdxtally.apps.visitor.settings import VisitSettings
from cdxtally.apps.visitor.tunnel import Tunnel, TunnelEnds
from cdxtally.net import addresses
from tests.servers import process, wait_until
from tests.support import chromium, environment, free_port, run
from tests.visitor.web import (
    HTML,
    adding_tag,
    endless,
    in_browser,
    in_turn,
    only_our_hosts_resolve,
    page,
    records,
    redirect,
    reply,
    scripted_redirect,
)

QUICK = ["--settle", "0.3", "--timeout", "100"]


@pytest.fixture
def traced_chromium(tmp_path):
    """A program that starts Chromium, and a function that gives the process ids of its starts."""
    script, log = tmp_path / "browser", tmp_path / "pids"
    script.write_text(f'#!/bin/sh\necho $$ >> "{log}"\nexec "{chromium()}" "$@"\n')
    script.chmod(0o755)
    return script, lambda: [int(pid) for pid in log.read_text().split()]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def test_from_a_list_to_the_artifact(web, tmp_path):
    chromium()
    web.register("10.5555/plain", redirect(web.add("/plain", page("10.5555/PLAIN"), host=3)))
    web.register("10.5555/moved", scripted_redirect(web.add("/to", page("10.5555/moved"), host=4)))
    web.register("10.5555/added", adding_tag("10.5555/added"), host=4)
    web.register("10.5555/wrong", page("10.6666/other"), host=3)
    web.register("10.5555/both", page("10.5555/both", "10.5555/other"), host=5)
    web.register("10.5555/silent", page(), host=5)
    run("doi-visit", "run", "--out-dir", tmp_path, *web.flags, *QUICK, stdin=web.dois())

    found = {one["doi"]: one for one in records((tmp_path / "extractions.jsonl").read_bytes())}
    assert {
        doi.removeprefix("10.5555/"): (
            one["http"]["doi-roundtrip-result"],
            one["browser"]["doi-roundtrip-result"],
            one["best"]["doi-roundtrip"],
        )
        for doi, one in found.items()
    } == {
        "plain": ("correct", "correct", "http"),
        "moved": ("none", "correct", "browser"),
        "added": ("none", "correct", "browser"),
        "wrong": ("incorrect", "incorrect", None),
        "both": ("conflict", "conflict", None),
        "silent": ("none", "none", None),
    }
    moved = found["10.5555/moved"]["browser"]
    assert (moved["domains"], moved["redirects-count"]) == (["127.0.0.2", "127.0.0.4"], 1)
    artifact = json.loads((tmp_path / "content-heuristics.json").read_text())
    assert artifact["roundtrip-domains"] == {
        "zero": ["127.0.0.5"],
        "low": [],
        "medium": ["127.0.0.3"],
        "high": [],
        "full": ["127.0.0.4"],
    }
    assert (tmp_path / "domains.txt").read_text().split() == [f"127.0.0.{n}" for n in range(2, 6)]


def test_outcomes(web):
    chromium()
    pdf = reply("%PDF-1.7", headers={"Content-Type": "application/pdf"})
    cases = {
        "pdf/skipped": pdf,
        "pdf/by-script": scripted_redirect(web.add("/paper", pdf)),
        "not-html/saved": in_browser(
            reply(page(), 200, {**HTML, "Content-Disposition": "attachment"})
        ),
        "redirect-loop/http": in_browser(lambda request: redirect(request.path)(request)),
        "redirect-loop/script": page(body="<script>location.reload()</script>"),
        "connection-error/refused": scripted_redirect(web.closed_port()),
        "http-error/page": reply(page(body="gone"), 404),
        "http-error/empty": reply("", 500),
        "bot-challenge/title": reply("<title>Just a moment...</title>", 403),
        "too-large/endless": in_browser(endless),
        "ok/dialog": page(body="<script>alert(1); location = 'mailto:a@example.org'</script>"),
    }
    for host, (name, content) in enumerate(cases.items(), 2):
        web.register(f"10.1/{name}", content, host)
    seen = web.observe(*QUICK, "--max-body", "10K")
    skipped = seen.pop("10.1/pdf/skipped")
    assert (skipped["skip"], skipped["browser-trace"]) == ("pdf", [])
    outcomes = {doi: one["browser-outcome"] for doi, one in seen.items()}
    assert outcomes == {doi: doi.split("/")[1] for doi in seen}


def test_patience_cookies_and_frames(web):
    def wall(request):
        if request.headers.get("Cookie") == "seen=1":
            request.reply(page(request.query["doi"]), headers=HTML)
        else:
            redirect(f"?doi={request.query['doi']}", **{"Set-Cookie": "seen=1"})(request)

    chromium()
    url = web.add("/wall", wall)
    web.handles = {doi: f"{url}?doi={doi}" for doi in ("10.1/wall-a", "10.1/wall-b")}
    web.register("10.1/late", adding_tag("10.1/late", after=1500))
    refresh = f'<meta http-equiv="refresh" content="2; url={web.add("/new", page("10.1/old"))}">'
    web.register("10.1/old", page("10.1/decoy", head=refresh))
    frame = f'<iframe src="{web.add("/frame", page("10.1/decoy"), host=3)}"></iframe>'
    web.register("10.1/framed", page("10.1/framed", body=frame))
    seen = web.observe("--settle", "100")  # a page that names its DOI is not waited for
    assert all(extract(one)["browser"]["doi-roundtrip"] for one in seen.values())
    statuses = {doi: [step["status"] for step in one["browser-trace"]] for doi, one in seen.items()}
    assert statuses == {
        "10.1/wall-a": [302, 200],
        "10.1/wall-b": [302, 200],
        "10.1/late": [200],
        "10.1/old": [200, 200],
        "10.1/framed": [200],
    }


def test_pages_that_never_finish_time_out(web):
    chromium()
    web.register("10.1/silent", in_browser(lambda request: request.stall()))
    web.register("10.1/busy", page(body="<script>while (true);</script>"), host=3)
    seen = web.observe("--timeout", "3", "--settle", "0")
    assert [one["browser-outcome"] for one in seen.values()] == ["timeout", "timeout"]


def test_hosts_that_the_browser_cannot_reach(web, monkeypatch):
    chromium()
    only_our_hosts_resolve(monkeypatch)
    web.handles = {"10.1/dns-error": "http://gone.invalid/", "10.1/bad-url": "http://127.0.0.999/"}
    for doi, seen in web.visit_all(browser=True, robots=False, timeout=100).items():
        assert seen["browser-outcome"] == doi.removeprefix("10.1/")


def test_a_browser_that_hangs_is_not_taken_for_a_silent_server(web, monkeypatch):
    async def hang(_):
        raise TimeoutError

    chromium()
    monkeypatch.setattr("playwright.async_api.BrowserContext.close", hang)
    web.register("10.1/a", in_browser(lambda request: request.stall()))
    [seen] = web.visit_all(browser=True, timeout=0.5, settle=0).values()
    assert seen["browser-outcome"] == "browser-crash"


@pytest.mark.parametrize(
    ("source", "command", "connects"), [(1, 1, True), (1, 2, False), (2, 1, False)]
)
def test_the_tunnel_only_connects_and_only_for_the_browser(web, source, command, connects):
    async def ask():
        async with Tunnel(TunnelEnds(), True, 1 << 20).listening() as proxy:
            place = "127.0.0.1", urlsplit(proxy).port
            reader, writer = await asyncio.open_connection(*place, local_addr=(own, 0))
            with closing(writer), suppress(ConnectionError):
                writer.write(bytes([5, 1, 0, 5, command, 0, 1, 127, 0, 0, 2]) + port.to_bytes(2))
                writer.write(b"GET /a HTTP/1.0\r\n\r\n")
                return await reader.read()
        return b""

    own, port = f"127.0.0.{source}", urlsplit(web.add("/a", "reached")).port
    assert asyncio.run(ask()).endswith(b"reached") == bool(web.hits) == connects


def test_a_page_cannot_reach_private_addresses(web, monkeypatch):
    chromium()
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.2")
    inner = web.add("/inner", page(), host=3)
    bounce = web.add("/bounce", redirect(inner))
    tries = (
        f'<script src="{inner}"></script><script src="{bounce}"></script>'
        f'<iframe src="{inner}"></iframe>'
        f'<script>fetch("{inner}"); new WebSocket("{inner.replace("http", "ws")}")</script>'
    )
    web.register("10.1/parts", page("10.1/parts", body=tries))
    web.register("10.1/leaves", scripted_redirect(bounce))
    with open_observer(VisitSettings(web.resolver, delay=0, timeout=100)) as observer:
        seen = [observer.observe(new_sample(doi, "test")) for doi in web.handles]
    assert [one["browser-outcome"] for one in seen] == ["ok", "private-address"]
    assert {hit.host for hit in web.hits} == {"127.0.0.2"}


def test_a_crashed_browser_is_started_again(web, traced_chromium):
    def crash_once(request):
        if len(starts()) == 1:
            os.kill(starts()[0], signal.SIGKILL)
        request.reply(page("10.1/first"), headers=HTML)

    script, starts = traced_chromium
    web.register("10.1/first", in_browser(crash_once))
    web.register("10.1/second", page("10.1/second"))
    seen = web.observe(*QUICK, "--chromium", script)
    assert [extract(one)["browser"]["doi-roundtrip"] for one in seen.values()] == [True, True]
    assert len(starts()) == 2


def test_a_signal_leaves_no_browser_and_no_files(web, traced_chromium, tmp_path_factory):
    script, starts = traced_chromium
    scratch = tmp_path_factory.mktemp("t")
    web.register("10.1/stuck", in_browser(lambda request: request.stall()))
    words = ["doi-visit", "observe", *web.flags, "--timeout", "600", "--chromium", script]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=environment(TMPDIR=str(scratch)), **pipes) as child:
        child.stdin.write(web.dois().encode())
        child.stdin.close()
        wait_until(lambda: len(web.hits) == 2 or child.poll() is not None)
        child.terminate()
        assert child.wait(100) == 128 + signal.SIGTERM
        assert child.stderr.read() == b""
    assert not is_alive(starts()[0])
    assert not list(scratch.iterdir())


def test_a_running_browser_is_used_awaited_after_a_restart_and_left_running(web, tmp_path):
    port = free_port()
    words = [
        chromium(),
        "--headless",
        "--no-first-run",
        "--disable-gpu",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--remote-debugging-port={port}",
        *["--no-sandbox"] * (os.geteuid() == 0),
        "about:blank",
    ]

    def start():
        profile = f"--user-data-dir={tmp_path / str(len(browsers))}"
        browsers.append(stack.enter_context(process(*words, profile, port=port)))
        stack.callback(browsers[-1].wait)
        stack.callback(browsers[-1].terminate)  # so that it removes its files

    def restart(_):
        browsers[0].terminate()
        browsers[0].wait()
        time.sleep(2)  # so that the first try to connect again fails
        start()

    web.register("10.1/added", in_browser(in_turn(restart, reply(adding_tag("10.1/added")))))
    env, browsers = {"VISITOR_CHROME_HOST": "127.0.0.1", "VISITOR_CHROME_PORT": str(port)}, []
    assert "no browser answers" in run("doi-visit", "observe", *web.flags, env=env, status=1).err
    with ExitStack() as stack:
        start()
        seen = web.observe(*QUICK, env=env)
        assert seen["10.1/added"]["browser-outcome"] == "ok"
        assert [browser.poll() is None for browser in browsers] == [False, True]
    assert extract(seen["10.1/added"])["best"]["doi-roundtrip"] == "browser"


@pytest.mark.parametrize("program", ["no-such-browser", "false"])
def test_a_missing_browser_is_one_line(web, program):
    done = run("doi-visit", "observe", *web.flags, "--chromium", program, status=1)
    assert "--no-browser" in done.err
    assert done.err.count("\n") == 1
