"""Wrong options and damaged input: one line that says what to do, or one row, and nothing lost."""

import gzip
import hashlib
import os
import re
import sqlite3
import struct
import zipfile

import pytest

from cdxtally.apps.changes.archives import captures
from cdxtally.apps.changes.comparing import compare
from cdxtally.apps.changes.scanning import crawls
from tests.changes.archives import (
    article,
    as_bytes,
    change_index,
    crawl,
    events,
    export_files,
    exports,
    response,
    scan,
    write,
    write_folder,
    write_zip,
)

OLD, NEW = {"/a": article("a", "Ten wells.")}, {"/a": article("a", "Two wells.")}


@pytest.fixture
def sites(tmp_path, monkeypatch):
    """Two folders of pages, `old` and `new`, in the working folder."""
    monkeypatch.chdir(tmp_path)
    for name, pages in (("old", OLD), ("new", NEW)):
        write_folder(tmp_path / name, {"a.html": as_bytes(pages["/a"]), "sub/b.html": b"<p>Bay"})
    return "old", "new"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("scan old new --out-dir out --from 2020", 2, "need dates"),
        ("scan old new --out-dir out --domain agency.example", 2, "give --url"),
        ("scan old new --out-dir out --url agency.example", 2, "must start with http"),
        ("scan old/a.html --out-dir out --input-format pages", 1, "old/a.html: not a folder"),
        ("scan old new --out-dir old/a.html", 1, "old/a.html: not a folder"),
        ("diff - -", 2, "only one version"),
        ("diff old/a.html new/a.html --snippet -1", 2, "must not be negative"),
        ("diff old/a.html new/a.html --format html --html 0", 2, "leaves nothing"),
        ("serve nowhere", 1, "nowhere: no such folder"),
    ],
)
def test_wrong_options(sites, command, words, status, message):
    assert message in command(f"changes {words}", status=status).err


def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(
    tmp_path, sites, monkeypatch, capsys
):
    scandir = os.scandir

    def refusing(path):
        if path == os.path.join("new", "sub"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    scan(tmp_path, *sites, status=1)
    assert "new/sub: " in capsys.readouterr().err


def test_a_file_that_cannot_be_read_costs_one_row(tmp_path, sites, monkeypatch):
    file_digest = hashlib.file_digest

    def failing(file, name):
        if file.name == os.path.join("new", "sub", "b.html"):
            raise OSError(5, "Input/output error")
        return file_digest(file, name)

    monkeypatch.setattr(hashlib, "file_digest", failing)
    assert events(scan(tmp_path, *sites)) == {"/a.html": "changed", "/sub/b.html": "unreadable"}


def test_a_file_that_goes_during_the_scan_costs_one_row(tmp_path, sites, monkeypatch):
    monkeypatch.setattr(crawls, "find_strays", lambda catalog: os.unlink("new/a.html"))
    (row,) = scan(tmp_path, *sites)
    assert "the stored copy cannot be read" in row["reasons"]


def test_a_fault_in_a_parser_costs_one_row(tmp_path, sites, monkeypatch):
    monkeypatch.setattr(compare, "read_page", lambda *_: [][0])
    (row,) = scan(tmp_path, *sites)
    assert row["significant"] == "true" and "not compared: IndexError" in row["reasons"]


def test_a_full_disk_names_the_option(tmp_path, sites, monkeypatch, capsys):
    def fill(catalog):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(crawls, "find_strays", fill)
    scan(tmp_path, *sites, status=1)
    assert "disk is full; free some space, or choose another --tmp-dir" in capsys.readouterr().err


def test_wgets_own_files_are_no_pages(tmp_path):
    for name in ("old", "new"):
        files = ("wget-log", "agency.example/a.html.orig", "agency.example/.listing")
        pages = {"agency.example/a.html": b"<p>Bay", **dict.fromkeys(files, name.encode())}
        write_folder(tmp_path / name, pages)
    assert scan(tmp_path, tmp_path / "old", tmp_path / "new") == []


def test_a_damaged_zip_in_a_folder_is_reported(tmp_path, sites, capsys):
    write(tmp_path / "new/export.zip", b"PK\3\4 and no more")
    scan(tmp_path, "new", status=1)
    assert "export.zip: the zip is damaged" in capsys.readouterr().err


def test_a_zip_as_other_tools_pack_it(tmp_path):
    """With macOS's shadows, an index that was renamed, and a name in the encoding of DOS."""
    files = export_files(9, NEW)
    index = next(name for name in files if name.endswith(".xml"))
    files[f"{os.path.dirname(index)}/index.xml"] = files.pop(index)
    path = write_zip(tmp_path / "b.zip", {**files, f"__MACOSX/{index}": b"\0\5", "caf#": b""})
    write(path, path.read_bytes().replace(b"caf#", b"caf\x82"))
    assert events(scan(tmp_path, *exports(tmp_path, OLD), path)) == {"/a": "changed"}


def test_an_index_without_dates(tmp_path, capsys):
    files = change_index(export_files(2, OLD), lambda xml: re.sub(rb"timestamp=.{21}", b"", xml))
    index = next(body for name, body in files.items() if name.endswith(".xml"))
    scan(tmp_path, write(tmp_path / "index.xml", index), status=1)
    assert "/a has no date; write it as" in capsys.readouterr().err


@pytest.mark.parametrize("cause", ["is larger than the zip says", "is damaged (Error"])
def test_a_zip_entry_that_does_not_inflate_as_listed(tmp_path, cause):
    old, new = exports(tmp_path, OLD, NEW)
    data = bytearray(new.read_bytes())
    with zipfile.ZipFile(new) as archive:
        start = 30 + len(archive.namelist()[0])
        size_field = archive.start_dir + 24
    if "larger" in cause:
        struct.pack_into("<L", data, size_field, 10)
    else:
        data[start] = 0xFF  # no kind of Deflate block
    (row,) = scan(tmp_path, old, write(new, data))
    assert row["event"] == "unreadable" and cause in row["reasons"]


@pytest.mark.parametrize("as_a_whole", [False, True])
def test_a_body_that_cannot_be_decoded(tmp_path, as_a_whole):
    damaged = gzip.compress(as_bytes(NEW["/a"]))[:10] + b"\xff" * 50
    options = {"gzip": not as_a_whole, "Content_Encoding": "gzip"}
    data = crawl("2017-01-02", OLD, gzip=not as_a_whole) + b"".join(
        response(path, "2017-01-09", damaged, **options) for path in ("/a", "/b")
    )
    data += response("/gone", "2017-01-02", article("gone"), gzip=not as_a_whole)
    rows = scan(tmp_path, write(tmp_path / "w", gzip.compress(data) if as_a_whole else data))
    assert events(rows) == {"/a": "unreadable", "/b": "added", "/gone": "removed"}
    assert sum("(not read: " in row["reasons"] for row in rows) == 1


def test_a_record_with_an_impossible_date_is_still_compared(tmp_path):
    data = crawl("2017-01-02", OLD) + crawl("2017-02-31", NEW)
    assert events(scan(tmp_path, write(tmp_path / "w.warc.gz", data))) == {"/a": "changed"}


def test_the_archives_digest_stands_for_the_rest_of_a_huge_file():
    def digest(listed):
        capture = captures.StoredCapture("", "", listed, None)
        return captures.hold(iter(lambda: b"endless", None), capture, limit=100).digest

    assert digest("a") == digest("a") != digest("b")
