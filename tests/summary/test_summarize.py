"""cdx-summarize as a whole: its bytes, its workers, and how it accounts and fails."""

import gzip
import json
import os
import pty
import subprocess

import pytest

from cdxtally import InputError, Options, Tally, summarize
from cdxtally.captures import planning
from tests.samples import LEGEND, Sample, expected, parsed, some_samples, summarized
from tests.support import environment, even_parts, run, shell

SAMPLES = some_samples(3000, domains=400)


@pytest.fixture
def small_parts(monkeypatch):
    """Files of some kilobytes get split as big ones do. Workers inherit this when they fork."""
    monkeypatch.setattr(planning, "SMALLEST_TASK", 10_000)
    monkeypatch.setattr(planning, "_FILE_COST", 0)


def changing_legends():
    """Text whose later lines mean something else under the first legend."""
    lines = [LEGEND, *(sample.cdx11() for sample in SAMPLES[:1000]), " CDX N b a m s k r M V S g\n"]
    lines += [s.cdx11().replace(f" {s.size} 9000 ", f" 9000 {s.size} ") for s in SAMPLES[1000:]]
    lines[2500:2500] = ["junk\n", Sample(date="1900").cdx7()]
    return lines


def test_the_bytes_of_a_row():
    text = Sample(scheme="https", mime="font/woff").cdxj() + Sample(date="20200101").cdxj()
    assert run("cdx-summarize", "--compact", "--monthly", stdin=text).out == (
        'ant.example {"202001": {"n_html": 1, "n_http": 1, "n_total": 1, "s_html": 70, '
        '"s_http": 70, "s_total": 70}, "202103": {"n_font": 1, "n_https": 1, "n_total": 1, '
        '"s_font": 70, "s_https": 70, "s_total": 70}}\n'
    )
    host, periods = run("cdx-summarize", stdin=text).out.split(" ", 1)
    groups = "html image video audio pdf js json font css other http https total"
    assert list(json.loads(periods)["2020"]) == [f"{k}_{g}" for k in "ns" for g in groups.split()]
    assert (host, periods) == ("ant.example", json.dumps(json.loads(periods)) + "\n")


@pytest.mark.parametrize("gzipped", [False, True])
def test_workers_and_memory_change_nothing(tmp_path, small_parts, gzipped):
    lines, index = changing_legends(), tmp_path / "index"
    blocks = ["".join(lines[at : at + 30]).encode() for at in range(0, len(lines), 30)]
    index.write_bytes(b"".join(map(gzip.compress, blocks) if gzipped else blocks))
    assert len(even_parts(index, 6)) == 6
    results = set()
    for jobs, memory in [(1, 1 << 28), (1, 1), (2, 50_000), (5, 1 << 28)]:
        options = Options(jobs=jobs, memory=memory, rejects=str(tmp_path / "rejects"))
        account = summarize([index], tmp_path / "out", options)
        files = [(tmp_path / name).read_text() for name in ("out", "rejects")]
        results.add((*files, account.tally(), *account.first_rejects))
    [(summary, rejects, *_)] = results
    assert parsed(summary) == expected(SAMPLES)
    assert rejects == f"{index}:2501\tmalformed\tjunk\n{index}:2502\tbad_date\t{lines[2501]}"


def test_a_failure_in_a_late_part_names_the_true_line(tmp_path, small_parts):
    index, good = tmp_path / "index", tmp_path / "good"
    index.write_text("".join(map(Sample.cdx7, SAMPLES)) + "!incomplete no more\n")
    good.write_text(Sample().cdx7())
    with pytest.raises(InputError, match=r"index:3001: its producer failed \(no more\)"):
        summarize([index], tmp_path / "out", Options(jobs=3))
    with Tally(Options(jobs=3, keep_going=True, memory=1)) as tally:
        tally.add_indexes([index, good])
        assert [row.host for row in tally.rows()] == ["ant.example"]
        assert (tally.failed, tally.account.read) == ([str(index)], 1)


def test_python_alone_writes_the_same_bytes():
    text = "".join(changing_legends())
    pure = {"CDXTALLY_PURE": "1"}
    assert run("cdx-summarize", stdin=text, env=pure).out == run("cdx-summarize", stdin=text).out
    assert run("cdx-summarize", "--version", env=pure).out.endswith("(python)\n")


