"""Getting payloads and records, from disk and over HTTP."""

import gzip
import os
import signal
import subprocess
import zipfile
from types import SimpleNamespace

import pytest

from cdxtally.apps.lookup.pages import locations
from cdxtally.apps.lookup.storage.segments import zstd
from cdxtally.errors import InputError
from tests.lookup.archive import LEGEND, Warc, build, get, line, query, read_warc
from tests.servers import Files, file_server, s3_server, serve, wait_until
from tests.support import environment

URL = "http://example.com/"
CHUNKED = "Transfer-Encoding: chunked\r\n"
LARGE = os.urandom(5 << 20)
BODIES = {
    "chunked": (b"abcde", {"http": CHUNKED, "body": b"2;x\r\nab\r\n3\r\ncde\r\n0\r\nA: b\r\n\r\n"}),
    "joined-already": (b"12\r\n" + b"no chunk " * 9, {"http": CHUNKED}),
    "empty": (b"", {}),
    "large": (LARGE, {}),
    "no-length": (LARGE[:200_000], {"length": "-"}),
    "short-length": (LARGE[:200_000], {"length": 50}),
    "gzip": (gzip.compress(b"plain"), {"http": "Content-Encoding: gzip\r\n"}),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("get")
    old, new = Warc(folder / "old.warc.gz"), Warc(folder / "new file.warc.gz")
    for name, (payload, options) in BODIES.items():
        old.response(URL + name, payload, **options)
    old.response(URL, b"2010", "20100101000000")
    old.response(URL, b"2012", "20121231000000")
    old.response("https://www.example.com/", b"secure", "20110101000000")
    old.response(f"{URL}find/?a=1&b=2", b"found")
    old.response(f"{URL}eve", b"before", "20191231000000")
    old.response(f"{URL}eve", b"in the year", "20200601000000")
    old.response(f"{URL}moved", b"", status=301, http="Location: /new\r\n")
    old.add("resource", f"{URL}resource", "20200101000000", b"HTTP/1.1 as text\r\n\r\n", "-")
    new.revisit(URL, b"2010", "20140101000000")
    new.revisit(URL, None, "20150101000000", Profile="x/server-not-modified")
    new.response(URL, b"2016", "20160101000000")
    new.revisit("http://copy.org/", b"2012", "20160101000000", Refers_To_Target_URI=URL)
    old.response(f"{URL}unsure", b"another")
    unknown = {"mime": "warc/revisit"}
    new.add("revisit", f"{URL}unsure", "20210101000000", b"", "UNKNOWNKIND", **unknown)
    new.revisit(f"{URL}orphan", b"lost", "20160101000000")
    old.response(f"{URL}last", b"the end", length=99_999)
    build(folder / "store", old.index, crawl="old", prefix=folder)
    build(folder / "store", new.index.replace("new file", "new%20file"), crawl="new", prefix=folder)
    return SimpleNamespace(folder=folder, store=folder / "store", old=old)


@pytest.mark.parametrize("name", BODIES)
def test_payloads_from_disk_and_over_http(site, name):
    with file_server(site.folder) as files:
        for flags in ([], ["--warc-prefix", files.url]):
            done = get(site.store, URL + name, *flags)
            assert done.stdout == BODIES[name][0] and "warning" not in done.err


def test_a_prefix_may_be_a_file_url(site):
    assert get(site.store, URL, "--warc-prefix", site.folder.as_uri()).stdout == b"2016"


def test_a_length_may_reach_past_the_end_of_the_file(site):
    with file_server(site.folder) as files:
        assert get(site.store, f"{URL}last", "--warc-prefix", files.url).stdout == b"the end"


def test_a_copy_that_cannot_be_read_gives_way_to_one_that_can(tmp_path):
    warc = Warc(tmp_path / "a.warc.gz")
    warc.response(URL, b"same", "20100101000000")
    warc.response(URL, b"same", "20110101000000", file="gone.warc.gz")
    warc.revisit(URL, b"same", "20120101000000")
    build(tmp_path / "store", warc.index, crawl="a")
    build(tmp_path / "store", warc.index, crawl="b", prefix=tmp_path)
    assert get(tmp_path / "store", URL).stdout == b"same"


def test_records_in_object_storage(site):
    with s3_server() as s3:
        s3.client.create_bucket(Bucket="warcs")
        s3.client.upload_file(str(site.old.path), "warcs", "2020/old.warc.gz")
        done = get(site.store, URL, "--at", "2010", "--warc-prefix", "s3://warcs/2020", env=s3.env)
    assert done.stdout == b"2010"


def test_a_record_takes_one_request_for_just_its_bytes(site):
    [(_, place)] = query(site.store, f"{URL}chunked", "--full")["data"][f"{URL}chunked"]
    with file_server(site.folder) as files:
        done = get(site.store, f"{URL}chunked", "--record", "--warc-prefix", files.url)
    assert done.stdout == site.old.records[0]
    assert files.log == [("/old.warc.gz", f"bytes=0-{int(place['length']) - 1}")]


@pytest.mark.parametrize(
    ("words", "payload"),
    [
        ([URL], b"2016"),
        ([URL, "--crawl", "old"], b"2012"),
        ([URL, "--at", "1999"], b"2010"),
        ([URL, "--at", "2011"], b"2010"),
        ([f"{URL}eve", "--at", "2020"], b"in the year"),
        ([URL, "--at", "2011-12-31"], b"2012"),
        ([URL, "--at", "2014", "--crawl", "new"], b"2010"),  # by digest, in another crawl
        ([URL, "--at", "2015"], b"2012"),  # not modified since
        (["http://copy.org/"], b"2012"),
        (["https://www.example.com"], b"secure"),
        (["https://example.com/#top", "--at", "2011"], b"secure"),
        (["example.com/find?b=2&a=1"], b"found"),
        ([f"{URL}gzip", "--decode"], b"plain"),
        ([f"{URL}resource"], b"HTTP/1.1 as text\r\n\r\n"),
    ],
)
def test_the_right_capture_is_chosen(site, words, payload):
    assert get(site.store, *words).stdout == payload


def test_surprises_are_reported(site):
    assert "status 301, to /new" in get(site.store, f"{URL}moved").err
    assert "--decode" in get(site.store, f"{URL}gzip").err
    assert f"taken from {URL}empty" in get(site.store, "https://example.com/empty").err


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([f"{URL}nothing"], 1, "no capture"),
        (["http://other.example.com/"], 1, "no capture"),
        (["http://example.com:81/"], 1, "no capture"),
        ([f"{URL}orphan"], 1, "lacks its original"),
        ([f"{URL}unsure"], 1, "lacks its original"),
        ([URL, "--crawl", "none"], 1, "no crawl 'none'"),
        ([URL, "--at", "2021-02-30"], 2, "not in the calendar"),
        ([URL, "--record", "--decode"], 2, "--decode"),
        ([URL, "--warc-prefix", "gopher://x/"], 2, "--warc-prefix"),
        ([URL, "--warc-prefix", "http://127.0.0.1:1/?key=1"], 2, "no ? or #"),
        ([URL, "--warc-prefix", __file__], 2, "give the folder that holds it"),
    ],
)
def test_failures_print_no_data(site, words, status, cause):
    done = get(site.store, *words, status=status)
    assert cause in done.err and done.stdout == b""


