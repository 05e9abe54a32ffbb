"""Our keys against those of the surt package, which pywb looks captures up with."""

import random
import socket

import pytest
from surt import surt as reference

import cdxtally
from cdxtally.urls.surt import surt

ID = "0123456789abcdefABCDEF0123456789"
STARTS = ["http://"] * 12 + ["https://"] * 6
STARTS += ["HTTP://", "ftp://", "", "//", "http:/", "http:///", "http://https://", " http://"]
STARTS += ["dns:", "dns://", "urn:x:", "mailto:", "filedesc://", "metadata://", "httpx:"]
HOSTS = ["a.lu", "www.a.lu", "WWW2.Shop.a-b.co.uk", "www.www.a.lu", "www.lu", "localhost"] * 6
HOSTS += ["www", "www1", "wwwx.lu", "a..lu.", "...", "www...a", "bücher.lu", "stra%C3%9Fe.de", ""]
HOSTS += ["%ff.lu", "é" * 70, "10.0.0.1", "010.0.0.1", "10.1", "1.09", "3279880203", "9" * 12]
HOSTS += ["300.1.1.1", "0x7f.1", "[2001:DB8::1]", "[::1", "u:p@a.lu", "a_b.lu", "a b.lu", "www.1.2"]
PORTS = [""] * 20 + [":80", ":443", ":8080", ":", "::", ":0", ":080", ":99999", ":x"]
STEPS = ["a", "Index.HTML", "x.aspx", "b;c=d", "~u", "a.b"] * 4
STEPS += ["", ".", "..", ".a", "%2e%2E", "%2F", "%3F", "%23", "%25%32%35", "%252525", "%", "%4%31"]
STEPS += ["é", "%E9", "a b", "a\tb", "\\", '"', "{|}", "\x7f", f"({ID[:24]})", f"(S({ID[:24]}))"]
ARGUMENTS = ["a=1", "B=2", "a", "a=", "a-b=1", "a=0=1", "id=7", "", "q=a+b", "q=%26%41", "u=/x/?y"]
ARGUMENTS += [f"{name}={ID}" for name in ("sid", "JSESSIONID", "PHPSESSID", "xsid")]
ARGUMENTS += [f"sid={ID}0", f"ASPSESSIONIDabcdefgh={'Z' * 24}", "CFID=1&CFTOKEN=2", "é=ü"]
ENDS = [""] * 12 + ["/", "?", "#top", "#?", " ", "\n"]


def generated(rng):
    url = rng.choice(STARTS) + rng.choice(HOSTS) + rng.choice(PORTS)
    url += "".join(f"/{step}" for step in rng.choices(STEPS, k=rng.randrange(5)))
    if rng.random() < 0.5:
        url += "?" + "&".join(rng.choices(ARGUMENTS, k=rng.randrange(5)))
    if rng.random() < 0.1:
        at = rng.randrange(len(url) + 1)
        url = url[:at] + chr(rng.randrange(1, 256)) + url[at:]
    return url + rng.choice(ENDS)


@pytest.fixture
def no_name_server(monkeypatch):
    """The package hands numeric hosts to the resolver, which passes odd ones to a name server."""

    def resolve(host):
        try:
            return host, [], [socket.inet_ntoa(socket.inet_aton(host.decode()))]
        except OSError:
            raise socket.gaierror from None

    monkeypatch.setattr(socket, "gethostbyname_ex", resolve)


def test_keys_equal_the_packages(no_name_server):
    rng, compared = random.Random(1), 0
    for url in (generated(rng) for _ in range(20_000)):
        key = surt(url)
        try:
            expected = reference(url)
        except (ValueError, AttributeError):
            continue
        assert key == expected, url
        compared += 1
    assert compared > 18_000


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.Example.lu/a/?c=1&b=2", "lu,example)/a?b=2&c=1"),
        ("", "-"),
        (" \n", "-"),
        ("http://a.lu:port/x y", "http://a.lu:port/x%20y"),
        ("http://a.lu/caf\udce9", "lu,a)/caf%e9"),
        ("http://a.lu/\ud800", "lu,a)/%ed%a0%80"),
        pytest.param("http://a.lu/%" + "25" * 50_000 + "41", "lu,a)/a", id="nested escapes"),
    ],
)
def test_every_text_has_a_key(url, key):
    assert cdxtally.surt(url) == key
