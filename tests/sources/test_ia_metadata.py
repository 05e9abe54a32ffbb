import gzip
import json

import pytest

from tests.servers import serve
from tests.support import shell

REPLY = {
    "type": "tld",
    "timestamp": 1600732800,
    "total": {"2020": "unknown shape"},
    "captures": {"2020": {"text/html": 70}},
    "urls": {
        "2020": {"text/html": 5, "TEXT/PLAIN": 2, "image/png": 1},
        "1970": {"text/html": 9},
        "2001": {"unk": 3},
    },
    "urls_total_compressed_size": {"2020": {"text/html": 2**70}, "2005": {"text/css": 8}},
}
SUMMARY = (
    b'lu {"2001": {"n_other": 3, "n_total": 3}, "2005": {"s_css": 8, "s_total": 8}, '
    b'"2020": {"n_html": 7, "n_image": 1, "n_total": 8, "s_html": %d, "s_total": %d}}\n'
) % (2**70, 2**70)


def service(request):
    found = (request.route, request.query) == ("/__wb/search/metadata", {"q": "tld:lu"})
    request.reply(json.dumps(REPLY), 200 if found else 404)


@pytest.fixture
def saved(fetch, tmp_path):
    def saved(data, *flags, status=0):
        (tmp_path / "reply").write_bytes(
            data if isinstance(data, bytes) else json.dumps(data).encode()
        )
        return fetch("ia-metadata", "tld:lu", "--reply", tmp_path / "reply", *flags, status=status)

    return saved


@pytest.mark.parametrize("path", ["", "/__wb/search/metadata"])
def test_from_the_service(fetch, path):
    with serve(service) as url:
        done = fetch("ia-metadata", "tld:LU", "--api", url + path, "--compact")
    assert done.out == SUMMARY
    assert "9 urls of the impossible year '1970'" in done.err


def test_the_reply_is_kept(fetch, tmp_path):
    with serve(service) as url:
        command = ["ia-metadata", "tld:lu", "--api", url, "--compact", "--out-dir", tmp_path]
        fetch(*command)
    assert fetch(*command).out == SUMMARY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_saved_reply(saved, encoding, pack):
    text = json.dumps(REPLY, indent=1).replace("\n", "\r\n")
    assert saved(pack(text.encode(encoding)), "--compact").out == SUMMARY


def test_captures_have_no_sizes(saved):
    done = saved(REPLY, "--compact", "--count", "captures")
    assert done.out == b'lu {"2020": {"n_html": 70, "n_total": 70}}\n'


def test_the_later_stages_read_it():
    done = shell("cdx-fetch ia-metadata lu --reply - | host-year-total", stdin=json.dumps(REPLY))
    assert done.out == f"lu 2001 3 0\nlu 2020 8 {2**70}\n"


def test_a_saved_reply_is_not_taken_for_a_host(fetch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "saved.json").write_text(json.dumps(REPLY))
    with serve(service) as url:
        assert "--reply" in fetch("ia-metadata", "saved.json", "--api", url, status=2).err


def test_a_pattern_is_no_query(fetch):
    assert "such as tld:lu" in fetch("ia-metadata", "*.lu", "--reply", "-", status=2).err


def test_a_large_file_is_not_read_to_its_end(saved, monkeypatch):
    monkeypatch.setattr("cdxtally.sources.ia_metadata._REPLY_LIMIT", 10)
    assert "too large for a reply" in saved(REPLY, status=1).err


def test_nothing_known(saved):
    done = saved({})
    assert done.out == b""
    assert "no captures" in done.err


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b'{"urls": {"2020": {"text/html": 5',
        b"<html>",
        [],
        {"error": "busy"},
        {"captures": {}},
        {"type": "host", "urls": {}},
        {"urls": {"2020": 5}},
        {"urls": {"2020": {"text/html": -1}}},
    ],
)
def test_other_replies_fail(saved, reply):
    assert saved(reply, status=1).err.count("\n") == 1
