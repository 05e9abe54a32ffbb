"""The page, among all else that is stored under its URL."""

import gzip
import random

import pytest

from cdxtally.apps.lookup.cli import main
from tests.lookup.archive import Warc, build, digest, get, read_warc
from tests.servers import file_server

URL = "http://example.com/"
EARLY, LATE, LATER = "20200101000000", "20210101000000", "20220101000000"
GZIP = "Content-Encoding: gzip\r\n"
OK = b"HTTP/1.1 200 OK\r\n\r\n"


def post(warc, url):
    warc.response(url, b"form sent", LATE)
    warc.request(url, "POST", LATE)


def head(warc, url):
    warc.response(url, b"", LATE)
    warc.request(url, "HEAD", LATE)


def note(warc, url):
    warc.add("metadata", url, LATE, b"outlink: x", "-", mime="text/anvl", status="-")


def unlisted_range(warc, url):
    block = b"HTTP/1.1 206 Partial\r\nContent-Range: bytes 0-2/8\r\n\r\nthe"
    warc.add("response", url, LATE, block, "-", status="-")


IMPOSTORS = {
    "POST": post,
    "HEAD": head,
    "metadata": note,
    "range": lambda warc, url: warc.response(
        url, b"ge", LATE, 206, "Content-Range: bytes 6-7/8\r\n"
    ),
    "0-2": unlisted_range,
    "modified": lambda warc, url: warc.response(url, b"", LATE, 304),
    "0_of_its_8": lambda warc, url: warc.response(url, b"", LATE, http="Content-Length: 8\r\n"),
    "truncated": lambda warc, url: warc.add(
        "response", url, LATE, OK + b"the", "-", {"Truncated": "length"}
    ),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choosing")
    warc = Warc(folder / "a.warc.gz")
    for name, add in IMPOSTORS.items():
        warc.response(URL + name, b"the page", EARLY)
        add(warc, URL + name)
        add(warc, f"{URL}only/{name}")

    def redirect(url, target, date=EARLY):
        warc.response(url, b"moved", date, 302, f"Location: {target}\r\n")

    warc.response(f"{URL}all", b"the page", EARLY, 206, "Content-Range: bytes 0-7/8\r\n")
    warc.response(
        f"{URL}cut", gzip.compress(random.Random(1).randbytes(500_000))[:200_000], http=GZIP
    )
    redirect(f"{URL}again", "/old")
    block = b"HTTP/1.1 301 Moved\r\nLocation: /first\r\n\r\n"
    warc.add("revisit", f"{URL}again", LATE, block, digest(b"moved"), mime="warc/revisit")
    redirect(f"{URL}first", "https://example.com/first")
    redirect("https://example.com/first", "goal#top")
    warc.response("https://example.com/goal", b"early goal", EARLY)
    warc.response("https://example.com/goal", b"later goal", LATER)
    redirect(f"{URL}away", "http://elsewhere.org/")
    redirect(f"{URL}ping", "/pong")
    redirect(f"{URL}pong", "/ping")
    redirect(f"{URL}junk", "http://[")
    for number in range(25):
        redirect(f"{URL}step{number}", f"/step{number + 1}")
    warc.response(f"{URL}rest", b"the page", EARLY, file="gone.warc.gz")
    IMPOSTORS["truncated"](warc, f"{URL}rest")
    warc.response(f"{URL}same", b"outdated", EARLY)
    warc.response(f"{URL}same", b"the page", LATE, file="gone.warc.gz")
    warc.revisit(f"{URL}same", None, LATER, Profile="x/server-not-modified")
    for date in (EARLY, LATE):
        warc.response(f"{URL}a%20b%202019", date.encode(), date)
    build(folder / "store", warc.index, prefix=folder)
    return folder / "store"


@pytest.fixture
def got(store, capfdbinary):
    def run(*words, status=0):
        assert main(["get", str(store), *words]) == status
        out, err = capfdbinary.readouterr()
        return out, err.decode()

    return run


@pytest.mark.parametrize("name", IMPOSTORS)
def test_the_page_beats_what_came_later(got, name):
    assert got(URL + name)[0] == got(URL + name, "--at", "2021")[0] == b"the page"


@pytest.mark.parametrize("name", IMPOSTORS)
def test_a_warning_when_there_is_no_whole_page(got, name):
    warning = got(f"{URL}only/{name}")[1].splitlines()[0]
    assert "warning" in warning and name.replace("_", " ") in warning.partition(LATE)[2]


def test_a_request_is_also_sought_on_a_server(got, store):
    with file_server(store.parent) as files:
        assert got(f"{URL}POST", "--warc-prefix", files.url)[0] == b"the page"


def test_a_whole_timestamp_names_its_capture(got):
    out, err = got(f"{URL}POST", "--at", LATE)
    assert out == b"form sent" and "answer to a POST" in err


def test_passing_over_a_newer_version_is_reported(got):
    assert f"taken from {EARLY}, as the capture of {LATE} is truncated" in got(f"{URL}truncated")[1]


def test_a_range_may_be_the_whole_file(got):
    assert got(f"{URL}all") == (b"the page", "")


def test_a_cut_off_gzip_body_is_not_decoded_in_part(got):
    out, err = got(f"{URL}cut", "--decode", status=1)
    assert out == b"" and "cannot undo" in err
    out, err = got(f"{URL}cut")
    assert len(out) == 200_000 and "gzip data is cut off" in err


def test_a_revisit_has_its_own_status_and_location(got):
    assert "status 301, to /first" in got(f"{URL}again")[1]
    kinds = [kind for kind, _, _ in read_warc(got(f"{URL}again", "--record")[0])]
    assert kinds == ["response", "revisit"]


def test_follow(got):
    assert got(f"{URL}again", "--follow")[0] == b"later goal"
    assert got(f"{URL}first", "--follow", "--at", "2020")[0] == b"early goal"
    urls = [url for _, url, _ in read_warc(got(f"{URL}first", "--follow", "--record")[0])]
    assert urls == [f"{URL}first", "https://example.com/first", "https://example.com/goal"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("away", "has no capture"), ("ping", "in a loop"), ("step0", "over 20 times")],
)
def test_a_redirect_that_leads_nowhere(got, name, cause):
    out, err = got(URL + name, "--follow", status=1)
    assert out == b"" and cause in err


def test_a_redirect_to_junk_is_still_a_capture(got):
    out, err = got(f"{URL}junk")
    assert out == b"moved" and "to http://[" in err


def test_a_truncated_capture_serves_if_the_whole_one_cannot_be_read(got):
    out, err = got(f"{URL}rest")
    assert out == b"the" and "is truncated" in err


def test_an_older_version_does_not_stand_in_for_an_original_without_a_digest(got):
    out, err = got(f"{URL}same", status=1)
    assert out == b"" and "gone.warc.gz" in err


def test_a_batch_takes_spaces_in_urls_and_dates(store):
    batch = f"{URL}a b 2019 2020-01-01 00:00:00\n{URL}a b 2019\t2021\n"
    payloads = [payload for _, _, payload in read_warc(get(store, stdin=batch).stdout)]
    assert payloads == [EARLY.encode(), LATE.encode()]


def test_numbers_at_the_end_of_a_url_are_not_joined_into_a_date(store):
    assert f"{URL}a 2019 5: the store has no" in get(store, stdin=f"{URL}a 2019 5", status=1).err


def test_a_wildcard_gets_a_hint(got):
    assert "no wildcard" in got("example.com/*", status=1)[1]
