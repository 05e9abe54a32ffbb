"""Summaries for the report's tests, and ways to read its page without a browser."""

import csv
import html
import json
import random
import re
from urllib.parse import unquote

from mime_counter import MimeCounter
from tests.support import run

LONG_NAMES = [
    "National Library of Scotland Web Archive",
    "National Library of Ireland Web Archive",
    "国立国会図書館インターネット資料収集保存事業ウェブアーカイブ",
    "中国国家图书馆网络信息资源保存项目互联网档案馆",
    "국립중앙도서관 온라인 디지털자원 아카이브",
    "أرشيف الويب لمكتبة الإسكندرية",
    "Веб-архив Российской государственной библиотеки",
    "Αρχείο Ελληνικού Ιστού της Εθνικής Βιβλιοθήκης",
    "Bibliothèque nationale du Luxembourg",
    "Landesbibliothekswebarchivierungsgemeinschaftsprojekt",
    *(f"Common Crawl CC-MAIN-20{year}-10 (index of the whole crawl)" for year in range(18, 24)),
]
_TYPES = ["text/html", "image/gif", "font/ttf", "application/pdf", "video/mp4", "text/css", None]


def made_up(seed, domains=300, years=(2010, 2011, 2012, 2014, 2015), most=1):
    """Counters by host and year. Few distinct counts make for many ties."""
    chance, rows = random.Random(seed), {}
    for number in chance.sample(range(2 * domains), domains):
        periods = rows[f"d{number}.{['test', 'example', 'xn--p1ai'][number % 3]}"] = {}
        for year in chance.sample(years, chance.randint(1, 4)):
            periods[year] = MimeCounter()
            for media_type in chance.sample(_TYPES, 2):
                count, scheme = chance.randint(1, most), chance.choice(["http", "https"])
                periods[year].add(media_type, scheme, count * chance.randrange(1, 9999), count)
    return rows


def save(path, rows):
    lines = (
        f"{host} {json.dumps({year: each.as_dict() for year, each in years.items()})}\n"
        for host, years in rows.items()
    )
    path.write_text("".join(lines))
    return path


def summary(text):
    """From `host period captures [bytes [type]]`, between commas. A capture takes 10 bytes."""
    lines = []
    for host, period, captures, *rest in map(str.split, text.split(",")):
        counter = MimeCounter()
        size = int(rest[0]) if rest else 10 * int(captures)
        counter.add(rest[1] if rest[1:] else "text/html", "https", size, int(captures))
        lines.append(f"{host} {json.dumps({period: counter.as_dict()})}\n")
    return "".join(lines)


def write(folder, **summaries):
    for name, text in summaries.items():
        (folder / name).write_text(summary(text))


def many_archives(folder, count):
    """Arguments for large archives with long names, which begin and end in different years."""
    words = []
    for at, name in enumerate(LONG_NAMES[:count]):
        rows = made_up(at, 200 + 20 * at, range(1996 + at, 2025 - at % 3), most=10 ** (6 - at % 4))
        words.append(f"{name}={save(folder / f'{at}.summary', rows)}")
    return words


class Page:
    """What cdx-report -o - writes."""

    def __init__(self, folder, *words, **options):
        done = run("cdx-report", *words, "-o", "-", cwd=folder, **options)
        self.html, self.err = done.out, done.err
        links = re.findall(r'download="(.*?)\.csv" href="data:[^,]*,(.*?)"', self.html)
        self.downloads = {
            name: list(csv.reader(unquote(data, "utf-8-sig").splitlines())) for name, data in links
        }

    def text(self, name=None):
        """Of the figure or section with that id, or of the whole page."""
        pattern = rf'(?s)<(figure|section) id="{name}".*?</\1>' if name else "(?s)<body.*"
        bare = re.sub(r"<[^>]*>", " ", re.search(pattern, self.html)[0])
        return " ".join(html.unescape(bare).split())
