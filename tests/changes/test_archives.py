"""Every kind of archive gives the same rows, and a bad one is contained."""

import bz2
import gzip
import zipfile
import zlib

import brotli
import pytest

from tests.changes.archives import (
    FOLDER,
    article,
    change_index,
    crawl,
    events,
    export_files,
    exports,
    read_rows,
    response,
    scan,
    write,
    write_folder,
    write_zip,
)
from tests.support import real_files, run

OLD = {"/": article("home"), "/año": article("a", "Ten wells."), "/r.pdf": b"%PDF-1 one" * 99}
NEW = {"/": article("home"), "/año": article("a", "Two wells."), "/r.pdf": b"%PDF-1 one" * 98}
EXPECTED = ["the file's hash changed", "“Ten wells.” became “Two wells.”"]


def reasons(rows):
    return sorted(row["reasons"] for row in rows)


def warc(gzip):
    return crawl("2020-01-01", OLD, gzip=gzip) + crawl("2020-02-01", NEW, gzip=gzip)


def both_exports():
    return export_files(2, OLD) | export_files(9, NEW)


def wacz(path, name, data, compression):
    return write_zip(path, {"datapackage.json": b"{}", name: data, "z": b"WARC/1.0"}, compression)


def zip64(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 9)
        write_zip(path, both_exports())
    with zipfile.ZipFile(path) as archive:
        assert archive.infolist()[-1].extra
    return path


ARCHIVES = {
    "zip64": zip64,
    "zip": lambda path: write_zip(path, both_exports()),
    "stored zip": lambda path: write_zip(path, both_exports(), zipfile.ZIP_STORED),
    "zip from Windows": lambda path: write_zip(
        path, {name.replace("/", "\\"): body for name, body in both_exports().items()}
    ),
    "folder": lambda path: write_folder(path, both_exports()),
    "folder of zips": lambda path: (path.mkdir(), exports(path, OLD, NEW)) and path,
    "warc": lambda path: write(path, warc(False)),
    "warc.gz": lambda path: write(path, warc(True)),
    "warc gzipped whole": lambda path: write(path, gzip.compress(warc(False))),
    "warc.bz2": lambda path: write(path, bz2.compress(warc(False))),
    "wacz": lambda path: wacz(path, "archive/a.warc.gz", warc(True), zipfile.ZIP_STORED),
    "plain wacz": lambda path: wacz(path, "archive/a.warc", warc(False), zipfile.ZIP_STORED),
    "deflated wacz": lambda path: wacz(path, "archive/a.warc.gz", warc(True), zipfile.ZIP_DEFLATED),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_every_kind_of_archive(tmp_path, kind):
    assert reasons(scan(tmp_path, ARCHIVES[kind](tmp_path / "archive"))) == EXPECTED


@pytest.mark.parametrize("kind", ["zip", "warc.gz"])
def test_a_pipe(tmp_path, kind):
    data = ARCHIVES[kind](tmp_path / "archive").read_bytes()
    run("cdx-changes", "scan", "-", "-j", 2, "--out-dir", tmp_path, stdin=data)
    assert reasons(read_rows(tmp_path)) == EXPECTED


def test_an_export_pairs_with_a_warc(tmp_path):
    later = write(tmp_path / "a.warc.gz", crawl("2020-02-01", NEW))
    assert reasons(scan(tmp_path, *exports(tmp_path, OLD), later)) == EXPECTED


@pytest.mark.parametrize(
    "save",
    [
        lambda xml: b"\xef\xbb\xbf\n" + xml.replace(b"\n", b"\r\n"),
        lambda xml: xml.decode().encode("utf-16"),
        lambda xml: xml.decode().encode("cp1252"),
        lambda xml: xml.replace(b' timestamp="09-01-2017 06:22 PM"', b""),
        lambda xml: xml.replace(b" hash=", b" other="),
    ],
)
def test_an_index_saved_another_way(tmp_path, save):
    files = export_files(2, OLD) | change_index(export_files(9, NEW), save)
    assert reasons(scan(tmp_path, write_zip(tmp_path / "a.zip", files))) == EXPECTED


def test_equal_hashes_are_not_read(tmp_path):
    indexes = {name: body for name, body in both_exports().items() if name.endswith(".xml")}
    rows = scan(tmp_path, write_zip(tmp_path / "a.zip", indexes))
    assert events(rows) == {"/año": "unreadable", "/r.pdf": "unreadable"}


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


@pytest.mark.parametrize(
    ("encode", "headers"),
    [
        (gzip.compress, {"Content_Encoding": "gzip"}),
        (zlib.compress, {"Content_Encoding": "deflate"}),
        (lambda body: zlib.compress(body, wbits=-15), {"Content_Encoding": "deflate"}),
        (brotli.compress, {"Content_Encoding": "br"}),
        (lambda body: body, {"Content_Encoding": "br", "Transfer_Encoding": "chunked"}),
        (
            lambda body: chunked(gzip.compress(body)),
            {"Content_Encoding": "gzip", "Transfer_Encoding": "Chunked"},
        ),
    ],
)
def test_encoded_bodies(tmp_path, encode, headers):
    padding = "<!--" + "long " * 60_000 + "-->"
    new = encode(article("a", f"{padding}Two wells.").encode())
    records = response("/", "2020-01-01", OLD["/año"]), response("/", "2020-02-01", new, **headers)
    assert reasons(scan(tmp_path, write(tmp_path / "a.warc.gz", *records))) == EXPECTED[1:]


def test_a_revisit_stands_for_its_original(tmp_path):
    records = [
        response("/copy", "2019-01-01", NEW["/año"]),
        response("/", "2020-01-01", OLD["/año"]),
        response("/", "2020-02-01", "", "304 Not Modified"),
        response("/", "2020-03-01", OLD["/año"], revisit=True),
        response("/", "2020-04-01", NEW["/año"], revisit=True),
        response("/", "2020-05-01", "held elsewhere", revisit=True),
    ]
    rows = scan(tmp_path, write(tmp_path / "a.warc.gz", *records), "--from", "2020")
    assert [(row["old_date"][:7], row["reasons"]) for row in rows] == [
        ("2020-03", EXPECTED[1]),
        ("2020-04", "not compared: a revisit whose original is in none of the archives"),
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda: "<html><p>" + "word " * 3_000_000, "larger than 10 MB"),
        (lambda: "<html>" + "<div>" * 100_000, "nested too deeply"),
        (lambda: "<p>" + "".join(f"<b a={n}>" for n in range(900)) + "<p>x" * 9000, "nested"),
        (lambda: "<p " + " ".join(f"a{n}=1" for n in range(9000)) + ">", "attributes"),
        (lambda: "<html>" + "<p>x" * 60_000, "paragraphs"),
        (lambda: "<html>" + "<br>" * 400_001, "400000 tags"),
    ],
)
def test_a_monstrous_page_costs_one_row(tmp_path, body, cause):
    rows = scan(tmp_path, *exports(tmp_path, OLD, NEW | {"/": body()}))
    assert events(rows) == {"/": "unreadable", "/año": "changed", "/r.pdf": "changed"}
    assert cause in rows[-1]["reasons"]


