"""The manners that every command has, and the README's first command."""

import argparse
import configparser
import importlib
import os
import re
import shlex
import signal
import subprocess
import threading
import time
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

import pytest

import cdxtally
from cdxtally.__main__ import QUESTIONS
from cdxtally.cli.runner import Parser
from tests.samples import Sample, some_samples
from tests.servers import serve, wait_until
from tests.sources.fakes import OutbackCDX, make_rows
from tests.support import ROOT, environment, free_port, run, shell

INDEX = "".join(map(Sample.cdxj, some_samples(20)))
SUMMARY = (ROOT / "tests/stored/v1.summary").read_text()
METADATA = '{"type": "tld", "urls": {"2020": {"text/html": 4}}, "urls_total_compressed_size": {}}'


class Job(NamedTuple):
    """A small job for a command. INPUT is a file with `text`, or `-` for standard input."""

    line: str
    text: str
    extra: str | None = None


JOBS = {
    "cdx-summarize": Job("cdx-summarize INPUT", INDEX),
    "combine-summary": Job("combine-summary INPUT", SUMMARY),
    "host-year-total": Job("host-year-total INPUT", SUMMARY),
    "overlap": Job("overlap a=INPUT", SUMMARY),
    "summary2csv": Job("summary2csv INPUT", SUMMARY),
    "cdx-select": Job("cdx-select INPUT", INDEX),
    "cdx-stats": Job("cdx-stats INPUT", INDEX),
    "cdx-qa": Job("cdx-qa --format csv INPUT", INDEX),
    "cdx-fetch": Job("cdx-fetch ia-metadata tld:lu --reply INPUT", METADATA),
    "cdx-gaps": Job("cdx-gaps a=TOTALS b=INPUT", "bnl.lu\n"),
    "cdx-sketch": Job("cdx-sketch INPUT -o -", INDEX),
    "cdx-report": Job("cdx-report a=INPUT -o -", SUMMARY, "report"),
    "cdx-export": Job("cdx-export --format parquet a=INPUT", SUMMARY, "parquet"),
    "cdx-corpus": Job("cdx-corpus normalize INPUT", "www.bnl.lu\n", "corpus"),
    "cdx-lookup": Job("cdx-lookup query STORE -", "example.com\n"),
    "cdx-changes": Job("cdx-changes diff /dev/null INPUT", "<p>News</p>", "changes"),
    "doi-visit": Job("doi-visit sample file INPUT", "10.1000/1\n"),
}
NEED_AN_EXTRA = [
    *(job for job in JOBS.values() if job.extra),
    Job(f"cdx-sketch --merge {ROOT}/tests/stored/v1.sketch -o -", "", "sketch"),
    Job("cdx-stats --format html INPUT", INDEX, "report"),
    Job("cdx-qa --format html INPUT", INDEX, "report"),
    Job("cdx-lookup serve STORE --port 0", "", "lookup"),
    Job("doi-visit run INPUT --out-dir out --resolver http://127.0.0.1:9", "10.1/1\n", "visitor"),
    Job("cdx-summarize TOTALS --scheduler tcp://127.0.0.1:9", INDEX, "cluster"),
    Job("cdx-select INPUT -o out.parquet", INDEX, "parquet"),
    Job("cdx-summarize INPUT", "PAR1", "parquet"),
    Job("cdx-summarize s3://bucket/key", "", "s3"),
]
# What `pip install .` brings, with the libraries' own needs.
PLAIN_INSTALL = (
    "argcomplete backports isal publicsuffixlist requests tqdm urllib3 idna certifi "
    "charset_normalizer"
)

_setup = configparser.ConfigParser()
_setup.read(ROOT / "setup.cfg")
COMMANDS = dict(re.findall(r"(\S+) = (\S+):", _setup["options.entry_points"]["console_scripts"]))
each_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


