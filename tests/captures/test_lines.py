"""What becomes of single lines, in each dialect."""

import time

import pytest

from cdxtally.summary.tally import Options
from mime_counter import KEYS, category
from tests import twins
from tests.samples import DIGEST, LEGEND, Sample

START = f"lu,a)/ 20210304050607 http://a.lu/ text/html 200 {DIGEST}"
NEXT_YEAR = time.gmtime().tm_year + 1


def fate(text, **counting):
    """`host size` for a counted line, and otherwise its reason. C and Python must agree."""
    arguments = [text.encode(errors="surrogateescape") + b"\n"], Options(**counting)
    twins.assert_twins_agree(twins.every_field, arguments[0])
    outcome = twins.assert_twins_agree(twins.index_outcome, *arguments)
    if isinstance(outcome, str):
        return "malformed" if "not a capture index" in outcome else outcome
    found, (outcomes, *_), *_ = outcome
    reasons = [reason for reason, count in outcomes.items() for _ in range(count)]
    if reasons != ["counted"]:
        return " ".join(reasons)
    fields = found[0].decode().split()
    return f"{fields[0]} {fields[-1]}"


def counters(text):
    [cell], _ = twins.scan([text.encode()])
    return {key for key, value in zip(KEYS, cell.split()[2:], strict=True) if value != b"0"}


@pytest.mark.parametrize("legend", ["", LEGEND])
@pytest.mark.parametrize(
    ("rest", "result"),
    [
        ("55", "a.lu 55"),
        ("- 9000 f.arc", "a.lu 0"),
        ("- A 9000 f.arc", "a.lu 0"),
        ("- - 55 9000 f.warc", "a.lu 55"),
        ("- 9000 f.arc 1 2 g.arc", "a.lu 0"),
        ("- - 9000 f.arc - - -", "a.lu 0"),
        ("- - 55 9000 f.warc 1 2 g.warc", "a.lu 55"),
        ("- - 5x 9000 f.warc", "a.lu 0"),
        ("- - -5 9000 f.warc", "a.lu 0"),
        ("- - 55 9000 f.warc  ", "a.lu 55"),
        ("- - 55 9000 my file.warc", "a.lu 55"),
        ("/a new page 2 - 55 9000 f.warc", "a.lu 55"),
        (" - 55 9000 f.warc", "a.lu 55"),
        ("- - 55 9000", "malformed"),
        ("- - 55", "malformed"),
        ("- - 55 - -", "a.lu 55"),
        ("- noindex 55 9000 123", "a.lu 55"),
        ("see/also - 55 9000 f.warc", "a.lu 55"),
        (f"- - 55 9000 f.warc{START} - - 55 9000 f.warc", "malformed"),
        ("- - 55 9000 f.warc CDX N b", "malformed"),
    ],
)
def test_columns_with_and_without_a_legend(legend, rest, result):
    assert fate(f"{legend}{START} {rest}") == result


