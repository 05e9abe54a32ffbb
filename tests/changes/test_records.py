"""Which WARC records are versions of a page, and what a revisit stands for."""

import base64
import hashlib

import pytest

from tests.changes.archives import SITE, article, as_bytes, pdf, scan, write

OK, GONE = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n", "HTTP/1.1 404 Gone\r\n\r\nNo"
TEN, TWO = article("a", "Ten wells."), article("a", "Two wells.")
SHA1 = hashlib.sha1(TEN.encode()).digest()


def record(month, block, kind="response", **fields):
    block = as_bytes(block)
    fields = {"Record_ID": f"<urn:{kind}:{month}>", "Target_URI": f"{SITE}/a", **fields}
    head = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    head += f"WARC-Type: {kind}\r\nWARC-Date: 2020-{month:02}-01T00:00:00Z\r\n"
    return f"WARC/1.0\r\n{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def steps(tmp_path, *records):
    rows = scan(tmp_path, write(tmp_path / "a.warc", *records))
    return sorted(
        (int(row["old_date"][5:7]), int(row["new_date"][5:7]), row["filters"] or row["event"])
        for row in rows
    )


@pytest.mark.parametrize(("method", "body"), [("HEAD", ""), ("POST", "<p>Thank you</p>")])
def test_only_the_answer_to_a_get_is_a_version(tmp_path, method, body):
    other = record(2, OK + body), record(2, f"{method} /a HTTP/1.1\r\n\r\n", "request")
    assert steps(tmp_path, record(1, OK + TEN), *other, record(3, OK + TWO)) == [(1, 3, "changed")]


@pytest.mark.parametrize(
    "cut",
    [
        record(2, OK + TEN[:200], Truncated="length"),
        record(2, OK + TEN[:200], Segment_Number=1),
        record(2, OK.replace("\r\n", "\r\nContent-Length: 999\r\n", 1) + TEN[:200]),
        record(2, b"HTTP/1.1 200 OK\r\n\r\n" + pdf(["Ten"])[:90], Truncated="time"),
    ],
)
def test_a_capture_that_was_cut_short_is_no_version(tmp_path, cut):
    found = steps(tmp_path, record(1, OK + TEN), cut, record(3, OK + TWO))
    assert found == [(1, 2, "cut-short"), (1, 3, "changed")]


def test_a_pdf_that_just_stops_is_no_version(tmp_path):
    whole = b"HTTP/1.1 200 OK\r\n\r\n" + pdf(["Ten wells."])
    assert steps(tmp_path, record(1, whole), record(2, whole[:-99])) == [(1, 2, "cut-short")]


@pytest.mark.parametrize(("page", "expected"), [(TEN, []), (TWO, [(1, 2, "changed")])])
def test_segments_are_joined(tmp_path, page, expected):
    block = OK + page
    last = {"Segment_Origin_ID": "<urn:response:2>", "Segment_Total_Length": len(block)}
    segments = (
        record(2, block[:150], Segment_Number=1),
        record(2, block[150:], "continuation", Segment_Number=2, **last),
    )
    assert steps(tmp_path, record(1, OK + TEN), *segments) == expected


@pytest.mark.parametrize(
    ("block", "fields"),
    [
        (OK, {"Payload_Digest": f"SHA-1:{SHA1.hex()}"}),
        ("", {"Payload_Digest": base64.b32encode(SHA1).decode().lower()}),
        (OK, {"Payload_Digest": f"sha1:{base64.b64encode(SHA1).decode()}"}),
        (OK, {"Payload_Digest": "sha256:" + "0" * 64, "Refers_To": "<urn:response:1>"}),
        ("", {"Refers_To_Date": "2020-01-01T00:00:00Z", "Refers_To_Target_URI": f"{SITE}/a"}),
        ("HTTP/1.1 304 Not Modified\r\n\r\n", {"Profile": "revisit/server-not-modified"}),
    ],
)
def test_a_page_that_returns_as_a_revisit(tmp_path, block, fields):
    history = record(1, OK + TEN), record(2, GONE), record(3, block, "revisit", **fields)
    found = steps(tmp_path, *history, record(4, OK + TWO))
    assert found == [(1, 2, "error"), (2, 3, "recovered"), (3, 4, "changed")]


def test_a_page_returns_even_if_its_original_is_elsewhere(tmp_path):
    revisit = record(3, OK, "revisit", Payload_Digest=SHA1.hex())
    assert steps(tmp_path, record(2, GONE), revisit) == [(2, 3, "recovered")]


def test_noindex_in_a_header(tmp_path):
    hidden = OK.replace("\r\n", "\r\nX-Robots-Tag: noindex\r\n", 1)
    assert steps(tmp_path, record(1, OK + TEN), record(2, hidden + TEN)) == [(1, 2, "changed")]
