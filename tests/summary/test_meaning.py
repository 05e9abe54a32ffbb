"""Summaries that do not mean the same: host rules told from the rows, and descriptions."""

import hashlib
import json
import shutil
import zipfile

import pytest

from cdxtally import read_summary
from cdxtally.summary.description import read_description
from cdxtally.summary.host_rules import HostSurvey, common_rule, mismatch
from cdxtally.summary.relabelling import sift_hosts
from tests.compare.making import summary, write
from tests.servers import serve
from tests.sources.fakes import OutbackCDX, make_rows
from tests.support import ROOT, run, shell

INDEX = (
    "lu,a,blog)/ 20190101000000 http://blog.a.lu/ text/html 200 X 1\n"
    "lu,c)/ 20210301000000 http://c.lu/ text/html 200 X 1\n"
    "lu,c)/x 20220301000000 http://c.lu/x text/html 404 X 1\n"
)


def survey(hosts):
    found, cells = HostSurvey(hosts), [f"{host} 2020 1".encode() for host in hosts.split()]
    found.add(sift_hosts(cells))
    return found


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        ("a.lu", "b.lu co.uk", "none"),
        ("a.lu 192.0.2.1", "bbc.co.uk", "none"),
        ("m.a.lu", "bbc.co.uk", "none"),
        ("m.a.lu", "", "none"),
        ("m.a.lu", "a.lu", "publicsuffixlist"),
        ("M.A.LU", "a.lu", "publicsuffixlist"),
        ("m.a.test", "a.test", "lvl2"),
        ("bbc.co.uk", "co.uk", "lvl2"),
        ("a.b.ck", "b.ck", "lvl2"),
    ],
)
def test_rules_told_from_rows(first, second, common):
    surveys = [survey(first), survey(second)]
    assert bool(mismatch(surveys)) == (common != "none")
    assert not mismatch(surveys, common)
    assert common_rule(surveys) == common


@pytest.mark.parametrize(
    "command",
    ["overlap", "combine-summary", "host-year-total", "summary2csv", "cdx-export", "cdx-gaps"],
)
def test_every_command_warns_until_a_rule_is_chosen(tmp_path, command):
    write(tmp_path, a=summary({"a.lu": {2020: 1}}), b=summary({"blog.a.lu": {2020: 1}}))
    said = run(command, "-q", "a", "b", cwd=tmp_path).err
    assert said.count("\n") == 1
    assert "such as blog.a.lu" in said
    assert "--aggregatehosts" in said
    assert not run(command, "-q", "--aggregatehosts", "lvl2", "a", "b", cwd=tmp_path).err


def test_a_rule_that_cannot_undo_the_cut_still_warns(tmp_path):
    write(tmp_path, a="co.uk 2020 1 1\n", b="bbc.co.uk 2020 1 1\n")
    done = run("overlap", "--aggregatehosts", "publicsuffixlist", "a", "b", cwd=tmp_path)
    assert "--aggregatehosts lvl2" in done.err


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    write(folder, index=INDEX, small=INDEX.split("\n", 1)[1])
    (folder / "d").mkdir()
    script = (
        "cdx-summarize --fullhost --describe 'Bibliothèque nationale' index -o d/a;"
        "cdx-summarize --fullhost --describe Small small -o d/b.gz"
    )
    shell(script, cwd=folder)
    return folder


@pytest.fixture
def folder(described, tmp_path):
    return shutil.copytree(described, tmp_path / "copy")


def test_what_a_description_says(folder):
    about, rows = (
        json.loads((folder / "d/a.about.json").read_bytes()),
        (folder / "d/a").read_bytes(),
    )
    assert about["name"] == "Bibliothèque nationale"
    assert about["options"] == {"aggregatehosts": "none", "monthly": False, "include": []}
    assert about["periods"] == {"first": "2019", "last": "2021"}
    assert (about["account"]["read"], about["account"]["left_out"]["status"]) == (3, 1)
    assert about["summary"] == {"bytes": len(rows), "sha256": hashlib.sha256(rows).hexdigest()}
    assert rows == run("cdx-summarize", "--fullhost", "index", cwd=folder).stdout