def test_many_closed_elements_are_not_deep_nesting(tmp_path):
    body = "<p>" + "".join(f"<b class={n}>x</b> " for n in range(1500))
    assert events(scan(tmp_path, *exports(tmp_path, OLD, OLD | {"/": body}))) == {"/": "changed"}


def test_a_page_that_takes_too_long_costs_one_row(tmp_path, monkeypatch):
    monkeypatch.setattr("cdxtally.apps.changes.scanning.containment.CPU_SECONDS", 1)
    rules = write(tmp_path / "rules.toml", b"patterns = ['(x+x+)+y']")
    later = NEW | {"/": article("home", "x" * 90)}
    rows = scan(tmp_path, *exports(tmp_path, OLD, later), "--rules", rules)
    assert reasons(rows) == ["not compared: it took more than 1 seconds", *EXPECTED]


def test_a_damaged_zip_entry_costs_one_row(tmp_path):
    path = write_zip(tmp_path / "a.zip", both_exports(), zipfile.ZIP_STORED)
    write(path, path.read_bytes().replace(b"Two wells", b"Six wells"))
    assert "its checksum is wrong" in scan(tmp_path, path)[-1]["reasons"]


@pytest.mark.parametrize("way", ["dots", "absolute", "link"])
def test_a_file_name_cannot_reach_outside(tmp_path, way):
    secret = write(tmp_path / "secret.html", b"<p>hush</p>")
    name = {"dots": "../" * 7 + secret.name, "absolute": str(secret), "link": "link.html"}[way]
    own = f"{FOLDER}/1.html".encode()
    later = change_index(export_files(9, NEW), lambda xml: xml.replace(own, name.encode()))
    folder = write_folder(tmp_path / "export", export_files(2, OLD) | later)
    (next(folder.rglob("01_09_2017")) / "link.html").symlink_to(secret)
    flagged = scan(tmp_path, folder)[-1]
    assert "outside the export" in flagged["reasons"]
    assert "hush" not in (tmp_path / "out" / flagged["diff"]).read_text()


def bad_export(change):
    return lambda path: write_zip(path, change_index(export_files(2, OLD), change))


def flipped(data, at):
    return data[:at] + bytes(255 - byte for byte in data[at : at + 9]) + data[at + 9 :]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path, "No such file"),
        (lambda path: write(path), "the file is empty"),
        (lambda path: write(path, b"<html>hello</html>"), "not an archive"),
        (lambda path: write_folder(path, {"a.txt": b""}), "holds no archive"),
        (lambda path: write_zip(path, {"a.txt": b""}), "holds no export index"),
        (lambda path: write(path, warc(False)[:-200]), "cut off"),
        (lambda path: write(path, warc(True)[:-30]), "cut off"),
        (lambda path: write(path, warc(True)[:-3]), "cut off"),
        (lambda path: write(path, warc(True), warc(True)[:40]), "cut off"),
        (lambda path: write(path, warc(False), b"WARC/1.0\r\nWARC-Type: resp"), "cut off"),
        (lambda path: write(path, warc(False), b"junk\n"), "the file is damaged"),
        (lambda path: write(path, flipped(warc(True), 900)), "corrupt"),
        (lambda path: write_zip(path, both_exports(), zipfile.ZIP_BZIP2), "unzip it"),
        (bad_export(lambda xml: xml[:-20]), ".xml:5: the XML is damaged"),
        (bad_export(lambda xml: b'<!DOCTYPE s [<!ENTITY a "aa">]><site>&a;</site>'), "entities"),
        (bad_export(lambda xml: b"<site a='" + b"x" * (6 << 20)), "too long"),
        (bad_export(lambda xml: xml + b" " * (65 << 20)), "expands over 200-fold"),
    ],
)
def test_a_bad_archive_fails_with_one_line(tmp_path, capsys, make, message):
    scan(tmp_path, make(tmp_path / "archive"), status=1)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and "archive" in line


def test_real_warc_arc_and_wacz_files(tmp_path):
    rows = scan(tmp_path, real_files() / "warc", real_files() / "indexes/wacz")
    assert "unreadable" not in events(rows).values()
    assert any(row["title"] == "Example Domain" and row["significant"] == "true" for row in rows)
