"""The fuzzer's checks hold for their seeds, and for a few hundred changes to them."""

import random
from importlib import import_module

import pytest

from fuzz.feeding import run_check, seed_inputs


@pytest.mark.parametrize("target", ["lines", "files", "fields", "records"])
def test_mangled_input_fails_cleanly(target):
    checks = import_module(f"fuzz.{target}").CHECKS
    rng, seeds = random.Random(1), list(seed_inputs(checks))
    for seed in seeds:
        run_check(checks, seed)
    for _ in range(800):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 2)):
            at = rng.randint(1, len(data))
            data[at : at + rng.randrange(3)] = rng.choice([b"", b"\n", b" ", b"9", b"\xff", b"\0"])
        run_check(checks, bytes(data))
