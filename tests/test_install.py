"""The pipeline runs when it is installed outside the checkout, with and without a compiler."""

import shutil
import sys

import pytest

from tests.samples import Sample
from tests.support import ROOT, missing, run, shell

PIP = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


@pytest.fixture
def repository(tmp_path):
    """A git repository with the sources as they are now, and nothing that was built from them."""
    if not shutil.which("git") or not shutil.which("cc"):
        missing("this needs git and a C compiler")
    folder = tmp_path / "source"
    built = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "cdxtally", folder / "cdxtally", ignore=built)
    for path in ROOT.iterdir():
        if path.suffix in (".py", ".cfg", ".toml", ".in", ".md"):
            shutil.copy(path, folder)
    identity = "-c user.name=test -c user.email=test@example.org -c commit.gpgsign=false"
    shell(f"git init -q && git add . && git {identity} commit -qm sources", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("route", "compiler", "engine"), [("wheel", "cc", "native"), ("git", "no-compiler", "python")]
)
def test_installed_pipeline(tmp_path, repository, route, compiler, engine):
    build, target = {"CC": compiler, "CFLAGS": "-O0"}, tmp_path / "installed"
    source = f"git+{repository.as_uri()}"
    if route == "wheel":  # by way of the source archive, which must hold the C too
        run(sys.executable, "-m", "build", "--no-isolation", "-x", repository, env=build)
        [source] = repository.glob("dist/*-abi3-*.whl")
    run(*PIP, "install", *OFFLINE, "--target", target, source, env=build)
    # Without the site module, only the installed copy can be found, and not the checkout's.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    settings = {"PYTHONPATH": ":".join([str(target), *libraries]), "CDXTALLY_PURE": "0"}

    def command(name, *words, stdin=""):
        script = target / "bin" / name
        return run(sys.executable, "-S", script, *words, stdin=stdin, cwd="/", env=settings).out

    assert command("cdx-summarize", "--version").endswith(f"({engine})\n")
    text = Sample().cdxj()
    for stage in ("cdx-summarize", "combine-summary", "host-year-total", "overlap"):
        text = command(stage, stdin=text)
    assert text == '{"-": {"2021": [1, 1, 70]}}\n'
    sources = (path for path in (repository / "cdxtally").rglob("*") if path.is_file())
    wanted = (path.relative_to(repository) for path in sources if path.suffix != ".pyc")
    assert [path for path in wanted if not (target / path).exists()] == []
