"""Inputs that fail or change while cdx-select works, and more of them than can be open."""

import pyarrow.parquet as pq
import pytest

from cdxtally.select import parquet, presorted
from tests.samples import Sample, some_samples

LINES = sorted(map(Sample.cdxj, some_samples(6000)))


def test_a_failed_run_leaves_no_parquet_that_opens(command, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 10_000)
    monkeypatch.setattr(parquet, "_WRITE_SIZE", 1000)
    (tmp_path / "a").write_text("".join(LINES) + "!incomplete no more\n")
    with open("out", "wb") as stream:
        command(f"select a --format parquet -o /dev/fd/{stream.fileno()}", status=1)
    assert (tmp_path / "out").read_bytes().count(b"PAR1") == 1
    with pytest.raises(ValueError, match="magic bytes"):
        pq.read_table("out")


def test_sorted_files_beyond_the_budget_are_sorted_like_any(command, tmp_path, monkeypatch):
    monkeypatch.setattr(presorted, "_LEAST_MEMORY", 0)
    for at in range(3):
        (tmp_path / str(at)).write_text("".join(LINES[at::3]))
    done = command("select --sort --keep-going --memory 12M 0 gone 1 2", status=3)
    assert done.out.splitlines(keepends=True) == LINES


def test_a_sorted_file_that_changes_before_it_is_merged(command, tmp_path, monkeypatch):
    def spoiling(found):
        (tmp_path / "a").write_text("".join(LINES[::-1]) * 2)
        return [found]

    (tmp_path / "a").write_text("".join(LINES))
    monkeypatch.setattr(presorted, "_in_series", spoiling)
    assert "a: it changed while it was read" in command("select --sort a -o out", status=1).err
