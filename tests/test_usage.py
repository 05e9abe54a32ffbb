"""Flags that are wrong, or do not fit together, get one line that says what to do."""

import os
import shlex

import pytest

from tests.samples import Sample

SERVER = "http://127.0.0.1:9"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("summarize --encoding rot13 a", "not a text encoding"),
        (f"outbackcdx {SERVER} --collection ..", "not a collection's name"),
        ("csv -outsep '' a", "must not be empty"),
        ("overlap --by url --aggregatehosts lvl2 a b", "--aggregatehosts is for hosts"),
        ("gaps a a.about.json", "give another archive"),
        ("gaps --by url --per-domain 1 --format domains a b", "not --format domains"),
        ("gaps --strict a b", "need --by url"),
        ("qa --against -", "only one of the two"),
        ("report - b=-", "standard input is named twice"),
        ("select --include revisit a", "--include goes with --counted"),
        ("select --format parquet a -o a.gz", "compressed inside"),
        ("select --format parquet a", "not for a terminal"),
        ("export --format parquet a", "not for a terminal"),
        ("sketch a", "a sketch is binary"),
        ("lookup serve a --port 65536", "not a port"),
    ],
)
def test_wrong_usage(command, tmp_path, monkeypatch, line, said):
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    for name in ("a", "b", "a.about.json"):
        (tmp_path / name).write_text(Sample().cdx7())
    done = command(*shlex.split(line), status=2)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert said in done.err


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("summarize a --tmp-dir gone", "gone: no such folder"),
        ("summarize a --update gone/total", "its folder does not exist"),
    ],
)
def test_a_missing_folder(command, tmp_path, line, said):
    (tmp_path / "a").write_text(Sample().cdx7())
    assert said in command(line, status=1).err
