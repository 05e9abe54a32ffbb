import base64
import gzip
import pickle
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from requests.cookies import RequestsCookieJar

from cdxtally.net import addresses, replies
from cdxtally.net.http import Client, UntrustedClient
from cdxtally.net.retries import HttpError, RateLimit
from tests.servers import file_server, serve
from tests.support import free_port, run

DATA = bytes(range(256)) * 40


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    return tmp_path


def echo(header):
    return lambda request: request.reply(request.headers.get(header, ""))


def scripted(*answers):
    answers = iter(answers)
    return lambda request: request.reply(*next(answers))


def test_passing_failures_are_retried_with_growing_waits(folder, waits):
    with file_server(folder, [500, 502, "drop", 429]) as files:
        assert Client().get(f"{files.url}/data").content == DATA
    assert len(waits) == 4
    assert waits == sorted(waits)


@pytest.mark.parametrize("status, requests", [(503, 3), (404, 1), (403, 1), (400, 1)])
def test_retries_are_bounded_and_only_for_what_may_pass(folder, status, requests):
    with file_server(folder, [status] * 9) as files, pytest.raises(HttpError) as caught:
        Client(retries=2).get(f"{files.url}/data")
    assert (caught.value.status, len(files.log)) == (status, requests)
    assert pickle.loads(pickle.dumps(caught.value)).status == status


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(waits, as_date):
    header = formatdate(time.time() + 600, usegmt=True) if as_date else 600
    with serve(scripted(("", 429, {"Retry-After": header}), ("ok",))) as url:
        assert Client().get(url).text == "ok"
    assert 400 < sum(waits) <= 601


def test_a_date_that_names_no_zone_is_in_gmt():
    header = time.asctime(time.gmtime(time.time() + 600))
    program = f"from cdxtally.net import replies; print(replies.retry_after({header!r}))"
    assert 400 < float(run(sys.executable, "-c", program, env={"TZ": "UTC-9"}).out) <= 600


def test_a_wait_of_a_day_fails_at_once(waits):
    with serve(scripted(("", 503, {"Retry-After": 86400}))) as url, pytest.raises(HttpError):
        Client().get(url)
    assert not waits


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_service_gets_its_own_pause(waits, status):
    with serve(scripted(("", status, {"Retry-After": "soon"}), ("ok",))) as url:
        Client(busy_wait=60).get(url)
    assert sum(waits) == 60


def test_rate_limit_spaces_turns_and_can_be_changed(waits):
    rate = RateLimit(2)
    rate.wait()
    rate.wait()
    rate.interval = 5
    rate.wait()
    rate.wait()
    assert waits == [2, 2, 5]


def test_silence_is_a_timeout():
    with serve(lambda request: request.stall()) as url, pytest.raises(HttpError) as caught:
        Client(retries=0, timeout=0.05).get(url)
    assert caught.value.cause == replies.TIMED_OUT


def test_messages_hold_no_credentials():
    with serve(lambda request: request.reply("'secret' is wrong", 401)) as url:
        for address in url, f"http://127.0.0.1:{free_port()}", "http://127.0.0.1:port":
            with pytest.raises(HttpError) as caught:
                Client().get(address.replace("//", "//ann:secret@") + "/x?token=secret")
            assert "secret" not in str(caught.value)
            assert str(caught.value).startswith(f"{address}/x: ")


@pytest.mark.parametrize(
    "variables, header, value",
    [
        ({"X_TOKEN": "abc\n"}, "Authorization", "Bearer abc"),
        ({"X_API_KEY": "abc"}, "Authorization", "ApiKey abc"),
        ({"X_USER": "a", "X_PASSWORD": "é"}, "Authorization", "Basic YTrDqQ=="),
        ({"X_COOKIE": "cdx-auth-token=1"}, "Cookie", "cdx-auth-token=1"),
    ],
)
def test_credentials_from_the_environment_stay_with_their_server(
    monkeypatch, variables, header, value
):
    for name, text in variables.items():
        monkeypatch.setenv(name, text)
    with (
        serve(echo(header)) as url,
        serve(lambda request: request.reply("", 302, {"Location": url})) as redirecting,
    ):
        assert Client(credentials="X").get(url).text == value
        assert Client(credentials="X").get(redirecting).text == ""


def test_a_token_that_no_header_can_carry_is_not_shown(monkeypatch):
    monkeypatch.setenv("X_TOKEN", "sec\nret")
    with pytest.raises(HttpError, match=r"^X_TOKEN: no header can carry this value; set it again$"):
        Client(credentials="X")


def test_a_page_in_place_of_json():
    with serve(scripted(["<html>"])) as url, pytest.raises(HttpError, match="is not JSON"):
        Client().get_json(url)


def test_an_error_whose_body_breaks_off_keeps_its_status():
    def respond(request):
        request.start(404, {"Content-Length": 100})
        request.drop()

    with serve(respond) as url, pytest.raises(HttpError, match="answered 404; check"):
        Client().get(url, stream=True)