def test_many_files_within_the_open_file_limit(tmp_path):
    for position in range(300):
        (tmp_path / f"{position}.cdx").write_text("".join(map(Sample.cdx7, SAMPLES[position::300])))
    done = shell("ulimit -n 32; cdx-summarize -j2 --memory 1K --tmp-dir . .", cwd=tmp_path)
    assert parsed(done.out) == expected(SAMPLES)
    assert len(list(tmp_path.iterdir())) == 300


def test_every_line_is_accounted_for(tmp_path):
    odd = [{"status": "-"}, {"status": "500"}, {"date": "0"}, {"size": "-"}, {}]
    text = "".join(Sample(**fields).cdxj() for fields in odd) + "what?\n" * 7
    done = run("cdx-summarize", "--stats", tmp_path / "stats", stdin=text)
    stats = json.loads((tmp_path / "stats").read_text())
    assert 0 <= stats.pop("fast_path") < 1
    assert stats == {
        "read": 12,
        "counted": 2,
        "left_out": {"non_web": 0, "revisit": 0, "no_status": 1, "status": 1},
        "rejected": {"malformed": 7, "bad_date": 1, "no_host": 0},
        "size_unknown": 1,
        "failed_inputs": [],
    }
    for said in ("<stdin>:3: bad_date", "3 more lines", "--include no_status"):
        assert said in done.err
    assert "12 lines read, 2 counted" in done.err.splitlines()[-1]
    assert "lines read" not in run("cdx-summarize", "--quiet", stdin=text).err


def test_strict_keeps_the_old_output_and_the_rejects(tmp_path):
    (tmp_path / "out").write_text("old")
    text = Sample().cdx7() + "one\ntwo\n"
    for more in ([], ["--keep-going"], ["--rejects", "rejects"]):
        done = run(
            "cdx-summarize", "--strict", "-o", "out", *more, stdin=text, cwd=tmp_path, status=1
        )
        assert "<stdin>:2: malformed" in done.err
    assert (tmp_path / "out").read_text() == "old"
    assert (tmp_path / "rejects").read_text().count("malformed") == 2
    assert sorted(os.listdir(tmp_path)) == ["out", "rejects"]


def test_keep_going_leaves_a_damaged_input_out_whole(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress("".join(changing_legends()).encode() * 4)[:-99])
    (tmp_path / "good").write_text(Sample().cdx7())
    words = ["cdx-summarize", "cut.gz", "good", "gone", "--memory", "1K"]
    assert run(*words, cwd=tmp_path, status=1).out == ""
    done = run(*words, "--keep-going", cwd=tmp_path, status=3)
    assert parsed(done.out) == expected([Sample()])
    assert all(said in done.err for said in ("cut.gz: the gzip", "gone: No such", "1 line read"))


@pytest.mark.parametrize(
    ("ending", "magic"),
    [("gz", b"\x1f\x8b"), ("bz2", b"BZh"), ("xz", b"\xfd7zXZ"), ("zst", b"\x28\xb5\x2f\xfd")],
)
def test_the_output_is_compressed_by_its_ending(tmp_path, ending, magic):
    out = tmp_path / f"out.{ending}"
    run("cdx-summarize", "-o", out, stdin=Sample().cdx7())
    assert out.read_bytes().startswith(magic)
    assert parsed(run("combine-summary", out).out) == expected([Sample()])


@pytest.mark.parametrize(
    "words",
    [
        "--fullhost --aggregatehosts lvl2",
        "--include status",
        "--month",
        "-j 0",
        "--memory lots",
        "--encoding hex",
        "--adopt",
        "--update t --rejects ./t",
        "--update t --stats t.ledger",
        "-o t --stats t",
        "--update t -o u",
        "index -o index",
    ],
)
def test_wrong_usage(tmp_path, words):
    (tmp_path / "index").write_text(Sample().cdx7())
    assert run("cdx-summarize", *words.split(), cwd=tmp_path, status=2).err.count("\n") == 1


def test_files_on_both_sides_of_an_option(tmp_path):
    (tmp_path / "a").write_text(Sample().cdx7())
    assert summarized("a", "--assume_unique", "a", cwd=tmp_path) == expected([Sample()] * 2)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    import termios

    (tmp_path / "index").write_text("".join(map(Sample.cdx7, SAMPLES)) * 25)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    words = ["cdx-summarize", "-j2", "index", "-o", "out"]
    subprocess.run(words, cwd=tmp_path, stderr=theirs, env=environment(), check=True)
    assert b"B/s]" in os.read(ours, 1 << 16)
    assert "B/s]" not in run(*words, cwd=tmp_path).err
    os.close(ours)
    os.close(theirs)