def words(job, name):
    line = job.line.replace("STORE", str(ROOT / "tests/stored/lookup-store-1"))
    line = line.replace("TOTALS", str(ROOT / "tests/stored/v1.totals"))
    return line.replace("INPUT", str(name)).split()


def parsers(command):
    """The parser of a command, and those of all its verbs."""
    with (
        mock.patch.object(Parser, "parse_args", autospec=True, side_effect=LookupError) as parse,
        pytest.raises(LookupError),
    ):
        importlib.import_module(COMMANDS[command]).main([])
    found = [parse.call_args.args[0]]
    for parser in found:
        found += parser._verbs.choices.values() if parser._verbs else []
    return found


@pytest.fixture(scope="module")
def plain_install(tmp_path_factory):
    """Settings under which the libraries of the extras cannot be imported."""
    folder = tmp_path_factory.mktemp("plain")
    (folder / "sitecustomize.py").write_text(
        "import importlib.machinery as machinery\n"
        "find = machinery.PathFinder.find_spec\n"
        "def find_spec(name, path=None, target=None):\n"
        "    spec = find(name, path, target)\n"
        f"    plain = name.partition('.')[0] in {PLAIN_INSTALL.split()}\n"
        "    return None if 'site-packages' in str(spec) and not plain else spec\n"
        "machinery.PathFinder.find_spec = find_spec\n"
    )
    return {"PYTHONPATH": str(folder), "AWS_ENDPOINT_URL": "http://127.0.0.1:9"}


def test_every_command_has_a_job():
    assert {*JOBS, "cdx-summarize-outbackcdx", "cdxtally"} == set(COMMANDS)


def test_cdxtally_lists_every_command_and_runs_it():
    listed = re.findall(
        r"(?m)^  ([a-z]+) .* (\S+)$", run("cdxtally").out.partition("positional")[0]
    )
    assert {command for _, command in listed} == set(COMMANDS) - {"cdxtally"}
    tools = [tool for some in QUESTIONS.values() for tool in some]
    assert all(COMMANDS[tool.command] == tool.module for tool in tools)
    summary = run("cdx-summarize", stdin=INDEX).out
    for words in (["-q", "summarize"], ["cdx-summarize", "-q"]):
        done = run("cdxtally", *words, stdin=INDEX)
        assert (done.out, done.err) == (summary, "")
    assert "try 'summarize'" in run("cdxtally", "summarise", status=2).err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_version_and_usage_on_a_plain_install(command, plain_install):
    assert "example:\n  " in run(command, "--help", env=plain_install).out
    version = run(command, "--version", env=plain_install).out
    assert re.fullmatch(rf"{command} {cdxtally.__version__} \((native|python)\)\n", version)
    wrong = run(command, "--versio", env=plain_install, status=2)
    assert (wrong.out, wrong.err.count("\n")) == ("", 1)


@pytest.mark.parametrize("command", COMMANDS)
def test_examples_parse(command):
    top, *_ = found = parsers(command)
    for parser in found:
        calls = re.findall(
            rf"(?m)(?:^|\s){command} ([^|<>&#\n]*)", parser.epilog.replace("\\\n", "")
        )
        assert calls, parser.prog
        for call in calls:
            top.parse_args(shlex.split(call))


def test_one_idea_has_one_flag():
    spellings = defaultdict(set)
    for parser in (parser for command in COMMANDS for parser in parsers(command)):
        for action in parser._actions:
            if not isinstance(action, argparse._SubParsersAction):
                assert action.help, f"{parser.prog}: {action.dest} has no help"
            for flag in action.option_strings:
                spellings[flag].add(tuple(action.option_strings[:2]))
    assert spellings["-o"] == spellings["--output"] == {("-o", "--output")}
    assert spellings["-j"] == spellings["--jobs"] == spellings["--workers"] == {("-j", "--jobs")}
    assert not {"--out", "--outdir", "--output-dir", "--threads", "--since"} & set(spellings)


@pytest.mark.parametrize("command", COMMANDS)
def test_completion(command):
    line = f"{command} --qui"
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    assert shell(f"{command} 8>&1", env=asking).out.strip() == "--quiet"


