import pytest

from cdxtally.net import addresses
from cdxtally.net.addresses import RefusedAddress
from cdxtally.net.http import UntrustedClient
from cdxtally.net.retries import HttpError
from tests.servers import serve

NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.2.1
    224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::127.0.0.1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_not_public(address):
    assert not addresses.is_public(address)


@pytest.mark.parametrize("address", ["1.2.3.4", "2600::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"])
def test_public(address):
    assert addresses.is_public(address)


@pytest.mark.parametrize(
    "host", ["localhost", "LocalHost.", "a.localhost", "2130706433", "0x7f.1", "127.1", "[::1]"]
)
def test_other_spellings_of_loopback(host):
    with pytest.raises(RefusedAddress):
        addresses.public_addresses(host)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_guard_stops_the_request_even_with_a_proxy(monkeypatch, scheme, host):
    seen = []
    with serve(seen.append) as url:
        monkeypatch.setenv(f"{scheme}_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(RefusedAddress, match="--allow-private"):
            UntrustedClient().hop(f"{scheme}://{host}:{url.rpartition(':')[2]}/")
    assert not seen


def test_the_connection_goes_to_the_address_that_was_judged(monkeypatch):
    """The name itself does not resolve, so a second look-up would fail."""
    monkeypatch.setattr(addresses, "public_addresses", lambda host: ["127.0.0.1"])
    with serve(lambda request: request.reply(request.headers["Host"])) as url:
        host = f"site.invalid:{url.rpartition(':')[2]}"
        assert UntrustedClient().hop(f"http://{host}/").text == host


def test_a_request_that_was_sent_is_not_repeated_at_the_next_address(monkeypatch):
    monkeypatch.setattr(addresses, "public_addresses", lambda host: ["127.0.0.1"] * 2)
    seen = []
    with serve(lambda request: seen.append(1) or request.drop()) as url, pytest.raises(HttpError):
        UntrustedClient().hop(url)
    assert len(seen) == 1


def test_a_name_that_cannot_be_one_is_unknown():
    with pytest.raises(HttpError, match="does not resolve"):
        UntrustedClient().hop(f"http://{'a' * 64}.invalid/")


def test_the_next_address_is_tried_when_one_refuses(monkeypatch):
    monkeypatch.setattr(addresses, "public_addresses", lambda host: ["127.0.0.2", "127.0.0.1"])
    with serve(lambda request: request.reply("reached")) as url:
        assert UntrustedClient().hop(url).text == "reached"
