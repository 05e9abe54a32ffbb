"""cdx-changes: CPU for one pair beside a peer, and a scan's ranking, speed and memory.

    python benchmarks/changes.py [--pages 800]
    python benchmarks/changes.py --accuracy OLD NEW

The peer is web-monitoring-diff if it is installed, and otherwise the standard library's difflib.
For --accuracy, OLD and NEW hold the packages of changes-labels.csv, each unpacked under its name.
The labels are a model's, by the rule in docs/changes.md: 0 for noise, 1 small, 2 material.
"""

import argparse
import csv
import hashlib
import random
import re
import statistics
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from measure import Cost, installed, measure

SITE = "http://www.agency.example"
DAYS = ("20-01-2017", "27-01-2017")
PLANTED = 20
TIMED_PAIRS = 40
VOCABULARY = """the agency river samples each year report water towns supply plan review coast storm
data program federal state local grant permit station survey forest soil study results public
season level of and to in for with from measure habitat species air monitor network basin"""
WORDS = VOCABULARY.split()
# Each turns a piece of a page into what an editor left of it.
EDITS = (
    ("is 15 parts", "is 50 parts"),
    ("must report", "may report"),
    ('<li><a href="/data/NUMBER.csv">Get the figures</a></li>', ""),
    ('<img src="/charts/NUMBER.png" alt="Trend">', ""),
    ("human activity", "many things"),
)


def phrase(chance: random.Random, length: int) -> str:
    return " ".join(chance.choices(WORDS, k=length)).capitalize()


def links(chance: random.Random, count: int, length: int) -> str:
    return "".join(
        f'<li class="leaf item-{n}"><a href="/topics/{chance.randrange(10**6)}" class="link">'
        f"<span>{phrase(chance, length)}</span></a></li>\n"
        for n in range(count)
    )


def page(number: int, week: int, edit: tuple[str, str] | None = None) -> str:
    """About 50 kB, with a large menu and no `main`. Each week changes the side box and the date."""
    site, own, weekly = random.Random(0), random.Random(number + 1), random.Random(f"week {week}")
    paragraphs = "".join(
        f"<h2>{phrase(own, 3)}</h2><div class='field'><p>{phrase(own, 60)}. "
        f'<a href="/page/{own.randrange(9999)}">{phrase(own, 3)}</a>. {phrase(own, 50)}.</p>'
        f"<p>{phrase(own, 70)}.</p></div>\n"
        for _ in range(12)
    )
    facts = (
        "<p>The limit is 15 parts in a billion, and plants must report any excess. Most of it "
        'comes from human activity.</p><img src="/charts/NUMBER.png" alt="Trend">'
        '<ul><li><a href="/data/NUMBER.csv">Get the figures</a></li></ul>'
    )
    facts = (facts.replace(*edit) if edit else facts).replace("NUMBER", str(number))
    return f"""<!DOCTYPE html><html><head><meta charset="utf-8">
<title>Topic {number} | Agency</title>
<script>var build = {week}; {"window.settings.push({a: 1, b: 2}); " * 280}</script></head><body>
<div class="masthead"><img src="/logo.png" alt="Agency">
<ul class="menu">{links(site, 180, 3)}</ul></div>
<div class="wrap"><div class="text"><h1>Topic {number}</h1>{paragraphs}{facts}
<p>Last updated: January {20 + 7 * week}, 2017</p></div>
<aside class="list_view_module"><h3>Latest Resources</h3>
<ul>{links(weekly, 5, 6)}</ul></aside></div>
<div class="footer"><ul>{links(site, 40, 2)}</ul></div></body></html>"""