def test_a_batch_is_a_valid_warc_with_each_record_once(site, tmp_path):
    batch = f"{URL} 2010\n{URL}\t2014\n{URL}\nhttp://copy.org/\n{URL}empty\n"
    expected = [
        ("response", URL, b"2010"),
        ("revisit", URL, b""),
        ("response", URL, b"2016"),
        ("response", URL, b"2012"),
        ("revisit", "http://copy.org/", b""),
        ("response", f"{URL}empty", b""),
    ]
    assert read_warc(get(site.store, "-", stdin=batch).stdout) == expected
    get(site.store, "-o", output := tmp_path / "out.warc.gz", stdin=batch)
    assert read_warc(output.read_bytes()) == expected  # which needs a member for each record


def test_a_batch_stops_at_a_failure_unless_told_to_go_on(site, tmp_path):
    batch, output = f"{URL}\n{URL}nothing\n{URL}empty\n", tmp_path / "out.warc"
    assert f"<stdin>:2: {URL}nothing" in get(site.store, "-o", output, stdin=batch, status=1).err
    assert not output.exists()
    done = get(site.store, "--keep-going", stdin=batch, status=3)
    assert [url for _, url, _ in read_warc(done.stdout)] == [URL, f"{URL}empty"]


def test_a_batch_shares_connections(tmp_path):
    warc, urls = Warc(tmp_path / "a.warc.gz"), [f"{URL}{number}" for number in range(60)]
    for url in urls:
        warc.response(url, url.encode())
    files, clients = Files(tmp_path), set()
    with serve(lambda request: clients.add(request.client_address) or files(request)) as address:
        build(tmp_path / "store", warc.index, prefix=address)
        done = get(tmp_path / "store", "-j", 4, stdin="\n".join(urls))
    assert done.stdout == b"".join(warc.records)
    assert len(files.log) == 60 and len(clients) <= 4


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("ignore-range", "byte ranges"), ("wrong-range", "asked for bytes"), (404, "404")],
)
@pytest.mark.parametrize("name", ["chunked", "no-length"])
def test_a_server_that_sends_something_else_is_an_error(site, name, fault, cause):
    with file_server(site.folder, [fault] * 9) as files:
        done = get(site.store, URL + name, "--warc-prefix", files.url, status=1)
    assert cause in done.err and done.stdout == b""