@pytest.mark.parametrize(
    "command", ["overlap", "host-year-total", "summary2csv", "cdx-export", "cdx-gaps"]
)
def test_a_glob_skips_descriptions_and_they_settle_the_rule(folder, command):
    done = shell(f"{command} -q d/*", cwd=folder)
    assert (done.out, done.err) == (run(command, "d/a", "d/b.gz", cwd=folder).out, "")


def test_a_server_is_described_too(tmp_path):
    path = str(tmp_path / "s")
    with serve(OutbackCDX({"demo": make_rows(20)})) as url:
        run("cdx-summarize-outbackcdx", url, "--monthly", "--describe", "Server", "-o", path)
    about = read_description(path)
    assert (about.name, about.monthly, about.account["read"]) == ("Server", True, 20)


def test_the_library_skips_them_too(folder):
    assert len(list(read_summary(*(folder / "d").iterdir()))) == 2


def test_a_table_for_people_shows_the_names(folder):
    out = shell("overlap --format table d/a x=d/b.gz", cwd=folder).out
    assert "Bibliothèque nationale AND x" in out


def test_a_sum_claims_what_holds_for_all_its_parts(folder):
    shell("combine-summary --describe All d/* -o d/a", cwd=folder)
    about = read_description(str(folder / "d/a"))
    assert (about.name, about.host_rule, about.include) == ("All", "none", ())
    assert (about.account["read"], about.account["left_out"]["status"]) == (5, 2)
    script = "cdx-summarize index | combine-summary --describe X --aggregatehosts lvl2 - d/a -o s"
    shell(script, cwd=folder)
    about = read_description(str(folder / "s"))
    assert (about.host_rule, about.include, about.account) == ("lvl2", None, None)


def test_other_options_and_failed_inputs_draw_a_warning(folder):
    flags = "--fullhost --include revisit --keep-going --describe C"
    shell(f"cdx-summarize {flags} index nowhere -o c", cwd=folder, status=3)
    said = run("overlap", "d/a", "c", cwd=folder).err
    assert "c with --include revisit" in said
    assert "c lacks 1 input" in said


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("a", "c.lu", "d.lu", "has changed since"),
        ("a.about.json", '"version": 1', '"version": 2', "a newer cdxtally"),
        ("a.about.json", '"none"', '"all"', "damaged"),
        ("a.about.json", '"read": 3', '"read": "3"', "damaged"),
        ("a.about.json", "{", "", "damaged"),
    ],
)
def test_a_description_that_does_not_fit_is_not_used(folder, capsys, name, old, new, said):
    path = folder / "d" / name
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    assert read_description(str(folder / "d/a")) is None
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("cdx-summarize --describe A index", "add -o FILE"),
        ("cdx-summarize --describe ' ' index -o s", "give the archive's name"),
        ("cdx-summarize --describe A index -o s --stats s.about.json", "two outputs"),
        ("combine-summary --describe A d/a -o /dev/null", "add -o FILE"),
    ],
)
def test_describe_used_wrongly(folder, words, said):
    assert said in shell(words, cwd=folder, status=2).err
    assert not (folder / "s").exists()


def test_the_stored_description_opens():
    about = read_description(str(ROOT / "tests/stored/v1.summary"))
    assert (about.name, about.host_rule, about.last_period) == ("Sample archive", "lvl2", "2021")


OTHER_FILES = {
    "cdx": (INDEX, "a capture index"),
    "cdxj": ('lu,a)/ 20200101000000 {"url":"http://a.lu/"}\n', "a capture index"),
    "array": ('[["urlkey","timestamp"],\n["lu,a)/","20200101000000"]]', "a capture index"),
    "json": ('{"url": "http://a.lu/", "timestamp": "20200101000000"}\n', "a capture index"),
    "warc": ("WARC/1.0\r\n", "a crawl's records"),
    "about": ('{\n  "format": "cdxtally-description"\n}\n', "the description of a summary"),
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_other_files_are_called_what_they_are(kind):
    text, said = OTHER_FILES[kind]
    assert f"<stdin>: {said}" in run("cdx-export", stdin=text, status=1).err


def test_a_wacz_is_called_an_index(tmp_path):
    with zipfile.ZipFile(tmp_path / "a", "w") as package:
        package.writestr("indexes/index.cdx", INDEX)
    assert "a: a capture index" in run("combine-summary", "a", cwd=tmp_path, status=1).err
