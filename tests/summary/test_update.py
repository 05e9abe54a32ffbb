"""cdx-summarize --update never loses or doubles a batch."""

import gzip
import json
import shutil
import subprocess
import sys
import zipfile

import pytest

import cdx_summarize
from cdxtally.summary.description import read_description
from tests.samples import LEGEND, Sample, expected, parsed, some_samples
from tests.support import ROOT, environment, run

A, B, C = (some_samples(30, seed) for seed in (1, 2, 3))

# Runs an update, with the step'th write, sync or rename killed or refused for lack of space.
SABOTAGE = """
import errno, os, signal, sys
import cdx_summarize
from cdxtally.io import outputs

fault, step = sys.argv[1], int(sys.argv[2])

def sabotaged(function):
    def call(*arguments):
        global step
        step -= 1
        if step == 0:
            print("struck", flush=True)
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
        if step <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return function(*arguments)
    return call

os.fsync, os.replace = sabotaged(os.fsync), sabotaged(os.replace)
outputs._NamedFile.write = sabotaged(outputs._NamedFile.write)
sys.exit(cdx_summarize.main(sys.argv[3:]))
"""


def text(samples):
    return LEGEND + "".join(map(Sample.cdx11, samples))


@pytest.fixture
def folder(tmp_path):
    for name, samples in (("a", A), ("b", B), ("c", C)):
        (tmp_path / name).write_text(text(samples))
    return tmp_path


def update(folder, *words, **options):
    return run("cdx-summarize", "--update", "total", *words, cwd=folder, **options).err


def total(folder):
    return parsed((folder / "total").read_text())


def test_a_batch_counts_once_in_any_guise(folder):
    (folder / "a.gz").write_bytes(gzip.compress(text(A).encode()))
    update(folder, "a", "a")
    said = update(folder, "a.gz", "b", "-", stdin=text(A))
    assert total(folder) == expected(A + B)
    counted = sum(sample.status != "404" for sample in B)
    domains = len(expected(A + B)) - len(expected(A))
    assert f"added 1 batch, {counted} captures, {domains} new domains; 2 already seen" in said
    update(folder, stdin=text(C))
    assert total(folder) == expected(A + B + C)


def test_known_files_are_not_opened_again(folder):
    update(folder, "a", "b")
    watch = "sys.addaudithook(lambda event, args: event == 'open' and print(args[0]))"
    script = f"import sys, cdx_summarize; {watch}; sys.exit(cdx_summarize.main())"
    opened = run(sys.executable, "-c", script, "--update", "total", *"abc", cwd=folder).out.split()
    assert [name in opened for name in "abc"] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a", text(A + B), "has grown"),
        ("renamed", text(A + B), "has grown"),
        ("merged", text(B + A + B[::-1]), "holds records"),
        ("reversed", text(A[::-1]), "holds records"),
        ("partial", text(A[:9]), "partial copy"),
        ("windows", text(A).replace("\n", "\r\n"), "holds records"),
    ],
    ids=range(6),
)
def test_a_relative_of_a_counted_batch_is_refused(folder, name, content, said):
    update(folder, "a")
    (folder / name).write_text(content, newline="")
    assert said in update(folder, name, "c", status=1)
    assert total(folder) == expected(A)
    update(folder, "--keep-going", name, "c", status=3)
    update(folder, "--mark-seen", name)
    update(folder, name, "c")
    assert total(folder) == expected(A + C)


def test_a_batch_is_what_its_package_holds(folder):
    def pack(samples, comment):
        with zipfile.ZipFile(folder / "a.wacz", "w") as package:
            package.writestr("indexes/index.cdx", text(samples))
            package.comment = comment

    for comment in (b"first", b"again"):
        pack(A, comment)
        update(folder, "a.wacz", "a")
    pack(A + B, b"")
    assert "has grown" in update(folder, "a.wacz", status=1)
    update(folder, "--mark-seen", "a.wacz")
    update(folder, "b")
    assert total(folder) == expected(A + B)


def test_a_rotated_or_once_empty_file_is_a_new_batch(folder):
    for samples in ([], A, [], B):
        (folder / "today").write_text(text(samples))
        update(folder, "today")
    assert total(folder) == expected(A + B)


def test_a_failed_batch_is_tried_again(folder):
    (folder / "b").write_text("<html>busy</html>\n")
    for _ in range(2):
        assert "b: not a capture index" in update(folder, "--keep-going", "a", "b", status=3)
    (folder / "b").write_text(text(B))
    update(folder, "a", "b")
    assert total(folder) == expected(A + B)


