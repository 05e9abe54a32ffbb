"""Writes a made-up crawl as a WARC file: python crawls.py CAPTURES FILE

Each capture is a response, a request and a metadata record, in a gzip member each. Pages compress
and images do not, and one download in 200 is a WARC itself, whose records must not be indexed.
"""

import base64
import hashlib
import random
import sys
import zlib
from pathlib import Path

from indexes import ENDINGS, TYPES, WORDS


def member(kind: str, url: str, block: bytes, number: int, more: str = "") -> bytes:
    media_type = "application/warc-fields" if kind == "metadata" else "application/http"
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n"
        f"WARC-Date: 2024-05-{1 + number % 28:02}T10:00:{number % 60:02}Z\r\n"
        f"WARC-Record-ID: <urn:capture:{number}:{kind}>\r\n{more}"
        f"Content-Type: {media_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return zlib.compress(head.encode() + block + b"\r\n\r\n", wbits=31)


def write_crawl(path: Path, captures: int) -> None:
    rng = random.Random(1)
    words = rng.choices(WORDS, k=300_000)
    text = " ".join(f"<li n={rng.randrange(300)}>{word}" for word in words).encode()
    with path.open("wb") as file:
        for number, mime in enumerate(rng.choices(list(TYPES), list(TYPES.values()), k=captures)):
            host = f"www.{rng.choice(WORDS)}{rng.randrange(40)}.{rng.choice(ENDINGS)}"
            url = f"https://{host}/{'/'.join(rng.choices(WORDS, k=3))}-{number}"
            size = min(int(rng.lognormvariate(9.3, 1.2)), len(text) // 2)
            start = rng.randrange(len(text) - size)
            body = text[start : start + size] if mime.startswith("text/") else rng.randbytes(size)
            if number % 200 == 0:
                body = member("response", "http://inner.example/", body, number)
            digest = base64.b32encode(hashlib.sha1(body).digest()).decode()
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {mime}\r\nContent-Length: {len(body)}\r\n\r\n"
            link = f"WARC-Concurrent-To: <urn:capture:{number}:response>\r\n"
            fields = f"WARC-Payload-Digest: sha1:{digest}\r\n"
            file.write(member("response", url, head.encode() + body, number, fields))
            file.write(member("request", url, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n", number, link))
            file.write(member("metadata", url, b"hopsFromSeed: LE\r\n", number, link))


if __name__ == "__main__":
    write_crawl(Path(sys.argv[2]), int(sys.argv[1]))
