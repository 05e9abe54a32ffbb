import gzip
import random
import zipfile

import pytest

from cdxtally.errors import CdxtallyError, InputError
from cdxtally.io import inputs
from cdxtally.net import remote
from tests.servers import file_server, serve

DATA = random.Random(1).randbytes(3 << 20)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    return tmp_path


@pytest.mark.parametrize(
    "faults", [[], ["drop"] * 12, [503, "drop", 429, "drop"], ["drop", "ignore-range"]]
)
def test_a_download_is_whole(folder, faults):
    with file_server(folder, faults) as files:
        chunks = list(remote.download(f"{files.url}/data"))
    assert all(chunks)
    assert b"".join(chunks) == DATA


def test_a_download_resumes_by_range(folder):
    with file_server(folder, ["drop"]) as files:
        list(remote.download(f"{files.url}/data"))
    assert files.log[1][1].startswith("bytes=")
    assert files.sent < 1.25 * len(DATA)


@pytest.mark.parametrize("later", [DATA[::-1], DATA + b"more", b"short"], ids=len)
def test_a_file_that_changes_is_noticed(folder, later):
    with file_server(folder, ["drop"]) as files:
        chunks = remote.download(f"{files.url}/data")
        next(chunks)
        (folder / "new").write_bytes(later)
        (folder / "new").replace(folder / "data")
        with pytest.raises(InputError, match="changed"):
            list(chunks)


@pytest.mark.parametrize("second, whole", [(b"abcdef", True), (b"aXcdef", False)])
def test_a_reply_without_size_or_tag_is_compared_with_the_first(second, whole):
    first = iter([True])

    def respond(request):
        if next(first, False):
            request.start(200, {"Transfer-Encoding": "chunked"})
            request.wfile.write(b"3\r\nabc\r\n")
            request.drop()
        else:
            request.reply(second)

    with serve(respond) as url:
        if whole:
            assert b"".join(remote.download(url)) == second
        else:
            with pytest.raises(InputError, match="changed"):
                list(remote.download(url))


@pytest.mark.parametrize("faults", [["drop", "wrong-range"], [404], ["drop"] + [500] * 9])
def test_a_download_that_cannot_be_whole_fails(folder, faults):
    with file_server(folder, faults) as files, pytest.raises(InputError, match="/data: "):
        list(remote.download(f"{files.url}/data"))


def test_a_body_that_ends_before_its_stated_range_is_resumed():
    def respond(request):
        start = int(request.headers.get("Range", "=0-").partition("=")[2][:-1])
        request.reply(b"abcdef"[start : start + 2], 206, {"Content-Range": f"bytes {start}-5/6"})

    with serve(respond) as url:
        assert b"".join(remote.download(url)) == b"abcdef"


def test_a_connection_that_breaks_after_the_last_byte_loses_nothing():
    def respond(request):
        if "Range" in request.headers:
            request.reply(status=416, headers={"Content-Range": "bytes */3"})
        else:
            request.start(200, {"Transfer-Encoding": "chunked", "ETag": '"1"'})
            request.wfile.write(b"3\r\nabc\r\n")
            request.drop()

    with serve(respond) as url:
        assert b"".join(remote.download(url)) == b"abc"


def test_a_file_of_unknown_size_is_not_read_by_range():
    with (
        serve(lambda request: request.reply("a", 206, {"Content-Range": "bytes 0-0/*"})) as url,
        pytest.raises(InputError, match="gives no size"),
    ):
        remote.open_seekable(url)


def test_the_environment_can_ask_for_more_retries(folder, monkeypatch):
    monkeypatch.setenv("CDXTALLY_HTTP_RETRIES", "20")
    with file_server(folder, [503] * 20) as files:
        assert b"".join(remote.download(f"{files.url}/data")) == DATA
        monkeypatch.setenv("CDXTALLY_HTTP_RETRIES", "many")
        with pytest.raises(CdxtallyError, match="CDXTALLY_HTTP_RETRIES: 'many'"):
            list(remote.download(f"{files.url}/data"))


def test_gzip_as_content_encoding_is_left_to_the_opener():
    packed = gzip.compress(b"text\n")
    with serve(lambda request: request.reply(packed, 200, {"Content-Encoding": "gzip"})) as url:
        assert b"".join(remote.download(url)) == packed
        assert b"".join(inputs.read_chunks(url)) == b"text\n"


def test_one_member_of_a_zip_costs_little(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("big", DATA)
        archive.writestr("small", "text")
    with (
        file_server(tmp_path, [503, None, "drop"]) as files,
        remote.open_seekable(f"{files.url}/a.zip") as file,
    ):
        assert zipfile.ZipFile(file).read("small") == b"text"
    assert files.sent < len(DATA) / 10


def test_a_seekable_file_notices_a_change(folder):
    with file_server(folder) as files, remote.open_seekable(f"{files.url}/data") as file:
        assert file.read(5) == DATA[:5]
        (folder / "data").write_bytes(DATA + b"more")
        with pytest.raises(InputError, match="changed"):
            file.read()


def test_an_empty_file(tmp_path):
    (tmp_path / "empty").touch()
    with file_server(tmp_path) as files:
        assert list(remote.download(f"{files.url}/empty")) == []
        assert remote.open_seekable(f"{files.url}/empty").read() == b""
        with pytest.raises(zipfile.BadZipFile):  # which first seeks to before the start
            zipfile.ZipFile(remote.open_seekable(f"{files.url}/empty"))