@pytest.mark.parametrize("legend", ["", LEGEND])
@pytest.mark.parametrize(
    "fields",
    [
        {"path": "/my file 2 of 300.png", "mime": "image/png"},
        {"mime": "image/png; q=1"},
        {"path": "/Band - 201 Song.png", "mime": "image/png"},
        {"path": "/top 100 - songs", "mime": "image/png"},
        {"path": "/Vol 1 - 100 x.png", "mime": "image/png"},
        {"mime": "image/png ; q=1; r=2"},
        {"mime": "image/png, text/html"},
        {"path": "/a b", "mime": "image/png; q=1"},
    ],
)
def test_spaces_inside_fields(legend, fields):
    sample = Sample(**fields)
    for line in (sample.cdx11(), sample.cdx11().replace(sample.key, "example,ant)/")):
        assert fate(legend + line) == "ant.example 70"
        assert "n_image" in counters(legend + line)
    nine = sample.cdx11().replace(" - - 70 ", " - ").replace(sample.key, "example,ant)/")
    assert fate(legend.replace(" M S", "") + nine) == "ant.example 0"
    assert fate(sample.cdx7()) == fate(sample.cdxj()) == "ant.example 70"


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("CDX b S N s\n20210304 5 lu,a)/ 200", "a.lu 5"),
        ("|CDX|N|b|m|s|S\nlu,a)/|20210304|text/html; x=y|200|5", "a.lu 5"),
        ("\tCDX\ta\tb\tS\nhttp://a.lu/x y\t20210304\t5", "a.lu 5"),
        (" CDX A b a m s V n\na.lu/ 20210304 a.lu:80/ text/html 200 9000 800", "a.lu 0"),
        (" CDX a b a s V\nhttp://a.lu/ 20210304 http://a.lu/ 200 9000", "a.lu 0"),
        (" CDX N a\nlu,a)/ http://a.lu/", "malformed"),
        ("http://www.a.lu/ 192.0.2.1 20210304050607 text/html 5 f.arc 9000", "a.lu 5"),
        ("http://a.lu/ 192.0.2.1 20210304050607 text/html 5 f.arc 9000 0a1b", "a.lu 5"),
        (f"{START} 5".replace(" ", "\t"), "a.lu 5"),
        (f"  {START}   5", "a.lu 5"),
        (f"\ufeff{START} 5\r", "a.lu 5"),
        ('lu,a)/ 20210304 {"status_code": "200", "mime_type": "text/html"}', "a.lu 0"),
        ('(lu,a,)/ 2021-03-04T05:06:07Z response {"uri": "a.lu", "hsc": 200, "rle": 5}', "a.lu 5"),
        ('(lu,a,)/ 2021-03-04T05:06:07Z revisit {"hsc": 200, "mct": "text/html"}', "revisit"),
        ('{"timestamp": 20210304, "original": "http://a.lu", "statuscode": 200}', "a.lu 0"),
        ('lu,a)/ 20210304 {"status": "200", "length": "5", "x": {"length": "6"}}', "a.lu 5"),
        ('lu,a)/ 20210304 {"url": "http://a.lu/", "status": "200", "length": 5.5}', "a.lu 0"),
        ('lu,a)/ 20210304 {"url": "http://a.lu/", "status": "200"', "malformed"),
        ('lu,a)/ 20210304 {"url": "http://a.lu/", "status": "200",}', "malformed"),
        ('lu,a)/ 20210304 {"url": "http://a.lu/", "status": "200"} x', "malformed"),
        ('lu,a)/ 20210304 {"status": "200", "x": ' + "[" * 600 + "]" * 600 + "}", "malformed"),
        ('{"message": "No Captures found"}', "malformed"),
        (f"{LEGEND}{START} -", "malformed"),
        (f"\0\0{START} 5", "malformed"),
        (f"{LEGEND}lu,a)/ 20210304 {{{{url}}}} html; charset=x 200 D - - 5 1 f", "a.lu 5"),
        ('lu,a)/?q=a {"b" http://c 20210304050607 {"status": "200"}', "a.lu 0"),
        ("tel:123 20210304 tel:123 text/html 200 D 5", "non_web"),
        ("lu,a)/ 20210304 z39.50r://a.lu/ text/html 200 D 5", "non_web"),
        ("one two three four five six seven", "malformed"),
        (f"lu,b)/x 2021{START} 5", "malformed"),
        (f"index.cdx:{START} 5", "a.lu 5"),
        ("!meta 1\n@alias a b\n# note\n \n\nlu%2Ca%29%2F+20210304050607\n", ""),
        ("#\nlu%2Ca%29%2F+20210304050607", "malformed"),
    ],
)
def test_dialects(text, result):
    assert fate(text) == result


@pytest.mark.parametrize("form", [Sample.cdx7, Sample.cdx11, Sample.cdxj, Sample.reply])
@pytest.mark.parametrize(
    ("fields", "include", "result"),
    [
        ({"scheme": "metadata", "date": "19000101000000"}, [], "non_web"),
        ({"mime": "text/dns"}, [], "non_web"),
        ({"mime": "warc/request"}, [], "non_web"),
        ({"mime": "text/dns"}, ["non_web"], "ant.example 70"),
        ({"scheme": "ftp"}, [], "ant.example 70"),
        ({"date": "19901231000000", "mime": "warc/revisit"}, [], "bad_date"),
        ({"date": "19910199999999"}, [], "ant.example 70"),
        ({"date": f"{NEXT_YEAR}1201000000"}, [], "ant.example 70"),
        ({"date": f"{NEXT_YEAR + 1}0101000000"}, [], "bad_date"),
        ({"date": "20211301000000"}, [], "bad_date"),
        ({"date": "junk"}, [], "bad_date"),
        ({"mime": "WARC/Revisit"}, [], "revisit"),
        ({"mime": "warc/revisit", "status": "-"}, ["revisit"], "ant.example 70"),
        ({"mime": "warc/revisit", "status": "304"}, ["revisit"], "status"),
        ({"status": "0"}, [], "no_status"),
        ({"status": "-1"}, [], "no_status"),
        ({"status": ""}, [], "no_status"),
        ({"status": "-"}, ["no_status"], "ant.example 70"),
        ({"status": "299"}, [], "ant.example 70"),
        ({"status": "2000"}, [], "status"),
        ({"status": "2xx"}, [], "status"),
        ({"host": "", "status": "404"}, [], "status"),
        ({"host": ""}, [], "no_host"),
    ],
)
def test_outcomes(form, fields, include, result):
    assert fate(form(Sample(**fields)), include=frozenset(include)) == result


