"""Searches, paged in every way, against a plain filter over all the captures."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.apps.lookup import answers, jsontext
from cdxtally.apps.lookup.answers import DomainQuestion
from cdxtally.apps.lookup.cli import main
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage import segments, urls
from cdxtally.apps.lookup.storage.store import Store
from tests.lookup.archive import LEGEND, build, line, query

SUBDOMAINS = ["", "www.", "a.", "ba.", "www.a.", "b.a."]
LABELS = ["x", "x-y", "xy"]
SUFFIXES = ["com", "com.au", "co"]
PATHS = ["/", "/a", "/A", "/a/", "/a/b", "/a?b", "/ab"]
parts = st.tuples(*map(st.sampled_from, (SUBDOMAINS, LABELS, SUFFIXES, PATHS)))
page_sizes = st.sampled_from([1, 2, 7, 10_000])
crawl_names = st.sampled_from(["", "a", "b"])


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Two crawls that overlap, of several segments each, in tiny blocks."""
    folder, chance, captures = tmp_path_factory.mktemp("search"), random.Random(1), set()
    choices = (["http", "https"], SUBDOMAINS, LABELS, SUFFIXES, PATHS, ["2020", "2021"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "BLOCK_ROWS", 3)
        for crawl, count in [("a", 900), ("b", 500), ("a", 100), ("b", 60), ("a", 20), ("a", 20)]:
            batch = [tuple(map(chance.choice, choices)) for _ in range(count)]
            captures.update((crawl, *capture) for capture in batch)
            text = "".join(line(url_of(*capture[:5]), capture[5]) for capture in batch)
            (index := folder / "index.cdx").write_text(LEGEND + text)
            assert main(["build", str(folder / "store"), "--crawl", crawl, "-j1", str(index)]) == 0
    snapshot = Store(str(folder / "store")).snapshot()
    assert len(snapshot.segments) > 3
    assert sum(crawl.captures for crawl in snapshot.crawls.values()) == len(captures)
    return snapshot, captures


def url_of(scheme, subdomain, label, suffix, path):
    return f"{scheme}://{subdomain}{label}.{suffix}{path}"


def expected(captures, crawl, matches):
    return sorted(
        (url_of(*url), name, date)
        for name, *url, date in captures
        if crawl in ("", name) and matches(*url)
    )


def whole(answer):
    return json.loads("".join(jsontext.pieces(jsontext.Members(answer.items()))))


def pages(ask, question):
    yield (answer := whole(ask(question)))
    while "truncated" in answer:
        yield (answer := whole(ask(question._replace(cursor=answer["cursor"]))))


def located(ask, question):
    return sorted(
        (url, place["crawl"], place["timestamp"])
        for page in pages(ask, question)
        for url, places in page["locations"].items()
        for place in places
    )


@given(parts, st.booleans(), crawl_names, page_sizes)
def test_query_domain(world, typed, with_suffix, crawl, size):
    (snapshot, captures), (subdomain, label, suffix, path) = world, typed
    text = f"{subdomain}{label}.{suffix}{path}" if with_suffix else label + path

    def matches(_scheme, _subdomain, its_label, its_suffix, its_path):
        right_suffix = its_suffix == suffix or not with_suffix
        return its_label == label and right_suffix and its_path.startswith(path)

    wanted = expected(captures, crawl, matches)
    question = DomainQuestion(text, crawl, size)
    full = pages(lambda asked: answers.query_domain(snapshot, asked, True), question)
    assert wanted == sorted(
        (url, name, place["timestamp"])
        for page in full
        for url, places in page["data"].items()
        for name, place in places
    )
    short = pages(lambda asked: answers.query_domain(snapshot, asked, False), question)
    listed = [url for page in short for url in page["unique_urls"]]
    assert sorted(listed) == sorted({url for url, _, _ in wanted})


def test_a_subdomain_is_ignored_without_a_suffix_too(world):
    def ask(text):
        return whole(answers.query_domain(world[0], DomainQuestion(text), False))

    assert ask("b.a.xy/a") == ask("a.xy/a") == ask("xy/a")
    assert ask("xy.unknown-ending")["query_domain"] == "xy"


@given(parts, st.booleans(), st.booleans(), crawl_names, page_sizes)
def test_query_prefix(world, typed, with_path, exact, crawl, size):
    snapshot, captures = world
    text = url_of("https", *typed[:3], typed[3] if with_path or exact else "")

    def matches(*url):
        return url_of(*url) == text if exact else url_of(*url).startswith(text)

    question = DomainQuestion(text, crawl, size)
    found = located(lambda asked: answers.query_prefix(snapshot, asked, exact), question)
    assert found == expected(captures, crawl, matches)


@given(parts, crawl_names, page_sizes)
def test_query_tld(world, typed, crawl, size):
    snapshot, captures = world
    text = "{}{}.{}".format(*typed)

    def matches(_scheme, subdomain, label, suffix, _path):
        return label == typed[1] and text in f"{subdomain}{label}.{suffix}"

    found = located(
        lambda asked: answers.query_tld(snapshot, asked), DomainQuestion(text, crawl, size)
    )
    assert found == expected(captures, crawl, matches)


@given(st.text(st.characters() | st.sampled_from([*":/.@[]%\t?", "\udcff", "\ud800"]), max_size=20))
def test_any_text_gets_an_answer_or_is_refused(world, text):
    for question in (
        DomainQuestion(text),
        DomainQuestion(f"x.com/{text}"),
        DomainQuestion("x", cursor=text),
    ):
        try:
            assert "unique_urls" in whole(answers.query_domain(world[0], question, True))
        except BadQuery as error:
            assert ";" in str(error)


def test_a_path_prefix_reads_few_blocks_of_a_huge_domain(tmp_path, monkeypatch):
    hosts = (f"u{number}.huge.com" if number % 2 else "huge.com" for number in range(20_000))
    build(tmp_path, LEGEND + "".join(line(f"http://{h}/{n:05}") for n, h in enumerate(hosts)))
    snapshot, reads = Store(str(tmp_path)).snapshot(), []
    read = segments.Segment.block_from
    monkeypatch.setattr(segments.Segment, "block_from", lambda *a: reads.append(a) or read(*a))
    assert (
        len(whole(answers.query_domain(snapshot, DomainQuestion("huge/123"), True))["data"]) == 100
    )
    assert (
        whole(answers.query_prefix(snapshot, DomainQuestion("https://huge.com/"), False))[
            "locations"
        ]
        == {}
    )
    assert (
        len(whole(answers.query_tld(snapshot, DomainQuestion("u777.huge.com")))["locations"]) == 1
    )
    assert len(reads) < 20  # of 235


@pytest.mark.parametrize(
    ("host", "expected_parts"),
    [
        ("news.bbc.co.uk", ("news", "bbc", "co.uk")),
        ("alice.github.io", ("alice", "github", "io")),
        ("www.gov.uk", ("www", "gov", "uk")),
        ("gov.uk", ("", "gov", "uk")),
        ("www.de", ("", "www", "de")),
        ("www.localhost", ("www", "localhost", "")),
        ("a.b.unknown-ending", ("a", "b", "unknown-ending")),
        ("a.xn--55qx5d.cn", ("", "a", "xn--55qx5d.cn")),
        ("a.b.c.ck", ("a", "b", "c.ck")),
        ("192.0.2.1", ("", "192.0.2.1", "")),
    ],
)
def test_hosts_are_split(world, host, expected_parts):
    assert world[0].domains.split(host) == expected_parts


@given(st.text("aF9%/é ", max_size=8), st.integers(0, 8))
def test_a_prefix_of_a_path_has_a_prefix_of_its_key(path, cut):
    assert urls.path_key(f"/{path}").startswith(urls.path_key(f"/{path[:cut]}"))


def test_odd_urls_are_found_and_listed_as_written(tmp_path):
    cases = {
        "bücher.de/café": ["http://xn--bcher-kva.de/caf%c3%a9", "https://BÜCHER.de/café"],
        "[2001:db8::1]": ["http://[2001:DB8:0::1]:8080/a"],
        "192.0.2.1/": ["http://192.0.2.1"],
        "bare.lu/?q": ["HTTP://me@bare.lu:80?q=1"],
    }
    text = LEGEND + "".join(line(url) for listed in cases.values() for url in listed)
    text += line("<http://wget.lu/>") + 'lu,json)/ 2020 {"url": "http://json.lu/\\n\\t\\ud800"}\n'
    text += "lu,junk)/a 20200101000000 not/a/url text/html 200 - - - 9 0 a.gz\n"
    text += "lu,plain)/a 20200101000000 www.plain.lu/A text/html 200 - - - 9 0 a.gz\n"
    text += line("http://bytes.lu/\udce9") + " CDX N b\nlu,key,a)/b 20200101000000\n"
    build(tmp_path, text.encode(errors="surrogateescape"))
    cases |= {
        "junk": ["http://junk.lu/a"],
        "plain": ["www.plain.lu/A"],
        "wget": ["http://wget.lu/"],
        "json": ["http://json.lu/%0A%09%ED%A0%80"],
        "bytes": ["http://bytes.lu/%E9"],
        "key": ["http://a.key.lu/b"],
    }
    assert {typed: query(tmp_path, typed)["unique_urls"] for typed in cases} == cases
