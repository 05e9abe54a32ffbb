"""The server and its compare call, on loopback."""

import hashlib
import json

import pytest
import requests

from cdxtally.apps.changes.web.server import COMPARE_ROUTE, create_app
from tests.changes.archives import article, exports, scan
from tests.servers import process, serve
from tests.support import free_port, real_files, run


def call(allow_private=False, **parameters):
    return create_app(None, allow_private).test_client().post(COMPARE_ROUTE, json=parameters)


def output(old, new, **parameters):
    return call(source="text", url1=old, url2=new, **parameters).json["result"]["output"]


@pytest.fixture
def site():
    """A loopback site, and the routes that were asked of it."""
    asked = []

    def respond(request):
        asked.append(request.route)
        if target := request.query.get("to"):
            request.reply(status=302, headers={"Location": target})
        else:
            request.reply(f"<p>This is {request.route}</p>", headers={"Content-Type": "text/html"})

    with serve(respond) as url:
        yield url, asked


def test_diffs_point_into_the_marked_up_html():
    found = output("<p>one two three four</p>", "<p>zero one 2 three </p>")
    assert [(d["old"], d["new"], d["change"]) for d in found["diffs"]] == [
        ("", "zero ", 1),
        ("two ", "2 ", 0),
        ("four", "", -1),
    ]
    marks = ['<ins class="diff">zero', '<del class="diff modified">two', '<del class="diff">four']
    for diff, mark in zip(found["diffs"], marks, strict=True):
        assert found["html"].startswith(mark, diff["offset"])
    assert found["html_hash"] == hashlib.sha256(found["html"].encode()).hexdigest()


@pytest.mark.parametrize(
    ("new", "modes_that_see_it"),
    [
        ("<p>web   site</p>", [0]),
        ("<p>website</p>", [0, 1, 3]),
        ("<p><b>web</b> site</p>", [0, 1, 2]),
        ("<p>web page</p>", [0, 1, 2, 3]),
    ],
)
def test_diffmode(new, modes_that_see_it):
    seen = [mode for mode in range(4) if output("<p>web site</p>", new, diffmode=mode)["diffs"]]
    assert seen == modes_that_see_it


def test_html_and_snippet():
    pair = "<title>T</title><p>a</p>", "<title>T</title><p>b</p>"
    assert output(*pair, html=0)["html"] == ""
    assert output(*pair)["html"].startswith("<body>")
    assert "<title>T</title></head><body>" in output(*pair, html="2")["html"]
    marks = '<del class="diff modified">a</del><ins class="diff modified">b</ins>'
    assert output(*pair, snippet=3)["snippets"] == [f"<p>{marks}</p"]


def test_the_html_can_neither_run_nor_fetch():
    new = '<p onclick="a()">x</p><script>a()</script><img src="/i">'
    new += '<a href="java\tscript:a()">&lt;s&gt;'
    html = output("", new)["html"]
    assert not any(bad in html for bad in ("onclick", "<script", " src=", " href=", "<s>"))


def test_the_reply_has_the_recorded_shape_and_diffs():
    folder = real_files() / "changes"
    recorded = json.loads((folder / "compare-response-num-views.json").read_text())

    def respond(request):
        request.reply((folder / f"falsepos-num-views-{request.route[1:]}.html").read_bytes())

    def shape(value):
        if isinstance(value, dict):
            return {key: shape(item) for key, item in value.items() if "header" not in key}
        return [shape(value[0])] if isinstance(value, list) else type(value)

    with serve(respond) as url:
        reply = call(True, url1=f"{url}/a", url2=f"{url}/b").json
    assert shape(reply) == shape(recorded)
    ours, theirs = (answer["result"]["output"] for answer in (reply, recorded))
    assert ours.keys() == theirs.keys()
    assert [d | {"offset": 0} for d in ours["diffs"]] == [
        d | {"offset": 0} for d in theirs["diffs"]
    ]