@pytest.mark.parametrize(
    ("key", "url", "host"),
    [
        ("lu,a,www)/", "http://www.www.a.lu/", "www.a.lu"),
        ("(lu,a,b,)/", "-", "b.a.lu"),
        ("http://(lu,a,b,)/", "-", "b.a.lu"),
        ("lu,a:8080)/", "http://a.lu:8080/", "a.lu"),
        ("lu,a):8080/", "http://a.lu:8080/", "a.lu"),
        ("www2.A.lu.:81/x", "-", "a.lu"),
        ("-", "<https://me:secret@WWW.www.A.lu.:443?x>", "www.a.lu"),
        ("https://www.b.a.lu/", "https://www.b.a.lu/", "b.a.lu"),
        ("(lu,bücher,)/", "-", "xn--bcher-kva.lu"),
        ("-", "http://B%C3%BCcher.lu/", "xn--bcher-kva.lu"),
        ("lu,\udce9)/", "-", "%e9.lu"),
        ("lu,\udce8)/", "-", "%e8.lu"),
        ("9,2,0,192)/", "http://192.0.2.9/", "192.0.2.9"),
        ("192,0,2,9)/", "http://192.0.2.9:81/", "192.0.2.9"),
        ("9,2,0,192)/", "-", "192.0.2.9"),
        ("[2001::1])/", "http://[2001:DB8:0::1]:81/", "2001:db8::1"),
        ("localhost)/", "http://localhost/", "localhost"),
        ("localhost:81/", "localhost:81/", "localhost"),
        ("dns:www.a.lu", "dns:www.a.lu", "a.lu"),
        ("urn:pageinfo:lu,a)/", "urn:pageinfo:https://a.lu/", "a.lu"),
    ],
)
def test_hosts(key, url, host):
    line = f"{LEGEND}{key} 20210304050607 {url} text/html 200 D - - 5 1 f"
    assert fate(line, host_rule="none", include=frozenset(["non_web"])) == f"{host} 5"


@pytest.mark.parametrize(
    ("host", "second_level", "registrable"),
    [
        ("x.shop.co.uk", "co.uk", "shop.co.uk"),
        ("x.me.github.io", "github.io", "me.github.io"),
        ("gov.uk", "gov.uk", "gov.uk"),
        ("x.y.nosuchtld", "y.nosuchtld", "x.y.nosuchtld"),
        ("192.0.2.9", "192.0.2.9", "192.0.2.9"),
        ("lu", "lu", "lu"),
    ],
)
def test_rows(host, second_level, registrable):
    line = Sample(host).cdx7()
    assert fate(line) == f"{second_level} 70"
    assert fate(line, host_rule="publicsuffixlist") == f"{registrable} 70"


@pytest.mark.parametrize(
    ("url", "keys"),
    [("HTTPS://a.lu", {"n_https"}), ("<http://a.lu>", {"n_http"}), ("a.lu:80/", set())],
)
def test_schemes(url, keys):
    assert counters(f"lu,a)/ 20210304050607 {url} unk 200 D 0\n") == {"n_other", "n_total", *keys}


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("html", ["text/plain", "Application/XHTML+xml", "text/html;charset=x", "text/html x"]),
        ("js", ["text/javascript", "application/x-javascript", "application/javascript,x"]),
        ("font", ["font/ttf", "application/font-sfnt", "application/x-font-otf"]),
        ("json", ["text/json", "application/json"]),
        ("video", ["video/webm"]),
        ("audio", ["audio/flac"]),
        ("other", [None, "", "-", "image", "text/htmlx", "application/ld+json"]),
    ],
)
def test_categories(name, types):
    assert {category(media_type) for media_type in types} == {name}
