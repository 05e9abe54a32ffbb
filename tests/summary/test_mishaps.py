"""Rare states of summaries, their descriptions and their ledgers."""

import errno
import json
import os
from pathlib import Path

import pytest

from cdxtally.captures.containers import Opening
from cdxtally.summary import description, merging
from cdxtally.summary.updates import adding, arrivals
from cdxtally.urls import suffixes
from tests.compare.making import line, summary, write
from tests.samples import Sample, expected, some_samples, zipped
from tests.servers import serve
from tests.sources.fakes import OutbackCDX
from tests.support import shell
from tests.twins import in_python

A, B = some_samples(30, 1), some_samples(30, 2)


def edit(name, **changes):
    Path(name).write_text(json.dumps(json.loads(Path(name).read_text()) | changes))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (zipped({"xl/workbook.xml": ""}), "a ZIP file; unpack it"),
        ("bytes,host,captures\n1,a.lu,2,3\n", "a:2: damaged totals line, it has more columns"),
        ('a.lu,1,2\n"b.lu",1,\r2\n', "a:2: damaged totals line"),
    ],
    ids=range(3),
)
def test_totals_that_are_refused(command, tmp_path, text, said):
    write(tmp_path, a=text)
    assert said in command("overlap -noyear a", status=1).err


@pytest.mark.parametrize("step", [1, -1])
def test_a_big_summary_is_merged_without_room_for_a_copy(command, tmp_path, monkeypatch, step):
    rows = {f"h{number:05}.lu": {2020: 1} for number in range(3000)}
    low, high = (summary(dict(half)) for half in (list(rows.items())[:9], list(rows.items())[9:]))
    write(tmp_path, a=(" " * 600_000 + "\n").join(["", "", *[low, high][::step]]))
    monkeypatch.setattr(merging, "_has_room", lambda *_: False)
    assert command("totals a --memory 1M").out == "".join(f"{host} 2020 1 10\n" for host in rows)


def test_cutting_rows_warns_of_a_shared_suffix(command, tmp_path):
    write(tmp_path, a=summary({"bbc.co.uk": {2020: 1}}))
    assert "co.uk is a public suffix" in command("combine a --aggregatehosts lvl2").err


@pytest.mark.parametrize("reader", ["overlap", "gaps"])
def test_descriptions_that_disagree(command, tmp_path, monkeypatch, reader):
    write(tmp_path, index=line(1))
    command("summarize index -o full --describe A --fullhost")
    command("summarize index -o two --describe B")
    assert "full is described as having rows of whole hosts" in command(f"{reader} full two").err
    for version in "12":
        monkeypatch.setattr(suffixes, "list_version", version.__str__)
        command(f"summarize index -o {version} --describe C --aggregatehosts publicsuffixlist")
    said = command(f"{reader} --aggregatehosts publicsuffixlist 1 2").err
    assert "1 and 2 were made with different versions" in said


def test_a_description_of_another_kind_or_out_of_reach(command, tmp_path, monkeypatch, capfd):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    write(tmp_path, index=line(1))
    for name in "ab":
        command(f"summarize index -o {name} --describe A")
    edit("a.about.json", format="another")
    assert description.read_description("a") is None
    monkeypatch.setattr(description, "open", refuse, raising=False)
    assert description.read_description("b") is None
    said = capfd.readouterr().err
    assert "a.about.json is not used: it is damaged" in said
    assert "b.about.json is not used: Permission denied" in said


def test_an_empty_server_draws_a_warning(command):
    with serve(OutbackCDX({"demo": []})) as url:
        assert "no captures found" in command("outbackcdx", url).err


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cdxtally-ledger", "another"),
        ("lvl2", "lvl3"),
        ('"filters": {}', '"filters": {"tld": [1]}'),
        ('"filters": {}', '"filters": {"hosts-from": {}}'),
    ],
)
def test_a_ledger_that_is_json_but_damaged(nightly, old, new):
    nightly.write(a=A)
    nightly("a")
    Path("total.ledger").write_text(Path("total.ledger").read_text().replace(old, new))
    assert "the ledger is damaged" in nightly("--remove", "a", status=1)


def test_a_new_suffix_list_is_told_once(nightly):
    nightly.write(a=A)
    nightly(*(words := ["a", "--aggregatehosts", "publicsuffixlist"]))
    edit("total.ledger", suffix_list_version="0.1")
    assert "the suffix list has changed from 0.1" in nightly(*words)
    assert "suffix list" not in nightly(*words)


def test_the_copy_of_a_refused_batch_is_left_out_too(nightly):
    nightly.write(a=A, grown=A + B, again=A + B)
    nightly("a")
    assert "again: a copy of grown" in nightly("--keep-going", "grown", "again", status=3)
    assert nightly.total == expected(A)


def test_a_long_batch_that_has_grown(nightly):
    many = some_samples(12_000)
    nightly.write(a=many, grown=many + B)
    nightly("a")
    assert Path("a").stat().st_size > Opening().chunk_size
    assert "has grown" in nightly("grown", status=1)


def test_a_batch_that_counts_nothing_comes_and_goes(nightly):
    nightly.write(a=A, errors=[Sample(status="404")])
    nightly("a", "errors")
    assert "removed 1 batch, 0 captures" in nightly("--remove", "errors")
    assert nightly.total == expected(A)


def test_a_batch_that_changes_between_its_readings(nightly, monkeypatch):
    nightly.write(a=A)
    count = adding._count
    monkeypatch.setattr(adding, "_count", lambda *given: nightly.write(a=B) or count(*given))
    assert "a: the file changed while it was read" in nightly("a", status=1)
    assert not Path("total").exists()


def test_a_batch_that_vanishes_once_it_was_found(nightly, monkeypatch):
    nightly.write(a=A)
    monkeypatch.setattr(arrivals, "stamp", lambda path: os.stat("gone"))
    assert "a: No such file" in nightly("a", status=1)


def test_a_batch_that_cannot_be_read_is_not_removed(nightly):
    nightly.write(a=A)
    nightly("a")
    Path("cut.gz").write_bytes(b"\x1f\x8b\x08")
    assert "cut.gz: the gzip data is cut off" in nightly("--remove", "cut.gz", status=1)
    assert "not a capture index" in nightly("--remove", "a", "--format", "cdxj", status=1)
    assert nightly.total == expected(A)


def test_removing_with_standard_input_closed(nightly):
    nightly.write(a=A, b=B)
    nightly("a", "b")
    assert "standard input" not in shell("cdx-summarize --update total --remove a <&-").err
    assert nightly.total == expected(B)


def test_an_adopted_summary_brings_its_account(command, nightly):
    nightly.write(a=A, b=B)
    command("summarize a -o total --describe Ours")
    nightly("--adopt", "b")
    assert description.read_description("total").account["read"] == len(A + B)


def test_parquet_is_exported_alike_without_the_c(command, tmp_path):
    write(tmp_path, a=summary({"a.lu": {2020: 7}}))
    command("export a -o c.parquet")
    with in_python():
        command("export a -o python.parquet")
    assert Path("c.parquet").read_bytes() == Path("python.parquet").read_bytes()
