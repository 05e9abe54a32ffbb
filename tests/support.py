"""What tests of every command share."""

import os
import shutil
import socket
import subprocess
import sysconfig
from pathlib import Path

import pytest

from cdxtally.captures import parts
from cdxtally.captures.containers import Opening
from cdxtally.io.inputs import take_stamp

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = sysconfig.get_path("scripts")


def environment(**changes):
    """This environment, with the installed commands on PATH."""
    return {**os.environ, "PATH": SCRIPTS + os.pathsep + os.environ["PATH"], **changes}


def run(*words, stdin=b"", cwd=None, status=0, env=None, timeout=120):
    """Run an installed command, and check its exit status (unless None) and its manners."""
    done = subprocess.run(
        [str(word) for word in words],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        cwd=cwd,
        env=environment(**(env or {})),
        capture_output=True,
        timeout=timeout,
    )
    done.out, done.err = (data.decode(errors="replace") for data in (done.stdout, done.stderr))
    assert "Traceback" not in done.err, done.err
    assert status is None or done.returncode == status, f"exit {done.returncode}: {done.err}"
    return done


def shell(script, **options):
    return run("bash", "-o", "pipefail", "-c", script, **options)


def missing(reason):
    """Skip for lack of a server, a browser or the sample files. CI must have them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def chromium():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    return found or missing("no chromium on PATH")


def real_files():
    """The folder of public sample files, which are not ours to ship."""
    folder = os.environ.get("CDXTALLY_REAL_FILES")
    return Path(folder) if folder else missing("CDXTALLY_REAL_FILES is not set")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def even_parts(path, count):
    stamp = take_stamp(str(path))
    offsets = [stamp.size * number // count for number in range(1, count)]
    return parts.split(str(path), stamp, offsets, Opening())
