"""Every speed goal beside its peer, as Markdown tables. Run it on an otherwise idle machine.

It needs the extra `dev`, igzip and taskset, and 10 GB in --work-dir, where the inputs are kept for
the next run. The optional tools' own benchmarks are the scripts that bear their names.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import inputs
from measure import Cost, measure
from races import GROUPS, Race

HEADER = """
| Work | Seconds | CPU | Peak MB | Peer | Its seconds | Its MB | Times as fast | Goal |
|---|--:|--:|--:|---|--:|--:|--:|--:|"""


def timed(command: str, output: str = os.devnull) -> Cost:
    shutil.rmtree("scratch", ignore_errors=True)
    os.mkdir("scratch")
    return measure(["bash", "-c", f"exec {command}"], output)


def check(race: Race) -> None:
    """This first run also fills the page cache."""
    timed(race.ours, "ours")
    timed(race.peer, "theirs")
    if race.check:
        scripts = (f"set -o pipefail; ({script}) | cksum" for script in race.check)
        ours, theirs = (subprocess.check_output(["bash", "-c", script]) for script in scripts)
        if ours != theirs or ours.endswith(b" 0\n"):
            sys.exit(f"{race.title}: the results differ, or are empty")


def row(race: Race, rounds: int) -> str:
    """The two take turns, so that a busy spell hits both. Each one's fastest run counts."""
    runs = [(timed(race.ours), timed(race.peer)) for _ in range(rounds)]
    clock = (lambda cost: cost.cpu) if race.by_cpu else (lambda cost: cost.wall)
    ours, peer = (min(costs, key=clock) for costs in zip(*runs, strict=True))
    ratio = clock(peer) / clock(ours)
    goal = f"{race.goal:.2g}{', missed' * (ratio < race.goal)}" if race.goal else ""
    return (
        f"| {race.title} | {ours.wall:.2f} | {ours.cpu:.2f} | {ours.peak:.0f} | {race.peer_name} "
        f"| {clock(peer):.2f} | {peer.peak:.0f} | {ratio:.2f} | {goal} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=3_000_000, help="scales every input")
    parser.add_argument("--rounds", type=int, default=3, help="0 only makes inputs")
    parser.add_argument("--only", choices=GROUPS, action="append")
    parser.add_argument("--work-dir", default=os.path.join(tempfile.gettempdir(), "cdxtally-bench"))
    args = parser.parse_args()
    os.environ.update(
        PATH=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        PYTHON=sys.executable,
        HERE=str(Path(__file__).resolve().parent),
        COUNT=str(args.lines),
        CORE=str(min(os.sched_getaffinity(0))),
    )
    os.makedirs(folder := os.path.join(args.work_dir, str(args.lines)), exist_ok=True)
    os.chdir(folder)
    for group in args.only or GROUPS:
        print(f"\n## {group}\n{HEADER}")
        for race in GROUPS[group]:
            inputs.make(f"{race.ours} {race.peer}")
            if args.rounds:
                check(race)
                print(row(race, args.rounds), flush=True)


if __name__ == "__main__":
    main()
