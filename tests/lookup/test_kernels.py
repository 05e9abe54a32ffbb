"""The C that makes rows and keys, against the Python that defines them."""

import random

import pytest

from cdxtally import native
from cdxtally.apps.lookup.storage import rows, urls
from cdxtally.captures.capture import Capture
from cdxtally.urls.surt import surt
from tests.support import missing

LABELS = [
    *("www", "www2", "wwwx", "a", "b-c", "_d", "7", "x9", "A", "é"),
    *("co", "uk", "com", "ck", "kobe", "jp", "city"),
]
PORTS = [""] * 9 + [":80", ":443", ":8080", ":080", ":", ":x", "."]
PIECES = [
    *"///??&&==aB.#%é \t\x7f\udcff\\(;",
    *("%2", "%2f", "%2F", "%e9", "%C3%A9", "%25", "%23", "%3F", "%26", "%20", "%aZ"),
    *("a-", "a=1", "..", "sid=" + "0" * 32, "long-" * 7),
]
FACTS = ["20200101000000", "text/html", "-", "", "a b.warc", "é.warc"] * 20 + ["\t", "\udcff"]


@pytest.fixture(scope="module")
def extension():
    return native.load() or missing("the C extension is not built")


@pytest.fixture(scope="module")
def some_urls():
    chance, found = random.Random(1), []
    for _ in range(10_000):
        scheme = chance.choice(["http://", "https://"] * 9 + ["ftp://", "HTTP://", "", "http:///"])
        host = ".".join(chance.choices([*LABELS, ""], k=chance.randint(1, 5)))
        for _ in range(2):  # the second finds the site known
            path = "".join(chance.choices(PIECES, k=chance.randint(0, 7)))
            found.append(scheme + host + chance.choice(PORTS) + "/" * chance.randint(0, 1) + path)
    return [*found, "", "http://", f"http://{'a.' * 200}com/", f"http://a.com/?{'a&' * 99}"]


def encoded(texts):
    return [text.encode(errors="surrogateescape") for text in texts]


@pytest.mark.parametrize("source", ["", "0123456789ab"])
def test_rows(extension, some_urls, source):
    chance, domains = random.Random(2), urls.Domains(urls.current_rules())
    facts = [chance.choices(FACTS, k=len(some_urls)) for _ in range(7)]
    notes = f"\x1f\x1f{source}".encode() if source else b""
    made, declined = extension.plain_store_rows(
        encoded(some_urls), tuple(map(encoded, facts)), notes, domains.suffix_depths()
    )
    maker, expected = rows.RowMaker(domains), []
    for left, url, date, *rest in zip(declined, some_urls, *facts, strict=True):
        if not left:
            maker.add(Capture("-", date, url, *rest), expected, "", source)
    assert list(made) == expected and declined.count(0) > 1000


def test_every_suffix_rule(extension):
    domains = urls.Domains(rules := urls.current_rules())
    names = [rule.lstrip("!*.") for rule in rules.splitlines()[1:]]
    sites = [f"http://{start}{name}/" for name in names for start in ("", "www.", "a.", "b.a.")]
    facts = ([b"-"] * len(sites),) * 7
    made, declined = extension.plain_store_rows(encoded(sites), facts, b"", domains.suffix_depths())
    maker, expected = rows.RowMaker(domains), []
    for left, url in zip(declined, sites, strict=True):
        if not left:
            maker.add(Capture("-", "-", url, *"------"), expected, "", "")
    assert list(made) == expected and not any(declined[3::4])


def test_surts(extension, some_urls):
    keys, declined = extension.plain_surts(encoded(some_urls))
    taken = [
        (url, key) for url, key, left in zip(some_urls, keys, declined, strict=True) if not left
    ]
    assert len(taken) > 500
    for url, key in taken:
        assert key.decode() == surt(url), url
