"""The CDX server, against a plain sort and filter of all the captures."""

import json
import random
import re
import shutil
import tracemalloc
from itertools import count, groupby
from types import SimpleNamespace

import pytest
import requests

from cdxtally.apps.lookup.server import create_app
from cdxtally.urls.surt import surt
from tests.lookup.archive import LEGEND, build, contents, line, served
from tests.support import ROOT, real_files, run

WAYBACK = "/cdx/search/cdx"
HOSTS = ["x.org", "www.x.org", "www2.x.org", "a.x.org", "x.org:8080", "x-y.org", "xy.org", "x.com"]
PATHS = ["/", "/a", "/A", "/a/", "/a/b", "/a?b=1&c=2", "/a?c=2&b=1", "/ab", "/é", "/a%20b"]
KINDS = [("text/html", "200"), ("text/html", "404"), ("image/png", "200"), ("warc/revisit", "-")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two crawls, one of them in two segments, and one host that fills many pages."""
    store, chance, rows = tmp_path_factory.mktemp("cdx") / "store", random.Random(1), []
    for crawl, mixed, many in [("a", 500, 9000), ("b", 300, 3000), ("a", 50, 0)]:
        choices = (["http://", "https://"], HOSTS, PATHS)
        urls = ["".join(map(chance.choice, choices)) for _ in range(mixed)]
        urls += [f"http://big.net/{chance.randrange(99_999)}" for _ in range(many)]
        text = LEGEND
        for url in urls:
            date, (mime, status) = (
                f"202{chance.randrange(4)}0101{len(rows) % 24:02}",
                chance.choice(KINDS),
            )
            date += f"{len(rows) // 24 % 60:02}{len(rows) // 1440:02}"
            text += line(url, date, mime=mime, status=status)
            rows.append([surt(url), date, url, mime, status, "-", "9"])
        build(store, text, crawl=crawl)
    with served(store) as api:
        yield SimpleNamespace(api=api, store=store, rows=sorted(rows))


def listed(site, route=WAYBACK, **parameters):
    if route == "/cdx":
        parameters |= {"output": "text", "fl": "urlkey,timestamp,url,mime,status,digest,length"}
    return [text.split(" ") for text in site.api.get(route, **parameters).text.splitlines()]


def keyed(site, pattern):
    rows = [row for row in site.rows if re.fullmatch(pattern, row[0])]
    assert rows
    return rows


@pytest.mark.parametrize(
    ("url", "match_type", "keys"),
    [
        ("x.org", None, r"org,x\)/"),
        ("https://WWW.x.org/A/#top", "exact", r"org,x\)/a"),
        ("x.org/a?c=2&b=1", None, r"org,x\)/a\?b=1&c=2"),
        ("x.org/é", None, r"org,x\)/%c3%a9"),
        ("x.org/a b", None, r"org,x\)/a%20b"),
        ("x.org:8080/ab", None, r"org,x:8080\)/ab"),
        ("x.org/a*", None, r"org,x\)/a.*"),
        ("x.org/a/*", None, r"org,x\)/a/.*"),
        ("x.org/a?", "prefix", r"org,x\)/a\?.*"),
        ("x.org/*", None, r"org,x\).*"),
        ("x.org/ignored", "host", r"org,x\).*"),
        ("*.x.org", None, r"org,x[),:].*"),
        ("*.x.org/*", None, r"org,x[),:].*"),
        ("www.x.org", "domain", r"org,x[),:].*"),
        ("*.org", None, "org,.*"),
        ("*", None, ".*"),
    ],
)
def test_matching(site, url, match_type, keys):
    for route in ("/cdx", WAYBACK):
        assert listed(site, route, url=url, matchType=match_type) == keyed(site, keys)


@pytest.mark.parametrize(
    ("route", "parameters", "wanted"),
    [
        ("/cdx", {"from": "2021", "to": "202201"}, lambda row: "2021" <= row[1] < "2023"),
        ("/cdx", {"from": "2021-1-1", "to": "20219999"}, lambda row: row[1][:4] == "2021"),
        ("/cdx", {"filter": "status:0"}, lambda row: row[4] != "-"),
        ("/cdx", {"filter": ["=status:200", "!mime:png"]}, lambda row: row[3:5] == list(KINDS[0])),
        ("/cdx", {"filter": "!~url:https://a"}, lambda row: not row[2].startswith("https://a")),
        ("/cdx", {"filter": "revisit"}, lambda row: row[4] == "-"),
        (WAYBACK, {"filter": "statuscode:2.."}, lambda row: row[4] == "200"),
        (WAYBACK, {"filter": "!mimetype:text"}, lambda row: True),
        (WAYBACK, {"filter": "~original:é"}, lambda row: "é" in row[2]),
        (WAYBACK, {"filter": "!original:(.*)*(.*)*(.*)*(.*)*!"}, lambda row: True),
    ],
)
def test_dates_and_filters(site, route, parameters, wanted):
    expected = list(filter(wanted, keyed(site, "org,.*")))
    assert expected and listed(site, route, url="*.org", **parameters) == expected


def test_order_limit_and_collapse(site):
    rows, url = keyed(site, r"org,x\)/a"), "x.org/a"
    assert listed(site, url=url, limit=3, offset=2) == rows[2:5]
    assert listed(site, url=url, limit=-2) == rows[-2:]
    assert listed(site, "/cdx", url=url, limit=0, sort="reverse") == rows[::-1]
    nearest = listed(site, "/cdx", url=url, closest=rows[9][1], sort="closest")
    assert nearest[0] == rows[9] and sorted(nearest) == rows
    assert listed(site, "/cdx", url=url, closest="now", limit=1) == rows[-1:]
    years = [next(run) for _, run in groupby(rows, lambda row: row[1][:4])]
    assert listed(site, url=url, collapse="timestamp:4") == years
    crawls = [listed(site, url=url, crawl=name) for name in "ab"]
    assert all(crawls) and sorted(crawls[0] + crawls[1]) == rows


def test_the_forms_of_a_reply(site):
    key, date, url, mime, status, *_ = row = keyed(site, r"com,x\)/")[0]
    members = {"url": url, "mime": mime, "status": status, "digest": "-"}
    members |= {"length": "9", "offset": "0", "filename": "a.gz"}
    one = {"url": "x.com", "limit": 1}
    assert site.api.get("/cdx", **one).text == f"{key} {date} {json.dumps(members)}\n"
    as_json = site.api.get("/cdx", **one, output="json").json()
    assert as_json == {"urlkey": key, "timestamp": date, **members}
    assert site.api.get("/cdx", **one, output="json", fl="url").json() == {"url": url}
    names = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]
    assert site.api(WAYBACK, **one, output="json") == [names, row]
    *_, blank, [resume] = site.api(WAYBACK, **one, output="json", showResumeKey="true")
    assert blank == [] and listed(site, **one, resumeKey=resume) == [keyed(site, r"com,x\)/")[1]]


def test_odd_rows(tmp_path):
    url = "http://x.org/load.php?b=1&*"
    build(tmp_path, LEGEND + line(url, "20200101000000123", status="x") + line(f"{url}&c", "2021"))
    client = create_app(str(tmp_path)).test_client()
    asked = {"url": url, "fl": "timestamp,statuscode"}
    assert client.get(WAYBACK, query_string=asked).text == "20200101000000 -\n"
    assert client.get(f"{WAYBACK}?url=*&from=2021&fl=timestamp").text == "20210101000000\n"


def test_no_match(site):
    assert "No Captures found" in site.api("/cdx", 404, url="none.org")["message"]
    assert site.api.get(WAYBACK, url="none.org").text == ""
    assert site.api(WAYBACK, url="none.org", output="json") == []
    assert site.api("/cdx", url="none.org", showNumPages="true")["pages"] == 0


def test_pages_hold_every_capture_once(site):
    paging = {"url": "*", "pageSize": 1}
    pages = site.api("/cdx", **paging, showNumPages="true")["pages"]
    assert pages > 4 and site.api.get(WAYBACK, **paging, showNumPages="true").json() == pages
    assert [row for n in range(pages) for row in listed(site, **paging, page=n)] == site.rows
    site.api("/cdx", 400, **paging, page=pages)


@pytest.mark.parametrize("output", ["text", "cdxj"])
def test_resume_keys_hold_every_capture_once(site, output):
    rows, asked = [], {"url": "*.x.org", "offset": 1, "output": output}
    parameters = asked | {"limit": 37, "showResumeKey": "true"}
    while (found := listed(site, **parameters))[-2:-1] == [[""]]:
        rows += found[:-2]
        parameters["resumeKey"] = found[-1][0]
    assert rows + found == listed(site, **asked)
    assert len(rows + found) == len(keyed(site, r"org,x[),:].*")) - 1


@pytest.mark.parametrize(
    "parameters",
    [
        {"url": ""},
        {"url": "*.x.org/a"},
        {"url": "http://"},
        {"form": "2020"},
        {"from": "May"},
        {"closest": "20210230"},
        {"limit": "many"},
        {"matchType": "range"},
        {"output": "xml"},
        {"fl": "url,size"},
        {"filter": "state:200"},
        {"filter": "~url:("},
        {"filter": r"~url:(a)\1"},
        {"filter": "~url:(.{999}){999}"},
        {"filter": ["url:a"] * 21},
        {"collapse": "url:x"},
        {"crawl": "none"},
        {"resumeKey": "x"},
        {"showResumeKey": "true"},
        {"from": ["2020", "2021"]},
    ],
)
def test_a_bad_query_is_never_an_empty_answer(site, parameters):
    assert site.api("/cdx", 400, **{"url": "x.org"} | parameters)["message"]
    site.api("/cdx", 422, **{"url": "x.org", "page": 0} | parameters)


def test_a_fruitless_search_is_stopped_but_a_long_reply_is_not(site, monkeypatch):
    ticks = count()
    monkeypatch.setattr("time.thread_time", lambda: next(ticks) / 1000)  # a tick for 8 captures
    client = create_app(str(site.store), query_seconds=0.5).test_client()
    reply = client.get("/cdx?url=*&filter=url:nowhere")
    assert reply.status_code == 400 and "page by page" in reply.json["message"]
    assert client.get("/cdx?url=*").text.count("\n") == len(site.rows)


@pytest.mark.parametrize(
    "route", ["/cdx?url=*&output=json", "/query_domain?domain=big&full&max_results=100000"]
)
def test_a_long_reply_is_not_held_in_memory(site, route):
    client = create_app(str(site.store)).test_client()
    tracemalloc.start()
    try:
        size = sum(map(len, client.get(route).iter_encoded()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size > 2 << 20 and peak < 1500 << 10


def test_a_reply_that_fails_halfway_does_not_end_cleanly(site, tmp_path):
    store = shutil.copytree(site.store, tmp_path / "store")
    segment = max(store.glob("*.sqlite"), key=lambda path: path.stat().st_size)
    data = bytearray(segment.read_bytes())
    data[[*re.finditer(rb"\(\xb5/\xfd", data)][40].start() + 50] ^= 255
    segment.write_bytes(data)
    with served(store) as api:
        reply, body = requests.get(f"{api.url}/cdx?url=*", stream=True, timeout=120), b""
        with pytest.raises(requests.exceptions.ChunkedEncodingError):
            for chunk in reply.iter_content(None):
                body += chunk
    assert body.splitlines()[-1].startswith(b"!incomplete")


@pytest.mark.parametrize("route", ["/cdx", WAYBACK])
def test_cdx_fetch_reads_a_whole_store_back(tmp_path, route):
    indexes = sorted((ROOT / "examples/indexes").iterdir())
    for index in indexes:
        build(tmp_path, index, crawl=index.stem)
    with served(tmp_path) as api:
        fetched = run("cdx-fetch", "server", api.url + route, "*").stdout
    # A store holds a repeated line once.
    lines = [b"".join(dict.fromkeys(index.read_bytes().splitlines(True))) for index in indexes]
    expected = run("cdx-summarize", "--fullhost", stdin=b"".join(lines)).out
    assert expected and run("cdx-summarize", "--fullhost", stdin=fetched).out == expected


@pytest.mark.parametrize(
    ("name", "flags", "lost"),
    [
        ("cdx/netarkivet-jobs.cdx", ["--include", "no_status"], None),  # it has no status column
        ("cdxj/ipwb-sample-1.cdxj", [], "_http"),  # it has no URLs
        ("ia/ia7-odd-urls.cdx", [], "_http"),  # one URL is junk
    ],
)
def test_odd_indexes_are_read_back_as_the_manual_says(tmp_path, name, flags, lost):
    def summary(*words, **options):
        text = run("cdx-summarize", "--compact", *flags, *words, **options).out
        return re.sub(rf', "[ns]{lost}": \d+', "", text) if lost else text

    build(tmp_path, index := real_files() / "indexes" / name)
    fetched = create_app(str(tmp_path)).test_client().get("/cdx?url=*").data
    assert summary(stdin=fetched) == summary(index) != ""


def test_a_store_of_the_first_release_is_served_as_it_is_and_can_be_upgraded(tmp_path):
    store = shutil.copytree(ROOT / "tests/stored/lookup-store-1", tmp_path / "store")
    before, catalog = contents(store), json.loads((store / "catalog.json").read_text())
    captures = sum(sum(crawl["segments"].values()) for crawl in catalog["crawls"].values())
    rows = create_app(str(store)).test_client().get("/cdx?url=*").text
    assert rows.count("\n") == captures and contents(store) == before
    run("cdx-lookup", "upgrade", store)
    assert contents(store).items() > before.items()
    assert create_app(str(store)).test_client().get("/cdx?url=*").text == rows
