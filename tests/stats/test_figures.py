"""cdx-stats against a plain count, against DuckDB, and as people read it."""

import csv
import io
import json
import random
from collections import Counter, defaultdict
from typing import NamedTuple

import duckdb
import pytest

from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opened
from cdxtally.captures.scan import ScanOptions
from cdxtally.execution import sorting
from cdxtally.execution.workspace import open_workspace
from cdxtally.stats.figures import forms, table
from cdxtally.stats.figures.counting import count_figures
from cdxtally.stats.figures.periods import Dates, partly_covered
from cdxtally.stats.figures.question import COLUMNS, GROUPINGS, Question
from tests.samples import TYPES
from tests.stats.crawls import Fetch, as_index, digest_of, pages
from tests.support import real_files, run
from tests.twins import in_python


class Made(NamedTuple):
    time: str
    host: str
    path: str
    scheme: str
    mime: str
    status: str
    digest: str
    size: str

    def line(self):
        key = ",".join(self.host.split(".")[::-1]) + ")" + self.path.lower()
        url = f"{self.scheme}://www.{self.host}{self.path}"
        return f"{key} {self.time} {url} {self.mime} {self.status} {self.digest} {self.size}\n"

    def value(self, name):
        return {
            "year": self.time[:4],
            "quarter": f"{self.time[:4]}Q{(int(self.time[4:6]) + 2) // 3}",
            "month": self.time[:6],
            "tld": self.host.split(".")[-1],
            "domain": ".".join(self.host.split(".")[-2:]),
            "category": TYPES.get(self.mime, "other"),
        }.get(name) or getattr(self, name)


