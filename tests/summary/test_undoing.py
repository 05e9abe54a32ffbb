"""--remove, --forget, --exclude-hosts, --list, --dry-run, and what a ledger remembers."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cdxtally import Options
from cdxtally.captures.containers import Opened, Opening
from cdxtally.summary.description import read_description
from cdxtally.summary.updates import surveying
from cdxtally.summary.updates.corrections import find_doubt
from cdxtally.urls import suffixes
from tests.samples import DIGEST, LEGEND, Sample, expected, some_samples
from tests.support import ROOT, run

A, B, C = (some_samples(60, seed, domains=5) for seed in (1, 2, 3))


@pytest.fixture(autouse=True)
def batches(nightly):
    nightly.write(a=A, b=B, c=C)


def plain(*words):
    return run("cdx-summarize", *words).stdout


def stored(version):
    shutil.copytree(ROOT / f"tests/stored/ledger-{version}", ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    "flags",
    ["", "--compact --monthly --fullhost", "--tld lu --from 2019 --mime pdf,html --no-robots"],
)
def test_a_removed_batch_leaves_no_trace_and_stays_out(nightly, flags):
    nightly("a", "b", *flags.split())
    nightly("--remove", "a")
    assert Path("total").read_bytes() == plain("b", *flags.split())
    assert "removed already" in nightly("--remove", "a")
    shutil.copy("a", "copy")
    nightly("a", "b", "c", "copy", *flags.split())
    assert Path("total").read_bytes() == plain("b", "c", *flags.split())


def test_a_removed_batch_can_be_replaced_or_brought_back(nightly):
    nightly.write(part=A[:30])
    nightly("part", "b")
    assert "brings back" in nightly("--remove", "part", "a")
    assert nightly.total == expected(A + B)
    assert "--remove first" in nightly("--forget", "a", status=1)
    nightly("--remove", "a", "--remove", "b")
    assert nightly.total == {}
    nightly("--forget", "b")
    nightly("a", "b")
    assert nightly.total == expected(B)


def test_what_cannot_be_removed(nightly):
    nightly("a", "b")
    nightly("--mark-seen", "c")
    nightly.write(a=A[1:], other=A)
    os.unlink("b")
    before = nightly.files()
    for name, said in [
        ("a", "no batch with this content"),
        ("b", "gone or has changed"),
        ("c", "only marked as seen"),
        ("d", "no file and no batch"),
    ]:
        assert said in nightly("--remove", "other", "--remove", name, status=1)
    assert nightly.files() == before


def test_a_glob_after_remove_draws_a_warning(nightly):
    nightly("a", "b")
    assert "repeat it for each" in nightly("--remove", "a", "b")


def test_a_batch_that_counts_otherwise_now_is_not_removed(nightly, monkeypatch):
    nightly("a", "b")
    monkeypatch.setattr(surveying, "_counters_of", lambda kind: b" other")
    assert "counts otherwise" in nightly("--remove", "a", status=1)
    assert nightly.total == expected(A + B)


@pytest.mark.parametrize(
    "edited",
    [[], [Sample("a.a")], [Sample("z.z")], [Sample()], [Sample(size=99)] * 2],
    ids=["empty", "before", "after", "fewer", "bytes without captures"],
)
def test_no_count_goes_wrong_in_an_edited_summary(nightly, edited):
    nightly.write(two=[Sample(), Sample(path="/2")], edited=edited)
    nightly("two")
    Path("total").write_bytes(plain("edited"))
    assert "does not hold the batch" in nightly("--adopt", "--remove", "two", status=1)
    assert nightly.total == expected(edited)


def test_the_list_names_batches_for_remove(nightly):
    assert "no such ledger" in nightly("--list", status=1)
    nightly("a", "b", "--monthly")
    nightly("--mark-seen", "c", "--monthly")
    assert "--monthly" in nightly("--list")
    nightly("--remove", nightly.out.splitlines()[1].split("\t")[0])
    nightly("--list")
    titles, *lines = (line.split("\t") for line in nightly.out.splitlines())
    rows = [dict(zip(titles, line, strict=True)) for line in lines]
    assert [row["state"] for row in rows] == ["removed", "counted", "seen"]
    assert rows[1]["name"] == os.path.abspath("b")
    assert rows[1]["captures"] == str(sum(sample.status != "404" for sample in B))
    assert rows[1]["last_day"] == max(sample.date[:8] for sample in B)


def test_a_dry_run_tells_what_the_real_one_does(nightly):
    Path("gone").write_text("s1.lu\n")
    for words, plan in [
        ("a b --describe Ours", ["add", "add"]),
        ("--remove a c", ["remove", "add"]),
        ("--exclude-hosts gone", ["exclude"]),
    ]:
        before = nightly.files()
        said = nightly("--dry-run", *words.split())
        assert [line.split("\t")[0] for line in nightly.out.splitlines()] == plan
        assert nightly.files() == before
        _, outcome = said.split("it would have")
        assert nightly(*words.split()).endswith(outcome)
    nightly.write(again=B[::-1])
    nightly("--dry-run", "again", status=1)


def test_a_takedown(nightly):
    def without(samples, *domains):
        return {host: row for host, row in expected(samples).items() if host not in domains}

    nightly("a", "b")
    Path("gone").write_text("https://www.S1.lu/page\nb.c.s1.lu\n")
    Path("more").write_text("s2.test\n")
    assert "which had 1 row" in nightly("--exclude-hosts", "gone")
    assert nightly.total == without(A + B, "s1.lu")
    nightly("--exclude-hosts", "more", "c")
    assert nightly.total == without(A + B + C, "s1.lu", "s2.test")
    nightly("--remove", "a", "--remove", "c")
    nightly("--forget", "a", "a")
    assert nightly.total == without(A + B, "s1.lu", "s2.test")
    Path("total").write_bytes(plain("b"))
    nightly("--adopt", "b")
    assert nightly.total == without(B, "s1.lu", "s2.test")


def test_a_subdomain_is_excluded_only_where_the_rows_allow(nightly):
    Path("gone").write_text("s2.lu\nc.s1.lu\n")
    assert "no such summary" in nightly("--exclude-hosts", "gone", status=1)
    nightly("a")
    before = nightly.files()
    assert "does not tell c.s1.lu apart" in nightly("--exclude-hosts", "gone", status=1)
    assert nightly.files() == before
    for flags, steps in [
        (["--fullhost"], ["a", "--exclude-hosts gone"]),
        ([], ["a --exclude-hosts gone"]),
    ]:
        os.unlink("total")
        os.unlink("total.ledger")
        for words in [*steps, "b"]:
            nightly(*flags, *words.split())
        assert Path("total").read_bytes() == plain("a", "b", "--exclude-hosts", "gone", *flags)


def test_filters_are_remembered(nightly):
    Path("ours").write_text("s1.lu\ns2.lu\n")
    flags = ["--hosts-from", "ours", "--match", "*.lu", "--to", "2020"]
    nightly("a", *flags)
    for other in ([], flags[2:], [*flags, "--status", "200"]):
        assert "--match '*.lu' --to 2020 --hosts-from" in nightly("b", *other, status=1)
    nightly("b", *flags)
    assert "--hosts-from" in nightly("--remove", "a", status=1)
    nightly("--remove", "a", *flags[:2])
    kept = [s for s in B if s.host.endswith(("s1.lu", "s2.lu")) and s.date < "2021"]
    assert nightly.total == expected(kept) != {}


def test_the_description_stays_current(nightly):
    nightly("a", "--describe", "Ours", "--tld", "lu")
    nightly("b", "c", "--tld", "lu")
    nightly("--remove", "c")
    plain("a", "b", "--describe", "Ours", "--tld", "lu", "-o", "whole")
    assert read_description("total") == read_description("whole")
    assert read_description("total").filters == {"tld": ["lu"]}
    Path("gone").write_text("s1.lu\n")
    nightly("--exclude-hosts", "gone")
    assert read_description("total")[:5] == ("Ours", "lvl2", False, (), None)


@pytest.mark.parametrize("words", ["--list a", "--list --remove a", "--list --dry-run"])
def test_wrong_usage(nightly, words):
    assert "--list" in nightly(*words.split(), status=2)


def test_a_ledger_of_version_1(nightly):
    stored(1)
    before = nightly.total
    nightly("--list")
    assert nightly.out.count("\tcounted\t") == 2
    lines = Path("plain.cdx").read_text().splitlines(keepends=True)
    Path("merged").write_text(Path("b").read_text() + "".join(lines[1:]) + Path("c").read_text())
    Path("again").write_text("".join(lines[4:9]).replace("crawl.warc", "other.warc"))
    assert "holds records" in nightly("merged", status=1)
    assert "2 already seen" in nightly("plain.cdx", "www.cdx")
    assert json.loads(Path("total.ledger").read_text())["version"] == 2
    assert "holds records" in nightly("again", status=1)
    # With this row there, subtracting by today's rule would give no negative count.
    nightly.write(new=[Sample("www4711.com", f"/{n}") for n in range(3)])
    nightly("new")
    assert "www.cdx:3: the rule for the host www4711.com" in nightly(
        "--remove", "www.cdx", status=1
    )
    nightly("--remove", "plain.cdx", "--remove", "new")
    assert nightly.total == {host: before[host] for host in ("bee.example", "com")}


def test_a_ledger_of_version_2(nightly):
    stored(2)
    cows = [Sample("cow.example", f"/{number}") for number in range(300)]
    does, eels = ([Sample(f"{h}.example", f"/{n}") for n in range(5)] for h in ("doe", "eel"))
    for name, samples in (("cows", cows), ("does", does)):
        Path(name).write_text("".join(map(Sample.cdx11, samples)))
    nightly.write(some_cows=cows[100:150], eels=eels[::-1], bees=[Sample("bee.example", "/new")])
    for name in ("some_cows", "eels"):
        assert "holds records" in nightly(name, status=1)
    nightly("--remove", "cows", "does", "bees")
    assert set(nightly.total) == {"192.0.2.1", "ant.example", "com"}
    assert read_description("total").name == "Sample archive"


def line(key="lu,a)/", url="http://a.lu/", date="20210304050607", mime="text/html"):
    return f"{key} {date} {url} {mime} 200 {DIGEST} - - 70 9000 a.warc.gz\n"


WGET = f"http://a.lu/ 20210304050607 http://a.lu/ text/html 200 {DIGEST} - - 9 a.gz <urn:uuid:1>\n"


@pytest.mark.parametrize(
    ("text", "in_doubt"),
    [
        (LEGEND + line() + "junk\n" + Sample().cdxj() + line(url="http://a.lu/a b"), False),
        (
            line("a.lu/")
            + line("-", "https://www.A.lu:8/")
            + line("localhost)/", "http://localhost"),
            False,
        ),
        (" CDX a b a m s k r M V g u\n" + WGET, False),
        (LEGEND + WGET, True),
        (line(date="1614834367"), True),
        (Sample(date="1614834367").cdxj(), True),
        (line("www24.lu/", "http://www24.lu/"), True),
        (line("-", "http://straße.de/"), True),
        (line("-", "http://%41.lu/"), True),
        (line("3221225985)/", "http://3221225985/"), True),
        (line(mime='"text/html"'), True),
        (Sample().cdx7().replace("\n", " 3\n"), True),
    ],
    ids=range(12),
)
def test_lines_that_version_1_counted_otherwise(text, in_doubt):
    found = find_doubt(Opened("x", [text.encode()]), Opening(), Options(), suffixes.list_version())
    assert bool(found) == in_doubt


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (line("-", "http://www4711.com/").replace(" 200 ", " 404 "), None),
        (line().replace(" 200 ", " -404 "), "a negative status"),
        (Sample(date="2021-01-01T00:30:00+01:00").cdxj(), "a time with a zone"),
    ],
)
def test_a_doubt_names_the_rule_and_spares_what_is_not_counted(text, reason):
    options = Options(include=frozenset(["no_status"]))
    found = find_doubt(Opened("x", [(LEGEND + text).encode()]), Opening(), options, "")
    assert found == (reason and f"x:2: the rule for {reason} has been corrected")


def test_another_suffix_list_is_a_doubt():
    assert "suffix list" in find_doubt("a", Opening(), Options("publicsuffixlist"), "0")
