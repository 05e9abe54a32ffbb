"""cdx-corpus terms: exact counts, the same bytes in every mode, and resuming."""

import csv
import gzip
import io
import json
import random
import shutil
import signal
import subprocess
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import accumulate
from types import SimpleNamespace

import pytest

from cdxtally.apps.corpus.checkpoint import FORMAT, Checkpoint
from cdxtally.errors import CdxtallyError
from tests.servers import dask_cluster, wait_until
from tests.support import ROOT, environment, run, shell

HEADER = "term,frequency,domains\n"
FRUIT = "a.lu/fig/fig/fig/kiwi\nb.lu/fig/kiwi/kiwi/plum\nc.lu/fig/lime\n"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """URLs of words that the stemmer leaves alone, and their CSV as counted here."""
    rng = random.Random(1)
    words = ["".join(rng.choices("bdkoué", k=rng.randint(2, 9))) + "ok" for _ in range(3000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    counts, lines = defaultdict(Counter), []
    for number in range(20_000):
        domain = f"{int(rng.paretovariate(0.15)) % 5000}.{rng.choice(['lu', 'co.uk'])}"
        path = rng.choices(words, cum_weights=weights, k=4)
        for word in path:
            counts[word][domain] += 1
        lines.append(f"https://{rng.choice(['www.', 'M.', ''])}{domain}/{'-'.join(path)}?{number}")
    lines.insert(12_345, "a bad line")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for word in sorted(counts, key=lambda word: (-counts[word].total(), word.encode())):
        top = sorted(counts[word], key=lambda domain: (-counts[word][domain], domain))[:1000]
        writer.writerow([word, counts[word].total(), ",".join(top)])
    assert max(map(len, counts.values())) > 1000
    path = tmp_path_factory.mktemp("corpus") / "urls.txt"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return SimpleNamespace(path=path, data=path.read_bytes(), csv=HEADER + text.getvalue())


def terms(*words, **options):
    return run("cdx-corpus", "terms", *words, **options)


def assert_whole(done, corpus):
    assert done.out == corpus.csv
    assert ":12346: malformed" in done.err
    assert "20,001 lines read, 20,000 counted, 0 left out, 1 rejected" in done.err


@pytest.mark.parametrize(
    "flags",
    [
        "--workers 1",
        "--workers 1 --memory 200K",
        "--workers 3 --memory 1M --stage1-workers 2 --total-lines 7",
        "--workers 2 --flush-threshold 100 --batch-size 20",
    ],
)
def test_every_mode_gives_the_exact_counts(corpus, tmp_path, flags):
    done = terms(corpus.path, "--percentage", 1, "--tmp-dir", tmp_path, *flags.split())
    assert_whole(done, corpus)
    assert list(tmp_path.iterdir()) == []


def test_on_dask_from_a_compressed_pipe(corpus):
    with dask_cluster() as cluster:
        flags = ["--percentage", 1, "--scheduler", cluster.address, "--memory", "20M", "-j", 1]
        assert_whole(terms(*flags, stdin=gzip.compress(corpus.data)), corpus)


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("", 'fig,5,"a.lu,b.lu,c.lu" kiwi,3,"b.lu,a.lu"'),
        ("--percentage 81% --max-domains 1", "fig,5,a.lu kiwi,3,b.lu lime,1,c.lu"),
        ("--min-term-length 4 --percentage 0.1", 'kiwi,3,"b.lu,a.lu"'),
        ("--sample-rate 2 --percentage 1", 'fig,4,"a.lu,c.lu" kiwi,1,a.lu lime,1,c.lu'),
        ("--min-term-length 9", ""),
    ],
)
def test_options_that_shape_the_result(flags, rows):
    assert terms(*flags.split(), stdin=FRUIT).out.split() == [HEADER.strip(), *rows.split()]


SKEWED = (
    "http://nasa.gov/apollo/apollo\n" * 50
    + "https://WWW.nasa.gov/apollo/apollo#top\r\nnasa.gov/apollo/apollo?utm_source=x\n"
    + "a.lu/university\na.lu/universities\nb.lu/university\nc.lu/University\n"
)


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("", "apollo,104,nasa.gov nasa,52,nasa.gov universiti,4,a.lu"),
        ("--rank-by urls", "universiti,4,a.lu apollo,2,nasa.gov nasa,2,nasa.gov"),
        ("--rank-by urls --drop-tracking --parts path", "universiti,4,a.lu apollo,1,nasa.gov"),
        ("--rank-by domains --show-words --percentage 0.7", "university,3,a.lu apollo,1,nasa.gov"),
        ("--rank-by urls --show-words --parts query", ""),
    ],
)
def test_one_busy_site_need_not_lead(flags, rows):
    done = terms("--percentage", 1, "--max-domains", 1, *flags.split(), stdin=SKEWED)
    assert done.out.split() == [HEADER.strip(), *rows.split()]


