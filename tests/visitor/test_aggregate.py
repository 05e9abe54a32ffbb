import json

import pytest

from cdxtally.apps.visitor.aggregate import SECTIONS, parse_aggregate, render
from cdxtally.apps.visitor.artifact import content_heuristics
from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.records import encode
from cdxtally.apps.visitor.tallying import PathCounts, facts_of, tally_of
from tests.support import ROOT, run
from tests.visitor.web import aggregate_of, jsonl, observation, page, records

LINK, SSO, PRESS, APP = (f"https://{name}.test/" for name in ("link", "sso", "press", "app"))
TWICE = page("10.1/a", "10.1/A")
EXTRACTIONS = [
    extract(observation("10.1/a", [LINK, SSO, PRESS, TWICE], [LINK, SSO, PRESS, TWICE])),
    extract(observation("10.1/b", [PRESS, page("10.9/x")], [PRESS, page("10.9/x")])),
    extract(observation("10.2/c", [LINK, page()], [LINK, APP, page("10.2/c")], "datacite-api")),
    extract(observation("10.2/d", [LINK, page()], [LINK, APP, page("10.2/z")], "datacite-api")),
    extract(observation("10.2/unknown")),
]


def domain(crossref=0, datacite=0, claims=None):
    sources = {"crossref-api": crossref, "datacite-api": datacite}
    return {
        "total": crossref + datacite,
        "source-counts": {source: count for source, count in sources.items() if count},
        "prefix-counts": claims or {},
    }


def roundtrips(prefix, http=0, browser=0, null=0):
    counts = {"http": http, "browser": browser, "NULL": null}
    return {"best-roundtrip-counts": counts, "prefixes": {prefix: counts}}


def test_all_seven_aggregations():
    press, app = domain(2, claims={"10.1": 1, "10.9": 1}), domain(0, 2, claims={"10.2": 2})
    done = run("doi-visit", "aggregate", stdin=jsonl(EXTRACTIONS))
    assert json.loads(done.out) == {
        "version": 1,
        "samples": 5,
        "outcome-counts": {
            "resource": {"ok": 4, "no-url": 1},
            "http": {"ok": 4, "not-tried": 1},
            "browser": {"ok": 4, "not-tried": 1},
        },
        "prefixes": {
            "10.1": {"total": 2, "source-counts": {"crossref-api": 2}},
            "10.2": {"total": 3, "source-counts": {"crossref-api": 1, "datacite-api": 2}},
        },
        "resource-domains": {"link.test": domain(1, 2), "press.test": domain(1, 0, {"10.9": 1})},
        "http-domains": {"link.test": domain(0, 2), "press.test": press},
        "browser-domains": {"app.test": app, "press.test": press},
        "union-domains": {
            "link.test": domain(1, 2),
            "sso.test": domain(1),
            "press.test": press,
            "app.test": app,
        },
        "doi-roundtrip": {
            "press.test": roundtrips("10.1", http=1, null=1),
            "app.test": roundtrips("10.2", browser=1, null=1),
        },
        "prefix-roundtrip": {
            "press.test": roundtrips("10.1", http=1, null=1),
            "app.test": roundtrips("10.2", browser=2),
        },
        "inconclusive": {},
        "broken": {},
    }


def test_order_and_workers_change_nothing():
    many = EXTRACTIONS * 200
    one = run("doi-visit", "aggregate", "-j", 1, stdin=jsonl(many))
    two = run("doi-visit", "aggregate", "-j", 2, stdin=jsonl(reversed(many)))
    assert one.stdout == two.stdout
    assert json.loads(one.out)["samples"] == 1000


def test_counts_survive_more_distinct_facts_than_are_held():
    facts = facts_of(EXTRACTIONS[0])
    tally = tally_of({facts._replace(prefix=f"10.{n}"): 2} for n in range(20_001))
    assert tally["samples",] == tally["http-domains", "press.test", "total"] == 40_002


