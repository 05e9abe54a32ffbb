"""Stores that are damaged or replaced, and captures with odd URLs."""

import json
import shutil
import sqlite3
import zipfile

import pytest

from cdxtally.apps.lookup.storage import building, catalog, segments, urls
from tests.lookup.archive import index_of
from tests.samples import zipped
from tests.warc.making import indexed, record


@pytest.fixture
def store(command, tmp_path):
    (tmp_path / "index").write_text(index_of(["http://a.lu/"]))
    command("lookup build store --crawl a index")
    return tmp_path / "store"


@pytest.mark.parametrize(("old", "new"), [(catalog.FORMAT, "another"), (".sqlite", "/../x")])
def test_a_damaged_catalog(command, store, old, new):
    path = store / catalog.CATALOG
    path.write_text(path.read_text().replace(old, new))
    assert "damaged" in command("lookup query store a.lu", status=1).err


@pytest.mark.parametrize(
    ("words", "said"),
    [("build store --crawl b index", "cannot write"), ("query store a.lu", "damag")],
)
def test_a_failure_of_sqlite_is_one_line(command, store, monkeypatch, words, said):
    def fail(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(segments.sqlite3, "connect", fail)
    assert said in command(f"lookup {words}", status=1).err


def test_a_store_that_is_replaced_during_a_build(command, store, monkeypatch):
    def replacing(*given):
        (store / catalog.RULES).write_text("lu\n")
        return catalog_for(*given)

    catalog_for = building._catalog_for
    monkeypatch.setattr(building, "_catalog_for", replacing)
    said = command("lookup build store --crawl b index", status=1).err
    assert "the store was replaced during this build" in said


@pytest.mark.parametrize("flags", ["", "--warc-prefix old.wacz"])
def test_a_package_that_has_moved(command, tmp_path, flags):
    warc = record()
    members = {"archive/x": warc, "indexes/index.cdx": indexed([warc])}
    (tmp_path / "old.wacz").write_bytes(zipped(members, zipfile.ZIP_STORED))
    command(f"lookup build store --crawl a old.wacz {flags}")
    shutil.move("old.wacz", "new.wacz")
    command("lookup build store --crawl a new.wacz --warc-prefix new.wacz")
    assert command("lookup get store https://shop.lu/p").out == "the page"


@pytest.mark.parametrize(
    ("line", "url"),
    [
        ("https://a.lu/A 20200101000000 - text/html 200 D 1", "https://a.lu/A"),
        (r'lu,a)/ 20200101000000 {"url": "http://a.lu/\ud83d"}', "http://a.lu/%ED%A0%BD"),
    ],
)
def test_odd_urls(command, tmp_path, line, url):
    (tmp_path / "index").write_text(line + "\n")
    command("lookup build store --crawl a index")
    assert json.dumps(url) in command("lookup query store a.lu").out


def test_half_a_surrogate_pair_has_one_spelling():
    assert urls.path_key("/\ud83d") == "/%ED%A0%BD"