def test_sigterm_does_not_wait_for_a_silent_server(site, tmp_path):
    asked = []
    with serve(lambda request: asked.append(1) or request.stall()) as address:
        words = ["get", site.store, URL, URL, "--warc-prefix", address, "-o", tmp_path / "out"]
        with subprocess.Popen(["cdx-lookup", *words], env=environment()) as child:
            wait_until(lambda: asked)
            child.terminate()
            assert child.wait(120) == 128 + signal.SIGTERM
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("prefix", ["/warcs/", "http://127.0.0.1:1/warcs/", "s3://bucket/warcs/"])
@pytest.mark.parametrize(
    "name",
    [
        "../a.gz",
        "x/../../a.gz",
        "%2e%2e/a.gz",
        "..%2Fa.gz",
        "..\\a.gz",
        "/other/a.gz",
        "/warcs-other/a.gz",
        "/warcs/../a.gz",
        "//127.0.0.1:1/a.gz",
        "file:///other/a.gz",
        "http://127.0.0.1:1/a.gz",
        "http://127.0.0.1:1/warcs/%2e%2e/a.gz",
    ],
)
def test_no_name_leads_outside_the_prefix(prefix, name):
    with pytest.raises(InputError, match="leads outside"):
        locations.resolve(prefix, name)
    assert locations.public_name(prefix, name) is None


def test_names_inside_the_prefix():
    web = "http://127.0.0.1:1/warcs/"
    assert locations.resolve(web, "a b?#..gz") == f"{web}a%20b%3F%23..gz"
    assert locations.resolve(web, f"{web}x/a%20b.gz") == f"{web}x/a%20b.gz"
    assert locations.resolve("/warcs/", "/warcs/x/a.gz") == "/warcs/x/a.gz"


