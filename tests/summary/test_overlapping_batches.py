"""An update knows a batch by its captures, however they were indexed."""

import base64
import json
import os
import random
import shutil
from pathlib import Path

import pytest

from cdxtally.captures import planning
from tests.samples import DIGEST, Sample, expected, some_samples
from tests.support import run

MONTH = some_samples(20_000)
FEW = MONTH[:40]


def reworded(old, new):
    return lambda sample: sample.cdx11().replace(old, new)


@pytest.mark.parametrize("count", [4, 40, 2000])
@pytest.mark.parametrize(
    "line",
    [
        Sample.cdxj,
        Sample.cdx7,
        reworded("crawl.warc.gz", "2021/other.warc.gz"),
        reworded(DIGEST, "sha1:" + base64.b32decode(DIGEST).hex()),
        lambda sample: sample._replace(date=sample.date + "123", size=1).cdxj(),
        lambda sample: sample.cdx11().replace(sample.key, sample.host + sample.path, 1),
    ],
    ids=["cdxj", "cdx7", "warc name", "hex", "milliseconds", "host first"],
)
def test_a_batch_that_was_indexed_again(nightly, line, count):
    nightly.write(first=MONTH[:count])
    nightly("first")
    os.unlink("first")
    Path("again").write_text("".join(map(line, random.Random(1).sample(MONTH[:count], count))))
    said = nightly("again", status=1)
    assert "again: it holds records of" in said
    assert "/first" in said
    assert nightly.total == expected(MONTH[:count])


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (MONTH[7000:7600], MONTH),
        (MONTH, MONTH[7000:7600]),
        (MONTH[7000:7004], MONTH),
        (MONTH, MONTH[7000:7004]),
        (MONTH[:3000], MONTH[3000:4000] + MONTH[1000:2000] + MONTH[4000:5000]),
        (FEW[:12], FEW[20:24] + FEW[4:8] + FEW[30:34]),
    ],
    ids=["day, month", "month, day", "four, month", "month, four", "middle", "small middle"],
)
def test_a_large_share_is_refused(nightly, a, b, together):
    nightly.write(a=a, b=b)
    if not together:
        nightly("a")
    said = nightly("--keep-going", "a", "b", status=3)
    assert f"b: it holds records of {os.path.abspath('a')}" in said
    assert nightly.total == expected(a)


def test_a_day_is_found_in_the_sample_of_a_month_that_is_gone(nightly):
    nightly.write(month=MONTH)
    nightly("month")
    os.unlink("month")
    assert os.path.getsize("total.ledger") < 8000
    for day in range(30):
        nightly.write(day=MONTH[day::30][::-1])
        assert "/month" in nightly("day", status=1)


def test_unrelated_batches_never_are(nightly):
    rng = random.Random(1)
    robots = [Sample(path=f"/robots{n}.txt") for n in range(3)]
    batches = {
        f"b{n}": [Sample(f"h{n % 7}.example", f"/{n // 7}/{at}") for at in range(size)]
        for n, size in enumerate(rng.choices([1, 4, 5, 30, 300, 3000], k=60))
    }
    batches = {name: some[:1] + robots + some[1:] for name, some in batches.items()}
    batches["recrawl"] = [sample._replace(date="20210304050608") for sample in batches["b0"]]
    nightly.write(**batches)
    Path("changed").write_text(Path("b0").read_text().replace(DIGEST, "A" * 32))
    names = [*batches, "changed"]
    for at in range(0, len(names), 9):
        assert "warning" not in nightly(*names[at : at + 9])
    assert nightly.total == expected([s for some in batches.values() for s in some] + batches["b0"])


def test_a_small_share_is_counted_with_a_warning(nightly):
    nightly.write(a=MONTH[:200], b=MONTH[195:400])
    assert "b: it shares about 5 captures with" in nightly("a", "b")
    nightly.write(c=MONTH[500:502])
    Path("d").write_text("".join(map(Sample.cdxj, MONTH[500:502])))
    assert "d: it shares about 2 captures with" in nightly("c", "d")


def test_a_tiny_batch_inside_another(nightly):
    nightly.write(a=FEW[20:22], b=FEW)
    nightly("a")
    assert "holds records" in nightly("b", status=1)


@pytest.mark.parametrize("steps", [["rest", "--mark-seen all"], ["--mark-seen all", "rest"]])
def test_the_way_out_of_a_refusal(nightly, steps):
    nightly.write(day=FEW[10:20], all=FEW, rest=FEW[:10] + FEW[20:])
    for words in ["day", *steps, "day all rest"]:
        nightly(*words.split())
    assert nightly.total == expected(FEW)


def test_adopted_batches_are_guarded_too(nightly):
    nightly.write(month=FEW, last_day=FEW[30:])
    run("cdx-summarize", "month", "-o", "total")
    nightly("--adopt", "--mark-seen", "month")
    assert "/month" in nightly("last_day", status=1)


def test_a_batch_that_cannot_be_counted_can_be_marked(nightly):
    nightly.write(a=FEW)
    Path("broken").write_text(Sample().cdx11() + "!incomplete\n")
    assert "broken:2" in nightly("--keep-going", "broken", "a", status=3)
    nightly("--mark-seen", "broken")
    assert "2 already seen" in nightly("broken", "a")
    assert nightly.total == expected(FEW)


def test_the_later_name_is_refused_even_after_a_pipe(nightly):
    nightly.write(b=FEW)
    piped = "".join(map(Sample.cdxj, FEW))
    done = run("cdx-summarize", "--update", "total", "-", "b", stdin=piped, status=1)
    assert "b: it holds records of <stdin>" in done.err


def test_workers_write_the_same_ledger(nightly, monkeypatch):
    nightly.write(month=MONTH)
    monkeypatch.setattr(planning, "SMALLEST_TASK", 1000)
    surveys = []
    for jobs in (1, 3):
        nightly("month", "-j", jobs)
        surveys.append(json.loads(Path("total.ledger").read_text())["batches"][0]["captures"])
        os.unlink("total")
        os.unlink("total.ledger")
    assert surveys[0] == surveys[1]


def test_a_warc_its_index_and_its_log(nightly):
    page = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
    urls = [f"http://ant.example/{number}" for number in range(6)]
    os.mkdir("in")
    Path("in/a.warc").write_bytes(
        "".join(
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\n"
            f"WARC-Date: 2021-03-04T05:06:07Z\r\nWARC-Payload-Digest: sha1:{DIGEST}\r\n"
            f"Content-Type: application/http\r\nContent-Length: {len(page)}\r\n\r\n{page}\r\n\r\n"
            for url in urls
        ).encode()
    )
    Path("crawl.log").write_text(
        "".join(
            f"2021-03-04T05:06:09.000Z 200 9 {url} L - text/html #001 20210304050607000+5 "
            f"sha1:{DIGEST} - -\n"
            for url in urls
        )
    )
    assert "6 captures" in nightly("in")
    shutil.copy("in/a.warc", "b.warc")
    assert "1 already seen" in nightly("b.warc")
    nightly.write(**{"in/a.cdx": [Sample(path=f"/{number}") for number in range(6)]})
    for again in ("in", "crawl.log"):
        assert "holds records of" in nightly(again, status=1)
    nightly("--remove", "in/a.warc")
    assert "6 captures" in nightly("crawl.log")
    nightly("--remove", "crawl.log")
    assert nightly.total == {}
