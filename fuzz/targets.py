"""Usage: python -m fuzz.targets BUILD TARGET CORPUS [libFuzzer's flags]. fuzz/run starts this."""

import sys
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path

import atheris

from fuzz.feeding import run_check, seed_inputs

build, target = sys.argv.pop(1), sys.argv.pop(1)
with atheris.instrument_imports(include=["cdxtally", "mime_counter"]):
    import cdxtally

    cdxtally.__path__.insert(0, build)  # the extension with sanitizers
    from cdxtally import messages, native

    # The product loads these late, when the fuzzer would no longer watch them.
    from cdxtally.captures import digests  # noqa: F401
    from cdxtally.captures.formats import post_keys, repair  # noqa: F401
    from cdxtally.urls import keys  # noqa: F401

    checks = import_module(f"fuzz.{target}").CHECKS

assert native.load().__file__.startswith(str(Path(build).resolve()))
messages.say = lambda text: None
# Repairs would take most of the time. Both twins ask for the same, and so do similar inputs.
remembered = lru_cache(4096)(repair.repair)
repair.repair = lambda line, layouts: remembered(line, tuple(layouts))
for number, seed in enumerate(seed_inputs(checks)):
    Path(sys.argv[1], f"seed{number}").write_bytes(seed)
atheris.Setup(sys.argv, partial(run_check, checks))
atheris.Fuzz()
