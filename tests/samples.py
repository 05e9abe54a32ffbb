"""Made-up captures, written in each dialect, with their summary worked out on the side."""

import io
import json
import random
import zipfile
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.support import run

LEGEND = " CDX N b a m s k r M S V g\n"
DIGEST = "QWERTYUIOPASDFGHJKLZXCVBNM765432"
TYPES = {
    "text/html": "html",
    "image/gif": "image",
    "application/pdf": "pdf",
    "text/css": "css",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "other",
}


class Sample(NamedTuple):
    host: str = "ant.example"
    path: str = "/"
    date: str = "20210304050607"
    scheme: str = "http"
    mime: str = "text/html"
    status: str = "200"
    size: int | str = 70

    @property
    def key(self):
        return ",".join(self.host.split(".")[::-1]) + ")" + self.path

    @property
    def url(self):
        return f"{self.scheme}://{self.host}{self.path}"

    def cdx7(self):
        return f"{self.key} {self.date} {self.url} {self.mime} {self.status} {DIGEST} {self.size}\n"

    def cdx11(self):
        start = self.cdx7().rpartition(" ")[0]
        return f"{start} - - {self.size} 9000 crawl.warc.gz\n"

    def members(self):
        values = (self.url, self.mime, self.status, DIGEST, str(self.size), "9000", "crawl.warc.gz")
        names = ("url", "mime", "status", "digest", "length", "offset", "filename")
        return dict(zip(names, values, strict=True))

    def cdxj(self):
        return f"{self.key} {self.date} {json.dumps(self.members())}\n"

    def reply(self):
        return json.dumps({"urlkey": self.key, "timestamp": self.date, **self.members()}) + "\n"


def some_samples(count, seed=1, domains=20):
    rng = random.Random(seed)
    return [
        Sample(
            rng.choice(["", "a.", "b.c."])
            + f"s{rng.randrange(domains)}.{rng.choice(['lu', 'test'])}",
            f"/{rng.getrandbits(40):x}",
            f"{rng.randint(2018, 2021)}{rng.randint(1, 12):02}01000000",
            rng.choice(["http", "https"]),
            rng.choice(list(TYPES)),
            rng.choice(["200", "200", "206", "404"]),
            rng.randrange(10 ** rng.randint(1, 10)),
        )
        for _ in range(count)
    ]


def expected(samples):
    """{host: {year: counters that are not 0}}, with no help from the product."""
    rows = defaultdict(lambda: defaultdict(Counter))
    for sample in samples:
        if sample.status.startswith("2"):
            counters = rows[".".join(sample.host.split(".")[-2:])][sample.date[:4]]
            for group in (TYPES[sample.mime], sample.scheme, "total"):
                counters.update({f"n_{group}": 1, f"s_{group}": sample.size})
    return {host: {y: dict(+c) for y, c in years.items()} for host, years in rows.items()}


def parsed(summary):
    """A summary's text in the form that `expected` gives. It must be in order."""
    rows = [line.split(" ", 1) for line in summary.split("\n")[:-1]]
    hosts = [host.encode() for host, _ in rows]
    assert hosts == sorted(set(hosts))
    result = {}
    for host, text in rows:
        periods = json.loads(text)
        assert list(periods) == sorted(periods)
        result[host] = {period: dict(+Counter(counters)) for period, counters in periods.items()}
    return result


def summarized(*words, **options):
    return parsed(run("cdx-summarize", *words, **options).out)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return data.getvalue()
