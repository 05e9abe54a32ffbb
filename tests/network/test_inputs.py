"""Commands that are given URLs in place of files."""

import gzip
import zipfile

import pytest

from cdxtally.errors import InputError
from cdxtally.net import remote, s3
from cdxtally.net.http import Client
from tests.servers import Files, file_server, s3_server, serve
from tests.sources.fakes import as_cdxj, make_rows, write_zipnum
from tests.support import run

ROWS = [as_cdxj(line) for line in make_rows(3000)]
TEXT = b"".join(ROWS)
NAMES = ["a.cdxj", "a b.cdxj.gz", "a.wacz"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "a.cdxj").write_bytes(TEXT)
    (folder / "a b.cdxj.gz").write_bytes(gzip.compress(TEXT))
    with zipfile.ZipFile(folder / "a.wacz", "w") as package:
        package.writestr("indexes/index.cdx", TEXT)
    write_zipnum(folder / "cc-index/collections/CC-MAIN-2024-30/indexes", ROWS, 100)
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    return run("cdx-summarize", *NAMES, cwd=folder).stdout


@pytest.fixture(scope="module")
def store(folder):
    with s3_server() as store:
        store.client.create_bucket(Bucket="indexes")
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            store.client.upload_file(path, "indexes", str(path.relative_to(folder)))
        yield store


@pytest.fixture
def aws(store, monkeypatch):
    """Points this process at moto."""
    for name, value in store.env.items():
        monkeypatch.setenv(name, value)
    s3._store.cache_clear()
    yield store
    s3._store.cache_clear()


def test_http_with_faults(folder, expected):
    with file_server(folder, ["drop", None, 503, "drop"]) as files:
        assert run("cdx-summarize", *(f"{files.url}/{name}" for name in NAMES)).stdout == expected


def test_a_missing_url_gives_no_rows_and_no_secret(folder):
    with file_server(folder) as files:
        secret = files.url.replace("//", "//ann:secret@") + "/gone.cdx?sig=secret"
        done = run("cdx-summarize", f"{files.url}/a.cdxj", secret, status=1)
    assert done.out == ""
    assert f"{files.url}/gone.cdx: the server answered 404" in done.err
    assert "secret" not in done.err


def test_s3(store, expected):
    names = [f"s3://indexes/{name}" for name in NAMES]
    assert run("cdx-summarize", *names, env=store.env).stdout == expected


def test_common_crawl_on_s3(store):
    words = ["commoncrawl", "CC-MAIN-2024-30", "--match", "*", "--base-url", "s3://indexes"]
    assert run("cdx-fetch", *words, env=store.env).stdout == TEXT


@pytest.mark.parametrize(
    "name, words",
    [("indexes/gone", "no such object"), ("gone/a", "no such object"), ("indexes", "BUCKET/KEY")],
)
def test_s3_errors(aws, name, words):
    with pytest.raises(InputError, match=words):
        list(remote.download(f"s3://{name}"))


def test_s3_without_credentials(aws, monkeypatch):
    aws.client.put_object(Bucket="indexes", Key="open", Body=b"text", ACL="public-read")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(InputError, match="CDXTALLY_S3_ANONYMOUS"):
        list(remote.download("s3://indexes/open"))
    monkeypatch.setenv("CDXTALLY_S3_ANONYMOUS", "1")
    s3._store.cache_clear()
    assert b"".join(remote.download("s3://indexes/open")) == b"text"


def test_an_s3_object_that_changes_is_noticed(aws):
    aws.client.put_object(Bucket="indexes", Key="changing", Body=b"old")
    file = remote.open_seekable("s3://indexes/changing")
    aws.client.put_object(Bucket="indexes", Key="changing", Body=b"new")
    with pytest.raises(InputError, match="changed"):
        file.read()


def test_an_s3_body_that_breaks_off_resumes(aws, monkeypatch, tmp_path):
    (tmp_path / "bucket").mkdir()
    (tmp_path / "bucket/key").write_bytes(TEXT * 4)
    with serve(Files(tmp_path, [None, "drop", "drop"])) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        assert b"".join(remote.download("s3://bucket/key")) == TEXT * 4


@pytest.mark.parametrize("retries", [0, 7])
def test_s3_is_tried_as_often_as_asked(aws, folder, monkeypatch, retries):
    with file_server(folder.parent, [503] * 7 + [None] + [500] * 7) as files:
        monkeypatch.setenv("AWS_ENDPOINT_URL", files.url)
        chunks = remote.download(f"s3://{folder.name}/a.cdxj", Client(retries=retries))
        if retries:
            assert b"".join(chunks) == TEXT
        else:
            with pytest.raises(InputError, match="503"):
                list(chunks)
            assert len(files.log) == 1


@pytest.mark.parametrize(
    "span, body, words", [("1-3", "abc", "the wrong part"), ("0-3", "", "broke off")]
)
def test_a_store_that_sends_other_bytes(aws, monkeypatch, span, body, words):
    def respond(request):
        headers = {"ETag": '"1"', "Content-Range": f"bytes {span}/4"}
        request.reply(*(["abcd", 200] if request.command == "HEAD" else [body, 206]), headers)

    with serve(respond) as url, pytest.raises(InputError, match=words):
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        list(remote.download("s3://bucket/key"))


@pytest.mark.parametrize(
    "endpoint, words",
    [("https://{}", "AWS_CA_BUNDLE"), ("http://{}", "broke off"), ("{}", "the AWS settings")],
)
def test_a_store_that_cannot_be_spoken_to(aws, monkeypatch, endpoint, words):
    with serve(lambda request: request.drop()) as url, pytest.raises(InputError, match=words):
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint.format(url.removeprefix("http://")))
        list(remote.download("s3://bucket/key", Client(retries=0, timeout=20)))