@pytest.mark.parametrize(
    "wrong",
    [
        {"source": "disk"},
        {"url2": None},
        {"url1": 5},
        {"diffmode": 4},
        {"html": "x"},
        {"source": "url"},
    ],
)
def test_wrong_parameters(wrong):
    reply = call(**{"source": "text", "url1": "a", "url2": "b", **wrong})
    assert (reply.status_code, reply.json["status"]) == (400, "error")


@pytest.mark.parametrize("body", ["[1]", "{", '{"a":' * 100_000], ids=["list", "cut", "deep"])
def test_a_body_that_is_no_json_object(body):
    client = create_app(None, False).test_client()
    reply = client.post(COMPARE_ROUTE, data=body, content_type="application/json")
    assert reply.status_code == 400 and "not a JSON object" in reply.json["message"]


def test_without_a_folder_there_is_only_the_call():
    client = create_app(None, False).test_client()
    assert client.get("/").json == {"status": "ok", "compare": COMPARE_ROUTE}
    assert client.get("/changes.csv").status_code == 404


def test_files_are_compared_by_hash():
    (diff,) = output("%PDF-1.4 a", "%PDF-1.4 b")["diffs"]
    assert diff["new"] == hashlib.sha256(b"%PDF-1.4 b").hexdigest()


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ({"status": 302, "headers": {"Location": "/again"}}, 502, "more than 10 redirects"),
        ({"body": "word " * 100}, 422, "is larger than"),
    ],
)
def test_a_fetch_has_limits(monkeypatch, answer, status, message):
    monkeypatch.setattr("cdxtally.apps.changes.web.fetching.PAGE_LIMIT", 100)
    with serve(lambda request: request.reply(**answer)) as url:
        reply = call(True, url1=url, url2=url)
    assert reply.status_code == status and message in reply.json["message"]


def test_private_addresses_need_the_flag(site):
    url, asked = site
    assert call(url1=f"{url}/a", url2=f"{url}/b").status_code == 403
    assert "--allow-private" in run("cdx-changes", "diff", f"{url}/a", f"{url}/b", status=1).err
    assert not asked
    found = call(True, url1=f"{url}/a", url2=f"{url}/r?to=/b").json["result"]["output"]
    assert [hop[1] for hop in found["http_history_doc2"]] == [302, 200]
    assert [diff["new"] for diff in found["diffs"]] == ["/b"]


def test_a_redirect_to_a_private_address_is_refused(site, monkeypatch):
    url, asked = site
    verdicts = iter([True])  # the first hop passes as public
    monkeypatch.setattr("cdxtally.net.addresses.is_public", lambda _: next(verdicts, False))
    with serve(lambda request: request.reply(status=302, headers={"Location": url})) as outside:
        assert call(url1=outside, url2=outside).status_code == 403
    assert not asked and next(verdicts, None) is None


def test_a_redirect_to_a_file_is_refused(site, tmp_path):
    reply = call(True, url1=f"{site[0]}/?to={tmp_path.as_uri()}", url2=site[0])
    assert reply.status_code == 502 and "off the web" in reply.json["message"]


def test_other_sites_pages_cannot_use_the_server(tmp_path):
    client = create_app(str(tmp_path), True).test_client()
    assert client.get("/", headers={"Host": "rebound.example"}).status_code == 403
    assert client.post(COMPARE_ROUTE, headers={"Origin": "http://a.example"}).status_code == 403


def test_the_command_serves_results_and_nothing_else(tmp_path):
    (row,) = scan(tmp_path, *exports(tmp_path, {"/": article("a", 1)}, {"/": article("a", 2)}))
    (tmp_path / "out/private.txt").write_text("mine")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with process("cdx-changes", "serve", tmp_path / "out", "--port", port, port=port):
        for name in ("", "index.html", "changes.csv"):
            assert row["diff"] in requests.get(f"{url}/{name}").text
        assert "<del>1</del>" in requests.get(f"{url}/{row['diff']}").text
        for name in ("private.txt", "diffs/..%2fprivate.txt"):
            assert requests.get(f"{url}/{name}").status_code == 404
        form = {"source": "text", "url1": "a", "url2": "b"}
        assert requests.post(url + COMPARE_ROUTE, data=form).json()["result"]["delta_score"] == 1
