"""One key for each URL, and one spelling for each digest."""

import base64
import hashlib
import random

import pytest

from cdxtally.captures.account import Account
from cdxtally.captures.digests import canonical_digest
from cdxtally.captures.iterating import counted_captures
from cdxtally.urls.keys import url_key
from tests.support import real_files

SESSION = "0123456789abcdef" * 2
# The key that we make, a URL, and the keys that indexers write for it.
SAME = [
    (
        "bnl.lu:8080/a.pdf?a=1&b=2",
        "http://www2.bnl.lu:8080/A.pdf?b=2&a=1",
        [
            "lu,bnl:8080)/a.pdf?a=1&b=2",
            "lu,bnl):8080/a.pdf?a=1&b=2",
            "bnl.lu:8080/a.pdf?b=2&a=1",
            "(lu,bnl,www2,:8080)/A.pdf?b=2&a=1",
            "http://(lu,bnl,www2,:8080)/a.pdf?b=2&a=1",
        ],
    ),
    ("bnl.lu/", "https://WWW.BNL.LU.:443", ["lu,bnl)/", "lu,bnl)", "(lu,bnl,www,)/", "bnl.lu/"]),
    ("bnl.lu/a", "<http://me:pw@bnl.lu:80/x/../a/#top>", ["lu,bnl)/a", "bnl.lu/a/"]),
    ("bnl.lu/a", f"http://bnl.lu/a;jsessionid={SESSION}?PHPSESSID={SESSION}", ["lu,bnl)/a"]),
    ("bnl.lu/~a%20b|c", "http://bnl.lu/%7Ea b%7Cc", ["lu,bnl)/~a%20b|c", "bnl.lu/%7ea%20b%7cc"]),
    (
        "xn--bcher-kva.lu/%c3%a9",
        "http://bücher.lu/é",
        ["lu,xn--bcher-kva)/%c3%a9", "(lu,bücher,)/é", "b%c3%bccher.lu/%C3%A9"],
    ),
    ("192.0.2.10/x", "http://192.0.2.10/x", ["10,2,0,192)/x", "192.0.2.10/x"]),
    ("[2001:db8::1]/x", "http://[2001:DB8:0::1]/x", ["2001:db8::1)/x"]),
]


@pytest.mark.parametrize(("wanted", "url", "keys"), SAME)
def test_every_indexer_comes_to_one_key(wanted, url, keys):
    assert url_key("-", url) == wanted
    for key in [*keys, url]:
        assert (url_key(key, url), url_key(key, "-")) == (wanted, wanted), key


@pytest.mark.parametrize(
    ("key", "url", "wanted"),
    [
        ("lu,xn--bcher-kva)/%c3%a9?a", "http://b?cher.lu/??a", "xn--bcher-kva.lu/%c3%a9?a"),
        ("lu,bnl)/%c3%a9", "http://bnl.lu/?", "bnl.lu/%c3%a9"),
        ("[2001::1])/x", "http://[2001:db8::1]/x", "[2001:db8::1]/x"),
        ("fuzzy:video/7", "http://bnl.lu/v?id=7", "bnl.lu/v?id=7"),
        ("lu,bnl)/p?__wb_method=post&a=1", "http://bnl.lu/p", "bnl.lu/p"),
        ("lu,bnl)/", "not/a/url", "bnl.lu/"),
        ("lu,bnl)/x", "metadata://bnl.lu/x", "metadata://bnl.lu/x"),
    ],
)
def test_the_sounder_of_key_and_url_wins(key, url, wanted):
    assert url_key(key, url) == wanted


def test_different_urls_stay_apart():
    rests = ["/", ":81/", "/a", "/a/b", "/a?b", "/a?b=", "/a?sid=1", "/a%23b", "/\udce9", "/\udce8"]
    urls = [f"http://{host}{rest}" for host in ("a.lu", "m.a.lu", "wwwa.lu") for rest in rests]
    assert len({url_key("-", url) for url in urls}) == len(urls)


def test_the_quick_way_agrees_and_any_text_gives_a_plain_key():
    rng = random.Random(1)
    pieces = [*map(chr, range(128)), *"//..??&&aaZ", "%2F", "%25", "é", "\udcff", "\ud800", "www."]
    for _ in range(20_000):
        rest = "".join(rng.choices(pieces, k=rng.randrange(7))) + "x"
        key = url_key("-", f"http://www.a.lu/{rest}")
        assert key == url_key("-", f"http://me@a.lu/{rest}") == url_key(key, "-"), rest
        for text in (key, url_key(rest, "-"), url_key("-", rest), url_key("-", f"http://{rest}")):
            assert text.isascii() and text.isprintable() and " " not in text, rest


def test_real_indexers_agree_on_one_crawl():
    names = [
        "sopa-cdx11.cdx",
        "sopa-cdx11-unsurt.cdx",
        "sopa-cdx9-unsurt.cdx",
        "sopa-cdx10-jwat.cdx",
    ]
    found = []
    for name in names:
        path = str(real_files() / "indexes" / "cdx" / name)
        captures = [counted.capture for counted in counted_captures(path, Account())]
        found.append({url_key(capture.key, capture.url) for capture in captures})
        found.append({url_key(capture.key, "-") for capture in captures})
    assert len(found[0]) > 50
    assert all(keys == found[0] for keys in found)


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha512"])
def test_a_digest_in_any_spelling(algorithm):
    for payload in range(20):
        value = hashlib.new(algorithm, b"%d" % payload).digest()
        base32 = base64.b32encode(value).decode()
        texts = [value.hex(), value.hex().upper(), base32, base32.rstrip("=").lower()]
        texts.append(base64.b64encode(value).decode())
        dashed = algorithm.upper().replace("SHA", "SHA-")
        labels = ("", f"{algorithm}:", f"urn:{algorithm}:", f"{dashed}:")
        found = {canonical_digest(label + text) for label in labels for text in texts}
        assert found == {(algorithm, base32 if algorithm == "sha1" else value.hex())}


@pytest.mark.parametrize(
    ("digest", "wanted"),
    [
        ("-", ("none", "-")),
        ("sha1:", ("none", "-")),
        ("blake3:" + "ab" * 32, ("blake3", "ab" * 32)),
        ("sha256:" + "ab" * 20, ("unknown", "sha256:" + "ab" * 20)),
        ("é x", ("unknown", "\\xe9%20x")),
    ],
)
def test_other_digests(digest, wanted):
    assert canonical_digest(digest) == wanted
