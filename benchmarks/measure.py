"""Running a command for its wall time, CPU time and peak memory."""

import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Cost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, with the children's
    peak: float  # MB of the largest process


def installed(name: str) -> str:
    """A command of this Python's environment."""
    return os.path.join(sysconfig.get_path("scripts"), name)


def measure(command: Command, output: str | Path = os.devnull) -> Cost:
    """A child starts with its parent's peak memory, so keep the calling process small."""
    with open(output, "wb") as out:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"exit {child.returncode}: {' '.join(map(str, command))}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def race(commands: Sequence[Command], rounds: int = 3) -> list[Cost]:
    """Each command's fastest run. They take turns, so that a busy spell hits them all."""
    costs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*costs, strict=True)]
