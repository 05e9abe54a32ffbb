"""Made-up crawls: sites of several builds, ordinary churn, and planted faults."""

import base64
import hashlib
import random
from datetime import date, timedelta
from typing import NamedTuple

from cdxtally.urls.surt import surt
from tests.samples import LEGEND

WORDS = ("about", "news", "shop", "team", "press", "help", "blog", "maps", "jobs", "legal")


def digest_of(text):
    return base64.b32encode(hashlib.sha1(text.encode()).digest()).decode()


class Fetch(NamedTuple):
    url: str
    status: str = "200"
    mime: str = "text/html"
    content: str | None = None  # by default, one of its own
    redirect: str = "-"
    time: str = "20240301120000"

    @property
    def digest(self):
        return digest_of(self.url if self.content is None else self.content)

    def cdx(self):
        status = "-" if (self.mime, self.status) == ("warc/revisit", "200") else self.status
        start = f"{surt(self.url)} {self.time} {self.url} {self.mime} {status} {self.digest}"
        return f"{start} {self.redirect} - 900 0 a.warc.gz\n"

    def log(self):
        mime, note = (
            ("text/html", "duplicate:digest") if "revisit" in self.mime else (self.mime, "-")
        )
        return (
            f"2024-03-01T12:00:01.000Z {self.status:>5} 900 {self.url} L - {mime} #001 "
            f"{self.time}000+9 sha1:{self.digest} - {note}\n"
        )


def as_index(fetches):
    return LEGEND + "".join(sorted(map(Fetch.cdx, fetches)))


def pages(host, count, path="/page-{}", **fields):
    return [Fetch(f"https://{host}{path.format(n)}", **fields) for n in range(count)]


def days(host, count, path):
    first = date(2021, 1, 1)
    return [Fetch(f"https://{host}{first + timedelta(n):{path}}") for n in range(count)]


def site(rng, host, size):
    """Numbered articles, dated news, a forum's ids or plain pages, with their images."""
    path = rng.choice(
        [
            "/{word}/{word}-{n}.html",
            "/article/{n}",
            "/2023/{month:02}/{day:02}/{word}-{n}",
            "/index.php?id={n}",
            "/viewtopic.php?f={month}&t={n}",
        ]
    )
    found = [Fetch(f"https://www.{host}/")]
    for n in range(size):
        parts = {"word": rng.choice(WORDS), "month": n % 12 + 1, "day": n % 28 + 1, "n": n}
        found.append(Fetch(f"https://www.{host}{path.format(**parts)}"))
    return found + pages(f"www.{host}", size // 3, "/img/{}.jpg", mime="image/jpeg")


def crawled(rng, host, fetches, revisits=0.0):
    """With what any crawl meets: churn, dead links, redirects, retries and revisits."""
    found = [Fetch(f"https://www.{host}/robots.txt", mime="text/plain")]
    found.append(Fetch(f"http://{host}/", "301", redirect=f"https://www.{host}/"))
    for number, fetch in enumerate(fetches):
        luck = rng.random() if number else 1
        if luck < 0.08:
            continue
        if luck < 0.14:
            fetch = fetch._replace(status=rng.choice(["404", "404", "403", "500"]), content="no")
        elif luck < 0.2:
            fetch = fetch._replace(status="302", content="", redirect=f"https://www.{host}/")
        elif luck < 0.23:
            found.append(fetch._replace(status="503", time="20240301110000"))
        elif rng.random() < revisits:
            fetch = fetch._replace(mime="warc/revisit")
        found.append(fetch)
    return found


def _mostly(rng, fetches, **fields):
    return [fetch if rng.random() < 0.1 else fetch._replace(**fields) for fetch in fetches]


def _planted(rng, finding, host, fetches):
    www = f"www.{host}"
    return {
        "blocked": lambda: _mostly(rng, fetches, status=rng.choice(["401", "403", "429"])),
        "failing": lambda: _mostly(rng, fetches, status=rng.choice(["404", "500", "503"])),
        "moved": lambda: _mostly(rng, fetches, status="301", redirect=f"https://new-{host}/"),
        "lost": list,
        "same_page": lambda: [each._replace(content="wait", mime="text/html") for each in fetches],
        "shrunk": lambda: fetches[: len(fetches) // 4],
        "trap": lambda: (
            fetches
            + rng.choice(
                [
                    days(www, 600, "/calendar/%Y/%m/%d"),
                    days(www, 600, "/index.php?view=day&date=%Y%m%d"),
                    [
                        Fetch(f"https://{www}/cart?sid={rng.getrandbits(128):032x}")
                        for _ in range(400)
                    ],
                    [Fetch(f"https://{www}{'/a/b' * (n % 9 + 3)}/{n}") for n in range(300)],
                ]
            )
        ),
    }[finding]()


def crawl_pair(seed, hosts, findings, each):
    """The old crawl, the new one, and the finding of each host that has one."""
    rng = random.Random(seed)
    old, new, planted = [], [], {}
    for number in range(hosts):
        host = f"{rng.choice(WORDS)}{number}.example"
        is_planted = number < each * len(findings)
        size = 1500 if number % 250 == 249 else int(rng.lognormvariate(2.3, 1)) + 30 * is_planted
        fetches = site(rng, host, size)
        old += crawled(rng, host, fetches)
        if is_planted:
            planted[host] = findings[number % len(findings)]
            new += _planted(rng, planted[host], host, fetches)
        else:
            new += crawled(rng, host, fetches, rng.choice([0, 0.5, 1]))
    return old, new, planted
