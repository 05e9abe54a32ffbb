"""The walk-through's commands run, and print what it says they print."""

import re

from tests.support import ROOT, shell


def test_the_walkthrough(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / "docs/walkthrough.md").read_text()
    sessions = "".join(re.findall(r"(?s)```console\n(.*?)```", text))
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions)
    for command, output in steps:
        done = shell(command, cwd=tmp_path)
        assert done.out + done.err == output, command
    assert 'id="url-upset"' in (tmp_path / "report.html").read_text()
    assert (tmp_path / "seeds.txt").read_text().startswith("http://")