def made_up(count, seed=1):
    rng = random.Random(seed)
    hosts = [
        f"{sub}{name}.{tld}" for sub in ("", "x.") for name in ("a", "a-b") for tld in ("lu", "nl")
    ]
    digests = ["-", *(digest_of(str(number)) for number in range(count // 9))]
    return [
        Made(
            f"{rng.randint(2019, 2022)}{rng.randint(1, 12):02}01{number:06}",
            rng.choice([*hosts, ".".join(["long" * 15] * 5) + ".lu"]),
            f"/{rng.choice('pP')}{rng.randrange(count // 30)}",
            rng.choice(["http", "https"]),
            rng.choice([*TYPES, "warc/revisit", "warc/revisit"]),
            rng.choice(["200", "200", "200", "206", "301", "404", "503", "-", "-9998"]),
            rng.choice(digests),
            rng.choice(["-", "007", str(10**19), *map(str, rng.choices(range(5000), k=9))]),
        )
        for number in range(count)
    ]


def plain_count(records, by):
    rows, sets, urls, originals = defaultdict(Counter), defaultdict(set), set(), {}
    records = sorted(records)

    def size_of(each):
        return int(each.size) if each.size.isdigit() else 0

    for each in records:
        if each.mime != "warc/revisit" and each.status[0] == "2" and each.digest != "-":
            originals.setdefault(each.digest, each)
    for each in records:
        name = tuple(map(each.value, by))
        row, revisit = rows[name], each.mime == "warc/revisit"
        kinds = {"2": "counted", "3": "redirects", "4": "errors", "5": "errors", "-": "other"}
        kind = "revisits" if revisit else kinds[each.status[0]]
        row.update(
            {"records": 1, kind: 1, "bytes": size_of(each), "size_unknown": int(each.size == "-")}
        )
        original = originals.get(each.digest, each)
        if original is not each and kind == "counted":
            row["duplicate_bytes"] += size_of(each)
        if revisit:
            row["saved_bytes"] += max(0, size_of(original) - size_of(each))
        if kind == "counted" or (revisit and each.status[0] in "2-"):
            url = each.host + each.path.lower()
            row["new_urls"] += url not in urls
            urls.add(url)
            items = {"urls": url, "hosts": each.host, "domains": each.value("domain")}
            for column, item in (items | {"payloads": each.digest}).items():
                sets[name, column] |= {item} - {"-"}
                row[column] = len(sets[name, column])
    return [(name, {column: rows[name][column] for column in COLUMNS}) for name in sorted(rows)]


def counted(text, question, read, memory=32 << 20):
    with open_workspace(memory) as space:
        source = Opened("x", [text.encode()]) if isinstance(text, str) else str(text)
        return read(count_figures([source], question, ScanOptions(jobs=1), space, Account()))


def rows_and_total(figures):
    return list(figures.rows()), figures.total()[0].numbers


RECORDS = made_up(900)
INDEX = "".join(map(Made.line, RECORDS))


@pytest.mark.parametrize("by", ["", *GROUPINGS, "host,year", "month,year", "year,status,mime"])
def test_figures_equal_a_plain_count(monkeypatch, by):
    question = Question(tuple(filter(None, by.split(","))), COLUMNS)
    expected = plain_count(RECORDS, question.by), plain_count(RECORDS, ())[0][1]
    assert counted(INDEX, question, rows_and_total) == expected
    with in_python():
        assert counted(INDEX, question, rows_and_total) == expected
    monkeypatch.setattr(sorting, "_BATCH_LINES", 3)  # so that every URL and payload is cut
    assert counted(INDEX, question, rows_and_total) == expected


@pytest.mark.parametrize("column", COLUMNS)
def test_each_column_alone(column):
    rows, _ = counted(INDEX, Question(("status",), (column,)), rows_and_total, memory=1000)
    expected = plain_count(RECORDS, ["status"])
    assert [row.numbers[column] for row in rows] == [row[column] for _, row in expected]


@pytest.mark.parametrize("top", [1, 5, 1000])
def test_top_keeps_the_rows_with_most_records(monkeypatch, top):
    monkeypatch.setattr(sorting, "_BATCH_LINES", 7)
    ranked = sorted(plain_count(RECORDS, ["month"]), key=lambda row: -row[1]["records"])
    found = counted(INDEX, Question(("month",), COLUMNS), lambda figures: [*figures.rows(top)])
    assert found == sorted(ranked[:top])


def test_workers_and_little_memory_change_nothing(tmp_path):
    (tmp_path / "big.cdx").write_text(INDEX * 70)
    command = "cdx-stats", "big.cdx", "--by=host,year", "--columns=" + ",".join(COLUMNS)
    alone = run(*command, "--format=json", "-j1", cwd=tmp_path)
    assert run(*command, "--format=json", "-j2", "--memory=4M", cwd=tmp_path).out == alone.out
    for row, (_, once) in zip(
        json.loads(alone.out), plain_count(RECORDS, ["host", "year"]), strict=True
    ):
        assert (row["bytes"], row["new_urls"]) == (70 * once["bytes"], once["new_urls"])


def test_the_account_is_the_summarisers(tmp_path):
    commands = ("cdx-summarize", "cdx-stats", "cdx-qa")
    for command in commands:
        run(command, "--stats", tmp_path / command, stdin=INDEX + "junk\n")
    assert len({(tmp_path / command).read_text() for command in commands}) == 1


DUCKDB = """
WITH web AS (
    SELECT *, time[:4] AS year, mime = 'warc/revisit' AS revisit, try_cast(size AS BIGINT) AS n,
        status LIKE '2__' OR (revisit AND status = '-') AS held,
        regexp_extract(lower(url), '://(?:www[0-9]*[.])?([^/:?]*)', 1) AS host
    FROM lines WHERE url LIKE 'http%' AND mime NOT IN ('text/dns', 'application/warc-fields')
), dated AS (SELECT *, min(year) FILTER (held) OVER (PARTITION BY key) AS since FROM web)
SELECT year, count(*), count(*) FILTER (held AND NOT revisit), count(*) FILTER (revisit),
    count(*) FILTER (status LIKE '3__' AND NOT revisit),
    count(*) FILTER (status SIMILAR TO '[45]..' AND NOT revisit),
    coalesce(sum(n), 0), count(*) - count(n),
    count(DISTINCT key) FILTER (held), count(DISTINCT key) FILTER (held AND year = since),
    count(DISTINCT host) FILTER (held), count(DISTINCT string_split(host, '.')[-2:]) FILTER (held)
FROM dated GROUP BY year ORDER BY year
"""


@pytest.mark.parametrize(
    "name",
    [
        *("cdx/pywb-iana.cdx", "cdx/pywb-dupes.cdx", "cdx/sopa-cdx11.cdx"),
        *("cdx/archiveit-1234.cdx", "cdx/archiveit-1326.cdx", "cdxj/pywb-index-2020.cdxj"),
        *("ia/ia7-dw.cdx", "ia/ia7-nasa.cdx", "ia/ia7-zew.cdx"),
        *("cc/cc-2021-43-berlin-de.cdxj", "cdxj/pywb-iana.cdxj", "cdxj/ukwa-epubs.cdxj"),
    ],
)
def test_real_indexes_give_duckdbs_figures(name):
    path, fields = real_files() / "indexes" / name, []
    for line in path.read_text().split("\n\n")[0].splitlines():  # without a resume key
        key, time, rest = line.split(" ", 2)
        if rest.startswith("{"):
            members = json.loads(rest)
            fields.append(
                [key, time, *(members.get(n, "-") for n in ("url", "mime", "status", "length"))]
            )
        elif key:
            words = rest.split()
            fields.append([key, time, *words[:3], words[6 if len(words) == 9 else 4]])
    database = duckdb.connect()
    names = ", ".join(
        f"unnest(?) AS {each}" for each in ("key", "time", "url", "mime", "status", "size")
    )
    database.execute(
        f"CREATE TABLE lines AS SELECT {names}", [*map(list, zip(*fields, strict=True))]
    )
    expected = [",".join(map(str, row)) for row in database.sql(DUCKDB).fetchall()]
    found = counted(path, Question(), lambda figures: b"".join(forms.as_csv(figures, None)))
    assert found.decode().splitlines()[1:] == expected


def test_outside_text_stays_text():
    index = (
        '- 20200101000000 {"url": "http://10.0.0.1/", '
        '"mime": "=a\\t\\\\<é", "status": "4 \\"x\\""}\n'
        '- 20200101000000 {"url": "http://", "status": "-9998"}\n'
    )
    command = "cdx-stats", "--by", "tld,status,mime", "--columns", "records"
    rows = list(csv.reader(io.StringIO(run(*command, "--format=csv", stdin=index).out)))
    assert rows[1:] == [["(none)", '4%20"x"', "'=a%09\\<é", "1"], ["(unknown)", "-9998", "-", "1"]]
    first = json.loads(run(*command, "--format=json", stdin=index).out)[0]
    assert first == {"tld": "(none)", "status": '4%20"x"', "mime": "=a%09\\<é", "records": 1}


def test_no_captures():
    assert (
        run("cdx-stats", "--by=none", "--columns=urls,bytes", "--format=csv").out
        == "urls,bytes\n0,0\n"
    )
    assert json.loads(run("cdx-stats", "--format=json").out) == []
    assert run("cdx-stats").out.splitlines()[-1].split()[:2] == ["Total", "0"]


def test_what_a_domain_is():
    index = as_index(pages("a.co.uk", 1) + pages("b.co.uk", 1))
    command = "cdx-stats", "--by=none", "--columns=domains", "--format=csv"
    usual = run(*command, stdin=index)
    assert usual.out == "domains\n1\n"
    assert "co.uk is a public suffix" in usual.err
    assert "co.uk is" in run("cdx-stats", "--by=domain", "--columns=bytes", stdin=index).err
    assert run(*command, "--aggregatehosts=publicsuffixlist", stdin=index).out == "domains\n2\n"


def test_the_table():
    index = as_index(
        pages("a.example", 4, time="20200105000000") + pages("a.example", 6, time="20210301000000")
    )
    index += Fetch("http://a.example/", time="20220601000000").cdx().replace(" 900 ", " - ")
    done = run("cdx-stats", "--columns", "records,bytes,urls", stdin=index)
    assert done.out == (
        "Year             Records   Share   Growth           Size  URLs\n"
        "---------------  -------  ------  -------  -------------  ----\n"
        "2020                   4   36.4%        –         3.6 kB     4\n"
        "2021                   6   54.5%   +50.0%         5.4 kB     6\n"
        "2022* (partial)        1    9.1%  -83.3%*        unknown     1\n"
        "---------------  -------  ------  -------  -------------  ----\n"
        "Total                 11  100.0%        –  at least 9 kB     7\n"
    )
    assert "2022 is only partly covered: the captures end on 2022-06-01" in done.err


def test_a_long_table_comes_in_pages_and_loses_no_row(monkeypatch):
    monkeypatch.setattr(table, "PAGE_ROWS", 10)
    text = counted(
        INDEX,
        Question(("month",), ("records",)),
        lambda figures: "".join(table.FigureTable(figures, None, Dates()).as_text()),
    )
    rows = [line.split() for line in text.splitlines() if line[:1].isdigit()]
    assert (len(rows), sum(int(row[1]) for row in rows), text.count("Month")) == (48, 900, 5)


@pytest.mark.parametrize(
    ("kind", "span", "asked", "expected"),
    [
        ("year", ["20200120", "20221205"], Dates(), []),
        ("year", ["20200301", "20221001"], Dates(), ["2020", "2022"]),
        ("year", ["20200110", "20221230"], Dates("20200110", "2022"), ["2020"]),
        ("quarter", ["20200401", "20200820"], Dates(), ["2020Q3"]),
        ("month", ["202002xx", "20200299"], Dates(), []),
    ],
)
def test_partly_covered_periods(kind, span, asked, expected):
    assert list(partly_covered(kind, span, asked)) == expected
