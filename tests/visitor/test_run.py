"""A local folder: running, resuming, serving and loading it."""

import json
import shutil
import threading

import pytest
import requests

from cdxtally.apps.visitor.api import create_app, file_source
from cdxtally.apps.visitor.folder import _needs_another_visit, run_folder
from cdxtally.apps.visitor.records import decode, encode, new_sample
from cdxtally.apps.visitor.settings import VisitSettings
from tests.servers import process, serve, wait_until
from tests.support import ROOT, free_port, run, shell
from tests.visitor.web import SearchServer, page, records, reply

STORED = ROOT / "tests" / "stored" / "visitor-1"


def visit(web, folder, *flags, dois=None, status=0):
    words = ["run", "--out-dir", folder, "--no-browser", *web.flags, *flags]
    done = run("doi-visit", *words, stdin=dois or web.dois(), status=status)
    return done.err if status else json.loads((folder / "aggregate.json").read_text())


def test_a_pipe_of_stages_gives_what_run_gives(web, tmp_path):
    for number in range(6):
        web.register(f"10.5555/{number}", page("10.5555/1"), host=2 + number % 2)
    visit(web, tmp_path)
    piped = shell(
        f"doi-visit sample file | doi-visit observe --no-browser {' '.join(web.flags)} | "
        "doi-visit extract | doi-visit aggregate | doi-visit artifact",
        stdin=web.dois(),
    )
    assert piped.stdout == (tmp_path / "content-heuristics.json").read_bytes()


def test_a_killed_run_resumes(web, tmp_path):
    def slow(request):
        killed.wait(120)
        reply(page("10.5555/slow"))(request)

    killed, folder = threading.Event(), tmp_path / "out"
    journal = folder / "observations.jsonl"
    web.register("10.5555/quick", page("10.5555/quick"))
    web.register("10.5555/slow", slow, host=3)
    (tmp_path / "dois").write_text(web.dois())
    words = ["run", tmp_path / "dois", "--out-dir", folder, "--no-browser", "--timeout", 600]
    with process("doi-visit", *words, *web.flags):
        wait_until(lambda: journal.exists() and journal.read_bytes().endswith(b"\n"))
        assert "another run is using this folder" in visit(web, folder, status=1)
    killed.set()
    with journal.open("a") as file:
        file.write('{"version": 1, "id": "cut o')

    aggregate = visit(web, folder)
    assert aggregate["prefixes"]["10.5555"]["total"] == 2
    assert [hit.host for hit in web.hits].count("127.0.0.2") == 1
    ids = [
        sorted(record["id"] for record in records((folder / f"{name}.jsonl").read_bytes()))
        for name in ("samples", "observations", "extractions")
    ]
    assert ids[0] == ids[1] == ids[2]


def test_results_follow_the_list(web, tmp_path):
    for name in "ab":
        web.register(f"10.5555/{name}", page())
    assert visit(web, tmp_path, dois="10.5555/a")["samples"] == 1
    assert visit(web, tmp_path, dois="10.5555/b\ndoi:10.5555/B")["samples"] == 1
    assert visit(web, tmp_path)["samples"] == 2
    assert len(web.hits) == 2


def test_a_released_folder_resumes_and_its_journal_is_parsed_once(web, tmp_path, monkeypatch):
    def counting(text, kind):
        parsed.append(kind)
        return decode(text, kind)

    folder, parsed = shutil.copytree(STORED, tmp_path / "out"), []
    monkeypatch.setattr("cdxtally.apps.visitor.journal.decode", counting)
    monkeypatch.setattr("cdxtally.apps.visitor.folder.usable_cores", lambda: 1)
    web.register("10.5555/new", page("10.5555/new"))
    samples = [*records((STORED / "samples.jsonl").read_bytes()), new_sample("10.5555/new", "x")]
    settings = VisitSettings(web.resolver, allow_private=True, delay=0, browser=False)
    assert run_folder(samples, folder, settings)["samples"] == 4
    assert (parsed, len(web.hits)) == (["observation"] * 3, 1)
    extracted = run("doi-visit", "extract", folder / "observations.jsonl").stdout
    assert (folder / "extractions.jsonl").read_bytes() == extracted


def test_failures_are_visited_again_on_request(web, tmp_path):
    web.register("10.5555/a", reply("", 500))
    web.register("10.5555/b", page())
    visit(web, tmp_path)
    web.register("10.5555/a", page())
    assert visit(web, tmp_path)["outcome-counts"]["http"] == {"http-error": 1, "ok": 1}
    assert visit(web, tmp_path, "--retry-failed")["outcome-counts"]["http"] == {"ok": 2}
    assert len(records((tmp_path / "observations.jsonl").read_bytes())) == 2


def test_an_observation_is_kept_until_a_later_one_is_made(web, tmp_path):
    web.register("10.5555/a", page())
    visit(web, tmp_path)
    before = (tmp_path / "observations.jsonl").read_bytes()
    words = ["run", "--out-dir", tmp_path, *web.flags, "--chromium", "no-such-browser"]
    run("doi-visit", *words, stdin=web.dois(), status=1)
    assert (tmp_path / "observations.jsonl").read_bytes() == before


def test_the_later_of_two_observations_counts(web, tmp_path):
    """A run that is killed while it visits again leaves both."""
    journal, lines = tmp_path / "observations.jsonl", []
    for status in (500, 200):
        web.register("10.5555/a", reply(page(), status))
        lines.append(encode(web.visit_all()["10.5555/a"]))
    journal.write_bytes(b"".join(lines))
    assert visit(web, tmp_path)["outcome-counts"]["http"] == {"ok": 1}
    assert journal.read_bytes() == lines[1]
    assert len(records((tmp_path / "extractions.jsonl").read_bytes())) == 1


