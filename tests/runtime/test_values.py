"""Values that people type into flags."""

import pytest

from cdxtally import values
from cdxtally.urls import patterns
from cdxtally.urls.surt import surt


@pytest.mark.parametrize(
    "text, expected",
    [
        ("lu", "lu"),
        (".LU., *.co.uk", "lu co.uk"),
        ("www.example.lu", "example.lu"),
        ("be,https://ann@WWW2.example.lu:8080/a,b?c=d,e", "be example.lu"),
        ("http://a.lu/,https://bücher.lu/x", "a.lu xn--bcher-kva.lu"),
        ("example.lu/page", "example.lu"),
        ("www24.lu,www.www24.lu", "www24.lu www24.lu"),
    ],
)
def test_endings(text, expected):
    assert patterns.endings(text) == expected.split()


@pytest.mark.parametrize(
    "read, texts",
    [
        (patterns.endings, ["", "*", "lu,", ",lu", "l u", "http://"]),
        (values.seconds, ["", "-1", "nan", "inf", "1e9", "soon"]),
        (values.date_digits, ["", "10-11-12", "1-2-2020", "2020-13", "2020-2021", "2020-1-0"]),
        (values.byte_size, ["0", "9" * 400]),
        (values.whole_number, ["-1", "²"]),
        (values.positive_seconds, ["0"]),
        (values.web_url, ["a.lu:80", "http://", "http://a.lu:x", "ftp://ann:secret@a.lu"]),
        (values.crawl_id, ["", "../a", "a/b"]),
    ],
)
def test_refusals_say_why_and_keep_secrets(read, texts):
    for text in texts:
        with pytest.raises(ValueError, match=r"is not a|above 0") as caught:
            read(text)
        assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "text, digits",
    [
        ("2020-1-2", "20200102"),
        ("2020-3", "202003"),
        ("2020-11-1 9:05", "202011010905"),
        ("2020-03-31T10:00:00Z", "20200331100000"),
        ("20200331T1200", "202003311200"),
    ],
)
def test_dates(text, digits):
    assert values.date_digits(text) == digits


def test_a_server_url_loses_only_the_slash_of_its_path():
    assert values.server_url("http://a.lu/cdx/") == "http://a.lu/cdx"
    assert values.server_url("http://a.lu/?key=a/") == "http://a.lu/?key=a/"


@pytest.mark.parametrize(
    "pattern, inside, outside",
    [
        ("bnl.lu/en/*", "/en/ /en/?x=1 /EN/a /en//b", "/ /english /en.html /en-gb/"),
        ("bnl.lu/%7Ejoe/*", "/~joe/ /%7ejoe/a", "/~joey"),
        ("bnl.lu/a//b/../c%20d*", "/a/c%20d /a/c%20de/", "/a/c"),
        ("bnl.lu/a/.*", "/a/.git", "/a/b /a/"),
        ("bnl.lu/a/?*", "/a/?x /a?y=1", "/a/ /a/b?x"),
        ("bnl.lu/?id=%37*", "/?id=7 /?id=70", "/ /?id=8"),
    ],
)
def test_a_path_pattern_is_in_key_form(pattern, inside, outside):
    prefixes = patterns.key_prefixes(pattern)
    lines = {path: f"{surt(f'http://bnl.lu{path}')} 2020" for path in f"{inside} {outside}".split()}
    assert [p for p, line in lines.items() if line.encode().startswith(prefixes)] == inside.split()


def test_a_domain_named_www_is_not_its_whole_tld():
    assert not b"lu,bnl)/ 2020".startswith(patterns.key_prefixes("*.www24.lu"))
