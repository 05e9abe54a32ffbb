"""Mishaps that no other test comes upon. Each must be said, and none may change a count."""

import os
import subprocess
import time

import pytest

from cdxtally import read_captures
from tests.samples import Sample, expected, parsed
from tests.support import environment, shell

ROW = '["20200101000000", "http://a.lu/", "200"]'
FILES = {
    "a.cdx": Sample().cdx7(),
    "empty": "",
    "failed.json": f'[["timestamp", "url", "status"], {ROW}]\n!incomplete no more\n',
    "deep.json": f'[["timestamp", "url", "status"], {"[" * 600}{"]" * 600}]',
    "zone": "$ORIGIN lu.\n$INCLUDE more\n???\nb IN NS ns.c.org.\n",
    "ours": "a.lu 2020 1 1\n",
}


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        ("cdx-summarize --files-from empty", 1, "empty: the list names no index"),
        ("mkdir d; cp a.cdx d; ln -s gone d/b.cdx; cdx-summarize d", 1, "d/b.cdx: No such file"),
        ("cdx-summarize failed.json", 1, "its producer failed"),
        ("cdx-summarize deep.json", 1, "nested deeper"),
        ("cdx-select -q a.cdx -o a.parquet; cdx-stats --input-format warc a.parquet", 1, "WARC"),
        ("cdx-sketch --merge --files-from empty -o s", 1, "the list names no sketch"),
        (
            "cdx-sketch -q a.cdx -o a; cdx-sketch -q --tld example a.cdx -o b; "
            "printf 'a\\nb\\n' | cdx-sketch --merge --files-from - -o c",
            0,
            "b: made with another --tld",
        ),
        ("cdx-gaps --format hosts ours zone | grep -qx b.lu", 0, "$INCLUDE is not followed"),
        ("cdx-gaps --format hosts ours zone", 0, "zone:3: no record in"),
        (
            "cdx-select --format parquet a.cdx failed.json > p; cdx-summarize p",
            1,
            "its producer failed",
        ),
    ],
)
def test_it_is_said(tmp_path, script, status, message):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert message in shell(script, cwd=tmp_path, status=status).err


def test_an_open_quote_costs_one_row_of_a_table(tmp_path):
    rows = ['"http://a.lu/1', '"http://a.lu/2\t3"', "http://a.lu/4"]
    text = "url,timestamp,status\n" + "".join(f"{url},20200101000000,200\n" for url in rows)
    (tmp_path / "a").write_text(text)
    urls = [capture.url for capture in read_captures(tmp_path / "a")]
    assert urls == ["http://a.lu/2%093", "http://a.lu/4"]


def test_a_pipe_that_does_not_block_is_waited_for():
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    pipes = {"stdin": reading, "stdout": subprocess.PIPE, "env": environment()}
    with subprocess.Popen(["cdx-summarize", "-q"], **pipes) as job:
        for _ in range(10):
            os.write(writing, Sample().cdx7().encode())
            time.sleep(0.05)
        os.close(writing)
        os.close(reading)
        assert parsed(job.stdout.read().decode()) == expected([Sample()] * 10)
