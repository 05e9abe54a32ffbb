from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.apps.visitor.doi_lists import SampleReader
from cdxtally.apps.visitor.dois import mentions_doi, mentions_prefix, parse_doi
from cdxtally.errors import InputError
from tests.support import run
from tests.visitor.web import records

SICI = "10.1002/(sici)1097-4571(199806)49:8<693::aid-asi4>3.0.co;2-#"


@pytest.mark.parametrize(
    "text",
    [
        " 10.5555/Ab.C\t",
        "doi:10.5555/ab.c",
        "DOI: 10.5555/AB.C",
        "DOI 10.5555/ab.c",
        "HTTPS://DOI.ORG/10.5555/ab.c",
        "http://dx.doi.org/10.5555%2Fab.c",
        "https://www.doi.org/10.5555/ab.c?via=mail#top",
        "doi.org/10.5555/ab.c",
        "https://hdl.handle.net/10.5555/ab.c",
        "DOI: https://doi.org/doi:10.5555/ab.c",
        "info:doi/10.5555/ab.c",
        "urn:doi:10.5555/ab.c",
        "10.5555%2fab.c",
        "10.5555/\u200bab.c",
    ],
)
def test_spellings(text):
    assert parse_doi(text) == "10.5555/ab.c"


@pytest.mark.parametrize(
    "text",
    ["", "doi:", "10.5555/", "10.5555", "11.5555/a", "10.5555/a b", "https://a.test/10.5555/a"],
)
def test_what_is_no_doi(text):
    assert parse_doi(text) is None


@pytest.mark.parametrize("doi", [SICI, "10.5555/50%25", "10.5555/a?b#c", "10.5555.1/Ärger"])
def test_odd_dois_stay_whole(doi):
    assert parse_doi(doi) == parse_doi("https://doi.org/" + quote(doi)) == doi


@given(st.text())
def test_parsing_is_stable(suffix):
    doi = parse_doi("https://doi.org/10.5555/" + suffix)
    assert doi is None or parse_doi(doi) == doi


def test_mentions_end_where_the_doi_ends():
    assert mentions_doi("see 10.5555/a1x, and (10.5555/a1).", "10.5555/a1")
    assert not mentions_doi("10.5555/a12 10.5555/a1.g001 110.5555/a1", "10.5555/a1")
    assert mentions_prefix("our prefix is 10.5555.", "10.5555")
    assert not mentions_prefix("10.55556/a 10.5555.1/a", "10.5555")


def read(tmp_path, content, **options):
    path = tmp_path / "list"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [sample["doi"] for sample in SampleReader(**options).read([str(path)])]


@pytest.mark.parametrize(
    "content",
    [
        f"10.5555/a\n{SICI}",
        f"10.5555/a\r\n\r\n{SICI}\r\n".encode("utf-16"),
        f"\ufeff# mine\nDOI\n10.5555/A\n10.5555/a\n{SICI}\n",
        f'"10.5555/a",,\n,,\n"{SICI}",,\n',
        f'Title,DOI\n"Two\nlines on 10.5555/x",10.5555/a\nOther,{SICI}\n',
        f'doi;year\n10.5555/a;2020\n"{SICI}";2021\n',
        f'Title\tDI\tCites\n\t10.5555/a\t10.5555/x\n"Open quote\t{SICI}\t\n',
        f"Anon. (2020). Title. https://doi.org/10.5555/a.\n- <{SICI}>\n",
        f'{{"doi": "https://doi.org/10.5555/A"}}\n{SICI}\n',
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content, strict=True) == ["10.5555/a", SICI]


def test_an_open_quote_does_not_swallow_rows(tmp_path):
    with pytest.raises(InputError, match="list:2: the row is not CSV"):
        read(tmp_path, 'doi,title\n10.5555/a,"open\n10.5555/b,next\n')


def test_every_line_is_accounted_for():
    lines = "10.5555/a\nnonsense\n10.5555/A\n10.5555/b,10.5555/c\n10.5555/d,2020\n"
    done = run("doi-visit", "sample", "file", "--source", "mine", stdin=lines)
    first, second = records(done.stdout)
    assert (first["doi"], first["source"]) == ("10.5555/a", "mine")
    assert first["id"] < second["id"]
    assert "<stdin>:2: 'nonsense' holds no DOI" in done.err
    assert "<stdin>:4: '10.5555/b,10.5555/c' holds several" in done.err
    assert "<stdin>:5: the DOI holds a comma" in done.err
    assert "2 DOIs, 1 repeats left out, 2 rejected" in done.err
    run("doi-visit", "sample", "file", "--strict", stdin=lines, status=1)


def test_a_list_without_dois_fails():
    assert "no line holds a DOI" in run("doi-visit", "sample", "file", stdin="a\n", status=1).err
