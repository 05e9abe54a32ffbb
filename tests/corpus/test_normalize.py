"""cdx-corpus normalize, and the reading of lists."""

import gzip
import json
import random
import re
from pathlib import Path

import pytest

from cdxtally.apps.corpus.normalize import row_of
from cdxtally.apps.corpus.sites import site_of
from cdxtally.urls import hosts, suffixes
from tests.support import run, shell

DOMAINS = {
    "WWW.Example.COM": "example.com",
    "https://user:pw@news.BBC.co.uk:8080/a?b#c": "bbc.co.uk",
    "HTTP://shop.example.com.au./": "example.com.au",
    "a.b.blogspot.com": "b.blogspot.com",
    "www.Bücher.de": "xn--bcher-kva.de",
    "http://сайт.пример.рф/путь": "xn--e1afmkfd.xn--p1ai",
    "//cdn.protocol.org?x": "protocol.org",
    "*.wild.lu": "wild.lu",
    "port.lu:80": "port.lu",
    "192.168.1.20": "192.168.1.20",
    "http://[2001:DB8::1]:80/": "2001:db8::1",
    "FE80:0::2": "fe80::2",
    "www.gov.uk": "gov.uk",
    "localhost": "localhost",
    "a.b.example.yu": "a.b.example.yu",
}
TEXT = "".join(f"{line}\n" for line in DOMAINS)
EXPECTED = sorted(DOMAINS.values())


def normalized(*words, **options):
    return run("cdx-corpus", "normalize", *words, **options).out.splitlines()


def test_both_libraries_agree_on_every_rule_of_the_list():
    rules = re.findall(r"\n!?([^\s/]+)", Path(suffixes.list_path()).read_text(encoding="utf-8"))
    assert len(rules) > 5000
    for rule in rules:
        for name in (rule.partition(".")[2] or rule, rule, f"a.{rule}", f"b.a.{rule}"):
            host = hosts.normalize_host(name.replace("*", "any"))
            row = hosts.registrable_domain(hosts.without_www(host)).encode()
            assert row_of(host.encode()).name == site_of(host.encode())[0] == row


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("Domain\n# a note\n" + "".join(f' "{line}",\n' for line in DOMAINS)).rstrip().encode(),
    ],
    ids=["plain", "utf-16", "windows", "spreadsheet"],
)
def test_hosts_and_urls_however_they_were_saved(saved):
    assert normalized("--strict", stdin=saved) == EXPECTED


def test_what_is_dropped_is_reported(tmp_path):
    text = TEXT + "two words\nmailto:a@b.lu\nhttp://\na.lu,12\n"
    flags = ["--registered-only", "--stats", "stats", "--rejects", "rejects"]
    done = run("cdx-corpus", "normalize", *flags, stdin=text, cwd=tmp_path)
    assert done.out.split() == sorted(list(DOMAINS.values())[:9])
    assert "<stdin>:16: malformed, it is neither a host nor a URL: 'two words'" in done.err
    assert json.loads((tmp_path / "stats").read_text()) == {
        "read": 19,
        "counted": 9,
        "left_out": {"address": 3, "non_web": 1, "public_suffix": 1, "unknown_suffix": 2},
        "rejected": {"malformed": 2, "no_host": 1},
    }
    assert (tmp_path / "rejects").read_text().splitlines() == [
        "<stdin>:16\tmalformed\ttwo words",
        "<stdin>:18\tno_host\thttp://",
        "<stdin>:19\tmalformed\ta.lu,12",
    ]


def test_unique_and_sorted_beyond_memory_and_offline(tmp_path):
    rng = random.Random(1)
    numbers = [rng.randrange(15_000) for _ in range(30_000)]
    (tmp_path / "in").write_text("".join(f"h{n % 7}.d{n}.co.uk\n" for n in numbers))
    flags = ["--memory", "300K", "-j", 2, "--tmp-dir", tmp_path]
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    run("cdx-corpus", "normalize", "in", "out", *flags, cwd=tmp_path, env=home)
    assert (tmp_path / "out").read_text().split() == sorted({f"d{n}.co.uk" for n in numbers})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_the_output_feeds_overlap_and_cdx_gaps(tmp_path):
    run("cdx-corpus", "normalize", "-o", "ours", stdin="www.a.lu\nb.lu\n", cwd=tmp_path)
    run("cdx-corpus", "normalize", "-o", "cc", stdin="http://x.b.lu/\nC.lu\n", cwd=tmp_path)
    regions = json.loads(shell("overlap -noyear -nototal ours cc", cwd=tmp_path).out)
    assert regions == {"ours": [1], "cc": [1], "ours AND cc": [1]}
    assert re.findall(r"\w\.lu", shell("cdx-gaps ours cc", cwd=tmp_path).out) == ["c.lu"]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a.lu\nnot one\n", ["--strict"], "<stdin>:2: malformed"),
        ("some prose\nand more\n", [], "no line is a host or a URL"),
        ("a.lu\n!incomplete disk full\n", [], "<stdin>:2: its producer failed (disk full)"),
        ('lu,a)/ 20200101000000 {"url": "http://a.lu/"}\n', [], "pipe it through cdx-corpus urls"),
        ("WARC/1.0\r\nWARC-Type: warcinfo\r\n", [], "a WARC file; pipe it"),
        (b"PK\x03\x04 and so on\n", [], "a ZIP file"),
        ("a.lu\nhttp:a.lu\n", ["--strict"], "<stdin>:2: no_host"),
        (gzip.compress(b"a.lu\n" * 99, mtime=0)[:-9], [], "cut off"),
    ],
)
def test_a_failure_leaves_the_output_as_it_was(tmp_path, text, flags, message):
    (tmp_path / "out").write_text("before")
    done = run("cdx-corpus", "normalize", "-", tmp_path / "out", *flags, stdin=text, status=1)
    assert message in done.err
    assert (tmp_path / "out").read_text() == "before"


def test_an_empty_list_is_no_error():
    assert normalized(stdin="") == []