def test_a_file_is_no_folder(web, tmp_path):
    (tmp_path / "file").touch()
    assert "not a folder" in visit(web, tmp_path / "file", dois="10.1/a", status=1)


@pytest.mark.parametrize(
    ("seen", "settings", "again"),
    [
        ({"http-outcome": "ok"}, VisitSettings(), True),
        ({"http-outcome": "pdf", "skip": "pdf"}, VisitSettings(), False),
        ({"resource-outcome": "resolver-error", "skip": "nil-resource"}, VisitSettings(), True),
        ({"browser-outcome": "private-address"}, VisitSettings(), False),
        ({"http-outcome": "rate-limited", "skip": "rate-limited"}, VisitSettings(), True),
        ({"browser-outcome": "robots-disallowed"}, VisitSettings(), False),
        ({"browser-outcome": "robots-disallowed"}, VisitSettings(robots=False), True),
        ({"skip": "http-roundtrip"}, VisitSettings(), True),
        ({"skip": "http-roundtrip"}, VisitSettings(browser_fallback=True), False),
        ({"browser-outcome": "private-address"}, VisitSettings(allow_private=True), True),
    ],
)
def test_what_the_settings_left_undone_is_made_up(seen, settings, again):
    assert _needs_another_visit(seen, settings, retry_failed=False) is again


def test_cdx_gaps_reads_the_domain_list(tmp_path):
    (tmp_path / "ours").write_text('link.test {"2020": {"n_total": 1, "s_total": 1}}\n')
    listed = run("doi-visit", "artifact", STORED, "--format", "domains").stdout
    done = run("cdx-gaps", "--format", "hosts", tmp_path / "ours", "-", stdin=listed)
    assert done.out == "press.test\n"


def test_serving():
    port = free_port()
    aggregate = json.loads((STORED / "aggregate.json").read_text())
    with process("doi-visit", "serve", STORED, port=port, env={"VISITOR_PORT": str(port)}):

        def ask(route, method="GET"):
            return requests.request(method, f"http://127.0.0.1:{port}{route}", timeout=60)

        assert "/artifact" in ask("/").json()["routes"]
        assert ask("/aggregate").json() == aggregate | {"inconclusive": {}, "broken": {}}
        assert ask("/aggregate/http-domains").json() == aggregate["http-domains"]
        assert ask("/aggregate/prefixes/10.5555").json() == aggregate["prefixes"]["10.5555"]
        assert ask("/artifact").content == run("doi-visit", "artifact", STORED).stdout
        assert ask("/domains.txt").text.split() == sorted(aggregate["union-domains"])
        assert ask("/recommended-domains.txt").text == "press.test\n"
        assert ask("/aggregate/version").json()["status"] == 404
        assert ask("/aggregate/prefixes/10.1").status_code == 404
        assert ask("/aggregate", "POST").status_code == 405


def test_the_server_follows_the_file_but_not_into_damage(tmp_path):
    path = shutil.copy(STORED / "aggregate.json", tmp_path / "aggregate.json")
    client = create_app(file_source(str(path))).test_client()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"samples": 1234}))
    assert client.get("/aggregate").json["samples"] == 1234
    path.write_text("{")
    assert client.get("/artifact").json["samples"] == 1234


def test_loading_twice_doubles_nothing():
    server, path = SearchServer(), STORED / "extractions.jsonl"
    with serve(server) as url:
        run("doi-visit", "index", path, path, "--url", url, "--index", "visits")
    extractions = records(path.read_bytes())
    assert server.documents == {("visits", one["id"]): one for one in extractions}
    assert set(server.mapping["properties"]["http"]["properties"]) == set(extractions[0]["http"])


def test_loading_a_real_opensearch(opensearch):
    url, index = opensearch
    path = STORED / "extractions.jsonl"
    run("doi-visit", "index", path, path, "--url", url, "--index", index)
    requests.post(f"{url}/{index}/_refresh", timeout=120).raise_for_status()

    def found(query):
        answer = requests.post(f"{url}/{index}/_search", json={"query": query}, timeout=120)
        return {hit["_id"]: hit["_source"] for hit in answer.json()["hits"]["hits"]}

    extractions = {one["id"]: one for one in records(path.read_bytes())}
    assert found({"match_all": {}}) == extractions
    assert [one["doi"] for one in found({"term": {"doi": "10.5555/one"}}).values()] == [
        "10.5555/one"
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["extract", "--kafka", "file"],
        ["extract", "--kafka"],
        ["extract", "--idle-exit", "1"],
        ["observe", "--delay", "nan"],
        ["observe", "--resolver", "127.0.0.1"],
        ["observe", "--mailto", "nobody", "--resolver", "http://127.0.0.1:1"],
        ["sample"],
        ["serve"],
        ["index"],
    ],
)
def test_wrong_usage(words):
    assert run("doi-visit", *words, status=2).err.count("\n") == 1


@pytest.mark.parametrize(
    ("words", "variables", "status", "message"),
    [
        ("serve nowhere", {"VISITOR_PORT": "http"}, 2, "VISITOR_PORT: 'http' is not a port"),
        ("topics", {"VISITOR_SAMPLE_TOPIC": "visitor-analysis"}, 2, "give each its own"),
        ("topics --kafka-config -", {}, 1, ":1: this is no setting"),
        ("artifact --kafka", {}, 2, "VISITOR_S3_BUCKET_NAME"),
    ],
)
def test_wrong_settings(words, variables, status, message):
    env = {"GLOBAL_KAFKA_BOOTSTRAP_SERVERS": "127.0.0.1:1", **variables}
    done = run("doi-visit", *words.split(), stdin="secret\n", env=env, status=status)
    assert message in done.err and "secret" not in done.err