def test_a_file_outside_the_prefix_is_not_read(tmp_path):
    warc = Warc(tmp_path / "private.warc.gz")
    warc.response(f"{URL}up", b"private", file="../private.warc.gz")
    warc.response(f"{URL}link", b"private", file="link.warc.gz")
    (tmp_path / "warcs").mkdir()
    (tmp_path / "warcs/link.warc.gz").symlink_to(warc.path)
    build(store := tmp_path / "store", warc.index, prefix=tmp_path / "warcs")
    done = get(store, f"{URL}up", f"{URL}link", "--keep-going", status=3)
    assert done.err.count("leads outside") == 2 and done.stdout == b""
    with file_server(tmp_path) as files:
        get(store, f"{URL}up", "--warc-prefix", f"{files.url}/warcs", status=1)
    assert files.log == []


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress, bytes])
def test_an_index_that_does_not_fit_its_file_is_an_error(tmp_path, compress):
    warc = Warc(tmp_path / "a.warc", compress)
    warc.response(f"{URL}sound", b"sound")
    warc.response(f"{URL}other", b"x", offset=0)
    warc.response(f"{URL}inside", b"x", offset=30)
    warc.response(f"{URL}beyond", b"x", offset=10**30)
    warc.response(f"{URL}nowhere", b"x", offset="-")
    warc.response(f"{URL}gone", b"x", file="gone.warc")
    warc.response(f"{URL}cut", LARGE[:5000])
    os.truncate(warc.path, warc.path.stat().st_size - 100)
    build(tmp_path / "store", warc.index, prefix=tmp_path)
    causes = {
        "other": f"this is a response record of {URL}sound",
        "inside": "no WARC or ARC record",
        "beyond": "no WARC or ARC record",
        "nowhere": "no file name and offset",
        "gone": "no such file",
        "cut": "cut off",
    }
    urls = [URL + name for name in (*causes, "sound")]
    done = get(tmp_path / "store", *urls, "--keep-going", status=3)
    assert done.stdout == warc.records[0]
    for message, cause in zip(done.err.splitlines(), causes.values(), strict=True):
        assert cause in message


def test_a_changed_byte_is_noticed(tmp_path):
    for name, compress in (("plain", bytes), ("gzip", lambda data: gzip.compress(data, 0))):
        warc = Warc(tmp_path / name, compress)
        warc.response(URL + name, b"the payload")
        warc.path.write_bytes(warc.path.read_bytes().replace(b"the payload", b"the paylOad"))
        build(tmp_path / "store", warc.index, prefix=tmp_path)
    assert "does not have the digest" in get(tmp_path / "store", f"{URL}plain").err
    assert "corrupt" in get(tmp_path / "store", f"{URL}gzip", status=1).err


def test_an_arc_record_becomes_a_warc_record(tmp_path):
    block = b"HTTP/1.0 200 OK\r\n\r\nold"
    head = f"{URL} 192.0.2.1 20010203040506 text/html {len(block)}\n".encode()
    (tmp_path / "a.arc").write_bytes(b"before\n" + head + block + b"\n")
    index = LEGEND + line(URL, length=len(block), offset=7, file="a.arc")
    build(store := tmp_path / "store", index, prefix=tmp_path)
    assert get(store, URL).stdout == b"old"
    assert read_warc(get(store, URL, "--record").stdout) == [("response", URL, b"old")]


def test_records_are_read_inside_a_wacz_package(tmp_path):
    first, second = Warc(tmp_path / "a.warc.gz"), Warc(tmp_path / "b.warc.gz")
    first.response(f"{URL}a", b"first")
    second.response(f"{URL}b", b"second")
    with zipfile.ZipFile(package := tmp_path / "site.wacz", "w") as wacz:
        for warc in (first, second):
            wacz.write(warc.path, f"archive/{warc.path.name}")
            wacz.writestr(f"indexes/{warc.path.name[0]}.cdx", warc.index + "junk\n")
    assert "!indexes/b.cdx:3: malformed" in build(tmp_path / "store", package, prefix=package).err
    build(tmp_path / "apart", second.index, prefix=package)  # from an index outside the package
    for store in (tmp_path / "store", tmp_path / "apart"):
        assert get(store, f"{URL}b").stdout == b"second"
        [(_, place)] = query(store, f"{URL}b", "--full")["data"][f"{URL}b"]
        assert place["filename"] == f"{package}!archive/b.warc.gz"
    build(tmp_path / "unplaced", second.index)
    assert get(tmp_path / "unplaced", f"{URL}b", "--warc-prefix", package).stdout == b"second"
    # In a store of release 1.0, a capture has no source.
    assert locations.public_name(str(package), "b.warc.gz") == place["filename"]
    with file_server(tmp_path) as files:
        done = get(tmp_path / "store", f"{URL}a", "--warc-prefix", f"{files.url}/site.wacz")
    assert done.stdout == b"first"
