import gzip
import io
import json
from datetime import date

import pyarrow.parquet
import pytest
import requests

from mime_counter import KEYS
from tests.network.test_bulk import Search
from tests.servers import serve
from tests.support import ROOT, run

SUMMARY = """\
b.example {"2021": {"n_html": 2, "n_total": 2, "s_total": 20}, "2019": {"n_total": 1}}
192.0.2.7 {"2020": {"n_pdf": 1, "n_total": 1, "s_total": 9007199254740993}, "2022": {}}
b.example {"2021": {"n_total": 3, "s_total": 5}}
"""


def row(host, tld, period, month=None, archive=None, **counters):
    day = f"{period[:4]}-{month or 1:02}-01"
    names = {"host": host, "tld": tld, "archive": archive, "period": period}
    calendar = {"year": int(period[:4]), "month": month, "date": day}
    return {**names, **calendar, **dict.fromkeys(KEYS, 0), **counters}


ROWS = [
    row("192.0.2.7", None, "2020", n_pdf=1, n_total=1, s_total=2**53 + 1),
    row("b.example", "example", "2019", n_total=1),
    row("b.example", "example", "2021", n_html=2, n_total=5, s_total=25),
]


def exported(form, *words, **options):
    """The rows that a format ends up with, as JSON would give them."""
    if form == "elasticsearch":
        with serve(search := Search()) as url:
            run("cdx-export", "--url", url, *words, **options)
        return list(search.stored.values())
    output = run("cdx-export", "--format", form, *words, **options).stdout
    if form == "jsonl":
        return list(map(json.loads, output.splitlines()))
    rows = pyarrow.parquet.read_table(io.BytesIO(output)).to_pylist()
    return [{**each, "date": each["date"] and date.isoformat(each["date"])} for each in rows]


@pytest.fixture(params=["jsonl", "parquet", "elasticsearch"])
def form(request):
    return request.param


def test_one_row_for_each_host_and_period(form):
    rows = exported(form, stdin=SUMMARY)
    assert rows == ROWS
    assert list(rows[0]) == list(ROWS[0])


def test_files_add_up_unless_their_labels_differ(form, tmp_path):
    (tmp_path / "s").write_text('a.test {"202003": {"n_total": 1}}\n')
    assert exported(form, "s", "x=s", "y z=s", "x=s", "s", "s", cwd=tmp_path) == [
        row("a.test", "test", "202003", 3, archive, n_total=count)
        for archive, count in ((None, 3), ("x", 2), ("y z", 1))
    ]


def test_odd_hosts_and_periods_survive(form):
    hosts = ['"quoted', "NULL", "back\\slash.test", "localhost", "nan", "ü.test"]
    summary = "".join(f'{host} {{"200713": {{"n_total": 1}}}}\n' for host in hosts)
    rows = exported(form, stdin=summary + 'z.test {"0": {"n_total": 1}}\n')
    calendar = {each["host"]: (each["period"], each["year"], each["date"]) for each in rows}
    assert calendar == {**dict.fromkeys(hosts, ("200713", 2007, None)), "z.test": ("0", None, None)}


def test_an_empty_summary_has_no_rows(form):
    assert exported(form) == []


def test_months_and_hosts_can_be_added_up():
    summary = 'x.a.test {"202001": {"n_total": 1}}\ny.a.test {"202012": {"n_total": 2}}\n'
    rows = exported("jsonl", "--yearly", "--aggregatehosts", "lvl2", stdin=summary)
    assert rows == [row("a.test", "test", "2020", n_total=3)]


def test_parquet_beyond_one_row_group_and_beyond_memory(tmp_path):
    summary = "".join(f'h{n}.test {{"2020": {{"n_total": {n + 1}}}}}\n' for n in range(70_000))
    run("cdx-export", "--memory", "1M", "-o", tmp_path / "a.parquet", stdin=summary)
    file = pyarrow.parquet.ParquetFile(tmp_path / "a.parquet")
    assert file.num_row_groups > 1
    columns = file.read().to_pydict()
    counts = dict(zip(columns["host"], columns["n_total"], strict=True))
    assert counts == {f"h{n}.test": n + 1 for n in range(70_000)}