def write_exports(folder: Path, pages: int) -> set[str]:
    """Two weekly exports. Returns the URLs of the pages with a real edit."""
    planted = dict(
        zip(random.Random(1).sample(range(pages), PLANTED), EDITS * PLANTED, strict=False)
    )
    for week, day in enumerate(DAYS):
        stamp = "{1}_{0}_{2}".format(*day.split("-"))
        root = f"storage/export/climate/agency_{week}/http_www.agency.example"
        with (
            zipfile.ZipFile(
                folder / f"{week}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as out,
            tempfile.TemporaryFile("w+") as index,
        ):
            index.write(f'<site url="{SITE}/"><snapshot timestamp="{day} 07:22 PM">')
            for number in range(pages):
                body = page(number, week, planted.get(number) if week else None).encode()
                name = f"http_www.agency.example/{number}.html"
                out.writestr(f"{root}/{stamp}/{name}", body)
                index.write(
                    f'<document url="{SITE}/{number}.html" timestamp="{day} 06:22 PM" '
                    f'hash="{hashlib.sha512(body).hexdigest()}" filename="{name}"/>\n'
                )
            index.write("</snapshot></site>")
            index.seek(0)
            out.writestr(f"{root}/http_www.agency.example_{stamp}.xml", index.read())
    return {f"{SITE}/{number}.html" for number in planted}


def scan(pages: int, jobs: list[int]) -> list[Cost]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        planted = write_exports(folder, pages)
        command = [installed("cdx-changes"), "scan", folder / "0.zip", folder / "1.zip", "-q"]
        costs = [measure([*command, "--out-dir", folder / "out", "-j", str(n)]) for n in jobs]
        with open(folder / "out/changes.csv", encoding="utf-8", newline="") as file:
            rows = [(row["url"], row["significant"]) for row in csv.DictReader(file)]
    significant = {url for url, flag in rows if flag == "true"}
    if len(rows) != pages or not {url for url, _ in rows[:PLANTED]} == significant == planted:
        sys.exit("the planted edits are not the top rows")
    return costs


def our_diff() -> Callable[[str, str], object]:
    from cdxtally.apps.changes.comparing.compare import compare
    from cdxtally.apps.changes.comparing.scoring import judge
    from cdxtally.apps.changes.diffpage import render_diff
    from cdxtally.apps.changes.model import Version
    from cdxtally.apps.changes.rules import RuleBook

    book = RuleBook()

    def diff(old: str, new: str) -> str:
        url = f"{SITE}/{hash(old)}"  # another page each time, as in a scan
        comparison = compare(Version(old.encode(), url), Version(new.encode(), url), book)
        return render_diff(comparison, judge(comparison.changes), DAYS)

    return diff


def peer_diff() -> tuple[str, Callable[[str, str], object]]:
    try:
        from web_monitoring_diff import html_diff_render
    except ImportError:
        import difflib

        table = difflib.HtmlDiff().make_table
        return "difflib.HtmlDiff", lambda old, new: table(old.splitlines(), new.splitlines())
    return "web-monitoring-diff", html_diff_render


def pair_milliseconds(diff: Callable[[str, str], object]) -> float:
    times = []
    for number in range(TIMED_PAIRS):
        old, new = page(number, 0), page(number, 1, EDITS[number % len(EDITS)])
        start = time.process_time()
        diff(old, new)
        times.append(1000 * (time.process_time() - start))
    return statistics.median(times)


def changed_words(old: bytes, new: bytes) -> int:
    """The ranking to beat."""
    before, after = (Counter(re.sub(rb"<[^>]*>", b" ", body).split()) for body in (old, new))
    return (before - after).total() + (after - before).total()


def in_order(scored: list[tuple[int, float]]) -> float:
    """The share of the couples with different labels in which the graver change ranks higher."""
    couples = [(a, b) for label, a in scored for other, b in scored if label > other]
    return statistics.mean((a > b) + (a == b) / 2 for a, b in couples)


def accuracy(folders: list[Path]) -> None:
    from cdxtally.apps.changes.comparing.compare import compare
    from cdxtally.apps.changes.comparing.scoring import SIGNIFICANT, judge
    from cdxtally.apps.changes.model import Version
    from cdxtally.apps.changes.rules import RuleBook

    with open(Path(__file__).with_name("changes-labels.csv"), encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for part in dict.fromkeys(row["part"] for row in rows):
        ours, counted = [], []
        for row in (row for row in rows if row["part"] == part):
            name, label = f"{row['package']}/{row['path']}", int(row["model_label"])
            bodies = [(folder / name).read_bytes() for folder in folders]
            old, new = (Version(body, f"{SITE}/{name}", 200, "text/html") for body in bodies)
            ours.append((label, judge(compare(old, new, RuleBook()).changes).priority))
            counted.append((label, changed_words(*bodies)))
        flagged = [label for label, priority in ours if priority >= SIGNIFICANT]
        found, wanted = sum(map(bool, flagged)), sum(bool(label) for label, _ in ours)
        print(
            f"{part}, {len(ours)} pairs: precision {found}/{len(flagged)}, "
            f"recall {found}/{wanted}, in order {in_order(ours):.3f} "
            f"(by changed words {in_order(counted):.3f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=800, help="of the larger site; at least 80")
    parser.add_argument("--accuracy", nargs=2, type=Path, metavar=("OLD", "NEW"))
    args = parser.parse_args()
    if args.accuracy:
        accuracy(args.accuracy)
        return
    pages = args.pages
    # The scans come first: a child's peak memory starts from this process's.
    runs = [(pages // 4, [1]), (pages, [1, 2])]
    for size, jobs in runs:
        for workers, cost in zip(jobs, scan(size, jobs), strict=True):
            print(
                f"scan, {size} pages, -j {workers}: {cost.wall:.1f} s, "
                f"{1000 * cost.cpu / size:.1f} ms of CPU a page, {cost.peak:.0f} MB"
            )
    print(f"the {PLANTED} planted edits were the top rows, and the only significant ones")
    name, peer = peer_diff()
    ours, theirs = pair_milliseconds(our_diff()), pair_milliseconds(peer)
    print(f"one {len(page(0, 0)) // 1000} kB pair, compared and rendered: {ours:.1f} ms of CPU")
    print(f"the same with {name}: {theirs:.1f} ms, {theirs / ours:.1f} times as much")


if __name__ == "__main__":
    main()
