"""cdx-gaps --by url, against a calculation with sets."""

import csv
import io
import json
import random
from collections import Counter, defaultdict
from unittest import mock

import pytest

from cdxtally.commands.gaps import main
from cdxtally.execution import ranges
from tests.samples import Sample
from tests.support import run

LABELS = ["ours", "a", "b"]


def captures(seed):
    rng = random.Random(seed)
    for _ in range(2500):
        host = (
            rng.choice(["", "www.", "blog."]) + f"s{rng.randrange(12)}.{rng.choice(['lu', 'be'])}"
        )
        path = rng.choice(["/robots.txt", *(f"/{'p' * (n % 7)}{n}" for n in range(40))])
        time = f"{rng.randint(2019, 2023)}0101{rng.randrange(10**6):06}"
        mime, status = rng.choice(
            [("text/html", "200"), ("image/gif", "200"), ("warc/revisit", "-"), ("x/y", "404")]
        )
        yield Sample(host, path, time, rng.choice(["http", "https"]), mime, status)


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    folder, held = tmp_path_factory.mktemp("pages"), defaultdict(list)
    for label in LABELS:
        samples = list(captures(label))
        form = Sample.cdxj if label == "a" else Sample.cdx11
        (folder / label).write_text("".join(map(form, samples)))
        for each in samples:
            if each.status != "404" and each.path != "/robots.txt":
                held[each.host.removeprefix("www."), each.path].append((label, each))
    return folder, held


def gaps(archives, *flags, **options):
    return run("cdx-gaps", "--by", "url", *LABELS, *flags, cwd=archives[0], **options).out


def lacked(held, fits=lambda sample: True):
    for page, found in held.items():
        if all(label != "ours" for label, _ in found):
            found = sorted((s.date, label, s) for label, s in found if fits(s))
            if found:
                yield page, found


@pytest.mark.parametrize("how", [{}, {"CDXTALLY_PURE": "1"}])
def test_each_missing_page_once_as_it_was_last_captured(archives, how):
    expected = []
    for _, found in lacked(archives[1]):
        holders = sorted({label for _, label, _ in found})
        types = [s.mime for *_, s in found if s.mime != "warc/revisit"]
        time, _, last = found[-1]
        row = last.url, str(len(holders)), " AND ".join(holders), time, types[-1] if types else ""
        expected.append(list(row))
    header, *rows = csv.reader(io.StringIO(gaps(archives, "--memory", "60K", env=how)))
    assert header == ["url", "holders", "held_by", "last_capture", "mime"]
    assert sorted(rows) == sorted(expected)
    assert len(rows) > 300


def test_workers_that_share_the_merge_list_the_same(archives, monkeypatch, tmp_path):
    monkeypatch.setattr(ranges, "SMALLEST_RANGE", 20_000)
    monkeypatch.chdir(archives[0])
    with mock.patch.object(ranges, "key_ranges", wraps=ranges.key_ranges) as cutting:
        main(["--by", "url", *LABELS, "-j3", "--memory", "2M", "-o", str(tmp_path / "out")])
    assert cutting.called
    assert (tmp_path / "out").read_text() == gaps(archives, "-j1")


def test_filters_choose_among_the_others_only(archives):
    seeds = gaps(archives, "--format", "seeds", "--from", "2023", "--tld", "lu").split()
    fitting = lacked(archives[1], lambda s: s.date >= "2023" and s.host.endswith(".lu"))
    assert sorted(seeds) == sorted(found[-1][2].url for _, found in fitting)


def test_coverage_of_each_domain(archives):
    counts = defaultdict(Counter)
    for (host, _), found in archives[1].items():
        labels = {label for label, _ in found}
        sides = {"ours": "ours" in labels, "theirs": labels != {"ours"}}
        counts[host.removeprefix("blog.")].update(sides | {"missing": "ours" not in labels})
    rows = sorted(counts.items(), key=lambda row: (-row[1]["missing"], row[0]))
    lines = [f"{name},{c['ours']:d},{c['theirs']:d},{c['missing']:d}" for name, c in rows]
    result = gaps(archives, "--format", "domains", "--memory", "60K")
    assert result.split() == ["domain,ours,theirs,missing", *lines]


def test_per_domain_keeps_the_most_held_and_then_the_shortest(archives):
    ranked = defaultdict(list)
    for (host, _), found in lacked(archives[1]):
        url, holders = found[-1][2].url, len({label for _, label, _ in found})
        ranked[host.removeprefix("blog.")].append((-holders, len(url), url))
    best = [url for name in sorted(ranked) for *_, url in sorted(ranked[name])[:3]]
    assert gaps(archives, "--format", "seeds", "--per-domain", "3").split() == best


def test_a_port_makes_no_domain_and_an_address_stays_whole(command, tmp_path):
    sites = ["a.lu", "x.a.lu:81", "192.0.2.1", "192.0.2.1:81", "[2001:db8::1]:81", "b.c.x1"]
    (tmp_path / "ours").write_text("")
    lines = (f"- 20200101000000 http://{site}/ text/html 200 D 1\n" for site in sites)
    (tmp_path / "theirs").write_text("".join(lines))
    rows = command("gaps --by url --format domains ours theirs").out.split()[1:]
    assert rows == ["192.0.2.1,0,2,2", "a.lu,0,2,2", "2001:db8::1,0,1,1", "c.x1,0,1,1"]


def test_addresses_are_real_and_stay_text(tmp_path):
    rows = [
        ("lu,a)/bare", "-"),
        ("lu,a)/w", "<http://a.lu/W>"),
        ("lu,a)/x", "a.lu:80/X"),
        ("lu,a)/y", 'http://a.lu/y,"z" \n!'),
    ]
    lines = (f"{k} 20200101000000 {json.dumps({'url': u, 'status': '200'})}\n" for k, u in rows)
    (tmp_path / "ours").write_text("")
    done = run("cdx-gaps", "--by", "url", "ours", "=1=-", stdin="".join(lines), cwd=tmp_path)
    assert [row[:3:2] for row in csv.reader(io.StringIO(done.out))][1:] == [
        [url, "'=1"]
        for url in (
            "http://a.lu/bare",
            "http://a.lu/W",
            "http://a.lu:80/X",
            'http://a.lu/y,"z" %0A!',
        )
    ]


@pytest.mark.parametrize(
    "flags",
    ["--by url --stale 2020", "--by url --format hosts", "--format domains", "--status 200"],
)
def test_flags_that_do_not_fit(flags):
    assert "--by url" in run("cdx-gaps", "a", "b", *flags.split(), status=2).err
