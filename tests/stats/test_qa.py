"""cdx-qa: planted faults are found, and healthy hosts stay quiet."""

import csv
import io
import json
import random
import re

import pytest

from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opened
from cdxtally.captures.scan import ScanOptions
from cdxtally.execution.workspace import open_workspace
from cdxtally.stats.qa import hosts
from cdxtally.stats.qa.checking import CrawlInputs, check_crawl
from cdxtally.stats.qa.findings import FINDINGS
from tests.stats.crawls import Fetch, as_index, crawl_pair, days, pages
from tests.support import real_files, run
from tests.twins import in_python

H = "a.example"
HOME, ROBOTS = f"https://{H}/", f"https://{H}/robots.txt"
REVISIT = "warc/revisit"
EMPTY_REVISIT = {"mime": REVISIT, "content": ""}


def alerts(new, old=None, memory=32 << 20):
    def opened(crawl):
        text = crawl if isinstance(crawl, str) else as_index(crawl)
        return [Opened("crawl", [text.encode(errors="surrogateescape")])]

    crawls = CrawlInputs(opened(new), None if old is None else opened(old))
    with open_workspace(memory) as space:
        return list(check_crawl(crawls, ScanOptions(jobs=1), space, Account()).alerts())


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.out)))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    old, new, planted = crawl_pair(1, 1000, FINDINGS, 8)
    (folder / "old.cdx").write_text(as_index(old))
    (folder / "new.cdx").write_text(as_index(new))
    return folder, old, new, planted


def test_a_thousand_hosts_give_the_planted_findings_and_no_others(pair):
    folder, old, new, planted = pair
    command = "cdx-qa", "new.cdx", "--against", "old.cdx"
    done = run(*command, "--format", "csv", "-j1", cwd=folder)
    rows = rows_of(done)
    assert {row["host"]: row["finding"] for row in rows} == planted
    assert "56 of 1,000 hosts need a look" in done.err
    assert run(*command, "--format=csv", "-j3", "--memory=2M", cwd=folder).out == done.out

    def held(crawl):
        return {each.url for each in crawl if each.status == "200" and "robots" not in each.url}

    lost = {url for url in held(old) - held(new) if url.split("/")[2][4:] in planted}
    seeds = run(*command, "--format", "seeds", cwd=folder).out.split()
    assert sorted(seeds) == sorted(lost)
    assert sum(int(row["lost_urls"]) for row in rows) == len(lost)
    assert {row["example_url"] for row in rows} <= {each.url for each in old + new}
    for row in rows:
        if row["finding"] == "trap":
            pattern = re.compile(row["evidence"].partition(" match ")[2])
            assert pattern.match(row["example_url"])
            assert not any(map(pattern.match, held(old)))


def test_a_log_and_a_shuffled_index_give_the_same_findings():
    old, new, planted = crawl_pair(2, 60, FINDINGS, 3)
    expected = alerts(new, old)
    assert {alert.host: alert.finding for alert in expected} == planted
    random.Random(1).shuffle(new)
    assert alerts("".join(map(Fetch.cdx, new)), old) == expected
    from_log = alerts("".join(map(Fetch.log, new)), old)
    assert [alert[:5] for alert in from_log] == [alert[:5] for alert in expected]
    with in_python():
        assert alerts(new, old) == expected


@pytest.mark.parametrize("memory", [1 << 10, 32 << 20])
def test_hosts_and_urls_may_be_larger_than_a_chunk(monkeypatch, memory):
    old, new, _ = crawl_pair(3, 30, FINDINGS, 2)
    for crawl in (old, new):
        crawl += crawl[:40] * 9
    old, new = ("".join(map(Fetch.cdx, crawl)) for crawl in (old, new))
    expected = alerts(new, old)
    monkeypatch.setattr(hosts, "_CHUNK_LINES", 7)
    assert alerts(new, old, memory) == expected


def sessions(path, count=300):
    rng = random.Random(1)
    return [Fetch(HOME + path.format(f"{rng.getrandbits(128):032x}")) for _ in range(count)]


def log_of(*fetches):
    return "".join(map(Fetch.log, fetches))


