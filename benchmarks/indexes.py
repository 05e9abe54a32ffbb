"""Writes a made-up index in SURT order: python indexes.py FORM LINES PER_DOMAIN > FILE

A few domains are large and most are small, as in a crawl. FORM is `cdx` or `cdxj`; `ours` or
`theirs`, for two untidy indexes that overlap; or `one-host` or `many-hosts`.
"""

import base64
import random
import sys
from collections.abc import Iterator

ENDINGS = ("ch", "com", "es", "eu", "fi", "ie", "info", "no", "org", "se")
SITES = ("", "", "", "archive", "forum", "img", "store")
TOPICS = (
    "agenda assets authors catalogue collection council documents editions exhibition files "
    "heritage journal minutes notices photos recipes region reviews season stories tickets"
)
WORDS = TOPICS.split()
TYPES = {
    "text/html": 56,
    "image/jpeg": 16,
    "image/gif": 7,
    "text/javascript": 5,
    "text/css": 4,
    "application/pdf": 4,
    "application/xml": 4,
    "application/json": 2,
    "font/woff": 1,
    "video/webm": 1,
}
STATUSES = {"200": 81, "301": 8, "302": 4, "404": 6, "500": 1}


def domain_lines(rng: random.Random, ending: str, name: str, count: int, cdxj: bool) -> list[str]:
    since = rng.randint(2010, 2024)
    until = min(2024, since + count // 8)
    sites = SITES[: 3 + count // 40]
    types = rng.choices(list(TYPES), list(TYPES.values()), k=count)
    statuses = rng.choices(list(STATUSES), list(STATUSES.values()), k=count)
    lines = []
    for mime, status in zip(types, statuses, strict=True):
        bits, site = rng.getrandbits(64), rng.choice(sites)
        path = "/" + "/".join(rng.choices(WORDS, k=1 + bits % 4)) + f"-{bits % 99991}"
        key = f"{ending},{name}{site and ',' + site}){path}"
        time = f"{rng.randint(since, until)}{1 + bits % 12:02}{1 + bits % 23:02}{bits % 235959:06}"
        url = f"http{'s' * (bits >> 63)}://{site or 'www'}.{name}.{ending}{path}"
        digest = base64.b32encode(rng.randbytes(20)).decode()
        size, offset = 300 + (bits >> 20) % (1 << 10 + bits % 7), bits >> 34
        warc = f"HARVEST-{time[:8]}-{bits % 811:05}.warc.gz"
        if cdxj:
            lines.append(
                f'{key} {time} {{"url": "{url}", "mime": "{mime}", "mime-detected": "{mime}", '
                f'"status": "{status}", "digest": "{digest}", "length": "{size}", '
                f'"offset": "{offset}", "filename": "harvests/{time[:4]}/batches/{time[:8]}.42/'
                f'warc/{warc}", "charset": "UTF-8", "languages": "fin,swe"}}\n'
            )
        else:
            lines.append(
                f"{key} {time} {url} {mime} {status} {digest} - - {size} {offset} {warc}\n"
            )
    return sorted(lines)


def index_lines(total: int, per_domain: int, cdxj: bool) -> Iterator[str]:
    rng = random.Random(7)
    domains = []
    while total:
        count = min(total, 1 + int(rng.weibullvariate(per_domain / 2, 0.5)))
        domains.append((rng.choice(ENDINGS), f"{rng.choice(WORDS)}{len(domains):06x}", count))
        total -= count
    for domain in sorted(domains):
        yield from domain_lines(rng, *domain, cdxj)


def untidy_lines(lines: Iterator[str], is_ours: bool) -> Iterator[str]:
    """One archive's share. Some URLs gain capitals, escapes or a query, and some come twice."""
    rng = random.Random(9)
    for line in lines:
        key, time, url, mime, status, rest = line.split(" ", 5)
        holder, form, again = rng.random(), rng.random(), rng.random()
        if form < 0.1:
            url = url.replace("/a", "/A")
        elif form < 0.15:
            key, url = key + "%c3%a9", url + "%C3%A9"
        elif form > 0.67:
            key, url = f"{key}?page={time[-3:]}&view=all", f"{url}?view=all&page={time[-3:]}"
        if holder < 0.75 if is_ours else holder > 0.4:
            yield f"{key} {time} {url} {mime} {status} {rest}"
            if again < 0.5:
                kind = "warc/revisit -" if status == "200" and again < 0.25 else f"{mime} {status}"
                yield f"{key} {int(time[:4]) + is_ours}{time[4:8]}235959 {url} {kind} {rest}"


def extreme_lines(count: int, is_one_host: bool) -> Iterator[str]:
    for number in range(count):
        host, path = ("large", f"/item/{number:09}") if is_one_host else (f"h{number:09}", "/")
        digest = f"{number:032}".translate(str.maketrans("0189", "ABCD"))
        yield (
            f"lu,{host}){path} {2020 + number % 4}0601120000 https://www.{host}.lu{path} "
            f"text/html 200 {digest} - - 5120 {number} crawl-00001.warc.gz\n"
        )


def main() -> None:
    form, total, per_domain = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    lines = index_lines(total, per_domain, form == "cdxj")
    if form in ("ours", "theirs"):
        lines = untidy_lines(lines, form == "ours")
    elif form in ("one-host", "many-hosts"):
        lines = extreme_lines(total, form == "one-host")
    if form != "cdxj":
        print(" CDX N b a m s k r M S V g")
    sys.stdout.writelines(lines)


if __name__ == "__main__":
    main()
