from types import SimpleNamespace

import pytest

import cdx_summarize
import cdx_summarize_outbackcdx
from cdxtally.commands import fetch as cli
from cdxtally.net import retries


@pytest.fixture
def call(capfdbinary, monkeypatch):
    """Run a command in this process, where its back-off can be made short."""
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)

    def call(main, *words, status=0):
        try:
            found = main([str(word) for word in words])
        except SystemExit as stop:
            found = stop.code
        out, err = capfdbinary.readouterr()
        assert status in (None, found), err.decode()
        return SimpleNamespace(out=out, err=err.decode(), status=found)

    return call


@pytest.fixture
def fetch(call):
    """cdx-fetch. Its output must end in `!incomplete` exactly if it fails."""

    def fetch(*words, status=0):
        done = call(cli.main, *words, status=status)
        marked = done.out.endswith(b"\n") and done.out.splitlines()[-1].startswith(b"!incomplete ")
        assert marked == (done.status == 1 and "-o" not in words)
        return done

    return fetch


@pytest.fixture
def outback(call):
    return lambda *words, **options: call(cdx_summarize_outbackcdx.main, *words, **options)


@pytest.fixture
def summary_of(call, tmp_path):
    """The summary of the same lines in a file."""

    def summary_of(lines, *flags):
        (tmp_path / "same.cdx").write_bytes(b"".join(lines))
        return call(cdx_summarize.main, tmp_path / "same.cdx", *flags).out

    return summary_of