FOUND = {
    "a refused front page": ([Fetch(HOME, "403")], None, "blocked", "403"),
    "https refuses": (
        [Fetch(f"http://{H}/", "301"), Fetch(HOME, "403")], None, "blocked", "1 of 1 URL",
    ),
    "robots in a log": (log_of(*pages(H, 9, status="-9998")), None, "blocked", "-9998"),
    "a new robots.txt": (
        [Fetch(ROBOTS, content="no")], [Fetch(ROBOTS), *pages(H, 9)], "blocked", "has changed",
    ),
    "the same robots.txt": ([Fetch(ROBOTS)], [Fetch(ROBOTS), *pages(H, 9)], "lost", "robots.txt"),
    "no robots.txt": ([Fetch(ROBOTS, "404")], pages(H, 9), "lost", "only robots.txt"),
    "robots.txt fails": ([Fetch(ROBOTS, "503")], pages(H, 9), "failing", "503"),
    "unreachable": (log_of(Fetch(HOME, "-2")), None, "failing", "-2 (no connection)"),
    "few errors explain a loss": (pages(H, 2, status="500"), pages(H, 50), "failing", "500"),
    "revisits of errors": (pages(H, 9, status="404", mime=REVISIT), None, "failing", "9 of 9"),
    "a new address": (
        [Fetch(HOME, "301", redirect="https://www.b.example/")], None, "moved", "to b.example",
    ),
    "no target": (pages(H, 9, status="302"), None, "moved", "9 of 9 URLs redirect"),
    "a login": (pages(H, 20, status="302", redirect="/login"), None, "moved", "within the host"),
    "gone": ([], [Fetch(HOME)], "lost", "1 URL before"),
    "a deduplicated CAPTCHA": (
        [Fetch(HOME, content="x"), *pages(H, 20, content="x", mime=REVISIT)],
        None, "same_page", "21 of 21",
    ),
    "years and months": (
        [Fetch(f"{HOME}e?year={2000 + n // 12}&month={n % 12 + 1}") for n in range(400)],
        None, "trap", "a calendar: 400 URLs",
    ),
    "the far future": (
        [Fetch(f"{HOME}x/{2000 + n // 12}-{n % 12 + 1:02}") for n in range(900)],
        None, "trap", "a calendar: 900 URLs",
    ),
    "ids that keys drop": (sessions("p;jsessionid={}"), None, "trap", "session ids: 300 URLs"),
    "ids that keys keep": (sessions("p?session={}"), None, "trap", "session ids: 300 URLs"),
    "ids in the path": (sessions("(S({:.24}))/p.aspx"), None, "trap", "session ids: 300 URLs"),
    "long repeats": (
        [Fetch(HOME + "é/b/" * n) for n in range(3, 400)], None, "trap", "segments: 397 URLs",
    ),
    "paging": (pages(H, 1200, "/list?offset={}"), None, "trap", "endless queries: 1,200"),
    "filters": (
        [Fetch(f"{HOME}s?colour={n % 11}&size={n % 13}&sort={n % 9}") for n in range(1200)],
        None, "trap", "endless queries",
    ),
    "growth": (pages(H, 2000), pages(H, 40), "trap", "sudden growth"),
    "under half": (pages(H, 9), pages(H, 20), "shrunk", "9 URLs, down from 20"),
}  # fmt: skip

QUIET = {
    "only revisits": (pages(H, 30, mime=REVISIT), pages(H, 30)),
    "not modified": (pages(H, 30, **EMPTY_REVISIT), pages(H, 30)),
    "to https": (pages(H, 30) + [Fetch(f"http://{H}/page-{n}", "301") for n in range(30)], None),
    "retries": (pages(H, 30) + pages(H, 30, status="503") * 3, None),
    "a few dead links": (pages(H, 4, status="404"), None),
    "a link to a front page": ([Fetch(f"http://{H}/", "301")], None),
    "redirects within": (pages(H, 9) + pages(H, 20, "/{}", status="301", redirect=HOME), None),
    "downloads": (pages(H, 30, "/{}.zip", status="302"), None),
    "a tracking pixel": (pages(H, 300, "/hit?r={}", mime="image/gif", content="."), None),
    "a revisited pixel": (
        pages(H, 30, "/hit?r={}", mime=REVISIT, content="."),
        pages(H, 30, "/hit?q={}", mime="image/gif", content="."),
    ),
    "no digests": (re.sub(" [A-Z2-7]{32} ", " - ", as_index(pages(H, 30))), None),
    "only robots.txt": ([Fetch(ROBOTS, "403")], [Fetch(ROBOTS)]),
    "an embedded file went": ([], pages(H, 2, mime="image/png")),
    "out of scope": (log_of(Fetch(HOME), *pages(H, 30, status="-5000")), None),
    "exactly half": (pages(H, 10), pages(H, 20)),
    "a small host halves": (pages(H, 2), pages(H, 6)),
    "numbered articles": (pages(H, 3000, "/news?id={}"), pages(H, 2500, "/news?id={}")),
    "a blog's days": (days(H, 700, "/%Y/%m/%d/"), None),
    "ids of stories": (pages(H, 400, "/?newsid=2024{0:05}&sid=7{0:07}"), None),
    "one session": (pages(H, 400, "/{}?sid=0123456789abcdef"), None),
    "another port": (pages(f"{H}:8080", 20) + pages(f"{H}2", 9), pages(f"www.{H}:8080", 20)),
    "another dialect": (
        pages(H, 20),
        as_index(pages(f"www.{H}", 20)).replace("example,a)", "(example,a,www,)"),
    ),
}  # fmt: skip


