"""The metadata API, against a running server."""

import gzip
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import requests
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate

from tests.lookup.archive import LEGEND, Warc, build, digest, index_of, line, query, served
from tests.servers import file_server
from tests.support import run

PLACES = [
    "http://hettahuskies.com/Location/Areaattractions/aaintro.php",
    "http://hettahuskies.com/Location/Location&maps/Scandinavia.php",
    "http://hettahuskies.com/Location/When2come/w2cintro.php",
]
HUSKIES = [
    *PLACES,
    "http://hettahuskies.com/",
    "http://hettahuskies.com/landpgru.php",
    "http://hettahuskies.com/farm&dogs/AboutHuskies/famous.php",
    "http://www.hettahuskies.com/",
    "http://www.hettahuskies.com/landpgfr.php",
]
SHOES = [
    "https://shoe.com/cart",
    "https://www.shoe.com/cart?item=1",
    "http://eu.shoe.com/cart",
    "https://a.eu.shoe.com:8443/Cart",
    "https://shoe.co.uk/cart",
    "https://shoe.com.au/help",
]
BIG = [f"http://{'cdn.' * (n % 2)}big.org/{n}" for n in range(10_001)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    warc = Warc(folder / "warcs/one.warc.gz")
    for url in HUSKIES:
        warc.response(url, f"<p>é {url}".encode())
    warc.response("http://long.org/", bytes(3 << 20))
    store = folder / "store"
    with file_server(folder) as files:
        build(store, warc.index, crawl="2013_20", prefix=f"{files.url}/warcs")
        build(store, index_of([*SHOES, *BIG, "http://shoelace.com/cart"]), crawl="2014_15")
        with served(store) as api:
            yield SimpleNamespace(api=api, store=store, warcs=f"{files.url}/warcs")


@pytest.fixture
def api(site):
    return site.api


def in_order(answer):
    return answer | {"unique_urls": sorted(answer["unique_urls"])}


def test_a_label_finds_every_subdomain(api):
    assert in_order(api("/query_domain?domain=hettahuskies&crawl=2013_20")) == {
        "unique_urls": sorted(HUSKIES),
        "query_domain": "hettahuskies",
        "query_path": "",
        "query_crawl": "2013_20",
    }


def test_another_suffix_finds_nothing(api):
    assert api("/query_domain?domain=hettahuskies.de&crawl=2013_20") == {
        "unique_urls": [],
        "query_domain": "hettahuskies",
        "query_path": "",
        "query_crawl": "2013_20",
    }


def test_crawls(site):
    assert site.api("/crawls") == {"crawls": ["2013_20", "2014_15"]}
    assert run("cdx-lookup", "crawls", site.store).out == '{"crawls": ["2013_20", "2014_15"]}\n'


def test_a_path_prefix_in_all_crawls(api):
    assert in_order(api("/query_domain?domain=hettahuskies.com/Loc")) == {
        "unique_urls": PLACES,
        "query_domain": "hettahuskies",
        "query_path": "/Loc",
        "query_crawl": "",
    }


def test_full_metadata_is_enough_to_fetch_a_record(site):
    answer = site.api("/query_domain?domain=hettahuskies.com/Loc&full")
    assert list(answer) == ["unique_urls", "query_domain", "query_path", "data", "query_crawl"]
    assert list(answer["data"]) == answer["unique_urls"] == PLACES
    for url, [(crawl, place)] in answer["data"].items():
        assert (crawl, place["filename"]) == ("2013_20", f"{site.warcs}/one.warc.gz")
        assert place["offset:"] == place["offset"]
        first = int(place["offset"])
        span = {"Range": f"bytes={first}-{first + int(place['length']) - 1}"}
        record = gzip.decompress(requests.get(place["filename"], headers=span, timeout=60).content)
        assert f"WARC-Target-URI: {url}\r\n".encode() in record
        assert place["digest"] == digest(f"<p>é {url}".encode())


@pytest.mark.parametrize(
    ("domain", "found"),
    [
        ("shoe", [0, 1, 2, 3, 4, 5]),
        ("www.shoe", [0, 1, 2, 3, 4, 5]),
        ("SHOE.com.", [0, 1, 2, 3]),
        ("https://nowhere.shoe.com/cart", [0, 1, 2]),
        ("shoe/cart", [0, 1, 2, 4]),
        ("shoe.com/cart?item", [1]),
        ("shoe.co.uk", [4]),
        ("shoe.co", []),
        ("shoe.com/%", []),
        ("sho", []),
    ],
)
def test_query_domain(api, domain, found):
    assert set(api("/query_domain", domain=domain)["unique_urls"]) == {SHOES[n] for n in found}


@pytest.mark.parametrize(
    ("route", "found"),
    [
        ("/query_prefix?url=https://shoe.com/", [0]),
        ("/query_prefix?url=http://shoe.com/", []),
        ("/query_prefix?url=https://shoe.com", [0, 5]),
        ("/query_prefix?url=https://www.shoe.com/cart", [1]),
        ("/query_prefix?url=https://www.shoe.com/cart&exact", []),
        ("/query_prefix?url=https://shoe.com/cart&exact", [0]),
        ("/query_prefix?url=eu.shoe.com/", [2]),
        ("/query_prefix?url=https://a.eu.shoe.com", [3]),
        ("/query_tld?tld=shoe.com", [0, 1, 2, 3, 5]),
        ("/query_tld?tld=eu.shoe.com", [2, 3]),
        ("/query_tld?tld=www.shoe.com", [1]),
        ("/query_tld?tld=shoe&crawl=2013_20", []),
    ],
)
def test_later_routes(api, route, found):
    assert set(api(route)["locations"]) == {SHOES[n] for n in found}


def test_only_query_prefix_gives_numbers(api):
    place = {"filename": "a.gz", "crawl": "2014_15", "mime": "text/html", "status": "200"}
    place |= {"timestamp": "20200101000000", "digest": None}
    assert api("/query_prefix", url=SHOES[4]) == {
        "query_domain": "shoe",
        "query_crawl": "",
        "query_path": "/cart",
        "db_key": f"shoe {SHOES[4]}",
        "locations": {SHOES[4]: [place | {"offset": 0, "length": 9}]},
    }
    answer = api("/query_tld", tld="shoe.co.uk")
    assert answer["query_tld"] == "shoe.co.uk"
    assert answer["locations"] == {SHOES[4]: [place | {"offset": "0", "length": "9"}]}


def test_html_embeds_pages_or_says_why_not(api):
    [place] = api("/query_prefix", url=PLACES[0], html="")["locations"][PLACES[0]]
    assert place["html"] == f"<p>é {PLACES[0]}"
    answer = api("/query_prefix", url="http://big.org/", html="")
    assert (len(answer["locations"]), answer["truncated"]) == (100, True)
    [place] = answer["locations"]["http://big.org/0"]
    assert place["html"] is None and "--warc-prefix" in place["error"]
    [[place]] = api("/query_prefix", url="http://long.org/", html="")["locations"].values()
    assert place["html"] is None and "fetch it by its location" in place["error"]


def test_the_limit_is_never_silent(api):
    first = api("/query_domain", domain="big")
    assert (len(first["unique_urls"]), first["truncated"]) == (10_000, True)
    second = api("/query_domain", domain="big", cursor=first["cursor"])
    assert "truncated" not in second and "cursor" not in second
    assert sorted(first["unique_urls"] + second["unique_urls"]) == sorted(BIG)
    assert "truncated" not in api("/query_domain", domain="big", max_results=10_001)
    assert api("/query_tld", tld="big.org")["truncated"]
    assert "cursor" in api("/query_domain", 400, domain="shoe", cursor=first["cursor"])["message"]


def test_flags_are_on_whenever_present(api):
    answer = api("/query_domain?domain=shoe&full=0&verbose")
    assert len(answer["data"]) == len(SHOES) and answer["skipped"] == 0 and "time" in answer
    assert requests.get(f"{api.url}/crawls?pretty", timeout=60).text.startswith('{\n  "crawls"')


def test_crawl_names(api):
    assert len(api("/query_domain", domain="shoe", crawl="CC-MAIN-2014-15")["unique_urls"]) == 6
    answer = api("/query_domain", domain="shoe", crawl="1999")
    assert answer["unique_urls"] == [] and "no crawl '1999'" in answer["warning"]


@pytest.mark.parametrize(
    "route",
    [
        "/query_domain",
        "/query_domain?domain=",
        "/query_domain?domain=/path",
        "/query_domain?domain=...",
        "/query_domain?domain=http://",
        "/query_domain?domain=a%00b",
        "/query_domain?domain=two+words",
        "/query_domain?domain=shoe&domain=big",
        "/query_domain?domain=shoe&crawls=2013_20",
        *(f"/query_domain?domain=shoe&max_results={n}" for n in ("0", "-1", "x", "", "1.5", "²")),
        *(f"/query_domain?domain=shoe&cursor={text}" for text in ("x", "AAAA", "%ff", "é")),
        "/query_prefix",
        "/query_prefix?url=http://shoe.com&crawl=1999",
        "/query_tld",
        "/query_tld?tld=shoe.com&crawl=1999",
    ],
)
def test_bad_parameters_get_a_400(api, route):
    answer = api(route, 400)
    assert answer["status"] == 400 and answer["message"] and "traceback" not in answer


def test_other_errors_are_json_too(api):
    assert api("/nothing", 404)["status"] == 404
    reply = requests.post(f"{api.url}/crawls", timeout=60)
    assert reply.json()["status"] == 405 and "GET" in reply.headers["Allow"]


def test_answers_fit_the_openapi_description(api):
    description = api("/openapi.json")
    validate(description)
    for route, status in [
        ("/crawls?pretty", 200),
        ("/query_domain?domain=shoe&full&verbose&max_results=2", 200),
        ("/query_domain?domain=shoe&crawl=1999", 200),
        ("/query_prefix?url=https://shoe.com&html", 200),
        ("/query_tld?tld=shoe", 200),
        ("/query_tld?crawl=1999", 400),
    ]:
        responses = description["paths"][route.partition("?")[0]]["get"]["responses"]
        schema = responses[str(status)]["content"]["application/json"]["schema"]
        OAS30Validator(schema | {"additionalProperties": False}).validate(api(route, status))


def test_query_prints_what_the_server_answers(site):
    assert query(site.store, "hettahuskies.com/Loc", "--full") == site.api(
        "/query_domain?domain=hettahuskies.com/Loc&full"
    )
    assert query(site.store, "--crawl", "2014_15", "big", "--max-results", 3) == site.api(
        "/query_domain?domain=big&crawl=2014_15&max_results=3"
    )


def test_many_clients_while_builds_come_and_go(tmp_path):
    build(tmp_path, index_of(SHOES))

    def client(_):
        return {len(api("/query_domain", domain="shoe")["unique_urls"]) for _ in range(4)}

    with served(tmp_path) as api, ThreadPoolExecutor(32) as pool:
        for number in range(1, 3):
            # Each of these builds merges away the segment that the server has open.
            more = index_of(f"http://shoe.com/{number}/{page}" for page in range(10))
            building = pool.submit(build, tmp_path, more)
            counts = set().union(*pool.map(client, range(32)))
            building.result()
            assert counts <= {10 * number - 4, 10 * number + 6}
            assert client(0) == {10 * number + 6}
        build(tmp_path, LEGEND + line("http://new.org/"), crawl="b")
        assert api("/crawls") == {"crawls": ["a", "b"]}


def test_a_damaged_store_is_a_500_and_sigterm_ends_the_server(tmp_path):
    build(tmp_path, index_of(SHOES))
    with served(tmp_path) as api:
        (tmp_path / "catalog.json").write_text("{")
        assert api("/crawls", 500)["message"] == "the server failed; its log says why"
        api.child.terminate()
        assert api.child.wait(120) in (0, 128 + signal.SIGTERM)


@pytest.mark.parametrize(
    ("route", "hint"),
    [
        ("/query_domain?domain=shoe.com/*", "ask for shoe.com/,"),
        ("/query_prefix?url=*.shoe.com", "ask for shoe.com,"),
        ("/query_tld?tld=org", "/cdx?url=*.org"),
        ("/query_domain?domain=co.uk", "/cdx?url=*.co.uk"),
        (
            "/query_prefix?url=hettahuskies.com/landpgfr",
            "ask for http://www.hettahuskies.com/landpgfr",
        ),
        ("/query_prefix?url=http://shoe.com/cart&exact", "ask for https://shoe.com/cart"),
    ],
)
def test_an_empty_answer_says_what_to_ask(api, route, hint):
    assert hint in api(route)["hint"]


def test_a_url_that_is_simply_not_stored_gets_no_hint(api):
    assert "hint" not in api("/query_prefix?url=https://shoe.com/nothing")


def test_query_prints_a_hint(site):
    assert "no wildcard" in run("cdx-lookup", "query", site.store, "shoe.com/*").err


@pytest.mark.parametrize("domain", ["shoe", "nothing", "big"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_streamed_answer_is_what_json_dumps_writes(api, domain, indent):
    pretty = {"pretty": ""} if indent else {}
    reply = api.get("/query_domain", domain=domain, full="", max_results=1500, **pretty)
    assert reply.text == json.dumps(reply.json(), indent=indent) + "\n"
    assert list(reply.json()["data"]) == reply.json()["unique_urls"]