def test_netrc_is_for_trusted_services_only(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ann password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serve(echo("Authorization")) as url:
        assert Client().get(url).text == "Basic " + base64.b64encode(b"ann:secret").decode()
        assert Client().get(url.replace("//", "//a:%C3%A9@")).text == "Basic YTrDqQ=="
        assert UntrustedClient(allow_private=True).hop(url).text == ""


def test_https_checks_the_certificate_against_the_name(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", key, "-out", certificate]
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *subject, *files)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    monkeypatch.setattr(addresses, "public_addresses", lambda host: ["127.0.0.1"])
    with serve(lambda request: request.reply(DATA), tls) as url:
        named = url.replace("127.0.0.1", "localhost")
        assert b"".join(replies.body_chunks(Client().get(named, stream=True))) == DATA
        assert UntrustedClient().hop(named).content == DATA
        with pytest.raises(HttpError, match="not trusted"):
            Client().get(url)
        with pytest.raises(HttpError, match="not trusted"):
            UntrustedClient().hop(named.replace("localhost", "other.invalid"))


def test_user_agent():
    with serve(echo("User-Agent")) as url:
        assert Client().get(url).text.startswith("cdxtally/")


def test_threads_share_a_client_and_its_connections():
    with serve(lambda request: request.reply(str(request.client_address[1]))) as url:
        client = Client()
        with ThreadPoolExecutor(4) as threads:
            ports = set(threads.map(lambda _: client.get(url).text, range(40)))
    assert len(ports) <= 4


def test_range_read_resumes(folder):
    with file_server(folder, ["drop", 503, "drop"]) as files:
        assert Client().read_range(f"{files.url}/data", 100, 1000) == DATA[100:1100]
    assert files.sent == 1000


@pytest.mark.parametrize(
    "fault, offset", [("ignore-range", 0), ("wrong-range", 5), (None, len(DATA) - 5), (None, 99999)]
)
def test_range_read_takes_no_other_bytes(folder, fault, offset):
    with file_server(folder, [fault]) as files, pytest.raises(HttpError):
        Client().read_range(f"{files.url}/data", offset, 10)
    assert len(files.log) == 1


def test_a_body_must_be_as_long_as_its_range():
    def part(body, span):
        return body, 206, {"Content-Range": f"bytes {span}/9"}

    with serve(scripted(part("ab", "0-3"), part("cd", "2-3"), part("abcde", "0-3"))) as url:
        assert Client().read_range(url, 0, 4) == b"abcd"
        with pytest.raises(HttpError, match="asked for bytes 0-3"):
            Client().read_range(url, 0, 4)


@settings(max_examples=40)
@given(
    chunks=st.lists(st.sampled_from([b"a", b"\r\n1\r\nb", b"0\r\n\r\n", DATA, DATA * 60])),
    header=st.sampled_from([b"%x", b"%04X", b"%x;note=1"]),
    lost=st.sampled_from([0, 5, 6, 8, 2000]),
)
@example([b"%09d" % n for n in range(300)], b"%x", 0)
@example([b"\r\n9\r\n1234"] * 40 + [b"x" * 23] + [b"\r\n9\r\n1234"] * 40, b"%x", 0)
@example([b"123456789"] * 40, b"%x", 9)
def test_a_chunked_body_is_whole_or_an_error(chunks, header, lost):
    wire = b"".join(header % len(chunk) + b"\r\n%b\r\n" % chunk for chunk in [*chunks, b""])

    def respond(request):
        request.start(200, {"Transfer-Encoding": "chunked"})
        request.wfile.write(wire[: -lost - len(header % 0)] if lost else wire)
        request.drop()

    with serve(respond) as url:
        body = replies.body_chunks(Client().get(url, stream=True))
        if lost:
            with pytest.raises(HttpError):
                list(body)
        else:
            assert b"".join(body) == b"".join(chunks)


def test_a_connection_serves_again_after_a_chunked_body_with_a_trailer():
    def respond(request):
        request.start(200, {"Transfer-Encoding": "chunked"})
        port = b"%05d" % request.client_address[1]
        request.wfile.write(b"5\r\n%b\r\n0\r\nX-Sum: 1\r\n\r\n" % port)

    with serve(respond) as url, Client(retries=0) as client:
        first, second = (list(replies.body_chunks(client.get(url, stream=True))) for _ in "12")
    assert first == second != []


def test_a_trailer_without_end_is_an_error():
    def respond(request):
        request.start(200, {"Transfer-Encoding": "chunked"})
        request.wfile.write(b"0\r\n" + b"X-More: 1\r\n" * 200)

    with serve(respond) as url, pytest.raises(HttpError, match="broke off"):
        list(replies.body_chunks(Client().get(url, stream=True)))


def test_a_body_that_is_not_whole_in_its_time_is_a_timeout():
    with serve(scripted([DATA])) as url, pytest.raises(HttpError, match="fell silent"):
        replies.read_body(Client().get(url, stream=True), len(DATA), seconds=-1)


def test_a_forked_child_starts_threads_of_its_own():
    program = """if True:
        import os, time
        from cdxtally.net import threads
        threads.start(int).result()
        time.sleep(0.1)
        if os.fork():
            os.wait()
        else:
            print(threads.start(abs, -1).result(30))
    """
    assert run(sys.executable, "-W", "ignore", "-c", program).out == "1\n"


def test_a_hop_follows_nothing_and_keeps_cookies_in_the_callers_jar():
    def respond(request):
        headers = {"Location": "http://[", "Set-Cookie": "seen=1"}
        request.reply(request.headers.get("Cookie", ""), 302, headers)

    with serve(respond) as url, UntrustedClient(allow_private=True) as client:
        jar = RequestsCookieJar()
        assert client.hop(url, jar).status_code == 302
        assert client.hop(url, jar).text == "seen=1"
        assert client.hop(url).text == ""


@pytest.mark.parametrize("url", ["file:///x", "http://", "http://[", "nonsense"])
def test_a_hop_to_a_bad_url_is_an_error(url):
    with pytest.raises(HttpError) as caught:
        UntrustedClient().hop(url)
    assert caught.value.cause == replies.BAD_URL


def test_a_body_is_limited_after_decoding():
    bomb = gzip.compress(bytes(20 << 20))
    with serve(lambda request: request.reply(bomb, 200, {"Content-Encoding": "gzip"})) as url:
        response = UntrustedClient(allow_private=True).hop(url)
        assert replies.read_body(response, 1000) == (bytes(1000), False)
