"""The manual's recipes run, its other commands at least parse, and its links lead somewhere."""

import re
import shlex
import sys

import pytest

from tests.support import ROOT, run, shell
from tests.test_contract import COMMANDS, parsers, plain_install  # noqa: F401 (a fixture)

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
OTHERS = ("crawl.cdxj", "wayback.cdx")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    return tmp_path


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "examples/" in "".join(blocks(page, "sh"))],
    ids=lambda page: page.stem,
)
def test_recipes_on_the_examples_run(page, folder, plain_install):  # noqa: F811
    chosen = [block for block in blocks(page, "sh") if " examples/" in block]
    script = re.sub(r"python3 -m venv .* && (?=.venv/bin/)|pip install .*", "", "".join(chosen))
    done = shell(
        "set -e\n" + script, cwd=folder, env=plain_install if page.stem == "README" else {}
    )
    assert done.out or len(list(folder.iterdir())) > 2


def test_the_readme_shows_what_its_first_command_prints():
    printed = run("cdxtally", "stats", ROOT / "examples/indexes/national.cdx").out.splitlines()
    shown = re.search(r"(?s)```\n(Year.*?)```", (ROOT / "README.md").read_text())[1]
    assert set(shown.splitlines()) - set(printed) == {"..."}


def test_the_walkthrough_prints_what_it_says(folder):
    sessions = "".join(blocks(ROOT / "docs/walkthrough.md", "console"))
    for command, output in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions):
        done = shell(command, cwd=folder)
        assert done.out + done.err == output, command
    assert 'id="url-upset"' in (folder / "report.html").read_text()
    others = "".join((folder / "examples/indexes" / name).read_text() for name in OTHERS)
    assert all(seed in others for seed in (folder / "seeds.txt").read_text().split())


def test_the_example_of_a_sink_runs(folder):
    [example] = blocks(ROOT / "docs/architecture.md", "python")
    assert "Counter({b'20" in run(sys.executable, "-c", example, cwd=folder).out


@each_page
def test_commands_parse(page):
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    for command, words in re.findall(r"(?m)(?:^|\| +)([a-z][\w-]+) ([^|<>&#\n]*)", script):
        if command in COMMANDS and not re.search(r"[\[$]|\.\.\.", words):
            parsers(command)[0].parse_args(shlex.split(words))


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