@pytest.mark.parametrize("rank_by", ["urls", "domains"])
@pytest.mark.parametrize("flags", ["-j 1", "-j 2 --memory 1M --batch-size 3"])
def test_distinct_counts_are_exact_across_chunks(tmp_path, rank_by, flags):
    rng = random.Random(2)
    stems = ["".join(rng.choices("bdk", k=4)) + "ok" for _ in range(30)]
    pages = {
        (f"{rng.randrange(1500)}.lu", *(rng.choice(stems) + rng.choice(["", "s"]) for _ in "abc"))
        for _ in range(3000)
    }
    lines = rng.choices(sorted(pages), k=9000)
    found, forms = defaultdict(set), defaultdict(Counter)
    for line in set(lines) if rank_by == "urls" else lines:
        for word in line[1:]:
            found[word.removesuffix("s")].add(line if rank_by == "urls" else line[0])
            forms[word.removesuffix("s")][word] += 1
    rows = [(max(sorted(forms[stem]), key=forms[stem].get), len(found[stem])) for stem in found]
    words = ["--rank-by", rank_by, "--show-words", "--percentage", 1, "--tmp-dir", tmp_path]
    text = "".join(f"http://{'/'.join(line)}\n" for line in lines)
    done = terms(*words, *flags.split(), "--keep-temp", stdin=text)
    written = [(term, int(n)) for term, n, _ in csv.reader(done.out.splitlines()[1:])]
    assert written == sorted(rows, key=lambda row: (-row[1], row[0]))
    assert "its --parts" in terms(*words, "--resume", "--parts", "path", status=1).err
    if rank_by == "urls":  # its distinct URLs are no longer known
        assert "not the input" in terms(*words, "--resume", stdin=text * 2, status=1).err
    assert terms(*words, "--resume", stdin=text).out == done.out


def test_a_sample_does_not_depend_on_the_chunks(corpus):
    sample = b"".join(corpus.data.splitlines(keepends=True)[::7])
    assert terms(corpus.path, "--sample-rate", 7, "--memory", "1M").out == terms(stdin=sample).out


def test_a_sample_does_not_pass_over_a_failed_producer():
    done = terms("--sample-rate", 100, stdin=FRUIT + "!incomplete disk full\n", status=1)
    assert "<stdin>:4: its producer failed (disk full)" in done.err


def test_urls_that_differ_by_a_uuid_are_different():
    text = "".join(f"a.lu/fig/{letter * 8}-aaaa-bbbb-cccc-{letter * 12}\n" for letter in "ab")
    assert terms("--rank-by", "urls", "--drop-tracking", stdin=text).out == HEADER + "fig,2,a.lu\n"


def test_with_nothing_to_resume_the_run_starts_at_the_beginning(tmp_path):
    done = terms("--resume", "--tmp-dir", tmp_path, stdin=FRUIT)
    assert done.out.startswith(HEADER + "fig,5,") and "nothing to resume" in done.err


def test_no_input_gives_the_header():
    assert terms(stdin="").out == HEADER


def test_no_cell_is_a_formula():
    assert terms(stdin="http://-2.lu/fig\n").out == HEADER + "fig,1,'-2.lu\n"


