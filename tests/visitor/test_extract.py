import json

import pytest

from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.pages import LandingPage, parse_refresh
from cdxtally.apps.visitor.walls import is_challenge
from tests.support import real_files, run
from tests.visitor.web import jsonl, observation, page, records

DOI = "10.5555/abc"


def facts(html, doi=DOI):
    return extract(observation(doi, ["https://a.test/", html]))["http"]


def test_every_field():
    tag = {"name": "citation_doi", "content": "doi:10.5555/ABC", "doi": DOI}
    given = observation(
        "https://doi.org/10.5555/ABC",
        ["http://Link.test:8080/1", "https://sso.test/", "http://link.test/2", page(body=DOI)],
        ["http://link.test/1", "https://www.bücher.test/", page("doi:10.5555/ABC")],
    )
    found = extract(given)
    assert (found["doi"], found["prefix"], found["source"]) == (DOI, "10.5555", "crossref-api")
    assert found["resource"] == {"outcome": "ok", "domain": "link.test"}
    assert found["http"]["domains"] == ["link.test", "sso.test"]
    assert (found["http"]["domain"], found["http"]["redirects-count"]) == ("link.test", 2)
    assert found["http"]["text-doi-matches"] and found["http"]["text-prefix-matches"]
    assert found["browser"] == {
        "outcome": "ok",
        "domain": "www.xn--bcher-kva.test",
        "domains": ["link.test", "www.xn--bcher-kva.test"],
        "redirects-count": 1,
        "correct-doi-meta-tags": [tag],
        "incorrect-doi-meta-tags": [],
        "doi-roundtrip": True,
        "doi-roundtrip-result": "correct",
        "correct-prefix-meta-tags": [tag],
        "incorrect-prefix-meta-tags": [],
        "prefix-roundtrip": True,
        "prefix-roundtrip-result": "correct",
        "text-doi-matches": False,
        "text-prefix-matches": False,
        "json-ld-dois": [],
        "json-ld-doi-matches": False,
    }
    assert found["union"]["distinct-domains"] == ["link.test", "sso.test", "www.xn--bcher-kva.test"]
    assert found["best"] == {"doi-roundtrip": "browser", "prefix-roundtrip": "browser"}
    assert set(found["observation-input"]) == {
        "id",
        "sample-input",
        "resource-url",
        "http-url",
        "http-status",
        "browser-url",
        "browser-status",
    }


@pytest.mark.parametrize(
    ("claimed", "by_doi", "by_prefix"),
    [
        ([], (False, "none"), (False, "none")),
        ([DOI, DOI.upper()], (True, "correct"), (True, "correct")),
        (["10.5555/other"], (False, "incorrect"), (True, "correct")),
        (["10.55550/abc"], (False, "incorrect"), (False, "incorrect")),
        ([DOI, "10.5555/other"], (False, "conflict"), (True, "correct")),
        ([DOI, "10.6666/other"], (False, "conflict"), (True, "conflict")),
    ],
)
def test_roundtrips(claimed, by_doi, by_prefix):
    found = facts(page(*claimed))
    assert (found["doi-roundtrip"], found["doi-roundtrip-result"]) == by_doi
    assert (found["prefix-roundtrip"], found["prefix-roundtrip-result"]) == by_prefix


@pytest.mark.parametrize(
    "tag",
    [
        f"<META NAME=DC.Identifier CONTENT='info:doi/{DOI}'>",
        f'<meta content=" {DOI}\n" name="dc.identifier.DOI"/>',
        '<meta property="PRISM.doi" content="10.5555&#x2F;abc">',
        f'<meta name="DCTERMS.identifier" scheme="DCTERMS.URI" content="https://doi.org/{DOI}">',
        f'<meta name="bepress_citation_doi" content="{DOI}">',
        f'<link rel="canonical Cite-As" href="https://doi.org/{DOI}">',
        f'<p>In the body</p><meta name="DOI" content="{DOI}">',
    ],
)
def test_claims(tag):
    assert facts(tag)["doi-roundtrip-result"] == "correct"


@pytest.mark.parametrize(
    "tag",
    [
        f'<meta name="citation_reference" content="{DOI}">',
        f'<link rel="describedby" href="https://doi.org/{DOI}"><link rel="cite-as" href="/own">',
        f'<meta name="dc.source" content="{DOI}">',
        f'<meta name="dc.identifier" content="https://a.test/doi/{DOI}">',
        '<meta name="citation_doi" content><meta name="doi"><meta name content="10.1/a">',
        f"<!-- {page(DOI)} --><script>'{page(DOI)}'</script>",
    ],
)
def test_no_claims(tag):
    assert facts(tag)["doi-roundtrip-result"] == "none"


@pytest.mark.parametrize(
    ("html", "mentioned"),
    [
        ("<p>DOI:10.5555/<wbr><b>ABC</b>.</p>", True),
        ("<table><tr><td>1</td><td>10.5555&#47;abc</td><td>2020</td></table>", True),
        ("<p>10.5555/abcd</p>", False),
        (f"<script>cite('{DOI}')</script><a href='/{DOI}'>link</a>", False),
    ],
)
def test_text(html, mentioned):
    assert facts(html)["text-doi-matches"] is mentioned


