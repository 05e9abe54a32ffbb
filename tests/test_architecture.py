"""Imports run one way, and the scripts stand alone."""

import ast
import os
import sys

import pytest

import cdxtally
from tests.support import ROOT, run

SCRIPTS = [path for path in ROOT.glob("*.py") if path.stem not in ("setup", "mime_counter")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_the_arrows():
    assert "0 broken" in run("lint-imports", "--no-cache", cwd=ROOT).out


def test_argparse_stops_at_the_commands():
    for path in (ROOT / "cdxtally").rglob("*.py"):
        if not {"cli", "cli.py", "commands", "__main__.py"} & set(path.relative_to(ROOT).parts):
            assert ["argparse"] not in (names[:1] for names in imports(path)), path


def test_the_package_imports_no_script():
    for path in (ROOT / "cdxtally").rglob("*.py"):
        assert not {top for top, *_ in imports(path)} & {script.stem for script in SCRIPTS}, path


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_scripts_stand_alone(script):
    assert not {top for top, *_ in imports(script)} & {other.stem for other in SCRIPTS}
    assert os.access(script, os.X_OK)
    assert cdxtally.__version__ in run(script, "--version").out


def test_mime_counter_needs_only_the_standard_library():
    assert {top for top, *_ in imports(ROOT / "mime_counter.py")} <= sys.stdlib_module_names