def test_nothing_in_gives_empty_sections():
    aggregate = run("doi-visit", "aggregate").stdout
    assert all(json.loads(aggregate)[section] == {} for section in SECTIONS)
    assert json.loads(run("doi-visit", "artifact", stdin=aggregate).out)["all-domains"] == []


def test_aggregates_read_back_and_add_up():
    parts = [parse_aggregate(encode(aggregate_of([one]))) for one in EXTRACTIONS]
    assert render(sum(parts, PathCounts())) == aggregate_of(EXTRACTIONS)


def test_classes_and_their_edges():
    extractions = [
        extract(observation(f"10.1/{n}", [f"http://{hits}.test/", page(f"10.1/{n}") * (n < hits)]))
        for hits in (0, 4, 5, 9, 10, 14, 15, 19, 20)
        for n in range(20)
    ]
    artifact = content_heuristics(aggregate_of(extractions))
    assert artifact["thresholds"] == {"low": 0.25, "medium": 0.5, "high": 0.75}
    assert artifact["roundtrip-domains"] == {
        "zero": ["0.test"],
        "low": ["4.test", "5.test", "9.test"],
        "medium": ["10.test", "14.test"],
        "high": ["15.test", "19.test"],
        "full": ["20.test"],
    }
    left_out = set(artifact["all-domains"]) - set(artifact["recommended-domains"])
    assert left_out == {"0.test", "4.test"}
    assert artifact["methods"]["0.test"]["10.1"]["preferred-method"] is None


def test_the_artifact_and_the_lists(tmp_path):
    path = tmp_path / "aggregate.json"
    path.write_text(json.dumps(aggregate_of(EXTRACTIONS), indent=2), encoding="utf-16")
    artifact = json.loads(run("doi-visit", "artifact", path, tmp_path).out)
    assert artifact["prefixes"] == ["10.1", "10.2"]
    assert artifact["prefix-roundtrip-domains"]["full"] == ["app.test"]
    advice = {"preferred-method": "browser", "proportion": 0.5, "samples": 4}
    assert artifact["methods"]["app.test"] == {"10.2": advice}
    listed = run("doi-visit", "artifact", path, "--format", "domains").out
    assert listed == "app.test\nlink.test\npress.test\nsso.test\n"
    listed = run("doi-visit", "artifact", path, "--format", "recommended-domains").out
    assert listed == "app.test\npress.test\n"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 3}, "upgrade cdxtally"),
        ({"prefixes": None}, "'prefixes'"),
        ({"http-domains": {"a.test": {"total": "1"}}}, "'http-domains/a.test/total'"),
        ({"doi-roundtrip": {"a.test": 1}}, "'doi-roundtrip/a.test'"),
    ],
)
def test_a_damaged_aggregate_is_refused(change, complaint):
    damaged = json.dumps(aggregate_of(EXTRACTIONS) | change)
    assert complaint in run("doi-visit", "artifact", stdin=damaged, status=1).err


def test_a_damaged_extraction_is_not_counted():
    lines = jsonl([EXTRACTIONS[0], EXTRACTIONS[0] | {"best": {"doi-roundtrip": "post"}}])
    done = run("doi-visit", "aggregate", stdin=lines, status=1)
    assert "<stdin>:2: the field 'doi-roundtrip'" in done.err
    assert not done.out


def test_stored_files_of_version_1_still_open():
    stored = ROOT / "tests" / "stored" / "visitor-1"
    for verb, source, result in (
        (["sample", "file"], "samples.jsonl", "samples.jsonl"),
        (["extract"], "observations.jsonl", "extractions.jsonl"),
        (["aggregate"], "extractions.jsonl", "aggregate.json"),
        (["artifact"], "aggregate.json", "content-heuristics.json"),
    ):
        done = run("doi-visit", *verb, stored / source)
        for now, then in zip(
            records(done.stdout), records((stored / result).read_bytes()), strict=True
        ):
            assert {name: now[name] for name in then} == then