@pytest.mark.parametrize(("new", "old", "finding", "evidence"), FOUND.values(), ids=FOUND)
def test_findings(new, old, finding, evidence):
    [alert] = alerts(new, old)
    assert (alert.host, alert.finding) == (H, finding)
    assert evidence in alert.evidence
    assert H in alert.example_url


@pytest.mark.parametrize(("new", "old"), QUIET.values(), ids=QUIET)
def test_noise(new, old):
    assert alerts(new, old) == []


def test_ports_and_addresses_stay_with_their_hosts():
    sites = ["10.0.0.1", "10.0.0.1:81", "10.0.0.10", "[::1]", "[::1]:81"]
    old = "".join(f"- 20200101000000 http://{site}/ text/html 200 D 1\n" for site in sites)
    found = [(alert.host, alert.old_urls) for alert in alerts([], old)]
    assert found == [("10.0.0.1", 2), ("::1", 2), ("10.0.0.10", 1)]


def test_the_worst_come_first():
    new = pages("few.example", 6, status="403") + days("trap.example", 900, "/calendar/%F")
    found = alerts(new, pages("many.example", 70))
    assert [alert.host for alert in found] == ["many.example", "few.example", "trap.example"]


def test_formats_and_statuses(tmp_path):
    index = as_index([*pages(H, 6, '/"=,{}', status="403"), *pages("b.example", 6)])
    done = run("cdx-qa", "--format", "csv", "--fail-on", "lost,trap", stdin=index)
    assert done.out.splitlines()[0] == "host,finding,urls,old_urls,lost_urls,evidence,example_url"
    evidence = "6 of 6 URLs refused, all with 403"
    row = [H, "blocked", 0, None, None, evidence, f'{HOME}"=,0']
    assert [*rows_of(done)[0].values()] == ["" if cell is None else str(cell) for cell in row]
    run("cdx-qa", "--fail-on", "blocked", "-o", tmp_path / "qa.json", stdin=index, status=4)
    assert [[*each.values()] for each in json.loads((tmp_path / "qa.json").read_text())] == [row]
    assert evidence in run("cdx-qa", "--fail-on", "any", stdin=index, status=4).out
    assert len(run("cdx-qa", "--format", "seeds", stdin=index).out.split()) == 6
    healthy = run("cdx-qa", "-q", "--tld", "b.example", "--fail-on", "any", stdin=index)
    assert healthy.out == healthy.err == ""
    assert "'gone' is not one of" in run("cdx-qa", "--fail-on", "gone", status=2).err


def test_a_seed_is_the_address_as_it_was_last_captured(tmp_path):
    old = (
        f'example,a)/x 20200101000000 {{"url": "http://{H}/x", "status": "200"}}\n'
        f'example,a)/x 20210101000000 {{"url": "<https://www.{H}/X>", "status": "200"}}\n'
        f'example,a)/y 20210101000000 {{"url": "http://{H}/y z\\n\udce9", "status": "200"}}\n'
    )
    (tmp_path / "old").write_bytes(old.encode(errors="surrogateescape"))
    done = run("cdx-qa", "--against", tmp_path / "old", "--format", "seeds")
    assert done.out.split("\n") == [f"http://{H}/y%20z%0A%E9", f"https://www.{H}/X", ""]


def test_a_warc_is_checked_as_its_index_is():
    folder = real_files()
    warc, index = folder / "warc/iana.warc.gz", folder / "indexes/cdx/pywb-iana.cdx"
    assert "1 host checked, and none" in run("cdx-qa", warc, "--against", index).err
    [row] = rows_of(run("cdx-qa", "--format=csv", "--against", warc))
    assert [row] == rows_of(run("cdx-qa", "--format=csv", "--against", index))


def test_a_cron_job_on_a_healthy_log_says_nothing():
    done = run("cdx-qa", "-q", stdin=log_of(*pages(H, 30), Fetch(f"{HOME}private", "-9998")))
    assert done.out == done.err == ""


def test_real_crawls_are_quiet():
    folder = real_files()
    names = [*folder.glob("indexes/cdx*/*"), *folder.glob("indexes/cc/*"), *folder.glob("warc/*")]
    found = []
    for name in names:
        with open_workspace() as space:
            checked = check_crawl(CrawlInputs([str(name)]), ScanOptions(jobs=1), space, Account())
            found += [alert[:2] for alert in checked.alerts()]
    assert len(names) > 30
    assert found == [("images.aucland.com", "failing")]  # all 70 of its images gave 404
