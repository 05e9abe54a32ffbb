"""WARC and ARC files, written as crawlers write them."""

import base64
import gzip
import hashlib
from itertools import count

from cdxtally.captures.formats import warc
from cdxtally.io.compression import zstd_module

URL = "https://shop.lu/p"
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
_numbers = count()
LOG = """\
2024-01-01T00:00:00.100Z     1   55 dns:a.lu P http://a.lu/ text/dns #002 20240101000000050+20 sha1:A - -
2024-01-01T00:00:02.100Z   200 5120 http://a.lu/ - - text/html #002 20231231235959000+90 sha1:B - 3t
2024-01-01T00:00:03.100Z   200  900 http://a.lu/a.css E http://a.lu/ text/css #004 20240101000003000+4 sha1:C - err=no route,duplicate:digest
2024-01-01T00:00:04.100Z -9998    - http://a.lu/private L http://a.lu/ unknown #004 - - - -
2024-01-01T00:00:05.100Z   200  900 http://a.lu/b.css E http://a.lu/ text/css #004 20240101000005000+4 sha1:C - duplicate:digest,unwritten:identicalDigest {}
2024-01-01T00:00:06.100Z   200  700 https://a.lu/é.pdf 12+LL http://a.lu/ application/pdf #011 20240101000006000+4 sha1:D http://a.lu/,duplicate:x - {"contentSize":750,"warcFilename":"w.warc.gz","warcFileOffset":10,"warcFileRecordLength":333}
2024-01-01T00:00:07.100Z   404   10 http://a.lu/gone L http://a.lu/ no-type #011 20240101000007000+4 sha1:E - - {"contentSize":60}
"""  # noqa: E501


def record(block=OK + b"the page", kind="response", url=URL, date="2024-05-01T10:00:00Z", **more):
    """Further arguments are WARC headers: `Record_ID="<a>"`."""
    fields = {"Type": kind, "Record_ID": f"<urn:x:{next(_numbers)}>", "Date": date}
    digest = base64.b32encode(hashlib.sha1(block.partition(b"\r\n\r\n")[2]).digest()).decode()
    fields |= {"Target_URI": url, "Payload_Digest": f"sha1:{digest}", **more}
    lines = (
        f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items() if value
    )
    head = "".join(lines)
    media_type = "text/plain" if kind == "resource" else f"application/http; msgtype={kind}"
    head = f"WARC/1.0\r\n{head}Content-Type: {media_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    return head.encode() + block + b"\r\n\r\n"


def exchange(method="GET", body=b"", media_type=None, url=URL, request_first=False, page=b"page"):
    """A response and its request. The second names the first, as crawlers have it."""
    head = f"{method} /p HTTP/1.1\r\nHost: shop.lu\r\nContent-Length: {len(body)}\r\n"
    head += f"Content-Type: {media_type}\r\n\r\n" if media_type else "\r\n"
    blocks = [(OK + page, "response"), (head.encode() + body, "request")]
    first, second = reversed(blocks) if request_first else blocks
    name = f"<urn:x:{next(_numbers)}>"
    return [record(*first, url, Record_ID=name), record(*second, url, Concurrent_To=name)]


def segments():
    more = {"kind": "continuation", "Segment_Origin_ID": "<a>"}
    return [
        record(OK[:20], Record_ID="<a>", Segment_Number=1),
        record(OK[20:] + b"the ", Segment_Number=2, **more),
        record(b"page", Segment_Number=3, Segment_Total_Length=len(OK) + 8, **more),
    ]


def arc(line="20010616061332 text/html", block=OK + b"the page", url=URL, slack=0, blank=b"\n"):
    """An ARC file's description and one record. `slack` is added to the description's length."""
    start = b"1 0 Library\nURL IP-address Archive-date Content-type Archive-length\n"
    first = b"filedesc://a.arc 0.0.0.0 20010101000000 text/plain %d\n" % (len(start) + slack)
    return [
        first + start + blank,
        f"{url} 192.0.2.1 {line} {len(block)}\n".encode() + block + b"\n",
    ]


def gzipped(records):
    return b"".join(gzip.compress(each, 1, mtime=0) for each in records)


def zstd_packed(records, packed_dictionary=False):
    """With a dictionary, two frames a record, and a skippable frame after each."""
    zstd = zstd_module()
    samples = [record(OK + b"page %d" % number, Record_ID=number) for number in range(200)]
    dictionary = zstd.train_dict(samples, 2000)
    stored = dictionary.dict_content
    stored = zstd.compress(stored) if packed_dictionary else stored
    options = {zstd.CompressionParameter.checksum_flag: 1}
    frames = [b"\x5d\x2a\x4d\x18" + len(stored).to_bytes(4, "little") + stored]
    for each in records:
        halves = each[:50], each[50:]
        frames += [zstd.compress(half, options=options, zstd_dict=dictionary) for half in halves]
        frames.append(b"\x50\x2a\x4d\x18\2\0\0\0hi")
    return b"".join(frames)


def indexed(chunks):
    """The index lines of a file's stored bytes."""
    return b"".join(warc.as_lines(warc.read_records("x", chunks, None), "x"))


PACKINGS = {"plain": b"".join, "gzip": gzipped, "zstd": zstd_packed}