@contextmanager
def half_done(corpus, folder, flags):
    """A run that has recorded some work, and waits for the rest of its input."""
    command = ["cdx-corpus", "terms", *map(str, flags)]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment(), **pipes) as child:
        try:
            child.stdin.write(corpus.data[: len(corpus.data) * 3 // 4])
            child.stdin.flush()
            wait_until(lambda: list(folder.glob("*/checkpoint.json")))
            yield child
        finally:
            child.kill()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_resume_gives_the_bytes_of_an_unbroken_run(corpus, tmp_path, stop):
    out, temp = tmp_path / "terms.csv", tmp_path / "temp"
    flags = ["-o", out, "--percentage", 1, "--tmp-dir", temp, "--memory", "1M", "-j", 2]
    with half_done(corpus, temp, flags) as child:
        child.send_signal(stop)
        child.wait()
    assert not out.exists()
    done = terms(*flags, "--resume", "--memory", "3M", "-j", 1, stdin=corpus.data)
    assert "resuming after" in done.err
    done.out = out.read_text(encoding="utf-8")
    assert_whole(done, corpus)
    assert sorted(tmp_path.rglob("*")) == [temp, out]


def test_resume_refuses_what_would_not_add_up(corpus, tmp_path):
    flags = ["--percentage", 1, "--tmp-dir", tmp_path, "--memory", "1M", "-j", 1]
    with half_done(corpus, tmp_path, flags):
        assert terms(*flags, stdin=FRUIT).out.startswith(HEADER + "fig,5")  # beside a live run
    other = b"a.lu\n" + corpus.data
    assert "not the input" in terms(*flags, "--resume", stdin=other, status=1).err
    assert "its --language" in terms(*flags, "--resume", "--language", "de", status=1).err
    for path in tmp_path.glob("*/*.run"):
        path.write_bytes(path.read_bytes()[:-1])
    assert "missing or cut off" in terms(*flags, "--resume", stdin=corpus.data, status=1).err
    assert_whole(terms(*flags, stdin=corpus.data), corpus)
    assert list(tmp_path.iterdir()) == []


def test_kept_files_serve_another_cut_and_only_ours_are_deleted(corpus, tmp_path):
    flags = [corpus.path, "--tmp-dir", tmp_path, "--memory", "1M"]
    done = terms(*flags, "--keep-temp", "--percentage", 0.1)
    [folder] = tmp_path.iterdir()
    assert str(folder) in done.err
    theirs = [tmp_path / "0123456789abcdef.run", folder / "notes.txt"]
    for path in theirs:
        path.write_text("mine")
    done = terms(*flags, "--resume", "--percentage", 1)
    assert "resuming after 20,001 lines" in done.err
    assert_whole(done, corpus)
    assert sorted(tmp_path.rglob("*")) == sorted([*theirs, folder])


def test_a_closed_pipe_leaves_nothing(corpus, tmp_path):
    flags = f"--tmp-dir {tmp_path} --memory 1M --percentage 1"
    done = shell(f"cdx-corpus terms {corpus.path} {flags} | head -1", status=141)
    assert (done.out, done.err) == (HEADER, "")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("version", "flags", "rows"),
    [
        (1, "", "fig,5,a.lu kiwi,3,b.lu"),
        (1, "--rank-by domains", "fig,3,a.lu kiwi,2,b.lu lime,1,c.lu"),
        (2, "--rank-by urls --show-words", "fig,3,a.lu kiwi,2,a.lu lime,1,c.lu"),
    ],
)
def test_a_stored_checkpoint_is_resumed(tmp_path, version, flags, rows):
    words = ["--tmp-dir", tmp_path, "--max-domains", 1, *flags.split()]
    terms(*words, "--keep-temp", stdin=FRUIT)
    [folder] = tmp_path.iterdir()
    today = json.loads((folder / "checkpoint.json").read_text())["settings"]
    shutil.rmtree(folder)
    shutil.copytree(ROOT / f"tests/stored/corpus-checkpoint-{version}", folder)
    record = json.loads((folder / "checkpoint.json").read_text())
    record["settings"]["public suffix list"] = today["public suffix list"]
    (folder / "checkpoint.json").write_text(json.dumps(record))
    done = terms(*words, "--resume", stdin=FRUIT)
    assert "resuming after 3 lines" in done.err
    assert done.out.split() == [HEADER.strip(), *rows.split()]


def test_a_newer_or_damaged_checkpoint_is_refused(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/corpus-checkpoint-1", tmp_path / "stored")
    path = folder / "checkpoint.json"
    record = json.loads(path.read_text())
    checkpoint = Checkpoint(str(folder), {"--language": "english"}, 0)
    assert checkpoint.load()
    for text, message in ((json.dumps(record | {"format": FORMAT + 1}), "newer"), ("{", "damaged")):
        path.write_text(text)
        with pytest.raises(CdxtallyError, match=message):
            checkpoint.load()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("in --percentage 80", 2, "such as 0.8 or 80%"),
        ("in --language klingon", 2, "not one of arabic"),
        ("in --parts path,port", 2, "'port' is not one of"),
        ("in in", 2, "both an input and an output"),
        ("in out -o other", 2, "either OUT or --output"),
        ("in --resume --rejects bad", 2, "leave out --resume"),
        ("in --stopwords missing", 1, "missing: No such file"),
        ("in --stopwords -", 1, "give a file of words"),
        ("--stopwords -", 2, "cannot both be standard input"),
        ("in missing/out", 1, "cannot write here"),
        ("in --strict", 1, "in:4: malformed"),
    ],
)
def test_errors(tmp_path, words, status, message):
    (tmp_path / "in").write_text(FRUIT + "word\n")
    env = {"TMPDIR": str(tmp_path)}
    done = terms(*words.split(), stdin="not\0text\n", cwd=tmp_path, env=env, status=status)
    assert message in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
