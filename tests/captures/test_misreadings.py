"""Files that are easily misread, and input that must not take long or mix two versions."""

import json
import os
from unittest import mock

import pytest

from cdxtally import InputError, Options, read_captures, summarize, url_key
from cdxtally.captures import planning, tasks
from cdxtally.captures.formats.parser import LineParser
from cdxtally.urls.host_columns import shared_row
from tests import twins
from tests.captures.test_lines import fate
from tests.samples import LEGEND, Sample, some_samples

WGET_LEGEND = " CDX a b a m s k r M V g u\n"
WGET = "http://a.lu/ 20200101000000 http://a.lu/ text/html 200 D - - 9000 f.warc <urn:uuid:1>"
USUAL = "lu,a)/ 20200101000000 http://a.lu/ text/html 200 D - - 55 9000 f.warc"


@pytest.mark.parametrize("legend", ["", LEGEND, WGET_LEGEND, WGET_LEGEND + LEGEND])
def test_wgets_offset_is_never_a_size(legend):
    assert (fate(legend + WGET), fate(legend + USUAL)) == ("a.lu 0", "a.lu 55")


@pytest.mark.parametrize(
    ("time", "month"),
    [("1538387520", b"201810"), ("0946684799", b"199912"), ("2020010112", b"202001")],
)
def test_ten_digits_are_unix_seconds_unless_they_start_with_a_year(time, month):
    line = f"http://a.lu/ {time} text/html 200 D 5 6 f.warc <urn:uuid:1>\n".encode()
    [cell], *_ = twins.assert_twins_agree(twins.index_outcome, [line], Options(monthly=True))
    assert cell.split()[1] == month


@pytest.mark.parametrize(
    ("key", "url", "host"),
    [
        ("com)/", "https://www4711.com/", "www4711.com"),
        ("-", "http://www.lu/", "www.lu"),
        ("localhost)/", "-", "localhost"),
        ("2003_04).pdf", "http://www.a.pt/(2003_04).pdf", "a.pt"),
        ("-", "http://faß.de/", "xn--fa-hia.de"),
        ("-", "http://my%2Dshop.lu/", "my-shop.lu"),
        ("-", "http://a%2Fb.lu/", "a%2fb.lu"),
        *(("-", f"http://{ip}/", "192.0.2.1") for ip in ("3221225985", "0xc0.0.2.1", "0300.0.513")),
    ],
)
def test_hosts(key, url, host):
    assert fate(f'{key} 20200101000000 {{"url": "{url}", "status": "200"}}') == f"{host} 0"


def test_a_suffix_beyond_ascii_is_known_as_one():
    assert shared_row([b"xn--bcher-kva.de", b"xn--55qx5d.cn"]) == "xn--55qx5d.cn"


def test_two_dots_undo_an_empty_segment():
    assert url_key("http://a.lu/docs/a//../b.css") == "a.lu/docs/a/b.css"


@pytest.mark.parametrize(
    ("between", "separators", "path"),
    [
        (",\n", (",", ":"), "/a"),
        (",", (",", ":"), "/a"),
        (", ", None, "/a"),
        (",\n", None, '/é"],'),
    ],
)
def test_a_long_array_is_read_in_bulk_and_whole(tmp_path, between, separators, path):
    rows = [[f"lu,a)/{n}", "20200101000000", f"http://a.lu{path}{n}", "200"] for n in range(12_000)]
    rows[7000][3], header = None, ["urlkey", "timestamp", "original", "statuscode"]
    texts = [json.dumps(row, separators=separators) for row in [header, *rows, [], ["resume"]]]
    (tmp_path / "a").write_text(f"[{between.join(texts)}]")
    found = [[c.key, c.timestamp, c.url, c.status] for c in read_captures(tmp_path / "a")]
    assert found == [[cell or "-" for cell in row] for row in rows]


@pytest.mark.parametrize(
    "line",
    [
        b"a\n",
        b'10.0.0.1 - - [01/Jan/2024] "GET /a/b HTTP/1.1" 200 51234 - x\n',
        b"word " * 2000 + b"\n",
    ],
    ids=["short", "log", "long"],
)
def test_text_that_is_no_index_is_refused_early(line):
    def endless():
        yield b'in short {"a": 1}\n'  # which is a record, of no valid date
        for _ in range(100):
            yield line * (100_000 // len(line))
        pytest.fail("it read 10 MB")

    with pytest.raises(InputError, match="not a capture index"):
        twins.scan(endless())


def test_blank_lines_are_passed_over_together():
    text = b"\n" * 200_000 + b"# a note\r\n!meta\n" * 25_000 + Sample().cdx7().encode() + b"junk\n"
    real = LineParser.parse
    with mock.patch.object(LineParser, "parse", autospec=True, side_effect=real) as parse:
        _, account = twins.scan([text])
    assert (account.counted, account.first_rejects[0].number) == (1, 250_002)
    assert parse.call_count < 10


def test_a_file_that_is_replaced_between_its_parts(tmp_path, monkeypatch):
    text, index, read = "".join(map(Sample.cdx7, some_samples(3000))), tmp_path / "a", tasks._read
    index.write_text(text)
    (tmp_path / "b").write_text(text.replace(" 200 ", " 404 "))

    def replacing(part, *rest):
        if part.end == len(text):
            os.replace(tmp_path / "b", index)
        return read(part, *rest)

    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    monkeypatch.setattr(tasks, "_read", replacing)
    with pytest.raises(InputError, match="was replaced"):
        summarize(index, tmp_path / "out", Options(jobs=2))
    assert not (tmp_path / "out").exists()