def test_json_ld_is_reported_but_is_no_claim():
    article = {
        "identifier": [{"@type": "PropertyValue", "propertyID": "doi", "value": DOI}],
        "citation": [{"@id": "https://doi.org/10.5555/cited"}],
    }
    graph = {"@graph": [{"@type": "Periodical", "@id": "doi:10.5555/journal"}, article]}
    script = '<script type="application/ld+json">{}</script>'
    found = facts(script.format("{broken") + script.format(json.dumps(graph)))
    assert (found["json-ld-dois"], found["json-ld-doi-matches"]) == ([DOI], True)
    assert found["doi-roundtrip-result"] == "none"


def test_runaway_nesting_and_half_characters_are_read():
    assert facts(page(DOI, body="\ud800" + "<div>" * 500_000))["doi-roundtrip"]


def test_an_article_about_bot_filters_is_no_challenge():
    assert is_challenge(LandingPage("<title>Just a moment...</title>"))
    assert not is_challenge(LandingPage("<title>Just a moment</title>px-captcha" + " words" * 1000))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("0;url=/a", (0, "/a")),
        (" 2.5 , URL = '/a b' ", (2, "/a b")),
        ("0; /a;b", (0, "/a;b")),
        ("5", None),
        ("0; url=", None),
        ("1800; url=/logout", None),
        ("soon; url=/a", None),
    ],
)
def test_refresh(value, expected):
    assert parse_refresh(value) == expected


def test_an_unresolved_doi_has_empty_sections():
    found = extract(observation(DOI))
    assert found["resource"] == {"outcome": "no-url", "domain": None}
    assert (found["http"]["domain"], found["http"]["redirects-count"]) == (None, 0)
    assert found["best"] == {"doi-roundtrip": None, "prefix-roundtrip": None}


@pytest.mark.parametrize(
    ("name", "doi", "tags", "in_json_ld"),
    [
        ("pmc", "10.1007/s10461-013-0685-8", 2, False),
        ("informs", "10.1287/mnsc.2016.2427", 1, False),
        ("ojs2-ijch", "10.3402/ijch.v71i0.18594", 2, False),
        ("biomedcentral", "10.1186/s13054-016-1322-5", 4, False),
        ("oup-jnci", "10.1093/jnci/djw160", 1, True),
        ("hal", "10.1051/jphysrad:01955001606044400", 1, False),
        ("zenodo", "10.5281/zenodo.1196821", 1, True),
        ("upstream-blog", "10.54900/rckn8ey-1fm76va-qsrnf", 2, False),
        ("jsonld-blog", "10.57099/11h5yt3819", 0, True),
        ("app-pan", "10.4202/app.01105.2023", 0, False),
        ("cloudflare-challenge-acs", "10.1021/jp003647e", 0, False),
    ],
)
def test_real_landing_pages(name, doi, tags, in_json_ld):
    found = facts((real_files() / "doi" / f"{name}.html").read_text(errors="replace"), doi)
    assert len(found["correct-doi-meta-tags"]) == tags
    assert found["doi-roundtrip-result"] == ("correct" if tags else "none")
    assert found["json-ld-dois"] == ([doi] if in_json_ld else [])
    assert (found["outcome"] == "bot-challenge") == name.startswith("cloudflare")
    if name in ("app-pan", "cloudflare-challenge-acs"):
        assert found["text-doi-matches"] == (name == "app-pan")


def test_workers_keep_the_order():
    given = [
        observation(f"10.5555/{n}", ["http://a.test/", page(body="x" * 50_000)]) for n in range(40)
    ]
    done = run("doi-visit", "extract", "-j", 2, stdin=jsonl(given))
    assert [record["id"] for record in records(done.stdout)] == [one["id"] for one in given]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('{"sample-input": {"doi": "10.5', "not whole JSON"),
        ('{"doi": "10.5555/a"}', "give the output of 'doi-visit observe'"),
        ('{"sample-input": {"doi": "x"}}', "'x' is not a DOI"),
        ('{"sample-input": {"doi": "10.5555/a"}, "http-trace": [1]}', "'http-trace'"),
        ('{"sample-input": []}', "'sample-input'"),
        ('{"sample-input": {"doi": "10.5555/a"}, "resource-url": 1}', "'resource-url'"),
        ('{"sample-input": {"doi": "10.5555/a"}, "http-outcome": "fine"}', "'http-outcome'"),
        ('{"sample-input": {}, "version": 3}', "upgrade cdxtally"),
    ],
)
def test_a_bad_line_is_named_and_the_output_is_kept(tmp_path, line, complaint):
    (tmp_path / "in").write_text(jsonl([observation(DOI)]) + line)
    (tmp_path / "out").write_text("old")
    done = run("doi-visit", "extract", "in", "-o", "out", cwd=tmp_path, status=1)
    assert "in:2: " in done.err and complaint in done.err
    assert (tmp_path / "out").read_text() == "old"