@pytest.mark.parametrize("flag", ["--monthly", "--fullhost", "--include revisit"])
def test_other_options_are_refused(folder, flag):
    update(folder, "a")
    assert flag in update(folder, "b", *flag.split(), status=1)
    assert total(folder) == expected(A)


def test_adopting(folder):
    run("cdx-summarize", "a", "-o", "total", cwd=folder)
    assert "--adopt" in update(folder, "b", status=1)
    assert "--monthly" in update(folder, "--adopt", "--monthly", "b", status=1)
    update(folder, "--adopt", "--mark-seen", "a")
    update(folder, "a", "b")
    assert total(folder) == expected(A + B)
    run("cdx-summarize", "--fullhost", "a", "-o", "total", cwd=folder)
    assert "has changed since" in update(folder, "c", status=1)
    assert "--fullhost" in update(folder, "--adopt", "c", status=1)
    (folder / "total").unlink()
    assert "summary is gone" in update(folder, "c", status=1)


def test_a_damaged_or_newer_ledger_is_refused(folder):
    update(folder, "a")
    ledger = folder / "total.ledger"
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | {"version": 3}))
    assert "upgrade cdxtally" in update(folder, "b", status=1)
    ledger.write_text("{")
    assert "ledger is damaged" in update(folder, "b", status=1)


def test_runs_at_the_same_time_wait_for_each_other(folder):
    jobs = [
        subprocess.Popen(
            ["cdx-summarize", "--update", "total", *names], cwd=folder, env=environment()
        )
        for names in ("ab", "bc", "ca", "a", "b", "c")
    ]
    assert [job.wait() for job in jobs] == [0] * 6
    assert total(folder) == expected(A + B + C)


GONE = A[0].host.split(".", A[0].host.count(".") - 1)[-1]


def without_gone(samples):
    return [sample for sample in samples if not f".{sample.host}".endswith(f".{GONE}")]


@pytest.mark.parametrize(
    ("fault", "held", "words", "old", "new"),
    [
        ("kill", "", "a b", None, A + B),
        ("full", "", "a b", None, A + B),
        ("kill", "a", "a b", A, A + B),
        ("full", "a", "a b", A, A + B),
        ("kill", "a b --describe Ours", "--remove a", A + B, B),
        ("kill", "a b", "--exclude-hosts gone", A + B, without_gone(A + B)),
    ],
    ids=range(6),
)
def test_a_fault_at_each_step_of_the_commit(
    folder, tmp_path_factory, monkeypatch, fault, held, words, old, new
):
    (folder / "gone").write_text(GONE)
    if held:
        update(folder, *held.split())
    seen, before, after = [], old and expected(old), expected(new)
    for step in range(1, 100):
        copy = shutil.copytree(folder, tmp_path_factory.mktemp("step"), dirs_exist_ok=True)
        struck = [sys.executable, "-c", SABOTAGE, fault, step, "--update", "total", *words.split()]
        if "struck" not in run(*struck, cwd=copy, status=None).out:
            break
        seen.append(total(copy) if (copy / "total").exists() else None)
        monkeypatch.chdir(copy)
        assert cdx_summarize.main(["--update", "total", "a", "b", "c"]) == 0
        # The ledger follows the summary: what was taken out stays out, and nothing else does.
        later = without_gone(C) if "gone" in words else C
        assert total(copy) == expected(new + later if seen[-1] == after else A + B + C)
        assert not [*copy.glob(".*.new"), *copy.glob(".*.tmp")]
        if "--describe" in held:
            counted = sum(y["n_total"] for row in total(copy).values() for y in row.values())
            assert read_description("total").account["counted"] == counted
    assert seen == [before] * seen.count(before) + [after] * seen.count(after)
    assert before in seen
    assert after in seen


def test_the_stored_ledger_opens(tmp_path):
    shutil.copy(ROOT / "tests/stored/v1.summary", tmp_path / "total")
    shutil.copy(ROOT / "tests/stored/v1.summary.ledger", tmp_path / "total.ledger")
    held = [Sample(), Sample(path="/b"), Sample("bee.example")]
    assert "1 already seen" in update(tmp_path, stdin=text(held))
    assert "has grown" in update(tmp_path, stdin=text(held + A), status=1)
    update(tmp_path, stdin=text(A))
    assert total(tmp_path) == expected(held + A)