@each_job
def test_standard_input_equals_a_file(job, tmp_path):
    (tmp_path / "in").write_text(job.text)
    piped = run(*words(job, "-"), stdin=job.text).stdout
    named = run(*words(job, "in"), stdin=job.text, cwd=tmp_path).stdout
    varying = rb"[0-9]{8}T[\w.-]+|[0-9T:-]{19}|&lt;stdin&gt;|\bin\b"  # the time, the input's name
    assert re.sub(varying, b"", piped) == re.sub(varying, b"", named) != b""


@each_job
def test_a_missing_file(job, tmp_path):
    job = job._replace(line=job.line.replace("STORE", "INPUT"))
    done = run(*words(job, tmp_path / "gone"), status=1)
    assert done.err.count("\n") == 1
    assert f"{tmp_path}/gone" in done.err


def check_failing_outputs(command, text):
    with open("/dev/full", "wb") as full:
        options = {"input": text.encode(), "stderr": subprocess.PIPE, "env": environment()}
        done = subprocess.run([*command, "-q"], stdout=full, **options)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1), done.stderr
    assert b"standard output: No space left" in done.stderr
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*command, "-q"], stdout=writing, **options)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@each_job
def test_a_full_disk_and_a_closed_pipe(job):
    check_failing_outputs(words(job, "-"), job.text)


def check_interrupt(command, folder, number, wait_for_start):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    before, settings = os.listdir(folder), environment(TMPDIR=str(folder))
    with subprocess.Popen(command, cwd=folder, env=settings, process_group=0, **pipes) as job:
        wait_for_start(job)
        (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)
        assert job.wait(timeout=60) == 128 + number
        assert job.stderr.read() == b""  # this ends only when the workers have gone too
    assert os.listdir(folder) == before


def until_reading(job):
    import fcntl
    import termios

    job.stdin.write(b" ")
    job.stdin.flush()
    wait_until(lambda: not any(fcntl.ioctl(job.stdin, termios.FIONREAD, bytes(4))))


@each_job
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "term"])
def test_an_interrupt(job, tmp_path, number):
    check_interrupt([*words(job, "-"), "-o", "out"], tmp_path, number, until_reading)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "term"])
def test_an_interrupt_ends_the_workers(tmp_path, number):
    (tmp_path / "big").write_text(INDEX * 2000)
    command = ["cdx-summarize", "-j2", "--memory", "1K", "-o", "out", *["big"] * 2000]

    def until_spilling(_):
        wait_until(lambda: list(tmp_path.glob("cdxtally-*/*")))

    check_interrupt(command, tmp_path, number, until_spilling)


def test_the_command_that_reads_only_a_server(tmp_path):
    command = "cdx-summarize-outbackcdx"
    with serve(OutbackCDX({"a": make_rows(20)})) as url:
        check_failing_outputs([command, url], "")
    done = run(command, f"http://127.0.0.1:{free_port()}", "--retries", "0", status=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    asked = threading.Event()
    with serve(lambda request: (asked.set(), time.sleep(5))) as url:
        check_interrupt(
            [command, url, "-o", "out"], tmp_path, signal.SIGINT, lambda _: asked.wait(60)
        )


@pytest.mark.parametrize("job", NEED_AN_EXTRA, ids=lambda job: f"{job.line.split()[0]}-{job.extra}")
def test_a_missing_extra(job, plain_install, tmp_path):
    done = run(*words(job, "-"), stdin=job.text, env=plain_install, cwd=tmp_path, status=1)
    assert done.err.count("\n") == 1
    assert f"pip install '.[{job.extra}]'" in done.err


@pytest.mark.parametrize("command", [name for name, job in JOBS.items() if not job.extra])
def test_no_extra_needed(command, plain_install):
    assert run(*words(JOBS[command], "-"), stdin=JOBS[command].text, env=plain_install).out
