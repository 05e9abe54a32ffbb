"""read_table, with the libraries that take it."""

import re
from collections import Counter

import duckdb
import pandas
import polars
import pyarrow.parquet as pq
import pytest

import cdxtally
from cdxtally.select import tables
from tests.samples import Sample, some_samples
from tests.select.running import selected
from tests.support import ROOT, shell

SAMPLES = some_samples(6000)


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BATCH_BYTES", 20 << 10)
    (path := tmp_path / "index").write_text("".join(map(Sample.cdx11, SAMPLES)))
    return path


def test_three_libraries_agree(index):
    def pdfs():
        return cdxtally.read_table(index, mime="pdf", start=2019, counted=True)

    expected = Counter()
    for each in SAMPLES:
        if each.mime == "application/pdf" and each.date >= "2019" and each.status != "404":
            expected[int(each.date[:4])] += each.size
    frame = pdfs().read_pandas()
    assert isinstance(frame, pandas.DataFrame)
    assert frame.groupby(frame.timestamp.dt.year).length.sum().to_dict() == expected
    years = polars.DataFrame(pdfs()).group_by(polars.col("timestamp").dt.year())
    assert dict(years.agg(polars.sum("length")).rows()) == expected
    with duckdb.connect() as database:
        database.register("captures", pdfs())
        query = "SELECT year(timestamp), sum(length) FROM captures GROUP BY ALL"
        assert dict(database.sql(query).fetchall()) == expected


def test_it_streams_what_parquet_holds(index, tmp_path):
    whole = pq.read_table(selected(tmp_path, index, form="parquet"))
    assert cdxtally.read_table([index]).read_all() == whole
    (tmp_path / "bad").write_text("no index\n")
    reader = cdxtally.read_table([index, tmp_path / "bad"])
    assert 0 < len(reader.read_next_batch()) < len(SAMPLES)
    with pytest.raises(cdxtally.InputError, match="bad"):
        reader.read_all()


def test_mistakes_fail_at_the_call(index):
    with pytest.raises(cdxtally.InputError, match="gone"):
        cdxtally.read_table(index.with_name("gone"))
    with pytest.raises(TypeError, match="tlds"):
        cdxtally.read_table(index, tlds="lu")
    with pytest.raises(ValueError, match="include"):
        cdxtally.read_table(index, include="status")


def test_public_keys():
    assert cdxtally.url_key("https://www.A.lu:443/x/?b&a") == "a.lu/x?a&b"
    assert cdxtally.url_key("-", "lu,a)/x") == cdxtally.url_key("a.lu/x") == "a.lu/x"


def test_the_recipes_run(tmp_path, monkeypatch, capfd):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for code in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/library.md").read_text()):
        exec(code, {})
    printed = capfd.readouterr().out
    assert ".pdf" in printed and "Region(archives=(0, 1)" in printed
    recipes = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/select.md").read_text())
    done = shell("set -e\n" + "".join(each for each in recipes if "examples/" in each))
    assert "records written" in done.err
    assert " 0 records written" not in done.err