def test_jsonl_is_the_default_and_is_compressed_by_its_ending(tmp_path):
    done = run("cdx-export", "-o", tmp_path / "a.jsonl.gz", stdin=SUMMARY)
    text = gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes())
    assert list(map(json.loads, text.splitlines())) == ROWS
    assert "3 rows written" in done.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f'c.test {{"2020": {{"s_total": {2**63}}}}}\n', "c.test: a counter does not fit"),
        ('c.test {"2020": {"n_to', "<stdin>:4: damaged"),
    ],
)
def test_a_failure_leaves_the_old_file(tmp_path, line, message):
    (target := tmp_path / "a.parquet").write_text("old")
    done = run("cdx-export", "-o", target, stdin=SUMMARY + line, status=1)
    assert message in done.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_loading_again_adds_nothing_and_every_field_is_mapped():
    with serve(search := Search()) as url:
        for _ in range(2):
            run("cdx-export", "--format", "elasticsearch", "--url", url, stdin=SUMMARY)
    assert list(search.stored) == ["192.0.2.7 2020", "b.example 2019", "b.example 2021"]
    assert list(search.mappings["/cdxtally"]["properties"]) == list(ROWS[0])


def test_one_refused_item_fails_the_load():
    with serve(Search({"b.example 2019": [400]})) as url:
        done = run("cdx-export", "--url", url, stdin=SUMMARY, status=1)
    assert "'b.example 2019' was refused" in done.err


def test_a_damaged_summary_loads_nothing():
    with serve(search := Search()) as url:
        run("cdx-export", "--url", url, stdin=SUMMARY + "junk\n", status=1)
    assert not search.sent


@pytest.mark.parametrize(
    "words",
    [
        "--format elasticsearch",
        "--url no-scheme",
        "--url http://server.invalid -o a",
        "--url http://server.invalid --format jsonl",
        "--index a",
        "s -o s",
    ],
)
def test_options_that_do_not_fit(tmp_path, words):
    (tmp_path / "s").write_text(SUMMARY)
    assert len(run("cdx-export", *words.split(), cwd=tmp_path, status=2).err.splitlines()) == 1


def test_a_real_opensearch(opensearch, tmp_path):
    url, index = opensearch
    run("cdx-summarize", ROOT / "examples/indexes/national.cdx", "-o", tmp_path / "a")
    many = "".join(f'h{n}.test {{"2020": {{"n_total": 2}}}}\n' for n in range(12_000))
    (tmp_path / "b").write_text(f'{many}{SUMMARY}{"x" * 600}.test {{"0": {{"n_total": 1}}}}\n')
    rows = exported("jsonl", "ours=a", "other=b", cwd=tmp_path)
    for _ in range(2):
        run("cdx-export", "--url", url, "--index", index, "ours=a", "other=b", cwd=tmp_path)

    def ask(route, **body):
        response = requests.post(f"{url}/{index}/{route}", json=body or None, timeout=120)
        response.raise_for_status()
        return response.json()

    ask("_refresh")
    assert ask("_count")["count"] == len(rows)
    by_year = {"field": "date", "calendar_interval": "year", "format": "yyyy"}
    sums = {"years": {"date_histogram": by_year, "aggs": {"n": {"sum": {"field": "n_total"}}}}}
    years = ask("_search", query={"term": {"archive": "ours"}}, aggs=sums)["aggregations"]["years"]
    assert [year["key_as_string"] for year in years["buckets"]] == list(map(str, range(2017, 2025)))
    assert sum(year["n"]["value"] for year in years["buckets"]) == 591
    [hit] = ask("_search", query={"term": {"host": "192.0.2.7"}})["hits"]["hits"]
    assert hit["_source"] == {**ROWS[0], "archive": "other"}

    too_large = f'c.test {{"2020": {{"s_total": {2**70}}}}}\n'
    done = run("cdx-export", "--url", url, "--index", index, stdin=too_large, status=1)
    assert "'c.test 2020' was refused" in done.err


def test_a_failed_write_of_parquet_is_one_line():
    text = 'a.lu {"2020": {"n_total": 1}}\n'
    done = run("cdx-export", "--format", "parquet", "-o", "/dev/full", stdin=text, status=1)
    assert done.err.count("\n") == 1
    assert "No space left" in done.err
